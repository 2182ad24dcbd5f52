// Convolutions, and the operators that undo or bend their windows.
#include "formats/lowering/layout.h"
#include "formats/lowering/shapes.h"
#include "formats/onnx/operators/reals.h"
#include "formats/onnx/operators/windows.h"
#include "ops/rules.h"
#include "ops/sliding.h"

namespace ulna::onnx {
namespace {

using namespace lowering;
using enum ops::BinaryFn;

enum class AutoPad : uint8_t { explicit_pads, valid, same_upper, same_lower };

AutoPad read_auto_pad(const Attributes& attributes) {
  if (attributes.text("auto_pad", "").empty()) return AutoPad::explicit_pads;
  return static_cast<AutoPad>(
      attributes.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}));
}

Dims read_list(const Attributes& attributes, std::string_view name, int count, int64_t fallback) {
  const Dims values = attributes.dims(name);
  if (values.empty()) return Dims::filled(count, fallback);
  require(values.rank() == count, "{} must have {} values, but is {}", name, count, values);
  for (const int64_t value : values) ops::require_within(value, 0, max_elements, name);
  return values;
}

/// The lengths of a transposed convolution's result before padding crops it.
Dims spread_lengths(const Dims& input, const Dims& kernel, const ops::Window& window) {
  Dims lengths;
  for (int i = 0; i < input.rank(); ++i) {
    lengths.push_back(checked_product(input[i], window.stride(i)) - window.stride(i) +
                      kernel_extent(kernel[i], window.dilation(i)));
  }
  return lengths;
}

std::vector<Value> with_bias(Value x, Value weights, std::optional<Value> bias) {
  return bias ? std::vector{x, weights, *bias} : std::vector{x, weights};
}

Results conv(const Operation& op) {
  Builder& builder = op.builder;
  const Value x = channels_last(builder, wide_input(op, 0));
  const Value weights = channels_last(builder, wide_input(op, 1));
  const Value y =
      builder.add(read_conv(op, x, weights), with_bias(x, weights, optional_wide_input(op, 2)));
  return {like_input(op, channels_first(builder, y))};
}

ops::Window read_transposed_window(const Attributes& attributes, const Dims& input,
                                   const Dims& kernel) {
  const int rank = input.rank();
  ops::Window window = read_window(attributes, input, kernel);
  const Dims spread = spread_lengths(input, kernel, window);
  const Dims extra = read_list(attributes, "output_padding", rank, 0);
  const AutoPad auto_pad = read_auto_pad(attributes);
  Dims wanted = attributes.dims("output_shape");
  if (wanted.rank() == rank + 2) wanted = ops::axes_of(wanted, 2, rank + 2);
  require(wanted.empty() || wanted.rank() == rank, "output_shape must have {} lengths, but is {}",
          rank, wanted);
  for (int i = 0; i < rank; ++i) {
    if (wanted.empty() && auto_pad < AutoPad::same_upper) {
      window.pad_after[i] -= extra[i];
      continue;
    }
    const int64_t length = wanted.empty() ? input[i] * window.stride(i) : wanted[i];
    ops::require_within(length, 0, max_elements, "output's length");
    const int64_t total = std::max<int64_t>(spread[i] + extra[i] - length, 0);
    window.pad_before[i] = auto_pad == AutoPad::same_upper ? total / 2 : total - total / 2;
    window.pad_after[i] = spread[i] - length - window.pad_before[i];
  }
  return window;
}

Results conv_transpose(const Operation& op) {
  Builder& builder = op.builder;
  const Value x = channels_last(builder, wide_input(op, 0));
  const Shape& shape = op.shape(1);  // [inputs, outputs of a group, kernel...]
  const int64_t groups = op.attributes.integer("group", 1);
  require(shape.rank() >= 3 && groups > 0 && shape[0] % groups == 0,
          "the weights {} do not divide into {} groups", shape, groups);
  const Dims kernel = ops::axes_of(shape, 2, shape.rank());
  const int64_t inputs = shape[0] / groups;
  Value weights = builder.reshape(wide_input(op, 1), {groups, inputs, shape[1], kernel.product()});
  weights = builder.reshape(builder.transpose(weights, {0, 2, 3, 1}),
                            ops::joined(ops::joined({groups * shape[1]}, kernel), {inputs}));
  const ops::ConvTranspose transposed = {
      read_transposed_window(op.attributes, spatial_axes(builder.shape(x)), kernel), groups};
  const Value y = builder.add(transposed, with_bias(x, weights, optional_wide_input(op, 2)));
  return {like_input(op, channels_first(builder, y))};
}

