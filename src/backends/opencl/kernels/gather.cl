// Picks slices of LENGTH elements from an axis of CHOICES. The first work-item to meet a bad index
// leaves it in `fault`, as an IndexFault.
KERNEL {
  if (OUTSIDE_GRID) return;
  const int row = GRID_Y / PICKS;
  long index = indices[row / ROWS_PER_BATCH * PICKS + GRID_Y % PICKS];
  if (index < (FROM_END ? -CHOICES : 0) || index >= CHOICES) {
    if (atomic_xchg(fault, 1) == 0) *(global long*)(fault + 2) = index;
    index = 0;
  }
  if (index < 0) index += CHOICES;
  const int column = GRID_X * LANES;
  FINISH(LOAD(x, LANES, (row * CHOICES + (int)index) * LENGTH + column), GRID_Y * LENGTH + column);
}
