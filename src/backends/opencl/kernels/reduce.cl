// A team reduces COUNT members to LANES results. Its vectors of SPAN run along the results if the
// last axis is kept, and otherwise along the members.

typedef VECTOR(TOTAL, SPAN) Totals;

KERNEL {
  TEAM_SLOTS(VECTOR(TOTAL, LANES), slots);
  if (OUTSIDE_GRID) return;
  const int at = GRID_Y * LANES;
  Totals totals = IDENTITY;
  Totals excess = 0;
  FOR_SHARE(i, (SPAN / LANES), COUNT) {
    const Totals value = CONVERT(TOTAL, SPAN, LOAD(x, SPAN, GROUP_START(at) + MEMBER_OFFSET(i)));
#if COMPENSATED  // Kahan's summation, whose error does not grow with the count.
    const Totals term = value - excess;
    const Totals next = totals + term;
    excess = fabs(next) < INFINITY ? next - totals - term : 0.0f;
    totals = next;
#else
    totals = COMBINE(totals, value);
#endif
  }
#if SPAN > LANES
  ACROSS_LANES(TOTAL, total, SPAN, totals, COMBINE)
#else
  Totals total = totals;
#endif
  ACROSS_TEAM(slots, total, COMBINE)
  if (MEMBER != 0) return;
#if REQUANTIZES
  FINISH(REQUANTIZE(CONVERT(float, LANES, total - (TOTAL)COUNT * x_zero) * multiplier), at);
#else
  if (BOOLEAN) total = SMALLER(total, (TOTAL)1);  // A caller's true may be any byte but zero.
  FINISH(MEAN ? total / (TOTAL)COUNT : total, at);
#endif
}
