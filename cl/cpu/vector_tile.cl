/* The micro-kernel for vector registers: outer products of broadcast words of A and vectors of B.
 */

/* Functions take the tile's `height` and `width` as constants: ROWS and VECTORS, but SHORT_ROWS for
 * a block's last rows, and NARROW_VECTORS or TRIMMED_VECTORS for its last columns. */

/* Those that are quicker than one full strip. Fewer than eight sums wait for each other. */
#define MOST_SHORT_STRIPS LARGER((ROWS * VECTORS - 1) / LARGER(SHORT_ROWS * VECTORS, 8), ROWS > 1)

/* The steps of k in one pass of the loop, which hide the loop's own instructions. Those count most
 * where two threads share a core. Words of several terms need the registers, and so do NEON's large
 * tiles. */
#define PASS_STEPS                                                                                 \
    (VECTOR_BYTES == CACHE_LINE ? (TERMS == 1 ? 2 : 1) : ROWS * VECTORS > 16 ? 1 : 4 / TERMS)

/* As EACH_SUM, but the side with fewer values is the one that stays in registers. */
#if ROWS < VECTORS
#define EACH_PRODUCT(i, j)                                                                         \
    _Pragma("unroll") for (int j = 0; j < VECTORS; j++)                                            \
        _Pragma("unroll") for (int i = 0; i < ROWS; i++) if (i < height && j < width)
#else
#define EACH_PRODUCT EACH_SUM
#endif

/* A register tile's panel, in one of two places. */
struct panel {
    __global const accumulators *packed;
    struct prepared_tile prepared;
};

/* `a` starts `first` words into the block's k. */
INLINE void add_products(accumulators sums[ROWS][VECTORS], int height, int width,
                         const struct call *call, __global const accumulator *const a[ROWS],
                         const struct panel *b, long first, int length, struct lookahead *ahead)
{
    /* Given indices into prepared panels, LLVM would count a pointer for each step of a pass. */
    __global const input *prepared[VECTORS];
#pragma unroll
    for (int j = 0; j < VECTORS; j += VECTORS_IN_A_LINE)
        prepared[j] = PACKS_B ? 0 : prepared_address(&b->prepared, first, j);
#define B_VECTOR(j)                                                                                \
    (PACKS_B ? b->packed[(first + k) * VECTORS + j]                                                \
             : prepared_vector(call, &b->prepared, prepared[j - j % VECTORS_IN_A_LINE], j))
#define ADD_STEP                                                                                   \
    do {                                                                                           \
        EACH_PRODUCT(i, j) sums[i][j] = add_words((accumulators)a[i][k], B_VECTOR(j), sums[i][j]); \
        _Pragma("unroll") for (int j = 0; j < VECTORS * !PACKS_B; j += VECTORS_IN_A_LINE)          \
            prepared[j] += B_PANEL_LINES * B_UNIT;                                                 \
    } while (0)
    __global const uchar *weights = ahead->weights.address;
    const long pace = ahead->weights.pace;
    long k = 0;
    for (const int whole = length & -PASS_STEPS; k < whole;) {
        struct stream stream = next_stream(ahead, (uint)(whole - k) / PASS_STEPS, a[0]);
#pragma nounroll
        for (long end = k + stream.passes * PASS_STEPS; k < end; stream.address += stream.pace) {
            prefetch_line(stream.address);
            if (!PACKS_B) {
                prefetch_line(weights);
                weights += pace;
            }
#pragma unroll
            for (int step = 0; step < PASS_STEPS; step++, k++)
                ADD_STEP;
        }
    }
    if (!PACKS_B)
        ahead->weights.address = weights;
#pragma nounroll
    for (; PASS_STEPS > 1 && k < length; k++)
        ADD_STEP;
}

/* Asked as the epilogue asks it of each vector, so that the compiler drops its code for edges. */
INLINE bool has_whole_vectors(const struct call *call, int column, int width)
{
#pragma unroll
    for (int j = 0; j < VECTORS; j++)
        if (j < width && call->sizes->n - (column + j * VECTOR_WIDTH) < VECTOR_WIDTH)
            return false;
    return true;
}

/* After a store, a compiler would read the sizes and scalars again. So all stores come last. */
INLINE void write_whole_tile(accumulators sums[ROWS][VECTORS], int width, const struct call *call,
                             int batch, int row, int column)
{
#define PLACE(i, j) ((struct place){batch, row + (i), column + (j)*VECTOR_WIDTH})
    const int height = ROWS;
    const long ld = call->sizes->out.ld;
    results x[ROWS][VECTORS];
    __global output *to[ROWS];
    EACH_SUM(i, j) x[i][j] = scale_sums(call, sums[i][j], PLACE(i, j));
    if (SHORT_ADDEND && reads_c(call)) {
        long from[ROWS];
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            from[i] = PHASED || !i ? addend_index(call, batch, row + i, column)
                                   : from[i - 1] + call->sizes->c.ld;
        EACH_SUM(i, j) x[i][j] = add_c(call, x[i][j], from[i] + j * VECTOR_WIDTH);
    }
    EACH_SUM(i, j) x[i][j] = complete_vector(call, x[i][j], PLACE(i, j));
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        to[i] =
            PHASED || !i ? call->out + output_index(call, batch, row + i, column) : to[i - 1] + ld;
    EACH_SUM(i, j) STORE(OUTPUT, VECTOR_WIDTH, x[i][j], to[i] + j * VECTOR_WIDTH);
}

