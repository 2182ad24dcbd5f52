// TFLite's fixed-point arithmetic, which defines the results of an integer LSTM. A recurrence feeds
// each rounding back into itself, so any other arithmetic would drift from it by several steps.
#pragma once

#include <cstdint>

namespace ulna::ops::fixed {

/// mantissa * 2^(left_shift - right_shift - 31), with at most one of the shifts above zero.
struct Multiplier {
  int32_t mantissa = 0;
  int left_shift = 0;
  int right_shift = 0;
  bool halves_up = false;  ///< In the right shift too.
};

inline constexpr float max_multiplier = 0x1p16F;
/// For a value from zero to `max_multiplier`.
Multiplier multiplier_of(float value, bool halves_up = false);

/// Divides by 2^bits, and rounds halves away from zero, or else up.
int32_t shift_right(int32_t x, int bits, bool halves_up = false);
/// Rounds twice: halves up after the mantissa, and then as shift_right. The left shift wraps.
int32_t scale(int32_t x, Multiplier multiplier);

// The rest work on int16 values. A fraction has 15 fractional bits.

inline constexpr int32_t one = 32767;
int32_t saturate(int32_t x);
/// Multiplies by a fraction, and rounds halves up.
int32_t times(int32_t x, int32_t fraction);

/// The fractional bits of a gate's sum.
inline constexpr int sum_bits = 12;
/// From a gate's sum to a fraction.
int32_t sigmoid(int32_t x);
/// From a value with 9 to 15 fractional bits to a fraction.
int32_t tanh(int32_t x, int bits);

// The constants of the two functions.
inline constexpr int16_t one_third = 10923;
inline constexpr int16_t exp_of_minus_an_eighth = 28918;
/// exp(-1/4), exp(-1/2), ... exp(-16).
inline constexpr int16_t exp_of_powers[] = {25520, 19875, 12055, 4435, 600, 11, 0};
/// A first guess at 1 / d is 48/17 - 32/17 * d. These have 13 fractional bits.
inline constexpr int16_t guess_offset = 23130;
inline constexpr int16_t guess_slope = -15420;

/// Layer normalisation of one gate's sums, in place. The bias is in units of weight_scale / 1024.
void normalize(int32_t* sums, const int32_t* weights, const int32_t* bias, int64_t count,
               float weight_scale);

}  // namespace ulna::ops::fixed
