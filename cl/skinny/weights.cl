/* How the skinny family turns weights into pairs of A's type. That is exact: scales are kept apart.
 *
 * A step of k is four parts of 32. Four lanes share a line, and for each part a lane has eight
 * weights. Which ones is free as long as A agrees, so they are those that are cheapest to get. */

#define HAS_NIBBLES (CODING >= Q4_0)
#define HAS_SCALES (B_BLOCK_SCALE || CODING == Q4_0 || CODING == Q8_0)

/* A lane loads all the nibbles of one part. If they stay with it, the loads of A are further apart.
 * Else the lanes exchange them, as they must where parts have scales of their own. */
#define KEEPS_OWN_PART (HAS_NIBBLES && !DEALS && !CODED_BY_PART)

#define TWICE(bits) ((bits)*0x10001U)
#define FRACTION_BITS_f16 10
#define FRACTION_BITS_bf16 7
#define FRACTION_BITS JOIN(FRACTION_BITS_, A_TYPE)
#define EXPONENT_BIAS ((1 << (14 - FRACTION_BITS)) - 1)
#define POWER_OF_TWO(exponent) TWICE((EXPONENT_BIAS + (exponent)) << FRACTION_BITS)

INLINE uint pair_of(float first, float second)
{
    return TO_PAIR(A_TYPE)((float2)(first, second));
}

INLINE uint fma_pairs(uint a, uint b, uint c)
{
    __asm__("fma.rn" PTX_TYPE(A_TYPE) "x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    return a;
}

/* The result's bytes are those of `high` and `low` that the nibbles of `selector` name. */
INLINE uint permute(uint low, uint high, uint selector)
{
    __asm__("prmt.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "r"(selector));
    return low;
}

/* The lane's eight values of A for a part, paired as the weights are. */
INLINE void load_activations(uint *pairs, __global const ushort *step, int part)
{
    uint lane = lane_id() % 4, words[4];
    if (CODING == Q4_0) {
        vstore2(AT(uint, 2, step + PART * part + 4 * lane), 0, words);
        vstore2(AT(uint, 2, step + PART * part + 4 * lane + 16), 1, words);
    } else {
        vstore4(
            AT(uint, 4, step + (KEEPS_OWN_PART ? PART * lane + 8 * part : PART * part + 8 * lane)),
            0, words);
    }
#pragma unroll
    for (int i = 0; i < 4; i++)
        pairs[i] = CODING == Q4_0
                       ? permute(words[i % 2 * 2], words[i % 2 * 2 + 1], i / 2 ? 0x7632 : 0x5410)
                   : HAS_NIBBLES ? permute(words[i / 2], words[i / 2 + 2], i % 2 ? 0x7632 : 0x5410)
                                 : words[i];
}

/* One step of a line: its plain weights, or the nibbles, scale and zero point of the lane's own
 * part. */
struct weights {
    uint words[CODING == AS_A ? 4 * PARTS : PARTS];
    float scale, zero;
};

INLINE __global const uchar *step_of(const struct line *line, uint step)
{
    return (__global const uchar *)line->start + (size_t)step * STEP_BYTES;
}

/* Weights are read once, so they need not push A out of the caches. Other warps want what follows.
 */
INLINE void load_vector(uint *words, __global const uchar *from)
{
    PTX("ld.global.nc.L1::no_allocate.L2::cache_hint.L2::256B.v4.b32 {%0, %1, %2, %3}, [%4], %5;"
        : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
        : "l"(from), "l"(cache_policy(true)));
}

/* The four blocks of a step are nine aligned vectors of 8 bytes, and each lies within three. */
INLINE void load_q4_0(struct weights *weights, __global const uchar *step)
{
    uint lane = lane_id() % 4, words[6];
#pragma unroll
    for (int i = 0; i < 3; i++)
        vstore2(AT(uint, 2, step + 16 * lane + 8 * i), i, words);
#pragma unroll
    for (int i = 0; i < 5; i++)
        words[i] = select(words[i], words[i + 1], lane / 2);
    weights->scale = from_f16_pair(words[0] >> lane % 2 * 16).x;
#pragma unroll
    for (int i = 0; i < 4; i++)
        weights->words[i] = permute(words[i], words[i + 1], lane % 2 ? 0x7654 : 0x5432);
}

INLINE struct weights load_weights(const struct call *call, const struct line *line, int step)
{
    uint lane = lane_id() % 4, k = step * STEP + lane * PART;
    struct weights weights = {{0}, 1, zero_point(call, SIDE_B, line, k)};
    if (B_BLOCK_SCALE)
        weights.scale = block_scale(call, SIDE_B, line, k);
    if (CODING == Q8_0)
        weights.scale = LOAD(
            f16, 1, (__global const ushort *)(step_of(line, step) + lane * (STEP_BYTES / PARTS)));
    if (CODING == Q4_0)
        load_q4_0(&weights, step_of(line, step));
#pragma unroll
    for (int i = 0; i < (CODING == AS_A ? PARTS : CODING > Q4_0); i++)
        load_vector(weights.words + 4 * i, step_of(line, step) + 64 * i + 16 * lane);
    return weights;
}

INLINE float of_part(float own, int part)
{
    return CODED_BY_PART ? as_float(from_lane(as_uint(own), part)) : own;
}

/* Nibbles 0 and 4 of `word`. An integer goes into the last places of a power of two, which is then
 * taken off. An e2m1 goes into the lowest exponents, and is scaled up. */
INLINE uint pair_of_nibbles(uint word, uint minus_zero)
{
    if (CODING == E2M1)
        return fma_pairs((word & TWICE(7)) << (FRACTION_BITS - 1) | (word & TWICE(8)) << 12,
                         POWER_OF_TWO(EXPONENT_BIAS - 1), 0);
    const uint base = POWER_OF_TWO(FRACTION_BITS), offset = CODING == U4 ? 0 : TWICE(8);
    uint pair;
    __asm__("lop3.b32 %0, %1, %2, %3, (0xF0 & 0xCC) ^ 0xAA;"
            : "=r"(pair)
            : "r"(word), "n"(TWICE(15)), "r"(base | (CODING == I4 ? offset : 0)));
    pair = fma_pairs(pair, POWER_OF_TWO(0), base | offset | TWICE(0x8000));
    return B_ZERO ? fma_pairs(pair, POWER_OF_TWO(0), minus_zero) : pair;
}

INLINE void decode_part(uint *pairs, const struct call *call, const struct line *line,
                        const struct weights *weights, int step, int part)
{
    float zero = B_ZERO ? of_part(weights->zero, part) : 0, values[8];
    int k = step * STEP + part * PART + lane_id() % 4 * 8;
    __global const input *from = line->start + depth_at(call, SIDE_B, k).offset;
    if (CODING == AS_A) {
        vstore4(vload4(part, weights->words), 0, pairs);
        return;
    }
    if (CODING == Q8_0)
        vstore8(convert_float8(as_char8(vload4(
                    lane_id() % 4, (__global const ushort *)(step_of(line, step) +
                                                             part * (STEP_BYTES / PARTS) + 2)))),
                0, values);
    else if (CODING == THROUGH_FLOATS)
        vstore8(READ(SIDE_B, 8, from, k, true) - zero, 0, values);
#pragma unroll
    for (int i = 0; i < 4; i++)
        pairs[i] = HAS_NIBBLES
                       ? pair_of_nibbles(weights->words[part] >> 4 * i, pair_of(-zero, -zero))
                       : pair_of(values[2 * i], values[2 * i + 1]);
}
