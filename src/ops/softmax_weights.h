// Quantised softmax. Each element weighs softmax_weight(the row's largest stored value - its own),
// the weights are summed exactly, and the result is requantize(weight, softmax_multiplier(sum)).
// Its logarithm is -distance * scale * beta - log(sum / softmax_unit) in double, stored as by
// Unary.
#pragma once

#include <cstdint>

#include "ops/quantized.h"

namespace ulna::ops {

inline constexpr int32_t softmax_unit = 1 << 30;

/// exp(-distance * scale * beta) in units of 1 / softmax_unit, rounded. Beta is not negative.
int32_t softmax_weight(int64_t distance, float scale, float beta);

inline float softmax_multiplier(int64_t sum_of_weights, float result_scale) {
  return sum_multiplier(1, 1 / static_cast<double>(sum_of_weights), result_scale);
}

}  // namespace ulna::ops
