// Depthwise convolution. Taps are interleaved in registers, so that integers use the dot product.
#pragma once

#include "backends/cpu/kernels/arithmetic.h"

namespace ulna::cpu::ULNA_ISA {

/// What both kernels do with one span of channels, stored as T.
template <class Products, class T>
struct Span {
  using Word = typename Products::Word;
  using Input = typename Products::Input;
  using Inputs = hn::Vec<hn::ScalableTag<Input>>;
  static constexpr int group = Products::group;
  static constexpr int64_t size = group * lanes;
  static constexpr hn::Rebind<T, hn::ScalableTag<Input>> stored{};

  static HWY_INLINE Inputs read(const T* from) {
    if constexpr (sizeof(T) == sizeof(Input)) {
      return load(stored, from);
    } else {
      return hn::PromoteTo(shorts, load(stored, from));
    }
  }

  static constexpr int64_t parameter_bytes(int64_t words) {
    return (2 + words) * group * vector_bytes;
  }
  static HWY_INLINE Word bias(const std::byte* parameters, int v) {
    return load(Products::tag, parameters + v * vector_bytes);
  }
  static HWY_INLINE Word weights(const std::byte* parameters, int64_t word, int v) {
    const Word whole = load(Products::tag, parameters + parameter_bytes(word) + v * vector_bytes);
    if constexpr (requires { Products::split(whole); }) return Products::split(whole);
    return whole;
  }

  /// Stores the sums `at` elements into the row. Packing undoes the interleaving's block order.
  template <class Count>
  static HWY_INLINE void finish(const Word* sums, const std::byte* parameters,
                                const Encoder<T>& encoder, const std::byte* addend, T* output,
                                int64_t at, Count count) {
    Floats values[4];
    if constexpr (group == 1) {
      values[0] = addend ? sums[0] + load(floats, as<float>(addend) + at, count) : sums[0];
    } else {
      ULNA_UNROLL
      for (int v = 0; v < group; ++v) {
        const Floats multiplier = load(floats, parameters + (group + v) * vector_bytes);
        values[v] = hn::ConvertTo(floats, sums[v]) * multiplier;
      }
    }
    if constexpr (sizeof(T) == sizeof(Input)) {
      store(encoder.pack(values), stored, output + at, count);
    } else {
      store(encoder.pack_half(values), stored, output + at, count);
    }
  }
};

/// Walks one span along Height rows. Each input column is read once, and feeds every output in
/// flight.
template <class Products, class T, int Kernel, int Stride, int Height = 1>
class Slider {
 public:
  static HWY_NOINLINE void run(const SlidingDepthwise& row) {
    const Encoder<T> encoder(row.encoding);
    const std::byte* parameters = row.parameters;
    for (int64_t next = 0; next < row.channels; next += S::size) {
      const int64_t channel = smaller(next, row.channels - S::size);
      Slider slider(row, parameters, channel);
      slider.fetched_ = channel * row.output_width;
      const int64_t phases = smaller(row.dilation, row.output_width);
      for (int64_t phase = 0; phase < phases; ++phase) slider.slide(row, encoder, phase, channel);
      parameters += S::parameter_bytes(Kernel * words);
    }
  }

 private:
  using S = Span<Products, T>;
  using Word = typename Products::Word;
  static constexpr int group = Products::group;
  static constexpr int words = (Kernel + group - 1) / group;  // Of one kernel column.
  static constexpr int in_flight = (Kernel + Stride - 1) / Stride;
  static constexpr int reach = Kernel + (Height - 1) * Stride;
  static constexpr int tall_group = Height * group;  // Vectors of sums for one column.
  /// Otherwise the weights are read from memory at each use.
  static constexpr bool holds_weights =
      (Kernel * words + in_flight * Height + words) * group < 8 * panel_vectors;

