// Winograd's transforms for float convolution.
#pragma once

#include "backends/cpu/kernels/functions.h"

namespace ulna::cpu::ULNA_ISA {

/// The transforms along one axis. Each reads and writes arrays of vectors.
template <int Size, int Kernel>
struct Winograd;

/// Interpolates at 0, 1, -1 and infinity.
template <>
struct Winograd<2, 3> {
  static HWY_INLINE void weights(const Floats* w, Floats* out) {
    out[0] = w[0];
    out[1] = (w[0] + w[2] + w[1]) * splat(0.5F);
    out[2] = (w[0] + w[2] - w[1]) * splat(0.5F);
    out[3] = w[2];
  }
  static HWY_INLINE void input(const Floats* x, Floats* out) {
    out[0] = x[0] - x[2];
    out[1] = x[1] + x[2];
    out[2] = x[2] - x[1];
    out[3] = x[3] - x[1];
  }
  static HWY_INLINE void output(const Floats* m, Floats* out) {
    out[0] = m[0] + m[1] + m[2];
    out[1] = m[1] - m[2] + m[3];
  }
};

/// Interpolates at 0, a, -a, b, -b and infinity. These points round far less than the usual 1
/// and 2.
template <int Size, int Kernel>
  requires(Size + Kernel == 7)
struct Winograd<Size, Kernel> {
  static constexpr float a = 0.625F;
  static constexpr float b = 1.5F;

  static HWY_INLINE Floats plus(Floats x, float factor, Floats y) {
    return hn::MulAdd(splat(factor), y, x);
  }

