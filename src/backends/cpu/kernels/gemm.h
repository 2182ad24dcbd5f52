// Patches times a panel of weights, in register tiles, with the epilogue applied in the registers.
#pragma once

#include "backends/cpu/kernels/tile_sums.h"

namespace ulna::cpu::ULNA_ISA {

template <class Products>
inline constexpr bool sums_floats = hwy::IsSame<typename Products::Word, Floats>();

/// Pairing pays only with wide vectors, and is not worth its code for 16-bit inputs.
template <class Products>
inline constexpr bool pairs_words = lanes == 16 && Products::group != 2;
inline constexpr int most_paired_vectors = 3;

/// Rows pixels by Vectors vectors of sums, stored as T. See Gemm::is_paired for Paired.
template <class Products, class T, int Rows, int Vectors, bool Paired>
class Tile : TileSums<Products, Rows, Vectors, Paired> {
 public:
  /// Computes the pixels from `first` on, for as long as whole tiles fit before `end`.
  /// Returns the next one.
  static HWY_NOINLINE int64_t run(const Gemm& gemm, PatchCursor& cursor, const std::byte*& fetched,
                                  int64_t first, int64_t end) {
    TileEncoder encoder(gemm.encoding);
    const bool is_dense = Paired || (!hwy::IsFloat<T>() && gemm.channels == Vectors * lanes &&
                                     gemm.output_step == Vectors * lanes * sizeof(T));
    const std::byte* upcoming = fetched;
    for (; first + Rows <= end; first += Rows) {
      Tile tile;
      tile.start(gemm, first);
      tile.accumulate(gemm, cursor, upcoming);
      asm("" : "+m"(encoder));  // Keeps it out of the registers, which the sums need.
      if constexpr (Paired || (sizeof(T) == 1 && Vectors < 4 && Rows > 1)) {
        if (is_dense) {
          tile.store_dense(gemm, encoder, first);
          continue;
        }
      }
      if constexpr (!Paired) tile.store_rows(gemm, encoder, first);
    }
    fetched = upcoming;
    return first;
  }

 private:
  using Sums = TileSums<Products, Rows, Vectors, Paired>;
  using Sums::chains;
  using Sums::sums_;
  using Word = typename Products::Word;
  static constexpr auto tag = Products::tag;
  static constexpr bool is_raw = hwy::IsSame<T, int32_t>();
  using TileEncoder = Encoder<std::conditional_t<is_raw, float, T>>;
  static constexpr int64_t last = (Vectors - 1) * lanes;

  HWY_INLINE void start(const Gemm& gemm, int64_t first) {
    ULNA_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const Word bias = load(tag, as<std::byte>(gemm.bias) + v * vector_bytes);
      ULNA_UNROLL
      for (int row = 0; row < Rows * chains; ++row)
        sums_[row][v] = row < Rows ? bias : hn::Zero(tag);
    }
    if constexpr (!sums_floats<Products>) {
      if (HWY_LIKELY(gemm.patch_sums == nullptr)) return;
      ULNA_UNROLL
      for (int row = 0; row < Rows; ++row) {
        const Ints patch_sum = hn::Set(ints, gemm.patch_sums[first + row]);
        ULNA_UNROLL
        for (int v = 0; v < Vectors; ++v) {
          sums_[row][v] =
              sums_[row][v] - patch_sum * load(ints, gemm.weight_zero_points + v * lanes);
        }
      }
    }
  }

  static HWY_INLINE Floats scaled(Word sum, const float* multipliers, int v) {
    if constexpr (sums_floats<Products>) {
      return sum;
    } else {
      return hn::ConvertTo(floats, sum) * load(floats, multipliers + v * lanes);
    }
  }

  /// The rows follow one another in the output, so their vectors can share packs and stores.
  HWY_INLINE void store_dense(const Gemm& gemm, const TileEncoder& encoder, int64_t first) {
    constexpr int total = Rows * Vectors;
    constexpr int count = Paired ? (total + 1) / 2 : total;
    constexpr int64_t elements = total * lanes / (Paired ? 2 : 1);
    const auto sum = [&](int i) ULNA_INLINE_LAMBDA { return sums_[i / Vectors][i % Vectors]; };
    Floats values[count];
    ULNA_UNROLL
    for (int i = 0; i < count; ++i) {
      if constexpr (Paired) {
        const Word low = sum(2 * i);
        const Word high = sum(static_cast<int>(smaller(2 * i + 1, total - 1)));
        values[i] = scaled(hn::ConcatEven(tag, high, low) + hn::ConcatOdd(tag, high, low),
                           gemm.multipliers, i % Vectors);
      } else {
        values[i] = scaled(sum(i), gemm.multipliers, i % Vectors);
      }
    }
    if (sums_floats<Products> && gemm.addend != nullptr) {
      const auto* addend = as<float>(gemm.addend + first * gemm.addend_step);
      ULNA_UNROLL
      for (int i = 0; i < count; ++i)
        values[i] = values[i] + load(floats, addend + i * lanes, elements - i * lanes);
    }
    encoder.template store_bounded<count>(values, as<T>(gemm.output + first * gemm.output_step),
                                          elements);
  }

