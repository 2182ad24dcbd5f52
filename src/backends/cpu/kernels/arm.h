// The instructions that Highway lacks, and the tile sizes, for AArch64. x86.h states the contracts.
#pragma once

#include "backends/cpu/kernels/lanes.h"

namespace ulna::cpu::ULNA_ISA {

/// Of the 32 registers, the widest tile takes 24 for sums, 6 for inputs and 2 for weights.
inline constexpr int panel_vectors = 4;
constexpr int tile_rows(int vectors) { return vectors < 3 ? 8 : 6; }

HWY_INLINE Ints round_to_ints(Floats x) { return Ints(vcvtnq_s32_f32(x.raw)); }

HWY_INLINE Floats clamp_keeping_nan(Floats x, Floats low, Floats high) {
  return Floats(vminq_f32(vmaxq_f32(x.raw, low.raw), high.raw));
}

HWY_INLINE Shorts pack_shorts(Ints a, Ints b) {
  return Shorts(vqmovn_high_s32(vqmovn_s32(a.raw), b.raw));
}
HWY_INLINE Bytes pack_bytes(Shorts a, Shorts b) {
  return Bytes(vqmovn_high_s16(vqmovn_s16(a.raw), b.raw));
}

HWY_INLINE Ints dot_pairs(Ints sum, Ints a, Ints b) {
  const int16x8_t x = vreinterpretq_s16_s32(a.raw);
  const int16x8_t y = vreinterpretq_s16_s32(b.raw);
  return sum + Ints(vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y)));
}

/// Loads Size bytes, which are 4, 8 or 16, and clears the rest of the vector.
template <size_t Size, class D>
HWY_INLINE hn::Vec<D> load_first(D d, const std::byte* from) {
  using Part [[gnu::may_alias, gnu::aligned(1)]] = std::conditional_t<Size == 4, float, double>;
  Ints loaded;
  if constexpr (Size == 4) {
    asm("ldr %s0, %1" : "=w"(loaded.raw) : "m"(*reinterpret_cast<const Part*>(from)));
  } else if constexpr (Size == 8) {
    asm("ldr %d0, %1" : "=w"(loaded.raw) : "m"(*reinterpret_cast<const Part*>(from)));
  } else {
    __builtin_memcpy(&loaded.raw, from, Size);
  }
  return hn::BitCast(d, loaded);
}

// The GEMM's instructions are volatile, which keeps them and the loads between them in the order
// written. GCC 12 otherwise hoists all the loads of a step, and spills the sums to make room.

/// The functions named *_lane multiply all of `b` by lane Index of `a`.
#define ULNA_HAS_LANE_PRODUCTS
template <int Index>
HWY_INLINE Floats mul_add_lane(Floats sum, Floats a, Floats b) {
  asm volatile("fmla %0.4s, %2.4s, %1.s[%3]" : "+w"(sum.raw) : "w"(a.raw), "w"(b.raw), "i"(Index));
  return sum;
}

/// Takes the four int16 in the lower half of `b`, and a 16-bit lane of `a`.
#define ULNA_HAS_WIDENING_PRODUCTS
template <int Index>
HWY_INLINE Ints mul_add_shorts_lane(Ints sum, Ints a, Shorts b) {
  asm volatile("smlal %0.4s, %2.4h, %1.h[%3]" : "+w"(sum.raw) : "x"(a.raw), "w"(b.raw), "i"(Index));
  return sum;
}

/// Takes the four pairs of int8 in the lower half of `b`, and a pair in a 16-bit lane of `a`.
template <int Index>
HWY_INLINE Shorts multiply_bytes_lane(Ints a, Ints b) {
  const int16x4_t pairs = vdup_laneq_s16(vreinterpretq_s16_s32(a.raw), Index);
  Shorts products;
  asm volatile("smull %0.8h, %1.8b, %2.8b" : "=w"(products.raw) : "w"(pairs), "w"(b.raw));
  return products;
}

/// Adds to each lane the two int16 in that lane of `pairs`.
HWY_INLINE Ints add_pairs(Ints sum, Shorts pairs) {
  asm volatile("sadalp %0.4s, %1.8h" : "+w"(sum.raw) : "w"(pairs.raw));
  return sum;
}

/// Adds to lane i the products of int16 i and of int16 i + 4 of `a` and `b`.
HWY_INLINE Ints dot_split_pairs(Ints sum, Ints a, Ints b) {
  const int16x8_t x = vreinterpretq_s16_s32(a.raw);
  const int16x8_t y = vreinterpretq_s16_s32(b.raw);
  return Ints(vmlal_high_s16(vmlal_s16(sum.raw, vget_low_s16(x), vget_low_s16(y)), x, y));
}

