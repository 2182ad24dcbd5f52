#pragma once

#include <cmath>

namespace ulna::ops {

/// Keys' cubic convolution kernel: the weight of a pixel at `distance` from a sample.
template <class Real>
Real cubic_weight(Real distance, Real a) {
  const Real x = std::abs(distance);
  if (x <= 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * a : 0;
}

}  // namespace ulna::ops
