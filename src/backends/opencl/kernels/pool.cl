// Max and average pooling, of LANES channels of one pixel.
KERNEL {
  if (OUTSIDE_GRID) return;
  const int channel = GRID_X * LANES;
  const int at = GRID_Y * CHANNELS + channel;
  VECTOR(x_work, LANES) total = IDENTITY;
  int count = 0;
  for (int tap = 0; tap < TAPS; ++tap) {
    const int source = source_pixel(GRID_Y, tap);
    if (source < 0) continue;
    const VECTOR(x_work, LANES) value = LOAD(x, LANES, source * CHANNELS + channel);
    total = COMBINE(total, value);
    ++count;
  }
#ifdef multipliers_stored
  FINISH(REQUANTIZE(CONVERT(float, LANES, total - count * x_zero) * multipliers[count]), at);
#elif MEAN
  FINISH(total / (float)count, at);
#else
  FINISH(total, at);
#endif
}
