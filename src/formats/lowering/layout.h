// Ways to move elements that several formats have. An axis may count back from the end.
#pragma once

#include <span>
#include <vector>

#include "ulna/builder.h"

namespace ulna::lowering {

/// One part for each length; the lengths add up to the axis's.
std::vector<Value> split(Builder& builder, Value x, int64_t axis, std::span<const int64_t> lengths);
std::vector<Value> split_evenly(Builder& builder, Value x, int64_t axis, int64_t count);

/// Joins tensors of one shape along a new axis.
Value stack(Builder& builder, std::vector<Value> parts, int64_t axis);
/// Repeats each axis as a whole.
Value tile(Builder& builder, Value x, const Dims& repeats);
Value reverse(Builder& builder, Value x, std::span<const int64_t> axes);
/// Cuts each axis to the length in `shape`, or extends it with real zeros.
Value crop_or_pad(Builder& builder, Value x, const Shape& shape);
/// Moves the padding of a window over x to a node of its own, which pads with `fill` or real zero.
Value pad_explicitly(Builder& builder, Value x, ops::Window& window,
                     std::optional<Value> fill = {});
Value swap_axes(Builder& builder, Value x, int64_t a, int64_t b);
inline Value swap_last_axes(Builder& builder, Value x) { return swap_axes(builder, x, -2, -1); }

/// [batch, height * block, width * block, channels] to [batch, height, width, block^2 * channels].
Value space_to_depth(Builder& builder, Value x, int64_t block);
Value depth_to_space(Builder& builder, Value x, int64_t block);

/// Padding or cropping, with one value for each axis that it applies to.
struct Margins {
  Dims before;
  Dims after;
};

/// Pads the axes that follow the batch, one for each length of `block`, and then makes each place
/// in a block a batch of its own.
Value space_to_batch(Builder& builder, Value x, const Dims& block, const Margins& padding);
Value batch_to_space(Builder& builder, Value x, const Dims& block, const Margins& crops);

}  // namespace ulna::lowering
