// Resizes LANES channels of one pixel. `taps` and `fractions` hold ops::resize_tap of each row of
// the result, and then of each column.

#define SAMPLE(row, column) \
  LOAD(x, LANES, ((image + row) * INPUT_WIDTH + column) * CHANNELS + channel)
#define REAL_SAMPLE(row, column) CONVERT(float, LANES, SAMPLE(row, column) - (x_work)x_zero)

static inline Reals between(Reals a, Reals b, float fraction) { return a + (b - a) * fraction; }

KERNEL {
  if (OUTSIDE_GRID) return;
  const int channel = GRID_X * LANES;
  const int at = GRID_Y * CHANNELS + channel;
  const int image = GRID_Y / (HEIGHT * WIDTH) * INPUT_HEIGHT;
  const int down = GRID_Y / WIDTH % HEIGHT;
  const int across = HEIGHT + GRID_Y % WIDTH;
  const int2 rows = LOAD(taps, 2, 2 * down);
  const int2 columns = LOAD(taps, 2, 2 * across);
#ifdef fractions_stored
  const Reals top =
      between(REAL_SAMPLE(rows.x, columns.x), REAL_SAMPLE(rows.x, columns.y), fractions[across]);
  const Reals bottom =
      between(REAL_SAMPLE(rows.y, columns.x), REAL_SAMPLE(rows.y, columns.y), fractions[across]);
  FINISH(REQUANTIZE(between(top, bottom, fractions[down])), at);
#else
  FINISH(SAMPLE(rows.x, columns.x), at);
#endif
}