  HWY_INLINE Slider(const SlidingDepthwise& row, const std::byte* parameters, int64_t channel)
      : parameters_(parameters),
        upcoming_(as<T>(row.upcoming)),
        width_(row.input_width),
        channels_(row.channels),
        padding_(hn::Set(hn::ScalableTag<typename S::Input>(),
                         static_cast<typename S::Input>(row.pad_value))) {
    ULNA_UNROLL
    for (int y = 0; y < reach; ++y) rows_[y] = as<T>(row.rows[y]) + channel;
    if constexpr (holds_weights) {
      ULNA_UNROLL
      for (int i = 0; i < Kernel * words * group; ++i) {
        weights_[i] = S::weights(parameters, i / group, i % group);
      }
    }
  }

  /// Computes the outputs `phase`, `phase` + dilation and so on. Sum j belongs to the j-th next
  /// one.
  HWY_INLINE void slide(const SlidingDepthwise& row, const Encoder<T>& encoder, int64_t phase,
                        int64_t channel) {
    const int64_t dilation = row.dilation;
    const int64_t end = row.output_width * channels_;
    const std::byte* const addend = row.addend;
    T* const output = as<T>(row.output);
    int64_t x = phase - row.pad_left;
    ULNA_UNROLL
    for (int tap = 0; tap < Kernel - Stride; ++tap, x += dilation) feed(x, tap);
    for (int64_t at = phase * channels_ + channel; at < end; at += dilation * channels_) {
      ULNA_UNROLL
      for (int tap = Kernel - Stride; tap < Kernel; ++tap, x += dilation) feed(x, tap);
      ULNA_UNROLL
      for (int y = 0; y < Height; ++y)
        S::finish(sums_[0] + y * group, parameters_, encoder, addend, output, at + y * end,
                  Whole{});
      if (upcoming_ != nullptr) {
        ULNA_UNROLL
        for (int i = 0; i < Stride; ++i)
          __builtin_prefetch(upcoming_ + fetched_ * Stride + i * S::size, 0, 2);
        __builtin_prefetch(output + end + fetched_, 1, 2);
        fetched_ += S::size;
      }
      ULNA_UNROLL
      for (int i = 0; i < (in_flight - 1) * tall_group; ++i) {
        sums_[i / tall_group][i % tall_group] = sums_[i / tall_group + 1][i % tall_group];
      }
    }
  }

  /// Adds column x, which is kernel column `tap` of the next output.
  HWY_INLINE void feed(int64_t x, int tap) {
    const bool is_inside = static_cast<uint64_t>(x) < static_cast<uint64_t>(width_);
    if (group == 1 && Kernel > 3 && HWY_UNLIKELY(!is_inside)) {  // Float padding adds nothing.
      ULNA_UNROLL
      for (int y = 0; y < Height; ++y) {
        if (tap % Stride == 0) sums_[tap / Stride][y] = S::bias(parameters_, 0);
      }
      return;
    }
    typename S::Inputs taps[words * group + reach - Kernel];
    ULNA_UNROLL
    for (auto& one : taps) one = padding_;
    if (HWY_LIKELY(is_inside)) {
      ULNA_UNROLL
      for (int y = 0; y < reach; ++y) taps[y] = S::read(rows_[y] + x * channels_);
    }
    ULNA_UNROLL
    for (int i = 0; i < words * Height; ++i) {
      const int word = i / Height;
      const int y = i % Height;
      Word column[group];
      Products::interleave(taps + y * Stride + word * group, column);
      ULNA_UNROLL
      for (int j = 0; j < in_flight; ++j) {
        const int kernel_column = tap - j * Stride;
        if (kernel_column < 0) continue;
        const int index = kernel_column * words + word;
        ULNA_UNROLL
        for (int v = 0; v < group; ++v) {
          Word& kept = sums_[j][y * group + v];
          const Word sum = index == 0 ? S::bias(parameters_, v) : kept;
          const Word weights =
              holds_weights ? weights_[index * group + v] : S::weights(parameters_, index, v);
          kept = Products::dot(sum, column[v], weights);
        }
      }
    }
  }

