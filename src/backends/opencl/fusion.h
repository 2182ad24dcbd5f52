#pragma once

#include <vector>

#include "ulna/graph.h"

namespace ulna::opencl {

/// The nodes that one kernel computes.
struct Fusion {
  const Node* head = nullptr;  ///< The one that is not pointwise, if there is one.
  /// Pointwise nodes, in order. Only the last one's result is read from outside.
  std::vector<const Node*> tail;

  const Node& last() const { return tail.empty() ? *head : *tail.back(); }
};

/// Whether a node computes each element from one element of each operand, wherever that lies.
bool is_pointwise(const Node& node);

/// Whether a node's result is its input's stored values, in the same order.
bool only_renames(const Graph& graph, const Node& node);

/// Covers the graph, in an order that it can run in. Without `merge`, each has one node.
std::vector<Fusion> find_fusions(const Graph& graph, bool merge);

}  // namespace ulna::opencl
