// Transcendental functions of float32 vectors, to a few units in the last place. In the far tails
// of sigmoid and GELU, that is the last place of 1.
#pragma once

#include "backends/cpu/kernels/vectors.h"

#include <hwy/contrib/math/math-inl.h>

namespace ulna::cpu::ULNA_ISA {

HWY_INLINE Floats splat(float value) { return hn::Set(floats, value); }

/// The coefficients start with the constant term.
template <class... Rest>
HWY_INLINE Floats polynomial(Floats x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(first);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, splat(first));
  }
}

inline constexpr float log2_e = 1.44269504F;

/// Splits exp(x) into 2^n * (1 + rest), for n from -252 to 254.
struct SplitExp {
  /// Adding this rounds to an integer, and leaves it in the low bits with the exponent's bias.
  static constexpr float shifter = 0x1.8p23F + 127;

  explicit HWY_INLINE SplitExp(Floats x) {
    const Floats shifted = hn::MulAdd(x, splat(log2_e), splat(shifter));
    const Floats n = shifted - splat(shifter);
    biased = hn::BitCast(ints, shifted);
    // ln 2 in two parts, the first of which multiplies exactly.
    const Floats r = hn::MulAdd(n, splat(2.12194440e-4F), hn::MulAdd(n, splat(-0.693359375F), x));
    rest = r * polynomial(r, 0x1.FFFFF6p-1F, 0x1.FFFDC6p-2F, 0x1.555A80p-3F, 0x1.573A1Ap-5F,
                          0x1.0F9F9Cp-7F);
  }

  static HWY_INLINE Floats power_of_two(Ints biased) {
    return hn::BitCast(floats, hn::ShiftLeft<23>(biased));
  }
  /// 2^n for n from -126 to 127, with zero at -127 and infinity at 128.
  HWY_INLINE Floats power() const { return power_of_two(biased); }

  Ints biased;
  Floats rest;
};

HWY_INLINE Floats exp(Floats x) {
  const SplitExp split(clamp_keeping_nan(x, splat(-104), splat(89)));
  // In two factors, so that the result can overflow or be subnormal.
  const Ints n = split.biased - hn::BitCast(ints, splat(SplitExp::shifter));
  const Ints half = hn::ShiftRight<1>(n);
  return (split.rest + splat(1)) * SplitExp::power_of_two(half + hn::Set(ints, 127)) *
         SplitExp::power_of_two(split.biased - half);
}

/// exp(x) for x <= 0. Subnormal results, which are slow to compute with, become zero.
HWY_INLINE Floats exp_of_negative(Floats x) {
  const SplitExp split(x);
  return hn::IfThenZeroElse(x < splat(-87), hn::MulAdd(split.power(), split.rest, split.power()));
}

/// exp(x) - 1 for x <= 0.
HWY_INLINE Floats expm1_of_negative(Floats x) {
  const SplitExp split(clamp_keeping_nan(x, splat(-20), splat(0)));
  return hn::MulAdd(split.power(), split.rest, split.power() - splat(1));
}

/// 2^x, which may overflow from 127.5 and vanish from -126.5.
HWY_INLINE Floats exp2(Floats x) {
  const auto of_fraction = [](Floats fraction) ULNA_INLINE_LAMBDA {
    return polynomial(fraction, 1.F, 0.693147004F, 0.240222424F, 0.0555073395F, 9.67152230e-3F,
                      1.32647424e-3F);
  };
#if defined(ULNA_HAS_SCALING)
  const Floats fraction = fraction_of(x);
  return times_two_to(of_fraction(fraction), x - fraction);
#else
  x = clamp_keeping_nan(x, splat(-127), splat(128));
  const Floats shifted = x + splat(SplitExp::shifter);
  return of_fraction(x - (shifted - splat(SplitExp::shifter))) *
         SplitExp::power_of_two(hn::BitCast(ints, shifted));
#endif
}

/// 1 + exp(-x), which is infinite below about -88.
HWY_INLINE Floats inverse_sigmoid(Floats x) { return exp2(x * splat(-log2_e)) + splat(1); }

