// The instructions that Highway lacks, and the tile sizes, for x86.
#pragma once

#include "backends/cpu/kernels/lanes.h"

#if HWY_TARGET == HWY_AVX3
#define ULNA_INTRINSIC(name) _mm512_##name
#elif HWY_TARGET == HWY_AVX2
#define ULNA_INTRINSIC(name) _mm256_##name
#else
#define ULNA_INTRINSIC(name) _mm_##name
#endif

#if defined(__AVX512VNNI__)
#define ULNA_VNNI(instruction) instruction " %2, %1, %0"
#elif defined(__AVXVNNI__)
#define ULNA_VNNI(instruction) "%{vex%} " instruction " %2, %1, %0"
#endif

namespace ulna::cpu::ULNA_ISA {

/// A product's tile is up to `panel_vectors` wide, and as high as the registers allow.
inline constexpr int panel_vectors = HWY_TARGET == HWY_AVX3 ? 4 : 2;
constexpr int tile_rows(int vectors) { return vectors == panel_vectors ? 6 : 8; }

/// Half to even, for values that fit.
HWY_INLINE Ints round_to_ints(Floats x) { return {ULNA_INTRINSIC(cvtps_epi32)(x.raw)}; }

HWY_INLINE Floats clamp_keeping_nan(Floats x, Floats low, Floats high) {
  return hn::Min(high, hn::Max(low, x));
}

#if HWY_TARGET == HWY_AVX3
#define ULNA_HAS_SCALING
/// The signed distance from the nearest integer, which for an infinity is zero.
HWY_INLINE Floats fraction_of(Floats x) { return {_mm512_reduce_ps(x.raw, _MM_FROUND_NO_EXC)}; }
/// x * 2^n, for any whole or infinite n.
HWY_INLINE Floats times_two_to(Floats x, Floats n) { return {_mm512_scalef_ps(x.raw, n.raw)}; }
#endif

/// The packs saturate, and work within each 128-bit block: a's part, then b's.
HWY_INLINE Shorts pack_shorts(Ints a, Ints b) {
  return {ULNA_INTRINSIC(packs_epi32)(a.raw, b.raw)};
}
HWY_INLINE Bytes pack_bytes(Shorts a, Shorts b) {
  return {ULNA_INTRINSIC(packus_epi16)(a.raw, b.raw)};
}

/// Adds to each lane the products of the two int16 in that lane of `a` and `b`.
HWY_INLINE Ints dot_pairs(Ints sum, Ints a, Ints b) {
#if defined(ULNA_VNNI)
  // With the intrinsics, GCC 12 copies each accumulator twice, which halves the speed.
  asm(ULNA_VNNI("vpdpwssd") : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
#else
  // GCC 12 otherwise does all of a step's multiplies first, and spills the sums to make room.
  Ints products = {ULNA_INTRINSIC(madd_epi16)(a.raw, b.raw)};
  asm volatile("" : "+v"(products.raw), "+v"(sum.raw));
  sum = sum + products;
  asm volatile("" : "+v"(sum.raw));
  return sum;
#endif
}

#if defined(ULNA_VNNI)
#define ULNA_HAS_DOT_QUADS
/// Adds to each lane the products of four Bytes of `a` and four int8 of `b`.
HWY_INLINE Ints dot_quads(Ints sum, Ints a, Ints b) {
  asm(ULNA_VNNI("vpdpbusd") : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
}
#endif

#if defined(__AVX512BF16__)
/// As `dot_pairs`, for bfloat16. It takes subnormal numbers as zero.
HWY_INLINE Floats dot_bfloat16_pairs(Floats sum, Floats a, Floats b) {
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
}

/// The elements of `a` and then those of `b`, rounded to nearest even.
HWY_INLINE Shorts to_bfloat16(Floats a, Floats b) {
  return {__builtin_bit_cast(__m512i, _mm512_cvtne2ps_pbh(b.raw, a.raw))};
}
#endif

#if HWY_TARGET == HWY_AVX3
/// Instructions that stay in the order written, for a loop that has no register to spare.
namespace in_order {
HWY_INLINE Floats load(const float* from) {
  Floats x;
  asm volatile("vmovups %1, %0" : "=v"(x.raw) : "m"(*reinterpret_cast<const __m512_u*>(from)));
  return x;
}
HWY_INLINE Floats splat(const float* from) {
  Floats x;
  asm volatile("vbroadcastss %1, %0" : "=v"(x.raw) : "m"(*from));
  return x;
}
HWY_INLINE Floats add(Floats a, Floats b) {
  Floats x;
  asm volatile("vaddps %2, %1, %0" : "=v"(x.raw) : "v"(a.raw), "v"(b.raw));
  return x;
}
HWY_INLINE void mul_add(Floats& sum, Floats a, Floats b) {
  asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
}
}  // namespace in_order
#endif

/// Marks a sum as finished. GCC 12 otherwise moves the casts that follow into the loop, and spills.
template <class Vector>
HWY_INLINE void end_of_loop(Vector& sum) {
  asm volatile("" : "+v"(sum.raw));
}

/// A table of 256 bytes.
class ByteTable {
 public:
#if HWY_TARGET == HWY_AVX3
  explicit ByteTable(const uint8_t* table) {
    for (int part = 0; part < 4; ++part) parts_[part] = hn::LoadU(octets, table + 64 * part);
  }

#if defined(__AVX512VBMI__)
  HWY_INLINE Octets operator()(Octets indices) const {
    const __m512i x = indices.raw;
    return {_mm512_mask_blend_epi8(_mm512_movepi8_mask(x),
                                   _mm512_permutex2var_epi8(parts_[0].raw, x, parts_[1].raw),
                                   _mm512_permutex2var_epi8(parts_[2].raw, x, parts_[3].raw))};
  }
#else
  // Plain AVX-512 permutes words but not bytes, so each index fetches a pair of entries.
  HWY_INLINE Octets operator()(Octets indices) const {
    const auto pairs = [&](__m512i word_indices, __mmask32 upper_half) {
      return _mm512_mask_blend_epi16(
          upper_half, _mm512_permutex2var_epi16(parts_[0].raw, word_indices, parts_[1].raw),
          _mm512_permutex2var_epi16(parts_[2].raw, word_indices, parts_[3].raw));
    };
    const __m512i x = indices.raw;
    const __m512i even =
        pairs(_mm512_srli_epi16(x, 1), _mm512_test_epi16_mask(x, _mm512_set1_epi16(0x80)));
    const __m512i odd = pairs(_mm512_srli_epi16(x, 9), _mm512_movepi16_mask(x));
    const __mmask64 odd_places = 0xaaaaaaaaaaaaaaaa;
    const __m512i firsts = _mm512_mask_blend_epi8(odd_places, even, _mm512_slli_epi16(odd, 8));
    const __m512i seconds = _mm512_mask_blend_epi8(odd_places, _mm512_srli_epi16(even, 8), odd);
    return {_mm512_mask_blend_epi8(_mm512_test_epi8_mask(x, _mm512_set1_epi8(1)), firsts, seconds)};
  }
#endif

 private:
  Octets parts_[4];
#else
  explicit ByteTable(const uint8_t* table) : table_(table) {}

  // A shuffle gives zero for an index with its top bit set, which the saturating add gives to all
  // but the sixteen that belong to the part.
  HWY_INLINE Octets operator()(Octets indices) const {
    Octets result = hn::Zero(octets);
    for (int64_t first = 0; first < 256; first += 16) {
      const Octets chosen = hn::SaturatedAdd(indices, hn::Set(octets, 0x70));
      result = result | hn::TableLookupBytesOr0(hn::LoadDup128(octets, table_ + first), chosen);
      indices = indices - hn::Set(octets, 16);
    }
    return result;
  }

 private:
  const uint8_t* table_;
#endif
};

}  // namespace ulna::cpu::ULNA_ISA
