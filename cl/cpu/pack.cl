/* Copies operands into the scratch as words: B as panels that are VECTORS wide with k as the
 * slow axis, and A, where it cannot be read in place, as rows of `pitch` words. The words
 * come from decoded.cl or raw.cl. */

/* Turns VECTOR_WIDTH rows of the patch, from `first` on, into a column of vectors that are `pitch`
 * apart. It writes whole squares, with zeros for what the patch lacks. */
INLINE void transpose_rows(__global accumulators *to, int pitch, const struct call *call,
                           enum side side, const struct patch *patch, int first)
{
    for (int at = 0; at < word_length(side, patch); at += VECTOR_WIDTH) {
        accumulators square[VECTOR_WIDTH];
        if (!SIDED(side, STRIDED) &&
            has_words(side, patch, first, VECTOR_WIDTH, at, VECTOR_WIDTH)) {
#pragma unroll
            for (int i = 0; i < VECTOR_WIDTH; i++) {
                square[i] = patch_words(call, side, patch, first + i, at, true);
                if (side == SIDE_B)
                    prefetch_element(patch, side, first + VECTOR_WIDTH + i, at * TERMS);
            }
        } else {
            accumulators edge[VECTOR_WIDTH];
#pragma nounroll
            for (int i = 0; i < VECTOR_WIDTH; i++)
                edge[i] = patch_words(call, side, patch, first + i, at, false);
#pragma unroll
            for (int i = 0; i < VECTOR_WIDTH; i++)
                square[i] = edge[i];
        }
        transpose(square);
#pragma unroll
        for (int i = 0; i < VECTOR_WIDTH; i++)
            to[(at + i) * pitch] = square[i];
    }
}

enum { ROWS_AHEAD = 8 };

/* Packs a patch of B that lies along n. */
INLINE void pack_rows(__global accumulators *to, const struct call *call, struct patch patch,
                      int panels)
{
    const int panel_size = call->sizes->blocking.pitch * VECTORS;
    for (int k = 0; k < word_rows(SIDE_B, &patch); k++)
        for (int panel = 0; panel < panels; panel++) {
            __global accumulators *row = to + panel * panel_size + k * VECTORS;
            if (has_words(SIDE_B, &patch, k, 1, panel * COLUMNS, COLUMNS)) {
#pragma unroll
                for (int j = 0; j < VECTORS; j++) {
                    int at = panel * COLUMNS + j * VECTOR_WIDTH;
                    row[j] = patch_words(call, SIDE_B, &patch, k, at, true);
#pragma unroll
                    for (int t = 0; t < TERMS && j % TERMS == 0 && !IS_WINDOW(SIDE_B); t++)
                        prefetch_element(&patch, SIDE_B, (k + ROWS_AHEAD) * TERMS + t, at);
                }
            } else {
#pragma nounroll
                for (int j = 0; j < VECTORS; j++)
                    row[j] = patch_words(call, SIDE_B, &patch, k,
                                         panel * COLUMNS + j * VECTOR_WIDTH, false);
            }
        }
}

/* A data gradient's filter as it is stored: within a tap it is a plain matrix. */
INLINE void pack_reversed(__global accumulators *to, const struct call *call,
                          const struct block *block)
{
    for (int k = 0, depth; k < block->depth; k += depth) {
        int tap = block->k + k;
        depth = min(block->depth - k, window_of(call->sizes)->channels -
                                          divide(&tap, &window_of(call->sizes)->tap_pitch));
        pack_rows(to + k / TERMS * VECTORS, call,
                  patch_at(call, SIDE_B, block->batch, block->column, block->columns, block->k + k,
                           depth),
                  panel_count(block));
    }
}

/* In a filter gradient k is a pixel, and a column is a tap and a channel. Here every vector lies
 * within one tap, so along a row of pixels it is a strided copy. */
INLINE void pack_whole_taps(__global accumulators *to, const struct call *call,
                            const struct block *block)
{
    const struct window_arguments *window = window_of(call->sizes);
    const int stride = window->stride[0], width = window->input[0];
    const int panel_size = call->sizes->blocking.pitch * VECTORS;
    const long step = stride * window->input_pitch[0];
    for (int k = 0, pixels; k < block->depth; k += pixels) {
        const struct depth depth = depth_at(call, SIDE_B, block->k + k);
        int row = block->k + k, rest = window->output[0].value - divide(&row, &window->output[0]);
        pixels = min(min(block->depth - k, rest), GATHERED_PIXELS);
        for (int j = 0; j < padded_vectors(block); j++) {
            struct line line =
                line_at(call, SIDE_B, block->batch,
                        block->column + min(j * VECTOR_WIDTH, block->columns - VECTOR_WIDTH));
            long x = (long)line.position[0] + depth.shift[0];
            line.position[0] = -depth.shift[0]; /* so that only the other axes count */
            const ulong places = is_stored(call, SIDE_B, &line, &depth) ? width : 0;
            __global const input *from = line.start + depth.offset;
            __global accumulators *place =
                to + j / VECTORS * panel_size + k * VECTORS + j % VECTORS;
#pragma nounroll
            for (int i = 0; i < pixels; i++, x += stride, from += step) {
                prefetch_line((__global const uchar *)(from + 2 * GATHERED_PIXELS * step));
                place[i * VECTORS] =
                    (ulong)x < places ? elements(call, SIDE_B, &line, from, 0, false) : 0;
            }
        }
    }
}

