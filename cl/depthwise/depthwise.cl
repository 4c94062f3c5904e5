/* Convolutions with few channels in a group, where vectors must run across the groups.
 *
 * A work-group has a BLOCK of output channels, whose filters it transposes in local memory so that
 * the channels are adjacent. A work-item takes a strip of PIXELS outputs along axis 0 for
 * VECTOR_WIDTH channels at a time, and uses each input that it loads for every output that has it
 * under a tap. On a CPU, a row of the filter that reaches too far is cut into EARLIER_PARTS of
 * FILTER taps and one of LAST_TAPS. In a strided data gradient, each phase has blocks of its own.
 */

#define REACH ((PIXELS - 1) * STRIDE + (FILTER - 1) * DILATION + 1)
#define ROW_TAPS (EARLIER_PARTS * FILTER + LAST_TAPS)
#define BLOCK_VECTORS (BLOCK / VECTOR_WIDTH)
#define ITEM_LANES SMALLER(BLOCK_VECTORS, GROUP_SIZE) /* the work-items that share a strip */

INLINE void share_filters(__local accumulator *filters, const struct call *call, int first,
                          int count)
{
    /* A GPU has all of a work-item's loads in flight at once. */
#if !SPECIALISES
#pragma unroll 8
#endif
    for (uint i = 0; i < (BLOCK * TERM_COUNT + GROUP_SIZE - 1) / GROUP_SIZE; i++) {
        uint at = i * GROUP_SIZE + get_local_id(0), channel = at / TERM_COUNT, k = at % TERM_COUNT;
        if (SPECIALISES && channel >= count)
            break;
        if (PHASED && k >= call->sizes->k)
            continue;
        uint wide = first + min(channel, count - 1U);
        const struct line line = line_at(call, SIDE_B, wide / GROUP_OUTS, wide % GROUP_OUTS);
        accumulator weight =
            element(call, SIDE_B, &line, line.start + depth_at(call, SIDE_B, k).offset, k);
        if (channel < BLOCK)
            filters[k * BLOCK + channel] = weight;
    }
}

/* For the outputs from `channel` on: input `i` of each one's group, at one pixel. */
INLINE accumulators inputs_at(const struct call *call, const struct line *line,
                              __global const input *pixel, uint channel, int i)
{
    if (GROUP_OUTS == 1 && GROUP_INS == 1)
        return elements(call, SIDE_A, line, pixel + (size_t)channel * A_UNIT, 0, ALIGNED_INPUT);
    accumulator values[VECTOR_WIDTH];
#pragma unroll
    for (int lane = 0; lane < VECTOR_WIDTH; lane++) {
        size_t group = (channel + (GROUP_OUTS % VECTOR_WIDTH ? lane : 0)) / GROUP_OUTS;
        values[lane] = element(call, SIDE_A, line, pixel + (group * GROUP_INS + i) * A_UNIT, 0);
    }
    return VLOAD(VECTOR_WIDTH, values);
}

/* A GPU reads the row's first pixel in place of padding, since a branch would keep its loads apart.
 */
INLINE accumulators input_or_zero(const struct call *call, const struct line *line,
                                  __global const input *row, int x, int channel, int i,
                                  bool is_inside)
{
    const struct window_arguments *window = &call->sizes->window;
    bool is_stored = is_inside || (uint)line->position[0] + x < (uint)window->input[0];
    if (SPECIALISES)
        return is_stored ? inputs_at(call, line, row + x * window->input_pitch[0], channel, i)
                         : (accumulators)0;
    uint pitch = window->input_pitch[0], place = is_stored ? line->position[0] + x : 0;
    accumulators value =
        inputs_at(call, line, row - line->position[0] * (long)pitch + place * pitch, channel, i);
    return is_stored ? value : (accumulators)0;
}

/* One row of the filter or a part of one, of `count` taps. `row` is the input under its first tap
 * for the strip's first output. */
INLINE void add_row(accumulators sums[PIXELS], const struct call *call, const struct line *line,
                    __global const input *row, __local const accumulators *weights, int channel,
                    int count, bool is_inside)
{
#pragma unroll 1
    for (int i = 0; i < GROUP_INS; i++) {
        accumulators taps[FILTER];
#pragma unroll
        for (int tap = 0; tap < FILTER; tap++)
            taps[tap] = tap < count ? weights[(tap * GROUP_INS + i) * BLOCK_VECTORS] : 0;
#pragma unroll
        for (int x = 0; x < REACH; x++) {
            accumulators value = input_or_zero(call, line, row, x, channel, i, is_inside);
#pragma unroll
            for (int tap = 0; tap < FILTER; tap++) {
                int distance = x - tap * DILATION, pixel = distance / STRIDE;
                if (tap < count && distance >= 0 && distance % STRIDE == 0 && pixel < PIXELS)
                    sums[pixel] = ADD_PRODUCT(value, taps[tap], sums[pixel]);
            }
        }
    }
}

