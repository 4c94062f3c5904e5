/* The built-in functions of a vector of results. A NaN stays one. */

typedef VECTOR(RESULT, VECTOR_WIDTH) results;
typedef VECTOR(SIGNED(RESULT), VECTOR_WIDTH) reals;

/* Short enough to repeat for each of a tile's registers on any device. */
#define SHORT_ACTIVATION (ACTIVATION <= CLGEMM_CLAMP)

#if SMOOTH_ACTIVATION
/* A double in the source would need f64 of every device. */
#define CONSTANT(digits) JOIN(CONSTANT_, RESULT)(digits)
#define CONSTANT_float(digits) digits##F
#define CONSTANT_double(digits) digits
#define SQRT_HALF CONSTANT(0.70710678118654752)
#define SQRT_8_OVER_PI CONSTANT(1.5957691216057308)
#define CUBIC_WEIGHT CONSTANT(0.044715)
#define MAD(a, b, c) MULTIPLY_ADD(RESULT, (reals)(a), (reals)(b), (reals)(c))

#if defined(APPROXIMATE) && OUT_BYTES < 8
#define BY_HARDWARE(name, instruction)                                                             \
    INLINE reals name(reals x)                                                                     \
    {                                                                                              \
        float values[VECTOR_WIDTH];                                                                \
        VSTORE(VECTOR_WIDTH, x, values);                                                           \
        _Pragma("unroll") for (int i = 0; i < VECTOR_WIDTH; i++)                                   \
            APPROXIMATE(instruction, values[i]);                                                   \
        return VLOAD(VECTOR_WIDTH, values);                                                        \
    }
BY_HARDWARE(reciprocal, "rcp")
BY_HARDWARE(power_of_two, "ex2")
#elif (defined(__x86_64__) || defined(__aarch64__)) && OUT_BYTES < 8
#define reciprocal(x) (1 / (x))

/* For x <= 0, and without subnormals. PoCL's own is a call that takes several times as long. The
 * sum with `shifter` has x's nearest whole number as a biased exponent. */
INLINE reals power_of_two(reals x)
{
    const float shifter = 0x1.8p23F + 127;
    const reals whole = x + shifter, part = x - (whole - shifter);
    reals power = MAD(MAD(part, 0.000153533736F, 0.00133988785F), part, 0.00961843692F);
    power = MAD(MAD(MAD(power, part, 0.0555033237F), part, 0.240226477F), part, 0.693147182F);
    power = MAD(power, part, 1) * AS(float, VECTOR_WIDTH, AS(uint, VECTOR_WIDTH, whole) << 23);
    return x < -126 ? (reals)0 : power;
}
#else
#define reciprocal(x) (1 / (x))
#define power_of_two exp2
#endif

#if OUT_BYTES < 8
#define exponential(factor, x) power_of_two((factor)*M_LOG2E_F *(x))
#else
#define exponential(factor, x) exp((factor) * (x))
#endif

/* x * sigmoid(y). exp(y) leaves the normal range before that product does, so x is multiplied by
 * its square root twice. -infinity is made finite, since it meets a root of 0. */
INLINE reals gated(reals x, reals y)
{
    reals root = exponential(CONSTANT(-0.5), fabs(y));
    reals numerator = y < 0 ? fmax(x, (reals)-FLT_MAX) * root * root : x;
    return numerator * reciprocal(MAD(root, root, 1));
}

#define ENDS_EARLY_f16 1

#if OUT_BYTES == 8
/* The share of a normal distribution above `distance`, times that distance. */
INLINE reals weighted_tail(reals distance)
{
    return distance / 2 * erfc(distance * SQRT_HALF);
}
#elif JOIN(ENDS_EARLY_, OUTPUT) && !EXPRESSION
/* The same, where all past 5.75 is stored as 0. Up to there, the share's logarithm has a minimax
 * fit that is as accurate as the one below, and needs no reciprocal. */
