#pragma once

#include <cstdint>

#include "ulna/export.h"
#include "ulna/types.h"

namespace ulna {

/// For a >= 0 and b > 0.
template <class T>
constexpr T ceil_div(T a, std::type_identity_t<T> b) {
  return (a + b - 1) / b;
}

template <class T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// Both ends are included.
struct IntegerRange {
  int64_t lowest = 0;
  int64_t highest = 0;
};

/// What an integer dtype holds; uint64 is cut to what int64 holds.
ULNA_API IntegerRange range_of(DType dtype);

}  // namespace ulna