/* From the row's `first` tap on. */
INLINE void add_part(accumulators sums[PIXELS], const struct call *call, struct line line,
                     __global const input *row, __local const accumulators *weights, int channel,
                     int first, int count)
{
    const struct window_arguments *window = &call->sizes->window;
    line.position[0] += first * DILATION;
    row += first * DILATION * window->input_pitch[0];
    weights += first * GROUP_INS * BLOCK_VECTORS;
    if (SPECIALISES && line.position[0] >= 0 && line.position[0] <= window->input[0] - REACH)
        add_row(sums, call, &line, row, weights, channel, count, true);
    else
        add_row(sums, call, &line, row, weights, channel, count, false);
}

INLINE void multiply_strip(accumulators sums[PIXELS], const struct call *call,
                           const struct line *line, __local const accumulators *weights,
                           int channel, int last_taps)
{
    const struct window_arguments *window = &call->sizes->window;
    const int earlier = EARLIER_PARTS * FILTER;
    int layers = call->sizes->k == 0 ? 0 : RANK > 2 ? window->filter[2].value : 1;
    int rows = RANK > 1 ? window->filter[1].value : 1;
    for (int z = 0; z < layers; z++)
        for (int y = 0; y < rows;
             y++, weights += (earlier + last_taps) * GROUP_INS * BLOCK_VECTORS) {
            const struct depth depth = {0, {0, y * window->dilation[1], z * window->dilation[2]}};
            bool stored = true;
            __global const input *row = line->start;
#pragma unroll
            for (int axis = 1; axis < RANK; axis++) {
                stored &=
                    (uint)line->position[axis] + depth.shift[axis] < (uint)window->input[axis];
                row += depth.shift[axis] * window->input_pitch[axis];
            }
#pragma unroll 1
            for (int first = 0; stored && first < earlier; first += FILTER)
                add_part(sums, call, *line, row, weights, channel, first, FILTER);
            if (stored)
                add_part(sums, call, *line, row, weights, channel, earlier, last_taps);
        }
}

/* A core's own prefetcher does not follow pixels that are far apart. */
INLINE void prefetch_next_strip(const struct call *call, const struct line *line, uint channel)
{
    const struct window_arguments *window = &call->sizes->window;
    __global const input *below =
        line->start + channel / GROUP_OUTS * GROUP_INS * A_UNIT +
        (window->filter[1].value - 1) * window->dilation[1] * window->input_pitch[1];
    for (int y = 1; y <= window->stride[1]; y++)
#pragma unroll
        for (int x = 0; x < PIXELS * STRIDE; x++)
            prefetch_line((__global const uchar *)(below + y * window->input_pitch[1] +
                                                   (x + FILTER / 2) * window->input_pitch[0]));
}

INLINE void write_strip(const struct call *call, accumulators sums[PIXELS], int pixel, int count,
                        int channel, bool with_c)
{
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
        for (int at = get_local_id(0) % ITEM_LANES; at * VECTOR_WIDTH < count; at += ITEM_LANES) {
            accumulators sums[PIXELS] = {0};
            if (SPECIALISES && RANK > 1 && GROUP_INS == 1)
                prefetch_next_strip(&call, &line, first + at * VECTOR_WIDTH);
            if (PHASED && ROW_TAPS > 1 && own.window.filter[0].value < ROW_TAPS)
                multiply_strip(sums, &call, &line, filters + at, first + at * VECTOR_WIDTH,
                               LAST_TAPS - 1);
            else
                multiply_strip(sums, &call, &line, filters + at, first + at * VECTOR_WIDTH,
                               LAST_TAPS);
            int pixel = row * width + x;
#if defined(__NVPTX__) && VECTOR_WIDTH >= 8
            /* Or the outputs' addresses are made before the loop, in registers that its loads need.
             */
            __asm__ volatile("" : "+r"(pixel));
#endif
            if (SPECIALISES || reads_c(&call))
                write_strip(&call, sums, pixel, width - x, first + at * VECTOR_WIDTH,
                            reads_c(&call));
            else
                write_strip(&call, sums, pixel, width - x, first + at * VECTOR_WIDTH, false);
        }
    }
}
