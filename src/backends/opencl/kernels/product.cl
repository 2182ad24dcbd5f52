// Matrix products, and convolutions as products whose rows are read in place.
//
// A work-item keeps ROWS pixels of VECTORS * SPAN output channels in registers, and shares nothing
// with its neighbours but the cache. The weights are as pack.cl leaves them. A "matrix" is one
// group of a convolution, or one product of a batch.

#define COLUMNS (VECTORS * SPAN)

// The rows of a tile are PHASES apart, so that in a transposed convolution they use the same taps.
static inline int pixel_of(int tile, int row) {
  return (tile / PHASES * ROWS + row) * PHASES + tile % PHASES;
}

KERNEL {
  if (OUTSIDE_GRID) return;
  const int matrix = GRID_Y / ROW_TILES;
  const int tile = GRID_Y % ROW_TILES;
  Sums sums[ROWS][VECTORS];
  UNROLL for (int row = 0; row < ROWS; ++row) {
    UNROLL for (int v = 0; v < VECTORS; ++v) sums[row][v] = 0;
  }

  _Pragma("unroll 1") for (int tap = 0; tap < TAPS; ++tap) {
    global const x_stored* inputs[ROWS];
    bool is_used = false;
    UNROLL for (int row = 0; row < ROWS; ++row) {
      const int source = source_pixel(min(pixel_of(tile, row), PIXELS - 1), tap);
      inputs[row] = x + (X_START(matrix) + max(source, 0) * X_STEP);
#if PADDED
      if (source < 0) inputs[row] = padding;
#endif
      is_used |= source >= 0;
    }
    if (TRANSPOSED && !is_used) continue;

    global const w_stored* weights =
        w + ((W_MATRIX(matrix) * COLUMN_TILES + GRID_X) * TAPS + tap) * (DEPTH * COLUMNS);
    _Pragma("unroll 1") for (int k = 0; k < DEPTH; k += STEP, weights += STEP * COLUMNS) {
      SUM terms[ROWS][STEP];
      UNROLL for (int row = 0; row < ROWS; ++row) {
        VSTORE(STEP)(CENTRED(STEP, LOAD_FROM(x, STEP, inputs[row] + k)), 0, terms[row]);
      }
      UNROLL for (int i = 0; i < STEP; ++i) {
        Sums factors[VECTORS];
        UNROLL for (int v = 0; v < VECTORS; ++v) {
          factors[v] = CONVERT(SUM, SPAN, LOAD_FROM(w, SPAN, weights + i * COLUMNS + v * SPAN));
        }
        UNROLL for (int row = 0; row < ROWS; ++row) {
          UNROLL for (int v = 0; v < VECTORS; ++v) {
            sums[row][v] = multiply_add((Sums)(terms[row][i]), factors[v], sums[row][v]);
          }
        }
      }
    }
  }

  // Where the loops below stay rolled, this copy is in memory, and the sums need not be.
  union {
    Sums whole[VECTORS];
    VECTOR(SUM, LANES) pieces[COLUMNS / LANES];
  } done[ROWS];
  UNROLL for (int row = 0; row < ROWS; ++row) {
    UNROLL for (int v = 0; v < VECTORS; ++v) done[row].whole[v] = sums[row][v];
  }
  FINISHING_LOOP for (int row = 0; row < ROWS; ++row) {
    const int pixel = pixel_of(tile, row);
    FINISHING_LOOP for (int piece = 0; piece < COLUMNS / LANES; ++piece) {
      const int column = GRID_X * COLUMNS + piece * LANES;
      if (pixel >= PIXELS || column >= OUTPUTS) continue;
      finish_sums(ARGUMENTS, done[row].pieces[piece], matrix * CHANNEL_STEP + column,
                  Y_START(matrix) + pixel * Y_STEP + column);
    }
  }
}
