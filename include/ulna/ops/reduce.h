// Primitives that combine the elements along axes. Axes count from zero, and are never negative.
#pragma once

#include <optional>

#include "ulna/op.h"

namespace ulna::ops {

enum class ReduceFn : uint8_t { sum, mean, product, min, max };

/// Reduces `axes`, which rise strictly, to length one. On booleans, min is "all" and max is "any".
/// A quantised sum or mean adds (x - zero point) exactly, and requantises once.
struct ULNA_API Reduce {
  ReduceFn fn{};
  Dims axes{};
  /// For a quantised sum, mean or product only. The default is the input's element type.
  std::optional<ElementType> result{};

  static constexpr std::string_view name = "Reduce";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const Reduce&) const = default;
};

/// The index of the first largest or smallest element along `axis`, which is kept with length one.
/// NaN counts as both.
struct ULNA_API ArgReduce {
  ReduceFn fn = ReduceFn::max;  ///< min or max.
  int axis = 0;
  DType index_dtype = DType::int32;  ///< int32 or int64.

  static constexpr std::string_view name = "ArgReduce";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const ArgReduce&) const = default;
};

/// The running sum or product of plain numbers along `axis`.
struct ULNA_API Scan {
  ReduceFn fn = ReduceFn::sum;  ///< sum or product.
  int axis = 0;
  bool exclusive = false;  ///< Each result leaves out the element at its own place.
  bool reverse = false;

  static constexpr std::string_view name = "Scan";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const Scan&) const = default;
};

/// exp(beta * x) over its sum along the last axis, or the logarithm of that.
struct ULNA_API Softmax {
  float beta = 1;  ///< Finite, and not negative.
  bool log = false;
  /// For a quantised input only. The default is the input's element type.
  std::optional<ElementType> result{};

  static constexpr std::string_view name = "Softmax";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const Softmax&) const = default;
};

}  // namespace ulna::ops
