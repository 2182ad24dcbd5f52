// The element-wise functions of reals. They are macros, so that only those in use are compiled.
// Each argument is a variable.

// x * gate, where a gate that has closed stops even an infinite x.
static inline Reals gated(Reals x, Reals gate) { return gate == 0.0f ? gate : x * gate; }
#define SIGMOID(x) (1.0f / (1.0f + exp(-(x))))

#define unary_abs(x, alpha, beta) fabs(x)
#define unary_neg(x, alpha, beta) (-x)
#define unary_sign(x, alpha, beta) (x > 0.0f ? 1.0f : x < 0.0f ? -1.0f : x)
#define unary_clamp(x, alpha, beta) CLAMPED(x, alpha, beta)
#define unary_floor(x, alpha, beta) floor(x)
#define unary_ceil(x, alpha, beta) ceil(x)
#define unary_round(x, alpha, beta) rint(x)
#define unary_sqrt(x, alpha, beta) sqrt(x)
#define unary_rsqrt(x, alpha, beta) (1.0f / sqrt(x))
#define unary_exp(x, alpha, beta) exp(x)
#define unary_log(x, alpha, beta) log(x)
#define unary_sin(x, alpha, beta) sin(x)
#define unary_cos(x, alpha, beta) cos(x)
#define unary_tanh(x, alpha, beta) tanh(x)
#define unary_sigmoid(x, alpha, beta) SIGMOID(x)
#define unary_gelu(x, alpha, beta) gated(x, 0.5f * erfc(x * -M_SQRT1_2_F))
#define unary_gelu_tanh(x, alpha, beta) \
  gated(x, SIGMOID(M_SQRT2_F* M_2_SQRTPI_F*(x + 0.044715f * x * x * x)))
#define unary_hard_swish(x, alpha, beta) gated(x, CLAMPED(x + 3.0f, 0.0f, 6.0f) * (1.0f / 6))
#define unary_silu(x, alpha, beta) gated(x, SIGMOID(x))
#define unary_elu(x, alpha, beta) (x < 0.0f ? alpha * expm1(x) : x)
#define unary_leaky_relu(x, alpha, beta) (x < 0.0f ? alpha * x : x)
#define unary_softplus(x, alpha, beta) (LARGER(0.0f, x) + log1p(exp(-fabs(x))))
#define unary_erf(x, alpha, beta) erf(x)
#define unary_tan(x, alpha, beta) tan(x)
#define unary_asin(x, alpha, beta) asin(x)
#define unary_acos(x, alpha, beta) acos(x)
#define unary_atan(x, alpha, beta) atan(x)
#define unary_sinh(x, alpha, beta) sinh(x)
#define unary_cosh(x, alpha, beta) cosh(x)
#define unary_asinh(x, alpha, beta) asinh(x)
#define unary_acosh(x, alpha, beta) acosh(x)
#define unary_atanh(x, alpha, beta) atanh(x)
// Those that only the gates of a recurrent cell have.
#define unary_affine(x, alpha, beta) (alpha * x + beta)
#define unary_hard_sigmoid(x, alpha, beta) CLAMPED(alpha* x + beta, 0.0f, 1.0f)
#define unary_scaled_tanh(x, alpha, beta) (alpha * tanh(beta * x))
#define unary_thresholded_relu(x, alpha, beta) (x > alpha ? x : 0.0f)
#define unary_softsign(x, alpha, beta) (x / (1.0f + fabs(x)))

#define FLOOR_MOD(a, b) \
  (fmod(a, b) != 0.0f && (a < 0.0f) != (b < 0.0f) ? fmod(a, b) + b : fmod(a, b))

// The correctly rounded x / scale, which not every device's division gives. `inverse` is the
// correctly rounded 1 / scale. The first correction leaves under one unit of error in the last
// place, and from there the second is exact (Markstein's theorem).
#define CORRECTED(guess, x, scale, inverse) \
  fma(fma(-(guess), (Reals)(scale), x), (Reals)(inverse), guess)
#define EXACT_QUOTIENT(x, scale, inverse)                                        \
  (fabs(x * inverse) < 0x1p24f                                                   \
       ? CORRECTED(CORRECTED(x * inverse, x, scale, inverse), x, scale, inverse) \
       : x * inverse)

#define ROUND_TO_HALF(x)                                 \
  {                                                      \
    ushort bits[LANES];                                  \
    VSTORE_HALF(LANES)(x, 0, (private half*)bits);       \
    x = VLOAD_HALF(LANES)(0, (private const half*)bits); \
  }

// Truncates to an integer type, and saturates. NaN gives zero.
#define SATURATED(type, x) JOIN(JOIN(convert_, VECTOR(type, LANES)), _sat)(x == x ? x : 0.0f)
