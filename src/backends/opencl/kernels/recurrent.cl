// A team takes one item of the batch through every step, in one launch. Each member keeps the same
// units throughout, so the team meets only where a product reads a whole vector.

// An item's row of `state` holds these, and then the gates.
#define H(i) (base + i)
#define C(i) (base + WIDTH + i)
#define STAGED(i) (base + WIDTH + UNITS + i)  // What a step's second product reads.
#define GATE_VALUE(gate, i) (base + WIDTH + (2 + (gate)) * UNITS + i)
#define GET(at) LOAD(state, LANES, at)
#define SET(at, value) STORE(state, LANES, at, value)

// Adds to `sum` the products of part of the state and LANES rows of a matrix that pack.cl laid out.
#define MULTIPLY(sum, matrix, row, vector, zero, depth) \
  for (int k = 0; k < depth; ++k)                       \
  sum += (state[vector + k] - zero) * LOAD(matrix, LANES, (row) * depth + k * LANES)

KERNEL {
  TEAM_SLOTS(float, slots);
  if (OUTSIDE_GRID) return;
  const int base = GRID_Y * (WIDTH + (2 + GATES) * UNITS);
  FOR_SHARE(i, LANES, WIDTH) SET(H(i), LOAD(hidden, LANES, GRID_Y * WIDTH + i));
#if LSTM
  FOR_SHARE(i, LANES, UNITS) SET(C(i), LOAD(cell, LANES, GRID_Y * UNITS + i));
#endif

  for (int taken = 0; taken < STEPS; ++taken) {
    const int row = (REVERSE ? STEPS - 1 - taken : taken) * BATCH + GRID_Y;
    _Pragma("unroll 1") for (int gate = 0; gate < GATES; ++gate) {
      const bool is_last = gate == GATES - 1;
      FOR_SHARE(i, LANES, (is_last ? UNITS : 0)) {
#if LSTM  // The output gate's peephole sees the new cell.
        const Values input = GET(GATE_VALUE(0, i));
        const Values forget = GET(GATE_VALUE(GATES - 3, i));
        SET(C(i), next_cell(ARGUMENTS, GET(C(i)), NO_INPUT_GATE ? ONE - forget : input,
                            NO_FORGET_GATE ? ONE - input : forget, GET(GATE_VALUE(GATES - 2, i))));
#elif RESET_BEFORE
        SET(STAGED(i), GET(GATE_VALUE(1, i)) * GET(H(i)));
#endif
      }
      TEAM_SYNC;

      const int vector = RESET_BEFORE && is_last ? STAGED(0) : H(0);
      FOR_SHARE(i, LANES, UNITS) {
        Values product = 0;
        MULTIPLY(product, weights, gate * UNITS + i, vector, hidden_zero, WIDTH);
        const Values x = LOAD(sums, LANES, (row * GATES + gate) * UNITS + i);
        const Values c = LSTM ? GET(C(i)) : (Values)0;
        const Values reset = RESET_AFTER && is_last ? GET(GATE_VALUE(1, i)) : (Values)1;
        SET(GATE_VALUE(gate, i), gate_sum(ARGUMENTS, gate, i, product, x, c, reset));
      }
#ifdef norm_weights_stored
#define DEVIATION(i) (GET(GATE_VALUE(gate, i)) - total / UNITS)
      ALONG_ROW(float, total, slots, i, UNITS, 0, PLUS, GET(GATE_VALUE(gate, i)))
      ALONG_ROW(float, squares, slots, i, UNITS, 0, PLUS, DEVIATION(i) * DEVIATION(i))
      FOR_SHARE(i, LANES, UNITS) {
        const Values normal = DEVIATION(i) / sqrt(squares / UNITS + norm_epsilon);
        SET(GATE_VALUE(gate, i), normal * LOAD(norm_weights, LANES, gate * UNITS + i) +
                                     LOAD(norm_bias, LANES, gate * UNITS + i));
      }
#endif
      FOR_SHARE(i, LANES, UNITS) {
        const bool is_candidate = gate == GATES - (LSTM ? 2 : 1);
        SET(GATE_VALUE(gate, i), activate(ARGUMENTS, is_candidate, GET(GATE_VALUE(gate, i))));
      }
    }
    TEAM_SYNC;

    FOR_SHARE(i, LANES, UNITS) {
      Values h = GET(GATE_VALUE(GATES - 1, i));
#if LSTM
      h = next_hidden(ARGUMENTS, GET(C(i)), h);
#elif GATES > 1
      h = (ONE - GET(GATE_VALUE(0, i))) * h + GET(GATE_VALUE(0, i)) * GET(H(i));
#endif
      SET(PROJECTS ? STAGED(i) : H(i), h);
    }
#if PROJECTS
    TEAM_SYNC;
    FOR_SHARE(i, LANES, WIDTH) {
      Values sum = 0;
#ifdef projection_bias_stored
      sum = LOAD(projection_bias, LANES, i);
#endif
      MULTIPLY(sum, projection, i, STAGED(0), unprojected_zero, UNITS);
      SET(H(i), projected(ARGUMENTS, sum));
    }
#endif
    FOR_SHARE(i, LANES, WIDTH) STORE(sequence, LANES, row * WIDTH + i, GET(H(i)));
  }

  FOR_SHARE(i, LANES, WIDTH) STORE(last_hidden, LANES, GRID_Y * WIDTH + i, GET(H(i)));
#if LSTM
  FOR_SHARE(i, LANES, UNITS) STORE(last_cell, LANES, GRID_Y * UNITS + i, GET(C(i)));
#endif
}
