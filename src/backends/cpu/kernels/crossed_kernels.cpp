// The tiles of the GEMM that crossed.h describes.
#include "backends/cpu/kernels/crossed_inputs.h"

namespace ulna::cpu::ULNA_ISA {
namespace {

/// Some chunks of a panel, which stay in L1 while all the tiles pass over them.
struct Slab {
  int64_t first = 0;  ///< These two are along the depth.
  int64_t end = 0;
  const std::byte* upcoming = nullptr;
  ptrdiff_t upcoming_step = 0;
  ptrdiff_t tile_floats = 0;
};

template <int Rows, int Vectors, bool Crosses>
class CrossedTile {
 public:
  /// Takes the staged rows from `first_row` on, for the pixels from `pixel` on.
  static HWY_NOINLINE void run(const SlabGemm& job, const CrossedPanel& panel, Slab& slab,
                               const TileHeader* header, int64_t first_row, int64_t pixel) {
    CrossedTile tile;
    float* const kept = job.sums + pixel * width;
    const auto start = [&](auto value) ULNA_INLINE_LAMBDA {
      ULNA_UNROLL
      for (int i = 0; i < Rows * chains * Vectors; ++i)
        tile.sums_[i / Vectors][i % Vectors] = i < Rows * Vectors ? value(i) : splat(0);
    };
    if (slab.first > 0) {
      start([&](int i) ULNA_INLINE_LAMBDA { return load(floats, kept + i * lanes); });
    } else {
      start([&](int i) ULNA_INLINE_LAMBDA {
        if (!Crosses) return splat(0);
        return splat(-header->products[i / Vectors]) -
               load(floats, panel.products + i % Vectors * lanes);
      });
    }
    tile.accumulate(panel.weights, as<float>(header + 1) + first_row * chunk, slab);
    if (slab.end == panel.depth) return tile.finish(job, panel, header->scales + first_row, pixel);
    ULNA_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i)
      store(tile.sums_[i / Vectors][i % Vectors], floats, kept + i * lanes);
  }

 private:
  /// A single row has too few sums to hide the latency, so each third has its own.
  static constexpr int chains = Rows == 1 ? 3 : 1;
  static constexpr int64_t width = Vectors * lanes;

  HWY_INLINE void accumulate(const float* weights, const float* x, Slab& slab) {
    const std::byte* upcoming = slab.upcoming;
    const ptrdiff_t upcoming_step = slab.upcoming_step;
    weights += slab.first * width;
    x += slab.first * tallest;
    const float* const next_tile = x + slab.tile_floats;
    int64_t left = slab.end - slab.first;
    for (; left >= chunk; left -= chunk, x += chunk_floats - lanes, weights += 2 * lanes * width) {
      // Every row reaches a new line at once, which the hardware does not foresee.
      const float* next = left > chunk ? x + chunk_floats : next_tile;
      for (const float* const end = x + lanes; x != end; ++x, weights += width) {
        if constexpr (Rows == 1) {
          ULNA_UNROLL
          for (int i = 0; i < 3 * Vectors; ++i) __builtin_prefetch(upcoming + i * vector_bytes);
          upcoming += 3 * Vectors * vector_bytes;
        } else {
          __builtin_prefetch(upcoming, 0, 2);
          __builtin_prefetch(upcoming + 64, 0, 2);
          upcoming += upcoming_step;
          __builtin_prefetch(next);
          next += chunk_floats / lanes;
        }
        step(x, weights);
      }
    }
    slab.upcoming = upcoming;
    for (; left > 0; --left, ++x, weights += width) multiply(x, weights, 0);
    ULNA_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) end_of_loop(sums_[i / Vectors][i % Vectors]);
    if constexpr (chains > 1) {
      ULNA_UNROLL
      for (int v = 0; v < Vectors; ++v) sums_[0][v] = sums_[0][v] + sums_[1][v] + sums_[2][v];
    }
  }

