/* The main loop for few rows where B lies along n. It reads SWEEP_ROWS rows of B in place, from end
 * to end, and adds their multiples to sums that wait in the cache. */

/* The sums lie in the order in which a sweep visits them. As rows, they would be more streams than
 * a core keeps up with beside those of B. */
INLINE __global accumulators *sums_at(const struct scratch *scratch, const struct block *block,
                                      int row, int column)
{
    return scratch->sums + (column / COLUMNS * padded_rows(block) + row) * VECTORS +
           column / VECTOR_WIDTH % VECTORS;
}

/* `a` has SWEEP_ROWS values for each row of the tile, of which `steps` count. */
INLINE void add_multiples(__global accumulators *waiting, const struct call *call,
                          const struct patch *b, __global const accumulator *a, int k, int steps,
                          int column, int2 ahead, bool whole)
{
    const int height = ROWS, width = VECTORS;
    accumulators sums[ROWS][VECTORS];
    EACH_SUM(i, j) sums[i][j] = waiting[i * VECTORS + j];
#pragma nounroll
    for (int step = 0; step < steps; step++) {
        accumulators parts[VECTORS];
#pragma unroll
        for (int j = 0; j < VECTORS; j++) {
            parts[j] = patch_part(call, SIDE_B, b, k + step, column + j * VECTOR_WIDTH, whole);
            if (j * B_STEP_BYTES % CACHE_LINE < B_STEP_BYTES)
                prefetch_element(b, SIDE_B, k + step + ahead.y, ahead.x + j * VECTOR_WIDTH);
        }
        EACH_SUM(i, j)
        sums[i][j] = ADD_PRODUCT((accumulators)a[i * SWEEP_ROWS + step], parts[j], sums[i][j]);
    }
    EACH_SUM(i, j) waiting[i * VECTORS + j] = sums[i][j];
}

INLINE void stage_a(__global accumulator *to, const struct call *call, const struct block *block,
                    int k, int steps)
{
    for (int row = 0; row < padded_rows(block); row++) {
        const struct line line =
            line_at(call, SIDE_A, block->batch, block->row + min(row, block->rows - 1));
#pragma nounroll
        for (int step = 0; step < steps; step++) {
            accumulator fetched[4];
            fetch(fetched, call, SIDE_A, &line, block->k + k + step, 1);
            to[row * SWEEP_ROWS + step] = fetched[0];
        }
    }
}

/* In a filter gradient k is a pixel, and a register tile's columns are channels of one tap. Along a
 * row of the output, that tap's pixels are evenly spaced, and only those at its ends are padding.
 */
INLINE void add_window(const struct scratch *scratch, const struct call *call,
                       const struct block *block)
{
    const struct window_arguments *window = window_of(call->sizes);
    const int stride = window->stride[0];
    __global accumulator *staged = (__global accumulator *)scratch->staged;
    for (int k = 0, pixels; k < block->depth; k += pixels) {
        const struct depth depth = depth_at(call, SIDE_B, block->k + k);
        int rows = block->k + k, rest = window->output[0].value - divide(&rows, &window->output[0]);
        pixels = min(min(block->depth - k, rest), SWEEP_ROWS);
        stage_a(staged, call, block, k, pixels);
        for (int column = 0; column < block->columns; column += COLUMNS) {
            struct line line = line_at(call, SIDE_B, block->batch, block->column + column);
            const long x = (long)line.position[0] + depth.shift[0];
            line.position[0] = -depth.shift[0]; /* so that only the other axes count */
            int first = 0, end = is_stored(call, SIDE_B, &line, &depth) ? pixels : 0;
            while (first < end && x + (long)first * stride < 0)
                first++;
            while (first < end && x + (end - 1L) * stride >= window->input[0])
                end--;
            const struct patch b = {line.start + depth.offset, stride * window->input_pitch[0],
                                    .batch = block->batch, .line = block->column + column};
            for (int row = 0; first < end && row < block->rows; row += ROWS)
                add_multiples(sums_at(scratch, block, row, column), call, &b,
                              staged + row * SWEEP_ROWS + first, first, end - first, 0,
                              (int2)(0, SWEEP_ROWS), true);
        }
    }
}

INLINE void add_block(const struct scratch *scratch, const struct call *call,
                      const struct block *block)
{
    if (IS_WINDOW(SIDE_B)) {
        add_window(scratch, call, block);
        return;
    }
    const struct patch b = b_patch(call, block);
    __global accumulator *staged = (__global accumulator *)scratch->staged;
    for (int k = 0; k < block->depth; k += SWEEP_ROWS) {
        int steps = min(SWEEP_ROWS, block->depth - k);
        stage_a(staged, call, block, k, steps);
        for (int column = 0; column < block->columns; column += COLUMNS) {
            /* What to prefetch: further along these rows, or else in the next sweep. */
            int far = column + min(SWEEP_REACH, block->columns);
            int2 ahead =
                far < block->columns ? (int2)(far, 0) : (int2)(far - block->columns, SWEEP_ROWS);
            for (int row = 0; row < block->rows; row += ROWS) {
                __global accumulators *waiting = sums_at(scratch, block, row, column);
                __global const accumulator *a = staged + row * SWEEP_ROWS;
                if (column + COLUMNS <= block->columns)
                    add_multiples(waiting, call, &b, a, k, steps, column, ahead, true);
                else
                    add_multiples(waiting, call, &b, a, k, steps, column, ahead, false);
            }
        }
    }
}
