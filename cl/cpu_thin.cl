/* Outputs so thin that packing would cost more than multiplying. add_block() comes from cpu_dots.cl
 * or cpu_sweeps.cl, and reads the operands in place. */

INLINE void multiply_block(const struct call *call, const struct block *block,
                           const struct block *next, const struct scratch *scratch)
{
    int runs = (block->columns + COLUMNS - 1) / COLUMNS * VECTORS;
    for (int i = 0; block->first && i < (block->rows + ROWS - 1) / ROWS * ROWS * runs; i++)
        scratch->sums[i] = 0;
    add_block(scratch, runs, call, block);
    for (int row = 0; block->last && row < block->rows; row++)
        for (int column = 0; column < block->columns; column += RUN)
            write_run(call, scratch->sums[row * runs + column / RUN], block->out_batch,
                      block->row + row, block->column + column, reads_c(call));
}
