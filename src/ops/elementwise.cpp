// Unary, Binary and Select. Reals are computed in double and rounded once, which for +, -, *, / and
// sqrt of float32 values gives the bits of the float32 operation.
#include "ulna/ops/elementwise.h"

#include <numbers>

#include "core/integers.h"
#include "ops/portable_math.h"
#include "ops/rules.h"
#include "ops/walk.h"

namespace ulna::ops {
namespace {

bool is_real(const TensorType& type) { return is_float(type.dtype) || type.quantization; }

/// Calls `body` with a zero of the type that arithmetic on the tensor is done in.
template <class Body>
void with_arithmetic_type(const TensorType& type, const Body& body) {
  with_wide_type(is_real(type) ? DType::float64 : type.dtype, body);
}

template <class Wide>
void read(TensorView x, Run run, Chunk<Wide>& values) {
  if constexpr (std::is_integral_v<Wide>) {
    load(x, run, values.data());
  } else {
    load_real(x, run, values.data());
  }
}

template <class Wide>
void write(const Chunk<Wide>& values, MutableTensorView y, Run run) {
  if constexpr (std::is_integral_v<Wide>) {
    store(values.data(), y, run);
  } else {
    store_real(values.data(), y, run);
  }
}

template <class Wide>
bool is_negative(Wide value) {
  return value < Wide{0};
}

double sigmoid(double x) { return 1 / (1 + portable::exp(-x)); }

/// x * gate, where a gate that has closed stops even an infinite x.
double gated(double x, double gate) { return gate == 0 ? 0 : x * gate; }

double apply(const Unary& op, double x) {
  switch (op.fn) {
    case UnaryFn::abs: return std::fabs(x);
    case UnaryFn::neg: return -x;
    case UnaryFn::sign: return x > 0 ? 1 : (x < 0 ? -1 : x);
    case UnaryFn::clamp: return std::clamp<double>(x, op.alpha, op.beta);
    case UnaryFn::floor: return std::floor(x);
    case UnaryFn::ceil: return std::ceil(x);
    case UnaryFn::round: return std::nearbyint(x);
    case UnaryFn::sqrt: return std::sqrt(x);
    case UnaryFn::rsqrt: return 1 / std::sqrt(x);
    case UnaryFn::exp: return portable::exp(x);
    case UnaryFn::log: return portable::log(x);
    case UnaryFn::sin: return portable::sin(x);
    case UnaryFn::cos: return portable::cos(x);
    case UnaryFn::tanh: return portable::tanh(x);
    case UnaryFn::sigmoid: return sigmoid(x);
    case UnaryFn::gelu: return gated(x, portable::erfc(-x / std::numbers::sqrt2) / 2);
    case UnaryFn::gelu_tanh: {
      // (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel.
      const double u = std::numbers::sqrt2 * std::numbers::inv_sqrtpi * (x + 0.044715 * x * x * x);
      return gated(x, sigmoid(2 * u));
    }
    case UnaryFn::hard_swish: return gated(x, std::clamp(x + 3, 0.0, 6.0) / 6);
    case UnaryFn::silu: return gated(x, sigmoid(x));
    case UnaryFn::elu: return x < 0 ? op.alpha * portable::expm1(x) : x;
    case UnaryFn::leaky_relu: return x < 0 ? op.alpha * x : x;
    case UnaryFn::softplus: return std::max(x, 0.0) + portable::log1p(portable::exp(-std::fabs(x)));
    case UnaryFn::erf: return portable::erf(x);
    case UnaryFn::tan: return portable::sin(x) / portable::cos(x);
    case UnaryFn::asin: return portable::atan(x / std::sqrt((1 - x) * (1 + x)));
    case UnaryFn::acos: return 2 * portable::atan(std::sqrt((1 - x) / (1 + x)));
    case UnaryFn::atan: return portable::atan(x);
    case UnaryFn::sinh: return (portable::expm1(x) - portable::expm1(-x)) / 2;
    case UnaryFn::cosh: return (portable::exp(x) + portable::exp(-x)) / 2;
    case UnaryFn::asinh: return portable::asinh(x);
    case UnaryFn::acosh: return portable::asinh(std::sqrt(x - 1) * std::sqrt(x + 1));
    case UnaryFn::atanh: return (portable::log1p(x) - portable::log1p(-x)) / 2;
    case UnaryFn::logical_not: break;
  }
  fail("unary function {} does not take reals", static_cast<int>(op.fn));
}

template <std::integral Wide>
Wide apply(const Unary& op, Wide x) {
  switch (op.fn) {
    case UnaryFn::abs: return is_negative(x) ? minus<Wide>(0, x) : x;
    case UnaryFn::neg: return minus<Wide>(0, x);
    case UnaryFn::sign: return static_cast<Wide>((x > 0) - is_negative(x));
    case UnaryFn::clamp: return std::clamp(x, saturate<Wide>(op.alpha), saturate<Wide>(op.beta));
    case UnaryFn::logical_not: return x == 0;
    default: fail("unary function {} does not take integers", static_cast<int>(op.fn));
  }
}

template <std::integral Wide>
Wide quotient(Wide a, Wide b) {
  require(b != 0, "cannot divide the integer {} by zero", a);
  return is_negative(b) && b + 1 == 0 ? minus<Wide>(0, a) : a / b;
}
double quotient(double a, double b) { return a / b; }

template <std::integral Wide>
Wide remainder(Wide a, Wide b) {
  return minus(a, times(quotient(a, b), b));
}
double remainder(double a, double b) { return std::fmod(a, b); }

/// Whether the truncated quotient lies above the floored one.
template <class Wide>
bool truncates_up(Wide a, Wide b) {
  return remainder(a, b) != 0 && is_negative(a) != is_negative(b);
}

template <std::integral Wide>
Wide floored_quotient(Wide a, Wide b) {
  return quotient(a, b) - (truncates_up(a, b) ? 1 : 0);
}
double floored_quotient(double a, double b) { return std::floor(a / b); }

template <std::integral Wide>
Wide power(Wide base, Wide exponent) {
  if (is_negative(exponent)) {
    base = quotient<Wide>(1, base);
    exponent = exponent % 2 == 0 ? 2 : 1;
  }
  Wide result = 1;
  for (; exponent != 0; exponent /= 2, base = times(base, base)) {
    if (exponent % 2 != 0) result = times(result, base);
  }
  return result;
}
double power(double base, double exponent) { return portable::pow(base, exponent); }

bool acts_on_bits(BinaryFn fn) { return fn >= BinaryFn::bit_and && fn <= BinaryFn::shift_right; }

template <std::integral Wide>
Wide apply_to_bits(BinaryFn fn, Wide a, Wide b) {
  const bool shifts_all = static_cast<uint64_t>(b) >= 64;
  switch (fn) {
    case BinaryFn::bit_and: return a & b;
    case BinaryFn::bit_or: return a | b;
    case BinaryFn::bit_xor: return a ^ b;
    case BinaryFn::shift_left: return shifts_all ? 0 : a << b;
    default: return shifts_all ? a >> 63 >> 1 : a >> b;
  }
}
double apply_to_bits(BinaryFn, double, double) { fail("reals have no bits to compute with"); }

/// `single` says that the values are float32, whose intermediate results round.
template <class Wide>
Wide apply(BinaryFn fn, Wide a, Wide b, bool single) {
  switch (fn) {
    case BinaryFn::add: return plus(a, b);
    case BinaryFn::sub: return minus(a, b);
    case BinaryFn::mul: return times(a, b);
    case BinaryFn::div: return quotient(a, b);
    case BinaryFn::floor_div: return floored_quotient(a, b);
    case BinaryFn::floor_mod: return remainder(a, b) + (truncates_up(a, b) ? b : 0);
    case BinaryFn::mod: return remainder(a, b);
    case BinaryFn::pow: return power(a, b);
    case BinaryFn::min: return smaller(a, b);
    case BinaryFn::max: return larger(a, b);
    case BinaryFn::squared_difference: {
      Wide difference = minus(a, b);
      if (single) difference = static_cast<Wide>(static_cast<float>(difference));
      return times(difference, difference);
    }
    case BinaryFn::prelu: return is_negative(a) ? times(a, b) : a;
    case BinaryFn::bit_and:
    case BinaryFn::bit_or:
    case BinaryFn::bit_xor:
    case BinaryFn::shift_left:
    case BinaryFn::shift_right: return apply_to_bits(fn, a, b);
    case BinaryFn::equal: return a == b;
    case BinaryFn::not_equal: return a != b;
    case BinaryFn::less: return a < b;
    case BinaryFn::less_equal: return a <= b;
    case BinaryFn::logical_and: return a != 0 && b != 0;
    case BinaryFn::logical_or: return a != 0 || b != 0;
  }
  fail("there is no binary function {}", static_cast<int>(fn));
}

void require_booleans(const TensorType& type, std::string_view role) {
  require(type.dtype == DType::boolean, "the {} must be boolean, but it is {}", role, type);
}

}  // namespace

TensorType Unary::infer(InputTypes inputs) const {
  require_inputs(inputs, 1);
  require_known(fn, UnaryFn::logical_not, "function");
  const TensorType& x = inputs[0];
  if (fn == UnaryFn::logical_not) {
    require_booleans(x, "input of logical_not");
  } else {
    require_numbers(x, "input");
    require(is_real(x) || fn <= UnaryFn::clamp,
            "plain integers take only abs, neg, sign and clamp, but the input is {}; convert it "
            "to a float",
            x);
  }
  require(fn != UnaryFn::clamp || alpha <= beta,
          "a clamp's bounds must be in order, but they are {} and {}", alpha, beta);
  return with_result(x, result);
}

void Unary::evaluate(Inputs inputs, Outputs outputs) const {
  const TensorType& type = inputs[0].type();
  with_arithmetic_type(type, [&]<class Wide>(Wide) {
    for_each_chunk({.count = type.elements()}, [&](Run run) {
      Chunk<Wide> values;
      read(inputs[0], run, values);
      for (int64_t i = 0; i < run.count; ++i) values[i] = apply(*this, values[i]);
      if constexpr (std::is_same_v<Wide, int64_t>) {
        if (fn == UnaryFn::clamp) {  // A bound beyond the dtype saturates, and does not wrap.
          const IntegerRange range = range_of(type.dtype);
          for (int64_t i = 0; i < run.count; ++i) {
            values[i] = std::clamp(values[i], range.lowest, range.highest);
          }
        }
      }
      write(values, outputs[0], run);
    });
  });
}

TensorType Binary::infer(InputTypes inputs) const {
  require_inputs(inputs, 2);
  require_known(fn, BinaryFn::logical_or, "function");
  const TensorType& a = inputs[0];
  const TensorType& b = inputs[1];
  const bool gives_booleans = fn >= BinaryFn::equal;
  for (const TensorType& input : inputs) {
    if (fn >= BinaryFn::logical_and) require_booleans(input, "input of a logical function");
    (gives_booleans ? require_ordered : require_numbers)(input, "input");
    require(!acts_on_bits(fn) || !is_real(input),
            "functions of bits take plain integers, but an input is {}", input);
  }
  if (!a.quantization || !b.quantization) require_same_element(a, b);
  const Shape shape = broadcast_shapes(a.shape, b.shape);
  if (!gives_booleans) return with_result(a.with_shape(shape), result);
  require(!result, "comparisons and logical functions give booleans, and take no result type");
  return {DType::boolean, shape};
}

void Binary::evaluate(Inputs inputs, Outputs outputs) const {
  const TensorType& type = inputs[0].type();
  const bool single = is_real(type) && type.dtype != DType::float64;
  const Shape& shape = outputs[0].shape();
  const Walk walk(shape, {broadcast_strides(inputs[0].shape(), shape.rank()),
                          broadcast_strides(inputs[1].shape(), shape.rank())});
  with_arithmetic_type(type, [&]<class Wide>(Wide) {
    walk.for_each([&](Run out, const Walk::Runs& in) {
      Chunk<Wide> a;
      Chunk<Wide> b;
      read(inputs[0], in[0], a);
      read(inputs[1], in[1], b);
      for (int64_t i = 0; i < out.count; ++i) a[i] = apply(fn, a[i], b[i], single);
      write(a, outputs[0], out);
    });
  });
}

TensorType Select::infer(InputTypes inputs) const {
  require_inputs(inputs, 3);
  require_booleans(inputs[0], "condition");
  require_per_tensor(inputs[1], "input");
  require_same_element(inputs[1], inputs[2]);
  return inputs[1].with_shape(
      broadcast_shapes(inputs[0].shape, broadcast_shapes(inputs[1].shape, inputs[2].shape)));
}

void Select::evaluate(Inputs inputs, Outputs outputs) const {
  const Shape& shape = outputs[0].shape();
  const auto strides = [&](int input) {
    return broadcast_strides(inputs[input].shape(), shape.rank());
  };
  const auto* condition = inputs[0].data<uint8_t>();
  Walk(shape, {strides(0), strides(1), strides(2)}).for_each([&](Run out, const Walk::Runs& in) {
    for (int64_t i = 0; i < out.count; ++i) {
      const int chosen = condition[in[0].at(i)] != 0 ? 1 : 2;
      copy_elements(inputs[chosen], in[chosen].at(i), outputs[0], out.at(i), 1);
    }
  });
}

}  // namespace ulna::ops
