// The inner loop of the GEMM: a tile of sums in registers, and the walk along the depth.
#pragma once

#include "backends/cpu/kernels/arithmetic.h"

namespace ulna::cpu::ULNA_ISA {

/// Products that are widened before they are added need registers of their own.
template <class Products, int Vectors>
inline constexpr int tallest_tile =
    panel_group<Products> < Products::group && Vectors == panel_vectors ? 4 : tile_rows(Vectors);

/// Calls `body` with each index below Count, as a type.
template <int Count, class Body>
HWY_INLINE void for_each_index(const Body& body) {
  if constexpr (Count > 0) {
    for_each_index<Count - 1>(body);
    body(std::integral_constant<int, Count - 1>());
  }
}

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
    if constexpr (by_matrix<Products>) transpose_pairs();
    do {
      ptrdiff_t at = *run;
      const ptrdiff_t end = at + run_bytes;
      if constexpr (deepest > 1) {
        while (at <= end - deepest * word_bytes) {
          if constexpr (Vectors == panel_vectors && Rows > 1) {
            __builtin_prefetch(upcoming, 0, 2);
            upcoming += smaller(deepest * upcoming_step, 64);
          }
          deep_step<deepest>(patches, at, panel);
        }
        while (at != end) deep_step<1>(patches, at, panel);
      } else {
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
      }
    } while (++run != runs_end);
    ULNA_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) end_of_loop(sums_[i / Vectors][i % Vectors]);
    if constexpr (by_matrix<Products>) transpose_pairs();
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
  /// A group takes this many lanes of inputs, each with its own vectors of weights.
  static constexpr int parts = 4 / sizeof(typename Products::Lane);
  static constexpr ptrdiff_t step_bytes = parts * Vectors * Products::panel_vector_bytes;
  /// The most groups that one load of inputs takes.
  static constexpr int deepest = by_matrix<Products> ? 2 : by_lane<Products> ? 4 / parts : 1;

  HWY_INLINE void step(const std::byte* const* patches, ptrdiff_t& at, const std::byte*& panel,
                       int chain) {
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

  /// Takes Groups groups of the depth, with one load of each row.
  template <int Groups>
  HWY_INLINE void deep_step(const std::byte* const* patches, ptrdiff_t& at,
                            const std::byte*& panel) {
    if constexpr (Rows == 1) {
      ULNA_UNROLL
      for (int line = 0; line < Groups * step_bytes; line += 64)
        __builtin_prefetch(panel + 1536 + line);
    }
    if constexpr (by_matrix<Products>) {
      multiply_matrices<Groups>(patches, at, panel);
    } else {
      multiply_lanes<Groups>(patches, at, panel);
    }
    at += Groups * word_bytes;
    panel += Groups * step_bytes;
  }

  /// Weights are loaded between the multiplies, well before their use, as in-order cores need.
  template <int Groups>
  HWY_INLINE void multiply_lanes(const std::byte* const* patches, ptrdiff_t at,
                                 const std::byte* panel) {
    constexpr int count = Groups * parts * Vectors;
    constexpr int ahead = Rows == 1 ? 4 : 1;
    Word weights[count];
    const auto fetch = [&](int i) ULNA_INLINE_LAMBDA {
      if (i < count) weights[i] = Products::load_panel(panel + i * Products::panel_vector_bytes);
    };
    for_each_index<ahead>(fetch);
    Word inputs[Rows];
    ULNA_UNROLL
    for (int row = 0; row < Rows; ++row)
      inputs[row] = load_first<Groups * 4>(tag, patches[row] + at);

    for_each_index<count>([&](auto i) ULNA_INLINE_LAMBDA {
      constexpr int lane = i / Vectors;
      constexpr int v = i % Vectors;
      Word(*const sums)[Vectors] = sums_ + lane % chains;
      [[maybe_unused]] Shorts products[Rows];
      ULNA_UNROLL
      for (int row = 0; row < Rows; ++row) {
        if constexpr (adds_later<Products>) {
          products[row] = Products::template multiply_lane<lane>(inputs[row], weights[i]);
        } else {
          sums[row][v] = Products::template dot_lane<lane>(sums[row][v], inputs[row], weights[i]);
        }
        if (row == 0) fetch(i + ahead);
      }
      if constexpr (adds_later<Products>) {
        ULNA_UNROLL
        for (int row = 0; row < Rows; ++row)
          sums[row][v] = Products::add(sums[row][v], products[row]);
      }
    });
  }

  /// A single row is paired with zeros, and so is a single group.
  template <int Groups>
  HWY_INLINE void multiply_matrices(const std::byte* const* patches, ptrdiff_t at,
                                    const std::byte* panel) {
    Word inputs[(Rows + 1) / 2];
    ULNA_UNROLL
    for (int row = 0; row < Rows; row += 2) {
      Word& pair = inputs[row / 2];
      pair = load_first<Groups * 4>(tag, patches[row] + at);
      if (row + 1 < Rows)
        pair = hn::ConcatLowerLower(tag, load_first<Groups * 4>(tag, patches[row + 1] + at), pair);
    }
    ULNA_UNROLL
    for (int i = 0; i < 2 * Vectors; ++i) {
      Word weights = Products::load_panel(panel + i * Groups / 2 * Products::panel_vector_bytes);
      if constexpr (Groups == 1) {
        weights = i % 2 == 0 ? hn::InterleaveLower(tag, weights, hn::Zero(tag))
                             : hn::InterleaveUpper(tag, weights, hn::Zero(tag));
      }
      ULNA_UNROLL
      for (int row = 0; row < Rows; row += 2) {
        Word& sum = sums_[row + i % 2][i / 2];
        sum = Products::dot_matrices(sum, inputs[row / 2], weights);
      }
    }
  }

  /// Turns each two rows of four channels into two squares, or back.
  HWY_INLINE void transpose_pairs() {
    ULNA_UNROLL
    for (int i = 0; i < (Rows + 1) / 2 * Vectors; ++i) {
      Word& first = sums_[i / Vectors * 2][i % Vectors];
      Word& second = sums_[i / Vectors * 2 + 1][i % Vectors];
      const Word lower = hn::ConcatLowerLower(tag, second, first);
      second = hn::ConcatUpperUpper(tag, second, first);
      first = lower;
    }
  }
};

}  // namespace ulna::cpu::ULNA_ISA
