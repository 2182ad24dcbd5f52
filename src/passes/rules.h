// The rewrites, each in a file of its name. Most are Rewriter rules, which bring the graph nearer
// to a form that they leave alone, so that they can be applied until nothing changes. A rule takes
// only the primitives that passes.cpp lists it for.
#pragma once

#include <optional>

#include "graph/rewriter.h"

namespace ulna::passes {

/// Drops and merges the nodes that only move elements, and replaces a general one by a simpler one.
std::optional<Value> simplify_layout(Rewriter& rewriter, const Node& node);

/// Makes padding with real zeros part of the Conv that follows, or of a max Pool after a ReLU.
std::optional<Value> fold_pad(Rewriter& rewriter, const Node& node);

/// Moves an element-wise node above a Reshape or a transposition, next to the node that it may fold
/// into or be fused with.
std::optional<Value> hoist_elementwise(Rewriter& rewriter, const Node& node);

/// Lets a MatMul read its second input as it was before a transposition.
std::optional<Value> fold_transpose(Rewriter& rewriter, const Node& node);

/// Replaces a float's power of 1, 2, 3, -1, 0.5 or -0.5 by cheaper nodes.
std::optional<Value> simplify_power(Rewriter& rewriter, const Node& node);

/// Makes one Unary of the nodes that spell out SiLU, hard swish or either form of GELU.
std::optional<Value> recognize_activation(Rewriter& rewriter, const Node& node);

/// Makes one Normalize of the nodes that spell out layer norm or RMS norm.
std::optional<Value> recognize_normalization(Rewriter& rewriter, const Node& node);

/// Makes one Attention of a product, its scales and masks, a Softmax and the product after that.
std::optional<Value> recognize_attention(Rewriter& rewriter, const Node& node);

/// Makes a float product of dequantised tensors an integer product that gives floats.
std::optional<Value> fold_dequantize(Rewriter& rewriter, const Node& node);

/// Makes the float nodes between dequantised tensors and a quantising Convert work on integers.
std::optional<Value> fold_quantize(Rewriter& rewriter, const Node& node);

/// Moves a float average Pool below the 1x1 Conv that narrows its result.
std::optional<Value> sink_pool(Rewriter& rewriter, const Node& node);

/// Makes one clamp of two in a row.
std::optional<Value> merge_clamps(Rewriter& rewriter, const Node& node);

/// Folds a constant shift or scale for each channel into the float product or Normalize before.
std::optional<Value> fold_affine(Rewriter& rewriter, const Node& node);

/// Turns element-wise functions of one 8-bit tensor, and costly ones of 16 bits, into a Table.
std::optional<Value> tabulate(Rewriter& rewriter, const Node& node);

// These three sweep the whole graph once, and return whether they changed it.

/// Makes one node of those that apply the same primitive to the same inputs.
bool share_subexpressions(Graph& whole);

/// Runs the nodes between transpositions in the layout that makes those cancel.
bool propagate_layout(Graph& graph);

/// Keeps the nodes before a strided 1x1 Conv from computing the pixels that it skips.
bool sink_strides(Graph& graph);

/// The node's attributes if it is a clamp that keeps its input's type, or null.
inline const ops::Unary* as_clamp(const Graph& graph, const Node& node) {
  const auto* op = node.op.as<ops::Unary>();
  const bool clamps = op && op->fn == ops::UnaryFn::clamp;
  return clamps && graph.type(node.inputs[0]) == graph.type(node.output()) ? op : nullptr;
}

}  // namespace ulna::passes
