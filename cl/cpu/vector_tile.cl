/* The micro-kernel for vector registers: outer products of broadcast words of A and vectors of B.
 */

/* Functions take the tile's `height` as a constant: ROWS, or SHORT_ROWS for a block's last rows. */

/* Those that are quicker than one full strip. Fewer than eight sums wait for each other. */
#define MOST_SHORT_STRIPS LARGER((ROWS * VECTORS - 1) / LARGER(SHORT_ROWS * VECTORS, 8), ROWS > 1)

/* The steps of k in one pass of the loop. With narrower vectors a step has too few multiplications
 * to hide the loop's own instructions. Words of several terms need the registers, and so do NEON's
 * large tiles. */
#define PASS_STEPS (VECTOR_BYTES == CACHE_LINE || ROWS * VECTORS > 16 ? 1 : 4 / TERMS)

/* A span as the micro-kernel takes it. A strip's are listed once, for all its panels. */
struct listed_span {
    __global const accumulator *rows[ROWS];
    int first, length; /* in words of the block */
};

/* The list has the place of staged rows. It leaves out what is all padding, and returns its length.
 */
OUTLINE int list_spans(const struct call *restrict call, const struct block *restrict block,
                       const struct scratch *restrict scratch, int row)
{
    __global struct listed_span *restrict list = (__global struct listed_span *)scratch->staged;
    struct strip strip;
    start_strip(&strip, call, block, row);
    struct depth depth = strip.first_depth;
    int count = 0;
    for (int k = 0; k < block->depth;) {
        const struct span span = take_span(call, block, &strip, k, &depth, scratch->zeros);
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            list[count].rows[i] = (__global const accumulator *)span.rows[i];
        list[count].first = k;
        list[count].length = span.length;
        count += !span.is_padding;
        k += span.length;
    }
    return count;
}

/* A register tile's panel, in one of two places. */
struct panel {
    __global const accumulators *packed;
    struct prepared_tile prepared;
};

/* `a` starts `first` words into the block's k. */
INLINE void add_products(accumulators sums[ROWS][VECTORS], int height, const struct call *call,
                         __global const accumulator *const a[ROWS], const struct panel *b,
                         long first, int length, struct lookahead *ahead)
{
#define B_VECTOR(j)                                                                                \
    (PACKS_B ? b->packed[(first + k) * VECTORS + j]                                                \
             : prepared_vector(call, &b->prepared, first + k, j))
#define ADD_STEP                                                                                   \
    EACH_SUM(i, j) sums[i][j] = add_words((accumulators)a[i][k], B_VECTOR(j), sums[i][j])
    long k = 0;
    for (const int whole = length & -PASS_STEPS; k < whole;) {
        struct stream stream = next_stream(ahead, (uint)(whole - k) / PASS_STEPS, a[0]);
#pragma nounroll
        for (long end = k + stream.passes * PASS_STEPS; k < end; stream.address += stream.pace) {
            prefetch_line(stream.address);
            if (!PACKS_B)
                prefetch_line(stream.address + (stream.pace >> 1));
#pragma unroll
            for (int step = 0; step < PASS_STEPS; step++, k++)
                ADD_STEP;
        }
    }
#pragma nounroll
    for (; PASS_STEPS > 1 && k < length; k++)
        ADD_STEP;
}

/* After a store, a compiler would read the sizes and scalars again. So all stores come last. */
INLINE void write_whole_tile(accumulators sums[ROWS][VECTORS], const struct call *call, int batch,
                             int row, int column)
{
    const int height = ROWS;
    const long ld = call->sizes->out.ld;
    results x[ROWS][VECTORS];
    __global output *to[ROWS];
    EACH_SUM(i, j)
    x[i][j] = finish_vector(call, sums[i][j], batch, row + i, column + j * VECTOR_WIDTH, false);
    if (SHORT_ADDEND && reads_c(call))
        EACH_SUM(i, j) x[i][j] = add_c(call, x[i][j], batch, row + i, column + j * VECTOR_WIDTH);
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        to[i] =
            PHASED || !i ? call->out + output_index(call, batch, row + i, column) : to[0] + i * ld;
    EACH_SUM(i, j) STORE(OUTPUT, VECTOR_WIDTH, x[i][j], to[i] + j * VECTOR_WIDTH);
}

