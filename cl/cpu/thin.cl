/* Outputs so thin that packing would cost more than multiplying. dots.cl or sweeps.cl has
 * add_block(), which reads the operands in place, and sums_at(), where it leaves the sums. */

INLINE void multiply_block(const struct call *call, const struct block *block,
                           const struct block *next, const struct scratch *scratch)
{
    for (int i = 0; block->first && i < padded_rows(block) * padded_vectors(block); i++)
        scratch->sums[i] = 0;
    add_block(scratch, call, block);
    for (int row = 0; block->last && row < block->rows; row++)
        for (int column = 0; column < block->columns; column += VECTOR_WIDTH)
            write_vector(call, *sums_at(scratch, block, row, column), block->batch,
                         block->row + row, block->column + column, reads_c(call));
}
