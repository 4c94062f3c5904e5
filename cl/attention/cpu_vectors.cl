/* What attention's two loops for CPUs share: native vectors, and the exponential. */

#define CACHE_LINE 64

/* A compiler optimises an inlined function again in each caller, which takes seconds. */
#define OUTLINE static TARGET __attribute__((noinline))

typedef VECTOR(float, WIDTH) floats;
enum { ROW_VECTORS = (DEPTH + WIDTH - 1) / WIDTH };

/* One instruction, which fmax() is not. A NaN in `b` is passed over. */
#define LARGER_OF(a, b) ((b) > (a) ? (b) : (a))

/* Vector number `at` of a row of Q, K or V, with zeros past the depth. */
INLINE floats row_vector(__global const input *row, int at)
{
    if (DEPTH % WIDTH == 0 || at < DEPTH / WIDTH)
        return LOAD(INPUT, WIDTH, row + at * WIDTH);
    float rest[WIDTH] = {0};
    UNROLLED (i, DEPTH % WIDTH)
        rest[i] = LOAD(INPUT, 1, row + DEPTH / WIDTH * WIDTH + i);
    return VLOAD(WIDTH, rest);
}

INLINE void prefetch_row(__global const input *row)
{
    for (int at = 0; at < DEPTH * (int)sizeof(input); at += CACHE_LINE)
        prefetch_line((__global const uchar *)row + at);
}

/* 2^x for x <= 0, within two units of the last place. Tiny weights are zero, since subnormal
 * products are slow. The sum with `shifter` has x's nearest whole number as a biased exponent. */
INLINE floats weights_of(floats x)
{
    const float shifter = 0x1.8p23F + 127;
    const floats whole = x + shifter, part = x - (whole - shifter);
    floats power = ADD(part, (floats)0.00132647239F, (floats)0.00967151287F);
    power = ADD(part, power, (floats)0.0555073375F);
    power = ADD(part, power, (floats)0.240222421F);
    power = ADD(part, power, (floats)0.693146978F);
    power = ADD(part, power, (floats)1);
    return x < -100 ? 0 : power * AS(float, WIDTH, AS(uint, WIDTH, whole) << 23);
}
