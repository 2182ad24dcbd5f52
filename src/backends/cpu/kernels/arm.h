// The instructions that Highway lacks, and the tile sizes, for AArch64. x86.h states the contracts.
#pragma once

#include "backends/cpu/kernels/lanes.h"

namespace ulna::cpu::ULNA_ISA {

inline constexpr int panel_vectors = 4;
constexpr int tile_rows(int vectors) { return vectors < 3 ? 8 : 5; }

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

template <class Vector>
HWY_INLINE void end_of_loop(Vector& /*sum*/) {}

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
