// The inner loop of the GEMM: a tile of sums in registers, and the walk along the depth.
#pragma once

#include "backends/cpu/kernels/arithmetic.h"

namespace ulna::cpu::ULNA_ISA {

template <class Products, int Vectors>
inline constexpr int tallest_tile = tile_rows(Vectors);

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

/// Rows pixels by Vectors vectors of sums. See Gemm::is_paired for Paired.
template <class Products, int Rows, int Vectors, bool Paired>
class TileSums {
 protected:
  using Word = typename Products::Word;
  /// A single row has too few sums to hide the latency, so it splits each into several.
  static constexpr int chains = Rows > 1 ? 1 : Vectors > 2 ? 2 : 4;

  /// Adds the products of the cursor's next Rows patches, leaving the totals in the first Rows
  /// sums.
  HWY_INLINE void accumulate(const Gemm& gemm, PatchCursor& cursor, const std::byte*& upcoming) {
    const std::byte* patches[Rows];
    cursor.take<Rows>(patches);
    const std::byte* panel = gemm.panel;
    const ptrdiff_t run_bytes =
        (gemm.patches.run_length * sizeof(typename Products::Input) + word_bytes - 1) & -word_bytes;
    const ptrdiff_t* run = gemm.patches.runs;
    const ptrdiff_t* const runs_end = run + gemm.patches.run_count;
    const ptrdiff_t upcoming_step = gemm.upcoming_step;
    do {
      ptrdiff_t at = *run;
      const ptrdiff_t end = at + run_bytes;
      if constexpr (chains > 1) {
        while (at + word_bytes * chains < end) {
          step(patches, at, panel, 0);
          step(patches, at, panel, 1);
          if constexpr (chains == 4) {
            step(patches, at, panel, 2);
            step(patches, at, panel, 3);
          }
        }
      }
      do {
        if constexpr (Vectors == panel_vectors && Rows > 1) {
          __builtin_prefetch(upcoming, 0, 2);
          __builtin_prefetch(upcoming + 64, 0, 2);
          upcoming += upcoming_step;
        }
        step(patches, at, panel, 0);
      } while (at != end);
    } while (++run != runs_end);
    ULNA_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) end_of_loop(sums_[i / Vectors][i % Vectors]);
    ULNA_UNROLL
    for (int chain = 1; chain < chains; ++chain) {
      ULNA_UNROLL
      for (int v = 0; v < Vectors; ++v) sums_[0][v] = sums_[0][v] + sums_[chain][v];
    }
  }

  Word sums_[Rows * chains][Vectors];

 private:
  static constexpr auto tag = Products::tag;
  static constexpr ptrdiff_t word_bytes = Paired ? 8 : 4;

  HWY_INLINE void step(const std::byte* const* patches, ptrdiff_t& at, const std::byte*& panel,
                       int chain) {
    constexpr ptrdiff_t step_bytes = Vectors * Products::panel_vector_bytes;
    if constexpr (Rows == 1) {
      // One row waits on the weights alone. Asking for only some of the lines is slower than none.
      const std::byte* const ahead = panel + 1536;
      __builtin_prefetch(ahead);
      if constexpr (step_bytes > 64) __builtin_prefetch(ahead + 64);
      if constexpr (step_bytes > 128) __builtin_prefetch(ahead + 128);
      if constexpr (step_bytes > 192) __builtin_prefetch(ahead + 192);
    }
    Word weights[Vectors];
    ULNA_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      weights[v] = Products::load_panel(panel + v * Products::panel_vector_bytes);
    }
    ULNA_UNROLL
    for (int row = 0; row < Rows; ++row) {
      using Lane = std::conditional_t<Paired, double, typename Products::Lane>;
      Lane lane;
      __builtin_memcpy(&lane, patches[row] + at, sizeof lane);
      const Word input = hn::BitCast(tag, hn::Set(hn::ScalableTag<Lane>(), lane));
      ULNA_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        sums_[row + chain][v] = Products::dot(sums_[row + chain][v], input, weights[v]);
      }
    }
    at += word_bytes;
    panel += step_bytes;
  }
};

}  // namespace ulna::cpu::ULNA_ISA
