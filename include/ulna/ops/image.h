// Primitives that resample channels-last tensors. The result has the input's element type.
#pragma once

#include "ulna/op.h"
#include "ulna/ops/window.h"

namespace ulna::ops {

enum class PoolFn : uint8_t {
  max,
  average,  ///< Over the elements that are not padding.
};

/// Pools over one to three spatial axes. Padding takes no part, and no window may hold only
/// padding. A quantised average is Reduce's mean of the window.
struct ULNA_API Pool {
  PoolFn fn{};
  Dims kernel{};
  Window window{};

  static constexpr std::string_view name = "Pool";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const Pool&) const = default;
};

enum class ResizeMethod : uint8_t { nearest, linear };

/// Resizes [batch, height, width, channels], sampling where TensorFlow does.
///
/// Linear interpolation is a + (b - a) * fraction in float32, along the width and then the height.
/// On 8- and 16-bit integers it works on (stored value - zero point), and rounds half to even at
/// the end.
struct ULNA_API Resize {
  ResizeMethod method{};
  int64_t height = 0;
  int64_t width = 0;
  /// The first and last samples of the input and the output coincide.
  bool align_corners = false;
  /// Samples lie at the centres of pixels.
  bool half_pixel = false;

  static constexpr std::string_view name = "Resize";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const Resize&) const = default;
};

}  // namespace ulna::ops
