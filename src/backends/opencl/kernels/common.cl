// What every kernel starts with. The host defines KERNEL, its signature, and for each tensor `t`
// among its parameters: t_stored, the type in memory; t_work, the type in registers; and t_access.
#pragma OPENCL FP_CONTRACT OFF

// A function that declares these and is given ARGUMENTS sees all that its kernel does.
#define PARAMETERS SIGNATURE()

#define JOIN_EXPANDED(a, b) a##b
#define JOIN(a, b) JOIN_EXPANDED(a, b)
#define UNROLL _Pragma("unroll")

// A vector of one lane is a scalar.
#define VECTOR(type, width) JOIN(type, width)
#define char1 char
#define uchar1 uchar
#define short1 short
#define ushort1 ushort
#define int1 int
#define uint1 uint
#define long1 long
#define ulong1 ulong
#define float1 float
// A driver may define these functions' names as macros, which JOIN would expand.
#define SIZED(function, width) function##width
#define VSTORE(width) SIZED(vstore, width)
#define VLOAD_HALF(width) SIZED(vload_half, width)
#define VSTORE_HALF(width) SIZED(vstore_half, width)
#define vstore1(value, offset, address) ((address)[offset] = (value))
#define vload_half1 vload_half
#define vstore_half1 vstore_half

// Converts each lane as a cast would. Some drivers' convert_ functions take vectors apart.
#define CONVERT(type, width, value) JOIN(CONVERT_, width)(type, width, value)
#define CONVERT_1(type, width, value) ((type)(value))
#ifdef __clang__
#define CONVERT_2(type, width, value) __builtin_convertvector((value), VECTOR(type, width))
#else
#define CONVERT_2(type, width, value) JOIN(convert_, VECTOR(type, width))(value)
#endif
#define CONVERT_4 CONVERT_2
#define CONVERT_8 CONVERT_2
#define CONVERT_16 CONVERT_2

// These move `width` elements, from a position that is a multiple of `width`.
#define LOAD(t, width, at) LOAD_FROM(t, width, t + (at))
#define LOAD_FROM(t, width, address) JOIN(LOAD_, t##_access)(t, width, address)
#define LOAD_HALF(t, width, address) VLOAD_HALF(width)(0, address)
#define LOAD_PLAIN(t, width, address) \
  CONVERT(t##_work, width, *(global const VECTOR(t##_stored, width)*)(address))
#define STORE(t, width, at, value) JOIN(STORE_, t##_access)(t, width, t + (at), value)
#define STORE_HALF(t, width, address, value) VSTORE_HALF(width)(value, 0, address)
#define STORE_PLAIN(t, width, address, value) \
  (*(global VECTOR(t##_stored, width)*)(address) = CONVERT(t##_stored, width, value))

// The grid is rounded up to whole work-groups, unless its rows are teams, which must stay together.
#if TEAM > 1
#define OUTSIDE_GRID false
#else
#define OUTSIDE_GRID (get_global_id(0) >= grid_width || get_global_id(1) >= grid_height)
#endif
#define GRID_X ((int)get_global_id(0))
#define GRID_Y ((int)get_global_id(1))

// A kernel gives its results LANES at a time to FINISH(value, at), which applies the element-wise
// nodes that are fused into it, and stores them.
typedef VECTOR(float, LANES) Reals;
typedef VECTOR(int, LANES) Integers;

#define PLUS(a, b) ((a) + (b))
#define TIMES(a, b) ((a) * (b))
// NaN passes through these.
#define LARGER(a, b) ((b) > (a) || (b) != (b) ? (b) : (a))
#define SMALLER(a, b) ((b) < (a) || (b) != (b) ? (b) : (a))
#define CLAMPED(x, low, high) ((x) < (low) ? (low) : (x) > (high) ? (high) : (x))

// Rounds half to even, below 2^22.
#define NEAREST(x) ((x) + 0x1.8p23f - 0x1.8p23f)

// round_and_clamp of ops/quantized.h, for 8- and 16-bit types.
static inline Integers round_and_clamp(Reals steps, int zero, int lowest, int highest) {
  const float low = lowest - zero;
  const float high = highest - zero;
  steps = steps > low ? steps : low;
  steps = steps < high ? steps : high;
  return CONVERT(int, LANES, NEAREST(steps)) + zero;
}
