/* Where the panels of prepared weights lie. */

/* The columns of a register tile in prepared weights. Vectors of one panel share a line. */
#define VECTORS_IN_A_LINE (COLUMNS % B_PANEL_LINES ? 1 : B_PANEL_LINES / VECTOR_WIDTH)
struct prepared_tile {
    struct line lines[VECTORS];
};

/* Panels are padded with zeros. Past the last one, the sums are never stored. */
INLINE struct prepared_tile prepared_tile_at(const struct call *call, const struct block *block,
                                             int column)
{
    const int width = VECTORS_IN_A_LINE * VECTOR_WIDTH, last = (call->sizes->n - 1) / width * width;
    struct prepared_tile tile;
#pragma unroll
    for (int j = 0; j < VECTORS; j += VECTORS_IN_A_LINE) {
        tile.lines[j] = line_at(call, SIDE_B, block->batch,
                                min(block->column + column + j * VECTOR_WIDTH, last));
        tile.lines[j].start += (long)block->k * B_PANEL_LINES * B_UNIT;
    }
    return tile;
}

/* Of the line that has vector `j`, at `k` of the block. */
INLINE __global const input *prepared_address(const struct prepared_tile *tile, long k, int j)
{
    return tile->lines[j - j % VECTORS_IN_A_LINE].start + k * B_PANEL_LINES * B_UNIT;
}

INLINE accumulators prepared_vector(const struct call *call, const struct prepared_tile *tile,
                                    __global const input *line, int j)
{
    return elements(call, SIDE_B, &tile->lines[j - j % VECTORS_IN_A_LINE],
                    line + j % VECTORS_IN_A_LINE * VECTOR_WIDTH * B_UNIT, 0, false);
}
