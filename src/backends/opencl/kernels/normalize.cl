// A team takes the layer norm or RMS norm of one row.

#define DEVIATION(i) (LOAD(x, LANES, first + i) - mean)

KERNEL {
  TEAM_SLOTS(float, slots);
  if (OUTSIDE_GRID) return;
  const int first = GRID_Y * LENGTH;
  float mean = 0;
#if SUBTRACT_MEAN
  // Summing distances from one element keeps the rounding small when all are far from zero.
  mean = LOAD(x, 1, first);
  ALONG_ROW(float, sum, slots, i, LENGTH, 0, PLUS, DEVIATION(i))
  mean += sum / LENGTH;
#endif
  ALONG_ROW(float, squares, slots, i, LENGTH, 0, PLUS, DEVIATION(i) * DEVIATION(i))
  const float factor = 1.0f / sqrt(squares / LENGTH + epsilon);
  FOR_SHARE(i, LANES, LENGTH) {
    Reals value = DEVIATION(i) * factor;
#ifdef scale_stored
    value *= LOAD(scale, LANES, i);
#endif
#ifdef bias_stored
    value += LOAD(bias, LANES, i);
#endif
    FINISH(value, first + i);
  }
}
