// Pooling and linear interpolation, with channels in the lanes.
#pragma once

#include "backends/cpu/kernels/elementwise.h"

namespace ulna::cpu::ULNA_ISA {

/// Calls `body(x, first, taps)` for each output pixel, with the first input column of its window
/// and the number of columns that are not padding.
template <class Body>
HWY_INLINE void for_each_window(const PoolRow& row, const Body& body) {
  const int64_t reach = (row.kernel - 1) * row.dilation;
  for (int64_t x = 0; x < row.output_width; ++x) {
    int64_t first = x * row.stride - row.pad_left;
    int64_t taps = row.kernel;
    if (HWY_UNLIKELY(first < 0 || first + reach >= row.input_width)) {
      const int64_t skipped = first < 0 ? (row.dilation - 1 - first) / row.dilation : 0;
      first += skipped * row.dilation;
      taps = smaller(taps - skipped, (row.input_width - 1 - first) / row.dilation + 1);
    }
    body(x, first, taps);
  }
}

/// Calls `body` with the address of channel `at` in each pixel of a window.
template <class T, class Body>
HWY_INLINE void for_each_tap(const PoolRow& row, int64_t first, int64_t taps, int64_t at,
                             const Body& body) {
  for (int64_t y = 0; y < row.row_count; ++y) {
    const T* from = as<T>(row.rows[y]) + first * row.channels + at;
    for (int64_t tap = 0; tap < taps; ++tap) body(from + tap * row.dilation * row.channels);
  }
}

/// Calls `body(Vectors as a type, first channel, count)`, with four vectors of Step while it can.
template <int64_t Step, class Body>
HWY_INLINE void for_each_channel_block(int64_t channels, const Body& body) {
  int64_t first = 0;
  for (; first + 4 * Step <= channels; first += 4 * Step) body(hwy::SizeTag<4>(), first, Whole{});
  for_each_step<Step>(channels - first, [&](int64_t at, auto count) ULNA_INLINE_LAMBDA {
    body(hwy::SizeTag<1>(), first + at, count);
  });
}

template <class T>
HWY_NOINLINE void pool_max(const PoolRow row) {
  constexpr hn::ScalableTag<T> tag;
  constexpr int64_t step = hn::MaxLanes(tag);
  for_each_window(row, [&](int64_t x, int64_t first, int64_t taps) ULNA_INLINE_LAMBDA {
    for_each_channel_block<step>(
        row.channels,
        [&]<size_t Vectors>(hwy::SizeTag<Vectors>, int64_t at, auto count) ULNA_INLINE_LAMBDA {
          hn::Vec<hn::ScalableTag<T>> best[Vectors];
          ULNA_UNROLL
          for (size_t v = 0; v < Vectors; ++v)
            best[v] = load(tag, as<T>(row.rows[0]) + first * row.channels + at + v * step, count);
          for_each_tap<T>(row, first, taps, at, [&](const T* from) ULNA_INLINE_LAMBDA {
            ULNA_UNROLL
            for (size_t v = 0; v < Vectors; ++v)
              best[v] = hn::Max(load(tag, from + v * step, count), best[v]);
          });
          ULNA_UNROLL
          for (size_t v = 0; v < Vectors; ++v)
            store(best[v], tag, as<T>(row.output) + x * row.channels + at + v * step, count);
        });
  });
}

template <class T>
HWY_NOINLINE void pool_average(const PoolRow row) {
  constexpr hn::ScalableTag<WideLane<T>> wide;
  const Encoder<T> encoder(row.encoding);
  for_each_window(row, [&](int64_t x, int64_t first, int64_t taps) ULNA_INLINE_LAMBDA {
    const Decoder decode(
        {.zero_point = static_cast<int32_t>(row.encoding.zero_point * taps * row.row_count)});
    const Floats multiplier = splat(row.multipliers[taps]);
    for_each_channel_block<lanes>(
        row.channels,
        [&]<size_t Vectors>(hwy::SizeTag<Vectors>, int64_t at, auto count) ULNA_INLINE_LAMBDA {
          decltype(hn::Zero(wide)) sums[Vectors];
          ULNA_UNROLL
          for (auto& sum : sums) sum = hn::Zero(wide);
          for_each_tap<T>(row, first, taps, at, [&](const T* from) ULNA_INLINE_LAMBDA {
            ULNA_UNROLL
            for (size_t v = 0; v < Vectors; ++v)
              sums[v] = sums[v] + load_wide(from + v * lanes, count);
          });
          Floats means[Vectors];
          ULNA_UNROLL
          for (size_t v = 0; v < Vectors; ++v) means[v] = decode(sums[v]) * multiplier;
          encoder.template store_bounded<Vectors>(means, as<T>(row.output) + x * row.channels + at,
                                                  smaller(Vectors * lanes, row.channels - at));
        });
  });
}

inline void pool(const PoolRow& row) {
  with_encoded_type(row.encoding.storage,
                    [&]<class T>(T) { row.multipliers ? pool_average<T>(row) : pool_max<T>(row); });
}

HWY_INLINE Floats interpolate(Floats a, Floats b, Floats fraction) {
  return a + (b - a) * fraction;
}

inline void interpolate_pixels(const std::byte* row, const Decoding& decoding,
                               const Sample* samples, int64_t width, int64_t channels,
                               float* output) {
  with_encoded_type(decoding.storage, [&]<class T>(T) {
    const Decoder decode(decoding);
    for (int64_t x = 0; x < width; ++x, output += channels) {
      const T* low = as<T>(row + samples[x].low);
      const T* high = as<T>(row + samples[x].high);
      const Floats fraction = splat(samples[x].fraction);
      for_each_step<lanes>(channels, [&](int64_t at, auto count) ULNA_INLINE_LAMBDA {
        const Floats a = decode(load_wide(low + at, count));
        store(interpolate(a, decode(load_wide(high + at, count)), fraction), floats, output + at);
      });
    }
  });
}

inline void interpolate_rows(const float* top, const float* bottom, float fraction,
                             std::byte* output, const Encoding& encoding, int64_t total) {
  with_encoded_type(encoding.storage, [&]<class T>(T) {
    const Encoder<T> encoder(encoding);
    for_each_step<quad>(total, [=](int64_t at, auto count) ULNA_INLINE_LAMBDA {
      Floats values[4];
      ULNA_UNROLL
      for (int v = 0; v < 4; ++v) {
        const int64_t next = at + v * lanes;
        values[v] = interpolate(load(floats, top + next, count - v * lanes),
                                load(floats, bottom + next, count - v * lanes), splat(fraction));
      }
      encoder.template store_bounded<4>(values, as<T>(output) + at, count);
    });
  });
}

}  // namespace ulna::cpu::ULNA_ISA
