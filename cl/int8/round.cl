/* Rounds rows of A to 8-bit integers, with a scale for each block of the weights. */

struct rounded_block {
    char codes[BLOCK];
    short sums[16]; /* of each 16 codes */
    float scale;    /* NaN if a value is not finite */
    float total;    /* of the rounded values */
    char unused[ROUNDED_EXTRA_BYTES - 40];
};

#define ACROSS_4(how, x) how(how((x).s0, (x).s1), how((x).s2, (x).s3))
#define ACROSS_8(how, x) ACROSS_4(how, how((x).lo, (x).hi))
#define PLUS(a, b) ((a) + (b))

INLINE void round_block(__global struct rounded_block *to, const struct call *call,
                        const struct line *line, int first)
{
    float8 values[BLOCK / 8];
    int8 sizes = 0; /* their bits are in the order of magnitudes, and a NaN is the largest */
    for (int i = 0; i < BLOCK / 8; i++) {
        const int k = first + 8 * i;
        values[i] = elements(call, SIDE_A, line, line->start + (long)k * A_UNIT, k, false);
        sizes = LARGER(sizes, as_int8(values[i]) & INT_MAX);
    }
    const float largest = as_float(ACROSS_8(LARGER, sizes));
    int total = 0;
    for (int i = 0; i < BLOCK / 16; i++) {
        const float16 shares =
            (float16)(values[2 * i], values[2 * i + 1]) / (largest > 0 ? largest : 1);
        /* The addition rounds, and leaves the integer in the last places. */
        const int16 codes = as_int16(shares * 127 + 0x1.8p23F) << 24 >> 24;
        const int8 halves = codes.lo + codes.hi;
        *(__global char16 *)(to->codes + 16 * i) = convert_char16(codes);
        total += to->sums[i] = ACROSS_8(PLUS, halves);
    }
    to->scale = largest < INFINITY ? largest / 127 : NAN;
    to->total = to->scale * total;
}
