#include "runtime/plan.h"

#include <algorithm>

#include "graph/excerpt.h"
#include "graph/rewriter.h"
#include "passes/passes.h"
#include "runtime/compiled_loop.h"
#include "runtime/memory_planner.h"

namespace ulna {
namespace {

Graph tidy(Graph graph, const CompileOptions& options) {
  options.optimize ? optimize(graph) : Rewriter::prune(graph);
  Excerpt::forget_unused(graph);
  return graph;
}

}  // namespace

Plan::Plan(Graph graph, std::span<const NamedBackend> backends, const CompileOptions& options)
    : graph_(tidy(std::move(graph), options)), placements_(place_nodes(graph_, backends)) {
  const std::vector<Partition> partitions = partition(graph_, placements_);
  for (const Partition& part : partitions) {
    parts_.push_back(
        {.executable = part.loop ? std::make_unique<CompiledLoop>(*part.loop, backends, options)
                                 : part.backend->backend->compile(part.graph, options)});
  }
  std::vector<Location> locations = locate_ports();
  lay_out_arena(partitions, locations);
  for (size_t index = 0; index < parts_.size(); ++index) {
    Part& part = parts_[index];
    for (const Value input : partitions[index].inputs) {
      const Constant* constant = graph_.constant(input);
      part.inputs.push_back(constant ? hold(*constant) : locations[input.id]);
    }
    for (const Value output : partitions[index].outputs)
      part.outputs.push_back(locations[output.id]);
  }
}

Plan::Location Plan::hold(const Constant& constant) {
  constants_.push_back(constant.value());
  return {Location::Kind::constant, constants_.size() - 1};
}

std::vector<Plan::Location> Plan::locate_ports() {
  using enum Location::Kind;
  std::vector<Location> locations(graph_.value_count());
  for (const Port& port : graph_.inputs()) {
    locations[port.value.id] = {input, input_types_.size()};
    input_types_.push_back(graph_.type(port.value));
  }
  for (const Port& port : graph_.outputs()) {
    Location& location = locations[port.value.id];
    if (const Constant* known = graph_.constant(port.value)) location = hold(*known);
    if (location.kind == nowhere) {
      location = {output, output_types_.size()};
    } else {
      echoes_.push_back({location, output_types_.size()});
    }
    output_types_.push_back(graph_.type(port.value));
  }
  return locations;
}

// The arena holds the values that pass between parts, each part's scratch memory, and the table of
// addresses that a part is called with.
void Plan::lay_out_arena(std::span<const Partition> partitions, std::vector<Location>& locations) {
  const auto steps = static_cast<int>(parts_.size());
  std::vector<Block> blocks;
  size_t most_ports = 0;
  for (int step = 0; step < steps; ++step) {
    blocks.push_back({parts_[step].executable->scratch_bytes(), step, step});
    most_ports =
        std::max(most_ports, partitions[step].inputs.size() + partitions[step].outputs.size());
  }
  for (int step = 0; step < steps; ++step) {
    for (const Value input : partitions[step].inputs) {
      const Location& location = locations[input.id];
      if (location.kind == Location::Kind::arena) blocks[location.index].last = step;
    }
    for (const Value output : partitions[step].outputs) {
      if (locations[output.id].kind != Location::Kind::nowhere) continue;
      locations[output.id] = {Location::Kind::arena, blocks.size()};
      blocks.push_back({graph_.type(output).bytes(), step, step});
    }
  }
  blocks.push_back({most_ports * sizeof(std::byte*), 0, steps});

  const ArenaLayout layout = plan_arena(blocks);
  for (int step = 0; step < steps; ++step) parts_[step].scratch_offset = layout.offsets[step];
  for (Location& location : locations) {
    if (location.kind == Location::Kind::arena) location.index = layout.offsets[location.index];
  }
  address_table_offset_ = layout.offsets.back();
  arena_bytes_ = layout.bytes;
}

std::byte* Plan::destination(const Location& location, const Buffers& buffers) {
  return location.kind == Location::Kind::output ? buffers.outputs[location.index]
                                                 : buffers.scratch + location.index;
}

const std::byte* Plan::source(const Location& location, const Buffers& buffers) const {
  switch (location.kind) {
    case Location::Kind::input: return buffers.inputs[location.index];
    case Location::Kind::constant: return constants_[location.index].bytes();
    default: return destination(location, buffers);
  }
}

void Plan::run(const Buffers& buffers) const {
  std::byte* table = buffers.scratch + address_table_offset_;
  for (const Part& part : parts_) {
    const std::span inputs(reinterpret_cast<const std::byte**>(table), part.inputs.size());
    const std::span outputs(reinterpret_cast<std::byte**>(table) + inputs.size(),
                            part.outputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = source(part.inputs[i], buffers);
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = destination(part.outputs[i], buffers);
    part.executable->run(
        {inputs, outputs, buffers.scratch + part.scratch_offset, buffers.profiler});
  }
  for (const Echo& echo : echoes_) {
    std::copy_n(source(echo.source, buffers), output_types_[echo.output].bytes(),
                buffers.outputs[echo.output]);
  }
}

PlanSummary Plan::summary() const {
  PlanSummary summary{.outputs = output_types_, .arena_bytes = arena_bytes_};
  for (size_t position = 0; position < placements_.size(); ++position) {
    const Node& node = graph_.nodes()[position];
    PlannedNode& planned = summary.nodes.emplace_back();
    planned.primitive = node.op.name();
    if (node.label) planned.origin = *node.label;
    for (const Value input : node.inputs) planned.inputs.push_back(graph_.type(input));
    for (const Value output : node.outputs) planned.outputs.push_back(graph_.type(output));
    const Placement& placement = placements_[position];
    planned.backend = placement.backend ? placement.backend->name : "runtime";
    planned.fallback_reason = placement.fallback_reason;
  }
  for (const Part& part : parts_) {
    if (const auto* loop = dynamic_cast<const CompiledLoop*>(part.executable.get())) {
      std::ranges::move(loop->body().summary().nodes, std::back_inserter(summary.nodes));
    }
  }
  return summary;
}

}  // namespace ulna
