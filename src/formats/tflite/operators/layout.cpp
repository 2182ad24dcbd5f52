// Operators that move elements.
#include <numeric>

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

Results slice_with_strides(const Operation& op) {
  const Dims begin = op.dims(1, "the start");
  const Dims end = op.dims(2, "the end");
  const Dims step = op.dims(3, "the step");
  return {
      strided_slice(op.builder, op.input(0), begin, end, step, op.options<StridedSliceOptions>())};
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
    {"STRIDED_SLICE", slice_with_strides},
    {"TILE", tile_axes},
    {"TRANSPOSE", transpose},
    {"UNPACK", unpack},
};

}  // namespace

Family layout_operators() { return {"Moving elements", operators}; }

}  // namespace ulna::tflite
