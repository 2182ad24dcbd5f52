// Brings the weights of a crossed GEMM near one.
#pragma once

#include "backends/cpu/kernels/crossed.h"
#include "backends/cpu/kernels/functions.h"

namespace ulna::cpu::ULNA_ISA {

/// Of each three vectors of the depth, the first two are crossed. The third, and whatever the last
/// such chunk leaves, are multiplied plainly.
inline constexpr int64_t chunk = 3 * lanes;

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
    sum_ = sum_ + hn::Abs(x);
  }
  HWY_INLINE void add(const Size& other) {
    squares_ = squares_ + other.squares_;
    largest_ = hn::Max(largest_, other.largest_);
    sum_ = sum_ + other.sum_;
  }
  HWY_INLINE void join_lanes() {
    squares_ = hn::SumOfLanes(floats, squares_);
    largest_ = hn::MaxOfLanes(floats, largest_);
    sum_ = hn::SumOfLanes(floats, sum_);
  }

  HWY_INLINE auto is_zero() const { return hn::And(largest_ == splat(0), squares_ == splat(0)); }
  /// Not so with an infinity or a NaN, at the very ends of the range, or if a few of the `count`
  /// values outweigh the rest.
  HWY_INLINE auto is_ordinary(int64_t count) const {
    const auto in_range = hn::And(largest_ > splat(0x1p-110F), largest_ < splat(0x1p100F));
    const auto is_even = sum_ > largest_ * splat(static_cast<float>(larger(count / 64, 3)));
    return hn::Or(is_zero(), hn::And(in_range, is_even));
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
  Floats sum_ = splat(0);
};

inline int64_t width_of(const CrossedPanel& panel) { return (panel.channels + lanes - 1) & -lanes; }

inline void measure(const CrossedPanel& panel, float* sizes) {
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

inline void balance(CrossedPanel& panel, const float* input_scales) {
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
    Floats faint = splat(0);  // How many weights are next to nothing. One zero counts as all.
    for (int64_t k = 0; k < depth; ++k) {
      const Floats w = load(floats, row(k)) * factor;
      store(w, floats, row(k));
      if (input_scales[k] == 0) continue;
      const Floats worth =
          hn::IfThenElse(w == splat(0), splat(static_cast<float>(depth)), splat(1));
      faint = faint + hn::IfThenElseZero(hn::Abs(w) < splat(0x1p-10F), worth);
    }
    Floats products = splat(0);
    for (int64_t first = 0; first + chunk <= depth; first += chunk) {
      for (int64_t k = first; k < first + lanes; ++k)
        products = hn::MulAdd(load(floats, row(k)), load(floats, row(k + lanes)), products);
    }
    store(products, floats, panel.products + channel);
    store(size.inverse(factor), floats, panel.scales + channel);
    const auto is_spread =
        hn::Or(size.is_zero(), faint < splat(3 + static_cast<float>(depth) / 64));
    panel.is_spread &= hn::AllTrue(floats, hn::And(is_spread, size.is_ordinary(depth)));
  }
}

}  // namespace ulna::cpu::ULNA_ISA
