// Arithmetic, activations, comparisons, logic and casts.
#include <cmath>

#include "core/text.h"
#include "formats/lowering/shapes.h"
#include "formats/lowering/values.h"
#include "formats/onnx/operators/common.h"

namespace ulna::onnx {
namespace {

using namespace lowering;
using ops::BinaryFn;
using ops::UnaryFn;

/// Opset 6 can line the second input up with the first from an axis on.
Value aligned_from(const Operation& op, int64_t axis) {
  Shape shape = op.shape(1);
  const int first = normalize_axis(axis, op.rank(0));
  while (first + shape.rank() < op.rank(0)) shape.push_back(1);
  return op.builder.reshape(op.input(1), shape);
}

Value second(const Operation& op) {
  const bool aligns = op.opset < 7 && op.attributes.has("axis");
  return aligns ? aligned_from(op, op.attributes.integer("axis")) : op.input(1);
}

/// Applies a function to the first input and a number.
Value with(const Operation& op, BinaryFn fn, double number) {
  return binary(op.builder, fn, op.input(0), number);
}

Value like_input(const Operation& op, double number) {
  return scalar(op.builder, op.dtype(0), number);
}

Value select(Builder& builder, Value condition, Value a, Value b) {
  return builder.add(ops::Select{}, {condition, a, b});
}

template <UnaryFn fn>
Results one(const Operation& op) {
  return {unary(op.builder, fn, op.input(0))};
}

template <BinaryFn fn>
Results two(const Operation& op) {
  return {binary(op.builder, fn, op.input(0), second(op))};
}

template <BinaryFn fn>
Results swapped(const Operation& op) {
  return {binary(op.builder, fn, second(op), op.input(0))};
}

Value combine_all(const Operation& op, BinaryFn fn) {
  Value total = op.input(0);
  for (size_t i = 1; i < op.input_count(); ++i) total = binary(op.builder, fn, total, op.input(i));
  return total;
}

template <BinaryFn fn>
Results many(const Operation& op) {
  return {combine_all(op, fn)};
}

Results mean(const Operation& op) {
  const auto count = static_cast<double>(op.input_count());
  return {binary(op.builder, BinaryFn::div, combine_all(op, BinaryFn::add), count)};
}

Results mod(const Operation& op) {
  return op.attributes.flag("fmod") ? two<BinaryFn::mod>(op) : two<BinaryFn::floor_mod>(op);
}

// The exponent may have another type than the base, whose type the result has.
Results pow(const Operation& op) {
  Builder& builder = op.builder;
  const DType base = op.dtype(0);
  const bool widens =
      base != op.dtype(1) && base != DType::float32 && (is_float(base) || is_float(op.dtype(1)));
  const ElementType common{widens ? DType::float64 : base};
  const Value power = binary(builder, BinaryFn::pow, builder.convert(op.input(0), common),
                             builder.convert(second(op), common));
  return {builder.convert(power, {base})};
}

Results reciprocal(const Operation& op) {
  return {binary(op.builder, BinaryFn::div, like_input(op, 1), op.input(0))};
}

Results bit_shift(const Operation& op) {
  const bool left = op.attributes.choice("direction", {"LEFT", "RIGHT"}) == 0;
  return left ? two<BinaryFn::shift_left>(op) : two<BinaryFn::shift_right>(op);
}

Results bitwise_not(const Operation& op) { return {invert_bits(op.builder, op.input(0))}; }

Results where(const Operation& op) { return {op.builder.add(ops::Select{}, op.all_inputs())}; }

Results is_nan(const Operation& op) {
  const Value x = is_coded(op.dtype(0)) ? to_float(op.builder, op.input(0)) : op.input(0);
  return {binary(op.builder, BinaryFn::not_equal, x, x)};
}

Results is_inf(const Operation& op) {
  Builder& builder = op.builder;
  const Value x = is_coded(op.dtype(0)) ? to_float(builder, op.input(0)) : op.input(0);
  // Nothing equals NaN.
  const auto equals = [&](std::string_view wanted, double infinity) {
    return binary(builder, BinaryFn::equal, x, op.attributes.flag(wanted, true) ? infinity : NAN);
  };
  return {binary(builder, BinaryFn::logical_or, equals("detect_negative", -INFINITY),
                 equals("detect_positive", INFINITY))};
}

/// One of Clip's bounds, if it is a constant that a float holds exactly.
std::optional<float> fixed_bound(const Operation& op, size_t index, std::string_view name,
                                 float unbounded) {
  if (!op.has_input(index)) return op.attributes.real(name, unbounded);
  if (!op.builder.graph().constant(op.input(index))) return std::nullopt;
  const double bound = op.real(index, name);
  const auto narrow = static_cast<float>(bound);
  const bool exact = narrow == bound && (is_float(op.dtype(index)) || std::fabs(bound) < 0x1p53);
  return exact ? std::optional(narrow) : std::nullopt;
}

// Where the bounds cross, the upper one wins.
Results clip(const Operation& op) {
  Builder& builder = op.builder;
  const std::optional<float> low = fixed_bound(op, 1, "min", -INFINITY);
  const std::optional<float> high = fixed_bound(op, 2, "max", INFINITY);
  Value x = op.input(0);
  if (low && high) return {builder.clamp(x, std::min(*low, *high), *high)};
  if (op.has_input(1)) x = binary(builder, BinaryFn::max, x, builder.reshape(op.input(1), {}));
  if (op.has_input(2)) x = binary(builder, BinaryFn::min, x, builder.reshape(op.input(2), {}));
  return {x};
}

Results relu(const Operation& op) { return {op.builder.clamp(op.input(0), 0, INFINITY)}; }

Results leaky_relu(const Operation& op) {
  return {op.builder.add(ops::Unary{UnaryFn::leaky_relu, op.attributes.real("alpha", 0.01F)},
                         {op.input(0)})};
}

// Before opset 7, a vector of slopes lies along the channels.
Results prelu(const Operation& op) {
  const bool per_channel = op.opset < 7 && op.rank(1) == 1 && op.rank(0) > 1;
  return {binary(op.builder, BinaryFn::prelu, op.input(0),
                 per_channel ? aligned_from(op, 1) : op.input(1))};
}

Results thresholded_relu(const Operation& op) {
  const Value off = with(op, BinaryFn::less_equal, op.attributes.real("alpha", 1));
  return {select(op.builder, off, like_input(op, 0), op.input(0))};
}

Results elu(const Operation& op) {
  return {op.builder.add(ops::Unary{UnaryFn::elu, op.attributes.real("alpha", 1)}, {op.input(0)})};
}

Results selu(const Operation& op) {
  const ops::Unary curve{UnaryFn::elu, op.attributes.real("alpha", 1.67326319F)};
  return {binary(op.builder, BinaryFn::mul, op.builder.add(curve, {op.input(0)}),
                 op.attributes.real("gamma", 1.05070102F))};
}

Results celu(const Operation& op) {
  const float alpha = op.attributes.real("alpha", 1);
  require(alpha > 0, "alpha must be positive, but it is {}", alpha);
  const Value curve = op.builder.add(ops::Unary{UnaryFn::elu, 1}, {with(op, BinaryFn::div, alpha)});
  return {binary(op.builder, BinaryFn::mul, curve, alpha)};
}

Results gelu(const Operation& op) {
  const bool exact = op.attributes.choice("approximate", {"none", "tanh"}) == 0;
  return exact ? one<UnaryFn::gelu>(op) : one<UnaryFn::gelu_tanh>(op);
}

Results hard_sigmoid(const Operation& op) {
  const Value scaled = with(op, BinaryFn::mul, op.attributes.real("alpha", 0.2F));
  const Value line = binary(op.builder, BinaryFn::add, scaled, op.attributes.real("beta", 0.5F));
  return {op.builder.clamp(line, 0, 1)};
}

Results swish(const Operation& op) {
  const float alpha = op.attributes.real("alpha", 1);
  if (alpha == 1) return one<UnaryFn::silu>(op);
  const Value gate = unary(op.builder, UnaryFn::sigmoid, with(op, BinaryFn::mul, alpha));
  return {binary(op.builder, BinaryFn::mul, op.input(0), gate)};
}

Results mish(const Operation& op) {
  const Value gate =
      unary(op.builder, UnaryFn::tanh, unary(op.builder, UnaryFn::softplus, op.input(0)));
  return {binary(op.builder, BinaryFn::mul, op.input(0), gate)};
}

Results softsign(const Operation& op) {
  const Value size =
      binary(op.builder, BinaryFn::add, unary(op.builder, UnaryFn::abs, op.input(0)), 1);
  return {binary(op.builder, BinaryFn::div, op.input(0), size)};
}

Results shrink(const Operation& op) {
  Builder& builder = op.builder;
  const Value x =
      is_float(op.dtype(0)) ? op.input(0) : builder.convert(op.input(0), {DType::float64});
  const float reach = op.attributes.real("lambd", 0.5F);
  const float bias = op.attributes.real("bias", 0);
  const DType dtype = builder.type(x).dtype;
  const Value upper =
      select(builder, binary(builder, BinaryFn::less, scalar(builder, dtype, reach), x),
             binary(builder, BinaryFn::sub, x, bias), scalar(builder, dtype, 0));
  const Value both = select(builder, binary(builder, BinaryFn::less, x, -reach),
                            binary(builder, BinaryFn::add, x, bias), upper);
  return {builder.convert(both, {op.dtype(0)})};
}

/// Rounds up or down to a power of two, by carrying the mantissa into the exponent or dropping it.
Value to_power_of_two(Builder& builder, Value given, bool up) {
  const Value x = to_float(builder, given);
  const TensorType& floats = builder.type(x);
  Value bits = builder.add(ops::Bitcast{floats.with_element({DType::uint32})}, {x});
  if (up) bits = binary(builder, BinaryFn::add, bits, 0x007fffff);
  const Value power =
      builder.add(ops::Bitcast{floats}, {binary(builder, BinaryFn::bit_and, bits, 0xff800000)});
  // The lowest power is subnormal, and NaN stays.
  const Value normal =
      binary(builder, BinaryFn::less, scalar(builder, DType::float32, 0x1p-127), x);
  return select(builder, normal, power, x);
}

Results cast_to(const Operation& op, DType to) {
  Value x = op.input(0);
  if (to == DType::float8_e8m0fnu) {
    const size_t mode = op.attributes.choice("round_mode", {"up", "down", "nearest"});
    if (mode < 2) x = to_power_of_two(op.builder, x, mode == 0);
  }
  return {cast(op.builder, x, to, op.attributes.flag("saturate", true))};
}

Results cast_as_told(const Operation& op) { return cast_to(op, op.attributes.dtype("to")); }
Results cast_like(const Operation& op) { return cast_to(op, op.dtype(1)); }

Results bit_cast(const Operation& op) {
  const TensorType to{op.attributes.dtype("to"), op.shape(0)};
  if (to.dtype == DType::boolean) {
    const Value bytes =
        op.builder.add(ops::Bitcast{to.with_element({DType::uint8})}, {op.input(0)});
    return {op.builder.convert(bytes, to.element())};
  }
  return {op.builder.add(ops::Bitcast{to}, {op.input(0)})};
}

constexpr Operator operators[] = {
    {"Abs", one<UnaryFn::abs>},
    {"Acos", one<UnaryFn::acos>},
    {"Acosh", one<UnaryFn::acosh>},
    {"Add", two<BinaryFn::add>},
    {"And", two<BinaryFn::logical_and>},
    {"Asin", one<UnaryFn::asin>},
    {"Asinh", one<UnaryFn::asinh>},
    {"Atan", one<UnaryFn::atan>},
    {"Atanh", one<UnaryFn::atanh>},
    {"BitCast", bit_cast},
    {"BitShift", bit_shift},
    {"BitwiseAnd", two<BinaryFn::bit_and>},
    {"BitwiseNot", bitwise_not},
    {"BitwiseOr", two<BinaryFn::bit_or>},
    {"BitwiseXor", two<BinaryFn::bit_xor>},
    {"Cast", cast_as_told, "Not to or from strings."},
    {"CastLike", cast_like},
    {"Ceil", one<UnaryFn::ceil>},
    {"Celu", celu},
    {"Clip", clip},
    {"Cos", one<UnaryFn::cos>},
    {"Cosh", one<UnaryFn::cosh>},
    {"Div", two<BinaryFn::div>, "Dividing an integer by zero is an error."},
    {"Elu", elu},
    {"Equal", two<BinaryFn::equal>},
    {"Erf", one<UnaryFn::erf>},
    {"Exp", one<UnaryFn::exp>},
    {"Floor", one<UnaryFn::floor>},
    {"Gelu", gelu},
    {"Greater", swapped<BinaryFn::less>},
    {"GreaterOrEqual", swapped<BinaryFn::less_equal>},
    {"HardSigmoid", hard_sigmoid},
    {"HardSwish", one<UnaryFn::hard_swish>},
    {"IsInf", is_inf},
    {"IsNaN", is_nan},
    {"LeakyRelu", leaky_relu},
    {"Less", two<BinaryFn::less>},
    {"LessOrEqual", two<BinaryFn::less_equal>},
    {"Log", one<UnaryFn::log>},
    {"Max", many<BinaryFn::max>},
    {"Mean", mean},
    {"Min", many<BinaryFn::min>},
    {"Mish", mish},
    {"Mod", mod},
    {"Mul", two<BinaryFn::mul>},
    {"Neg", one<UnaryFn::neg>},
    {"Not", one<UnaryFn::logical_not>},
    {"Or", two<BinaryFn::logical_or>},
    {"PRelu", prelu},
    {"Pow", pow},
    {"Reciprocal", reciprocal},
    {"Relu", relu},
    {"Round", one<UnaryFn::round>},
    {"Selu", selu},
    {"Shrink", shrink},
    {"Sigmoid", one<UnaryFn::sigmoid>},
    {"Sign", one<UnaryFn::sign>},
    {"Sin", one<UnaryFn::sin>},
    {"Sinh", one<UnaryFn::sinh>},
    {"Softplus", one<UnaryFn::softplus>},
    {"Softsign", softsign},
    {"Sqrt", one<UnaryFn::sqrt>},
    {"Sub", two<BinaryFn::sub>},
    {"Sum", many<BinaryFn::add>},
    {"Swish", swish},
    {"Tan", one<UnaryFn::tan>},
    {"Tanh", one<UnaryFn::tanh>},
    {"ThresholdedRelu", thresholded_relu},
    {"Where", where},
    {"Xor", two<BinaryFn::not_equal>},
};

}  // namespace

Family elementwise_operators() { return {"Element-wise", operators}; }

}  // namespace ulna::onnx
