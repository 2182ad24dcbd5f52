#pragma once

#include <limits>

#include "ops/elements.h"
#include "ops/quantized.h"
#include "ulna/ops/reduce.h"

namespace ulna::ops {

/// The arithmetic of Reduce and Pool: start from `identity`, `combine` each stored value in, and
/// `finish`. A quantised product is not among its functions.
template <class Wide>
class Reduction {
 public:
  Reduction(ReduceFn fn, const TensorType& x, MutableTensorView y)
      : fn_(fn),
        scale_(x.quantization.scale()),
        zero_point_(static_cast<Wide>(x.quantization.zero_point())),
        range_(range_of(y.type().dtype)),
        y_(y) {}

  Wide identity() const {
    if (adds() || fn_ == ReduceFn::product) return adds() ? 0 : 1;
    const bool highest = fn_ == ReduceFn::min;
    if constexpr (std::is_same_v<Wide, double>) {
      return highest ? INFINITY : -INFINITY;
    } else if constexpr (std::is_same_v<Wide, uint64_t>) {
      return highest ? std::numeric_limits<uint64_t>::max() : 0;
    } else {
      return highest ? range_.highest : range_.lowest;
    }
  }

  Wide combine(Wide total, Wide stored) const {
    if (adds()) return plus(total, minus(stored, zero_point_));
    if (fn_ == ReduceFn::product) return times(total, stored);
    return fn_ == ReduceFn::min ? smaller(total, stored) : larger(total, stored);
  }

  /// The stored value of the result, for the total of `count` elements.
  Wide finish(Wide total, int64_t count) const {
    const Quantization& result = y_.type().quantization;
    if constexpr (std::is_integral_v<Wide>) {
      if (result && adds()) {
        const double share = fn_ == ReduceFn::mean ? 1.0 / static_cast<double>(count) : 1.0;
        return static_cast<Wide>(requantize(static_cast<int64_t>(total),
                                            sum_multiplier(scale_, share, result.scale()),
                                            result.zero_point(), range_));
      }
      if (count == 0) return total;
    }
    return fn_ == ReduceFn::mean ? total / static_cast<Wide>(count) : total;
  }

 private:
  bool adds() const { return fn_ == ReduceFn::sum || fn_ == ReduceFn::mean; }

  ReduceFn fn_;
  float scale_;
  Wide zero_point_;
  IntegerRange range_;
  MutableTensorView y_;
};

}  // namespace ulna::ops
