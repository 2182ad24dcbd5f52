#include "graph/excerpt.h"

#include <algorithm>

#include "ulna/ops/control.h"

namespace ulna {

Value Excerpt::placeholder(Builder& builder, TensorType type) {
  return builder.define(std::move(type), std::nullopt, -1);
}

void Excerpt::forget_unused(Graph& graph) {
  const auto forgotten = std::make_shared<const Graph::Definition>();
  std::vector<int> uses = graph.count_uses();
  for (const Port& input : graph.inputs()) ++uses[input.value.id];
  for (Value value{0}; value.id < std::ssize(uses); ++value.id) {
    if (uses[value.id] > 0 || graph.producer(value)) continue;
    const TensorType& type = graph.type(value);
    const bool may_be_weights = type.elements() > max_rank || is_float(type.dtype);
    if (!graph.constant(value) || !may_be_weights) graph.values_[value.id] = forgotten;
  }
}

Value Excerpt::share(Value value, int32_t producer) {
  Graph& graph = builder_.graph_;
  graph.values_.push_back(whole_.values_[value.id]);
  graph.producers_.push_back(producer);
  return inner_[value.id] = {static_cast<int32_t>(graph.values_.size() - 1)};
}

void Excerpt::take(Value value) {
  builder_.graph_.inputs_.push_back({{}, share(value, -1)});
  inputs_.push_back(value);
}

void Excerpt::fix(Value value, const Constant& constant) {
  inner_[value.id] = builder_.constant(constant);
}

Value Excerpt::inner(Value value) {
  if (const auto found = inner_.find(value.id); found != inner_.end()) return found->second;
  if (whole_.constant(value)) return share(value, -1);
  take(value);
  return builder_.graph_.inputs_.back().value;
}

void Excerpt::copy(const Node& node) {
  Graph& graph = builder_.graph_;
  Node copied = node;
  for (Value& input : copied.inputs) input = inner(input);
  if (std::ranges::all_of(copied.inputs, [&](Value input) { return graph.constant(input); }) &&
      ops::is_pure(node.op)) {
    const std::vector<Value> folded = builder_.add_multiple(node.op, std::move(copied.inputs));
    for (size_t i = 0; i < folded.size(); ++i) inner_[node.outputs[i].id] = folded[i];
    return;
  }
  const auto position = static_cast<int32_t>(graph.nodes_.size());
  for (Value& output : copied.outputs) output = share(output, position);
  graph.nodes_.push_back(std::move(copied));
}

const Constant* Excerpt::constant(Value value) const {
  const auto found = inner_.find(value.id);
  return found == inner_.end() ? whole_.constant(value) : builder_.graph().constant(found->second);
}

Graph Excerpt::finish(std::span<const Value> outputs) {
  for (const Value output : outputs) builder_.graph_.outputs_.push_back({{}, inner(output)});
  return std::move(builder_).finish();
}

}  // namespace ulna
