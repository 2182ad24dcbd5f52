#include "runtime/plan.h"

#include <algorithm>

#include "graph/excerpt.h"
#include "graph/rewriter.h"
#include "passes/passes.h"
#include "runtime/compiled_loop.h"
#include "runtime/memory_planner.h"
#include "runtime/watched_node.h"

namespace ulna {
namespace {

Graph tidy(Graph graph, const Options& options) {
  options.optimize ? optimize(graph, options.debug.allow_rewrite) : Rewriter::prune(graph);
  Excerpt::forget_unused(graph);
  return graph;
}

void log_plan(const Graph& graph, std::span<const Placement> placements, size_t parts,
              size_t arena_bytes) {
  for (size_t position = 0; position < placements.size(); ++position) {
    const Placement& placement = placements[position];
    if (placement.fallback_reason.empty()) continue;
    log_message(LogLevel::info, format("{} runs on {}: {}", graph.nodes()[position].describe(),
                                       placement.backend_name(), placement.fallback_reason));
  }
  log_message(LogLevel::info, format("made a plan; nodes: {}, parts: {}, arena: {} bytes",
                                     placements.size(), parts, arena_bytes));
}

}  // namespace

Plan::Plan(Graph graph, std::span<const NamedBackend> backends, const Options& options)
    : graph_(tidy(std::move(graph), options)),
      placements_(place_nodes(graph_, backends, options.hints)) {
  const std::vector<Partition> partitions =
      partition(graph_, placements_, options.debug.watches_nodes());
  for (const Partition& part : partitions) parts_.push_back(compile(part, backends, options));
  std::vector<Location> locations = locate_ports();
  lay_out_arena(partitions, locations, checked_planner(options.planner));
  for (size_t index = 0; index < parts_.size(); ++index) {
    Part& part = parts_[index];
    for (const Value input : partitions[index].inputs) {
      const Constant* constant = graph_.constant(input);
      part.inputs.push_back(constant ? hold(*constant) : locations[input.id]);
    }
    for (const Value output : partitions[index].outputs)
      part.outputs.push_back(locations[output.id]);
  }
  if (is_logged(LogLevel::info)) log_plan(graph_, placements_, parts_.size(), arena_bytes_);
}

Plan::Part Plan::compile(const Partition& partition, std::span<const NamedBackend> backends,
                         const Options& options) const {
  Part part;
  if (partition.backend) {
    part.in_place = partition.backend->backend.get();
    part.executable = part.in_place->compile(
        partition.graph,
        {options.threads, options.optimize, options.precision, checked_planner(options.planner)});
  } else {
    auto loop =
        std::make_unique<CompiledLoop>(graph_.nodes()[partition.first_node], backends, options);
    part.body = &loop->body();
    part.executable = std::move(loop);
  }
  if (options.debug.watches_nodes()) {
    part.in_place = nullptr;
    part.executable = watch_node(std::move(part.executable), graph_, partition,
                                 placements_[partition.first_node].backend_name(), options.debug);
  }
  return part;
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
void Plan::lay_out_arena(std::span<const Partition> partitions, std::vector<Location>& locations,
                         const MemoryPlanner& planner) {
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

  const ArenaLayout layout = planner(blocks);
  for (int step = 0; step < steps; ++step) parts_[step].scratch_offset = layout.offsets[step];
  for (Value value{0}; value.id < std::ssize(locations); ++value.id) {
    Location& location = locations[value.id];
    if (location.kind != Location::Kind::arena) continue;
    const Block& block = blocks[location.index];
    location.index = layout.offsets[location.index];
    borders_.push_back(
        {location.index, block.bytes, block.first, block.last, graph_.producer(value)->label});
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

void Plan::run_parts(const Buffers& buffers, bool with_imports) const {
  buffers.checkpoint();
  Buffers inner = buffers;
  std::byte* table = buffers.scratch + address_table_offset_;
  for (const Part& part : parts_) {
    const std::span inputs(reinterpret_cast<const std::byte**>(table), part.inputs.size());
    const std::span outputs(reinterpret_cast<std::byte**>(table) + inputs.size(),
                            part.outputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = source(part.inputs[i], buffers);
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = destination(part.outputs[i], buffers);
    inner.inputs = inputs;
    inner.outputs = outputs;
    inner.scratch = buffers.scratch + part.scratch_offset;
    with_imports ? run_with_imports(*part.executable, part.in_place, inner)
                 : part.executable->run(inner);
  }
  for (const Echo& echo : echoes_) {
    const std::byte* from = source(echo.source, buffers);
    if (with_imports) download_if_imported(from, *buffers.states);
    std::copy_n(from, output_types_[echo.output].bytes(), buffers.outputs[echo.output]);
    if (with_imports) upload_if_imported(buffers.outputs[echo.output], *buffers.states);
  }
}

}  // namespace ulna
