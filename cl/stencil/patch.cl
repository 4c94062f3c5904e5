/* A work-group's BLOCK channels of a rectangle of pixels, decoded into local memory. A work-item
 * has VECTOR_LANES adjacent channels, and a strip of PIXELS along a row at a time. */

#define BLOCK_VECTORS (BLOCK / VECTOR_LANES)
#define TAPS (FILTER_X * FILTER_Y)
#define PIXEL_LOADS (BLOCK_VECTORS / LOAD_VECTORS)

/* A GPU has all of a work-item's loads in flight at once. No branch may come between them, so local
 * memory has room for all, and those that are not needed read a pixel that exists. A CPU loads a
 * pixel at a time. */
#define LOADS(pixels)                                                                              \
    (GROUP_SIZE == 1 ? PIXEL_LOADS : ((pixels)*PIXEL_LOADS + GROUP_SIZE - 1) / GROUP_SIZE)
#define ROOM(pixels)                                                                               \
    (GROUP_SIZE == 1 ? (pixels)*BLOCK_VECTORS : LOADS(pixels) * GROUP_SIZE * LOAD_VECTORS)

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

/* A part of one image. Its pitches are small enough for 32 bits. */
struct rectangle {
    __global const input *image;
    int left, top, image_width, image_height;
    uint pixel_pitch, row_pitch;
    const struct divisor *width;
    int pixels;
};

#define WIDEN_PAIRS(type, pairs) FROM_TWO_PAIRS(type, pairs)

/* Loads cost more than the arithmetic, so plain 16-bit elements come two vectors at a time. */
INLINE void share_load(__local lanes *to, const struct call *call, enum side side,
                       __global const input *from, bool is_stored)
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
    const lanes value = elements(call, side, &line, from, 0, SIDED(side, ALIGNED));
    *to = is_stored ? value : (lanes)0;
#endif
}

/* `to` has the ROOM() for so many `pixels`. */
INLINE void share_rectangle(__local lanes *to, const struct call *call, enum side side,
                            struct rectangle from, int first_channel, int pixels)
{
    const int width = LOAD_VECTORS * VECTOR_LANES, last = call->sizes->batch - width;
    for (int first = 0; first < (GROUP_SIZE == 1 ? from.pixels * PIXEL_LOADS : 1);
         first += PIXEL_LOADS)
#pragma unroll
        for (int i = 0; i < LOADS(PATCH); i++) {
            uint at = first + i * GROUP_SIZE + (uint)get_local_id(0) % GROUP_SIZE;
            uint lane = (GROUP_SIZE == 1 ? i : (uint)get_local_id(0)) % PIXEL_LOADS;
            uint channel = min(first_channel + (int)lane * width, last);
            int pixel = (GROUP_SIZE == 1 ? first : at) / PIXEL_LOADS, y = pixel;
            int x = from.left + divide(&y, from.width);
            y += from.top;
            bool is_stored =
                (uint)x < from.image_width & (uint)y < from.image_height & pixel < from.pixels;
            uint offset = is_stored ? y * from.row_pitch + x * from.pixel_pitch : 0;
            if (GROUP_SIZE == 1) /* a core's own prefetcher does not follow pixels so far apart */
                prefetch_line((__global const uchar *)(from.image + offset + from.row_pitch +
                                                       channel * UNIT(side)));
            if (i < LOADS(pixels))
                share_load(to + at * LOAD_VECTORS, call, side,
                           from.image + (offset + channel * UNIT(side)), is_stored);
        }
}

INLINE struct rectangle patch_at(const struct call *call, enum side side, int image, int left,
                                 int top)
{
    const struct window_arguments *window = &call->sizes->window;
    const struct stencil_arguments *stencil = &call->sizes->stencil;
    return (struct rectangle){(side == SIDE_A ? call->a : call->b) + image * window->image_pitch,
                              left,
                              top,
                              window->input[0],
                              window->input[1],
                              window->input_pitch[0],
                              window->input_pitch[1],
                              &stencil->patch_width,
                              stencil->patch_pixels};
}
