#include <algorithm>

#include "passes/rules.h"

namespace ulna::passes {
namespace {

/// How many earlier readers of a value a node is compared with, which keeps the pass linear.
constexpr int max_comparisons = 16;

bool compute_the_same(const Graph& graph, const Node& a, const Node& b) {
  const auto same_input = [&](Value x, Value y) {
    return x == y ||
           (graph.constant(x) && graph.constant(y) && *graph.constant(x) == *graph.constant(y));
  };
  return a.op == b.op && std::ranges::equal(a.inputs, b.inputs, same_input);
}

}  // namespace

bool share_subexpressions(Graph& whole) {
  // A node is listed, by its output, under the latest of its variable inputs.
  std::vector<Value> last_reader(whole.value_count());
  std::vector<Value> earlier_reader(whole.value_count());
  return Rewriter::apply(whole, [&](Rewriter& rewriter, const Node& node) -> std::optional<Value> {
    const Graph& graph = rewriter.graph();
    Value key;
    for (const Value input : node.inputs) {
      if (!graph.constant(input) && input.id > key.id) key = input;
    }
    if (key == Value{}) return std::nullopt;
    Value other = last_reader[key.id];
    for (int tried = 0; tried < max_comparisons && other != Value{}; ++tried) {
      if (compute_the_same(graph, node, *graph.producer(other))) return other;
      other = earlier_reader[other.id];
    }
    earlier_reader[node.output().id] = std::exchange(last_reader[key.id], node.output());
    return std::nullopt;
  });
}

}  // namespace ulna::passes