  static HWY_INLINE void weights(const Floats* w, Floats* out) {
    const auto at = [&](float p, float other) ULNA_INLINE_LAMBDA {
      Floats value = w[Kernel - 1];
      ULNA_UNROLL
      for (int tap = Kernel - 2; tap >= 0; --tap) value = plus(w[tap], p, value);
      return value * splat(1 / (2 * p * p * (p * p - other * other)));
    };
    out[0] = w[0] * splat(1 / (a * a * b * b));
    out[1] = at(a, b);
    out[2] = at(-a, b);
    out[3] = at(b, a);
    out[4] = at(-b, a);
    out[5] = w[Kernel - 1];
  }
  static HWY_INLINE void input(const Floats* x, Floats* out) {
    const auto pair = [&](float p, float other, Floats* two) ULNA_INLINE_LAMBDA {
      const Floats even = plus(x[4], -other * other, x[2]);
      const Floats odd = plus(x[3], -other * other, x[1]);
      two[0] = hn::MulAdd(splat(p), odd, even);
      two[1] = hn::NegMulAdd(splat(p), odd, even);
    };
    out[0] = plus(plus(x[4], -(a * a + b * b), x[2]), a * a * b * b, x[0]);
    pair(a, b, out + 1);
    pair(b, a, out + 3);
    out[5] = plus(plus(x[5], -(a * a + b * b), x[3]), a * a * b * b, x[1]);
  }
  static HWY_INLINE void output(const Floats* m, Floats* out) {
    const Floats even[] = {m[1] + m[2], m[3] + m[4]};
    const Floats odd[] = {m[1] - m[2], m[3] - m[4]};
    out[0] = m[0] + even[0] + even[1];
    if constexpr (Size == 2) {
      out[1] = plus(plus(m[5], a, odd[0]), b, odd[1]);
    } else {
      out[1] = plus(odd[0] * splat(a), b, odd[1]);
      out[2] = plus(even[0] * splat(a * a), b * b, even[1]);
      out[3] = plus(plus(m[5], a * a * a, odd[0]), b * b * b, odd[1]);
    }
  }
};

/// Applies Transform to the columns and then the rows of a square: From vectors a side become To.
template <int From, int To, auto Transform, class Read, class Write>
HWY_INLINE void transform_square(const Read& read, const Write& write) {
  using Vector = decltype(read(0, 0));
  Vector halfway[To][From];
  ULNA_UNROLL
  for (int x = 0; x < From; ++x) {
    Vector column[From];
    Vector result[To];
    ULNA_UNROLL
    for (int y = 0; y < From; ++y) column[y] = read(y, x);
    Transform(column, result);
    ULNA_UNROLL
    for (int y = 0; y < To; ++y) halfway[y][x] = result[y];
  }
  ULNA_UNROLL
  for (int y = 0; y < To; ++y) {
    Vector result[To];
    Transform(halfway[y], result);
    ULNA_UNROLL
    for (int x = 0; x < To; ++x) write(y, x, result[x]);
  }
}

/// Calls `body(Winograd, first channel, channels left, position)` for each vector of channels,
/// where `position(y, x)` is that vector's address.
template <class Body>
HWY_INLINE void for_each_tile_vector(const WinogradTile& tile, const Body& body) {
  const auto run = [&]<int Size, int Kernel>(Winograd<Size, Kernel> winograd) ULNA_INLINE_LAMBDA {
    std::byte* const positions = tile.positions;
    const ptrdiff_t step = tile.position_step;
    for (int64_t at = 0, end = tile.channels; at < end; at += lanes) {
      body(winograd, at, end - at, [=](int y, int x) ULNA_INLINE_LAMBDA {
        return positions + (y * (Size + Kernel - 1) + x) * step + at * 4;
      });
    }
  };
  if (tile.side == 4) return run(Winograd<2, 3>{});
  tile.size == 4 ? run(Winograd<4, 3>{}) : run(Winograd<2, 5>{});
}

inline void winograd_weights(const std::byte* taps, ptrdiff_t tap_step, const WinogradTile& tile) {
  for_each_tile_vector(tile, [&]<int Size, int Kernel>(Winograd<Size, Kernel>, int64_t at,
                                                       int64_t /*count*/, auto position) {
    transform_square<Kernel, Size + Kernel - 1, Winograd<Size, Kernel>::weights>(
        [&](int y, int x) ULNA_INLINE_LAMBDA {
          return load(floats, taps + (y * Kernel + x) * tap_step + at * 4);
        },
        [&](int y, int x, Floats value)
            ULNA_INLINE_LAMBDA { store(value, floats, position(y, x)); });
  });
}

inline void winograd_input(const std::byte* const* pixels, const WinogradTile& tile) {
  for_each_tile_vector(tile, [&]<int Size, int Kernel>(Winograd<Size, Kernel>, int64_t at,
                                                       int64_t count, auto position) {
    transform_square<Size + Kernel - 1, Size + Kernel - 1, Winograd<Size, Kernel>::input>(
        [&](int y, int x) ULNA_INLINE_LAMBDA {
          return load(floats, pixels[y * (Size + Kernel - 1) + x] + at * 4, count);
        },
        [&](int y, int x, Floats value)
            ULNA_INLINE_LAMBDA { store(value, floats, position(y, x)); });
  });
}

inline void winograd_output(const WinogradTile& tile, const WinogradOutput& arguments) {
  const WinogradOutput to = arguments;
  const Encoder<float> encoder(to.encoding);
  for_each_tile_vector(tile, [&]<int Size, int Kernel>(Winograd<Size, Kernel>, int64_t at,
                                                       int64_t count, auto position) {
    const Floats bias = load(floats, as<float>(to.bias) + at);
    transform_square<Size + Kernel - 1, Size, Winograd<Size, Kernel>::output>(
        [&](int y, int x) ULNA_INLINE_LAMBDA { return load(floats, position(y, x)); },
        [&](int y, int x, Floats value) ULNA_INLINE_LAMBDA {
          if (y >= to.height || x >= to.width) return;
          const ptrdiff_t offset = y * to.row_step + x * to.pixel_step + at * 4;
          value = value + bias;
          if (to.addend != nullptr) value = value + load(floats, to.addend + offset, count);
          store(encoder.clamp(value), floats, to.output + offset, count);
        });
  });
}

}  // namespace ulna::cpu::ULNA_ISA
