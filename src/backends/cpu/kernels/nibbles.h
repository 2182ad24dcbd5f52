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

// Nibbles are masked where they lie, which the row's powers of 16 make up for.
inline void dot_nibbles(const int32_t* block, int64_t count, int64_t depth, int64_t width,
                        const float* row, float* sums) {
  for (int64_t channel = 0; channel < width; channel += lanes) {
    store(hn::Zero(floats), floats, sums + channel);
  }
  for (; count > 0; --count, block += (2 + depth / 8) * width, row += 1 + depth) {
    for (int64_t channel = 0; channel < width; channel += lanes) {
      Floats chains[4] = {hn::Neg(load(floats, block + width + channel)) * hn::Set(floats, row[0]),
                          hn::Zero(floats), hn::Zero(floats), hn::Zero(floats)};
      for (int64_t word = 0; word < depth / 8; ++word) {
        const Ints low = load(ints, block + (2 + word) * width + channel);
        const Ints high = hn::ShiftRight<16>(low);
        ULNA_UNROLL
        for (int i = 0; i < 8; ++i) {
          const Ints nibble = (i < 4 ? low : high) & hn::Set(ints, 15 << (i % 4 * 4));
          chains[i % 4] = hn::MulAdd(hn::ConvertTo(floats, nibble),
                                     hn::Set(floats, row[1 + word * 8 + i]), chains[i % 4]);
        }
      }
      const Floats sum = (chains[0] + chains[1]) + (chains[2] + chains[3]);
      store(hn::MulAdd(sum, load(floats, block + channel), load(floats, sums + channel)), floats,
            sums + channel);
    }
  }
}

}  // namespace ulna::cpu::ULNA_ISA
