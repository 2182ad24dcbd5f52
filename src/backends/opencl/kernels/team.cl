// A team is a work-group of TEAM work-items that share one row. Local memory carries one value for
// each of them and each total, so its speed does not matter.

#if TEAM > 1
#define MEMBER ((int)get_local_id(0))
#define TEAM_SLOTS(type, slots) local type slots[TEAM]
#define TEAM_SYNC barrier(CLK_GLOBAL_MEM_FENCE)
// Leaves in each member's `value` the combination of them all.
#define ACROSS_TEAM(slots, value, combine)                                           \
  {                                                                                  \
    slots[MEMBER] = value;                                                           \
    barrier(CLK_LOCAL_MEM_FENCE);                                                    \
    value = slots[0];                                                                \
    for (int other = 1; other < TEAM; ++other) value = combine(value, slots[other]); \
    barrier(CLK_LOCAL_MEM_FENCE);                                                    \
  }
#else
#define MEMBER 0
#define TEAM_SLOTS(type, slots)
#define TEAM_SYNC
#define ACROSS_TEAM(slots, value, combine)
#endif

// Visits this member's share of [0, length), `width` at a time.
#define FOR_SHARE(i, width, length) for (int i = MEMBER * width; i < length; i += TEAM * width)

// Declares `result`, the combination of a vector's lanes.
#define ACROSS_LANES(type, result, width, vector, combine)                                 \
  type result;                                                                             \
  {                                                                                        \
    type lanes[width];                                                                     \
    VSTORE(width)(vector, 0, lanes);                                                       \
    result = lanes[0];                                                                     \
    UNROLL for (int lane = 1; lane < width; ++lane) result = combine(result, lanes[lane]); \
  }

// Declares `result`, the combination of `term`, a vector of LANES at position i, along a row. It
// works in blocks, which keeps down the rounding of a long sum.
#define BLOCK (128 * TEAM * LANES)
#define ALONG_ROW(type, result, slots, i, length, identity, combine, term)   \
  VECTOR(type, LANES) result##_lanes = identity;                             \
  for (int block = MEMBER * LANES; block < length; block += BLOCK) {         \
    VECTOR(type, LANES) part = identity;                                     \
    for (int i = block; i < min(block + BLOCK, length); i += TEAM * LANES) { \
      const VECTOR(type, LANES) next = term;                                 \
      part = combine(part, next);                                            \
    }                                                                        \
    result##_lanes = combine(result##_lanes, part);                          \
  }                                                                          \
  ACROSS_LANES(type, result, LANES, result##_lanes, combine)                 \
  ACROSS_TEAM(slots, result, combine)
