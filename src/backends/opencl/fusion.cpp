#include "backends/opencl/fusion.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "passes/copies.h"
#include "ulna/ops.h"

namespace ulna::opencl {
namespace {

/// Keeps a kernel's arguments within half of the 1024 bytes that devices allow.
constexpr size_t max_tail = 8;

/// Whether element i of the result needs just element i of an input, which can stay in a register.
bool reads_in_step(const Graph& graph, const Node& node, size_t input) {
  if (node.op.is<ops::Copy, ops::Bitcast>()) return only_renames(graph, node);
  if (node.op.is<ops::Table>()) return input == 0;
  return graph.type(node.inputs[input]).elements() == graph.type(node.output()).elements();
}

/// Takes in each producer whose readers are all inside, latest first.
Fusion fusion_ending_in(const Graph& graph, const Node& last, const std::vector<int>& uses) {
  Fusion fusion;
  std::map<const Node*, int, std::greater<>> reads_inside;
  const auto include = [&](const Node& node) {
    fusion.tail.insert(fusion.tail.begin(), &node);
    for (size_t input = 0; input < node.inputs.size(); ++input) {
      const Node* producer = graph.producer(node.inputs[input]);
      if (producer && reads_in_step(graph, node, input)) ++reads_inside[producer];
    }
  };
  include(last);
  while (!reads_inside.empty()) {
    const auto [node, reads] = *reads_inside.begin();
    reads_inside.erase(reads_inside.begin());
    if (node->outputs.size() > 1 || reads < uses[node->output().id]) continue;
    if (!is_pointwise(*node)) {
      if (!fusion.head) fusion.head = node;
    } else if (fusion.tail.size() < max_tail) {
      include(*node);
    }
  }
  return fusion;
}

}  // namespace

bool is_pointwise(const Node& node) {
  return node.op.is<ops::Unary, ops::Binary, ops::Select, ops::Convert, ops::Table, ops::Reshape,
                    ops::Bitcast, ops::Copy>();
}

bool only_renames(const Graph& graph, const Node& node) {
  const TensorType& input = graph.type(node.inputs[0]);
  if (const auto* copy = node.op.as<ops::Copy>()) {
    return passes::only_reshapes(*copy, input.elements());
  }
  return node.op.is<ops::Reshape, ops::Bitcast>() && input.dtype == graph.type(node.output()).dtype;
}

std::vector<Fusion> find_fusions(const Graph& graph, bool merge) {
  const std::vector<int> uses = graph.count_uses();
  std::vector<bool> is_covered(graph.value_count());
  std::vector<Fusion> fusions;
  for (const Node& node : std::views::reverse(graph.nodes())) {
    if (is_covered[node.output().id]) continue;
    Fusion fusion = {&node, {}};
    if (is_pointwise(node)) {
      fusion = merge ? fusion_ending_in(graph, node, uses) : Fusion{nullptr, {&node}};
    }
    if (fusion.head) is_covered[fusion.head->output().id] = true;
    for (const Node* member : fusion.tail) is_covered[member->output().id] = true;
    fusions.push_back(std::move(fusion));
  }
  std::ranges::reverse(fusions);
  return fusions;
}

}  // namespace ulna::opencl
