// Each of these activations is x times a gate: an affine function of one Unary of a polynomial in
// x. Exporters order and scale those parts in many ways, so the rule compares coefficients.
#include <array>
#include <cmath>
#include <numbers>

#include "passes/patterns.h"
#include "passes/rules.h"

namespace ulna::passes {
namespace {

using ops::BinaryFn;
using ops::UnaryFn;

constexpr int max_depth = 6;

/// Exporters round the constants to float32, or print them with six digits.
bool is_near(double value, double wanted) { return std::abs(value - wanted) <= 4e-6; }

/// The coefficients of a cubic, from the constant term up.
using Cubic = std::array<double, 4>;

bool is_near(const Cubic& cubic, const Cubic& wanted) {
  return std::ranges::equal(cubic, wanted, [](double a, double b) { return is_near(a, b); });
}

std::optional<Cubic> times(const Cubic& a, const Cubic& b) {
  Cubic product{};
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < b.size(); ++j) {
      if (a[i] == 0 || b[j] == 0) continue;
      if (i + j >= product.size()) return std::nullopt;
      product[i + j] += a[i] * b[j];
    }
  }
  return product;
}

std::optional<Cubic> cubic_in(const Rewriter& rewriter, Value x, Value value, int depth = 0) {
  if (value == x) return Cubic{0, 1};
  if (depth == max_depth) return std::nullopt;
  if (const std::optional<Affine> affine = match_affine(rewriter, value)) {
    std::optional<Cubic> cubic = cubic_in(rewriter, x, affine->x, depth + 1);
    if (!cubic) return std::nullopt;
    for (double& coefficient : *cubic) coefficient *= affine->factor;
    (*cubic)[0] += affine->shift;
    return cubic;
  }
  const auto binary = rewriter.match<ops::Binary>(value);
  if (!binary || (binary->op.fn != BinaryFn::add && binary->op.fn != BinaryFn::mul)) {
    return std::nullopt;
  }
  std::optional<Cubic> a = cubic_in(rewriter, x, binary->inputs[0], depth + 1);
  const auto b = a ? cubic_in(rewriter, x, binary->inputs[1], depth + 1) : std::nullopt;
  if (!a || !b) return std::nullopt;
  if (binary->op.fn == BinaryFn::mul) return times(*a, *b);
  for (size_t i = 0; i < a->size(); ++i) (*a)[i] += (*b)[i];
  return a;
}

/// Follows `outer` up through the affine nodes that only it reads.
Affine through_affine(const Rewriter& rewriter, Affine outer, bool takes_shifts) {
  for (int depth = 0; depth < max_depth && rewriter.used_once(outer.x); ++depth) {
    const std::optional<Affine> inner = match_affine(rewriter, outer.x);
    if (!inner || (inner->shift != 0 && !takes_shifts)) break;
    outer = {inner->x, outer.factor * inner->factor, outer.shift + outer.factor * inner->shift};
  }
  return outer;
}

/// The function that x * gate computes.
std::optional<UnaryFn> classify(const Rewriter& rewriter, Value x, const Affine& gate) {
  const auto unary = rewriter.match<ops::Unary>(gate.x);
  if (!unary || !rewriter.used_once(gate.x)) return std::nullopt;
  const std::optional<Cubic> argument = cubic_in(rewriter, x, unary->inputs[0]);
  if (!argument) return std::nullopt;
  const auto is = [&](UnaryFn fn, double factor, double shift, const Cubic& cubic) {
    return unary->op.fn == fn && is_near(gate.factor, factor) && is_near(gate.shift, shift) &&
           is_near(*argument, cubic);
  };
  constexpr double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  if (is(UnaryFn::sigmoid, 1, 0, {0, 1})) return UnaryFn::silu;
  if (is(UnaryFn::erf, 0.5, 0.5, {0, 1 / std::numbers::sqrt2})) return UnaryFn::gelu;
  if (is(UnaryFn::tanh, 0.5, 0.5, {0, slope, 0, slope * 0.044715})) return UnaryFn::gelu_tanh;

  const auto outside = [&](double value) { return gate.factor * value + gate.shift; };
  const auto [constant, linear, square, cube] = *argument;
  const bool is_hard_sigmoid =
      unary->op.fn == UnaryFn::clamp && square == 0 && cube == 0 &&
      is_near(outside(constant), 0.5) && is_near(gate.factor * linear, 1.0 / 6) &&
      is_near(outside(unary->op.alpha), 0) && is_near(outside(unary->op.beta), 1);
  return is_hard_sigmoid ? std::optional(UnaryFn::hard_swish) : std::nullopt;
}

}  // namespace

std::optional<Value> recognize_activation(Rewriter& rewriter, const Node& node) {
  const BinaryFn last = node.op.as<ops::Binary>()->fn;
  const TensorType& type = rewriter.type(node.output());
  if ((last != BinaryFn::mul && last != BinaryFn::div) || !is_float(type.dtype)) {
    return std::nullopt;
  }
  Affine product{node.output()};
  if (const std::optional<Affine> scaled = match_affine(rewriter, node.output())) {
    product = through_affine(rewriter, *scaled, false);
    if (!rewriter.used_once(product.x)) return std::nullopt;
  }
  const std::optional<Operands> factors = match_binary(rewriter, product.x, BinaryFn::mul);
  if (!factors) return std::nullopt;
  for (const auto [input, gate] : {*factors, factors->swapped()}) {
    const Affine x = through_affine(rewriter, {input, product.factor}, false);
    if (rewriter.type(x.x) != type) continue;
    if (const auto fn = classify(rewriter, x.x, through_affine(rewriter, {gate, x.factor}, true))) {
      return rewriter.add(ops::Unary{*fn}, {x.x});
    }
  }
  return std::nullopt;
}

}  // namespace ulna::passes
