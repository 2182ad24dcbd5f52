// Convolutions and matrix products.
#include <functional>

#include "core/text.h"
#include "formats/lowering/dynamic_range.h"
#include "formats/lowering/shapes.h"
#include "formats/tflite/operators.h"
#include "formats/tflite/operators/common.h"

namespace ulna::tflite {
namespace {

using namespace lowering;

bool is_dynamic_range(const Builder& builder, const Operands& operands) {
  return builder.type(operands.x).dtype == DType::float32 &&
         builder.type(operands.weights).quantization;
}

Operands operands_of(const Operation& op, Value x, Value weights, size_t bias_index) {
  Operands operands{x, weights, op.optional_input(bias_index)};
  if (operands.bias) operands.bias = op.builder.reshape(*operands.bias, {-1});
  if (is_dynamic_range(op.builder, operands)) {
    operands.weights = dynamic_range_weights(op.builder, weights);
  }
  return operands;
}

/// Adds a Conv, ConvTranspose or MatMul. A float input takes the weights and bias as floats.
template <class Product>
Value add_product(const Operation& op, Product product, const Operands& operands) {
  std::vector<Value> inputs = {operands.x, operands.weights};
  if (operands.bias) inputs.push_back(*operands.bias);
  if (const DType dtype = op.builder.type(operands.x).dtype; is_float(dtype)) {
    for (Value& input : inputs) input = op.builder.convert(input, {dtype});
  } else {
    product.result = op.outputs[0];
  }
  return op.builder.add(product, std::move(inputs));
}

/// Takes the weights in Conv's layout. `symmetric` says how a dynamic-range input is quantised.
Value convolve(const Operation& op, Value weights, int64_t groups, bool symmetric) {
  const auto options = op.options<WindowOptions>();
  const ops::Conv conv{window_over(op.shape(0), spatial_axes(op.builder.shape(weights)), options),
                       groups};
  const Operands operands = operands_of(op, op.input(0), weights, 2);
  return op.activate(is_dynamic_range(op.builder, operands)
                         ? dynamic_range_conv(op.builder, conv, operands, {symmetric})
                         : add_product(op, conv, operands),
                     options.activation);
}

Results conv_2d(const Operation& op) {
  require_rank(op.shape(0), 4, "the input");
  require_rank(op.shape(1), 4, "the weight tensor");
  const int64_t channels = op.shape(0)[3];
  const int64_t per_group = op.shape(1)[3];
  require(per_group > 0 && channels % per_group == 0,
          "the channels of the input {} must be a multiple of those of the weights {}", op.shape(0),
          op.shape(1));
  // LiteRT's symmetric kernel knows neither groups nor scales that differ.
  const std::span<const float> scales = op.type(1).quantization.scales();
  const bool one_scale = std::ranges::adjacent_find(scales, std::not_equal_to{}) == scales.end();
  return {convolve(op, op.input(1), channels / per_group, one_scale && channels == per_group)};
}

// The depth multiplier in the options is often wrong, so the shapes decide it.
Results depthwise_conv_2d(const Operation& op) {
  require_rank(op.shape(0), 4, "the input");
  return {convolve(op, op.builder.transpose(op.input(1), {3, 1, 2, 0}), op.shape(0)[3], false)};
}

Results conv_3d(const Operation& op) {
  return {convolve(op, op.builder.transpose(op.input(1), {4, 0, 1, 2, 3}), 1, false)};
}

/// The inputs are the output's shape, the weights, x and a bias. `weights` has Conv's layout.
Value convolve_transposed(const Operation& op, Value weights) {
  const auto options = op.options<WindowOptions>();
  const Shape output = op.dims(0, "the output's shape");
  const Dims kernel = spatial_axes(op.builder.shape(weights));
  require_rank(op.shape(2), kernel.rank() + 2, "the input");
  // This reverses a convolution over the output: the start is cropped by that one's padding, and
  // the end by whatever is left.
  ops::Window window = window_over(output, kernel, options);
  Dims before;
  Dims after;
  for (int axis = 0; axis < kernel.rank(); ++axis) {
    const int64_t reach = checked_product(op.shape(2)[1 + axis] - 1, window.stride(axis)) +
                          kernel_extent(kernel[axis], window.dilation(axis));
    before.push_back(window.before(axis));
    after.push_back(reach - before.back() - output[1 + axis]);
  }
  window.pad_before = before;
  window.pad_after = after;
  return op.activate(
      add_product(op, ops::ConvTranspose{window}, operands_of(op, op.input(2), weights, 3)),
      options.activation);
}

Results transpose_conv(const Operation& op) { return {convolve_transposed(op, op.input(1))}; }

Results conv_3d_transpose(const Operation& op) {
  return {convolve_transposed(op, op.builder.transpose(op.input(1), {3, 0, 1, 2, 4}))};
}

Value multiply(const Operation& op, Value x, bool transpose_b, bool asymmetric_inputs) {
  const ops::MatMul matmul{transpose_b};
  const Operands operands = operands_of(op, x, op.input(1), 2);
  return is_dynamic_range(op.builder, operands)
             ? dynamic_range_matmul(op.builder, matmul, operands, {!asymmetric_inputs})
             : add_product(op, matmul, operands);
}

Results fully_connected(const Operation& op) {
  const auto options = op.options<FullyConnectedOptions>();
  const Shape& weights = op.shape(1);
  require_rank(weights, 2, "the weight tensor");
  const Value rows = op.builder.reshape(op.input(0), {-1, weights[1]});
  const Value y =
      op.activate(multiply(op, rows, true, options.asymmetric_inputs), options.activation);
  if (!options.keep_rank) return {y};
  Shape shape = op.shape(0);
  shape[normalize_axis(-1, shape.rank())] = weights[0];
  return {op.builder.reshape(y, shape)};
}

Results batch_matmul(const Operation& op) {
  const auto options = op.options<BatchMatMulOptions>();
  const Value a = options.transpose_a ? swap_last_axes(op.builder, op.input(0)) : op.input(0);
  return {multiply(op, a, options.transpose_b, options.asymmetric_inputs)};
}

constexpr Operator operators[] = {
    {"BATCH_MATMUL", batch_matmul},
    {"CONV_2D", conv_2d, "Grouped too."},
    {"CONV_3D", conv_3d},
    {"CONV_3D_TRANSPOSE", conv_3d_transpose},
    {"DEPTHWISE_CONV_2D", depthwise_conv_2d},
    {"FULLY_CONNECTED", fully_connected, "Not with shuffled weights."},
    {"TRANSPOSE_CONV", transpose_conv, "With dynamic-range weights, it computes in float32."},
};

}  // namespace

Family linear_operators() { return {"Convolutions and matrix products", operators}; }

}  // namespace ulna::tflite
