// The vector types of the instruction set that this source is being compiled for.
#pragma once

#include <hwy/highway.h>

#include "backends/cpu/kernels/kernels.h"

static_assert(HWY_TARGET == ULNA_HWY_TARGET, "the compiler flags select another Highway target");

#define ULNA_UNROLL _Pragma("GCC unroll 32")
#define ULNA_INLINE_LAMBDA __attribute__((always_inline))

namespace ulna::cpu::ULNA_ISA {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> floats;
inline constexpr hn::ScalableTag<int32_t> ints;
inline constexpr hn::ScalableTag<int16_t> shorts;
inline constexpr hn::ScalableTag<Byte> bytes;
inline constexpr hn::ScalableTag<uint8_t> octets;

using Floats = hn::Vec<hn::ScalableTag<float>>;
using Ints = hn::Vec<hn::ScalableTag<int32_t>>;
using Shorts = hn::Vec<hn::ScalableTag<int16_t>>;
using Bytes = hn::Vec<hn::ScalableTag<Byte>>;
using Octets = hn::Vec<hn::ScalableTag<uint8_t>>;

inline constexpr int64_t lanes = hn::MaxLanes(floats);
inline constexpr int64_t vector_bytes = 4 * lanes;

}  // namespace ulna::cpu::ULNA_ISA
