// The arithmetic of an integer LSTM: ops/fixed_point.cpp, on vectors. The host gives its constants.

typedef Integers Values;
typedef VECTOR(long, LANES) Longs;
#define WIDENED(x) CONVERT(long, LANES, x)

static inline Values shift_right(Values x, int bits, bool halves_up) {
  if (bits == 0) return x;
  const Longs below = WIDENED((x >> 31) & (halves_up ? 0 : 1));
  return CONVERT(int, LANES, (WIDENED(x) + (1L << (bits - 1)) - below) >> bits);
}

// Applies one of `multipliers`, each a mantissa, a left shift and a right shift.
static inline Values scale(PARAMETERS, Values x, int index) {
  global const int* multiplier = multipliers + 3 * index;
  const Longs product = WIDENED(x << multiplier[1]) * multiplier[0];
  return shift_right(CONVERT(int, LANES, (product + (1 << 30)) >> 31), multiplier[2], BASIC);
}

static inline Values wrapped_sum(Values a, Values b) {
  return CONVERT(int, LANES, WIDENED(a) + WIDENED(b));
}
static inline Values saturated(Values x) { return CLAMPED(x, -ONE - 1, ONE); }
static inline Values times(Values x, Values fraction) { return (x * fraction + (1 << 14)) >> 15; }

static inline Values exp_of_negative(Values x, int bits) {
  const Values size = x < 0 ? -x : x;
  const int quarter = 1 << (bits - 2);
  const Values low_part = (-size & (quarter - 1)) - quarter;
  const Values high_part = low_part + size;
  const Values t = low_part * (1 << (15 - bits)) + (1 << 12);
  const Values t2 = times(t, t);
  const Values tail = times(shift_right(times(t2, t2), 2, false) + times(t2, t), ONE_THIRD);
  const Values series = t + shift_right(tail + t2, 1, false);
  Values result = saturated(EXP_OF_MINUS_AN_EIGHTH + times(series, EXP_OF_MINUS_AN_EIGHTH));
  const int factors[] = {EXP_OF_POWERS};
  UNROLL for (int i = 0; i < sizeof factors / sizeof factors[0]; ++i) {
    result = (high_part & (quarter << i)) != 0 ? times(result, factors[i]) : result;
  }
  return size > 32 << bits ? 0 : result;
}

static inline Values two_over_one_plus(Values fraction) {
  const Values halved = (fraction >> 1) + (1 << 14);
  Values x = GUESS_OFFSET + times(halved, GUESS_SLOPE);
  for (int i = 0; i < 3; ++i) x += 4 * times(x, (1 << 13) - times(halved, x));
  return x;
}

static inline Values fixed_sigmoid(Values x) {
  const Values upper = saturated(2 * two_over_one_plus(exp_of_negative(x, SUM_BITS)));
  return x == 0 ? 1 << 14 : x > 0 ? upper : ONE - upper;
}

static inline Values fixed_tanh(Values x, int bits) {
  const Values size = saturated(4 * (two_over_one_plus(exp_of_negative(x, bits - 1)) - (1 << 13)));
  return x == 0 ? x : x > 0 ? size : -size;
}

// `multipliers` has the input's, the product's and the peephole's for each gate, then these two.
#define HIDDEN_MULTIPLIER (3 * GATES)
#define PROJECTION_MULTIPLIER (3 * GATES + 1)

static inline Values gate_sum(PARAMETERS, int gate, int unit, Values product, Values x, Values c,
                              Values reset) {
  Values sum = saturated(scale(ARGUMENTS, BASIC ? wrapped_sum(x, product) : x, 3 * gate));
  if (!BASIC) sum = saturated(wrapped_sum(sum, scale(ARGUMENTS, product, 3 * gate + 1)));
#ifdef peephole_stored
  const Values glimpse = LOAD(peephole, LANES, gate * UNITS + unit) * c;
  sum = saturated(wrapped_sum(sum, scale(ARGUMENTS, glimpse, 3 * gate + 2)));
#endif
  return sum;
}

static inline Values activate(PARAMETERS, bool is_candidate, Values sum) {
  return is_candidate ? fixed_tanh(sum, SUM_BITS) : fixed_sigmoid(sum);
}

static inline Values next_cell(PARAMETERS, Values c, Values i, Values f, Values g) {
  c = BASIC ? times(c, f) + shift_right(times(i, g), 4, false)
            : shift_right(f * c, 15, false) + shift_right(i * g, 30 - CELL_BITS, false);
  return CLAMPED(c, cell_lowest, cell_highest);
}

static inline Values next_hidden(PARAMETERS, Values c, Values o) {
  const Values steps = BASIC
                           ? shift_right(times(o, fixed_tanh(saturated(2 * c), SUM_BITS)), 8, false)
                           : scale(ARGUMENTS, o * fixed_tanh(c, CELL_BITS), HIDDEN_MULTIPLIER);
  const Values h = wrapped_sum(steps, unprojected_zero);
  return CLAMPED(h, hidden_lowest, hidden_highest);
}

static inline Values projected(PARAMETERS, Values sum) {
  const Values h = wrapped_sum(scale(ARGUMENTS, sum, PROJECTION_MULTIPLIER), hidden_zero);
  return CLAMPED(h, projected_lowest, projected_highest);
}
