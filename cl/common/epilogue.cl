/* Turns sums into output, a vector of VECTOR_WIDTH adjacent columns at a time. WHOLE_VECTORS
 * promises that vectors are aligned in memory and that the output's edge cuts none. A vector starts
 * inside the output. */

typedef VECTOR(ACCUMULATOR, VECTOR_WIDTH) accumulators;

/* What the epilogue reads. */
enum source {
    SOURCE_C,
    SOURCE_BIAS,
    SOURCE_A_SCALE,
    SOURCE_B_SCALE,
    SOURCE_T0,
    SOURCE_T1,
    SOURCE_T2
};

#define EACH_AUX(apply) apply(BIAS) apply(A_SCALE) apply(B_SCALE) apply(T0) apply(T1) apply(T2)

INLINE result read_one(const struct call *call, enum source source, long index)
{
#define READ_ONE(name)                                                                             \
    if (name && source == SOURCE_##name)                                                           \
        return LOAD(name##_TYPE, 1, AUX(call, SLOT_##name, name##_TYPE) + index);
    EACH_AUX(READ_ONE)
    return LOAD(C_TYPE, 1, call->c + index);
}

#define READ_ADJACENT(type, from)                                                                  \
    CONVERT(RESULT, VECTOR_WIDTH,                                                                  \
            WHOLE_VECTORS && sizeof *(from) <= sizeof(output)                                      \
                ? LOAD_ALIGNED(type, VECTOR_WIDTH, from)                                           \
                : LOAD(type, VECTOR_WIDTH, from))

INLINE results read_adjacent(const struct call *call, enum source source, long index)
{
#define READ_VECTOR(name)                                                                          \
    if (name && source == SOURCE_##name)                                                           \
        return READ_ADJACENT(name##_TYPE, AUX(call, SLOT_##name, name##_TYPE) + index);
    EACH_AUX(READ_VECTOR)
    return READ_ADJACENT(C_TYPE, call->c + index);
}

/* How far a column is from its row's start, if elements are `inc` apart. */
INLINE long strided_column(int column, long inc)
{
    return COMPLEX ? (column >> 1) * inc + (column & 1) : column * inc;
}

/* The first `count` values of a vector. `inc` counts only if they are `strided`. */
INLINE results read_vector(const struct call *call, enum source source, long index, int count,
                           bool strided, long inc)
{
    if (!strided && (WHOLE_VECTORS || count >= VECTOR_WIDTH))
        return read_adjacent(call, source, index);
    result values[VECTOR_WIDTH];
#pragma unroll
    for (int i = 0; i < VECTOR_WIDTH; i++)
        values[i] =
            i < count ? read_one(call, source, index + (strided ? strided_column(i, inc) : i)) : 0;
    return VLOAD(VECTOR_WIDTH, values);
}

INLINE long element_index(const struct call *call, const struct placement *placement, bool strided,
                          int batch, int row, int column)
{
    return batch_offset(call, placement, batch) + whole_row(call, row) * placement->ld +
           (strided ? strided_column(column, placement->inc) : column);
}

INLINE long output_index(const struct call *call, int batch, int row, int column)
{
    return element_index(call, &call->sizes->out, OUT_STRIDED, batch, row, column);
}

/* Where a vector lies in the output. */
struct place {
    int batch, row, column;
};

INLINE long spread_index(const struct call *call, enum source source, int spread, struct place at)
{
    const struct arguments *sizes = call->sizes;
    if (spread == CLGEMM_PER_ELEMENT)
        return element_index(call, &sizes->c, C_STRIDED, at.batch, at.row, at.column);
    long set = set_index(call,
                         source == SOURCE_A_SCALE      ? sizes->a_axes
                         : source == SOURCE_B_SCALE    ? sizes->b_axes
                         : spread == CLGEMM_PER_COLUMN ? sizes->shared_axes
                                                       : 0,
                         at.batch);
    return spread == CLGEMM_PER_COLUMN ? set * sizes->n + at.column
           : spread == CLGEMM_PER_ROW  ? set * sizes->m + whole_row(call, at.row)
           : spread == PER_MATRIX      ? set
                                       : 0;
}

#define MEETS_DIAGONAL(call, row, column)                                                          \
    !avoids_diagonal((call)->sizes, (row) + (int2)(0, 1), (column) + (int2)(0, VECTOR_WIDTH))

/* Of a C that is a triangle. */
INLINE results read_masked(const struct call *call, long index, struct place at)
{
    result values[VECTOR_WIDTH];
#pragma unroll
    for (int i = 0; i < VECTOR_WIDTH; i++)
        values[i] =
            at.column + i < call->sizes->n && is_in_triangle(call->sizes, at.row, at.column + i)
                ? read_one(call, SOURCE_C, index + (C_STRIDED ? i * call->sizes->c.inc : i))
                : 0;
    return VLOAD(VECTOR_WIDTH, values);
}

INLINE results read_spread(const struct call *call, enum source source, int spread, struct place at)
{
    long index = spread_index(call, source, spread, at);
    if (source == SOURCE_C && MEETS_DIAGONAL(call, at.row, at.column))
        return read_masked(call, index, at);
    if (spread == CLGEMM_PER_ELEMENT || spread == CLGEMM_PER_COLUMN)
        return read_vector(call, source, index, call->sizes->n - at.column,
                           spread == CLGEMM_PER_ELEMENT && C_STRIDED, call->sizes->c.inc);
    return COMPLEX ? read_vector(call, source, 2 * index, VECTOR_WIDTH, true, 0)
                   : (results)read_one(call, source, index);
}

INLINE bool reads_c(const struct call *call)
{
    return SCALAR(call->sizes->scalars.beta[0]) != 0 ||
           (COMPLEX && SCALAR(call->sizes->scalars.beta[1]) != 0);
}

/* Adds what the imaginary part of `scalar` makes of the complex numbers in `x`. */
INLINE results add_imaginary(results sum, results x, const ulong *scalar)
{
#if COMPLEX
    if (SCALAR(scalar[1]) != 0) {
        sum.even -= x.odd * SCALAR(scalar[1]);
        sum.odd += x.even * SCALAR(scalar[1]);
    }
#endif
    return sum;
}

INLINE results apply_expression(const struct call *call, results x, struct place at)
{
    /* PoCL cuts vstore16() into pieces, for which a load of the whole would wait. */
    union {
        results whole;
        result lane[VECTOR_WIDTH];
    } values = {x}, t0 = {T0 ? read_spread(call, SOURCE_T0, T0, at) : (results)0},
      t1 = {T1 ? read_spread(call, SOURCE_T1, T1, at) : (results)0},
      t2 = {T2 ? read_spread(call, SOURCE_T2, T2, at) : (results)0};
    int row = whole_row(call, at.row), batch = GROUPED ? call->first_matrix : at.batch;
    int first = at.column + (COORDINATES == PIXEL_AND_CHANNEL ? batch * call->sizes->n : 0);
    batch = COORDINATES == PIXEL_AND_CHANNEL ? 0 : batch;
    /* Unrolled, the loop would stay scalar on a CPU. */
#if (defined(__x86_64__) || defined(__aarch64__)) && VECTOR_WIDTH >= 4
#pragma clang loop unroll(disable) vectorize_width(VECTOR_WIDTH)
#else
#pragma unroll
#endif
    for (int i = 0; i < VECTOR_WIDTH; i++)
        if (EXPRESSION && (WHOLE_VECTORS || at.column + i < call->sizes->n))
            values.lane[i] = expression_of_result(
                values.lane[i], COORDINATES == COLUMN_AND_ROW ? first + i : row,
                COORDINATES == COLUMN_AND_ROW ? row : first + i, batch, t0.lane[i], t1.lane[i],
                t2.lane[i], SCALAR_ARGUMENTS(call));
    return values.whole;
}

/* The epilogue before the addition of C, and after it. */
INLINE results scale_sums(const struct call *call, accumulators sums, struct place at)
{
    const struct arguments *sizes = call->sizes;
    results product = CONVERT(RESULT, VECTOR_WIDTH, AS(SIGNED(ACCUMULATOR), VECTOR_WIDTH, sums));
    if (BIAS_IN_SUMS)
        product += read_spread(call, SOURCE_BIAS, BIAS, at);
    results x =
        add_imaginary(product * SCALAR(sizes->scalars.alpha[0]), product, sizes->scalars.alpha);
    if (A_SCALE)
        x *= read_spread(call, SOURCE_A_SCALE, A_SCALE, at);
    if (B_SCALE)
        x *= read_spread(call, SOURCE_B_SCALE, B_SCALE, at);
    return x;
}

INLINE results complete_vector(const struct call *call, results x, struct place at)
{
    if (BIAS && !BIAS_IN_SUMS)
        x += read_spread(call, SOURCE_BIAS, BIAS, at);
    x = activate(call->sizes, x);
    return requantise(call->sizes, EXPRESSION ? apply_expression(call, x, at) : x);
}

/* `with_c` is reads_c(), which callers test once for a tile so that the common case is short. */
INLINE results finish_vector(const struct call *call, accumulators sums, int batch, int row,
                             int column, bool with_c)
{
    const struct arguments *sizes = call->sizes;
    const struct place at = {batch, row, column};
    results x = scale_sums(call, sums, at);
    if (with_c) {
        results c = read_spread(call, SOURCE_C, CLGEMM_PER_ELEMENT, at);
        x = add_imaginary(MULTIPLY_ADD(RESULT, c, (results)SCALAR(sizes->scalars.beta[0]), x), c,
                          sizes->scalars.beta);
    }
    return complete_vector(call, x, at);
}

INLINE void store_vector(const struct call *call, results x, int batch, int row, int column)
{
    __global output *to = call->out + output_index(call, batch, row, column);
    int count = call->sizes->n - column;
    const bool is_masked = MEETS_DIAGONAL(call, row, column);
    if (WHOLE_VECTORS && !is_masked) {
        STORE_ALIGNED(OUTPUT, VECTOR_WIDTH, x, to);
    } else if (!OUT_STRIDED && count >= VECTOR_WIDTH && !is_masked) {
        STORE(OUTPUT, VECTOR_WIDTH, x, to);
    } else {
        result values[VECTOR_WIDTH];
        VSTORE(VECTOR_WIDTH, x, values);
#pragma unroll
        for (int i = 0; i < VECTOR_WIDTH - !(OUT_STRIDED || MASKS_OUTPUT); i++)
            if (i < count && (!is_masked || is_in_triangle(call->sizes, row, column + i)))
                STORE(OUTPUT, 1,
                      is_imaginary_diagonal(call->sizes, row, column + i) ? 0 : values[i],
                      to + (OUT_STRIDED ? strided_column(i, call->sizes->out.inc) : i));
    }
}

/* Both of the above, for a vector that may lie outside the output. */
INLINE void write_vector(const struct call *call, accumulators sums, int batch, int row, int column,
                         bool with_c)
{
    if (row < call->sizes->m && column < call->sizes->n)
        store_vector(call, finish_vector(call, sums, batch, row, column, with_c), batch, row,
                     column);
}
