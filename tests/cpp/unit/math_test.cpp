// The portable functions against the C library.
#include "ops/portable_math.h"

#include <cfloat>
#include <cmath>
#include <numbers>

#include "random.h"
#include "unit/support.h"

namespace ulna::test {
namespace {

const Numbers special = {
    0.0, -0.0, 0.5, -0.5, 1,    -1,           2,       -2,       3,        -3,        65,
    -65, 709,  710, -745, -746, DBL_TRUE_MIN, DBL_MAX, -DBL_MAX, INFINITY, -INFINITY, NAN};

testing::AssertionResult close(double got, double wanted, double relative) {
  const bool same = std::isnan(wanted)
                        ? std::isnan(got)
                        : std::signbit(got) == std::signbit(wanted) &&
                              (got == wanted ||
                               (std::isfinite(wanted) &&
                                std::fabs(got - wanted) <= relative * std::fabs(wanted) + DBL_MIN));
  return same ? testing::AssertionSuccess()
              : testing::AssertionFailure() << got << " is not " << wanted;
}

void compare(double (*ours)(double), double (*theirs)(double), double relative = 6 * DBL_EPSILON) {
  Random random(1);
  Numbers arguments = special;
  for (int i = 0; i < 4000; ++i) {
    arguments.push_back(random.real(-4, 4));
    arguments.push_back(random.real(-750, 750));
    arguments.push_back(std::ldexp(random.real(-1, 1), random.index(2090) - 1066));
    arguments.push_back(i * std::numbers::pi / 2);
  }
  for (const double x : arguments) ASSERT_TRUE(close(ours(x), theirs(x), relative)) << "at " << x;
}

TEST(PortableMath, Exp) { compare(portable::exp, ::exp); }
TEST(PortableMath, Expm1) { compare(portable::expm1, ::expm1); }
TEST(PortableMath, Log) { compare(portable::log, ::log); }
TEST(PortableMath, Tanh) { compare(portable::tanh, ::tanh); }
TEST(PortableMath, Sin) { compare(portable::sin, ::sin); }
TEST(PortableMath, Cos) { compare(portable::cos, ::cos); }
TEST(PortableMath, Log1p) { compare(portable::log1p, ::log1p); }
TEST(PortableMath, Atan) { compare(portable::atan, ::atan); }
TEST(PortableMath, Asinh) { compare(portable::asinh, ::asinh); }
TEST(PortableMath, Erf) { compare(portable::erf, ::erf, 1e-12); }
TEST(PortableMath, Erfc) { compare(portable::erfc, ::erfc, 1e-12); }

// No double lies nearer to a multiple of pi / 2. The value comes from exact rational arithmetic,
// since glibc itself is 8 units in the last place off here.
TEST(PortableMath, CosOfTheHardestAngle) {
  EXPECT_DOUBLE_EQ(portable::cos(0x1.6ac5b262ca1ffp849), -4.687165924254628e-19);
}

TEST(PortableMath, Pow) {
  const auto agrees = [](double x, double y) {
    return close(portable::pow(x, y), std::pow(x, y), 1e-12) << " for " << x << " to the " << y;
  };
  for (const double x : special) {
    for (const double y : special) EXPECT_TRUE(agrees(x, y));
  }
  Random random(2);
  for (int i = 0; i < 4000; ++i) {
    ASSERT_TRUE(agrees(random.real(0, 100), random.real(-160, 160)));
    ASSERT_TRUE(agrees(random.real(-9, 9), random.index(200) - 100));
  }
  EXPECT_EQ(portable::pow(-3, 5), -243);
}

}  // namespace
}  // namespace ulna::test
