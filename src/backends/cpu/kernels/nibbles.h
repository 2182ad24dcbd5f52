// Weights of four bits.
#pragma once

#include "backends/cpu/kernels/vectors.h"

namespace ulna::cpu::ULNA_ISA {

inline void unpack_nibbles(const int32_t* block, int64_t depth, int64_t width, float* panel) {
  const Ints mask = hn::Set(ints, 15);
  for (int64_t channel = 0; channel < width; channel += lanes) {
    const Floats scale = load(floats, block + channel);
    const Floats zero_point = load(floats, block + width + channel);
    float* to = panel + channel;
    for (int64_t word = 0; word < depth / 8; ++word) {
      Ints nibbles = load(ints, block + (2 + word) * width + channel);
      ULNA_UNROLL
      for (int i = 0; i < 8; ++i, to += width) {
        store((hn::ConvertTo(floats, nibbles & mask) - zero_point) * scale, floats, to);
        nibbles = hn::ShiftRight<4>(nibbles);
      }
    }
  }
}

}  // namespace ulna::cpu::ULNA_ISA
