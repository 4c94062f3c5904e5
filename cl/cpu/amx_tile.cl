/* The micro-kernel for AMX: two by two tiles of sums, two of A and two of B, which are all eight.
 * A step takes 16 words of k. */

#define TILE_ROWS 16
/* The matrix unit leaves the core idle, so each step fetches several lines. */
#define LINES_IN_A_STEP 4

/* A tile at the block's edge has half the rows or columns, unless it is `tall` or `wide`. */
INLINE void add_products(__global accumulators *sums, bool is_first, __global const uchar *a,
                         long a_pitch, __global const accumulators *b, int steps, bool tall,
                         bool wide, struct lookahead *ahead)
{
#define EACH_TILE(apply)                                                                           \
    apply(0, sums, pitch);                                                                         \
    if (wide)                                                                                      \
        apply(1, sums + 1, pitch);                                                                 \
    if (tall)                                                                                      \
        apply(2, sums + TILE_ROWS * VECTORS, pitch);                                               \
    if (tall && wide)                                                                              \
    apply(3, sums + TILE_ROWS * VECTORS + 1, pitch)
#define CLEAR(tile, address, pitch) TILE_ZERO(tile)
    const long pitch = VECTORS * sizeof(accumulators);
    TILE_REGISTERS;
    if (is_first) {
        EACH_TILE(CLEAR);
    } else {
        EACH_TILE(TILE_LOAD);
    }
#pragma nounroll
    for (int step = 0; step < steps; step++, a += CACHE_LINE, b += TILE_ROWS * VECTORS) {
        TILE_LOAD(4, a, a_pitch);
        TILE_STREAM(6, b, pitch);
        TILE_ADD_PRODUCT(0, 4, 6);
        if (wide) {
            TILE_STREAM(7, b + 1, pitch);
            TILE_ADD_PRODUCT(1, 4, 7);
        }
        if (tall) {
            TILE_LOAD(5, a + TILE_ROWS * a_pitch, a_pitch);
            TILE_ADD_PRODUCT(2, 5, 6);
        }
        if (tall && wide)
            TILE_ADD_PRODUCT(3, 5, 7);
        if (ahead->current < REGIONS)
            fetch_lines(ahead, LINES_IN_A_STEP);
    }
    EACH_TILE(TILE_STORE);
}

INLINE void remove_offsets(__global accumulators *sums, const struct call *call,
                           const struct block *block, __global const accumulators *column_sums,
                           int row)
{
    for (int i = 0; i < min(ROWS, block->rows - row); i++) {
        const struct line line = line_at(call, SIDE_A, block->batch, block->row + row + i);
#pragma unroll
        for (int j = 0; j < VECTORS; j++)
            sums[i * VECTORS + j] -= offset_of_a(call, &line) * column_sums[j];
    }
}

/* As write_waiting(), but a row at a time and with no edge to look for. */
OUTLINE void write_tile(const struct call *call, const struct block *block,
                        __global const accumulators *sums, int row, int column)
{
    if (OUT_STRIDED || EXPRESSION || reads_c(call) || column + COLUMNS > block->columns) {
        write_waiting(call, block, sums, ROWS, row, column);
        return;
    }
    const struct arguments sizes = *call->sizes;
    struct call own = *call;
    own.sizes = &sizes;
    const int batch = block->batch, first = block->row + row, left = block->column + column;
#pragma nounroll
    for (int i = 0, count = min(ROWS, block->rows - row); i < count; i++) {
        __global output *to = own.out + output_index(&own, batch, first + i, left);
#pragma unroll
        for (int j = 0; j < VECTORS; j++) {
            results x = finish_vector(&own, sums[i * VECTORS + j], batch, first + i,
                                      left + j * VECTOR_WIDTH, false);
            STORE(OUTPUT, VECTOR_WIDTH, x, to + j * VECTOR_WIDTH);
        }
    }
}

/* A block may be deeper than the first-level cache holds of a strip, so the strip is staged in
 * parts. Returns the rows that it has done. */
OUTLINE int multiply_strip(const struct call *restrict call, const struct block *restrict block,
                           const struct scratch *restrict scratch, int row,
                           struct lookahead *restrict ahead)
{
    const struct blocking blocking = call->sizes->blocking;
    const int panels = panel_count(block);
    struct block part = *block;
    int done = 0;
    do {
        part.k = block->k + done;
        part.depth = min(block->depth - done, blocking.strip_depth);
        __global const accumulator *a = (__global accumulator *)scratch->staged;
        if (SHARES_A && block->is_staged)
            a += (long)row * blocking.pitch + done / TERMS;
        else
            stage_a(scratch, call, &part, row);
        bool ends = done + part.depth == block->depth;
        for (int panel = 0; panel < panels; panel++) {
            __global const accumulators *b = scratch->panels + panel * blocking.pitch * VECTORS;
            __global accumulators *sums = waiting_sums(
                scratch, block, row, block->first && block->last && ends && !done ? 0 : panel,
                panels, ROWS);
            add_products(sums, block->first && !done, (__global const uchar *)a,
                         blocking.pitch * sizeof(accumulator), b + done / TERMS * VECTORS,
                         (part.depth + K_STEP - 1) / K_STEP, block->rows - row > TILE_ROWS,
                         block->columns - panel * COLUMNS > VECTOR_WIDTH, ahead);
            if (SUMS_COLUMNS && ends)
                remove_offsets(sums, call, block, b + (blocking.pitch - 1) * VECTORS, row);
            if (block->last && ends)
                write_tile(call, block, sums, row, panel * COLUMNS);
        }
        done += part.depth;
    } while (done < block->depth);
    return ROWS;
}
