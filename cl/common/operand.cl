/* Where the element (line, k) of an operand lies. Its address is the sum of a part that depends on
 * the line and a part that depends on k, so a main loop computes each once and reuses it.
 *
 * With RANK above 0, one operand is a convolution's input seen as its im2col matrix. For A, a line
 * is an output pixel, and k is a tap and a channel; for B it is the other way round. Callers pass
 * `side` as a constant. */

#define SIDED(side, name) ((side) == SIDE_A ? A_##name : B_##name)
#define K_MAJOR(side) SIDED(side, K_MAJOR)
#define IS_WINDOW(side) (RANK > 0 && (side) == WINDOW_SIDE)
#define IS_REVERSED(side)                                                                          \
    (B_REVERSED && (side) == SIDE_B) /* a data gradient's filter, as stored                        \
                                      */

/* From one element to the next in memory. It is 0 where decode.cl finds them from the line's start.
 */
#define UNIT(side) SIDED(side, UNIT)

#define B_PANEL_LINES PANEL_LINES(B_UNIT * sizeof(input))

struct line {
    __global const input *start; /* outside the buffer if the line's first tap is padding */
    int position[3];
    int batch, index;
};

struct depth {
    long offset;
    int shift[3];
    int remaining; /* the values of k to the end of the line or the tap; 0 or less past it */
};

INLINE int line_count(const struct call *call, enum side side)
{
    return side == SIDE_A ? call->sizes->m : call->sizes->n;
}

INLINE const struct placement *placement_of(const struct call *call, enum side side)
{
    return side == SIDE_A ? &call->sizes->a : &call->sizes->b;
}

/* These two fill in a place in the input, and return its offset. */
INLINE long locate_pixel(int *place, const struct window_arguments *window, int pixel)
{
    long offset = 0;
#pragma unroll
    for (int axis = 0; axis < RANK; axis++) {
        place[axis] =
            divide(&pixel, &window->output[axis]) * window->stride[axis] - window->padding[axis];
        offset += place[axis] * window->input_pitch[axis];
    }
    return offset + pixel * window->image_pitch;
}

INLINE long locate_tap(int *place, const struct window_arguments *window, int tap)
{
    long offset = 0;
#pragma unroll
    for (int axis = 0; axis < RANK; axis++) {
        uint along = axis == RANK - 1 ? tap : divide(&tap, &window->filter[axis]);
        place[axis] = along * window->dilation[axis];
        offset += place[axis] * window->input_pitch[axis];
    }
    return offset;
}

/* `index` must be below line_count(). Loaders clamp it: the extra results are never stored. */
INLINE struct line line_at(const struct call *call, enum side side, int batch, int index)
{
    const struct placement *placement = placement_of(call, side);
    const struct window_arguments *window = window_of(call->sizes);
    int matrix = batch + ((GROUPED || PHASED) && side == SIDE_B ? call->first_matrix : 0);
    index += GROUPED && side == SIDE_A ? call->first_row : 0;
    struct line line = {(side == SIDE_A ? call->a : call->b) +
                            batch_offset(call, placement, matrix),
                        {0},
                        batch,
                        index};
    if (side == SIDE_B && B_IN_PANELS) {
        line.start +=
            (uint)index / B_PANEL_LINES * placement->inc + (uint)index % B_PANEL_LINES * B_UNIT;
    } else if (!IS_WINDOW(side)) {
        index >>= SIDED(side, COMPLEX) == BLOCKS_OF_FOUR;
        line.start += K_MAJOR(side) ? index * placement->ld : (long)index * UNIT(side);
    } else if (side == SIDE_A) {
        line.start += locate_pixel(line.position, window, index);
    } else {
        line.start += (long)divide(&index, &window->tap_pitch) * UNIT(side);
        line.start += locate_tap(line.position, window, index);
    }
    return line;
}

INLINE struct depth depth_at(const struct call *call, enum side side, int k)
{
    const struct window_arguments *window = window_of(call->sizes);
    struct depth depth = {K_MAJOR(side) ? (long)k * UNIT(side) : k * placement_of(call, side)->ld,
                          {0},
                          call->sizes->k - k};
    if (IS_REVERSED(side)) {
        int channel = divide(&k, &window->tap_pitch);
        depth.offset = channel * call->sizes->b.ld + forward_tap(call, k) * call->sizes->b.inc;
    }
    if (!IS_WINDOW(side))
        return depth;
    if (side == SIDE_B) {
        depth.offset = locate_pixel(depth.shift, window, k);
        return depth;
    }
    int channel = divide(&k, &window->tap_pitch);
    depth.remaining = min(depth.remaining, window->channels - channel);
    depth.offset = (long)channel * UNIT(side) + locate_tap(depth.shift, window, k);
    return depth;
}

/* False for padding and past the end of k, where the element counts as zero. */
INLINE bool is_stored(const struct call *call, enum side side, const struct line *line,
                      const struct depth *depth)
{
    bool stored = depth->remaining > 0;
#pragma unroll
    for (int axis = 0; axis < RANK; axis++)
        if (IS_WINDOW(side))
            stored &= (uint)line->position[axis] + (uint)depth->shift[axis] <
                      (uint)window_of(call->sizes)->input[axis];
    return stored;
}
