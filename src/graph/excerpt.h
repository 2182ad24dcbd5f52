#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "ulna/builder.h"

namespace ulna {

/// Copies some nodes of a graph into a graph of their own: a stage, a partition or a loop's body.
/// Every Value given or returned here is of the whole graph.
class Excerpt {
 public:
  explicit Excerpt(const Graph& whole) : whole_(whole) {}

  /// A value that nothing makes. Nodes that read it can run only in an excerpt, as whose input it
  /// then serves.
  static Value placeholder(Builder& builder, TensorType type);

  /// Frees the unused values of a graph that is about to be kept, which are mostly shape
  /// arithmetic. Other unused constants stay, so that the next trace finds them folded. Ids do not
  /// change.
  static void forget_unused(Graph& graph);

  /// Makes `value` the next input, whether or not a node reads it.
  void take(Value value);
  /// Makes nodes read `constant` in place of `value`.
  void fix(Value value, const Constant& constant);
  /// What the node reads, and no earlier one made, becomes an input unless it is a constant.
  void copy(const Node& node);

  /// Null unless the value is a constant here, as it is once fixed values have folded its node.
  const Constant* constant(Value value) const;
  const std::vector<Value>& inputs() const { return inputs_; }

  /// The ports have no names. Call it once.
  Graph finish(std::span<const Value> outputs);

 private:
  Value inner(Value value);
  Value share(Value value, int32_t producer);

  const Graph& whole_;
  Builder builder_;
  std::unordered_map<int32_t, Value> inner_;
  std::vector<Value> inputs_;
};

}  // namespace ulna
