#include "ops/coded.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/integers.h"

namespace ulna::ops {
namespace {

/// A float with a sign and subnormals. Its codes, less the sign, rise with its magnitude.
struct SmallFloat {
  int sign;  ///< The bit, as a mask.
  int mantissa_bits;
  int lowest_exponent;  ///< Of a normal number.
  int largest;          ///< The code of the largest finite number.
  int overflow;         ///< The code of anything larger.
  int nan;              ///< The same as `sign` where NaN takes the place of negative zero.
};

SmallFloat small_float(DType dtype) {
  switch (dtype) {
    case DType::float8_e4m3fn: return {0x80, 3, -6, 0x7e, 0x7f, 0x7f};
    case DType::float8_e4m3fnuz: return {0x80, 3, -7, 0x7f, 0x80, 0x80};
    case DType::float8_e5m2: return {0x80, 2, -14, 0x7b, 0x7c, 0x7e};
    case DType::float8_e5m2fnuz: return {0x80, 2, -15, 0x7f, 0x80, 0x80};
    default: return {0x8, 1, 0, 0x7, 0x7, 0};  // float4_e2m1fn, which has no NaN.
  }
}

double decode(const SmallFloat& format, int code) {
  if (code == format.sign && format.nan == format.sign) return NAN;
  const int rest = code & ~format.sign;
  const int doublings = std::max((rest >> format.mantissa_bits) - 1, 0);
  double magnitude = std::ldexp(rest - (doublings << format.mantissa_bits),
                                format.lowest_exponent + doublings - format.mantissa_bits);
  if (rest > format.largest) {
    magnitude = rest == format.overflow && rest != format.nan ? INFINITY : NAN;
  }
  return code == rest ? magnitude : -magnitude;
}

int encode(const SmallFloat& format, double value) {
  const int sign = std::signbit(value) ? format.sign : 0;
  if (std::isnan(value)) return format.nan | sign;
  const double magnitude = std::min(std::fabs(value), 0x1p20);
  const int exponent = std::max(std::ilogb(magnitude), format.lowest_exponent);
  const double steps = std::nearbyint(std::ldexp(magnitude, format.mantissa_bits - exponent));
  const int code =
      ((exponent - format.lowest_exponent) << format.mantissa_bits) + static_cast<int>(steps);
  if (code == 0 && format.nan == format.sign) return 0;
  return (code > format.largest ? format.overflow : code) | sign;
}

// float8_e8m0fnu is a bare exponent. Its ties round up.
constexpr int exponent_bias = 127;
constexpr uint8_t exponent_nan = 0xff;

uint8_t encode_exponent(double value) {
  if (!(value > 0 && value < 0x1.8p127)) return exponent_nan;
  const int exponent = std::ilogb(value);
  const int carry = std::ldexp(value, -exponent) >= 1.5 ? 1 : 0;
  return static_cast<uint8_t>(std::max(exponent + carry + exponent_bias, 0));
}

}  // namespace

uint8_t code_mask(DType dtype) {
  if (dtype >= DType::int2) return 0x3;
  return dtype >= DType::float4_e2m1fn ? 0xf : 0xff;
}

double decode(DType dtype, uint8_t code) {
  const int mask = code_mask(dtype);
  code &= mask;
  if (is_coded_integer(dtype))
    return std::cmp_greater(code, range_of(dtype).highest) ? code - mask - 1 : code;
  if (dtype != DType::float8_e8m0fnu) return decode(small_float(dtype), code);
  return code == exponent_nan ? NAN : std::ldexp(1.0, code - exponent_bias);
}

uint8_t encode(DType dtype, double value) {
  if (dtype == DType::float8_e8m0fnu) return encode_exponent(value);
  if (!is_coded_integer(dtype)) return static_cast<uint8_t>(encode(small_float(dtype), value));
  if (std::isnan(value)) return 0;
  const auto [lowest, highest] = range_of(dtype);
  const double held = std::clamp(value, static_cast<double>(lowest), static_cast<double>(highest));
  return static_cast<int>(held) & code_mask(dtype);
}

}  // namespace ulna::ops