/// x * sigmoid(y), where y falls without bound as x does.
HWY_INLINE Floats times_sigmoid(Floats x, Floats y) {
  return hn::IfThenZeroElse(y < splat(-87), x / inverse_sigmoid(y));
}

HWY_INLINE Floats log(Floats x) {
  const auto ordinary = hn::And(x > splat(0), x < hn::Inf(floats));
  const Floats special = hn::IfThenElse(x == splat(0), hn::Neg(hn::Inf(floats)),
                                        hn::IfThenElse(x < splat(0), hn::NaN(floats), x));
  return hn::IfThenElse(ordinary, hn::Log(floats, x), special);
}

HWY_INLINE Floats sigmoid(Floats x) { return splat(1) / inverse_sigmoid(x); }

HWY_INLINE Floats tanh(Floats x) {
  const Floats m = expm1_of_negative(hn::Abs(x) * splat(-2));
  return hn::CopySign(m / (m + splat(2)), x);
}

/// x * gate, where a closed gate also stops an infinity.
HWY_INLINE Floats gated(Floats x, Floats gate) {
  return hn::IfThenZeroElse(gate == splat(0), x * gate);
}

HWY_INLINE Floats silu(Floats x) { return times_sigmoid(x, x); }

HWY_INLINE Floats hard_swish(Floats x) {
  return gated(x, clamp_keeping_nan(x + splat(3), splat(0), splat(6)) * splat(1.F / 6));
}

HWY_INLINE Floats softplus(Floats x) {
  const Floats small = exp_of_negative(hn::Neg(hn::Abs(x)));
  return hn::IfThenZeroElse(x < splat(0), x) + hn::Log1p(floats, small);
}

/// The normal distribution's tail beyond |x|: Abramowitz and Stegun's 7.1.26, good to 1e-7.
HWY_INLINE Floats normal_tail(Floats x) {
  const Floats t = splat(1) / hn::MulAdd(hn::Abs(x), splat(0.3275911F * 0.70710678F), splat(1));
  const Floats series =
      polynomial(t, 0.127414796F, -0.142248368F, 0.7107068705F, -0.7265760135F, 0.5307027145F);
  return t * series * exp_of_negative(x * x * splat(-0.5F));
}

/// Near zero, where the tail would cancel, it is the Taylor series.
HWY_INLINE Floats erf(Floats x) {
  const Floats near = x * splat(1.12837917F) *
                      polynomial(x * x, 1.F, -1.F / 3, 1.F / 10, -1.F / 42, 1.F / 216, -1.F / 1320);
  const Floats far = hn::MulAdd(normal_tail(x * splat(1.41421356F)), splat(-2), splat(1));
  return hn::IfThenElse(hn::Abs(x) < splat(0.5F), near, hn::CopySign(far, x));
}

/// max(x, 0) less |x| times the normal tail, whose logarithm to base 2 is fitted. Good to 3e-7.
HWY_INLINE Floats gelu(Floats x) {
  const Floats size = hn::Abs(x);
  const Floats exponent = polynomial(size, -1.F, -1.15113235F, -0.458967924F, -0.0531794764F,
                                     7.95333274e-3F, -7.37895549e-4F, 3.04043260e-5F);
  return hn::Max(x, splat(0)) - hn::IfThenZeroElse(size > splat(8), size * exp2(exponent));
}

HWY_INLINE Floats gelu_tanh(Floats x) {
  constexpr float slope = 1.59576912F;  // 2 * sqrt(2 / pi)
  return times_sigmoid(x, x * hn::MulAdd(x * x, splat(slope * 0.044715F), splat(slope)));
}

/// Highway reduces small arguments well; libm takes the rest.
HWY_INLINE Floats sine(Floats x, bool cosine) {
  if (hn::AllTrue(floats, hn::Abs(x) < splat(100))) {
    return cosine ? hn::Cos(floats, x) : hn::Sin(floats, x);
  }
  float values[lanes];
  store(x, floats, values);
  for (float& value : values) value = cosine ? __builtin_cosf(value) : __builtin_sinf(value);
  return load(floats, values);
}

}  // namespace ulna::cpu::ULNA_ISA
