#include "backends/cpu/kernels/crossed.h"
#include "backends/cpu/kernels/functions.h"
#include "backends/cpu/kernels/tile_sums.h"

namespace ulna::cpu::ULNA_ISA {
namespace {

/// Of each three vectors of the depth, the first two are crossed. The third, and whatever the last
/// such chunk leaves, are multiplied plainly.
constexpr int64_t chunk = 3 * lanes;
constexpr int64_t tallest = 6;  ///< Of a tile.

/// The power of two that brings a size within a factor of about 1.4 of one, or else one.
HWY_INLINE Floats normalizer(Floats size) {
  const Ints exponent = hn::BitCast(ints, size * splat(1.41421356F)) & hn::Set(ints, 0x7f800000);
  const Floats factor = hn::BitCast(floats, hn::Set(ints, 0x7f000000) - exponent);
  return hn::IfThenElse(hn::And(size > splat(0x1p-120F), size < splat(0x1p120F)), factor, splat(1));
}

/// Finds the root mean square of what it is shown, or the largest where squares leave the range.
class Size {
 public:
  HWY_INLINE void add(Floats x) {
    squares_ = hn::MulAdd(x, x, squares_);
    largest_ = hn::Max(largest_, hn::Abs(x));
  }
  HWY_INLINE void add(const Size& other) {
    squares_ = squares_ + other.squares_;
    largest_ = hn::Max(largest_, other.largest_);
  }
  HWY_INLINE void join_lanes() {
    squares_ = hn::SumOfLanes(floats, squares_);
    largest_ = hn::MaxOfLanes(floats, largest_);
  }

  HWY_INLINE auto is_zero() const { return hn::And(largest_ == splat(0), squares_ == splat(0)); }
  /// Not so with an infinity or a NaN, or at the very ends of the range.
  HWY_INLINE auto is_ordinary() const {
    const auto in_range = hn::And(largest_ > splat(0x1p-110F), largest_ < splat(0x1p110F));
    return hn::Or(is_zero(), hn::AndNot(hn::IsNaN(squares_), in_range));
  }
  HWY_INLINE Floats factor(int64_t count) const {
    const auto in_range = hn::And(largest_ > splat(0x1p-50F), largest_ < splat(0x1p50F));
    const Floats mean = squares_ * splat(1 / static_cast<float>(count));
    return normalizer(hn::IfThenElse(in_range, hn::Sqrt(mean), largest_));
  }
  /// It is zero for zeros, so that their results are exact.
  HWY_INLINE Floats inverse(Floats factor) const {
    return hn::IfThenZeroElse(is_zero(), splat(1) / factor);
  }

 private:
  Floats squares_ = splat(0);
  Floats largest_ = splat(0);
};

int64_t width_of(const CrossedPanel& panel) { return (panel.channels + lanes - 1) & -lanes; }

void measure(const CrossedPanel& panel, float* sizes) {
  const int64_t width = width_of(panel);
  const int64_t depth = panel.depth;
  for (const float* weights = panel.weights; weights < panel.weights + width; weights += lanes) {
    Size size;
    for (int64_t k = 0; k < depth; ++k) size.add(load(floats, weights + k * width));
    const Floats factor = size.factor(depth);
    for (int64_t k = 0; k < depth; ++k) {
      const Floats w = load(floats, weights + k * width) * factor;
      store(hn::Abs(w) + load(floats, sizes + k * lanes), floats, sizes + k * lanes);
    }
  }
}

void balance(CrossedPanel& panel, const float* input_scales) {
  const int64_t width = width_of(panel);
  const int64_t depth = panel.depth;
  panel.is_spread = true;
  for (int64_t channel = 0; channel < width; channel += lanes) {
    const auto row = [first = panel.weights + channel, width](int64_t k) {
      return first + k * width;
    };
    Size size;
    for (int64_t k = 0; k < depth; ++k) {
      const Floats w = load(floats, row(k)) * splat(input_scales[k] == 0 ? 0 : 1 / input_scales[k]);
      size.add(w);
      store(w, floats, row(k));
    }
    const Floats factor = size.factor(depth);
    Floats magnitudes = splat(0);
    for (int64_t k = 0; k < depth; ++k) {
      const Floats w = load(floats, row(k)) * factor;
      magnitudes = magnitudes + hn::Abs(w);
      store(w, floats, row(k));
    }
    Floats products = splat(0);
    for (int64_t first = 0; first + chunk <= depth; first += chunk) {
      for (int64_t k = first; k < first + lanes; ++k)
        products = hn::MulAdd(load(floats, row(k)), load(floats, row(k + lanes)), products);
    }
    store(products, floats, panel.products + channel);
    store(size.inverse(factor), floats, panel.scales + channel);
    const auto is_spread =
        hn::Or(size.is_zero(), magnitudes > splat(static_cast<float>(depth) / 4));
    panel.is_spread &= hn::AllTrue(floats, hn::And(is_spread, size.is_ordinary()));
  }
}

/// A staged tile. Its inputs follow, as [chunk][row][input].
struct alignas(vector_bytes) TileHeader {
  float products[tallest];  ///< The sum of x0 x1.
  float scales[tallest];
  bool is_ordinary;
};
constexpr int64_t chunk_floats = tallest * chunk;

size_t tile_bytes(int64_t depth) {
  return sizeof(TileHeader) + (depth + chunk - 1) / chunk * chunk_floats * sizeof(float);
}

/// After the tiles comes room for one patch, in which its runs are joined.
size_t staged_bytes(int64_t pixels, int64_t depth) {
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

void stage(const Patches& patches, const float* input_scales, std::byte* staged) {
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
      header->is_ordinary &= hn::AllTrue(floats, size.is_ordinary());
    }
    for (int64_t row = 0; row < height; ++row)
      header->products[row] = scale_row(rows + row * chunk, factors[row], depth);
  });
}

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
