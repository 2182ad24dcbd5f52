// Operators that move elements.
#include "formats/lowering/layout.h"

#include <numeric>

#include "core/integers.h"
#include "core/text.h"
#include "formats/lowering/indexing.h"
#include "formats/lowering/shapes.h"
#include "formats/lowering/values.h"
#include "formats/onnx/operators.h"

namespace ulna::onnx {
namespace {

using namespace lowering;

/// The axes that a node lists, in its own order, or else the first `count`.
Dims listed_axes(const Operation& op, size_t input, int64_t count) {
  const std::vector<int64_t> given = op.attribute_or_input("axes", input);
  Dims axes;
  for (const int64_t axis : given) axes.push_back(normalize_axis(axis, op.rank(0)));
  require(normalize_axes(axes, op.rank(0)).rank() == axes.rank(), "the axes {} repeat one", axes);
  for (int axis = 0; given.empty() && axis < count; ++axis)
    axes.push_back(normalize_axis(axis, op.rank(0)));
  return axes;
}

std::vector<Stride> whole(const Shape& shape) {
  std::vector<Stride> strides;
  strides.reserve(shape.rank());
  for (const int64_t length : shape) strides.push_back({.count = length});
  return strides;
}

Results transpose(const Operation& op) {
  Dims order = op.attributes.dims("perm");
  if (order.empty()) {
    for (int axis = op.rank(0) - 1; axis >= 0; --axis) order.push_back(axis);
  }
  return {op.builder.transpose(op.input(0), order)};
}

// Parts with no elements drop out whatever their shapes, as they do in PyTorch.
Results concat(const Operation& op) {
  std::vector<Value> parts = op.all_inputs();
  std::erase_if(parts, [&](Value part) { return op.builder.type(part).elements() == 0; });
  if (parts.size() == 1) return parts;
  if (parts.empty()) parts = op.all_inputs();
  const int rank = parts.empty() ? op.rank(0) : op.builder.shape(parts.front()).rank();
  return {op.builder.add(ops::Concat{normalize_axis(op.attributes.integer("axis"), rank)},
                         std::move(parts))};
}

// Without lengths, the parts are equal but for a shorter last one.
Results split_axis(const Operation& op) {
  const int axis = op.axis(0);
  std::vector<int64_t> lengths = op.attribute_or_input("split", 1);
  const auto count = static_cast<int64_t>(op.output_count());
  if (lengths.empty() && count > 0) {
    int64_t left = op.shape(0)[axis];
    lengths.assign(count, ceil_div(left, count));
    for (int64_t& length : lengths) left -= length = std::min(length, left);
  }
  require(std::ssize(lengths) == count, "it has {} outputs, but {} lengths", count, lengths.size());
  return split(op.builder, op.input(0), axis, lengths);
}

Stride python_slice(int64_t start, int64_t end, int64_t step, int64_t length) {
  require(step != 0, "a step cannot be zero");
  if (length == 0) return {};
  step = std::clamp(step, -length, length);
  if (start < 0) start += length;
  if (end < 0) end += length;
  const int64_t back = step < 0 ? 1 : 0;
  start = std::clamp<int64_t>(start, 0, length - back);
  end = std::clamp(end, -back, length - back);
  const int64_t distance = std::max<int64_t>(step < 0 ? start - end : end - start, 0);
  return {start, ceil_div(distance, std::abs(step)), step};
}

Results slice(const Operation& op) {
  const std::vector<int64_t> starts = op.attribute_or_input("starts", 1);
  const std::vector<int64_t> ends = op.attribute_or_input("ends", 2);
  const Dims axes = listed_axes(op, 3, std::ssize(starts));
  const Dims steps = op.has_input(4) ? op.dims(4, "the steps") : Dims::filled(axes.rank(), 1);
  require(std::ssize(starts) == axes.rank() && ends.size() == starts.size() &&
              steps.rank() == axes.rank(),
          "each of the axes {} needs a start, an end and a step, but there are {}, {} and {}", axes,
          starts.size(), ends.size(), steps.rank());
  std::vector<Stride> strides = whole(op.shape(0));
  for (int i = 0; i < axes.rank(); ++i) {
    Stride& stride = strides[axes[i]];
    stride = python_slice(starts[i], ends[i], steps[i], stride.count);
  }
  return {op.builder.slice(op.input(0), strides)};
}

Results tile_axes(const Operation& op) {
  return {tile(op.builder, op.input(0), op.dims(1, "the repeats"))};
}

enum class Filling : uint8_t { constant, reflect, edge, wrap };

/// Pads one axis with its own elements, however far.
Value repeat_along(Builder& builder, Value x, int axis, const Margins& margins, Filling filling) {
  using enum ops::BinaryFn;
  const int64_t before = margins.before[axis];
  const int64_t length = builder.shape(x)[axis];
  if (before == 0 && margins.after[axis] == 0) return x;
  require(length > 0, "axis {} of {} has no elements to pad with", axis, builder.shape(x));
  const auto last = static_cast<double>(length - 1);
  Value places =
      builder.convert(iota(builder, before + length + margins.after[axis]), {DType::int64});
  places = binary(builder, sub, places, static_cast<double>(before));
  if (filling == Filling::wrap) {
    places = binary(builder, floor_mod, places, last + 1);
  } else if (filling == Filling::edge || length == 1) {
    places = binary(builder, min, binary(builder, max, places, 0), last);
  } else {
    places = binary(builder, floor_mod, binary(builder, add, places, last), 2 * last);
    places = unary(builder, ops::UnaryFn::abs, binary(builder, sub, places, last));
  }
  return builder.add(ops::Gather{axis}, {x, places});
}

/// Removes the elements that negative margins stand for, and makes those margins zero.
Value crop(Builder& builder, Value x, Margins& margins) {
  std::vector<Stride> kept = whole(builder.shape(x));
  for (int axis = 0; axis < margins.before.rank(); ++axis) {
    int64_t& before = margins.before[axis];
    int64_t& after = margins.after[axis];
    for (const int64_t margin : {before, after}) {
      require(margin >= -kept[axis].count && margin <= max_elements,
              "axis {} of {} cannot be padded by {}", axis, builder.shape(x), margin);
    }
    kept[axis].start = std::max<int64_t>(-before, 0);
    kept[axis].count -= kept[axis].start + std::max<int64_t>(-after, 0);
    before = std::max<int64_t>(before, 0);
    after = std::max<int64_t>(after, 0);
  }
  return builder.slice(x, kept);
}

Value pad_or_crop(Builder& builder, Value x, Margins margins, Filling filling,
                  std::optional<Value> constant = {}) {
  x = crop(builder, x, margins);
  const Shape& shape = builder.shape(x);
  bool pads = false;
  bool mirrors_once = filling == Filling::reflect;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t widest = std::max(margins.before[axis], margins.after[axis]);
    pads |= widest > 0;
    mirrors_once &= widest == 0 || widest < shape[axis];
  }
  if (!pads) return x;
  if (mirrors_once)
    return builder.add(ops::Pad{margins.before, margins.after, ops::PadMode::reflect}, {x});
  if (filling == Filling::constant) {
    const ops::Pad pad{margins.before, margins.after};
    return constant ? builder.add(pad, {x, *constant}) : builder.add(pad, {x});
  }
  for (int axis = shape.rank() - 1; axis >= 0; --axis)
    x = repeat_along(builder, x, axis, margins, filling);
  return x;
}

Margins no_margins(int rank) { return {Dims::filled(rank, 0), Dims::filled(rank, 0)}; }

Results pad(const Operation& op) {
  const std::vector<int64_t> pads = op.attribute_or_input("pads", 1);
  const Dims axes = listed_axes(op, 3, op.rank(0));
  require(std::ssize(pads) == 2 * int64_t{axes.rank()},
          "the axes {} need two pads each, but there are {}", axes, pads.size());
  Margins margins = no_margins(op.rank(0));
  for (int i = 0; i < axes.rank(); ++i) {
    margins.before[static_cast<int>(axes[i])] = pads[i];
    margins.after[static_cast<int>(axes[i])] = pads[axes.rank() + i];
  }
  std::optional<Value> constant = op.optional_input(2);
  if (constant && op.type(2).elements() == 0) constant.reset();
  if (const float value = op.attributes.real("value", 0); value != 0)
    constant = scalar(op.builder, op.dtype(0), value);
  const auto filling =
      static_cast<Filling>(op.attributes.choice("mode", {"constant", "reflect", "edge", "wrap"}));
  return {pad_or_crop(op.builder, op.input(0), margins, filling, constant)};
}

// An odd element goes at the end, whether it is added or removed.
Results center_crop_pad(const Operation& op) {
  const Dims lengths = op.dims(1, "the shape");
  const Dims axes = listed_axes(op, op.input_count(), op.rank(0));
  require(lengths.rank() == axes.rank(), "the axes {} need a length each, but have {}", axes,
          lengths);
  TensorType{.shape = lengths}.validate();
  Margins margins = no_margins(op.rank(0));
  for (int i = 0; i < axes.rank(); ++i) {
    const auto axis = static_cast<int>(axes[i]);
    const int64_t growth = lengths[i] - op.shape(0)[axis];
    margins.before[axis] = growth / 2;
    margins.after[axis] = growth - growth / 2;
  }
  return {pad_or_crop(op.builder, op.input(0), margins, Filling::constant)};
}

Results space_to_channels(const Operation& op) {
  require_rank(op.shape(0), 4, "the input");
  const Value x = op.builder.transpose(op.input(0), {0, 2, 3, 1});
  return {op.builder.transpose(space_to_depth(op.builder, x, op.attributes.integer("blocksize")),
                               {0, 3, 1, 2})};
}

Results channels_to_space(const Operation& op) {
  Builder& builder = op.builder;
  require_rank(op.shape(0), 4, "the input");
  const int64_t block = op.attributes.integer("blocksize");
  Value x = builder.transpose(op.input(0), {0, 2, 3, 1});
  if (op.attributes.choice("mode", {"DCR", "CRD"}) == 1) {
    // The place in the block varies faster than the channel.
    const Shape& shape = builder.shape(x);
    x = builder.reshape(x, {shape.product(0, 3), -1, checked_product(block, block)});
    x = builder.reshape(swap_last_axes(builder, x), shape);
  }
  return {builder.transpose(depth_to_space(builder, x, block), {0, 3, 1, 2})};
}

Results reverse_sequence(const Operation& op) {
  return {reverse_sequences(op.builder, op.input(0), op.input(1),
                            op.attributes.integer("time_axis", 0),
                            op.attributes.integer("batch_axis", 1))};
}

constexpr Operator operators[] = {
    {"CenterCropPad", center_crop_pad},
    {"Concat", concat},
    {"DepthToSpace", channels_to_space},
    {"Pad", pad},
    {"ReverseSequence", reverse_sequence},
    {"Slice", slice},
    {"SpaceToDepth", space_to_channels},
    {"Split", split_axis},
    {"Tile", tile_axes},
    {"Transpose", transpose},
};

}  // namespace

Family layout_operators() { return {"Layout", operators}; }

}  // namespace ulna::onnx
