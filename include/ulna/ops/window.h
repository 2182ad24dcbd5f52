#pragma once

#include "ulna/dims.h"

namespace ulna::ops {

/// How a kernel slides over the spatial axes of a channels-last tensor [batch, spatial...,
/// channels]. Each field has one value per spatial axis, or is empty for steps of one and no
/// padding. Strides and dilations are at most 2^24.
struct Window {
  Dims strides{};
  Dims dilations{};
  Dims pad_before{};
  Dims pad_after{};

  int64_t stride(int axis) const { return strides.empty() ? 1 : strides[axis]; }
  int64_t dilation(int axis) const { return dilations.empty() ? 1 : dilations[axis]; }
  int64_t before(int axis) const { return pad_before.empty() ? 0 : pad_before[axis]; }
  int64_t after(int axis) const { return pad_after.empty() ? 0 : pad_after[axis]; }

  bool operator==(const Window&) const = default;
};

}  // namespace ulna::ops
