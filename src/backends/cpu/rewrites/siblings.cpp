// Detection heads apply several narrow convolutions to one tensor. Each would leave most lanes
// idle, so they become one, and slices of its result.
#include <unordered_map>

#include "backends/cpu/rewrites/rewrites.h"

namespace ulna::cpu {
namespace {

/// A float convolution with constant weights and a bias.
bool can_merge(const Graph& graph, const Node& node) {
  const auto* conv = node.op.as<ops::Conv>();
  return conv && conv->groups == 1 && graph.type(node.inputs[0]).dtype == DType::float32 &&
         node.inputs.size() == 3 && graph.constant(node.inputs[1]) &&
         graph.constant(node.inputs[2]);
}

struct Siblings {
  std::vector<Node> nodes;
  int64_t channels = 0;
  std::optional<Value> merged;
};

bool are_alike(const Graph& graph, const Node& a, const Node& b) {
  Shape kernel = graph.type(a.inputs[1]).shape;
  kernel[0] = graph.type(b.inputs[1]).shape[0];
  return *a.op.as<ops::Conv>() == *b.op.as<ops::Conv>() && kernel == graph.type(b.inputs[1]).shape;
}

Value merge(Rewriter& rewriter, const Siblings& siblings, Value x) {
  std::vector<Value> inputs = {x};
  for (const size_t operand : {1, 2}) {
    std::vector<Value> parts;
    parts.reserve(siblings.nodes.size());
    for (const Node& node : siblings.nodes) parts.push_back(node.inputs[operand]);
    inputs.push_back(rewriter.add(ops::Concat{0}, std::move(parts)));
  }
  return rewriter.add(siblings.nodes.front().op, std::move(inputs));
}

}  // namespace

void merge_narrow_siblings(Graph& graph, int64_t lanes) {
  std::unordered_map<int32_t, Siblings> by_input;
  struct Place {
    Siblings* siblings;
    Stride channels;
  };
  std::unordered_map<int32_t, Place> by_output;
  bool found = false;
  for (const Node& node : graph.nodes()) {
    if (!can_merge(graph, node)) continue;
    Siblings& siblings = by_input[node.inputs[0].id];
    const int64_t channels = graph.type(node.output()).shape.back();
    if (siblings.channels + channels > lanes) continue;
    if (!siblings.nodes.empty() && !are_alike(graph, siblings.nodes.front(), node)) continue;
    found |= !siblings.nodes.empty();
    by_output[node.output().id] = {&siblings, {siblings.channels, channels}};
    siblings.nodes.push_back(node);
    siblings.channels += channels;
  }
  if (!found) return;
  Rewriter::apply(graph, [&](Rewriter& rewriter, const Node& node) -> std::optional<Value> {
    const auto place = by_output.find(node.output().id);
    if (place == by_output.end() || place->second.siblings->nodes.size() == 1) return std::nullopt;
    Siblings& siblings = *place->second.siblings;
    const Value merged =
        siblings.merged ? *siblings.merged : merge(rewriter, siblings, node.inputs[0]);
    siblings.merged = merged;
    return rewriter.slice(merged, rewriter.type(merged).rank() - 1, place->second.channels);
  });
}

}  // namespace ulna::cpu
