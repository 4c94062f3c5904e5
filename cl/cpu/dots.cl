/* The main loop for few rows where B lies along k: dot products of ROWS lines of A and VECTORS
 * lines of B. */

#define ADD_LANES_2(x) ((x).lo + (x).hi)
#define ADD_LANES_4(x) ADD_LANES_2((x).lo + (x).hi)
#define ADD_LANES_8(x) ADD_LANES_4((x).lo + (x).hi)
#define ADD_LANES_16(x) ADD_LANES_8((x).lo + (x).hi)

/* `k` is that of `at`, which counts from the span's start. */
INLINE void add_step(accumulators sums[ROWS][VECTORS], const struct call *call,
                     const struct strip *strip, const struct span *span,
                     const struct line b_lines[VECTORS], long at, int k, int count)
{
    accumulators b[VECTORS];
#pragma unroll
    for (int j = 0; j < VECTORS; j++)
        b[j] = load_part(call, SIDE_B, &b_lines[j], b_lines[j].start + (span->k + at) * B_UNIT, k,
                         count);
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        accumulators a = span_part(call, strip, span, i, at, count);
#pragma unroll
        for (int j = 0; j < VECTORS; j++)
            sums[i][j] = ADD_PRODUCT(a, b[j], sums[i][j]);
    }
}

/* K_STEP values of k, from `at` on. */
INLINE void add_whole_step(accumulators sums[ROWS][VECTORS], const struct call *call,
                           const struct strip *strip, const struct span *span,
                           const struct line b_lines[VECTORS], long at, int k)
{
#if BF16_WORDS
    const int height = ROWS, width = VECTORS;
    EACH_SUM(i, j)
    sums[i][j] = add_bf16_pairs(GET(float, 16, span->rows[i] + at),
                                GET(float, 16, b_lines[j].start + span->k + at), sums[i][j]);
#else
#pragma unroll
    for (int part = 0; part < K_STEP; part += VECTOR_WIDTH)
        add_step(sums, call, strip, span, b_lines, at + part, k + part, VECTOR_WIDTH);
#endif
}

/* Where a strip prefetches in the next tile's lines of B. Each has its part of the block, so that
 * memory is busy all the while. `pace` is the bytes for a step, times 2^PACE_BITS. */
struct prefetching {
    long lead, pace;
};
enum { PACE_BITS = 12 };

INLINE struct prefetching prefetching_of(const struct block *block, int row)
{
    const uint strips = padded_rows(block) / ROWS;
    return (struct prefetching){block->k / K_STEP * (strips - 1L) +
                                    (long)(row / ROWS) * (block->depth / K_STEP),
                                (B_STEP_BYTES << PACE_BITS) / strips};
}

/* The core's own prefetcher keeps up only with long lines that nothing interrupts. */
INLINE void prefetch_later_lines(const struct call *call, const struct line b_lines[VECTORS],
                                 struct prefetching ahead, int k)
{
    const long at = (ahead.lead + (uint)k / K_STEP) * ahead.pace >> PACE_BITS;
#pragma unroll
    for (int j = 0; j < VECTORS * (B_STEP_BYTES < 64 || B_PACKED || ROWS > 1); j++)
        prefetch_line((__global const uchar *)(b_lines[j].start + VECTORS * call->sizes->b.ld) +
                      at);
}

/* Adds a tile's dot products to `totals`, whose rows are `pitch` apart. */
INLINE void multiply_tile(__global accumulator *totals, int pitch, const struct call *call,
                          const struct block *block, const struct strip *strip, int column,
                          struct prefetching ahead, __global const input *zeros)
{
    accumulators sums[ROWS][VECTORS];
#pragma unroll
    for (int i = 0; i < ROWS * VECTORS; i++)
        sums[i / VECTORS][i % VECTORS] = 0;
    struct line b_lines[VECTORS];
#pragma unroll
    for (int j = 0; j < VECTORS; j++)
        b_lines[j] = line_at(call, SIDE_B, block->batch,
                             block->column + min(column + j, block->columns - 1));
    struct depth depth = strip->first_depth;
    for (int k = 0; k < block->depth;) {
        const struct span span = take_span(call, block, strip, k, &depth, zeros);
        long at = 0;
        for (; at + K_STEP <= span.length; at += K_STEP) {
            /* This tells the compiler which parts of a packed block the vectors are. */
            int first = (span.k + at) & (B_PACKED ? -K_STEP : -1);
            prefetch_later_lines(call, b_lines, ahead, first);
            add_whole_step(sums, call, strip, &span, b_lines, at, first);
        }
#pragma nounroll
        for (; at < span.length; at += VECTOR_WIDTH)
            add_step(sums, call, strip, &span, b_lines, at, span.k + at, span.length - at);
        k += span.length;
    }
#pragma unroll
    for (int i = 0; i < ROWS; i++)
#pragma unroll
        for (int j = 0; j < VECTORS; j++)
            totals[i * pitch + j] += JOIN(ADD_LANES_, VECTOR_WIDTH)(sums[i][j]);
}

INLINE __global accumulators *sums_at(const struct scratch *scratch, const struct block *block,
                                      int row, int column)
{
    return scratch->sums + row * padded_vectors(block) + column / VECTOR_WIDTH;
}

INLINE void add_block(const struct scratch *scratch, const struct call *call,
                      const struct block *block)
{
    for (int column = 0; column < block->columns; column += VECTORS)
        for (int row = 0; row < block->rows; row += ROWS) {
            struct strip strip;
            start_strip(&strip, call, block, row);
            multiply_tile((__global accumulator *)sums_at(scratch, block, row, 0) + column,
                          padded_vectors(block) * VECTOR_WIDTH, call, block, &strip, column,
                          prefetching_of(block, row), scratch->zeros);
        }
}
