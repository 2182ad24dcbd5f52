// A float GEMM that skips the inputs that are zero, as about half are after a ReLU.
//
// Pixels have their zeros in different places, so a tile is one pixel by several panels, and each
// multiply loads its weights. A slab of the weights stays in L1 while all the pixels pass over it.
#pragma once

#include "backends/cpu/kernels/tile_sums.h"

namespace ulna::cpu::ULNA_ISA {

/// Narrower vectors come with cores that cannot load an operand for each multiply.
inline constexpr bool skips_zeros = lanes >= 8;

inline int64_t mark_nonzeros(const Patches& patches, uint64_t* marks) {
  const int64_t pixels = patches.pixels;
  const int64_t length = patches.run_length;
  PatchCursor cursor(patches);
  int64_t total = 0;
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    const std::byte* patch = nullptr;
    cursor.take<1>(&patch);
    uint64_t* word = marks + pixel;
    for (int64_t run = 0; run < patches.run_count; ++run) {
      const auto* const from = as<int32_t>(patch + patches.runs[run]);
      for_each_step<marks_per_word>(length, [&](int64_t at, auto count) ULNA_INLINE_LAMBDA {
        uint64_t bits = 0;
        ULNA_UNROLL
        for (int64_t next = 0; next < marks_per_word; next += lanes) {
          uint8_t some[8] = {};
          const Ints inputs = load(ints, from + at + next, count - next);
          hn::StoreMaskBits(ints, inputs != hn::Zero(ints), some);
          uint16_t joined = 0;
          __builtin_memcpy(&joined, some, lanes / 8);
          bits |= uint64_t{joined} << next;
        }
        total += __builtin_popcountll(bits);
        *word = bits;
        word += pixels;
      });
    }
  }
  return total;
}

template <int Vectors>
class SparseTile {
 public:
  static HWY_NOINLINE void run(const SlabGemm& job) {
    const int64_t length = job.patches.run_length;
    const int64_t depth = job.patches.run_count * length;
    const int64_t most = Vectors * vector_bytes * marks_per_word > job.slab_bytes
                             ? marks_per_word / 2
                             : marks_per_word;
    Slab slab{.marks = as<uint64_t>(job.prepared)};
    for (int64_t run = 0; run < job.patches.run_count; ++run) {
      for (int64_t at = 0; at < length; at += most) {
        slab.row = run * length + at;
        slab.rows = smaller(most, length - at);
        slab.input = job.patches.runs[run] + at * 4;
        slab.first_mark = at % marks_per_word;
        slab.row + slab.rows < depth ? pass<false>(job, slab) : pass<true>(job, slab);
        if (slab.first_mark + most == marks_per_word || at + most >= length)
          slab.marks += job.patches.pixels;
      }
    }
  }

 private:
  static constexpr int panels = (Vectors + panel_vectors - 1) / panel_vectors;
  /// The bytes in one row of a panel.
  static constexpr ptrdiff_t row_bytes(int panel) {
    return (panel + 1 < panels ? panel_vectors : Vectors - panel * panel_vectors) * vector_bytes;
  }

  /// Some rows of the weights, and where a patch has their inputs.
  struct Slab {
    int64_t row = 0;
    int64_t rows = 0;
    ptrdiff_t input = 0;
    const uint64_t* marks = nullptr;
    int64_t first_mark = 0;
  };

  template <bool Last>
  static HWY_INLINE void pass(const SlabGemm& job, const Slab slab) {
    const int64_t pixels = job.patches.pixels;
    const ptrdiff_t panel_bytes =
        job.patches.run_count * job.patches.run_length * panel_vectors * vector_bytes;
    const std::byte* weights[panels];
    ULNA_UNROLL
    for (int p = 0; p < panels; ++p)
      weights[p] = job.panel + p * panel_bytes + slab.row * row_bytes(p);

    // Each pixel fetches its share of the next slab, which after the last is in the next panels.
    const std::byte* upcoming = Last ? job.upcoming : weights[0] + slab.rows * row_bytes(0);
    const ptrdiff_t share = job.streams && upcoming ? slab.rows * row_bytes(0) / pixels + 1 : 0;

    const uint64_t wanted = ~uint64_t{0} >> (marks_per_word - slab.rows);
    const auto* start = slab.row == 0 ? as<float>(job.bias) : job.sums;
    const ptrdiff_t start_step = slab.row == 0 ? 0 : Vectors * lanes;
    float* kept = job.sums;
    const Encoder<float> encoder(job.encoding);
    PatchCursor cursor(job.patches);
    for (int64_t pixel = 0; pixel < pixels; ++pixel, start += start_step) {
      for (ptrdiff_t at = 0; at < share; at += 64) {
        ULNA_UNROLL
        for (int p = 0; p < panels; ++p) __builtin_prefetch(upcoming + p * panel_bytes + at, 0, 2);
      }
      upcoming += share;
      const std::byte* patch = nullptr;
      cursor.take<1>(&patch);
      Floats sums[Vectors];
      ULNA_UNROLL
      for (int v = 0; v < Vectors; ++v) sums[v] = load(floats, start + v * lanes);
      accumulate(as<float>(patch + slab.input), slab.marks[pixel] >> slab.first_mark & wanted,
                 weights, sums);
      if constexpr (Last) {
        encoder.store_sums<Vectors>(sums, job, pixel);
      } else {
        ULNA_UNROLL
        for (int v = 0; v < Vectors; ++v, kept += lanes) store(sums[v], floats, kept);
      }
    }
  }

  static HWY_INLINE void accumulate(const float* inputs, uint64_t marks,
                                    const std::byte* const* weights, Floats* sums) {
    for (; marks != 0; marks &= marks - 1) {
      const int64_t row = __builtin_ctzll(marks);
      const Floats input = hn::Set(floats, inputs[row]);
      ULNA_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        const int p = v / panel_vectors;
        const std::byte* from = weights[p] + row * row_bytes(p) + v % panel_vectors * vector_bytes;
        sums[v] = hn::MulAdd(input, load(floats, from), sums[v]);
      }
    }
  }
};

template <int Vectors = most_sparse_vectors>
void sparse_gemm(const SlabGemm& job) {
  if constexpr (Vectors > fewest_sparse_vectors) {
    if (job.channels <= (Vectors - 1) * lanes) return sparse_gemm<Vectors - 1>(job);
  }
  if constexpr (skips_zeros) SparseTile<Vectors>::run(job);
}

}  // namespace ulna::cpu::ULNA_ISA
