// The arithmetic of ops/fixed_point.h on vectors, bit for bit.
#pragma once

#include "backends/cpu/kernels/vectors.h"
#include "ops/fixed_point.h"

namespace ulna::cpu::ULNA_ISA::fixed {

namespace scalar = ops::fixed;

HWY_INLINE Ints all_ints(int32_t value) { return hn::Set(ints, value); }
HWY_INLINE Shorts all_shorts(int32_t value) { return hn::Set(shorts, static_cast<int16_t>(value)); }

/// The two vectors that pack_shorts made `x` of.
HWY_INLINE Ints unpack(Shorts x, int half) {
  const Shorts pairs =
      half == 0 ? hn::InterleaveLower(shorts, x, x) : hn::InterleaveUpper(shorts, x, x);
  return hn::ShiftRight<16>(hn::BitCast(ints, pairs));
}

HWY_INLINE Ints limit(Ints x, int32_t low, int32_t high) {
  return hn::Min(hn::Max(x, all_ints(low)), all_ints(high));
}
HWY_INLINE Ints saturate(Ints x) { return limit(x, -scalar::one - 1, scalar::one); }

HWY_INLINE Ints shift_right(Ints x, int bits, bool halves_up = false) {
  const Ints mask = all_ints(static_cast<int32_t>((1U << bits) - 1));
  const Ints threshold =
      hn::ShiftRight<1>(mask) - (halves_up ? hn::Zero(ints) : hn::BroadcastSignBit(x));
  return hn::ShiftRightSame(x, bits) - hn::VecFromMask(ints, (x & mask) > threshold);
}

HWY_INLINE Ints scale(Ints x, const scalar::Multiplier& multiplier) {
  constexpr hn::ScalableTag<uint64_t> pairs;
  const auto product = [&](Ints even) ULNA_INLINE_LAMBDA {
    return hn::BitCast(pairs, hn::MulEven(even, all_ints(multiplier.mantissa))) +
           hn::Set(pairs, uint64_t{1} << 30);
  };
  x = hn::ShiftLeftSame(x, multiplier.left_shift);
  const Ints odd = hn::BitCast(ints, hn::ShiftRight<32>(hn::BitCast(pairs, x)));
  return shift_right(hn::OddEven(hn::BitCast(ints, hn::ShiftLeft<1>(product(odd))),
                                 hn::BitCast(ints, hn::ShiftRight<31>(product(x)))),
                     multiplier.right_shift, multiplier.halves_up);
}

HWY_INLINE Shorts times(Shorts x, Shorts fraction) { return hn::MulFixedPoint15(x, fraction); }
HWY_INLINE Shorts doubled(Shorts x) { return hn::SaturatedAdd(x, x); }

/// For values well inside the range of int16.
template <int Bits>
HWY_INLINE Shorts shift_right(Shorts x) {
  return hn::ShiftRight<Bits>(x + all_shorts(1 << (Bits - 1)) + hn::BroadcastSignBit(x));
}

HWY_INLINE Shorts exp_of_negative(Shorts x, int bits) {
  const Shorts negative = hn::Min(x, hn::Neg(x));
  const Shorts low_part = negative | all_shorts(-(1 << (bits - 2)));
  const Shorts high_part = low_part - negative;
  const Shorts t = hn::ShiftLeftSame(low_part, 15 - bits) + all_shorts(1 << 12);
  const Shorts t2 = times(t, t);
  const Shorts tail =
      times(shift_right<2>(times(t2, t2)) + times(t2, t), all_shorts(scalar::one_third));
  const Shorts centre = all_shorts(scalar::exp_of_minus_an_eighth);
  Shorts result = hn::SaturatedAdd(centre, times(t + shift_right<1>(tail + t2), centre));
  ULNA_UNROLL
  for (int power = 0; power < 7; ++power) {
    const int bit = bits - 2 + power;
    if (bit >= 15) break;
    result = hn::IfThenElse(hn::TestBit(high_part, all_shorts(1 << bit)),
                            times(result, all_shorts(scalar::exp_of_powers[power])), result);
  }
  return bits < 10 ? hn::IfThenZeroElse(negative < all_shorts(-(32 << bits)), result) : result;
}

HWY_INLINE Shorts two_over_one_plus(Shorts fraction) {
  const Shorts half = hn::ShiftRight<1>(fraction) + all_shorts(1 << 14);
  Shorts x = all_shorts(scalar::guess_offset) + times(half, all_shorts(scalar::guess_slope));
  ULNA_UNROLL
  for (int step = 0; step < 3; ++step) {
    x = x + hn::ShiftLeft<2>(times(x, all_shorts(1 << 13) - times(half, x)));
  }
  return x;
}

HWY_INLINE Shorts sigmoid(Shorts x) {
  const Shorts upper = doubled(two_over_one_plus(exp_of_negative(x, scalar::sum_bits)));
  const Shorts zero = hn::Zero(shorts);
  return hn::IfThenElse(x == zero, all_shorts(1 << 14),
                        hn::IfThenElse(x > zero, upper, all_shorts(scalar::one) - upper));
}

HWY_INLINE Shorts tanh(Shorts x, int bits) {
  const Shorts size =
      doubled(doubled(two_over_one_plus(exp_of_negative(x, bits - 1)) - all_shorts(1 << 13)));
  const Shorts zero = hn::Zero(shorts);
  return hn::IfThenZeroElse(x == zero, hn::IfThenElse(x > zero, size, hn::Neg(size)));
}

}  // namespace ulna::cpu::ULNA_ISA::fixed
