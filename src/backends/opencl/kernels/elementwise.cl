// Element-wise nodes and strided copies that follow no other kernel. FINISH loads their operands.
KERNEL {
  if (OUTSIDE_GRID) return;
  FINISH(0, GRID_X * LANES);
}
