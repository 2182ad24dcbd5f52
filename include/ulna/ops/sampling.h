// Primitives that sample a channels-last tensor at places known only at run time. They take float32
// or float64, and count places in pixels, with the centre of the first at zero.
#pragma once

#include "ulna/op.h"

namespace ulna::ops {

enum class Interpolation : uint8_t {
  nearest,  ///< Half to even.
  linear,
  cubic,  ///< Keys' kernel, with a = -0.75.
};

/// What lies beyond the ends of an axis.
enum class Outside : uint8_t {
  zeros,
  edge,       ///< a a | a b c
  reflect,    ///< c b | a b c
  symmetric,  ///< b a | a b c
};

/// Samples x [batch, one to three spatial axes, channels] at places [batch, count, spatial axes],
/// and gives [batch, count, channels]. A place that is NaN samples zero.
struct ULNA_API GridSample {
  Interpolation interpolation = Interpolation::linear;
  Outside outside = Outside::zeros;

  static constexpr std::string_view name = "GridSample";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const GridSample&) const = default;
};

/// Cuts regions into bins, and averages linear samples over each bin. The inputs are x [batch,
/// height, width, channels], regions [n, 4] as (top, left, height, width), and the int64 index [n]
/// of each region's image. The result is [n, height, width, channels]. A sample that lies more than
/// a pixel outside the image is zero, and a nearer one takes the edge.
struct ULNA_API RoiAlign {
  int64_t height = 1;
  int64_t width = 1;
  /// Along each axis of a bin. With zero, it is the bin's length, rounded up.
  int64_t samples = 0;
  /// Takes the largest of the samples' weighted corners instead, as ONNX does.
  bool maximum = false;

  static constexpr std::string_view name = "RoiAlign";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const RoiAlign&) const = default;
};

}  // namespace ulna::ops
