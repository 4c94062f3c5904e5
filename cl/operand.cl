/* Where the element (line, k) of an operand lies. Its address is the sum of a part that depends on
 * the line and a part that depends on k, so a main loop computes each once and reuses it.
 *
 * With RANK above 0, A is a convolution's input seen as its im2col matrix: a line is an output
 * pixel, and k is a tap and a channel. Callers pass `side` as a constant. */

enum side { SIDE_A, SIDE_B };

#define K_MAJOR(side) ((side) == SIDE_A ? A_K_MAJOR : B_K_MAJOR)
#define IS_WINDOW(side) (RANK > 0 && (side) == SIDE_A)

struct line {
    __global const input *start; /* outside the buffer if the line's first tap is padding */
    int position[3];
};

struct depth {
    long offset;
    int shift[3];
    int remaining; /* the values of k from here to the end of the line or the tap; 0 or less past it
                    */
};

INLINE int line_count(const struct call *call, enum side side)
{
    return side == SIDE_A ? call->sizes->m : call->sizes->n;
}

/* `index` must be below line_count(). Loaders clamp it: the extra results are never stored. */
INLINE struct line line_at(const struct call *call, enum side side, int batch, int index)
{
    const struct placement *placement = side == SIDE_A ? &call->sizes->a : &call->sizes->b;
    const struct window_arguments *window = &call->sizes->window;
    struct line line = {(side == SIDE_A ? call->a : call->b) + batch * placement->batch_stride};
    if (!IS_WINDOW(side)) {
        line.start += K_MAJOR(side) ? index * placement->ld : index;
        return line;
    }
#pragma unroll
    for (int axis = 0; axis < RANK; axis++) {
        int pixel = divide(&index, &window->output[axis]);
        line.position[axis] = pixel * window->stride[axis] - window->padding[axis];
        line.start += line.position[axis] * window->input_pitch[axis];
    }
    line.start += index * window->image_pitch;
    return line;
}

INLINE struct depth depth_at(const struct call *call, enum side side, int k)
{
    const struct placement *placement = side == SIDE_A ? &call->sizes->a : &call->sizes->b;
    const struct window_arguments *window = &call->sizes->window;
    struct depth depth = {K_MAJOR(side) ? k : k * placement->ld, {0}, call->sizes->k - k};
    if (!IS_WINDOW(side))
        return depth;
    int channel = divide(&k, &window->tap_pitch);
    depth.offset = channel;
    depth.remaining = min(depth.remaining, window->channels - channel);
#pragma unroll
    for (int axis = 0; axis < RANK; axis++) {
        uint tap = axis == RANK - 1 ? k : divide(&k, &window->filter[axis]);
        depth.shift[axis] = tap * window->dilation[axis];
        depth.offset += depth.shift[axis] * window->input_pitch[axis];
    }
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
                      (uint)call->sizes->window.input[axis];
    return stored;
}

/* Reads `width` elements that are adjacent in memory. A width of 2 or 4 must be aligned. */
INLINE void fetch(accumulator *values, const struct call *call, enum side side,
                  const struct line *line, int k, int width)
{
    const struct depth depth = depth_at(call, side, k);
    __global const input *from = line->start + depth.offset;
    VECTOR(ACCUMULATOR, 4) vector = 0;
    if (is_stored(call, side, line, &depth)) {
        if (width == 4)
            vector = LOAD_ALIGNED(INPUT, 4, from);
        else if (width == 2)
            vector.lo = LOAD_ALIGNED(INPUT, 2, from);
        else
            vector.x = LOAD(INPUT, 1, from);
    }
    values[0] = vector.x;
    values[1] = vector.y;
    values[2] = vector.z;
    values[3] = vector.w;
}
