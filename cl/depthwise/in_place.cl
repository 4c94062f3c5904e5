/* A strip that reads its inputs in place. On a CPU, a row of the filter that reaches too far is cut
 * into EARLIER_PARTS of FILTER taps and one of LAST_TAPS. */

/* For the outputs from `channel` on: input `i` of each one's group, at one pixel. */
INLINE accumulators inputs_at(const struct call *call, const struct line *line,
                              __global const input *pixel, uint channel, int i)
{
    if (GROUP_OUTS == 1 && GROUP_INS == 1)
        return elements(call, SIDE_A, line, pixel + (size_t)channel * A_UNIT, 0, ALIGNED_INPUT);
    /* If this divides evenly, the compiler knows which lanes are alike. */
    const uint first =
        VECTOR_WIDTH % GROUP_OUTS && GROUP_OUTS % VECTOR_WIDTH ? channel % GROUP_OUTS : 0;
    accumulator values[VECTOR_WIDTH];
#pragma unroll
    for (uint lane = 0; lane < VECTOR_WIDTH; lane++) {
        size_t group = channel / GROUP_OUTS + (first + lane) / GROUP_OUTS;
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
        for (int x = 0; x < REACH; x++)
            add_input(sums, taps, count, input_or_zero(call, line, row, x, channel, i, is_inside),
                      x);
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
