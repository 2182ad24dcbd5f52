// The kernels cover few forms of each primitive. These rules turn the other forms into those.
#pragma once

#include <optional>

#include "backends/cpu/isa.h"
#include "graph/rewriter.h"

namespace ulna::cpu {

Graph rewrite_for_kernels(Graph graph, const Target& target);

/// A transposed convolution becomes a convolution that computes each phase of the stride as
/// channels of its own, and a copy that interleaves them.
std::optional<Value> untranspose_convolution(Rewriter& rewriter, const Node& node);

/// Convolution and pooling get exactly two spatial axes.
std::optional<Value> flatten_window(Rewriter& rewriter, const Node& node);

/// Whether the primitive does arithmetic on its input's floats, rather than moving or ranking them.
inline bool computes_reals(const Op& op) {
  return op.is<ops::Conv, ops::ConvTranspose, ops::MatMul, ops::Unary, ops::Binary, ops::Pool,
               ops::Resize, ops::Reduce, ops::Softmax, ops::Normalize, ops::Attention>();
}

/// Arithmetic on 16-bit floats is done in float32, and rounded once for each node.
std::optional<Value> widen_half_floats(Rewriter& rewriter, const Node& node);

/// Products get the operands that their layers take.
std::optional<Value> normalize_product(Rewriter& rewriter, const Node& node);

/// A reduction gets one run of axes, with enough elements after or in it to fill the lanes.
std::optional<Value> group_reduced_axes(Rewriter& rewriter, const Node& node);

/// A large float reduction across rows takes each row first, on the thread that made it.
std::optional<Value> reduce_rows_first(Rewriter& rewriter, const Node& node);

/// A float convolution's narrow groups are joined until they have `channels` outputs.
std::optional<Value> join_groups(Rewriter& rewriter, const Node& node, int64_t channels);

/// Plain 8-bit integers are pooled as quantised ones, which can move to the Byte type.
std::optional<Value> quantize_pooled_bytes(Rewriter& rewriter, const Node& node);

/// An attention mask gets a value for each key.
std::optional<Value> widen_mask(Rewriter& rewriter, const Node& node);

/// A Pad becomes a Concat for each axis.
std::optional<Value> concatenate_padding(Rewriter& rewriter, const Node& node);

/// Quantised functions become tables, and quantised comparisons float ones.
std::optional<Value> replace_quantized_function(Rewriter& rewriter, const Node& node);

/// Makes one of the float convolutions that read one tensor, while their outputs fit the lanes.
void merge_narrow_siblings(Graph& graph, int64_t lanes);

/// Shifts quantised 8-bit activations into the Byte type, which changes no real value.
void use_native_bytes(Graph& graph);

/// If `op` is one of these primitives, a copy in which any `result` that is set has changed.
template <class T, class... Others>
std::optional<Op> with_result(const Op& op, const ElementType& result) {
  if (const T* found = op.as<T>()) {
    T changed = *found;
    if (changed.result) changed.result = result;
    return changed;
  }
  if constexpr (sizeof...(Others) > 0) return with_result<Others...>(op, result);
  return std::nullopt;
}

}  // namespace ulna::cpu
