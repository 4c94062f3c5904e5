/* Adds up what the taps of a transposed convolution contribute to each output, in a fixed order,
 * and applies the epilogue. A is those contributions: for each input pixel, taps of n channels.
 *
 * Finding an output's taps costs more than adding them. So a work-item takes PIXELS outputs that
 * are a stride apart along axis 0, since they have the same taps. */

/* The contributions have a vector to spare, and lanes past the last channel are never stored. */
INLINE void add_run(accumulators sums[PIXELS], __global const input *from, long pitch, int first,
                    int pixels)
{
    const bool is_inside = first >= 0 && first <= pixels - PIXELS;
#pragma unroll
    for (int i = 0; i < PIXELS; i++)
        if (is_inside || (uint)first + i < (uint)pixels)
            sums[i] += AS(ACCUMULATOR, VECTOR_WIDTH, VLOAD(VECTOR_WIDTH, from + i * pitch));
}

KERNEL
{
    const struct call call = THIS_CALL;
    if (get_global_id(0) >= (size_t)arguments.tiling.tiles)
        return;
    const struct tile tile = tile_at(&arguments.tiling, get_global_id(0));
    const struct overlap_arguments overlap = arguments.overlap;
    const int stride = overlap.axes[0].stride, column = tile.n * VECTOR_WIDTH;
    int line = tile.m, run = divide(&line, &overlap.runs), phase = divide(&run, &overlap.phases);
    const long x = (long)run * PIXELS * stride + phase;
    if (x >= overlap.axes[0].size)
        return;
    struct phase_taps taps[3];
    int image = line, first_pixel[3], pixels_apart[3];
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        const struct forward_axis *forward = &overlap.axes[axis];
        int place = axis ? image % forward->size : x;
        image /= axis ? forward->size : 1;
        taps[axis] = phase_taps_at(forward, place % forward->stride);
        first_pixel[axis] = ((long)place + forward->padding - taps[axis].last * forward->dilation) /
                            forward->stride;
        pixels_apart[axis] = (long)taps[axis].step * forward->dilation / forward->stride;
    }

    accumulators sums[PIXELS] = {0};
    const long pitch = (long)overlap.taps * arguments.n;
    for (int z = 0; arguments.k && z < taps[2].count; z++)
        for (int y = 0; y < taps[1].count; y++) {
            int layer = first_pixel[2] + z * pixels_apart[2];
            int row = first_pixel[1] + y * pixels_apart[1];
            if ((uint)layer >= (uint)overlap.pixels[2] || (uint)row >= (uint)overlap.pixels[1])
                continue;
            long pixel = (((long)image * overlap.pixels[2] + layer) * overlap.pixels[1] + row) *
                         overlap.pixels[0];
            long tap = ((long)(taps[2].last - z * taps[2].step) * overlap.axes[1].filter +
                        taps[1].last - y * taps[1].step) *
                           overlap.axes[0].filter +
                       taps[0].last;
            __global const input *from = call.a + tile.batch * arguments.a.batch_stride[0] +
                                         pixel * pitch + tap * arguments.n + column;
            for (int i = 0; i < taps[0].count; i++) {
                int first = first_pixel[0] + i * pixels_apart[0];
                add_run(sums, from + first * pitch - (long)i * taps[0].step * arguments.n, pitch,
                        first, overlap.pixels[0]);
            }
        }
    accumulators waiting[PIXELS];
#pragma unroll
    for (int i = 0; i < PIXELS; i++)
        waiting[i] = sums[i];
#pragma unroll 1
    for (int i = 0; i < PIXELS && x + (long)i * stride < overlap.axes[0].size; i++)
        write_vector(&call, waiting[i], tile.batch, line * overlap.axes[0].size + x + i * stride,
                     column, reads_c(&call));
}
