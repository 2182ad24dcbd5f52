// The rewrites. Each is a Rewriter rule in a file of its name, and brings the graph nearer to a
// form that it leaves alone, so that it can be applied until nothing changes.
#pragma once

#include <optional>

#include "graph/rewriter.h"

namespace ulna::passes {

/// Drops and merges the nodes that only move elements, and replaces a general one by a simpler one.
std::optional<Value> simplify_layout(Rewriter& rewriter, const Node& node);

/// Makes padding with real zeros part of the Conv that follows.
std::optional<Value> fold_pad(Rewriter& rewriter, const Node& node);

/// Moves a clamp above a Reshape, where a backend can fuse it into the producer.
std::optional<Value> hoist_clamp(Rewriter& rewriter, const Node& node);

/// Makes one clamp of two in a row.
std::optional<Value> merge_clamps(Rewriter& rewriter, const Node& node);

/// Folds a constant shift or scale for each channel into the float weights and bias before it.
std::optional<Value> fold_affine(Rewriter& rewriter, const Node& node);

/// Turns element-wise functions of one 8-bit tensor, and costly ones of 16 bits, into a Table.
std::optional<Value> tabulate(Rewriter& rewriter, const Node& node);

/// The node's attributes if it is a clamp that keeps its input's type, or null.
inline const ops::Unary* as_clamp(const Graph& graph, const Node& node) {
  const auto* op = node.op.as<ops::Unary>();
  const bool clamps = op && op->fn == ops::UnaryFn::clamp;
  return clamps && graph.type(node.inputs[0]) == graph.type(node.output()) ? op : nullptr;
}

}  // namespace ulna::passes
