/* Where a register tile's sums wait between blocks of k, and how they leave for the output. */

INLINE __global accumulators *waiting_sums(const struct scratch *scratch, const struct block *block,
                                           int row, int panel, int panels, int height)
{
    return scratch->sums + panel * height * VECTORS +
           (block->first && block->last ? 0 : row * panels * VECTORS);
}

#define SHORT_EPILOGUE (SHORT_ACTIVATION && !EXPRESSION && !OUT_STRIDED && OUT_BYTES > 1)

/* Nothing follows the addition of C, as in the updates of BLAS. */
#define SHORT_ADDEND (!BIAS && !ACTIVATION && !COMPLEX && !C_STRIDED)

INLINE results add_c(const struct call *call, results x, int batch, int row, int column)
{
    long index = element_index(call, &call->sizes->c, false, batch, row, column);
    return MULTIPLY_ADD(RESULT, read_adjacent(call, SOURCE_C, index),
                        (results)SCALAR(call->sizes->scalars.beta[0]), x);
}

/* The general epilogue is too long to unroll, so it goes through memory. */
OUTLINE void write_waiting(const struct call *call, const struct block *block,
                           __global const accumulators *waiting, int height, int row, int column)
{
#pragma nounroll
    for (int at = 0; at < min(height, block->rows - row) * VECTORS; at++)
        write_vector(call, waiting[at], block->batch, block->row + row + at / VECTORS,
                     block->column + column + at % VECTORS * VECTOR_WIDTH, reads_c(call));
}
