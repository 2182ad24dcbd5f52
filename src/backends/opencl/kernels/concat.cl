// Each row of the result is a row of each input in turn.

#define PIECE(t, start, length)                   \
  if (column >= start && column < start + length) \
    value = LOAD(t, LANES, GRID_Y * length + column - start);

KERNEL {
  if (OUTSIDE_GRID) return;
  const int column = GRID_X * LANES;
  VECTOR(ELEMENT, LANES) value = 0;
  PIECES;
  FINISH(value, GRID_Y * LENGTH + column);
}
