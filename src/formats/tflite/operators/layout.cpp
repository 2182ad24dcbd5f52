// Operators that move elements.
#include <bit>
#include <numeric>

#include "core/integers.h"
#include "core/text.h"
#include "formats/lowering/shapes.h"
#include "formats/tflite/operators.h"

namespace ulna::tflite {
namespace {

using namespace lowering;

/// Every input, rescaled where both it and the output are quantised.
std::vector<Value> inputs_as_output(const Operation& op) {
  const ElementType& output = op.outputs[0];
  std::vector<Value> parts = op.all_inputs();
  for (Value& part : parts) {
    part = op.builder.type(part).quantization && output.quantization
               ? op.builder.convert(part, output)
               : op.builder.relabel(part, output.quantization);
  }
  return parts;
}

Results concatenation(const Operation& op) {
  const auto options = op.options<AxisOptions>();
  std::vector<Value> parts = inputs_as_output(op);
  // Scalars join into a vector.
  const Value joined =
      op.shape(0).empty()
          ? stack(op.builder, std::move(parts), 0)
          : op.builder.add(ops::Concat{normalize_axis(options.axis, op.shape(0).rank())},
                           std::move(parts));
  return {op.activate(joined, options.activation)};
}

Results pack(const Operation& op) {
  return {stack(op.builder, inputs_as_output(op), op.options<AxisOptions>().axis)};
}

Results unpack(const Operation& op) {
  const int axis = normalize_axis(op.options<AxisOptions>().axis, op.shape(0).rank());
  Results parts = split_evenly(op.builder, op.input(0), axis, std::ssize(op.outputs));
  for (Value& part : parts) part = op.builder.reshape(part, without_axes(op.shape(0), {axis}));
  return parts;
}

Results split_equal(const Operation& op) {
  return split_evenly(op.builder, op.input(1), op.integer(0, "the axis"), std::ssize(op.outputs));
}

Results split_v(const Operation& op) {
  const int axis = normalize_axis(op.integer(2, "the axis"), op.shape(0).rank());
  std::vector<int64_t> lengths = op.integers(1, "the list of lengths");
  if (const auto rest = std::ranges::find(lengths, -1); rest != lengths.end()) {
    *rest = 0;
    *rest = op.shape(0)[axis] - std::accumulate(lengths.begin(), lengths.end(), int64_t{0});
  }
  return split(op.builder, op.input(0), axis, lengths);
}

Results transpose(const Operation& op) {
  Dims order = op.dims(1, "the order of axes");
  for (int64_t& axis : order) axis = normalize_axis(axis, op.shape(0).rank());
  return {op.builder.transpose(op.input(0), order)};
}

Results reverse_v2(const Operation& op) {
  return {reverse(op.builder, op.input(0), op.integers(1, "the list of axes"))};
}

Results tile_axes(const Operation& op) {
  return {tile(op.builder, op.input(0), op.dims(1, "the list of repeats"))};
}

Results slice(const Operation& op) {
  const Shape& shape = op.shape(0);
  const Dims begin = op.dims(1, "the start");
  const Dims size = op.dims(2, "the size");
  require(begin.rank() == shape.rank() && size.rank() == shape.rank(),
          "the start {} and size {} must have a value for each axis of {}", begin, size, shape);
  std::vector<Stride> strides;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    strides.push_back({begin[axis], size[axis] == -1 ? shape[axis] - begin[axis] : size[axis]});
  }
  return {op.builder.slice(op.input(0), strides)};
}

/// One item of a Python slice, begin:end:step, where either end may be left out.
Stride python_stride(int64_t length, std::optional<int64_t> begin, std::optional<int64_t> end,
                     int64_t step, bool end_is_offset) {
  require(step != 0, "a slice's step must not be zero");
  const int64_t first = step > 0 ? 0 : length - 1;
  const int64_t past = step > 0 ? length : -1;
  const auto place = [&](int64_t index) {
    return std::clamp(index < 0 ? index + length : index, std::min(first, past),
                      std::max(first, past));
  };
  const int64_t start = begin ? place(*begin) : first;
  const int64_t stop = end ? place(end_is_offset ? start + *end : *end) : past;
  const int64_t distance = std::max<int64_t>(step > 0 ? stop - start : start - stop, 0);
  return {start, ceil_div(distance, std::abs(step)), step};
}

Results strided_slice(const Operation& op) {
  const auto options = op.options<StridedSliceOptions>();
  const Shape& from = op.shape(0);
  const Dims begin = op.dims(1, "the start");
  const Dims end = op.dims(2, "the end");
  const Dims step = op.dims(3, "the step");
  const int items = begin.rank();
  require(end.rank() == items && step.rank() == items,
          "the start {}, end {} and step {} must be equally long", begin, end, step);

  std::vector<Stride> strides;
  Shape shape;
  const auto keep_whole_axes_up_to = [&](int stop) {
    for (int axis = static_cast<int>(strides.size()); axis < stop; ++axis) {
      strides.push_back({.count = from[axis]});
      shape.push_back(from[axis]);
    }
  };
  for (int item = 0; item < items; ++item) {
    const uint32_t bit = 1U << item;
    if (options.ellipsis_mask & bit) {
      const uint32_t later = (1U << items) - (bit << 1);
      keep_whole_axes_up_to(from.rank() - std::popcount(later & ~options.new_axis_mask));
    } else if (options.new_axis_mask & bit) {
      shape.push_back(1);
    } else {
      const auto unless = [&](uint32_t mask, int64_t index) {
        return mask & bit ? std::nullopt : std::optional(index);
      };
      const int axis = normalize_axis(std::ssize(strides), from.rank());
      strides.push_back(python_stride(from[axis], unless(options.begin_mask, begin[item]),
                                      unless(options.end_mask, end[item]), step[item],
                                      options.end_is_offset));
      if (options.shrink_mask & bit) {
        strides.back().count = 1;
      } else {
        shape.push_back(strides.back().count);
      }
    }
  }
  keep_whole_axes_up_to(from.rank());
  return {op.builder.reshape(op.builder.slice(op.input(0), strides), shape)};
}

Results pad_with(const Operation& op, ops::PadMode mode) {
  const auto [before, after] = op.margins(1, "the padding");
  std::vector<Value> inputs = {op.as_output(0)};
  if (op.optional_input(2)) inputs.push_back(op.as_output(2));
  return {op.builder.add(ops::Pad{before, after, mode}, std::move(inputs))};
}

Results pad(const Operation& op) { return pad_with(op, ops::PadMode::constant); }

Results mirror_pad(const Operation& op) {
  const bool symmetric = op.options<MirrorPadOptions>().symmetric;
  return pad_with(op, symmetric ? ops::PadMode::symmetric : ops::PadMode::reflect);
}

template <auto move>
Results move_depth(const Operation& op) {
  return {move(op.builder, op.input(0), op.options<BlockOptions>().block)};
}

template <auto move>
Results move_batch(const Operation& op) {
  const Dims block = op.dims(1, "the block");
  const Margins margins = op.margins(2, "the margin");
  return {move(op.builder, op.as_output(0), block, margins)};
}

constexpr Operator operators[] = {
    {"BATCH_TO_SPACE_ND", move_batch<batch_to_space>},
    {"CONCATENATION", concatenation},
    {"DEPTH_TO_SPACE", move_depth<depth_to_space>},
    {"MIRROR_PAD", mirror_pad},
    {"PACK", pack},
    {"PAD", pad},
    {"PADV2", pad},
    {"REVERSE_V2", reverse_v2},
    {"SLICE", slice},
    {"SPACE_TO_BATCH_ND", move_batch<space_to_batch>},
    {"SPACE_TO_DEPTH", move_depth<space_to_depth>},
    {"SPLIT", split_equal},
    {"SPLIT_V", split_v},
    {"STRIDED_SLICE", strided_slice},
    {"TILE", tile_axes},
    {"TRANSPOSE", transpose},
    {"UNPACK", unpack},
};

}  // namespace

Family layout_operators() { return {"Moving elements", operators}; }

}  // namespace ulna::tflite
