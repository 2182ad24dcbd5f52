// Sums of products. Each primitive takes an input, weights and an optional bias vector.
//
// Floats: all three share a dtype, which is the result's.
//
// Integers: the input and weights are 8- or 16-bit, and the weights may be quantised per output
// channel. The bias is int32 or int64, in units of input scale * weight scale. The sum of
// (x - zero point) * (w - zero point) and the bias is exact. `result` then says what becomes of it:
// a quantised type requantises it, float32 gives its real value, and plain int32 gives the sum
// itself, wrapped. The default is the input's element type.
#pragma once

#include <optional>

#include "ulna/op.h"
#include "ulna/ops/window.h"

namespace ulna::ops {

/// Convolution over one to three spatial axes. Padding is real zero.
/// x: [batch, spatial..., channels]; weights: [outputs, kernel..., channels / groups].
struct ULNA_API Conv {
  Window window{};
  int64_t groups = 1;
  std::optional<ElementType> result{};

  static constexpr std::string_view name = "Conv";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const Conv&) const = default;
};

/// Transposed convolution, with Conv's layouts: input i and tap k add to output
/// i * stride + k * dilation - pad_before. Padding crops the output, and extends it if negative.
struct ULNA_API ConvTranspose {
  Window window{};
  int64_t groups = 1;
  std::optional<ElementType> result{};

  static constexpr std::string_view name = "ConvTranspose";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const ConvTranspose&) const = default;
};

/// [..., m, k] times [..., k, n], with the leading axes broadcast as in NumPy.
struct ULNA_API MatMul {
  /// The second input is [..., n, k].
  bool transpose_b = false;
  std::optional<ElementType> result{};

  static constexpr std::string_view name = "MatMul";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const MatMul&) const = default;
};

}  // namespace ulna::ops