  HWY_INLINE void store_rows(const Gemm& gemm, const TileEncoder& encoder, int64_t first) {
    if constexpr (sums_floats<Products>) {
      if (gemm.addend != nullptr) add(gemm, first);
    }
    const ptrdiff_t step = gemm.output_step;
    const float* const multipliers = gemm.multipliers;
    const int64_t count = gemm.channels;
    std::byte* to = gemm.output + first * step;
    ULNA_UNROLL
    for (int row = 0; row < Rows; ++row, to += step) {
      if constexpr (is_raw) {
        ULNA_UNROLL
        for (int v = 0; v < Vectors - 1; ++v) store(sums_[row][v], ints, to + v * vector_bytes);
        store(sums_[row][Vectors - 1], ints, to + last * 4, count - last);
      } else {
        Floats values[Vectors];
        ULNA_UNROLL
        for (int v = 0; v < Vectors; ++v) values[v] = scaled(sums_[row][v], multipliers, v);
        encoder.template store_bounded<Vectors, true>(values, as<T>(to), count);
      }
    }
  }

  HWY_INLINE void add(const Gemm& gemm, int64_t first) {
    const auto add_all = [&](auto count) ULNA_INLINE_LAMBDA {
      const std::byte* from = gemm.addend + first * gemm.addend_step;
      ULNA_UNROLL
      for (int row = 0; row < Rows; ++row, from += gemm.addend_step) {
        ULNA_UNROLL
        for (int v = 0; v < Vectors; ++v) {
          sums_[row][v] = sums_[row][v] + load(floats, from + v * vector_bytes, count - v * lanes);
        }
      }
    };
    gemm.addend_channels >= Vectors* lanes ? add_all(Whole{}) : add_all(gemm.addend_channels);
  }
};

/// Covers the pixels with tall tiles, and what is left with tiles of four rows and of one.
template <class Products, class T, bool Paired, int Vectors>
void run_tiles(const Gemm& job) {
  if constexpr (Vectors > 1) {
    if (job.channels * (Paired ? 2 : 1) <= (Vectors - 1) * lanes)
      return run_tiles<Products, T, Paired, Vectors - 1>(job);
  }
  constexpr int rows = tallest_tile<Products, Vectors>;
  const int64_t pixels = job.patches.pixels;
  PatchCursor cursor(job.patches);
  const std::byte* fetched = job.upcoming_step == 0 ? job.panel : job.upcoming;
  int64_t done = 0;
  if (pixels >= rows) {
    const bool trades_one = rows % 4 != 0 && (pixels % rows + rows) % 4 < pixels % rows % 4;
    done = Tile<Products, T, rows, Vectors, Paired>::run(job, cursor, fetched, 0,
                                                         pixels - (trades_one ? rows : 0));
  }
  if (pixels - done >= 4)
    done = Tile<Products, T, 4, Vectors, Paired>::run(job, cursor, fetched, done, pixels);
  if (pixels > done) Tile<Products, T, 1, Vectors, Paired>::run(job, cursor, fetched, done, pixels);
}

template <class Products>
void gemm(const Gemm& job) {
  using Input = typename Products::Input;
  if constexpr (pairs_words<Products>) {
    if (job.is_paired) return run_tiles<Products, Input, true, most_paired_vectors>(job);
  }
  if constexpr (sums_floats<Products>) {
    run_tiles<Products, float, false, panel_vectors>(job);
  } else {
    with_stored_type(job.encoding.storage,
                     [&]<class T>(T) { run_tiles<Products, T, false, panel_vectors>(job); });
  }
}

template <class Products>
void sum_patches(const Patches& patches, int32_t* sums) {
  using Input = typename Products::Input;
  constexpr hn::ScalableTag<Input> inputs;
  const Ints ones = hn::BitCast(ints, hn::Set(inputs, 1));
  PatchCursor cursor(patches);
  for (int64_t pixel = 0; pixel < patches.pixels; ++pixel) {
    const std::byte* patch = nullptr;
    cursor.take<1>(&patch);
    Ints sum = hn::Zero(ints);
    for (int64_t run = 0; run < patches.run_count; ++run) {
      const auto* from = as<Input>(patch + patches.runs[run]);
      for_each_step<Products::group * lanes>(patches.run_length, [&](int64_t at, auto count) {
        sum = Products::dot(sum, hn::BitCast(ints, load(inputs, from + at, count)), ones);
      });
    }
    sums[pixel] = hn::GetLane(hn::SumOfLanes(ints, sum));
  }
}

}  // namespace ulna::cpu::ULNA_ISA
