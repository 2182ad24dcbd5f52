// Transcendental functions that give the same bits on every platform, as the system's do not. They
// use only operations that IEEE 754 defines exactly, and treat infinities and NaN as C does.
#pragma once

namespace ulna::portable {

// Within a few units in the last place of a double.
double exp(double x);
double expm1(double x);
double log(double x);
double log1p(double x);
double atan(double x);
double asinh(double x);
double tanh(double x);
double sin(double x);
double cos(double x);

// Within a relative error of 1e-12.
double erf(double x);
double erfc(double x);
double pow(double x, double y);

}  // namespace ulna::portable
