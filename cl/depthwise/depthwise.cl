/* Convolutions with few channels in a group, where vectors must run across the groups.
 *
 * A work-group has a BLOCK of output channels, whose filters it keeps in local memory. A work-item
 * takes a strip at a time, whose inputs come from in_place.cl or staged.cl. In a strided data
 * gradient, each phase has blocks of its own. */

#define ITEM_LANES SMALLER(BLOCK_VECTORS, GROUP_SIZE) /* the work-items that share a strip */

/* Those of the strip after the next, since a store waits for its line. */
INLINE void prefetch_outputs(const struct call *call, int pixel, int channel)
{
    __global const output *first = call->out + output_index(call, 0, pixel, channel);
#pragma unroll
    for (int i = 0; i < PIXELS; i++)
        prefetch_line((__global const uchar *)(first + (2 * PIXELS + i) * call->sizes->out.ld));
}

INLINE void write_strip(const struct call *call, accumulators sums[PIXELS], int pixel, int count,
                        int channel, bool with_c)
{
    /* It never is, but asking lets the compiler drop the epilogue's code for edges. */
    if (SPECIALISES && call->sizes->n - channel < VECTOR_WIDTH)
        return;
    if (SHORT_ACTIVATION && !EXPRESSION) {
#pragma unroll
        for (int i = 0; i < PIXELS; i++)
            if (i < count)
                store_vector(call, finish_vector(call, sums[i], 0, pixel + i, channel, with_c), 0,
                             pixel + i, channel);
        return;
    }
    accumulators waiting[PIXELS];
#pragma unroll
    for (int i = 0; i < PIXELS; i++)
        waiting[i] = sums[i];
#pragma unroll 1
    for (int i = 0; i < min(count, PIXELS); i++)
        write_vector(call, waiting[i], 0, pixel + i, channel, with_c);
}

KERNEL
{
    __local accumulators filters[TERM_COUNT * BLOCK_VECTORS];
    struct call call = THIS_CALL;
    const struct strip_arguments *strips = &arguments.strips;
    struct tile tile = tile_at(&arguments.tiling, get_group_id(0));
#if PHASED
    struct arguments phase = arguments;
    const int blocks = (arguments.batch * arguments.n - 1) / BLOCK + 1;
    tile.batch = tile.n / blocks * arguments.batch;
    tile.n %= blocks;
    call.sizes = &phase;
    enter_phase(&call, &phase, &tile);
#endif
    int first = tile.n * BLOCK, count = min(arguments.batch * arguments.n - first, BLOCK);
    if (arguments.k)
        share_filters((__local accumulator *)filters, &call, first, count);
    barrier(CLK_LOCAL_MEM_FENCE);

    /* To the epilogue, the groups are one wide product. */
    struct arguments own = *call.sizes;
    own.n *= arguments.batch;
    call.sizes = &own;
    int width = own.window.output[0].value, start = tile.m * strips->in_a_tile;
    int end = start + min(strips->in_a_tile, strips->count - start);
    for (int strip = start + get_local_id(0) / ITEM_LANES; strip < end;
         strip += GROUP_SIZE / ITEM_LANES) {
        int row = strip, x = divide(&row, &strips->in_a_row) * PIXELS;
        if (PHASED && (x >= width || row * width >= own.m))
            continue;
        const struct line line = line_at(&call, SIDE_A, 0, row * width + x);
#if STAGES_INPUT
        staged_row staged[FILTER_ROWS];
#endif
        for (int at = get_local_id(0) % ITEM_LANES; at * VECTOR_WIDTH < count; at += ITEM_LANES) {
            accumulators sums[PIXELS] = {0};
            if (SPECIALISES && !PHASED)
                prefetch_outputs(&call, row * width + x, first + at * VECTOR_WIDTH);
#if STAGES_INPUT
            const uint channel = first + at * VECTOR_WIDTH;
            if (arguments.k && (!at || (PIXEL_VECTORS && channel % GROUP_OUTS == 0))) {
                struct line group = line;
                group.start += (long)(channel / GROUP_OUTS) * GROUP_INS * A_UNIT;
                stage_strip(staged, &call, &group);
            }
            if (arguments.k)
                multiply_staged(sums, staged, filters + at);
#else
            if (SPECIALISES && RANK > 1 && GROUP_INS == 1)
                prefetch_next_strip(&call, &line, first + at * VECTOR_WIDTH);
            if (PHASED && ROW_TAPS > 1 && own.window.filter[0].value < ROW_TAPS)
                multiply_strip(sums, &call, &line, filters + at, first + at * VECTOR_WIDTH,
                               LAST_TAPS - 1);
            else
                multiply_strip(sums, &call, &line, filters + at, first + at * VECTOR_WIDTH,
                               LAST_TAPS);
#endif
            int pixel = row * width + x;
#if defined(__NVPTX__) && VECTOR_WIDTH >= 8
            /* Or the outputs' addresses are made before the loop, in registers that its loads need.
             */
            __asm__ volatile("" : "+r"(pixel));
#endif
            if (reads_c(&call))
                write_strip(&call, sums, pixel, width - x, first + at * VECTOR_WIDTH, true);
            else
                write_strip(&call, sums, pixel, width - x, first + at * VECTOR_WIDTH, false);
        }
    }
}
