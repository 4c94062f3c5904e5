/* Adds the k partial outputs of a split product, in a fixed order, and applies the epilogue. Rows
 * of the partial outputs are padded to whole vectors, and the outputs are `a.inc` apart. */

INLINE accumulators add_slices(const struct call *call, __global const input *partial,
                               int in_flight)
{
    accumulators sums = 0;
    for (int first = 0; first < call->sizes->k; first += in_flight) {
        accumulators parts[MOST_IN_FLIGHT] = {0};
#pragma unroll
        for (int i = 0; i < MOST_IN_FLIGHT; i++)
            if (i < in_flight && first + i < call->sizes->k)
                parts[i] = AS(ACCUMULATOR, VECTOR_WIDTH,
                              LOAD_ALIGNED(INPUT, VECTOR_WIDTH, partial + i * call->sizes->a.inc));
#pragma unroll
        for (int i = 0; i < MOST_IN_FLIGHT; i++)
            if (i < in_flight)
                sums += parts[i];
        partial += in_flight * call->sizes->a.inc;
    }
    return sums;
}

KERNEL
{
    const struct call call = THIS_CALL;
    if (get_global_id(0) >= (size_t)arguments.tiling.tiles)
        return;
    const struct tile tile = tile_at(&arguments.tiling, get_global_id(0));
    int column = tile.n * VECTOR_WIDTH;
    __global const input *partial =
        call.a + tile.batch * arguments.a.batch_stride[0] + tile.m * arguments.a.ld + column;
    /* Many slices mean a small output, whose few work-items spend their time waiting for loads. */
    accumulators sums = MOST_IN_FLIGHT > 4 && arguments.k > 8
                            ? add_slices(&call, partial, MOST_IN_FLIGHT)
                            : add_slices(&call, partial, 4);
    write_vector(&call, sums, tile.batch, tile.m, column, reads_c(&call));
}
