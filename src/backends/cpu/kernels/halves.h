// Conversions of float16. Without F16C, Highway's own truncate and have no infinities.
#pragma once

#include "backends/cpu/kernels/functions.h"

namespace ulna::cpu::ULNA_ISA {

HWY_INLINE Ints bits(int32_t value) { return hn::Set(ints, value); }

/// The difference between the exponent biases of float32 and float16, in float32's exponent field.
inline constexpr int32_t half_rebias = 112 << 23;

inline void widen_halves(const std::byte* input, std::byte* output, int64_t total) {
  for_each_step<lanes>(total, [&](int64_t at, auto count) ULNA_INLINE_LAMBDA {
    const Ints half = load_wide(as<int16_t>(input) + at, count);
    const Ints rest = half & bits(0x7fff);
    const Ints rebias =
        hn::IfThenElse(rest > bits(0x7bff), bits(2 * half_rebias), bits(half_rebias));
    const Floats subnormal = hn::ConvertTo(floats, rest) * splat(0x1p-24F);
    const Ints magnitude = hn::IfThenElse(rest < bits(0x400), hn::BitCast(ints, subnormal),
                                          hn::ShiftLeft<13>(rest) + rebias);
    store(magnitude | (half & hn::SignBit(ints)), ints, as<float>(output) + at, count);
  });
}

inline void narrow_to_halves(const std::byte* input, std::byte* output, int64_t total) {
  constexpr hn::Rebind<int16_t, hn::ScalableTag<float>> halves;
  for_each_step<lanes>(total, [&](int64_t at, auto count) ULNA_INLINE_LAMBDA {
    const Ints single = load(ints, as<float>(input) + at, count);
    const Ints magnitude = single & bits(0x7fffffff);
    const Ints odd = hn::ShiftRight<13>(magnitude) & bits(1);
    const Ints normal = hn::ShiftRight<13>(magnitude + bits(0xfff - half_rebias) + odd);
    const Ints subnormal = round_to_ints(hn::BitCast(floats, magnitude) * splat(0x1p24F));
    Ints rest = hn::IfThenElse(magnitude < bits(half_rebias + (1 << 23)), subnormal,
                               hn::Min(normal, bits(0x7c00)));
    rest = hn::IfThenElse(magnitude > bits(0x7f800000), bits(0x7e00), rest);
    const Ints sign = hn::ShiftRight<16>(single) & bits(-0x8000);
    store(hn::DemoteTo(halves, rest | sign), halves, as<int16_t>(output) + at, count);
  });
}

}  // namespace ulna::cpu::ULNA_ISA
