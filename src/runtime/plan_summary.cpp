// How a plan describes itself.
#include <algorithm>

#include "runtime/plan.h"

namespace ulna {
namespace {

PlannedNode describe(const Graph& graph, const Node& node, const Placement& placement,
                     std::span<const std::string* const> input_names) {
  PlannedNode planned{.primitive = std::string(node.op.name()),
                      .origin = node.label ? *node.label : "",
                      .backend = std::string(placement.backend_name()),
                      .fallback_reason = placement.fallback_reason,
                      .multiply_adds = multiply_adds(graph, node)};
  for (const Value input : node.inputs) {
    planned.inputs.push_back(graph.type(input));
    const Node* producer = graph.producer(input);
    planned.edges.push_back({.nodes_back = producer ? static_cast<int>(&node - producer) : 0,
                             .constant = graph.constant(input) != nullptr,
                             .model_input = input_names[input.id] ? *input_names[input.id] : ""});
  }
  for (const Value output : node.outputs) planned.outputs.push_back(graph.type(output));
  return planned;
}

}  // namespace

// Each part's own steps take the place of its one step in the plan.
std::vector<ScratchBlock> Plan::arena_blocks() const {
  std::vector<ScratchBlock> blocks;
  std::vector<int> starts = {0};
  for (const Part& part : parts_) {
    const int start = starts.back();
    int end = start + 1;
    for (const ScratchBlock& block : part.executable->scratch_blocks()) {
      blocks.push_back({part.scratch_offset + block.offset, block.bytes, start + block.first,
                        start + block.last, block.origin});
      end = std::max(end, blocks.back().last + 1);
    }
    starts.push_back(end);
  }
  for (const ScratchBlock& border : borders_) {
    blocks.push_back({border.offset, border.bytes, starts[border.first],
                      starts[border.last + 1] - 1, border.origin});
  }
  std::erase_if(blocks, [](const ScratchBlock& block) { return block.bytes == 0; });
  return blocks;
}

PlanSummary Plan::summary() const {
  PlanSummary summary{
      .outputs = output_types_, .arena_bytes = arena_bytes_, .arena_blocks = arena_blocks()};
  std::vector<const std::string*> input_names(graph_.value_count());
  for (const Port& input : graph_.inputs()) input_names[input.value.id] = &input.name;
  for (const Node& node : graph_.nodes())
    summary.nodes.push_back(describe(graph_, node, placements_[summary.nodes.size()], input_names));
  for (size_t index = 0; index < graph_.outputs().size(); ++index) {
    if (const Node* producer = graph_.producer(graph_.outputs()[index].value))
      summary.nodes[producer - graph_.nodes().data()].model_outputs.push_back(index);
  }
  for (const Part& part : parts_) {
    if (part.body == nullptr) continue;
    for (PlannedNode& node : part.body->summary().nodes) {
      node.model_outputs.clear();
      for (PlannedNode::Edge& edge : node.edges) edge.model_input.clear();
      summary.nodes.push_back(std::move(node));
    }
  }
  return summary;
}

}  // namespace ulna