Results causal_conv_with_state(const Operation& op) {
  Builder& builder = op.builder;
  require_rank(op.shape(0), 3, "the input");
  require_rank(op.shape(1), 3, "the weights");
  const Shape& shape = op.shape(0);
  const int64_t memory = kernel_extent(op.shape(1)[2], 1) - 1;
  const Shape state = {shape[0], shape[1], memory};
  const Value past =
      op.has_input(3) ? op.input(3) : builder.broadcast(scalar(builder, op.dtype(0), 0), state);
  require(builder.shape(past) == state, "the past state must be {}, but is {}", state,
          builder.shape(past));
  const Value joined = builder.add(ops::Concat{2}, {past, op.input(0)});
  Value y =
      builder.add(ops::Conv{.groups = shape[1]},
                  with_bias(channels_last(builder, widen(builder, joined)),
                            channels_last(builder, wide_input(op, 1)), optional_wide_input(op, 2)));
  if (op.attributes.choice("activation", {"none", "silu", "swish"}) != 0) {
    y = unary(builder, ops::UnaryFn::silu, y);
  }
  return {like_input(op, channels_first(builder, y)), builder.slice(joined, 2, {shape[2], memory})};
}

/// For each window and each position of its kernel, the place along `axis` that it covers, counted
/// from the start of the padding: int32 [windows, kernel positions].
Value window_places(Builder& builder, const Dims& windows, const Dims& kernel,
                    const ops::Window& window, int axis) {
  const int rank = windows.rank();
  ops::Copy view = {ops::joined(windows, kernel), Dims::filled(2 * rank, 0)};
  view.strides[axis] = window.stride(axis);
  view.strides[rank + axis] = window.dilation(axis);
  const Value places = iota(builder, spread_lengths(windows, kernel, window)[axis]);
  return builder.reshape(builder.add(view, {places}), {windows.product(), kernel.product()});
}

/// How many windows fit along each spatial axis.
Dims count_windows(const Dims& input, const Dims& kernel, const ops::Window& window) {
  const TensorType image = {.shape = ops::joined(ops::joined({1}, input), {1})};
  image.validate();
  return spatial_axes(ops::Sliding(image, kernel, window).output_shape(1));
}

/// Samples every window's pixels into a row, and convolves those rows.
Results deform_conv(const Operation& op) {
  Builder& builder = op.builder;
  const Value x = channels_last(builder, wide_input(op, 0));
  const Value weights = channels_last(builder, wide_input(op, 1));
  const ops::Conv conv = read_conv(op, x, weights);
  const Dims input = spatial_axes(builder.shape(x));
  const Dims kernel = spatial_axes(builder.shape(weights));
  const Dims windows = count_windows(input, kernel, conv.window);
  const int64_t batch = op.shape(0)[0];
  const int64_t channels = op.shape(0)[1];
  const int64_t groups = op.attributes.integer("offset_group", 1);
  require(groups > 0 && groups <= channels && channels % groups == 0,
          "{} offset groups do not divide {} channels", groups, channels);
  const int64_t taps = kernel.product();
  const int64_t pixels = windows.product();
  const int64_t samples = checked_product(pixels, taps);

  // [batch, groups * taps * width, windows...] to [batch * groups, windows * taps, width].
  const auto by_sample = [&](Value value, int64_t width) {
    const Shape wanted = ops::joined({batch, checked_product(groups * width, taps)}, windows);
    require(builder.shape(value) == wanted, "the offsets or the mask must be {}, but are {}",
            wanted, builder.shape(value));
    value = builder.reshape(value, {batch * groups, taps * width, pixels});
    return builder.reshape(swap_last_axes(builder, value), {batch * groups, samples, width});
  };
  std::vector<Value> bases;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const Value places = window_places(builder, windows, kernel, conv.window, axis);
    bases.push_back(binary(builder, sub, builder.reshape(places, {samples}),
                           static_cast<double>(conv.window.before(axis))));
  }
  const Value base = builder.convert(stack(builder, bases, 1), builder.type(x).element());
  const Value places = binary(builder, add, by_sample(wide_input(op, 2), input.rank()), base);
  const Value planes =
      builder.reshape(wide_input(op, 0), ops::joined({batch * groups, channels / groups}, input));
  Value rows = builder.add(ops::GridSample{}, {channels_last(builder, planes), places});
  if (op.has_input(4)) rows = binary(builder, mul, rows, by_sample(wide_input(op, 4), 1));
  rows =
      move_axis(builder, builder.reshape(rows, {batch, groups, samples, channels / groups}), 1, 2);

  const Shape& filter = builder.shape(weights);
  const Value y = builder.add(ops::Conv{{.strides = {taps}}, conv.groups},
                              with_bias(builder.reshape(rows, {batch, samples, channels}),
                                        builder.reshape(weights, {filter[0], taps, filter.back()}),
                                        optional_wide_input(op, 3)));
  return {like_input(
      op, builder.reshape(channels_first(builder, y), ops::joined({batch, filter[0]}, windows)))};
}