/// Adds to lane i the products of the int8 in 16-bit lanes i and i + 4 of `a` and `b`.
HWY_INLINE Ints dot_split_quads(Ints sum, Ints a, Ints b) {
  const int8x16_t x = vreinterpretq_s8_s32(a.raw);
  const int8x16_t y = vreinterpretq_s8_s32(b.raw);
  const int32x4_t lower = vpadalq_s16(sum.raw, vmull_s8(vget_low_s8(x), vget_low_s8(y)));
  return Ints(vpadalq_s16(lower, vmull_high_s8(x, y)));
}

#if defined(__ARM_FEATURE_DOTPROD)
#define ULNA_HAS_DOT_QUADS
HWY_INLINE Ints dot_quads(Ints sum, Ints a, Ints b) {
  return Ints(vdotq_s32(sum.raw, vreinterpretq_s8_s32(a.raw), vreinterpretq_s8_s32(b.raw)));
}
template <int Index>
HWY_INLINE Ints dot_quads_lane(Ints sum, Ints a, Ints b) {
  asm volatile("sdot %0.4s, %2.16b, %1.4b[%3]"
               : "+w"(sum.raw)
               : "w"(a.raw), "w"(b.raw), "i"(Index));
  return sum;
}
#endif

#if defined(__ARM_FEATURE_MATMUL_INT8)
#define ULNA_HAS_MATRIX_PRODUCTS
/// Adds to lane 2 * i + j the products of the eight int8 in half i of `a` and in half j of `b`.
HWY_INLINE Ints multiply_byte_matrices(Ints sum, Ints a, Ints b) {
  asm volatile("smmla %0.4s, %1.16b, %2.16b" : "+w"(sum.raw) : "w"(a.raw), "w"(b.raw));
  return sum;
}
#endif

#if defined(__ARM_FEATURE_BF16_VECTOR_ARITHMETIC)
/// As `multiply_byte_matrices`, with four bfloat16 in each half. It takes subnormal numbers as
/// zero.
HWY_INLINE Floats multiply_bfloat16_matrices(Floats sum, Floats a, Floats b) {
  asm volatile("bfmmla %0.4s, %1.8h, %2.8h" : "+w"(sum.raw) : "w"(a.raw), "w"(b.raw));
  return sum;
}

HWY_INLINE Shorts to_bfloat16(Floats a, Floats b) {
  return Shorts(vreinterpretq_s16_bf16(vcvtq_high_bf16_f32(vcvtq_low_bf16_f32(a.raw), b.raw)));
}
#endif

#if defined(__ARM_FEATURE_FP16_VECTOR_ARITHMETIC)
/// All three vectors hold eight float16.
template <int Index>
HWY_INLINE Floats mul_add_float16_lane(Floats sum, Floats a, Floats b) {
  asm volatile("fmla %0.8h, %2.8h, %1.h[%3]" : "+w"(sum.raw) : "x"(a.raw), "w"(b.raw), "i"(Index));
  return sum;
}

HWY_INLINE Shorts to_float16(Floats a, Floats b) {
  return Shorts(vreinterpretq_s16_f16(vcvt_high_f16_f32(vcvt_f16_f32(a.raw), b.raw)));
}

/// The first four of eight float16, or the last.
HWY_INLINE Floats from_float16(Floats halves, bool is_upper) {
  const float16x8_t x = vreinterpretq_f16_f32(halves.raw);
  return Floats(is_upper ? vcvt_high_f32_f16(x) : vcvt_f32_f16(vget_low_f16(x)));
}
#endif

template <class Vector>
HWY_INLINE void end_of_loop(Vector& sum) {
  asm volatile("" : "+w"(sum.raw));
}

class ByteTable {
 public:
  explicit ByteTable(const uint8_t* table) {
    for (int64_t part = 0; part < 4; ++part) parts_[part] = vld1q_u8_x4(table + 64 * part);
  }

  HWY_INLINE Octets operator()(Octets indices) const {
    uint8x16_t result = vqtbl4q_u8(parts_[0], indices.raw);
    ULNA_UNROLL
    for (int part = 1; part < 4; ++part) {
      indices = indices - hn::Set(octets, 64);
      result = vqtbx4q_u8(result, parts_[part], indices.raw);
    }
    return Octets(result);
  }

 private:
  uint8x16x4_t parts_[4];
};

}  // namespace ulna::cpu::ULNA_ISA
