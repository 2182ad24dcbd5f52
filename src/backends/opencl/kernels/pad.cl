// Pads with `filler` if there is one, and otherwise by mirroring, EDGE elements in from the end.

#define AXIS(length, before, padded)                            \
  {                                                             \
    int place = (int)(rest % padded) - before;                  \
    inside &= place >= 0 && place < length;                     \
    if (place < 0) place = EDGE - 1 - place;                    \
    if (place >= length) place = 2 * length - 1 - EDGE - place; \
    source += (uint)place * step;                               \
    step *= length;                                             \
    rest /= padded;                                             \
  }

KERNEL {
  if (OUTSIDE_GRID) return;
  uint rest = GRID_X * LANES;
  uint source = 0;
  uint step = 1;
  bool inside = true;
  AXES;  // Last first.
  VECTOR(x_work, LANES) value;
#ifdef filler_stored
  value = LOAD(filler, 1, 0);
#else
  inside = true;
#endif
  if (inside) value = LOAD(x, LANES, source);
  FINISH(value, GRID_X * LANES);
}
