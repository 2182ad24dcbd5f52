#include "graph/rewriter.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "core/text.h"

namespace ulna {

ULNA_API bool Rewriter::apply(Graph& graph, const Rule& rule) {
  Rewriter rewriter;
  rewriter.uses_ = graph.count_uses();
  rewriter.graph_ = std::move(graph);
  std::vector<Node>& nodes = rewriter.graph_.nodes_;

  std::vector<Value> replacements(rewriter.graph_.value_count());
  const auto redirect = [&](Value& value) {
    if (replacements[value.id] != Value{}) value = replacements[value.id];
  };

  bool changed = false;
  std::vector<int32_t> order;  // New nodes are appended, but run where the old one stood.
  const auto count = static_cast<int32_t>(nodes.size());
  std::optional<Node> node;  // A copy, as `nodes` may move; reused, so that it rarely allocates.
  for (int32_t position = 0; position < count; ++position) {
    std::ranges::for_each(nodes[position].inputs, redirect);
    order.push_back(position);
    if (nodes[position].outputs.size() != 1) continue;
    node = nodes[position];
    const size_t first_new = nodes.size();
    rewriter.set_label(node->label);
    const std::optional<Value> replacement = rule(rewriter, *node);
    if (!replacement) continue;
    rewriter.replace(*node, *replacement, first_new);
    replacements[node->output().id] = *replacement;
    for (size_t added = first_new; added < nodes.size(); ++added) {
      order.push_back(static_cast<int32_t>(added));
    }
    changed = true;
  }
  for (Port& output : rewriter.graph_.outputs_) redirect(output.value);
  graph = std::move(rewriter.graph_);
  if (changed || std::ssize(graph.nodes_) != count) keep_live(graph, order);
  return changed;
}

void Rewriter::prune(Graph& graph) {
  std::vector<int32_t> order(graph.nodes_.size());
  std::iota(order.begin(), order.end(), 0);
  keep_live(graph, order);
}

// Keeps the use counts true, so that a later node sees what this replacement freed.
void Rewriter::replace(const Node& node, Value replacement, size_t first_new) {
  require(type(replacement) == type(node.output()),
          "a rewrite of {} changed its type from {} to {}", node.describe(), type(node.output()),
          type(replacement));
  uses_.resize(graph_.value_count());
  for (const Node& added : graph_.nodes().subspan(first_new)) {
    for (const Value input : added.inputs) ++uses_[input.id];
  }
  uses_[replacement.id] += std::exchange(uses_[node.output().id], 0);
  for (const Value input : node.inputs) release(input);
}

void Rewriter::release(Value value) {
  for (std::vector pending = {value}; !pending.empty();) {
    const Value released = pending.back();
    pending.pop_back();
    const Node* node = graph_.producer(released);
    if (--uses_[released.id] == 0 && node && node->outputs.size() == 1) {
      pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
    }
  }
}

void Rewriter::keep_live(Graph& graph, std::span<const int32_t> order) {
  std::vector<bool> needed(graph.value_count());
  for (const Port& output : graph.outputs_) needed[output.value.id] = true;
  std::vector<Node> live;
  live.reserve(order.size());
  for (const int32_t position : std::views::reverse(order)) {
    Node& node = graph.nodes_[position];
    if (std::ranges::none_of(node.outputs, [&](Value output) { return needed[output.id]; }))
      continue;
    for (const Value input : node.inputs) needed[input.id] = true;
    live.push_back(std::move(node));
  }
  std::ranges::reverse(live);
  graph.nodes_ = std::move(live);
  std::ranges::fill(graph.producers_, -1);
  for (int32_t position = 0; const Node& node : graph.nodes_) {
    for (const Value output : node.outputs) graph.producers_[output.id] = position;
    ++position;
  }
}

}  // namespace ulna
