// Winograd's F(4, 3) on 8-bit integers, exactly. Inputs and weights become int16, and the sums
// wrap in 32 bits.
#pragma once

#include "backends/cpu/kernels/winograd.h"

namespace ulna::cpu::ULNA_ISA {

/// Interpolates at 0, 1, -1, 2, -2 and infinity, with the results 24 times too large.
struct IntegerWinograd {
  static HWY_INLINE void weights(const Shorts* w, Shorts* out) {
    const Shorts far = w[0] + hn::ShiftLeft<2>(w[2]);
    out[0] = w[0] + w[0] + w[0];
    out[1] = w[0] + w[2] + w[1];
    out[2] = w[0] + w[2] - w[1];
    out[3] = far + w[1] + w[1];
    out[4] = far - w[1] - w[1];
    out[5] = w[2] + w[2] + w[2];
  }
  static HWY_INLINE void input(const Shorts* x, Shorts* out) {
    const Shorts even[] = {x[4] - hn::ShiftLeft<2>(x[2]), x[4] - x[2]};
    const Shorts odd[] = {x[3] - hn::ShiftLeft<2>(x[1]), x[3] - x[1]};
    out[0] = hn::ShiftLeft<2>(x[0] - x[2]) + even[1];
    out[1] = even[0] + odd[0];
    out[2] = even[0] - odd[0];
    out[3] = even[1] + (odd[1] + odd[1]);
    out[4] = even[1] - (odd[1] + odd[1]);
    out[5] = x[5] - x[3] - hn::ShiftLeft<2>(odd[1]);
  }
  static HWY_INLINE void output(const Ints* m, Ints* out) {
    const Ints even[] = {m[1] + m[2], m[3] + m[4]};
    const Ints odd[] = {hn::ShiftLeft<2>(m[1] - m[2]), m[3] - m[4]};
    out[0] = m[0] + m[0] + even[1] - hn::ShiftLeft<2>(even[0]);
    out[1] = odd[1] + odd[1] - odd[0];
    out[2] = hn::ShiftLeft<2>(even[1] - even[0]);
    out[3] = hn::ShiftLeft<3>(odd[1] + m[5]) - odd[0];
  }

  /// Divides by 24 * 24 = 9 * 64. The 9 has an inverse modulo 2^32; the 64 leaves 26 bits.
  static HWY_INLINE Ints unscale(Ints x) {
    return hn::ShiftRight<6>(x * hn::Set(ints, 0x38e38e39));
  }
};

inline void integer_winograd_weights(const std::byte* taps, ptrdiff_t tap_step,
                                     const WinogradTile& tile) {
  for_each_step<2 * lanes>(tile.channels, [=](int64_t at, auto count) ULNA_INLINE_LAMBDA {
    transform_square<3, 6, IntegerWinograd::weights>(
        [&](int y, int x) ULNA_INLINE_LAMBDA {
          return load(shorts, taps + (y * 3 + x) * tap_step + at * 2, count);
        },
        [&](int y, int x, Shorts value) ULNA_INLINE_LAMBDA {
          store(value, shorts, tile.positions + (y * 6 + x) * tile.position_step + at * 2, count);
        });
  });
}

inline void integer_winograd_input(const std::byte* const* pixels, const WinogradTile& tile) {
  constexpr hn::Half<hn::ScalableTag<Byte>> half;
  for_each_step<2 * lanes>(tile.channels, [=](int64_t at, auto count) ULNA_INLINE_LAMBDA {
    transform_square<6, 6, IntegerWinograd::input>(
        [&](int y, int x) ULNA_INLINE_LAMBDA {
          return hn::PromoteTo(shorts, load(half, pixels[y * 6 + x] + at, count));
        },
        [&](int y, int x, Shorts value) ULNA_INLINE_LAMBDA {
          // Of all the positions, only this one depends on a shift of every input.
          if (y == 1 && x == 1) value = value - hn::Set(shorts, 36 * middle_byte);
          store(value, shorts, tile.positions + (y * 6 + x) * tile.position_step + at * 2);
        });
  });
}

inline void integer_winograd_output(const WinogradTile& arguments, const WinogradOutput& output) {
  const WinogradTile tile = arguments;
  const WinogradOutput to = output;
  Floats steps[4][4][panel_vectors];
  for (int64_t v = 0; v < panel_vectors; ++v) {
    if (v * lanes >= tile.channels) {
      ULNA_UNROLL
      for (int pixel = 0; pixel < 16; ++pixel) steps[pixel / 4][pixel % 4][v] = splat(0);
      continue;
    }
    const Ints bias = load(ints, as<int32_t>(to.bias) + v * lanes);
    const Floats multipliers = load(floats, to.multipliers + v * lanes);
    transform_square<6, 4, IntegerWinograd::output>(
        [&](int y, int x) ULNA_INLINE_LAMBDA {
          return load(ints, tile.positions + (y * 6 + x) * tile.position_step + v * vector_bytes);
        },
        [&](int y, int x, Ints value) ULNA_INLINE_LAMBDA {
          steps[y][x][v] =
              hn::ConvertTo(floats, IntegerWinograd::unscale(value) + bias) * multipliers;
        });
  }
  const Encoder<Byte> encoder(to.encoding);
  for (int y = 0; y < to.height; ++y) {
    for (int x = 0; x < to.width; ++x) {
      encoder.store_bounded<panel_vectors>(
          steps[y][x], as<Byte>(to.output + y * to.row_step + x * to.pixel_step), tile.channels);
    }
  }
}

}  // namespace ulna::cpu::ULNA_ISA
