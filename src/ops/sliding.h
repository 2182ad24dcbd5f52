// The geometry that Conv, ConvTranspose and Pool share.
#pragma once

#include <cstdint>
#include <vector>

#include "ulna/ops/window.h"
#include "ulna/types.h"

namespace ulna::ops {

/// A kernel that slides over a channels-last tensor. A pixel is one index of the batch and spatial
/// axes, and pixels and kernel positions are numbered in row-major order.
class Sliding {
 public:
  enum class Direction : uint8_t { forward, transposed };

  /// A kernel position, and the input pixel under it.
  struct Tap {
    int64_t kernel = 0;
    int64_t pixel = 0;
  };

  /// Throws Error unless the window and kernel suit x.
  Sliding(const TensorType& x, const Dims& kernel, const Window& window,
          Direction direction = Direction::forward);

  Shape output_shape(int64_t channels) const;

  /// Throws Error if some forward window holds only padding.
  void require_no_empty_window() const;

  /// Replaces `taps` with those of an output pixel, less the ones on padding.
  void find_taps(int64_t output_pixel, std::vector<Tap>& taps) const;

 private:
  struct Axis {
    int64_t input = 0;
    int64_t output = 0;
    int64_t kernel = 0;
    int64_t stride = 0;
    int64_t dilation = 0;
    int64_t before = 0;
  };
  struct KernelRange {
    int64_t first = 0;
    int64_t end = 0;
  };

  /// The kernel positions that stay within the input's ends at one output index.
  KernelRange reach(const Axis& axis, int64_t index) const;
  void add_taps(size_t depth, const Dims& index, Tap outer, std::vector<Tap>& taps) const;

  int64_t batch_ = 0;
  std::vector<Axis> axes_;
  Direction direction_;
};

}  // namespace ulna::ops
