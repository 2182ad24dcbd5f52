#include "cli/difference.h"

#include <cmath>

#include "cli/numbers.h"
#include "core/text.h"

namespace ulna::cli {
namespace {

/// A complex number is two values.
Tensor stored_values(TensorView view) {
  const bool is_complex = view.type().dtype == DType::complex64;
  const Tensor flat({is_complex ? DType::float32 : view.type().dtype,
                     {view.type().elements() * (is_complex ? 2 : 1)}},
                    view.bytes());
  return convert(flat, {DType::float64});
}

/// In stored values.
double allowance(const TensorType& type, std::span<const double> expected,
                 const Tolerance& tolerance) {
  if (type.quantization) return tolerance.steps;
  if (!is_float(type.dtype) && type.dtype != DType::complex64) return 0;
  double largest = 0;
  for (const double value : expected) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  const bool is_half = size_of(type.dtype) == 2;
  return largest * tolerance.fraction.value_or(is_half ? 2e-2 : 1e-3);
}

double distance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) : INFINITY;
}

}  // namespace

Difference measure_difference(std::string name, TensorView actual, TensorView expected,
                              const Tolerance& tolerance) {
  const TensorType& type = actual.type();
  require(type.dtype == expected.type().dtype && type.shape == expected.shape(),
          "'{}' is {}{}, but is expected to be {}{}", name, type.dtype, type.shape,
          expected.type().dtype, expected.shape());
  const Tensor wide_actual = stored_values(actual);
  const Tensor wide_expected = stored_values(expected);
  const std::span<const double> got = wide_actual.values<double>();
  const std::span<const double> wanted = wide_expected.values<double>();
  const double allowed = allowance(type, wanted, tolerance);
  const bool outgrows_double = type.dtype == DType::int64 || type.dtype == DType::uint64;

  Difference difference{std::move(name), type};
  for (int64_t i = 0; i < std::ssize(got); ++i) {
    double apart = distance(got[i], wanted[i]);
    if (outgrows_double && actual.data<uint64_t>()[i] != expected.data<uint64_t>()[i])
      apart = std::max(apart, 1.0);
    if (apart > allowed) ++difference.beyond_tolerance;
    if (apart <= difference.largest) continue;
    difference.largest = apart;
    difference.position = i;
    difference.actual = got[i];
    difference.expected = wanted[i];
  }
  return difference;
}

}  // namespace ulna::cli
