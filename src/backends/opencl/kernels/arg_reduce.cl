// The index of the first largest or smallest of COUNT elements that are INNER apart.

#define ELEMENT(i) (BOOLEAN ? LOAD(x, 1, first + i * INNER) != 0 : LOAD(x, 1, first + i * INNER))

KERNEL {
  if (OUTSIDE_GRID) return;
  const int first = GRID_X / INNER * (COUNT * INNER) + GRID_X % INNER;
  x_work best = ELEMENT(0);
  int index = 0;
  for (int i = 1; i < COUNT && best == best; ++i) {
    const x_work value = ELEMENT(i);
    if (LARGEST ? value <= best : value >= best) continue;
    best = value;
    index = i;
  }
  FINISH(index, GRID_X);
}