/* Otherwise rows of the im2col matrix pass through A's staging area, which is free between blocks.
 */
INLINE void pack_window(const struct scratch *scratch, const struct call *call,
                        const struct block *block)
{
    const int panels = panel_count(block),
              pitch = (panels * COLUMNS * B_UNIT) + CACHE_LINE / sizeof(input);
    for (int k = 0; k < block->depth; k += GATHERED_PIXELS) {
        int count = min(GATHERED_PIXELS, block->depth - k);
        gather_window((__global uchar *)scratch->gathered, pitch * sizeof(input), call,
                      block->batch, block->k + k, count, block->column, block->columns, 0);
        /* The last panel's spare columns are packed too, so they had better not be subnormal. */
        for (int i = 0; block->columns % COLUMNS && i < count; i++)
            fill_bytes((__global uchar *)((__global input *)scratch->gathered + i * pitch +
                                          block->columns * B_UNIT),
                       0, (panels * COLUMNS - block->columns) * B_UNIT * sizeof(input));
        pack_rows(
            scratch->panels + k / TERMS * VECTORS, call,
            (struct patch){(__global input *)scratch->gathered, pitch, count, panels * COLUMNS},
            panels);
    }
}

OUTLINE void pack_b(const struct scratch *scratch, const struct call *call,
                    const struct block *block)
{
    const struct patch patch = b_patch(call, block);
    __global accumulators *to = scratch->panels;
    int panels = panel_count(block), panel_size = call->sizes->blocking.pitch * VECTORS;
    if (B_IN_PANELS)
        convert_prepared(to, call, block);
    else if (PACKS_SQUARES(SIDE_B))
        pack_squares(to, call, block->column, panels * COLUMNS, block->k, block->depth);
    else if (IS_WINDOW(SIDE_B) && TERMS == 1 &&
             window_of(call->sizes)->channels % VECTOR_WIDTH == 0)
        pack_whole_taps(to, call, block);
    else if (IS_WINDOW(SIDE_B))
        pack_window(scratch, call, block);
    else if (B_REVERSED)
        pack_reversed(to, call, block);
    else if (!B_K_MAJOR)
        pack_rows(to, call, patch, panels);
    else
        for (int j = 0; j < panels * VECTORS; j++)
            transpose_rows(to + j / VECTORS * panel_size + j % VECTORS, VECTORS, call, SIDE_B,
                           &patch, j * VECTOR_WIDTH);
    /* The tiles of AMX take whole steps. */
    for (int k = WORDS(block->depth); IS_AMX && k % VECTOR_WIDTH; k++)
        for (int j = 0; j < panels * VECTORS; j++)
            to[j / VECTORS * panel_size + k * VECTORS + j % VECTORS] = 0;
}

/* Where A's words have an offset, the last row of each panel gets the sums of its columns. */
#define SUMS_COLUMNS (TERMS == 4 && (!IS_AMX || A_ZERO))

INLINE void sum_columns(__global accumulators *panel, const struct call *call,
                        const struct block *block)
{
    const accumulators ones = 0x01010101;
    int pitch = call->sizes->blocking.pitch;
    for (int column = 0; column < block->columns; column += COLUMNS, panel += pitch * VECTORS)
        for (int j = 0; j < VECTORS; j++) {
            accumulators sums = 0;
            for (int k = 0; k < WORDS(block->depth); k++)
                sums = B_IS_SIGNED ? add_words(ones, panel[k * VECTORS + j], sums)
                                   : add_words(panel[k * VECTORS + j], ones, sums);
            panel[(pitch - 1) * VECTORS + j] = sums;
        }
}

INLINE void pack_panels(const struct scratch *scratch, const struct call *call,
                        const struct block *block)
{
    pack_b(scratch, call, block);
    if (SUMS_COLUMNS)
        sum_columns(scratch->panels, call, block);
}

/* Stages GROUP_ROWS rows of A, from the block's `row` on. */
OUTLINE void stage_a(const struct scratch *scratch, const struct call *call,
                     const struct block *block, int row)
{
    if (PACKS_SQUARES(SIDE_A)) {
        pack_squares(scratch->staged, call, block->row + row, GROUP_ROWS, block->k, block->depth);
        return;
    }
    if (A_K_MAJOR) {
        stage_rows(scratch, call, block, row);
        return;
    }
    const struct patch patch = patch_at(call, SIDE_A, block->batch, block->row + row,
                                        min(GROUP_ROWS, block->rows - row), block->k, block->depth);
    for (int k = 0; k < WORDS(block->depth); k += VECTOR_WIDTH)
        transpose_rows(scratch->staged + k / VECTOR_WIDTH,
                       call->sizes->blocking.pitch / VECTOR_WIDTH, call, SIDE_A, &patch, k);
}