#define TAIL_END 5.75F
INLINE reals weighted_tail(reals distance)
{
    const reals d = distance;
    reals sum = MAD(MAD(d, 9.55896908e-8F, -2.47383946e-6F), d, 2.47837706e-5F);
    sum = MAD(MAD(MAD(sum, d, -9.24054111e-5F), d, -4.13270871e-4F), d, 7.49272946e-3F);
    sum = MAD(MAD(MAD(sum, d, -0.052848801F), d, -0.459067971F), d, -1.15112638F);
    return d * power_of_two(MAD(sum, d, -0.999999464F));
}
#else
/* The same. erfc() is too long to repeat for a tile's registers, so the share is exp(-distance^2 /
 * 2) times a polynomial in t. That is a minimax fit from 0 to 14.6, where f32 ends, with a relative
 * error within 7e-8 * (1 + distance^2 / 8). */
INLINE reals weighted_tail(reals distance)
{
    reals t = reciprocal(MAD(distance, 0.296875F, 1));
    reals sum = MAD(t, 0.0367954932F, -0.167261988F);
    sum = MAD(MAD(MAD(sum, t, 0.232831687F), t, -0.0765613168F), t, 0.140221909F);
    sum = MAD(MAD(MAD(sum, t, 0.0956081077F), t, 0.120014168F), t, 0.118351907F);
    return distance * t * sum * exponential(-0.5F, distance * distance);
}
#endif

#ifndef TAIL_END
#define TAIL_END 40
#endif

INLINE reals smooth_activation(reals x)
{
    if (ACTIVATION == CLGEMM_GELU) /* the tail ends, or infinity would make it NaN */
        return (x < 0 ? (reals)0 : x) - weighted_tail(fmin(fabs(x), (reals)TAIL_END));
    if (ACTIVATION == CLGEMM_GELU_TANH) /* 1 + tanh(y) is twice the sigmoid of 2y */
        return gated(x, x * MAD(x * x, SQRT_8_OVER_PI * CUBIC_WEIGHT, SQRT_8_OVER_PI));
    if (ACTIVATION == CLGEMM_SILU)
        return gated(x, x);
    return ACTIVATION == CLGEMM_SIGMOID ? gated(1, x) : tanh(x);
}
#else
#define smooth_activation(x) (x)
#endif

/* The slope travels as `low`. */
INLINE results activate(const struct arguments *sizes, results given)
{
    reals x = AS(SIGNED(RESULT), VECTOR_WIDTH, given);
    reals low = (real)SCALAR(sizes->scalars.low), high = (real)SCALAR(sizes->scalars.high);
    if (ACTIVATION == CLGEMM_RELU)
        x = x < 0 ? (reals)0 : x;
    if (ACTIVATION == CLGEMM_LEAKY_RELU)
        x = x < 0 ? x * low : x;
    if (ACTIVATION == CLGEMM_CLAMP)
        x = x < low ? low : x > high ? high : x;
    return AS(RESULT, VECTOR_WIDTH, smooth_activation(x));
}

#if OUT_BYTES == 1
/* x / out_scale as IEEE 754 rounds it. OpenCL's division may be 2.5 ulp off, and so may a product
 * with the reciprocal, which moves ties; the exact remainder corrects that (Markstein's step). It
 * needs a true fma() on any device. The estimate is bounded so that an infinity stays one. */
INLINE results divide_exactly(results x, struct reciprocal factor)
{
    const results beyond_8_bits = 0x1p17F;
    results estimate = fmin(fmax(x * factor.value, -beyond_8_bits), beyond_8_bits);
    return fma(-fma(estimate, (results)factor.divisor, -x), (results)factor.value, estimate);
}
#endif

/* Brings results to the scale of an 8-bit output. An integer's are rounded before its zero point is
 * added, and a NaN becomes its least value. */
INLINE results requantise(const struct arguments *sizes, results x)
{
#if OUT_BYTES == 1
    x = divide_exactly(x, sizes->scalars.out_factor);
    const float least = (output)-1 < 0 ? -128 : 0, whole = 0x1.8p23F;
    if (OUT_INTEGER) {
        x = x + whole - whole + sizes->scalars.out_zero;
        x = x > least ? x : (results)least;
        x = x < least + 255 ? x : (results)(least + 255);
    }
#endif
    return x;
}
