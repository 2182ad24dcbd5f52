// Primitives that compute each output element from the input elements at the same place.
//
// On quantised tensors, Unary and Binary dequantise their inputs, compute in float32, multiply by
// the float32 reciprocal of the result's scale, round half to even, add the zero point and clamp.
#pragma once

#include <optional>

#include "ulna/op.h"

namespace ulna::ops {

enum class UnaryFn : uint8_t {
  abs,
  neg,
  sign,
  clamp,  ///< To [alpha, beta]; either may be infinite.
  floor,
  ceil,
  round,  ///< Half to even.
  sqrt,
  rsqrt,
  exp,
  log,
  sin,
  cos,
  tanh,
  sigmoid,
  gelu,
  gelu_tanh,
  hard_swish,
  silu,        ///< x * sigmoid(x).
  elu,         ///< alpha * (exp(x) - 1) below zero.
  leaky_relu,  ///< alpha * x below zero.
  softplus,    ///< log(1 + exp(x)).
  erf,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  asinh,
  acosh,
  atanh,
  logical_not,
};

/// y = fn(x). Plain integers take abs, neg, sign and clamp.
struct ULNA_API Unary {
  UnaryFn fn{};
  float alpha = 0;
  float beta = 0;
  /// For a quantised input only. The default is the input's element type.
  std::optional<ElementType> result{};

  static constexpr std::string_view name = "Unary";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const Unary&) const = default;
};

enum class BinaryFn : uint8_t {
  add,
  sub,
  mul,
  div,  ///< Integers truncate.
  floor_div,
  floor_mod,
  mod,  ///< With the sign of a, as in C.
  pow,
  min,
  max,
  squared_difference,
  prelu,  ///< a * b where a is below zero, and a elsewhere.
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,  ///< Keeps the sign. Both shifts take a negative b as more than all the bits.
  equal,
  not_equal,
  less,
  less_equal,
  logical_and,
  logical_or,
};

/// y = fn(a, b), broadcast as in NumPy. Both inputs are quantised, or they share a plain dtype.
/// Plain integers wrap on overflow, and dividing one by zero is an Error. Comparisons give
/// booleans. Functions of bits take only plain integers.
struct ULNA_API Binary {
  BinaryFn fn{};
  /// For quantised inputs only. The default is the first input's element type.
  std::optional<ElementType> result{};

  static constexpr std::string_view name = "Binary";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const Binary&) const = default;
};

/// y = condition ? a : b, broadcast as in NumPy. `a` and `b` share an element type.
struct ULNA_API Select {
  static constexpr std::string_view name = "Select";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const Select&) const = default;
};

/// The same real values in another element type; either side may be quantised per channel.
///
/// To a quantised type: divides by the scale in float32, rounds half to even, adds the zero point
/// and clamps, with NaN as the lowest value. To a plain integer: floats truncate and saturate, with
/// NaN as zero, and integers wrap. To boolean: whether the value is not zero.
struct ULNA_API Convert {
  ElementType to{};

  static constexpr std::string_view name = "Convert";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const Convert&) const = default;
};

/// y = table[x - lowest value of x's dtype]. The inputs are an 8- or 16-bit integer tensor and a
/// vector with an entry for each of its values. The result has the table's element type.
struct ULNA_API Table {
  static constexpr std::string_view name = "Table";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const Table&) const = default;
};

/// Quantises each row of a float32 matrix [rows, n] to the range that it really spans, zero
/// included.
///
/// The outputs are q, int8 [rows, n] with scale 1 and zero point 0, then `scale` and `offset`,
/// float32 [rows, 1], such that x is about q * scale + offset.
struct ULNA_API DynamicQuantize {
  /// Spans [-127, 127] around an offset of zero, in place of [-128, 127].
  bool symmetric = false;

  static constexpr std::string_view name = "DynamicQuantize";
  std::vector<TensorType> infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const DynamicQuantize&) const = default;
};

}  // namespace ulna::ops
