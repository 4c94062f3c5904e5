/* Copies operands into the scratch as accumulators: B as panels that are VECTORS wide with k as the
 * slow axis, and A, where it cannot be read in place, as rows of `pitch` vectors. */

/* Each round moves one bit of an element's column into its row. Unrolled, the rounds are merged
 * by LLVM into twice as many shuffles. */
INLINE void transpose(run square[RUN])
{
#pragma nounroll
    for (int round = 1; round < RUN; round *= 2) {
        run before[RUN];
#pragma unroll
        for (int i = 0; i < RUN; i++)
            before[i] = square[i];
#pragma unroll
        for (int i = 0; i < RUN / 2; i++) {
            square[i] = (run)(before[2 * i].even, before[2 * i + 1].even);
            square[i + RUN / 2] = (run)(before[2 * i].odd, before[2 * i + 1].odd);
        }
    }
}

/* Turns RUN rows of the patch, from `first` on, into a column of vectors that are `pitch` apart.
 * It writes whole squares, with zeros for what the patch lacks. */
INLINE void transpose_rows(__global run *to, int pitch, const struct patch *patch, int first)
{
    __global const input *from = patch->start + first * patch->pitch;
    int count = patch->count - first;
    for (int at = 0; at < patch->length; at += RUN) {
        run square[RUN];
        if (count >= RUN && at + RUN <= patch->length) {
#pragma unroll
            for (int i = 0; i < RUN; i++)
                square[i] = LOAD(INPUT, RUN, from + i * patch->pitch + at);
        } else {
            run edge[RUN];
#pragma nounroll
            for (int i = 0; i < RUN; i++)
                edge[i] =
                    i < count ? load_part(from + i * patch->pitch + at, patch->length - at) : 0;
#pragma unroll
            for (int i = 0; i < RUN; i++)
                square[i] = edge[i];
        }
        transpose(square);
#pragma unroll
        for (int i = 0; i < RUN; i++)
            to[(at + i) * pitch] = square[i];
    }
}

INLINE struct patch b_patch(const struct call *call, const struct block *block)
{
    return patch_at(call, SIDE_B, block->batch, block->column, block->columns, block->k,
                    block->depth);
}

INLINE void pack_b(__global run *to, const struct call *call, const struct block *block)
{
    const struct patch patch = b_patch(call, block);
    int panels = (block->columns + COLUMNS - 1) / COLUMNS,
        panel_size = call->sizes->blocking.pitch * VECTORS;
    if (B_K_MAJOR) {
        for (int j = 0; j < panels * VECTORS; j++)
            transpose_rows(to + j / VECTORS * panel_size + j % VECTORS, VECTORS, &patch, j * RUN);
        return;
    }
    for (int k = 0; k < block->depth; k++)
        for (int panel = 0; panel < panels; panel++) {
            __global const input *from = patch.start + k * patch.pitch + panel * COLUMNS;
            __global run *row = to + panel * panel_size + k * VECTORS;
            int count = block->columns - panel * COLUMNS;
            if (count >= COLUMNS) {
#pragma unroll
                for (int j = 0; j < VECTORS; j++)
                    row[j] = LOAD(INPUT, RUN, from + j * RUN);
            } else {
#pragma nounroll
                for (int j = 0; j < VECTORS; j++)
                    row[j] = load_part(from + j * RUN, count - j * RUN);
            }
        }
}

/* The last vector overlaps the one before, which is cheaper than a scalar tail. */
INLINE void convert_span(__global accumulator *to, int pitch, const struct span *span)
{
    if (span->length < RUN) {
        for (int k = 0; k < span->length; k++)
#pragma unroll
            for (int i = 0; i < ROWS; i++)
                to[i * pitch + k] = LOAD(INPUT, 1, span->rows[i] + k);
        return;
    }
    for (int k = 0; k < span->length; k += RUN) {
        int at = min(k, span->length - RUN);
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            store_unaligned(LOAD(INPUT, RUN, span->rows[i] + at), to + i * pitch + at);
    }
}

/* Stages GROUP_ROWS rows of A, from the block's `row` on. */
INLINE void stage_a(const struct scratch *scratch, const struct call *call,
                    const struct block *block, int row)
{
    if (!A_K_MAJOR) {
        const struct patch patch =
            patch_at(call, SIDE_A, block->batch, block->row + row,
                     min(GROUP_ROWS, block->rows - row), block->k, block->depth);
        for (int k = 0; k < block->depth; k += RUN)
            transpose_rows(scratch->staged + k / RUN, call->sizes->blocking.pitch / RUN, &patch, k);
        return;
    }
    struct strip strip;
    start_strip(&strip, call, block, row);
    for (int k = 0; k < block->depth;) {
        const struct span span = span_at(call, block, &strip, k, scratch->zeros);
        convert_span((__global accumulator *)scratch->staged + k, call->sizes->blocking.pitch,
                     &span);
        k += span.length;
    }
}
