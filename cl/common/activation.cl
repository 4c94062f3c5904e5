/* The built-in functions of a run of results. A NaN stays one. */

enum { IDENTITY, RELU, LEAKY_RELU, CLAMP, GELU, GELU_TANH, SILU, SIGMOID, TANH };

typedef VECTOR(RESULT, RUN) results;
typedef VECTOR(SIGNED(RESULT), RUN) reals;

/* Short enough to repeat for each of a tile's registers on any device. */
#define SHORT_ACTIVATION (ACTIVATION <= CLAMP)

#if ACTIVATION > 3
/* A double in the source would need f64 of every device. */
#define CONSTANT(digits) JOIN(CONSTANT_, RESULT)(digits)
#define CONSTANT_float(digits) digits##F
#define CONSTANT_double(digits) digits
#define SQRT_HALF CONSTANT(0.70710678118654752)
#define SQRT_8_OVER_PI CONSTANT(1.5957691216057308)
#define CUBIC_WEIGHT CONSTANT(0.044715)

#if defined(APPROXIMATE) && OUT_BYTES < 8
#define BY_HARDWARE(name, instruction)                                                             \
    INLINE reals name(reals x)                                                                     \
    {                                                                                              \
        float values[RUN];                                                                         \
        VSTORE(RUN, x, values);                                                                    \
        _Pragma("unroll") for (int i = 0; i < RUN; i++) APPROXIMATE(instruction, values[i]);       \
        return VLOAD(RUN, values);                                                                 \
    }
BY_HARDWARE(reciprocal, "rcp")
BY_HARDWARE(power_of_two, "ex2")
#define exponential(x) power_of_two((x)*M_LOG2E_F)
#else
#define reciprocal(x) (1 / (x))
#define exponential exp
#endif

INLINE reals sigmoid(reals x)
{
    return reciprocal(1 + exponential(-x));
}

/* Where x is -infinity the gate is 0, and so is the result. */
INLINE reals gated(reals x, reals gate)
{
    return gate == 0 ? gate : x * gate;
}

/* The share of a normal distribution below x. erf() is too long to repeat for a tile's registers,
 * so f32 has formula 7.1.26 of Abramowitz and Stegun, which is within 1.5e-7 of it. */
INLINE reals normal_share(reals x)
{
#if OUT_BYTES == 8
    return (1 + erf(x * SQRT_HALF)) / 2;
#else
    reals t = reciprocal(fma(fabs(x), (reals)(0.3275911F * SQRT_HALF), (reals)1));
    reals sum = fma(t, (reals)1.061405429F, (reals)-1.453152027F);
    sum =
        fma(fma(fma(sum, t, (reals)1.421413741F), t, (reals)-0.284496736F), t, (reals)0.254829592F);
    reals tail = sum * t * exponential(x * x * -0.5F) * 0.5F;
    return x < 0 ? tail : 1 - tail;
#endif
}

INLINE reals smooth_activation(reals x)
{
    if (ACTIVATION == GELU)
        return gated(x, normal_share(x));
    if (ACTIVATION == GELU_TANH) /* 1 + tanh(y) is twice the sigmoid of 2y */
        return gated(x, sigmoid(SQRT_8_OVER_PI * x * fma(x * x, (reals)CUBIC_WEIGHT, (reals)1)));
    if (ACTIVATION == SILU)
        return gated(x, sigmoid(x));
    return ACTIVATION == SIGMOID ? sigmoid(x) : tanh(x);
}
#else
#define smooth_activation(x) (x)
#endif

/* The slope travels as `low`. */
INLINE results activate(const struct arguments *sizes, results given)
{
    reals x = AS(SIGNED(RESULT), RUN, given);
    reals low = (real)SCALAR(sizes->low), high = (real)SCALAR(sizes->high);
    if (ACTIVATION == RELU)
        x = x < 0 ? (reals)0 : x;
    if (ACTIVATION == LEAKY_RELU)
        x = x < 0 ? x * low : x;
    if (ACTIVATION == CLAMP)
        x = x < low ? low : x > high ? high : x;
    return AS(RESULT, RUN, smooth_activation(x));
}

/* Brings results to the scale of an 8-bit output. An integer's are rounded before its zero point is
 * added, and a NaN becomes its least value. */
INLINE results requantise(const struct arguments *sizes, results x)
{
#if OUT_BYTES == 1
    x *= sizes->out_factor;
    const float least = (output)-1 < 0 ? -128 : 0, whole = 0x1.8p23F;
    if (OUT_INTEGER) {
        x = x > -512 ? x : (results)-512;
        x = (x < 512 ? x : (results)512) + whole - whole + sizes->out_zero;
        x = x < least ? (results)least : x > least + 255 ? (results)(least + 255) : x;
    }
#endif
    return x;
}
