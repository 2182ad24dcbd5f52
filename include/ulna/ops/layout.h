// Primitives that move elements and compute nothing. Only Bitcast takes a tensor that is quantised
// per channel; Builder's helpers carry such a quantisation across the others.
#pragma once

#include "ulna/op.h"

namespace ulna::ops {

/// The same elements in another shape.
struct ULNA_API Reshape {
  Shape shape{};

  static constexpr std::string_view name = "Reshape";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const Reshape&) const = default;
};

/// The same bytes as another type of the same size. Only booleans become booleans.
struct ULNA_API Bitcast {
  TensorType to{};

  static constexpr std::string_view name = "Bitcast";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const Bitcast&) const = default;
};

/// y[index] = flat x[offset + dot(index, strides)]: any slice, transpose, broadcast or reversal.
struct ULNA_API Copy {
  Shape shape{};
  Dims strides{};  ///< In elements; they may be zero or negative.
  int64_t offset = 0;

  static constexpr std::string_view name = "Copy";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const Copy&) const = default;
};

/// Joins one or more tensors of one element type along `axis`.
struct ULNA_API Concat {
  int axis = 0;

  static constexpr std::string_view name = "Concat";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const Concat&) const = default;
};

enum class PadMode : uint8_t {
  constant,
  reflect,    ///< Mirrors about the edge element: c b | a b c. At most length - 1.
  symmetric,  ///< Mirrors about the edge: b a | a b c. At most the length.
};

/// Grows each axis. The constant is an optional second input with one element, or else real zero.
struct ULNA_API Pad {
  Dims before{};
  Dims after{};
  PadMode mode = PadMode::constant;

  static constexpr std::string_view name = "Pad";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const Pad&) const = default;
};

}  // namespace ulna::ops
