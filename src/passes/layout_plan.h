// Chooses the layouts in which a graph copies the fewest bytes.
#pragma once

#include <optional>
#include <vector>

#include "passes/swap.h"
#include "ulna/graph.h"

namespace ulna::passes {

/// How a node is to work on swapped tensors.
struct Turn {
  /// For a Copy: the one that goes from its source in layout `from` to its result in layout `to`.
  std::optional<ops::Copy> copy{};
  Swap from{};
  Swap to{};
  /// For any other node: what happens to the axes of its operands and its result.
  AxisSwap axes{};
};

struct LayoutPlan {
  static constexpr int none = -1;

  const Turn* turn_of(const Node& node) const {
    const int index = indices[node.output().id];
    return index == none ? nullptr : &turns[index];
  }

  std::vector<Turn> turns;
  std::vector<int> indices;  ///< Into `turns`, by the id of a node's output.
};

/// It has no turns where nothing is to be gained.
LayoutPlan plan_layout(const Graph& graph);

/// The leading inputs of a node whose axes are those of its result, if it works in any layout.
std::span<const Value> layout_operands(const Graph& graph, const Node& node);

}  // namespace ulna::passes
