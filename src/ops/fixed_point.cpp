#include "ops/fixed_point.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ulna/export.h"

namespace ulna::ops::fixed {
namespace {

int32_t high_product(int32_t a, int32_t b) {
  return static_cast<int32_t>((int64_t{a} * b + (int64_t{1} << 30)) >> 31);
}

Multiplier with_exponent(int32_t mantissa, int exponent, bool halves_up = false) {
  return {mantissa, std::max(exponent, 0), std::max(-exponent, 0), halves_up};
}

/// exp(-|x|) as a fraction, for x other than zero: a series about -1/8 for the part of x within a
/// quarter, and then a factor for each higher bit.
int32_t exp_of_negative(int32_t x, int bits) {
  const int32_t quarter = 1 << (bits - 2);
  const int32_t low_part = (-std::abs(x) & (quarter - 1)) - quarter;
  const int32_t high_part = low_part + std::abs(x);
  const int32_t t = (low_part << (15 - bits)) + (1 << 12);
  const int32_t t2 = times(t, t);
  const int32_t tail = times(shift_right(times(t2, t2), 2) + times(t2, t), one_third);
  const int32_t series = t + shift_right(tail + t2, 1);
  int32_t result = saturate(exp_of_minus_an_eighth + times(series, exp_of_minus_an_eighth));
  int32_t bit = quarter;
  for (const int16_t factor : exp_of_powers) {
    if ((high_part & bit) != 0) result = times(result, factor);
    bit *= 2;
  }
  return std::abs(x) > 32 << bits ? 0 : result;
}

/// 2 / (1 + fraction) with 13 fractional bits, by three of Newton's steps.
int32_t two_over_one_plus(int32_t fraction) {
  const int32_t half = (fraction >> 1) + (1 << 14);
  int32_t x = guess_offset + times(half, guess_slope);
  for (int step = 0; step < 3; ++step) x += 4 * times(x, (1 << 13) - times(half, x));
  return x;
}

/// 1 / sqrt(x) for x > 0, by five of Newton's steps with 28 fractional bits.
Multiplier inverse_root(int32_t x) {
  if (x == 1) return {INT32_MAX};
  const int pairs = (std::countl_zero(static_cast<uint32_t>(x)) - 1) / 2 - 1;
  const int32_t half = shift_right((pairs < 0 ? x >> 2 : x << 2 * pairs) >> 1, 1);
  int32_t root = 1 << 28;
  for (int step = 0; step < 5; ++step) {
    const int32_t cube = high_product(high_product(root, root), root) << 6;
    root = (high_product(3 << 27, root) - high_product(half, cube)) << 3;
  }
  constexpr int32_t half_root_of_two = 1518500250;
  return with_exponent(high_product(root, half_root_of_two), pairs - 11);
}

}  // namespace

ULNA_API Multiplier multiplier_of(float value, bool halves_up) {
  int exponent = 0;
  const double mantissa = std::frexp(value, &exponent);
  return exponent < -31
             ? Multiplier{}
             : with_exponent(static_cast<int32_t>(mantissa * 0x1p31), exponent, halves_up);
}

int32_t shift_right(int32_t x, int bits, bool halves_up) {
  if (bits == 0) return x;
  return static_cast<int32_t>((x + (int64_t{1} << (bits - 1)) - (x < 0 && !halves_up ? 1 : 0)) >>
                              bits);
}

int32_t scale(int32_t x, Multiplier multiplier) {
  return shift_right(high_product(x << multiplier.left_shift, multiplier.mantissa),
                     multiplier.right_shift, multiplier.halves_up);
}

int32_t saturate(int32_t x) { return std::clamp(x, -one - 1, one); }

int32_t times(int32_t x, int32_t fraction) { return (x * fraction + (1 << 14)) >> 15; }

int32_t sigmoid(int32_t x) {
  if (x == 0) return 1 << 14;
  const int32_t upper = saturate(2 * two_over_one_plus(exp_of_negative(x, sum_bits)));
  return x > 0 ? upper : one - upper;
}

int32_t tanh(int32_t x, int bits) {
  if (x == 0) return 0;
  const int32_t size = saturate(4 * (two_over_one_plus(exp_of_negative(x, bits - 1)) - (1 << 13)));
  return x > 0 ? size : -size;
}

void normalize(int32_t* sums, const int32_t* weights, const int32_t* bias, int64_t count,
               float weight_scale) {
  int64_t total = 0;
  int64_t squares = 0;
  for (int64_t i = 0; i < count; ++i) {
    total += sums[i];
    squares += int64_t{sums[i]} * sums[i];
  }
  // The mean and the normalised values have 10 fractional bits.
  const int64_t mean = total * 1024 / count;
  auto variance = static_cast<int32_t>((squares * ((1 << 20) / count) - mean * mean) / (1 << 20));
  if (variance < 1) variance = std::max(1, static_cast<int32_t>(10000 * weight_scale));
  const Multiplier to_deviations = inverse_root(variance);
  const Multiplier to_sums = multiplier_of(weight_scale * (1 << sum_bits));
  for (int64_t i = 0; i < count; ++i) {
    const int64_t deviation = scale(static_cast<int32_t>(sums[i] * 1024 - mean), to_deviations);
    const int64_t scaled = deviation * weights[i] + bias[i];
    const auto rounded = static_cast<int32_t>((scaled + (scaled > 0 ? 512 : -512)) / 1024);
    sums[i] = saturate(scale(rounded, to_sums));
  }
}

}  // namespace ulna::ops::fixed
