// Access to elements of any dtype. Evaluation reads a chunk of them as one of three wide types,
// double, int64_t or uint64_t, so that it is compiled three times and dispatches once a chunk.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "ulna/tensor.h"

namespace ulna::ops {

inline constexpr int64_t chunk_length = 256;
template <class T>
using Chunk = std::array<T, chunk_length>;

/// The `count` flat positions first, first + step, ...
struct Run {
  int64_t first = 0;
  int64_t count = 0;
  int64_t step = 1;

  int64_t at(int64_t index) const { return first + index * step; }
};

/// Reads stored values.
template <class Wide>
void load(TensorView x, Run run, Wide* values);

/// Writes stored values, converting as Convert does between plain types.
template <class Wide>
void store(const Wide* values, MutableTensorView y, Run run);

template <class Wide>
Wide load_one(TensorView x, int64_t position) {
  Wide value{};
  load(x, {position, 1}, &value);
  return value;
}

template <class Wide>
void store_one(Wide value, MutableTensorView y, int64_t position) {
  store(&value, y, {position, 1});
}

/// As load, but dequantises a tensor that has one scale.
void load_real(TensorView x, Run run, double* values);

/// As store, but quantises as Unary and Binary do. The run is at most a chunk long.
void store_real(const double* values, MutableTensorView y, Run run);

/// Calls `body` with a zero of the wide type that holds every value of the dtype.
template <class Body>
void with_wide_type(DType dtype, const Body& body) {
  if (is_float(dtype) || (is_coded(dtype) && !is_coded_integer(dtype))) return body(double{});
  if (dtype == DType::uint64) return body(uint64_t{});
  body(int64_t{});
}

/// Calls `body` with each piece of `run`, none longer than a chunk.
template <class Body>
void for_each_chunk(Run run, const Body& body) {
  for (int64_t done = 0; done < run.count; done += chunk_length) {
    body(Run{run.at(done), std::min(chunk_length, run.count - done), run.step});
  }
}

/// Calls `body` with the stored values of `run`, in order.
template <class Wide, class Body>
void for_each_value(TensorView x, Run run, const Body& body) {
  for_each_chunk(run, [&](Run piece) {
    Chunk<Wide> values;
    load(x, piece, values.data());
    for (int64_t i = 0; i < piece.count; ++i) body(values[i]);
  });
}

// Arithmetic on the wide types. Integers wrap, and NaN spreads.

template <class Wide>
using Wrapping = std::conditional_t<std::is_integral_v<Wide>, uint64_t, Wide>;

template <class Wide>
Wide plus(Wide a, Wide b) {
  return static_cast<Wide>(static_cast<Wrapping<Wide>>(a) + static_cast<Wrapping<Wide>>(b));
}

template <class Wide>
Wide minus(Wide a, Wide b) {
  return static_cast<Wide>(static_cast<Wrapping<Wide>>(a) - static_cast<Wrapping<Wide>>(b));
}

template <class Wide>
Wide times(Wide a, Wide b) {
  return static_cast<Wide>(static_cast<Wrapping<Wide>>(a) * static_cast<Wrapping<Wide>>(b));
}

template <class Wide>
bool is_nan(Wide value) {
  if constexpr (std::is_integral_v<Wide>) {
    return false;
  } else {
    return std::isnan(value);
  }
}

/// a > b, with NaN above every number.
template <class Wide>
bool above(Wide a, Wide b) {
  return a > b || (is_nan(a) && !is_nan(b));
}

/// a < b, with NaN below every number.
template <class Wide>
bool below(Wide a, Wide b) {
  return a < b || (is_nan(a) && !is_nan(b));
}

template <class Wide>
Wide larger(Wide a, Wide b) {
  return above(b, a) ? b : a;
}

template <class Wide>
Wide smaller(Wide a, Wide b) {
  return below(b, a) ? b : a;
}

/// Truncates, and saturates where the integer type ends. NaN gives zero.
template <class Integer>
Integer saturate(double value) {
  using Limits = std::numeric_limits<Integer>;
  if (value >= static_cast<double>(Limits::max())) return Limits::max();
  if (value <= static_cast<double>(Limits::lowest())) return Limits::lowest();
  return std::isnan(value) ? 0 : static_cast<Integer>(value);
}

/// Copies `count` elements, from x's position `from` on to y's position `to` on.
inline void copy_elements(TensorView x, int64_t from, MutableTensorView y, int64_t to,
                          int64_t count) {
  const auto size = static_cast<int64_t>(size_of(y.type().dtype));
  std::copy_n(x.bytes() + from * size, count * size, y.bytes() + to * size);
}

}  // namespace ulna::ops