INLINE void multiply_tile(const struct call *call, const struct block *block,
                          const struct scratch *scratch, int spans, int height, int row, int panel,
                          int panels, struct lookahead *ahead)
{
    int column = panel * COLUMNS;
    const int2 rows = block->row + row + (int2)(0, height);
    const int2 columns = block->column + column + (int2)(0, COLUMNS);
    const int2 depth =
        needed_depth(call->sizes, rows, columns, block->k + (int2)(0, block->depth)) - block->k;
    if (TRIANGULAR && depth.x == depth.y && !block->first && !block->last)
        return;
    __global accumulators *waiting = waiting_sums(scratch, block, row, panel, panels, height);
    struct panel b = {scratch->panels + panel * call->sizes->blocking.pitch * VECTORS};
    if (!PACKS_B)
        b.prepared = prepared_tile_at(call, block, column);
    accumulators sums[ROWS][VECTORS];
    EACH_SUM(i, j) sums[i][j] = 0;
    if (!block->first)
        EACH_SUM(i, j) sums[i][j] = waiting[i * VECTORS + j];
    if (SUMS_COLUMNS)
        EACH_SUM(i, j)
        {
            const struct line line =
                line_at(call, SIDE_A, block->batch, block->row + min(row + i, block->rows - 1));
            sums[i][j] -= offset_of_a(call, &line) *
                          b.packed[(call->sizes->blocking.pitch - 1) * VECTORS + j];
        }

    for (int span = 0; span < (STAGES_A ? 1 : spans); span++) {
        __global const struct listed_span *listed =
            (__global struct listed_span *)scratch->staged + span;
        __global const accumulator *a[ROWS];
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            a[i] = STAGES_A ? (__global accumulator *)scratch->staged +
                                  (row % GROUP_ROWS + i) * call->sizes->blocking.pitch
                            : listed->rows[i];
            /* A product with triangles has one span, of one term in a word. */
#pragma unroll
        for (int i = 0; i < ROWS * TRIANGULAR; i++)
            a[i] += depth.x;
        add_products(sums, height, call, a, &b, STAGES_A || TRIANGULAR ? depth.x : listed->first,
                     STAGES_A || TRIANGULAR ? WORDS(depth.y - depth.x) : listed->length, ahead);
    }

    if (SHORT_EPILOGUE && height == ROWS && block->last && (SHORT_ADDEND || !reads_c(call)) &&
        row + height <= block->rows && column + COLUMNS <= block->columns &&
        avoids_diagonal(call->sizes, rows, columns)) {
        write_whole_tile(sums, call, block->batch, rows.x, columns.x);
        return;
    }
    EACH_SUM(i, j) waiting[i * VECTORS + j] = sums[i][j];
    if (block->last)
        write_waiting(call, block, waiting, height, row, column);
}

INLINE void multiply_tiles(const struct call *call, const struct block *block,
                           const struct scratch *scratch, int spans, int height, int row,
                           struct lookahead *ahead)
{
    for (int panel = 0, panels = panel_count(block); panel < panels; panel++)
        multiply_tile(call, block, scratch, spans, height, row, panel, panels, ahead);
}

#define STRIP_OF_HEIGHT(name, height)                                                              \
    OUTLINE void name(const struct call *restrict call, const struct block *restrict block,        \
                      const struct scratch *restrict scratch, int spans, int row,                  \
                      struct lookahead *restrict ahead)                                            \
    {                                                                                              \
        multiply_tiles(call, block, scratch, spans, height, row, ahead);                           \
    }
STRIP_OF_HEIGHT(multiply_full_strip, ROWS)
STRIP_OF_HEIGHT(multiply_short_strip, SHORT_ROWS)

/* Returns the rows that it has done. */
INLINE int multiply_strip(const struct call *call, const struct block *block,
                          const struct scratch *scratch, int row, struct lookahead *ahead)
{
    if (STAGES_A && row % GROUP_ROWS == 0)
        stage_a(scratch, call, block, row);
    const int spans = STAGES_A ? 1 : list_spans(call, block, scratch, row);
    if (block->rows - row > MOST_SHORT_STRIPS * SHORT_ROWS) {
        multiply_full_strip(call, block, scratch, spans, row, ahead);
        return ROWS;
    }
    multiply_short_strip(call, block, scratch, spans, row, ahead);
    return SHORT_ROWS;
}
