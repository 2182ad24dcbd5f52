// What products and depthwise convolutions share. SUM is float, or an integer type that holds every
// sum exactly. Integer weights have had their zero points taken off.

typedef VECTOR(SUM, SPAN) Sums;

static inline Sums multiply_add(Sums a, Sums b, Sums c) {
#pragma OPENCL FP_CONTRACT ON
  return a * b + c;
}

#if INTEGER
#define CENTRED(width, stored) CONVERT(SUM, width, (stored) - x_zero)
#else
#define CENTRED(width, stored) (stored)
#endif

// Adds the bias to LANES sums, gives them the result's type and finishes them.
static inline void finish_sums(PARAMETERS, VECTOR(SUM, LANES) sums, int channel, int at) {
#ifdef bias_stored
  sums += CONVERT(SUM, LANES, LOAD(bias, LANES, channel));
#endif
#ifndef multipliers_stored
  FINISH(CONVERT(x_work, LANES, sums), at);
#else
  const Reals scaled = CONVERT(float, LANES, sums) * LOAD(multipliers, LANES, channel);
  FINISH(REQUANTIZE(scaled), at);
#endif
}
