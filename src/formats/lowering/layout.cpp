#include "formats/lowering/layout.h"

#include "core/text.h"
#include "formats/lowering/shapes.h"

namespace ulna::lowering {
namespace {

int64_t divide_exactly(int64_t length, int64_t parts) {
  require(parts > 0 && length % parts == 0, "a length of {} does not divide by {}", length, parts);
  return length / parts;
}

void require_block(const Shape& shape, const Dims& block, const Margins& margins) {
  require(block.rank() < shape.rank() && margins.before.rank() == block.rank() &&
              margins.after.rank() == block.rank(),
          "the block {} with the margins {} and {} does not suit {}", block, margins.before,
          margins.after, shape);
}

/// Orders [batch, outer 0, block 0, outer 1, block 1, ..., rest] as [blocks, batch, outers, rest].
Dims blocks_first(int spatial_rank) {
  Dims order;
  for (int i = 0; i < spatial_rank; ++i) order.push_back(2 + 2 * i);
  order.push_back(0);
  for (int i = 0; i < spatial_rank; ++i) order.push_back(1 + 2 * i);
  order.push_back(1 + 2 * spatial_rank);
  return order;
}

Dims inverse(const Dims& order) {
  Dims result = order;
  for (int axis = 0; axis < order.rank(); ++axis) result[static_cast<int>(order[axis])] = axis;
  return result;
}

}  // namespace

std::vector<Value> split(Builder& builder, Value x, int64_t axis,
                         std::span<const int64_t> lengths) {
  const Shape& shape = builder.shape(x);
  const int along = normalize_axis(axis, shape.rank());
  std::vector<Value> parts;
  int64_t start = 0;
  for (const int64_t length : lengths) {
    parts.push_back(builder.slice(x, along, {start, length}));
    start += length;
  }
  require(start == shape[along], "the parts add up to {}, which is not axis {} of {}", start, along,
          shape);
  return parts;
}

std::vector<Value> split_evenly(Builder& builder, Value x, int64_t axis, int64_t count) {
  const Shape& shape = builder.shape(x);
  const int64_t length = divide_exactly(shape[normalize_axis(axis, shape.rank())], count);
  return split(builder, x, axis, std::vector<int64_t>(count, length));
}

Value stack(Builder& builder, std::vector<Value> parts, int64_t axis) {
  require(!parts.empty(), "there is nothing to stack");
  const int along = normalize_axis(axis, builder.shape(parts.front()).rank() + 1);
  for (Value& part : parts)
    part = builder.reshape(part, with_unit_axis(builder.shape(part), along));
  return builder.add(ops::Concat{along}, std::move(parts));
}

Value tile(Builder& builder, Value x, const Dims& repeats) {
  Shape shape = builder.shape(x);
  require(repeats.rank() == shape.rank(), "{} needs one repeat count for each axis, but has {}",
          shape, repeats);
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (repeats[axis] == 1) continue;
    const int64_t outer = shape.product(0, axis);
    const int64_t inner = shape.product(axis, shape.rank());
    shape[axis] = checked_product(shape[axis], repeats[axis]);
    x = builder.broadcast(builder.reshape(x, {outer, 1, inner}), {outer, repeats[axis], inner});
    x = builder.reshape(x, shape);
  }
  return x;
}

Value reverse(Builder& builder, Value x, std::span<const int64_t> axes) {
  const Shape& shape = builder.shape(x);
  std::vector<Stride> strides;
  for (const int64_t length : shape) strides.push_back({.count = length});
  for (const int64_t axis : normalize_axes(axes, shape.rank())) {
    strides[axis].start = strides[axis].count - 1;
    strides[axis].step = -1;
  }
  return builder.slice(x, strides);
}

Value crop_or_pad(Builder& builder, Value x, const Shape& shape) {
  const Shape& from = builder.shape(x);
  require_rank(from, shape.rank(), "the input");
  std::vector<Stride> kept;
  ops::Pad pad{.before = Dims::filled(shape.rank(), 0)};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    kept.push_back({.count = std::min(from[axis], shape[axis])});
    pad.after.push_back(shape[axis] - kept.back().count);
  }
  x = builder.slice(x, kept);
  return pad.after == pad.before ? x : builder.add(pad, {x});
}

