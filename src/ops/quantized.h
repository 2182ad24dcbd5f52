// The one integer arithmetic. Every backend computes exactly these float32 operations, unfused.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/integers.h"
#include "ulna/types.h"

namespace ulna::ops {

inline float dequantize(int64_t stored, float scale, int32_t zero_point) {
  return static_cast<float>(static_cast<double>(stored) - zero_point) * scale;
}

/// Rounds half to even, adds the zero point and clamps. NaN gives the lowest value.
inline int64_t round_and_clamp(float steps, int32_t zero_point, IntegerRange range) {
  const double shifted = std::nearbyint(static_cast<double>(steps)) + zero_point;
  if (shifted >= static_cast<double>(range.highest)) return range.highest;
  return shifted > static_cast<double>(range.lowest) ? static_cast<int64_t>(shifted) : range.lowest;
}

/// What an exact sum is multiplied by, where one unit of it is worth a * b.
/// For a mean, b is 1.0 / count. For a float32 result, the result's scale is 1.
inline float sum_multiplier(double a, double b, double result_scale) {
  return static_cast<float>(a * b / result_scale);
}

inline int64_t requantize(int64_t sum, float multiplier, int32_t zero_point, IntegerRange range) {
  return round_and_clamp(static_cast<float>(sum) * multiplier, zero_point, range);
}

/// How DynamicQuantize treats one row: q = round_and_clamp(x * inverse_scale, zero_point, int8).
struct DynamicRange {
  float scale = 1;
  float inverse_scale = 1;
  int32_t zero_point = 0;

  float offset() const { return static_cast<float>(-zero_point) * scale; }
};

/// For a row whose elements, and zero, span [lowest, highest].
DynamicRange dynamic_range(float lowest, float highest, bool symmetric);

}  // namespace ulna::ops
