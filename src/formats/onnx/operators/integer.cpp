// Operators that compute on quantised integers. In the QLinear forms, each tensor is followed by
// its scale and its zero point, which become part of its type.
#include "formats/lowering/layout.h"
#include "formats/lowering/shapes.h"
#include "formats/onnx/operators/products.h"
#include "formats/onnx/operators/quantize.h"
#include "formats/onnx/operators/reals.h"
#include "formats/onnx/operators/softmax.h"
#include "formats/onnx/operators/windows.h"
#include "ops/rules.h"

namespace ulna::onnx {
namespace {

using namespace lowering;
using enum ops::BinaryFn;

const ElementType exact_sums = {DType::int32};

Quantization quantization_at(const Operation& op, size_t scale, int axis = 0) {
  return known_quantization(op.builder, op.input(scale), op.optional_input(scale + 1), axis);
}

Value quantized_input(const Operation& op, size_t index, int axis = 0) {
  return op.builder.relabel(op.input(index), quantization_at(op, index + 1, axis));
}

ElementType result_at(const Operation& op, size_t scale) {
  return {op.dtype(op.has_input(scale + 1) ? scale + 1 : 0), quantization_at(op, scale)};
}

Results stored(const Operation& op, Value y) { return {op.builder.relabel(y, {})}; }

/// Applies a function of a channels-last tensor to the node's first input.
template <class Function>
Results on_pixels(const Operation& op, const Function& function) {
  const Value x = quantized_input(op, 0);
  if (op.attributes.flag("channels_last")) return stored(op, function(x));
  return stored(op, channels_first(op.builder, function(channels_last(op.builder, x))));
}

Results qlinear_conv(const Operation& op) {
  return on_pixels(op, [&](Value x) {
    const Value weights =
        op.builder.relabel(channels_last(op.builder, op.input(3)), quantization_at(op, 4));
    ops::Conv conv = read_conv(op, x, weights);
    conv.result = result_at(op, 6);
    std::vector<Value> inputs = {x, weights};
    if (op.has_input(8)) inputs.push_back(op.input(8));
    return op.builder.add(conv, inputs);
  });
}

Results qlinear_matmul(const Operation& op) {
  const Value a = quantized_input(op, 0);
  const Value b = quantized_input(op, 3, op.rank(3) - 1);
  return stored(op, matmul(op.builder, a, b, {.result = result_at(op, 6)}));
}

Results qgemm(const Operation& op) {
  Builder& builder = op.builder;
  require_rank(op.shape(0), 2, "A");
  require_rank(op.shape(3), 2, "B");
  const Value a_scale = scaled(builder, op.input(1), op.attributes.real("alpha", 1));
  Value a = builder.relabel(op.input(0), known_quantization(builder, a_scale, op.input(2)));
  if (op.attributes.flag("transA")) a = swap_last_axes(builder, a);
  const ops::MatMul product = {op.attributes.flag("transB"),
                               op.has_input(7) ? result_at(op, 7) : ElementType{DType::float32}};
  const int output_axis = product.transpose_b ? 0 : 1;
  std::vector<Value> inputs = {a, quantized_input(op, 3, output_axis)};
  if (op.has_input(6)) {
    const Value row = builder.broadcast(op.input(6), {1, op.shape(3)[output_axis]});
    inputs.push_back(flatten_from(builder, row, 0));
  }
  return stored(op, builder.add(product, inputs));
}

template <ops::BinaryFn fn>
Results qlinear_binary(const Operation& op) {
  return stored(op, op.builder.add(ops::Binary{fn, result_at(op, 6)},
                                   {quantized_input(op, 0), quantized_input(op, 3)}));
}

template <ops::UnaryFn fn>
Results qlinear_unary(const Operation& op) {
  const float alpha = fn == ops::UnaryFn::leaky_relu ? op.attributes.real("alpha", 0.01F) : 0;
  return stored(
      op, op.builder.add(ops::Unary{fn, alpha, 0, result_at(op, 3)}, {quantized_input(op, 0)}));
}

Results qlinear_softmax(const Operation& op) {
  return stored(op, softmax_along_axis(op, {.result = result_at(op, 3)}, quantized_input(op, 0),
                                       op.attributes.integer("opset")));
}

Results qlinear_average_pool(const Operation& op) {
  return on_pixels(op, [&](Value x) {
    const ElementType result = result_at(op, 3);
    // Pool keeps its input's steps, and rounding to those first would lose precision.
    if (op.builder.type(x).element() != result) x = to_float(op.builder, x);
    return op.builder.convert(average_pool(op, x), result);
  });
}

Results qlinear_global_average_pool(const Operation& op) {
  return on_pixels(op, [&](Value x) {
    const ops::Reduce mean = {ops::ReduceFn::mean, axis_range(1, op.rank(0) - 1), result_at(op, 3)};
    return op.builder.add(mean, {x});
  });
}

Results qlinear_concat(const Operation& op) {
  const ElementType result = result_at(op, 0);
  std::vector<Value> parts;
  for (size_t i = 2; i < op.input_count(); i += 3) {
    parts.push_back(op.builder.convert(quantized_input(op, i), result));
  }
  const int axis = normalize_axis(op.attributes.integer("axis"), op.rank(2));
  return stored(op, op.builder.add(ops::Concat{axis}, parts));
}

Results qlinear_where(const Operation& op) {
  const ElementType result = result_at(op, 7);
  const auto choice = [&](size_t i) { return op.builder.convert(quantized_input(op, i), result); };
  return stored(op, op.builder.add(ops::Select{}, {op.input(0), choice(1), choice(4)}));
}

// A zero point that is known only at run time cannot be part of a type. The product then takes the
// stored values, and a correction follows: (x - z) . w = x . w - z * (1 . w).

bool is_one_constant(Builder& builder, std::optional<Value> zero_point) {
  return !zero_point ||
         (builder.graph().constant(*zero_point) && builder.type(*zero_point).elements() == 1);
}

Value with_zero_point(Builder& builder, Value x, std::optional<Value> zero_point, int axis = 0) {
  return builder.relabel(x, known_quantization(builder, {}, zero_point, axis));
}

Value ones(Builder& builder, const Shape& shape) {
  return with_zero_point(builder, builder.broadcast(scalar(builder, DType::uint8, 1), shape), {});
}

Value correct(Builder& builder, Value sums, Value zero_point, Value sums_of_ones) {
  const Value shift = binary(builder, mul, cast(builder, zero_point, DType::int32), sums_of_ones);
  return binary(builder, sub, sums, shift);
}

/// A row of ones times a constant 8-bit matrix, which the general product is slow to fold.
struct ColumnSums {
  static constexpr std::string_view name = "ColumnSums";
  static TensorType infer(InputTypes inputs) { return {DType::int32, {1, inputs[0].shape[1]}}; }
  static void evaluate(Inputs inputs, Outputs outputs) {
    const TensorType& type = inputs[0].type();
    const int64_t columns = type.shape[1];
    auto* const sums = outputs[0].data<uint32_t>();
    const uint32_t shift = type.dtype == DType::int8 ? 128 : 0;
    for (int64_t c = 0; c < columns; ++c)
      sums[c] = -static_cast<uint32_t>(type.shape[0]) * (type.quantization.zero_point(c) + shift);
    const auto* row = inputs[0].data<uint8_t>();
    for (int64_t r = 0; r < type.shape[0]; ++r, row += columns) {
      for (int64_t c = 0; c < columns; ++c) sums[c] += row[c] ^ shift;
    }
  }
  bool operator==(const ColumnSums&) const = default;
};

Value integer_matmul(Builder& builder, Value a, Value b, std::optional<Value> a_zero,
                     std::optional<Value> b_zero) {
  const int b_rank = builder.shape(b).rank();
  require(builder.shape(a).rank() > 0 && b_rank > 0, "cannot multiply scalars");
  const int64_t depth = builder.shape(a).back();
  const auto multiply = [&](Value left, Value right) {
    return matmul(builder, left, right, {.result = exact_sums});
  };
  const auto multiply_by = [&](Value right) {
    if (is_one_constant(builder, a_zero))
      return multiply(with_zero_point(builder, a, a_zero), right);
    const bool has_rows = builder.shape(a).rank() > 1 && b_rank > 1;
    Value zero = *a_zero;
    if (has_rows && builder.shape(zero).rank() == 1) zero = along_axis(builder, zero, 0, 2);
    const Value row = ones(builder, builder.shape(a).rank() > 1 ? Shape{1, depth} : Shape{depth});
    const Value sums = multiply(with_zero_point(builder, a, {}), right);
    const bool folds = has_rows && b_rank == 2 && builder.graph().constant(right) &&
                       size_of(builder.type(right).dtype) == 1;
    return correct(builder, sums, zero,
                   folds ? builder.add(ColumnSums{}, {right}) : multiply(row, right));
  };
  if (!b_zero || (builder.graph().constant(*b_zero) && builder.shape(*b_zero).rank() <= 1)) {
    return multiply_by(with_zero_point(builder, b, b_zero, b_rank - 1));
  }
  const Value column = ones(builder, b_rank > 1 ? Shape{depth, 1} : Shape{depth});
  return correct(builder, multiply_by(with_zero_point(builder, b, {})), *b_zero,
                 multiply_by(column));
}

Results matmul_integer(const Operation& op) {
  return {integer_matmul(op.builder, op.input(0), op.input(1), op.optional_input(2),
                         op.optional_input(3))};
}

Value rescale(Builder& builder, Value sums, Value a_scale, Value b_scale,
              std::optional<Value> bias) {
  const Value scale = binary(builder, mul, a_scale, b_scale);
  return plus(builder, binary(builder, mul, to_float(builder, sums), scale), bias);
}

Results matmul_integer_to_float(const Operation& op) {
  const Value sums = integer_matmul(op.builder, op.input(0), op.input(1), op.optional_input(4),
                                    op.optional_input(5));
  const Value y =
      rescale(op.builder, sums, wide_input(op, 2), wide_input(op, 3), optional_wide_input(op, 6));
  return {cast(op.builder, y, op.dtype(2))};
}

Results dynamic_quantize_matmul(const Operation& op) {
  const std::vector<Value> a = quantize_dynamically(op.builder, op.input(0));
  const Value sums = integer_matmul(op.builder, a[0], op.input(1), a[2], op.optional_input(3));
  return {rescale(op.builder, sums, a[1], op.input(2), op.optional_input(4))};
}

Results conv_integer(const Operation& op) {
  Builder& builder = op.builder;
  Value x = channels_last(builder, op.input(0));
  const Value weights =
      with_zero_point(builder, channels_last(builder, op.input(1)), op.optional_input(3));
  ops::Conv conv = read_conv(op, x, weights);
  conv.result = exact_sums;
  if (is_one_constant(builder, op.optional_input(2))) {
    x = with_zero_point(builder, x, op.optional_input(2));
    return {channels_first(builder, builder.add(conv, {x, weights}))};
  }
  const Value zero = builder.reshape(op.input(2), {});
  x = with_zero_point(builder, pad_explicitly(builder, x, conv.window, zero), {});
  Shape patch = builder.shape(weights);
  patch[0] = 1;
  patch.back() = builder.shape(x).back();
  const Value weight_sums =
      builder.add(ops::Conv{{}, conv.groups, exact_sums}, {ones(builder, patch), weights});
  return {channels_first(builder,
                         correct(builder, builder.add(conv, {x, weights}), zero, weight_sums))};
}

constexpr Operator operators[] = {
    {"ConvInteger", conv_integer},
    {"MatMulInteger", matmul_integer},
    {"QLinearConv", qlinear_conv},
    {"QLinearMatMul", qlinear_matmul, "The first input and the result have one scale each."},
};

constexpr Operator microsoft_operators[] = {
    {"DynamicQuantizeMatMul", dynamic_quantize_matmul},
    {"MatMulIntegerToFloat", matmul_integer_to_float},
    {"QGemm", qgemm, "The bias is the same for each row."},
    {"QLinearAdd", qlinear_binary<add>},
    {"QLinearAveragePool", qlinear_average_pool},
    {"QLinearConcat", qlinear_concat},
    {"QLinearConv", qlinear_conv},
    {"QLinearGlobalAveragePool", qlinear_global_average_pool},
    {"QLinearLeakyRelu", qlinear_unary<ops::UnaryFn::leaky_relu>},
    {"QLinearMul", qlinear_binary<mul>},
    {"QLinearSigmoid", qlinear_unary<ops::UnaryFn::sigmoid>},
    {"QLinearSoftmax", qlinear_softmax},
    {"QLinearWhere", qlinear_where},
};

}  // namespace

Family integer_operators() { return {"Integer arithmetic", operators}; }
Family microsoft_integer_operators() {
  return {"Integer arithmetic (com.microsoft)", microsoft_operators, microsoft_domain};
}

}  // namespace ulna::onnx
