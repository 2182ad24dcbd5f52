// A convolution of each channel by itself. A work-item makes LANES channels of ROWS pixels, which
// share each load of the weights, [tap, channel].
KERNEL {
  if (OUTSIDE_GRID) return;
  const int channel = GRID_X * LANES;
  const int first = GRID_Y * ROWS;
  Sums sums[ROWS];
  UNROLL for (int row = 0; row < ROWS; ++row) sums[row] = 0;
  for (int tap = 0; tap < TAPS; ++tap) {
    const Sums factors = CONVERT(SUM, LANES, LOAD(w, LANES, tap * CHANNELS + channel));
    UNROLL for (int row = 0; row < ROWS; ++row) {
      const int source = source_pixel(min(first + row, PIXELS - 1), tap);
      if (source < 0) continue;
      const Sums terms = CENTRED(LANES, LOAD(x, LANES, source * CHANNELS + channel));
      sums[row] = multiply_add(terms, factors, sums[row]);
    }
  }
  UNROLL for (int row = 0; row < ROWS; ++row) {
    if (first + row >= PIXELS) continue;
    finish_sums(ARGUMENTS, sums[row], channel, (first + row) * CHANNELS + channel);
  }
}
