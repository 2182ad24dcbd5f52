// What the cases of single nodes share.
#pragma once

#include <limits>

#include "conformance/draft.h"

namespace ulna::test {

inline constexpr double epsilon = std::numeric_limits<float>::epsilon();

/// For a float32 sum of `count` terms whose partial sums stay near `size`. Rounding errors add up
/// like a random walk.
Tolerance sum_tolerance(int64_t count, double size = 1);

struct Geometry {
  Shape image;  ///< Without the channels.
  Dims kernel;
  ops::Window window;
};

enum class Slider : uint8_t { conv, transposed, pool };

Geometry any_geometry(Draft& d, Slider slider);

void expose_activated(Draft& d, Value y);

}  // namespace ulna::test
