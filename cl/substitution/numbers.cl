/* Real or complex arithmetic, on VECTOR_LANES right-hand sides at a time. For real types, the
 * compiler drops the imaginary parts. */

typedef RESULT real;
typedef VECTOR(RESULT, VECTOR_LANES) lanes;
#define PARTS (1 + COMPLEX)
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

struct number {
    real re, im;
};

struct numbers {
    lanes re, im;
};

INLINE struct number read_number(__global const real *matrix, long index)
{
    return (struct number){matrix[PARTS * index], COMPLEX ? matrix[2 * index + 1] : 0};
}

INLINE void write_number(__global real *matrix, long index, struct number x)
{
    matrix[PARTS * index] = x.re;
    if (COMPLEX)
        matrix[2 * index + 1] = x.im;
}

INLINE struct numbers times(struct number a, struct numbers x)
{
    if (!COMPLEX)
        return (struct numbers){a.re * x.re, 0};
    return (struct numbers){a.re * x.re - a.im * x.im, a.re * x.im + a.im * x.re};
}

/* sum - a x */
INLINE struct numbers less_product(struct numbers sum, struct number a, struct numbers x)
{
    sum.re = MULTIPLY_ADD(RESULT, (lanes)-a.re, x.re, sum.re);
    if (COMPLEX) {
        sum.re = MULTIPLY_ADD(RESULT, (lanes)a.im, x.im, sum.re);
        sum.im = MULTIPLY_ADD(RESULT, (lanes)-a.re, x.im, sum.im);
        sum.im = MULTIPLY_ADD(RESULT, (lanes)-a.im, x.re, sum.im);
    }
    return sum;
}

/* By Smith's method, which squares nothing and so does not overflow early. */
INLINE struct number reciprocal_of(struct number a)
{
    if (!COMPLEX)
        return (struct number){1 / a.re, 0};
    const bool is_flat = fabs(a.re) >= fabs(a.im);
    const real larger = is_flat ? a.re : a.im, smaller = is_flat ? a.im : a.re;
    const real ratio = smaller / larger, scale = 1 / (larger + smaller * ratio);
    return is_flat ? (struct number){scale, -ratio * scale}
                   : (struct number){ratio * scale, -scale};
}

/* A kernel's parameters with their offsets applied. B may be the output. */
struct system {
    __global const real *a, *b;
    __global real *out;
    const struct substitution_arguments *sizes;
};

#define SUBSTITUTION                                                                               \
    ENTRY_POINT(__global const uchar *restrict a_buffer, __global const uchar *b_buffer,           \
                __global uchar *out_buffer, const struct substitution_arguments arguments)
#define THIS_SYSTEM                                                                                \
    {                                                                                              \
        SHIFTED(const real, a_buffer, arguments.a_offset),                                         \
            SHIFTED(const real, b_buffer, arguments.b_offset),                                     \
            SHIFTED(real, out_buffer, arguments.out_offset), &arguments                            \
    }

INLINE struct number coefficient(const struct system *system, int row, int column)
{
    const struct substitution_arguments *sizes = system->sizes;
    struct number a =
        read_number(system->a, row * sizes->a_row_step + column * sizes->a_column_step);
    a.im = sizes->conjugates ? -a.im : a.im;
    return a;
}

INLINE struct number alpha_of(const struct system *system)
{
    return (struct number){SCALAR(system->sizes->alpha[0]), SCALAR(system->sizes->alpha[1])};
}

INLINE long x_index(const struct system *system, int row, int column)
{
    return row * system->sizes->x_row_step + column * system->sizes->x_column_step;
}
