// Lays weights out as [matrix, tile, depth, columns], less their zero points, with zeros in the
// columns past the last output. Its sizes are arguments, so that one program serves every layer.
KERNEL {
  if (OUTSIDE_GRID) return;
  const int matrix = GRID_Y / tiles;
  const int first = GRID_Y % tiles * columns;
  const int source = matrix * outputs * grid_width + GRID_X * depth_step;
  const int target = (GRID_Y * grid_width + GRID_X) * columns;
  for (int column = 0; column < columns; ++column) {
    const int output = first + column;
    w_work value = 0;
    if (output < outputs) {
      value = LOAD(w, 1, source + output * output_step);
#ifdef zeros_stored
      value -= zeros[matrix * channel_step + output];
#endif
    }
    STORE(packed, 1, target + column, value);
  }
}
