// Weights that are stored in a few bits each, with a scale for each block of them.
#pragma once

#include "ulna/op.h"

namespace ulna::ops {

/// The float32 matrix of (q - zero_point) * scale. The inputs are uint8 data, in which each byte
/// holds its first q in its low bits, then a float32 matrix with a scale for each block, then
/// float32 zero points: a matrix like the scales, or a scalar.
///
/// On constants it folds to a recipe. A backend that finds one as the weights of a MatMul may keep
/// them packed.
struct ULNA_API DequantizeBlocks {
  Shape shape{};
  /// The rows and columns of a block. The last blocks may be cut short.
  Dims block{};
  /// Element [i, j] is q number i * row_step + j.
  int64_t row_step = 0;
  int bits = 4;  ///< 2, 4 or 8.
  bool is_signed = false;

  /// The q of one element.
  int32_t stored(const uint8_t* data, int64_t row, int64_t column) const {
    const int64_t bit = (row * row_step + column) * bits;
    const int32_t field = (data[bit / 8] >> (bit % 8)) & ((1 << bits) - 1);
    const int32_t sign = is_signed ? 1 << (bits - 1) : 0;
    return (field ^ sign) - sign;
  }

  static constexpr std::string_view name = "DequantizeBlocks";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const DequantizeBlocks&) const = default;
};

}  // namespace ulna::ops
