#pragma once

#include <string>

#include "cli/options.h"

namespace ulna::cli {

/// How far a tensor is from the one that was expected.
struct Difference {
  std::string name;
  TensorType type;
  std::optional<Shape> expected_shape{};  ///< If it is another, in which case no elements match.
  int64_t beyond_tolerance = 0;           ///< How many elements are.
  double largest = 0;    ///< In stored values. It is infinite where only one is finite.
  int64_t position = 0;  ///< These three are of that element.
  double actual = 0;
  double expected = 0;
};

/// Throws Error unless the two have one dtype and shape.
Difference measure_difference(std::string name, TensorView actual, TensorView expected,
                              const Tolerance& tolerance);

}  // namespace ulna::cli
