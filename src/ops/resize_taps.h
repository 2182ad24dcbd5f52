#pragma once

#include <cstdint>

#include "ulna/ops/image.h"

namespace ulna::ops {

/// Where one output index samples an axis: `fraction` of the way from `low` to `high`.
/// Both lie inside the axis, and never fall as the index rises. Nearest sampling has them equal.
struct ResizeTap {
  int64_t low = 0;
  int64_t high = 0;
  float fraction = 0;
};

ResizeTap resize_tap(const Resize& op, int64_t index, int64_t input_length, int64_t output_length);

}  // namespace ulna::ops
