// A team takes the softmax of one row.

#define ELEMENT(i) LOAD(x, LANES, first + i)

#ifndef weights_stored

#define LOGIT(i) ((ELEMENT(i) - largest) * beta)

KERNEL {
  TEAM_SLOTS(float, slots);
  if (OUTSIDE_GRID) return;
  const int first = GRID_Y * LENGTH;
  ALONG_ROW(float, largest, slots, i, LENGTH, -INFINITY, LARGER, ELEMENT(i))
  ALONG_ROW(float, sum, slots, i, LENGTH, 0, PLUS, exp(LOGIT(i)))
  FOR_SHARE(i, LANES, LENGTH) {
    FINISH(LOGARITHM ? LOGIT(i) - log(sum) : exp(LOGIT(i)) / sum, first + i);
  }
}

#else  // As in ops/softmax_weights.h. `weights` holds the weight of each distance.

// The float64 quotient of two integers below 2^54, as a mantissa. Adds its power of two to
// `exponent`. Long division gives it on the many devices that have no float64.
static ulong divide(ulong a, ulong b, int* exponent) {
  const int a_shift = (int)clz(a) - 2;
  const int b_shift = (int)clz(b) - 2;
  a <<= a_shift;
  b <<= b_shift;
  const int extra = a < b;
  a <<= extra;
  *exponent += b_shift - a_shift - extra - 52;
  ulong quotient = 0;
  for (int bit = 0; bit < 53; ++bit, a *= 2) {
    quotient = 2 * quotient + (a >= b);
    if (a >= b) a -= b;
  }
  return quotient + (a > b || (a == b && quotient % 2 == 1));
}

#define WEIGHT(i) weights[largest - ELEMENT(i)]

KERNEL {
  TEAM_SLOTS(long, slots);
  if (OUTSIDE_GRID) return;
  const int first = GRID_Y * LENGTH;
  ALONG_ROW(long, largest, slots, i, LENGTH, INT_MIN, LARGER, ELEMENT(i))
  ALONG_ROW(long, sum, slots, i, LENGTH, 0, PLUS, WEIGHT(i))
  int exponent = -scale_exponent;
  const ulong inverse = divide(1, sum, &exponent);
  const float mantissa = divide(inverse, scale_mantissa, &exponent);
  const float multiplier = ldexp(mantissa, exponent);
  FOR_SHARE(i, LANES, LENGTH) FINISH(REQUANTIZE((float)WEIGHT(i) * multiplier), first + i);
}

#endif
