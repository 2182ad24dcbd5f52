// The inner loop of the GEMM: a tile of sums in registers, and the walk along the depth.
#pragma once

#include "backends/cpu/kernels/arithmetic.h"

namespace ulna::cpu::ULNA_ISA {

/// How many Lanes of inputs make a group. Each has its own weights in the panel.
template <class Products>
inline constexpr int lanes_of_group = 4 / sizeof(typename Products::Lane);

/// Whether a multiply fills a whole vector of sums from half a vector of weights. That takes
/// registers for what is on its way.
template <class Products>
inline constexpr bool widens = lanes_of_group<Products> > 1 && !sums_narrowly<Products>;

template <class Products, int Vectors>
inline constexpr int tallest_tile =
    widens<Products> && Vectors == panel_vectors ? 4 : tile_rows(Vectors);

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
    const ptrdiff_t run_bytes =
        (gemm.patches.run_length * sizeof(typename Products::Input) + word_bytes - 1) & -word_bytes;
    const ptrdiff_t* run = gemm.patches.runs;
    const ptrdiff_t* const runs_end = run + gemm.patches.run_count;
    Walk walk = {patches, 0, gemm.panel, upcoming, gemm.upcoming_step};
    if constexpr (by_matrix<Products>) transpose_pairs();
    do {
      walk.at = *run;
      const ptrdiff_t end = walk.at + run_bytes;
      if constexpr (sums_narrowly<Products>) {
        while (walk.at != end) add_narrow_block(walk, end);
      } else if constexpr (by_lane<Products> || by_matrix<Products>) {
        add_deeply(sums_, walk, end);
      } else {
        add_broadcasting(walk, end);
      }
    } while (++run != runs_end);
    ULNA_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) end_of_loop(sums_[i / Vectors][i % Vectors]);
    if constexpr (by_matrix<Products>) return transpose_pairs();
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
  static constexpr ptrdiff_t step_bytes =
      lanes_of_group<Products> * Vectors * Products::panel_vector_bytes;
  static constexpr bool fetches_upcoming = Vectors == panel_vectors && Rows > 1;

  /// How far a tile has come along the depth.
  struct Walk {
    const std::byte* const* patches;
    ptrdiff_t at;
    const std::byte* panel;
    const std::byte*& upcoming;
    ptrdiff_t upcoming_step;
  };

  /// One row waits on the weights alone. Asking for only some of the lines is slower than none.
  template <int Groups>
  static HWY_INLINE void fetch_own_weights(const std::byte* panel) {
    if constexpr (Rows == 1) {
      const std::byte* const ahead = panel + 1536;
      for_each_index<(Groups * step_bytes + 63) / 64>(
          [&](int line) ULNA_INLINE_LAMBDA { __builtin_prefetch(ahead + 64 * line); });
    }
  }

  HWY_INLINE void add_broadcasting(Walk& walk, ptrdiff_t end) {
    if constexpr (chains > 1) {
      while (walk.at + word_bytes * chains < end) {
        for_each_index<chains>([&](int chain) ULNA_INLINE_LAMBDA { step(walk, chain); });
      }
    }
    do {
      if constexpr (fetches_upcoming) {
        __builtin_prefetch(walk.upcoming, 0, 2);
        __builtin_prefetch(walk.upcoming + 64, 0, 2);
        walk.upcoming += walk.upcoming_step;
      }
      step(walk, 0);
    } while (walk.at != end);
  }

  HWY_INLINE void step(Walk& walk, int chain) {
    fetch_own_weights<1>(walk.panel);
    Word weights[Vectors];
    ULNA_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      weights[v] = Products::load_panel(walk.panel + v * Products::panel_vector_bytes);
    }
    ULNA_UNROLL
    for (int row = 0; row < Rows; ++row) {
      using Lane = std::conditional_t<Paired, double, typename Products::Lane>;
      Lane lane;
      __builtin_memcpy(&lane, walk.patches[row] + walk.at, sizeof lane);
      const Word input = hn::BitCast(tag, hn::Set(hn::ScalableTag<Lane>(), lane));
      ULNA_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        sums_[row + chain][v] = Products::dot(sums_[row + chain][v], input, weights[v]);
      }
    }
    walk.at += word_bytes;
    walk.panel += step_bytes;
  }

  HWY_INLINE void add_narrow_block(Walk& walk, ptrdiff_t end) {
    constexpr int columns = (Vectors + 1) / 2;
    constexpr ptrdiff_t most_bytes = Products::most_narrow_terms * sizeof(typename Products::Input);
    Word narrow[Rows * chains][columns];
    ULNA_UNROLL
    for (int i = 0; i < Rows * chains * columns; ++i)
      narrow[i / columns][i % columns] = hn::Zero(tag);
    add_deeply(narrow, walk, smaller(walk.at + most_bytes, end));
    ULNA_UNROLL
    for (int row = 0; row < Rows * chains; ++row) {
      ULNA_UNROLL
      for (int v = 0; v < Vectors; ++v)
        sums_[row][v] = sums_[row][v] + Products::widen(narrow[row][v / 2], v % 2);
    }
  }

  /// Takes several groups of the depth with one load of each row, and then those that are left.
  template <int Columns>
  static HWY_INLINE void add_deeply(Word (*sums)[Columns], Walk& walk, ptrdiff_t end) {
    constexpr int deepest = by_matrix<Products> || widens<Products> ? 2 : lanes;
    while (walk.at <= end - deepest * word_bytes) {
      if constexpr (fetches_upcoming) {
        __builtin_prefetch(walk.upcoming, 0, 2);
        walk.upcoming += smaller(deepest * walk.upcoming_step, 64);
      }
      deep_step<deepest>(sums, walk);
    }
    while (walk.at != end) deep_step<1>(sums, walk);
  }

  template <int Groups, int Columns>
  static HWY_INLINE void deep_step(Word (*sums)[Columns], Walk& walk) {
    fetch_own_weights<Groups>(walk.panel);
    if constexpr (by_matrix<Products>) {
      multiply_matrices<Groups>(sums, walk);
    } else {
      multiply_lanes<Groups>(sums, walk);
    }
    walk.at += Groups * word_bytes;
    walk.panel += Groups * step_bytes;
  }

  /// The weights for one lane of inputs and one column of sums.
  static HWY_INLINE Word load_column(const std::byte* panel, int lane, int column) {
    constexpr int64_t size = Products::panel_vector_bytes;
    if constexpr (sums_narrowly<Products>) {
      const std::byte* const from = panel + (lane * Vectors + 2 * column) * size;
      return 2 * column + 1 < Vectors ? load_first<2 * size>(tag, from)
                                      : load_first<size>(tag, from);
    } else {
      return Products::load_panel(panel + (lane * Vectors + column) * size);
    }
  }

  /// Weights are loaded between the multiplies, well before their use, as in-order cores need.
  template <int Groups, int Columns>
  static HWY_INLINE void multiply_lanes(Word (*sums)[Columns], const Walk& walk) {
    constexpr int count = Groups * lanes_of_group<Products> * Columns;
    constexpr int ahead = Rows == 1 ? 4 : 1;
    Word weights[count];
    const auto fetch = [&](int i) ULNA_INLINE_LAMBDA {
      if (i < count) weights[i] = load_column(walk.panel, i / Columns, i % Columns);
    };
    for_each_index<ahead>(fetch);
    Word inputs[Rows];
    ULNA_UNROLL
    for (int row = 0; row < Rows; ++row)
      inputs[row] = load_first<Groups * 4>(tag, walk.patches[row] + walk.at);

    for_each_index<count>([&](auto i) ULNA_INLINE_LAMBDA {
      constexpr int lane = i / Columns;
      constexpr int v = i % Columns;
      Word(*const chain)[Columns] = sums + lane % chains;
      [[maybe_unused]] Shorts products[Rows];
      ULNA_UNROLL
      for (int row = 0; row < Rows; ++row) {
        if constexpr (adds_later<Products>) {
          products[row] = Products::template multiply_lane<lane>(inputs[row], weights[i]);
        } else {
          chain[row][v] = Products::template dot_lane<lane>(chain[row][v], inputs[row], weights[i]);
        }
        if (row == 0) fetch(i + ahead);
      }
      if constexpr (adds_later<Products>) {
        ULNA_UNROLL
        for (int row = 0; row < Rows; ++row)
          chain[row][v] = Products::add(chain[row][v], products[row]);
      }
    });
  }

  /// A single row is paired with zeros, and so is a single group.
  template <int Groups>
  static HWY_INLINE void multiply_matrices(Word (*sums)[Vectors], const Walk& walk) {
    Word inputs[(Rows + 1) / 2];
    ULNA_UNROLL
    for (int row = 0; row < Rows; row += 2) {
      Word& pair = inputs[row / 2];
      pair = load_first<Groups * 4>(tag, walk.patches[row] + walk.at);
      if (row + 1 < Rows)
        pair = hn::ConcatLowerLower(
            tag, load_first<Groups * 4>(tag, walk.patches[row + 1] + walk.at), pair);
    }
    ULNA_UNROLL
    for (int i = 0; i < 2 * Vectors; ++i) {
      Word weights =
          Products::load_panel(walk.panel + i * Groups / 2 * Products::panel_vector_bytes);
      if constexpr (Groups == 1) {
        weights = i % 2 == 0 ? hn::InterleaveLower(tag, weights, hn::Zero(tag))
                             : hn::InterleaveUpper(tag, weights, hn::Zero(tag));
      }
      ULNA_UNROLL
      for (int row = 0; row < Rows; row += 2) {
        Word& sum = sums[row + i % 2][i / 2];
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
