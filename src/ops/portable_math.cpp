#include "ops/portable_math.h"

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

namespace ulna::portable {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

// ln 2 in two parts. The first is short enough that its product with an exponent is exact.
constexpr double ln2_high = 0x1.62e42feep-1;
constexpr double ln2_low = 0x1.a39ef35793c76p-33;

constexpr auto inverse_factorials = [] {
  std::array<double, 20> inverses{};
  double factorial = 1;
  for (int n = 0; double& inverse : inverses) {
    inverse = 1 / factorial;
    factorial *= ++n;
  }
  return inverses;
}();

/// 1 / first! + x / (first + step)! + x^2 / (first + 2 * step)! ..., up to last!.
double taylor_sum(double x, int first, int last, int step) {
  double sum = 0;
  for (int n = last; n >= first; n -= step) sum = sum * x + inverse_factorials[n];
  return sum;
}

/// For |x| <= ln 2 / 2.
double small_expm1(double x) { return x * taylor_sum(x, 1, 14, 1); }

/// An angle as quarter_turns * pi / 2 + rest, with |rest| <= pi / 4.
struct Angle {
  unsigned quarter_turns = 0;
  double rest = 0;
};

/// Multiplies a finite x >= 0 by 2 / pi in fixed point, modulo 4. Only a window of the constant's
/// bits matters: earlier ones add whole turns, and later ones too little to see.
Angle reduce(double x) {
  if (x <= std::numbers::pi / 4) return {0, x};
  // The point follows the first word.
  static constexpr std::array<uint64_t, 20> two_over_pi = {
      0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
      0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
      0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
      0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
      0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};
  int exponent = 0;
  const auto mantissa = static_cast<uint64_t>(std::ldexp(std::frexp(x, &exponent), 53));
  const int first_bit = exponent - 53 + 62;  // The one that is worth two quarter turns.
  const auto product = [&](int word) {
    const int at = first_bit / 64 + word;
    const __uint128_t pair = (__uint128_t{two_over_pi[at]} << 64) | two_over_pi[at + 1];
    return ((pair << (first_bit % 64)) >> 64) * mantissa;
  };
  const __uint128_t turns = (product(0) << 64) + product(1) + (product(2) >> 64);
  const double fraction = static_cast<double>(static_cast<__int128_t>(turns << 2)) * 0x1p-128;
  return {static_cast<unsigned>((turns + (__uint128_t{1} << 125)) >> 126),
          fraction * (std::numbers::pi / 2)};
}

double sine(Angle angle) {
  const double square = angle.rest * angle.rest;
  const double value = angle.quarter_turns % 2 == 0 ? angle.rest * taylor_sum(-square, 1, 19, 2)
                                                    : taylor_sum(-square, 0, 18, 2);
  return angle.quarter_turns % 4 < 2 ? value : -value;
}

/// For x >= 0 and y != 0. Small whole powers multiply out, which keeps exact results exact.
double unsigned_pow(double x, double y) {
  if (x == 1) return 1;
  if (y != std::floor(y) || std::fabs(y) > 64) return exp(y * log(x));
  double result = 1;
  double square = y < 0 ? 1 / x : x;
  for (auto bits = static_cast<int>(std::fabs(y)); bits != 0; bits /= 2, square *= square) {
    if (bits % 2 != 0) result *= square;
  }
  return result;
}

}  // namespace

double exp(double x) {
  if (std::isnan(x)) return x;
  if (std::fabs(x) > 800) return x > 0 ? infinity : 0;
  const double doublings = std::nearbyint(x * std::numbers::log2e);
  const double rest = (x - doublings * ln2_high) - doublings * ln2_low;
  return std::ldexp(1 + small_expm1(rest), static_cast<int>(doublings));
}

double expm1(double x) { return std::fabs(x) <= ln2_high / 2 ? small_expm1(x) : exp(x) - 1; }

double log(double x) {
  if (x == 0) return -infinity;
  if (x < 0) return not_a_number;
  if (!std::isfinite(x)) return x;
  int exponent = 0;
  double mantissa = std::frexp(x, &exponent);
  if (mantissa < std::numbers::sqrt2 / 2) {
    mantissa *= 2;
    --exponent;
  }
  // log(mantissa) = 2 * atanh(s) = 2 * (s + s^3 / 3 + s^5 / 5 ...).
  const double s = (mantissa - 1) / (mantissa + 1);
  double sum = 0;
  for (int n = 23; n > 0; n -= 2) sum = sum * (s * s) + 1.0 / n;
  return exponent * ln2_high + (2 * s * sum + exponent * ln2_low);
}

double log1p(double x) {
  // The second factor makes up for the rounding of the sum.
  const double sum = 1 + x;
  return sum == 1 || x == infinity ? x : log(sum) * (x / (sum - 1));
}

double atan(double x) {
  if (std::fabs(x) > 1) return std::copysign(std::numbers::pi / 2, x) - atan(1 / x);
  // Halving the angle twice brings x below 0.2, where x - x^3 / 3 + x^5 / 5 ... converges fast.
  for (int i = 0; i < 2; ++i) x /= 1 + std::sqrt(1 + x * x);
  double sum = 0;
  for (int n = 23; n > 0; n -= 2) sum = 1.0 / n - sum * (x * x);
  return 4 * x * sum;
}

double asinh(double x) {
  const double a = std::fabs(x);
  if (a > 0x1p30) return std::copysign(log(a) + std::numbers::ln2, x);
  return std::copysign(log1p(a + a * a / (1 + std::sqrt(1 + a * a))), x);
}

double tanh(double x) {
  const double decay = expm1(-2 * std::fabs(x));
  return std::copysign(decay / (decay + 2), x);
}

double sin(double x) {
  if (!std::isfinite(x)) return not_a_number;
  const double value = sine(reduce(std::fabs(x)));
  return std::signbit(x) ? -value : value;
}

double cos(double x) {
  if (!std::isfinite(x)) return not_a_number;
  const Angle angle = reduce(std::fabs(x));
  return sine({angle.quarter_turns + 1, angle.rest});
}

double erf(double x) {
  if (!(std::fabs(x) < 2)) return std::copysign(1 - erfc(std::fabs(x)), x);
  // erf(x) = 2 * exp(-x^2) / sqrt(pi) * (x + 2 x^3 / 3 + 4 x^5 / (3 * 5) ...).
  double sum = -0.0;  // Adding to it keeps the sign of a zero.
  double term = x;
  int n = 1;
  do {
    sum += term;
    n += 2;
    term *= 2 * x * x / n;
  } while (sum + term != sum);
  return 2 * (exp(-x * x) * std::numbers::inv_sqrtpi) * sum;
}

double erfc(double x) {
  if (x < 0) return 2 - erfc(-x);
  if (x < 2) return 1 - erf(x);
  const double bell = exp(-x * x) * std::numbers::inv_sqrtpi;
  // Laplace's continued fraction.
  double denominator = x;
  for (int n = 60; n > 0; --n) denominator = x + (n / 2.0) / denominator;
  return bell / denominator;
}

double pow(double x, double y) {
  if (y == 0 || x == 1) return 1;
  if (std::isnan(y) || (x < 0 && std::isfinite(x) && y != std::floor(y))) return not_a_number;
  const double magnitude = unsigned_pow(std::fabs(x), y);
  return std::signbit(x) && std::fmod(std::fabs(y), 2) == 1 ? -magnitude : magnitude;
}

}  // namespace ulna::portable
