/* Adds the k partial outputs of a split product, in a fixed order, and applies the epilogue. Rows
 * of the partial outputs are padded to whole runs, and the outputs are `a.inc` apart. */

KERNEL
{
    const struct call call = THIS_CALL;
    if (get_global_id(0) >= (size_t)arguments.tiling.tiles)
        return;
    const struct tile tile = tile_at(&arguments.tiling, get_global_id(0));
    int column = tile.n * RUN;
    __global const input *partial =
        call.a + tile.batch * arguments.a.batch_stride[0] + tile.m * arguments.a.ld + column;
    run sums = 0;
    for (int first = 0; first < arguments.k; first += SLICES_IN_FLIGHT) {
        run parts[SLICES_IN_FLIGHT] = {0};
#pragma unroll
        for (int i = 0; i < SLICES_IN_FLIGHT; i++, partial += arguments.a.inc)
            if (first + i < arguments.k)
                parts[i] = AS(ACCUMULATOR, RUN, LOAD_ALIGNED(INPUT, RUN, partial));
#pragma unroll
        for (int i = 0; i < SLICES_IN_FLIGHT; i++)
            sums += parts[i];
    }
    write_run(&call, sums, tile.batch, tile.m, column, reads_c(&call));
}
