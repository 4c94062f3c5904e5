/* Adds up what the taps of a transposed convolution contribute to each output, in a fixed order,
 * and applies the epilogue. A is those contributions: for each input pixel, taps of n channels. */

KERNEL
{
    const struct call call = THIS_CALL;
    if (get_global_id(0) >= (size_t)arguments.tiling.tiles)
        return;
    const struct tile tile = tile_at(&arguments.tiling, get_global_id(0));
    const struct overlap_arguments overlap = arguments.overlap;
    struct phase_taps taps[3];
    int image = tile.m, first_pixel[3], column = tile.n * VECTOR_WIDTH;
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        const struct forward_axis *forward = &overlap.axes[axis];
        int place = image % forward->size;
        image /= forward->size;
        taps[axis] = phase_taps_at(forward, place % forward->stride);
        first_pixel[axis] = ((long)place + forward->padding - taps[axis].last * forward->dilation) /
                            forward->stride;
    }

    accumulator sums[VECTOR_WIDTH] = {0};
    for (int term = 0; arguments.k && term < taps[0].count * taps[1].count * taps[2].count;
         term++) {
        long pixel = image, tap = 0;
        bool is_inside = true;
#pragma unroll
        for (int axis = 2, rest = term; axis >= 0; rest /= taps[axis--].count) {
            const struct forward_axis *forward = &overlap.axes[axis];
            int back = rest % taps[axis].count * taps[axis].step;
            int along = first_pixel[axis] + back * forward->dilation / forward->stride;
            is_inside &= along >= 0 && along < overlap.pixels[axis];
            pixel = pixel * overlap.pixels[axis] + along;
            tap = tap * forward->filter + taps[axis].last - back;
        }
        __global const input *from = call.a + tile.batch * arguments.a.batch_stride[0] +
                                     (pixel * overlap.taps + tap) * arguments.n + column;
#pragma unroll
        for (int i = 0; i < VECTOR_WIDTH; i++)
            if (is_inside && column + i < arguments.n)
                sums[i] += from[i];
    }
    write_vector(&call, VLOAD(VECTOR_WIDTH, sums), tile.batch, tile.m, column, reads_c(&call));
}
