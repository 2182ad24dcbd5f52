#pragma once

#include "backends/opencl/layers/layers.h"

namespace ulna::opencl {

/// A kernel that slides over the spatial axes between two channels-last shapes. With no axes, each
/// pixel has itself as its one tap.
struct Slide {
  Shape input{};
  Shape output{};
  Dims kernel{};
  ops::Window window{};
  bool transposed = false;

  /// Whether some tap may miss the input.
  bool is_padded() const;
  /// Defines what window.cl needs, and TAPS.
  void define(Kernel& target) const;
  Refusal refusal() const;
};

}  // namespace ulna::opencl
