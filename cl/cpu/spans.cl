/* Lists where a strip's rows of A lie, once for all its panels. Staged rows are listed too: if LLVM
 * saw that they are evenly spaced, it would find each address from the last one, in a chain as long
 * as the multiplications. */

struct listed_span {
    ulong rows[ROWS];  /* addresses */
    int first, length; /* in words of the block */
};

#if RANK > 0 && !STAGES_A
/* Vectors with a lane for each row of a strip. */
#if ROWS <= 4
#define STRIP_LANES 4
#elif ROWS <= 8
#define STRIP_LANES 8
#else
#define STRIP_LANES 16
#endif
typedef VECTOR(uint, STRIP_LANES) row_numbers;
typedef VECTOR(ulong, STRIP_LANES) row_addresses;
#define WIDENED(type, numbers)                                                                     \
    AS(ulong, STRIP_LANES, CONVERT(long, STRIP_LANES, AS(type, STRIP_LANES, numbers)))

/* As locate_pixel(), in elements from the matrix's start. */
INLINE row_addresses locate_pixels(row_numbers place[3], const struct window_arguments *window,
                                   row_numbers pixels)
{
    row_addresses offsets = 0;
#pragma unroll
    for (int axis = 0; axis < RANK; axis++) {
        const struct divisor size = window->output[axis];
        const row_addresses wide = WIDENED(uint, pixels);
        const row_numbers rest =
            (CONVERT(uint, STRIP_LANES, wide * size.multiplier >> 32) + pixels) >> size.shift;
        place[axis] =
            (pixels - rest * size.value) * (uint)window->stride[axis] - (uint)window->padding[axis];
        offsets += WIDENED(int, place[axis]) * (ulong)window->input_pitch[axis];
        pixels = rest;
    }
    return offsets + WIDENED(uint, pixels) * (ulong)window->image_pitch;
}

/* A span is a tap, or a row of the filter where its taps are adjacent and none is padding. */
INLINE int list_taps(__global struct listed_span *list, const struct call *call,
                     const struct block *block, __global const input *zeros, int row, int rows)
{
    const struct window_arguments window = *window_of(call->sizes);
    const uint lanes[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    row_numbers place[3];
    const row_addresses starts =
        (size_t)(call->a + batch_offset(call, &call->sizes->a, block->batch)) +
        sizeof(input) *
            locate_pixels(place, &window,
                          (uint)(block->row + row) + min(VLOAD(STRIP_LANES, lanes), rows - 1U));
    const uint inner_places = max(window.input[0] - (int)window.filter[0].value + 1, 0);
    const bool joins = window.dilation[0] == 1 &&
                       window.input_pitch[0] == window.channels * A_UNIT &&
                       all(place[0] < inner_places);
    int tap[3], rest = block->k, channel = divide(&rest, &window.tap_pitch), count = 0;
#pragma unroll
    for (int axis = 0; axis < RANK; axis++)
        tap[axis] = axis == RANK - 1 ? rest : divide(&rest, &window.filter[axis]);
    for (int k = 0, depth = block->depth; k < depth; channel = 0) {
        VECTOR(int, STRIP_LANES) is_stored = -1;
        long offset = (long)channel * A_UNIT;
#pragma unroll
        for (int axis = 0; axis < RANK; axis++) {
            const uint shift = (uint)tap[axis] * window.dilation[axis];
            is_stored &= place[axis] + shift < (uint)window.input[axis];
            offset += shift * window.input_pitch[axis];
        }
        const row_addresses stored = WIDENED(int, is_stored);
        const int taps = joins ? window.filter[0].value - tap[0] : 1;
        const int length = min(depth - k, taps * window.channels - channel);
        SET(ulong, STRIP_LANES,
            (starts + offset * sizeof(input) & stored) | ((ulong)(size_t)zeros & ~stored),
            list[count].rows);
        list[count].first = k;
        list[count].length = length;
        count += any(is_stored);
        k += length;
        tap[0] += taps;
#pragma unroll
        for (int axis = 0; axis < RANK - 1; axis++) {
            const bool wraps = tap[axis] == window.filter[axis].value;
            tap[axis] = wraps ? 0 : tap[axis];
            tap[axis + 1] += wraps;
        }
    }
    return count;
}
#else
#define list_taps(list, call, block, zeros, row, rows) 0
#endif

/* For `height` rows from the block's `row` on. Returns the length of the list, which leaves out
 * what is all padding. */
OUTLINE int list_spans(const struct call *restrict call, const struct block *restrict block,
                       const struct scratch *restrict scratch, int row, int height)
{
    __global struct listed_span *restrict list = scratch->spans;
    const int rows = min(height, block->rows - row);
    if (STAGES_A) {
        const long pitch = call->sizes->blocking.pitch;
        const int first = SHARES_A && block->is_staged ? row : row % GROUP_ROWS;
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            list->rows[i] = (size_t)((__global accumulator *)scratch->staged + (first + i) * pitch);
        return 1;
    }
    if (A_RANK > 0 && !IS_POINTWISE(call))
        return list_taps(list, call, block, scratch->zeros, row, rows);
    const long ld = call->sizes->a.ld;
    __global const input *start = call->a + batch_offset(call, &call->sizes->a, block->batch) +
                                  (block->row + row + (GROUPED ? call->first_row : 0)) * ld +
                                  (long)block->k * A_UNIT;
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        list->rows[i] = (size_t)(start + min(i, rows - 1) * ld);
    list->first = 0;
    list->length = block->depth;
    return block->depth > 0;
}
