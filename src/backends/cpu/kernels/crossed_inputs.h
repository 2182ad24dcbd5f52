// Brings the patches of a crossed GEMM near one, and lays them out in tiles.
#pragma once

#include "backends/cpu/kernels/crossed_weights.h"
#include "backends/cpu/kernels/tile_sums.h"

namespace ulna::cpu::ULNA_ISA {

inline constexpr int64_t tallest = 6;  ///< Of a tile.

/// A staged tile. Its inputs follow, as [chunk][row][input].
struct alignas(vector_bytes) TileHeader {
  float products[tallest];  ///< The sum of x0 x1.
  float scales[tallest];
  bool is_ordinary;
};
inline constexpr int64_t chunk_floats = tallest * chunk;

inline size_t tile_bytes(int64_t depth) {
  return sizeof(TileHeader) + (depth + chunk - 1) / chunk * chunk_floats * sizeof(float);
}

/// After the tiles comes room for one patch, in which its runs are joined.
inline size_t staged_bytes(int64_t pixels, int64_t depth) {
  return (pixels + tallest - 1) / tallest * tile_bytes(depth) +
         (depth + chunk) / lanes * vector_bytes;
}

/// Calls `body(tile's offset, first pixel, height)`. Even heights leave no tile too low to cross.
template <class Body>
HWY_INLINE void for_each_tile(int64_t pixels, int64_t depth, const Body& body) {
  const int64_t tiles = (pixels + tallest - 1) / tallest;
  const int64_t lower = pixels / tiles;
  const int64_t taller_tiles = pixels - lower * tiles;
  const size_t step = tile_bytes(depth);
  for (int64_t tile = 0; tile < tiles; ++tile)
    body(tile * step, tile * lower + smaller(tile, taller_tiles), lower + (tile < taller_tiles));
}

/// Copies a patch to its row of a tile, times the inputs' scales.
HWY_INLINE Size copy_patch(const float* patch, const float* input_scales, int64_t depth,
                           float* to) {
  Size sizes[3];  // Three sums at once hide their latency.
  for_each_step<chunk>(depth, [&](int64_t first, auto count) ULNA_INLINE_LAMBDA {
    ULNA_UNROLL
    for (int64_t at = 0; at < chunk; at += lanes) {
      const Floats x = load(floats, patch + first + at, count - at) *
                       load(floats, input_scales + first + at, count - at);
      sizes[at / lanes].add(x);
      store(x, floats, to + at);
    }
    to += chunk_floats;
  });
  sizes[0].add(sizes[1]);
  sizes[0].add(sizes[2]);
  sizes[0].join_lanes();
  return sizes[0];
}

/// Scales a tile's row, and returns its sum of x0 x1.
HWY_INLINE float scale_row(float* row, Floats factor, int64_t depth) {
  Floats products = splat(0);
  for (int64_t left = depth; left > 0; left -= chunk, row += chunk_floats) {
    Floats x[3];
    ULNA_UNROLL
    for (int v = 0; v < 3; ++v) {
      x[v] = load(floats, row + v * lanes) * factor;
      store(x[v], floats, row + v * lanes);
    }
    if (left >= chunk) products = hn::MulAdd(x[0], x[1], products);
  }
  return hn::GetLane(hn::SumOfLanes(floats, products));
}

inline void stage(const Patches& patches, const float* input_scales, std::byte* staged) {
  const int64_t length = patches.run_length;
  const int64_t depth = patches.run_count * length;
  auto* const joined =
      as<float>(staged + (patches.pixels + tallest - 1) / tallest * tile_bytes(depth));
  PatchCursor cursor(patches);
  const auto next_patch = [&]() -> const float* {
    const std::byte* patch = nullptr;
    cursor.take<1>(&patch);
    if (patches.run_count == 1) return as<float>(patch + patches.runs[0]);
    for (int64_t run = 0; run < patches.run_count; ++run) {
      const auto* const from = as<float>(patch + patches.runs[run]);
      for_each_step<lanes>(length, [&](int64_t at, auto count) ULNA_INLINE_LAMBDA {
        store(load(floats, from + at, count), floats, joined + run * length + at);
      });
    }
    return joined;
  };
  for_each_tile(patches.pixels, depth, [&](size_t offset, int64_t /*first*/, int64_t height) {
    auto* const header = as<TileHeader>(staged + offset);
    auto* const rows = as<float>(header + 1);
    Floats factors[tallest];
    header->is_ordinary = true;
    for (int64_t row = 0; row < height; ++row) {
      const Size size = copy_patch(next_patch(), input_scales, depth, rows + row * chunk);
      factors[row] = size.factor(depth);
      header->scales[row] = hn::GetLane(size.inverse(factors[row]));
      header->is_ordinary &= hn::AllTrue(floats, size.is_ordinary(depth));
    }
    for (int64_t row = 0; row < height; ++row)
      header->products[row] = scale_row(rows + row * chunk, factors[row], depth);
  });
}

}  // namespace ulna::cpu::ULNA_ISA
