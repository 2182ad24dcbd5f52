#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ulna/builder.h"

namespace ulna {

/// Applies a local rule to each node of a graph, first to last. It is the Builder with which the
/// rule makes a node's replacement.
class Rewriter : public Builder {
 public:
  /// Returns the value that replaces the node's only output and has its type, or nothing.
  /// The node's inputs are already the replacements of earlier nodes.
  using Rule = std::function<std::optional<Value>(Rewriter&, const Node&)>;

  /// Offers `rule` each single-output node that the graph had at the start, then drops the nodes
  /// that no output needs. Returns whether it replaced any.
  static bool apply(Graph& graph, const Rule& rule);

  /// Drops the nodes that no output needs.
  static void prune(Graph& graph);

  /// How many node inputs and graph outputs read a value that the rule did not just add.
  int uses(Value value) const { return uses_[value.id]; }
  bool used_once(Value value) const { return uses(value) == 1; }

  /// A node's attributes and inputs, which stay valid while the graph grows.
  template <class T>
  struct Match {
    const T& op;
    std::span<const Value> inputs;
  };

  /// The node that makes `value`, if that is a T.
  template <Primitive T>
  std::optional<Match<T>> match(Value value) const {
    const Node* node = graph().producer(value);
    const T* op = node ? node->op.as<T>() : nullptr;
    return op ? std::optional(Match<T>{*op, node->inputs}) : std::nullopt;
  }

 private:
  Rewriter() = default;
  void replace(const Node& node, Value replacement, size_t first_new);
  void release(Value value);
  static void keep_live(Graph& graph, std::span<const int32_t> order);

  std::vector<int> uses_;
};

}  // namespace ulna
