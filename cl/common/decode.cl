/* Turns an operand's stored elements into accumulators. `from` is the address that operand.cl gives
 * for the element k of `line`. Adjacent elements start at a multiple of their count. */

#define READ_PACKED_0(type, width, from, k, aligned)                                               \
    ((aligned) ? LOAD_ALIGNED(type, width, (__global const STORAGE(type) *)(from))                 \
               : LOAD(type, width, (__global const STORAGE(type) *)(from)))
#define READ_PACKED_1(type, width, from, k, aligned)                                               \
    JOIN(UNPACK_, type)(width, (__global const uchar *)(from), k, aligned)
#define READ_PACKED_2(type, width, from, k, aligned)                                               \
    JOIN(unpack_gguf_, width)((__global const uchar *)(from), k)
#define READ_SIDE(letter, width, from, k, aligned)                                                 \
    CONVERT(ACCUMULATOR, width,                                                                    \
            JOIN(READ_PACKED_, letter##_PACKED)(letter##_TYPE, width, from, k, aligned))
#define READ(side, width, from, k, aligned)                                                        \
    ((side) == SIDE_A ? READ_SIDE(A, width, from, k, aligned)                                      \
                      : READ_SIDE(B, width, from, k, aligned))

/* Zeros in memory do not stay zeros. */
#define MAPS_ZERO(side) (SIDED(side, ZERO) || SIDED(side, EXPRESSION))

INLINE long coding_index(const struct call *call, enum side side, int spread,
                         const struct line *line, int k)
{
    const struct arguments *sizes = call->sizes;
    long set = set_index(call, side == SIDE_A ? sizes->a_axes : sizes->b_axes, line->batch);
    long index = set * line_count(call, side) + line->index;
    if (spread == CLGEMM_PER_BLOCK)
        return index * (divide_whole(sizes->k - 1, &sizes->block) + 1) +
               divide_whole(k, &sizes->block);
    return spread == CLGEMM_PER_TENSOR ? 0 : spread == PER_MATRIX ? set : index;
}

INLINE accumulator zero_point(const struct call *call, enum side side, const struct line *line,
                              int k)
{
    if (!SIDED(side, ZERO))
        return 0;
    long index = coding_index(call, side, SIDED(side, ZERO), line, k);
    return side == SIDE_A ? AUX(call, SLOT_A_ZERO, A_ZERO_TYPE)[index]
                          : AUX(call, SLOT_B_ZERO, B_ZERO_TYPE)[index];
}

INLINE accumulator block_scale(const struct call *call, enum side side, const struct line *line,
                               int k)
{
    return LOAD(B_SCALE_TYPE, 1,
                AUX(call, SLOT_B_SCALE, B_SCALE_TYPE) +
                    coding_index(call, side, CLGEMM_PER_BLOCK, line, k));
}

INLINE accumulator express(const struct call *call, enum side side, accumulator value)
{
    if (A_EXPRESSION && side == SIDE_A)
        return expression_of_a(value, SCALAR_ARGUMENTS(call));
    if (B_EXPRESSION && side == SIDE_B)
        return expression_of_b(value, SCALAR_ARGUMENTS(call));
    return value;
}

INLINE accumulator decode(const struct call *call, enum side side, const struct line *line, int k,
                          accumulator value)
{
    value = express(call, side, value - zero_point(call, side, line, k));
    return SIDED(side, BLOCK_SCALE) ? value * block_scale(call, side, line, k) : value;
}

/* The product (a + bi)(c + di) is the row (a b) times the block (c d; -d c). SIGNS has a bit for
 * each place in the block that is negated, which covers conjugation too. */
INLINE accumulator element(const struct call *call, enum side side, const struct line *line,
                           __global const input *from, int k)
{
    if (A_ONES && side == SIDE_A)
        return 1;
    const int form = SIDED(side, COMPLEX);
    int part = form == REAL ? 0 : k & 1, line_part = form == BLOCKS_OF_FOUR ? line->index & 1 : 0;
    if (SIDED(side, STRIDED))
        from = line->start + (k >> (form != REAL)) * placement_of(call, side)->inc +
               (part ^ line_part);
    accumulator value = SIDED(side, STRUCTURED)
                            ? structured_element(call, side, line, k, part ^ line_part)
                            : decode(call, side, line, k, READ(side, 1, from, k, false));
    return SIDED(side, SIGNS) >> (2 * part + line_part) & 1 ? -value : value;
}

/* Reads `width` elements that are adjacent in memory. A width of 2 or 4 must be aligned. */
INLINE void fetch(accumulator *values, const struct call *call, enum side side,
                  const struct line *line, int k, int width)
{
    const struct depth depth = depth_at(call, side, k);
    __global const input *from = line->start + depth.offset;
    VECTOR(ACCUMULATOR, 4) vector = 0;
    if (is_stored(call, side, line, &depth)) {
        if (width == 4)
            vector = READ(side, 4, from, k, true);
        else if (width == 2)
            vector.lo = READ(side, 2, from, k, true);
        else
            vector.x = element(call, side, line, from, k);
        if (width > 1 && (MAPS_ZERO(side) || SIDED(side, BLOCK_SCALE)))
            vector = (VECTOR(ACCUMULATOR, 4))(
                decode(call, side, line, k, vector.x), decode(call, side, line, k, vector.y),
                decode(call, side, line, k, vector.z), decode(call, side, line, k, vector.w));
    }
    values[0] = vector.x;
    values[1] = vector.y;
    values[2] = vector.z;
    values[3] = vector.w;
}

/* For the families that compute with vectors. */
#ifdef VECTOR_LANES
typedef VECTOR(ACCUMULATOR, VECTOR_LANES) lanes;

/* The first `count` elements, one by one. The other lanes are zero. */
INLINE lanes gather(const struct call *call, enum side side, const struct line *line,
                    __global const input *from, int k, int count)
{
    accumulator values[VECTOR_LANES] = {0};
    for (int i = 0; i < min(count, VECTOR_LANES); i++)
        values[i] = element(call, side, line, from + i * UNIT(side), K_MAJOR(side) ? k + i : k);
    return VLOAD(VECTOR_LANES, values);
}

INLINE lanes elements(const struct call *call, enum side side, const struct line *line,
                      __global const input *from, int k, bool aligned)
{
    if (A_ONES && side == SIDE_A)
        return 1;
    if (SIDED(side, STRIDED))
        return gather(call, side, line, from, k, VECTOR_LANES);
    lanes vector = READ(side, VECTOR_LANES, from, k, aligned) - zero_point(call, side, line, k);
    if (SIDED(side, EXPRESSION)) {
        accumulator values[VECTOR_LANES];
        VSTORE(VECTOR_LANES, vector, values);
#pragma unroll
        for (int i = 0; i < VECTOR_LANES; i++)
            values[i] = express(call, side, values[i]);
        vector = VLOAD(VECTOR_LANES, values);
    }
    return SIDED(side, BLOCK_SCALE) ? vector * block_scale(call, side, line, k) : vector;
}

/* Reads at most `count` elements. The other lanes are zero. */
INLINE lanes load_part(const struct call *call, enum side side, const struct line *line,
                       __global const input *from, int k, int count)
{
    return count >= VECTOR_LANES ? elements(call, side, line, from, k, false)
                                 : gather(call, side, line, from, k, count);
}
#endif
