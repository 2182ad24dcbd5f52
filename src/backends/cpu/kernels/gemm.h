// Patches times a panel of weights, in register tiles, with the epilogue applied in the registers.
#pragma once

#include "backends/cpu/kernels/arithmetic.h"

namespace ulna::cpu::ULNA_ISA {

/// Hands out the addresses of consecutive patches.
class PatchCursor {
 public:
  explicit PatchCursor(const Patches& patches)
      : patches_(patches), row_(patches.row), column_(patches.column) {}

  template <int Count>
  HWY_INLINE void take(const std::byte** addresses) {
    const ptrdiff_t step = patches_.pixel_step;
    if (column_ + Count <= patches_.width) {
      const std::byte* first = row_ + column_ * step;
      ULNA_UNROLL
      for (int i = 0; i < Count; ++i) addresses[i] = first + i * step;
      column_ += Count;
      return;
    }
    ULNA_UNROLL
    for (int i = 0; i < Count; ++i) {
      if (column_ == patches_.width) {
        column_ = 0;
        row_ += patches_.row_step;
      }
      addresses[i] = row_ + column_++ * step;
    }
  }

 private:
  const Patches& patches_;
  const std::byte* row_;
  int64_t column_;
};

template <class Products, int Rows, int Vectors>
class Tile {
 public:
  /// Computes the pixels from `first` on, for as long as whole tiles remain. Returns the next one.
  static HWY_NOINLINE int64_t run(const Gemm& gemm, PatchCursor& cursor, int64_t first) {
    for (; first + Rows <= gemm.patches.pixels; first += Rows) {
      Tile tile;
      tile.start(gemm, first);
      tile.accumulate(gemm, cursor);
      tile.finish(gemm, first);
    }
    return first;
  }

 private:
  using Word = typename Products::Word;
  static constexpr auto tag = Products::tag;
  /// A single row has too few sums to hide the latency, so it splits each into several.
  static constexpr int chains = Rows > 1 ? 1 : Vectors > 2 ? 2 : 4;
  static constexpr int64_t last = (Vectors - 1) * lanes;

  HWY_INLINE void start(const Gemm& gemm, int64_t first) {
    ULNA_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const Word bias = load(tag, as<std::byte>(gemm.bias) + v * vector_bytes);
      ULNA_UNROLL
      for (int row = 0; row < Rows * chains; ++row)
        sums_[row][v] = row < Rows ? bias : hn::Zero(tag);
    }
    if constexpr (Products::group > 1) {
      if (gemm.patch_sums == nullptr) return;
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

  HWY_INLINE void accumulate(const Gemm& gemm, PatchCursor& cursor) {
    const std::byte* patches[Rows];
    cursor.take<Rows>(patches);
    const std::byte* panel = gemm.panel;
    const ptrdiff_t run_bytes =
        (gemm.patches.run_length + Products::group - 1) / Products::group * 4;
    const ptrdiff_t* run = gemm.patches.runs;
    const ptrdiff_t* const runs_end = run + gemm.patches.run_count;
    do {
      ptrdiff_t at = *run;
      const ptrdiff_t end = at + run_bytes;
      if constexpr (chains > 1) {
        while (at + ptrdiff_t{4} * chains < end) {
          ULNA_UNROLL
          for (int chain = 0; chain < chains; ++chain) step(patches, at, panel, chain);
        }
      }
      do {
        step(patches, at, panel, 0);
      } while (at != end);
    } while (++run != runs_end);
    ULNA_UNROLL
    for (int chain = 1; chain < chains; ++chain) {
      ULNA_UNROLL
      for (int v = 0; v < Vectors; ++v) sums_[0][v] = sums_[0][v] + sums_[chain][v];
    }
  }

  HWY_INLINE void step(const std::byte* const* patches, ptrdiff_t& at, const std::byte*& panel,
                       int chain) {
    Word weights[Vectors];
    ULNA_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      weights[v] = Products::load_panel(panel + v * Products::panel_vector_bytes);
    }
    ULNA_UNROLL
    for (int row = 0; row < Rows; ++row) {
      typename Products::Lane lane;
      __builtin_memcpy(&lane, patches[row] + at, sizeof lane);
      const Word input = hn::Set(tag, lane);
      ULNA_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        sums_[row + chain][v] = Products::dot(sums_[row + chain][v], input, weights[v]);
      }
    }
    at += 4;
    panel += Vectors * Products::panel_vector_bytes;
  }

  HWY_INLINE void finish(const Gemm& gemm, int64_t first) {
    if constexpr (Products::group == 1) {
      if (gemm.addend != nullptr) add(gemm, first);
      encode<float>(gemm, first);
    } else if (gemm.encoding.storage == Storage::bytes) {
      encode<Byte>(gemm, first);
    } else if (gemm.encoding.storage == Storage::floats) {
      encode<float>(gemm, first);
    } else if (gemm.encoding.storage == Storage::shorts) {
      encode<int16_t>(gemm, first);
    } else {
      for_each_row(gemm, first, [&](int row, std::byte* to, int64_t count) ULNA_INLINE_LAMBDA {
        ULNA_UNROLL
        for (int v = 0; v < Vectors - 1; ++v) store(sums_[row][v], ints, to + v * vector_bytes);
        store(sums_[row][Vectors - 1], ints, to + last * 4, count - last);
      });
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

  template <class Body>
  static HWY_INLINE void for_each_row(const Gemm& gemm, int64_t first, const Body& body) {
    const ptrdiff_t step = gemm.output_step;
    const int64_t count = gemm.channels;
    if (count <= last || count > last + lanes) __builtin_unreachable();
    std::byte* to = gemm.output + first * step;
    ULNA_UNROLL
    for (int row = 0; row < Rows; ++row, to += step) body(row, to, count);
  }

  template <class T>
  HWY_INLINE void encode(const Gemm& gemm, int64_t first) {
    const Encoder<T> encoder(gemm.encoding);
    const float* const multipliers = gemm.multipliers;
    for_each_row(gemm, first, [&](int row, std::byte* to, int64_t count) ULNA_INLINE_LAMBDA {
      Floats values[Vectors];
      ULNA_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        if constexpr (Products::group == 1) {
          values[v] = sums_[row][v];
        } else {
          values[v] = hn::ConvertTo(floats, sums_[row][v]) * load(floats, multipliers + v * lanes);
        }
      }
      encoder.template store_bounded<Vectors>(values, as<T>(to), count);
    });
  }

  Word sums_[Rows * chains][Vectors];
};

template <class Products, int Vectors = panel_vectors>
void gemm(const Gemm& arguments) {
  if constexpr (Vectors > 1) {
    if (arguments.channels <= (Vectors - 1) * lanes) return gemm<Products, Vectors - 1>(arguments);
  }
  constexpr int rows = tile_rows(Vectors);
  const int64_t pixels = arguments.patches.pixels;
  PatchCursor cursor(arguments.patches);
  int64_t done = 0;
  if (pixels >= rows) done = Tile<Products, rows, Vectors>::run(arguments, cursor, done);
  if (pixels - done >= 3) done = Tile<Products, 3, Vectors>::run(arguments, cursor, done);
  if (pixels > done) Tile<Products, 1, Vectors>::run(arguments, cursor, done);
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