Results col2im(const Operation& op) {
  Builder& builder = op.builder;
  const Dims image = op.dims(1, "the image's shape");
  const Dims kernel = op.dims(2, "the block's shape");
  const ops::Window window = read_window(op.attributes, image, kernel);
  const Dims windows = count_windows(image, kernel, window);
  const Shape& shape = op.shape(0);
  const int64_t taps = kernel.product();
  require(shape.rank() == 3 && shape[1] % taps == 0 && shape[2] == windows.product(),
          "the input must be [batch, a multiple of {}, {}], but is {}", taps, windows.product(),
          shape);
  const Shape planes = {shape[0], shape[1] / taps};

  std::vector<Value> places;
  std::vector<Stride> crop;
  Shape padded;
  for (int axis = 0; axis < image.rank(); ++axis) {
    places.push_back(window_places(builder, windows, kernel, window, axis));
    padded.push_back(window.before(axis) + image[axis] + window.after(axis));
    crop.push_back({window.before(axis), image[axis]});
  }
  padded.push_back(planes.product());
  crop.push_back({0, planes.product()});
  const Value columns = builder.transpose(
      builder.reshape(wide_input(op, 0), {planes.product(), taps, shape[2]}), {2, 1, 0});
  const Value zeros = builder.broadcast(scalar(builder, builder.type(columns).dtype, 0), padded);
  const Value sums =
      builder.add(ops::ScatterNd{ops::ScatterFn::add}, {zeros, stack(builder, places, 2), columns});
  const Value y = move_axis(builder, builder.slice(sums, crop), -1, 0);
  return {like_input(op, builder.reshape(y, ops::joined(planes, image)))};
}

Results max_unpool(const Operation& op) {
  Builder& builder = op.builder;
  const Dims kernel = op.attributes.dims("kernel_shape");
  require_rank(op.shape(0), kernel.rank() + 2, "the input");
  const Dims input = ops::axes_of(op.shape(0), 2, op.rank(0));
  const ops::Window window = read_window(op.attributes, input, kernel);
  Dims lengths = spread_lengths(input, kernel, window);
  for (int i = 0; i < lengths.rank(); ++i) lengths[i] -= window.before(i) + window.after(i);
  const TensorType result = {op.dtype(0), ops::joined(ops::axes_of(op.shape(0), 0, 2), lengths)};
  result.validate();
  const int64_t count = op.type(0).elements();
  const Value flat = builder.add(
      ops::ScatterNd{},
      {builder.broadcast(scalar(builder, result.dtype, 0), {result.elements()}),
       builder.reshape(op.input(1), {count, 1}), builder.reshape(op.input(0), {count})});
  const Value y = builder.reshape(flat, result.shape);
  if (!op.has_input(2)) return {y};
  const Shape wanted = op.dims(2, "the output's shape");
  require_rank(wanted, result.rank(), "the output");
  return {crop_or_pad(builder, y, wanted)};
}

constexpr Operator operators[] = {
    {"CausalConvWithState", causal_conv_with_state},
    {"Col2Im", col2im},
    {"Conv", conv},
    {"ConvTranspose", conv_transpose},
    {"DeformConv", deform_conv},
    {"MaxUnpool", max_unpool},
};

}  // namespace

ops::Window read_window(const Attributes& attributes, const Dims& input, const Dims& kernel) {
  const int rank = input.rank();
  require(rank >= 1 && rank <= 3 && kernel.rank() == rank,
          "the input and the kernel must have the same one to three spatial axes, but they have {} "
          "and {}",
          input, kernel);
  const AutoPad auto_pad = read_auto_pad(attributes);
  const Dims pads = auto_pad == AutoPad::explicit_pads ? read_list(attributes, "pads", 2 * rank, 0)
                                                       : Dims::filled(2 * rank, 0);
  ops::Window window = {read_list(attributes, "strides", rank, 1),
                        read_list(attributes, "dilations", rank, 1), ops::axes_of(pads, 0, rank),
                        ops::axes_of(pads, rank, 2 * rank)};
  if (auto_pad >= AutoPad::same_upper) window = with_same_padding(window, input, kernel);
  if (auto_pad == AutoPad::same_lower) std::swap(window.pad_before, window.pad_after);
  return window;
}

ops::Conv read_conv(const Operation& op, Value x, Value weights) {
  return {read_window(op.attributes, spatial_axes(op.builder.shape(x)),
                      spatial_axes(op.builder.shape(weights))),
          op.attributes.integer("group", 1)};
}

Family convolution_operators() { return {"Convolutions", operators}; }

}  // namespace ulna::onnx