  const std::byte* parameters_;
  // The hardware does not foresee a walk in spans, so the next rows are fetched in plain order.
  const T* upcoming_;
  int64_t fetched_ = 0;
  int64_t width_;
  int64_t channels_;
  typename S::Inputs padding_;
  const T* rows_[reach];
  Word weights_[Kernel * words * group];
  Word sums_[in_flight][tall_group];
};

/// Computes Repeats spans that are a period apart, and so share their weights.
template <class Products, class T, int Repeats>
HWY_INLINE void flat_spans(const FlatDepthwise& row, const Encoder<T>& encoder,
                           const std::byte* parameters, int64_t at, int64_t count) {
  using S = Span<Products, T>;
  constexpr int group = Products::group;
  const int64_t period = row.period;
  typename Products::Word sums[Repeats][group];
  ULNA_UNROLL
  for (int i = 0; i < Repeats * group; ++i)
    sums[i / group][i % group] = S::bias(parameters, i % group);
  for (int64_t word = 0; word * group < row.tap_count; ++word) {
    ULNA_UNROLL
    for (int repeat = 0; repeat < Repeats; ++repeat) {
      typename S::Inputs taps[group];
      ULNA_UNROLL
      for (int i = 0; i < group; ++i) {
        taps[i] = S::read(as<T>(row.taps[word * group + i]) + at + repeat * period);
      }
      typename Products::Word words[group];
      Products::interleave(taps, words);
      ULNA_UNROLL
      for (int v = 0; v < group; ++v) {
        sums[repeat][v] = Products::dot(sums[repeat][v], words[v], S::weights(parameters, word, v));
      }
    }
  }
  const std::byte* const addend = row.addend;
  T* const output = as<T>(row.output);
  ULNA_UNROLL
  for (int repeat = 0; repeat < Repeats; ++repeat) {
    S::finish(sums[repeat], parameters, encoder, addend, output, at + repeat * period, count);
  }
}

/// Computes the periods from `start` on, Repeats at a time. Returns where it stopped.
template <class Products, class T, int Repeats>
HWY_NOINLINE int64_t flat_periods(const FlatDepthwise& row, int64_t start) {
  using S = Span<Products, T>;
  const Encoder<T> encoder(row.encoding);
  const int64_t parameter_bytes = S::parameter_bytes(row.tap_count / Products::group);
  const int64_t least = Repeats == 1 ? 1 : Repeats * row.period;
  for (; start + least <= row.count; start += Repeats * row.period) {
    const int64_t end = smaller(start + row.period, row.count);
    const std::byte* parameters = row.parameters;
    for (int64_t at = start; at < end; at += S::size, parameters += parameter_bytes) {
      flat_spans<Products, T, Repeats>(row, encoder, parameters, at, end - at);
    }
  }
  return start;
}

/// Calls `body` with a zero of the row's stored type. Only ShortProducts serves two.
template <class Products, class Body>
HWY_INLINE void with_row_type(const DepthwiseRow& row, const Body& body) {
  if constexpr (Products::group == 2) {
    if (row.encoding.storage == Storage::bytes) return body(Byte{});
  }
  body(typename Products::Input{});
}

template <class Products>
void sliding_depthwise(const SlidingDepthwise& row) {
  with_row_type<Products>(row, [&]<class T>(T) {
    if constexpr (Products::group == 1) {
      if (row.kernel == 7 && row.height == 2) return Slider<Products, T, 7, 1, 2>::run(row);
      if (row.kernel == 7) return Slider<Products, T, 7, 1>::run(row);
      if (row.kernel == 5 && row.height == 2) return Slider<Products, T, 5, 1, 2>::run(row);
      if (row.height == 2 && row.stride == 1) return Slider<Products, T, 3, 1, 2>::run(row);
      if (row.height == 2) return Slider<Products, T, 3, 2, 2>::run(row);
    }
    if (row.kernel == 3) {
      row.stride == 1 ? Slider<Products, T, 3, 1>::run(row) : Slider<Products, T, 3, 2>::run(row);
    } else {
      row.stride == 1 ? Slider<Products, T, 5, 1>::run(row) : Slider<Products, T, 5, 2>::run(row);
    }
  });
}

template <class Products>
void flat_depthwise(const FlatDepthwise& row) {
  with_row_type<Products>(row, [&]<class T>(T) {
    flat_periods<Products, T, 1>(row, flat_periods<Products, T, 8 / Products::group>(row, 0));
  });
}

}  // namespace ulna::cpu::ULNA_ISA
