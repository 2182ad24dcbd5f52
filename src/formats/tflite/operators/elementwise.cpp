// Activations, arithmetic, comparisons and conversions.
#include <cmath>
#include <numbers>

#include "core/text.h"
#include "formats/lowering/shapes.h"
#include "formats/lowering/values.h"
#include "formats/tflite/operators.h"
#include "formats/tflite/operators/common.h"

namespace ulna::tflite {
namespace {

using namespace lowering;
using ops::BinaryFn;
using ops::UnaryFn;

Results map(const Operation& op, UnaryFn fn, float alpha = 0, float beta = 0) {
  const Value x = op.input(0);
  return {op.builder.add(ops::Unary{fn, alpha, beta, op.result_for(x)}, {x})};
}

template <UnaryFn fn>
Results function(const Operation& op) {
  return map(op, fn);
}

Results elu(const Operation& op) { return map(op, UnaryFn::elu, 1); }
Results relu(const Operation& op) { return map(op, UnaryFn::clamp, 0, INFINITY); }
Results relu6(const Operation& op) { return map(op, UnaryFn::clamp, 0, 6); }
Results relu_0_to_1(const Operation& op) { return map(op, UnaryFn::clamp, 0, 1); }
Results relu_n1_to_1(const Operation& op) { return map(op, UnaryFn::clamp, -1, 1); }

Results leaky_relu(const Operation& op) {
  return map(op, UnaryFn::leaky_relu, op.options<LeakyReluOptions>().alpha);
}

Results gelu(const Operation& op) {
  return map(op, op.options<GeluOptions>().approximate ? UnaryFn::gelu_tanh : UnaryFn::gelu);
}

Value combine(const Operation& op, BinaryFn fn, Value a, Value b) {
  return op.builder.add(ops::Binary{fn, op.result_for(a)}, {a, b});
}

template <BinaryFn fn>
Results arithmetic(const Operation& op) {
  return {op.activate(combine(op, fn, op.input(0), op.input(1)),
                      op.options<ActivationOptions>().activation)};
}

Results square(const Operation& op) {
  return {combine(op, BinaryFn::mul, op.input(0), op.input(0))};
}

Results add_n(const Operation& op) {
  Value sum = op.input(0);
  for (size_t i = 1; i < op.inputs.size(); ++i) sum = combine(op, BinaryFn::add, sum, op.input(i));
  return {sum};
}

/// LiteRT applies these to the stored values, whatever they stand for.
template <BinaryFn fn>
Results on_stored(const Operation& op) {
  return {binary(op.builder, fn, op.plain(0), op.plain(1))};
}

template <BinaryFn fn>
Results extreme(const Operation& op) {
  return {binary(op.builder, fn, op.as_output(0), op.as_output(1))};
}

template <BinaryFn fn, size_t first = 0>
Results predicate(const Operation& op) {
  return {binary(op.builder, fn, op.input(first), op.input(1 - first))};
}

Value choose(const Operation& op, Value condition) {
  return op.builder.add(ops::Select{}, {condition, op.as_output(1), op.as_output(2)});
}

Results select_v2(const Operation& op) { return {choose(op, op.input(0))}; }

// A vector of conditions picks along the first axis.
Results select(const Operation& op) {
  Shape shape = op.shape(0);
  if (shape.rank() == 1) {
    while (shape.rank() < op.shape(1).rank()) shape.push_back(1);
  }
  return {choose(op, op.builder.reshape(op.input(0), shape))};
}

Results cast(const Operation& op) {
  Builder& builder = op.builder;
  const DType to = op.outputs[0].dtype;
  Value x = op.plain(0);
  if (op.type(0).dtype == to) return {x};
  if (op.type(0).dtype == DType::complex64) x = complex_part(builder, x, 0);
  if (to != DType::complex64) return {builder.convert(x, {to})};
  const Value zeros = builder.broadcast(scalar(builder, DType::float32, 0), op.shape(0));
  return {complex_from_parts(builder, stack(builder, {to_float(builder, x), zeros}, -1))};
}

Results quantize(const Operation& op) {
  require(static_cast<bool>(op.outputs[0].quantization), "its {} output has no scale",
          op.outputs[0].dtype);
  return {op.builder.convert(op.input(0), op.outputs[0])};
}

Results dequantize(const Operation& op) { return {op.builder.convert(op.input(0), op.outputs[0])}; }

// Sparse constants are made dense as they are read.
Results densify(const Operation& op) { return {op.input(0)}; }

/// LiteRT clamps the distance to the width of the type.
Results right_shift(const Operation& op) {
  const auto bits = static_cast<float>(8 * size_of(op.type(0).dtype));
  return {binary(op.builder, BinaryFn::shift_right, op.plain(0),
                 op.builder.clamp(op.plain(1), 0, bits - 1))};
}

Results stablehlo_and(const Operation& op) {
  return op.type(0).dtype == DType::boolean ? predicate<BinaryFn::logical_and>(op)
                                            : on_stored<BinaryFn::bit_and>(op);
}

// Finds the angle in the first quadrant, and mirrors it.
Results atan2(const Operation& op) {
  Builder& builder = op.builder;
  const Value y = op.input(0);
  const Value x = op.input(1);
  require(is_float(op.type(0).dtype), "the inputs must be floats, but the first is {}", op.type(0));
  const auto number = [&](double value) { return scalar(builder, op.type(0).dtype, value); };
  const auto pick = [&](Value condition, Value a, Value b) {
    return builder.add(ops::Select{}, {condition, a, b});
  };
  // The reciprocal shows the sign of a zero.
  const auto has_minus = [&](Value v) {
    const Value reciprocal = binary(builder, BinaryFn::div, number(1), v);
    return binary(builder, BinaryFn::less, binary(builder, BinaryFn::add, v, reciprocal), 0);
  };
  const Value rise = unary(builder, UnaryFn::abs, y);
  const Value run = unary(builder, UnaryFn::abs, x);
  // Two zeros have the slope 0, and two infinities the slope 1.
  const Value slope =
      pick(binary(builder, BinaryFn::equal, rise, run), unary(builder, UnaryFn::sign, rise),
           binary(builder, BinaryFn::div, rise, run));
  const Value acute = unary(builder, UnaryFn::atan, slope);
  const Value upper =
      pick(has_minus(x), binary(builder, BinaryFn::sub, number(std::numbers::pi), acute), acute);
  return {pick(has_minus(y), unary(builder, UnaryFn::neg, upper), upper)};
}

// The range moves so that zero lies on a step. Halves round up.
Results fake_quant(const Operation& op) {
  Builder& builder = op.builder;
  const auto [min, max, bits, narrow] = op.options<FakeQuantOptions>();
  require(op.type(0).dtype == DType::float32, "the input must be float32, but is {}", op.type(0));
  require(!narrow, "a narrow range is only for weights, which the converter should have quantised");
  require(bits >= 1 && bits <= 24 && min < max && std::isnormal(max - min),
          "it needs 1 to 24 bits and a finite, rising range, but has {} bits and [{}, {}]", bits,
          min, max);
  const auto steps = static_cast<float>((1 << bits) - 1);
  const float scale = (max - min) / steps;
  const float zero_point = std::clamp(std::round(-min / scale), 0.0F, steps);
  const float low = -zero_point * scale;
  Value x = builder.clamp(op.input(0), low, (steps - zero_point) * scale);
  x = binary(builder, BinaryFn::mul, binary(builder, BinaryFn::sub, x, low), 1 / scale);
  x = unary(builder, UnaryFn::floor, binary(builder, BinaryFn::add, x, 0.5));
  return {binary(builder, BinaryFn::add, binary(builder, BinaryFn::mul, x, scale), low)};
}

constexpr Operator operators[] = {
    {"ABS", function<UnaryFn::abs>},
    {"ADD", arithmetic<BinaryFn::add>},
    {"ADD_N", add_n},
    {"ATAN2", atan2},
    {"BITWISE_XOR", on_stored<BinaryFn::bit_xor>},
    {"CAST", cast},
    {"CEIL", function<UnaryFn::ceil>},
    {"COS", function<UnaryFn::cos>},
    {"DENSIFY", densify, "Done when the model loads."},
    {"DEQUANTIZE", dequantize, "Of float16 too."},
    {"DIV", arithmetic<BinaryFn::div>},
    {"ELU", elu},
    {"EQUAL", predicate<BinaryFn::equal>},
    {"EXP", function<UnaryFn::exp>},
    {"FAKE_QUANT", fake_quant, "Not with a narrow range."},
    {"FLOOR", function<UnaryFn::floor>},
    {"FLOOR_DIV", on_stored<BinaryFn::floor_div>},
    {"FLOOR_MOD", on_stored<BinaryFn::floor_mod>},
    {"GELU", gelu},
    {"GREATER", predicate<BinaryFn::less, 1>},
    {"GREATER_EQUAL", predicate<BinaryFn::less_equal, 1>},
    {"HARD_SWISH", function<UnaryFn::hard_swish>},
    {"LEAKY_RELU", leaky_relu},
    {"LESS", predicate<BinaryFn::less>},
    {"LESS_EQUAL", predicate<BinaryFn::less_equal>},
    {"LOG", function<UnaryFn::log>},
    {"LOGICAL_AND", predicate<BinaryFn::logical_and>},
    {"LOGICAL_NOT", function<UnaryFn::logical_not>},
    {"LOGICAL_OR", predicate<BinaryFn::logical_or>},
    {"LOGISTIC", function<UnaryFn::sigmoid>},
    {"MAXIMUM", extreme<BinaryFn::max>},
    {"MINIMUM", extreme<BinaryFn::min>},
    {"MUL", arithmetic<BinaryFn::mul>},
    {"NEG", function<UnaryFn::neg>, "Negates real values, where LiteRT ignores the zero point."},
    {"NOT_EQUAL", predicate<BinaryFn::not_equal>},
    {"POW", arithmetic<BinaryFn::pow>},
    {"PRELU", arithmetic<BinaryFn::prelu>},
    {"QUANTIZE", quantize},
    {"RELU", relu},
    {"RELU6", relu6},
    {"RELU_0_TO_1", relu_0_to_1},
    {"RELU_N1_TO_1", relu_n1_to_1},
    {"RIGHT_SHIFT", right_shift},
    {"ROUND", function<UnaryFn::round>},
    {"RSQRT", function<UnaryFn::rsqrt>},
    {"SELECT", select},
    {"SELECT_V2", select_v2},
    {"SIGN", function<UnaryFn::sign>},
    {"SIN", function<UnaryFn::sin>},
    {"SQRT", function<UnaryFn::sqrt>},
    {"SQUARE", square},
    {"SQUARED_DIFFERENCE", arithmetic<BinaryFn::squared_difference>},
    {"STABLEHLO_ADD", arithmetic<BinaryFn::add>},
    {"STABLEHLO_AND", stablehlo_and},
    {"STABLEHLO_MAXIMUM", extreme<BinaryFn::max>},
    {"STABLEHLO_MINIMUM", extreme<BinaryFn::min>},
    {"STABLEHLO_MULTIPLY", arithmetic<BinaryFn::mul>},
    {"STABLEHLO_SHIFT_LEFT", on_stored<BinaryFn::shift_left>},
    {"SUB", arithmetic<BinaryFn::sub>},
    {"TANH", function<UnaryFn::tanh>},
};

}  // namespace

Family elementwise_operators() { return {"Element-wise", operators}; }

}  // namespace ulna::tflite