Value pad_explicitly(Builder& builder, Value x, ops::Window& window, std::optional<Value> fill) {
  const int rank = builder.shape(x).rank();
  const Dims none = Dims::filled(rank, 0);
  ops::Pad pad{none, none};
  for (int axis = 0; axis < rank - 2; ++axis) {
    pad.before[1 + axis] = window.before(axis);
    pad.after[1 + axis] = window.after(axis);
  }
  window.pad_before = window.pad_after = {};
  if (pad.before == none && pad.after == none) return x;
  return builder.add(pad, fill ? std::vector{x, *fill} : std::vector{x});
}

Value swap_axes(Builder& builder, Value x, int64_t a, int64_t b) {
  const int rank = builder.shape(x).rank();
  Dims order;
  for (int axis = 0; axis < rank; ++axis) order.push_back(axis);
  std::swap(order[normalize_axis(a, rank)], order[normalize_axis(b, rank)]);
  return builder.transpose(x, order);
}

Value space_to_depth(Builder& builder, Value x, int64_t block) {
  const Shape& shape = builder.shape(x);
  require_rank(shape, 4, "the input");
  const int64_t height = divide_exactly(shape[1], block);
  const int64_t width = divide_exactly(shape[2], block);
  const int64_t run = checked_product(block, shape[3]);
  x = builder.reshape(x, {shape[0], height, block, width, run});
  x = builder.transpose(x, {0, 1, 3, 2, 4});
  return builder.reshape(x, {shape[0], height, width, checked_product(block, run)});
}

Value depth_to_space(Builder& builder, Value x, int64_t block) {
  const Shape& shape = builder.shape(x);
  require_rank(shape, 4, "the input");
  const int64_t run = divide_exactly(shape[3], block);
  x = builder.reshape(x, {shape[0], shape[1], shape[2], block, run});
  x = builder.transpose(x, {0, 1, 3, 2, 4});
  return builder.reshape(x, {shape[0], checked_product(shape[1], block),
                             checked_product(shape[2], block), divide_exactly(run, block)});
}

Value space_to_batch(Builder& builder, Value x, const Dims& block, const Margins& padding) {
  const int rank = builder.shape(x).rank();
  require_block(builder.shape(x), block, padding);
  ops::Pad pad{Dims::filled(rank, 0), Dims::filled(rank, 0)};
  std::ranges::copy(padding.before, pad.before.begin() + 1);
  std::ranges::copy(padding.after, pad.after.begin() + 1);
  x = builder.add(pad, {x});

  Shape result = builder.shape(x);
  Shape blocked = {result[0]};
  for (int i = 0; i < block.rank(); ++i) {
    result[1 + i] = divide_exactly(result[1 + i], block[i]);
    result[0] = checked_product(result[0], block[i]);
    blocked.push_back(result[1 + i]);
    blocked.push_back(block[i]);
  }
  blocked.push_back(result.product(1 + block.rank(), rank));
  x = builder.transpose(builder.reshape(x, blocked), blocks_first(block.rank()));
  return builder.reshape(x, result);
}

Value batch_to_space(Builder& builder, Value x, const Dims& block, const Margins& crops) {
  Shape result = builder.shape(x);
  require_block(result, block, crops);
  for (const int64_t length : block) result[0] = divide_exactly(result[0], length);
  Shape blocked = block;
  blocked.push_back(result[0]);
  for (int i = 0; i < block.rank(); ++i) {
    blocked.push_back(result[1 + i]);
    result[1 + i] = checked_product(result[1 + i], block[i]);
  }
  blocked.push_back(result.product(1 + block.rank(), result.rank()));
  x = builder.transpose(builder.reshape(x, blocked), inverse(blocks_first(block.rank())));

  std::vector<Stride> kept;
  for (const int64_t length : result) kept.push_back({.count = length});
  for (int i = 0; i < block.rank(); ++i) {
    kept[1 + i] = {crops.before[i], result[1 + i] - crops.before[i] - crops.after[i]};
  }
  return builder.slice(builder.reshape(x, result), kept);
}

}  // namespace ulna::lowering
