// A float GEMM for cores whose adders are separate from their multipliers, and would sit idle.
//
// Two products take one multiply and two additions if their factors are crossed:
//   x0 w0 + x1 w1 = (x0 + w1) (x1 + w0) - x0 x1 - w0 w1,
// where the last two terms are summed once for each pixel and once for each channel. Crossing two
// thirds of the depth keeps both kinds of unit busy. The sums round about as finely as plain ones
// only if inputs and weights are of one size, so powers of two first bring each pixel's inputs and
// each channel's weights near one.
#pragma once

#include "backends/cpu/kernels/kernels.h"

namespace ulna::cpu {

/// A panel of weights, two or three vectors wide, with arrays for its channels.
struct CrossedPanel {
  float* weights = nullptr;
  int64_t depth = 0;
  int64_t channels = 0;
  float* scales = nullptr;    ///< What restores a channel's results.
  float* products = nullptr;  ///< The sum of w0 w1.
  /// Whether every channel gives weight to every input. One that ignores some, as a mask or a
  /// filter bank does, would be blurred by them, so then the panel is multiplied in the plain way.
  bool is_spread = false;
};

struct CrossedKernels {
  ProductKernels layout;  ///< Of the panels. It has no kernels.

  /// Adds to `sizes`, a vector for each input, those of its weights relative to their channels.
  void (*measure)(const CrossedPanel&, float* sizes) = nullptr;
  /// Divides the weights by their input's scale, and completes the panel.
  void (*balance)(CrossedPanel&, const float* input_scales) = nullptr;

  size_t (*staged_bytes)(int64_t pixels, int64_t depth) = nullptr;
  /// Prepares the patches: scales them, and lays them out in tiles.
  void (*stage)(const Patches&, const float* input_scales, std::byte* staged) = nullptr;
  void (*gemm)(const SlabGemm&, const CrossedPanel&) = nullptr;
};

}  // namespace ulna::cpu
