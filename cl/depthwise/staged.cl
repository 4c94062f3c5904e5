/* A strip on a CPU, where all of a vector's outputs have the same few inputs: in a first layer, or
 * in groups of whole vectors. Those are decoded once into private memory, with their padding, so
 * that each is a broadcast from a constant offset. */

#define FILTER_ROWS (TERM_COUNT / (FILTER * GROUP_INS))
#define ROW_VECTORS ((REACH * GROUP_INS - 1) / VECTOR_WIDTH + 1)
/* Those of a group's inputs, or 0 if they are not whole. */
#define PIXEL_VECTORS (GROUP_INS % VECTOR_WIDTH ? 0 : GROUP_INS / VECTOR_WIDTH)

typedef union {
    accumulator values[ROW_VECTORS * VECTOR_WIDTH];
    accumulators vectors[ROW_VECTORS];
} staged_row;

/* PoCL would cut vstore16() into four stores. */
struct __attribute__((packed, may_alias)) unaligned_vector {
    accumulators whole;
};

/* The pixels from `first` up to `end` are stored, and the rest of the reach is padding. */
INLINE void stage_row(staged_row *to, const struct call *call, const struct line *line,
                      __global const input *row, int first, int end)
{
    const long pitch = call->sizes->window.input_pitch[0];
    for (int i = 0; end - first < REACH && i < ROW_VECTORS; i++)
        to->vectors[i] = 0;
    if (PIXEL_VECTORS) {
        for (int x = first; x < end; x++)
#pragma unroll
            for (int i = 0; i < PIXEL_VECTORS; i++)
                to->vectors[x * PIXEL_VECTORS + i] = elements(
                    call, SIDE_A, line, row + x * pitch + i * VECTOR_WIDTH * A_UNIT, 0, false);
        return;
    }
    if (pitch == GROUP_INS * A_UNIT && (end - first) * GROUP_INS >= VECTOR_WIDTH) {
        /* The last vector overlaps the one before it, so that nothing past the row is read. */
        const int last = end * GROUP_INS - VECTOR_WIDTH;
#pragma nounroll
        for (int next = first * GROUP_INS; next < end * GROUP_INS; next += VECTOR_WIDTH) {
            const int at = min(next, last);
            ((struct unaligned_vector *)(to->values + at))->whole =
                elements(call, SIDE_A, line, row + at * A_UNIT, 0, false);
        }
        return;
    }
#pragma nounroll
    for (int x = first; x < end; x++)
        for (int i = 0; i < GROUP_INS; i++)
            to->values[x * GROUP_INS + i] =
                element(call, SIDE_A, line, row + x * pitch + i * A_UNIT, 0);
}

/* What is new to the strip below this one. A core's own prefetcher starts too late on each row. */
INLINE void prefetch_rows_below(const struct window_arguments *window, const struct line *line)
{
    const long pitch = window->input_pitch[1];
    __global const input *last =
        line->start + (window->filter[1].value - 1L) * window->dilation[1] * pitch;
    const long apart = PIXEL_VECTORS ? window->input_pitch[0] * sizeof(input) : 64;
    const int count = PIXEL_VECTORS
                          ? PIXELS * STRIDE
                          : (PIXELS * STRIDE * GROUP_INS * A_UNIT * sizeof(input) + 63) / 64;
    for (int y = 0; y < min(window->stride[1], FILTER_ROWS); y++)
#pragma unroll
        for (int i = 0; i < count; i++)
            prefetch_line((__global const uchar *)(last + (window->stride[1] - y) * pitch) +
                          i * apart);
}

INLINE void stage_strip(staged_row staged[FILTER_ROWS], const struct call *call,
                        const struct line *line)
{
    const struct window_arguments *window = &call->sizes->window;
    const int first = clamp(-(long)line->position[0], 0L, (long)REACH);
    const int end = clamp((long)window->input[0] - line->position[0], (long)first, (long)REACH);
    if (RANK > 1)
        prefetch_rows_below(window, line);
#pragma nounroll
    for (int i = 0, y = 0, z = 0; i < FILTER_ROWS; i++) {
        const struct depth depth = {
            .shift = {first, y * window->dilation[1], z * window->dilation[2]}, .remaining = 1};
        __global const input *row = line->start + depth.shift[1] * window->input_pitch[1] +
                                    depth.shift[2] * window->input_pitch[2];
        stage_row(staged + i, call, line, row, first,
                  is_stored(call, SIDE_A, line, &depth) ? end : first);
        z += ++y == window->filter[1].value;
        y = y == window->filter[1].value ? 0 : y;
    }
}

INLINE void multiply_staged(accumulators sums[PIXELS], const staged_row staged[FILTER_ROWS],
                            __local const accumulators *weights)
{
#pragma nounroll
    for (int row = 0; row < FILTER_ROWS; row++, weights += FILTER * GROUP_INS * BLOCK_VECTORS)
#pragma nounroll
        for (int i = 0; i < GROUP_INS; i++) {
            accumulators taps[FILTER];
#pragma unroll
            for (int tap = 0; tap < FILTER; tap++)
                taps[tap] = weights[(tap * GROUP_INS + i) * BLOCK_VECTORS];
#pragma unroll
            for (int x = 0; x < REACH; x++)
                add_input(sums, taps, FILTER, staged[row].values[x * GROUP_INS + i], x);
        }
}