  HWY_INLINE void multiply(const float* x, const float* weights, int chain) {
    ULNA_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) {
      Floats& sum = sums_[i / Vectors + chain][i % Vectors];
      sum = hn::MulAdd(splat(x[i / Vectors * chunk]), load(floats, weights + i % Vectors * lanes),
                       sum);
    }
  }

  HWY_INLINE void step(const float* x, const float* weights) {
    if constexpr (!Crosses) {
      ULNA_UNROLL
      for (int i = 0; i < 3; ++i) multiply(x + i * lanes, weights + i * lanes * width, i % chains);
      return;
    }
    Floats w[3][Vectors];
    ULNA_UNROLL
    for (int i = 0; i < 3 * Vectors; ++i)
      w[i % 3][i / 3] = in_order::load(weights + (i % 3 * width + i / 3) * lanes);
    ULNA_UNROLL
    for (int row = 0; row < Rows; ++row) {
      const Floats x0 = in_order::splat(x + row * chunk);
      const Floats x1 = in_order::splat(x + row * chunk + lanes);
      ULNA_UNROLL
      for (int v = 0; v < Vectors; ++v)
        in_order::mul_add(sums_[row][v], in_order::add(x0, w[1][v]), in_order::add(x1, w[0][v]));
      const int other = (row + Rows / 2) % Rows;  // Its sums are not waiting for a multiply.
      const Floats x2 = in_order::splat(x + other * chunk + 2 * lanes);
      ULNA_UNROLL
      for (int v = 0; v < Vectors; ++v) in_order::mul_add(sums_[other][v], x2, w[2][v]);
    }
  }

  HWY_INLINE void finish(const Gemm& job, const CrossedPanel& panel, const float* row_scales,
                         int64_t pixel) {
    const float* const scales = panel.scales;
    const Encoder<float> encoder(job.encoding);
    ULNA_UNROLL
    for (int row = 0; row < Rows; ++row, ++pixel) {
      Floats values[Vectors];
      ULNA_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        values[v] =
            hn::MulAdd(sums_[row][v] * load(floats, scales + v * lanes), splat(row_scales[row]),
                       load(floats, as<float>(job.bias) + v * lanes));
      }
      encoder.store_sums<Vectors>(values, job, pixel);
    }
  }

  Floats sums_[Rows * chains][Vectors];
};

template <int Vectors>
void multiply_slab(const SlabGemm& job, const CrossedPanel& panel, Slab slab) {
  for_each_tile(job.patches.pixels, panel.depth, [&](size_t offset, int64_t first, int64_t height) {
    const auto* const header = as<TileHeader>(job.prepared + offset);
    const auto run = [&]<int Rows>() {
      (panel.is_spread && header->is_ordinary
           ? CrossedTile<Rows, Vectors, true>::run
           : CrossedTile<Rows, Vectors, false>::run)(job, panel, slab, header, 0, first);
    };
    if (height == 6) return run.template operator()<6>();
    if (height == 5) return run.template operator()<5>();
    if (height == 4) return run.template operator()<4>();
    for (int64_t row = 0; row < height; ++row) {
      slab.upcoming = as<std::byte>(panel.weights + (slab.first + chunk) * Vectors * lanes);
      CrossedTile<1, Vectors, false>::run(job, panel, slab, header, row, first + row);
    }
  });
}

void gemm(const SlabGemm& job, const CrossedPanel& panel) {
  const int64_t width = width_of(panel);
  const int64_t most = job.patches.pixels == 1
                           ? panel.depth
                           : larger(job.slab_bytes / (4 * width * chunk), 1) * chunk;
  for (Slab slab{.tile_floats = static_cast<ptrdiff_t>(tile_bytes(panel.depth) / 4)};
       slab.end < panel.depth;) {
    slab.first = slab.end;
    slab.end = panel.depth - slab.first < most + chunk ? panel.depth : slab.first + most;
    slab.upcoming = as<std::byte>(panel.weights + slab.end * width);
    slab.upcoming_step = job.streams ? job.upcoming_step : 0;
    width == 3 * lanes ? multiply_slab<3>(job, panel, slab) : multiply_slab<2>(job, panel, slab);
  }
}

}  // namespace

extern constexpr CrossedKernels crossed_kernels = {
    .layout = {.name = "crossed gemm f32",
               .weight_size = 4,
               .instructions = 0.78,
               .group = 1,
               .panel_group = 1,
               .panel_vectors = 3},
    .measure = measure,
    .balance = balance,
    .staged_bytes = staged_bytes,
    .stage = stage,
    .gemm = gemm,
};

}  // namespace ulna::cpu::ULNA_ISA