INLINE void multiply_tile(const struct call *call, const struct block *block,
                          const struct scratch *scratch, int spans, int height, int width, int row,
                          int panel, int panels, struct lookahead *ahead)
{
    int column = panel * COLUMNS;
    const int2 rows = block->row + row + (int2)(0, height);
    const int2 columns = block->column + column + (int2)(0, width * VECTOR_WIDTH);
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

    if (!PACKS_B)
        start_part(&ahead->weights, scratch->spans);
    for (int span = 0; span < (STAGES_A ? 1 : spans); span++) {
        __global const struct listed_span *listed = scratch->spans + span;
        __global const accumulator *a[ROWS];
        /* A product with triangles has one span, of one term in a word. */
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            a[i] =
                (__global const accumulator *)(size_t)listed->rows[i] + (TRIANGULAR ? depth.x : 0);
        add_products(sums, height, width, call, a, &b,
                     STAGES_A || TRIANGULAR ? depth.x : listed->first,
                     STAGES_A || TRIANGULAR ? WORDS(depth.y - depth.x) : listed->length, ahead);
    }

    /* With wide vectors, a short k has fewer passes than a tile has lines of the output, and about
     * as many of A. */
    const int output_lines = height * width * (int)(VECTOR_WIDTH * sizeof(output)) / CACHE_LINE;
    if (VECTOR_BYTES == CACHE_LINE)
        fetch_lines(ahead, 2 * output_lines - WORDS(block->depth) / PASS_STEPS);

    if (SHORT_EPILOGUE && height == ROWS && block->last && (SHORT_ADDEND || !reads_c(call)) &&
        row + height <= block->rows && has_whole_vectors(call, columns.x, width) &&
        avoids_diagonal(call->sizes, rows, columns)) {
        write_whole_tile(sums, width, call, block->batch, rows.x, columns.x);
        return;
    }
    EACH_SUM(i, j) waiting[i * VECTORS + j] = sums[i][j];
    if (block->last)
        write_waiting(call, block, waiting, height, row, column);
}

#define TILES_OF_SIZE(name, height, width)                                                         \
    OUTLINE void name(const struct call *restrict call, const struct block *restrict block,        \
                      const struct scratch *restrict scratch, int spans, int row, int first,       \
                      int end, struct lookahead *restrict ahead)                                   \
    {                                                                                              \
        for (int panel = first, panels = panel_count(block); panel < end; panel++)                 \
            multiply_tile(call, block, scratch, spans, height, width, row, panel, panels, ahead);  \
    }
TILES_OF_SIZE(multiply_full_tiles, ROWS, VECTORS)
TILES_OF_SIZE(multiply_short_tiles, SHORT_ROWS, VECTORS)
TILES_OF_SIZE(multiply_narrow_tiles, ROWS, NARROW_VECTORS)
TILES_OF_SIZE(multiply_trimmed_tiles, ROWS, TRIMMED_VECTORS)

/* Returns the rows that it has done. */
INLINE int multiply_strip(const struct call *call, const struct block *block,
                          const struct scratch *scratch, int row, struct lookahead *ahead)
{
    if (STAGES_A && !block->is_staged && row % GROUP_ROWS == 0)
        stage_a(scratch, call, block, row);
    const bool is_short = block->rows - row <= MOST_SHORT_STRIPS * SHORT_ROWS;
    const int spans = list_spans(call, block, scratch, row, is_short ? SHORT_ROWS : ROWS);
    const int panels = panel_count(block);
    if (is_short) {
        multiply_short_tiles(call, block, scratch, spans, row, 0, panels, ahead);
        return SHORT_ROWS;
    }
    const int last_columns = block->columns - (panels - 1) * COLUMNS;
    const bool ends_narrow =
        NARROW_VECTORS < VECTORS && last_columns <= NARROW_VECTORS * VECTOR_WIDTH;
    const bool ends_trimmed =
        TRIMMED_VECTORS < VECTORS && last_columns <= TRIMMED_VECTORS * VECTOR_WIDTH;
    multiply_full_tiles(call, block, scratch, spans, row, 0, panels - (ends_narrow || ends_trimmed),
                        ahead);
    if (ends_narrow)
        multiply_narrow_tiles(call, block, scratch, spans, row, panels - 1, panels, ahead);
    else if (ends_trimmed)
        multiply_trimmed_tiles(call, block, scratch, spans, row, panels - 1, panels, ahead);
    return ROWS;
}
