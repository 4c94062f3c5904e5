/* Where a register tile's sums wait between blocks of k, and how they leave for the output. */

INLINE __global accumulators *waiting_sums(const struct scratch *scratch, const struct block *block,
                                           int row, int panel, int panels, int height)
{
    return scratch->sums + panel * height * VECTORS +
           (block->first && block->last ? 0 : row * panels * VECTORS);
}

#define SHORT_EPILOGUE (SHORT_ACTIVATION && !EXPRESSION && !OUT_STRIDED && OUT_BYTES > 1)

#define SHORT_ADDEND (!COMPLEX && !C_STRIDED)

INLINE long addend_index(const struct call *call, int batch, int row, int column)
{
    return element_index(call, &call->sizes->c, false, batch, row, column);
}

INLINE results add_c(const struct call *call, results x, long index)
{
    return MULTIPLY_ADD(RESULT, read_adjacent(call, SOURCE_C, index),
                        (results)SCALAR(call->sizes->scalars.beta[0]), x);
}

/* The general epilogue is too long to unroll, so it goes through memory. The sizes are a copy,
 * which no store can change, so what depends on them leaves the loops. */
OUTLINE void write_waiting(const struct call *call, const struct block *block,
                           __global const accumulators *waiting, int height, int row, int column)
{
    const struct arguments sizes = *call->sizes;
    struct call own = *call;
    own.sizes = &sizes;
    const int batch = block->batch, top = block->row + row, rows = min(height, block->rows - row);
    column += block->column;
#pragma nounroll
    for (int j = 0; j < VECTORS && column < sizes.n; j++, column += VECTOR_WIDTH)
#pragma nounroll
        for (int i = 0; i < rows; i++)
            store_vector(&own,
                         finish_vector(&own, waiting[i * VECTORS + j], batch, top + i, column,
                                       reads_c(&own)),
                         batch, top + i, column);
}
