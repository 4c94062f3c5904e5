/* Adds up what the taps of a transposed convolution contribute to each output, in a fixed order,
 * and applies the epilogue. A is those contributions: for each input pixel, taps of n channels.
 *
 * Finding an output's taps costs more than adding them. So a work-item takes runs of PIXELS outputs
 * that are a stride apart along axis 0, since they have the same taps. */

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

/* Along each axis: the taps that an output has, and the input pixels that they come from. */
struct sources {
    struct phase_taps taps[3];
    int image, first_pixel[3], pixels_apart[3];
};

/* `start` is the contributions to the work-item's channels. */
INLINE void add_taps(accumulators sums[PIXELS], const struct arguments *sizes,
                     __global const input *start, const struct sources *of)
{
    const struct overlap_arguments overlap = sizes->overlap;
    const struct phase_taps *taps = of->taps;
    const long pitch = (long)overlap.taps * sizes->n;
    for (int z = 0; sizes->k && z < taps[2].count; z++)
        for (int y = 0; y < taps[1].count; y++) {
            int layer = of->first_pixel[2] + z * of->pixels_apart[2];
            int row = of->first_pixel[1] + y * of->pixels_apart[1];
            if ((uint)layer >= (uint)overlap.pixels[2] || (uint)row >= (uint)overlap.pixels[1])
                continue;
            long pixel = (((long)of->image * overlap.pixels[2] + layer) * overlap.pixels[1] + row) *
                         overlap.pixels[0];
            long tap = ((long)(taps[2].last - z * taps[2].step) * overlap.axes[1].filter +
                        taps[1].last - y * taps[1].step) *
                           overlap.axes[0].filter +
                       taps[0].last;
            __global const input *from = start + pixel * pitch + tap * sizes->n;
#pragma unroll
            for (int i = PIXELS; PIXELS > 1 && i < 2 * PIXELS; i++)
                prefetch_line((__global const uchar *)(from + (of->first_pixel[0] + i) * pitch));
            for (int i = 0; i < taps[0].count; i++) {
                int first = of->first_pixel[0] + i * of->pixels_apart[0];
                add_run(sums, from + first * pitch - (long)i * taps[0].step * sizes->n, pitch,
                        first, overlap.pixels[0]);
            }
        }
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
    long x = (long)run * ROUNDS * PIXELS * stride + phase;
    if (x >= overlap.axes[0].size)
        return;
    struct sources of = {.image = line};
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        const struct forward_axis *forward = &overlap.axes[axis];
        int place = axis ? of.image % forward->size : x;
        of.image /= axis ? forward->size : 1;
        of.taps[axis] = phase_taps_at(forward, place % forward->stride);
        of.first_pixel[axis] =
            ((long)place + forward->padding - of.taps[axis].last * forward->dilation) /
            forward->stride;
        of.pixels_apart[axis] = (long)of.taps[axis].step * forward->dilation / forward->stride;
    }

#pragma unroll 1
    for (int round = 0; round < ROUNDS && x < overlap.axes[0].size; round++) {
        accumulators sums[PIXELS] = {0}, waiting[PIXELS];
        add_taps(sums, &arguments, call.a + tile.batch * arguments.a.batch_stride[0] + column, &of);
        of.first_pixel[0] += PIXELS;
#pragma unroll
        for (int i = 0; i < PIXELS; i++)
            waiting[i] = sums[i];
#pragma unroll 1
        for (int i = 0; i < PIXELS && x < overlap.axes[0].size; i++, x += stride)
            write_vector(&call, waiting[i], tile.batch, line * overlap.axes[0].size + x, column,
                         reads_c(&call));
    }
}
