/* A work-group's BLOCK channels of a rectangle of pixels, decoded into local memory. A work-item
 * has VECTOR_LANES adjacent channels, and a strip of PIXELS along a row at a time. */

#define BLOCK_VECTORS (BLOCK / VECTOR_LANES)
#define TAPS (FILTER_X * FILTER_Y)
#define PIXEL_LOADS (BLOCK_VECTORS / LOAD_VECTORS)

/* A GPU has all of a work-item's loads in flight at once. No branch may come between them, so local
 * memory has room for all, and those that are not needed read a pixel that exists. A CPU loads a
 * pixel at a time. */
#define LOADS (GROUP_SIZE == 1 ? PIXEL_LOADS : (PATCH * PIXEL_LOADS + GROUP_SIZE - 1) / GROUP_SIZE)
#define ROOM (GROUP_SIZE == 1 ? PATCH * BLOCK_VECTORS : LOADS * GROUP_SIZE * LOAD_VECTORS)

struct corner {
    int x, y, image;
};

INLINE struct corner corner_of(const struct stencil_arguments *stencil, int number)
{
    struct corner corner = {.image = number};
    corner.x = divide(&corner.image, &stencil->across) * stencil->strips.value * PIXELS;
    corner.y = divide(&corner.image, &stencil->down) * stencil->rows;
    return corner;
}

/* Loads cost more than the arithmetic, so plain 16-bit elements come two vectors at a time. */
INLINE void share_load(__local lanes *to, const struct call *call, __global const input *from,
                       bool is_stored)
{
#if LOAD_VECTORS == 2
    uint4 words = AT(uint, 4, from);
    const uint swaps =
        get_local_id(0) / 4 % 2; /* so that eight work-items write to all the banks */
    words = !is_stored ? (uint4)0 : swaps ? words.zwxy : words;
    to[swaps] = WIDEN_PAIRS(A_TYPE, words.lo);
    to[1 - swaps] = WIDEN_PAIRS(A_TYPE, words.hi);
#else
    const struct line line = {0};
    const lanes value = elements(call, SIDE_A, &line, from, 0, A_ALIGNED);
    *to = is_stored ? value : (lanes)0;
#endif
}

/* The patch starts at `corner` of the input. An image's pitches are small enough for 32 bits. */
INLINE void share_patch(__local lanes *to, const struct call *call, struct corner corner,
                        int first_channel)
{
    const struct window_arguments *window = &call->sizes->window;
    const struct stencil_arguments *stencil = &call->sizes->stencil;
    __global const input *image = call->a + corner.image * window->image_pitch;
    const uint pixel_pitch = window->input_pitch[0], row_pitch = window->input_pitch[1];
    const int width = LOAD_VECTORS * VECTOR_LANES, last = call->sizes->batch - width;
    for (int first = 0; first < (GROUP_SIZE == 1 ? stencil->patch_pixels * PIXEL_LOADS : 1);
         first += PIXEL_LOADS)
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            uint at = first + i * GROUP_SIZE + (uint)get_local_id(0) % GROUP_SIZE;
            uint lane = (GROUP_SIZE == 1 ? i : (uint)get_local_id(0)) % PIXEL_LOADS;
            uint channel = min(first_channel + (int)lane * width, last);
            int pixel = (GROUP_SIZE == 1 ? first : at) / PIXEL_LOADS, y = pixel;
            int x = corner.x + divide(&y, &stencil->patch_width);
            y += corner.y;
            bool is_stored = (uint)x < window->input[0] & (uint)y < window->input[1] &
                             pixel < stencil->patch_pixels;
            uint offset = is_stored ? y * row_pitch + x * pixel_pitch : 0;
            if (GROUP_SIZE == 1) /* a core's own prefetcher does not follow pixels so far apart */
                prefetch_line(
                    (__global const uchar *)(image + offset + row_pitch + channel * A_UNIT));
            share_load(to + at * LOAD_VECTORS, call, image + (offset + channel * A_UNIT),
                       is_stored);
        }
}
