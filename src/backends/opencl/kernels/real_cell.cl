// The arithmetic of a recurrent cell on floats.

typedef Reals Values;
#define ONE 1.0f
#define hidden_zero 0.0f
#define unprojected_zero 0.0f

static inline Values clip(Values x, float bound) {
  return bound > 0 ? CLAMPED(x, -bound, bound) : x;
}

// What enters a gate's function. `reset` scales the product, with its bias.
static inline Values gate_sum(PARAMETERS, int gate, int unit, Values product, Values x, Values c,
                              Values reset) {
#ifdef bias_stored
  product += LOAD(bias, LANES, gate * UNITS + unit);
#endif
#ifdef peephole_stored
  x += LOAD(peephole, LANES, gate * UNITS + unit) * c;
#endif
  return product * reset + x;
}

static inline Values activate(PARAMETERS, bool is_candidate, Values sum) {
  const Values x = clip(sum, sum_clip);
  if (is_candidate) return CANDIDATE(x, candidate_alpha, candidate_beta);
  return GATE(x, gate_alpha, gate_beta);
}

static inline Values next_cell(PARAMETERS, Values c, Values i, Values f, Values g) {
  return clip(f * c + i * g, cell_clip);
}

static inline Values next_hidden(PARAMETERS, Values c, Values o) {
  return o * SQUASH(c, squash_alpha, squash_beta);
}

static inline Values projected(PARAMETERS, Values sum) { return clip(sum, projection_clip); }
