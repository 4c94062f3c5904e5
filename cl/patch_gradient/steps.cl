/* A step of a filter gradient in local memory: a rectangle of the output's gradient, and the patch
 * of the input under it. Both are in octets: eight channels of one pixel, padded with zeros.
 *
 * ldmatrix reads an octet for each of eight adjacent outputs. So that they lie in different banks,
 * a pixel has an odd number of octets, and the patch's columns are sorted by their phase of the
 * stride. */

typedef uint4 octet;

#define TAP_OCTETS ((TILE_CHANNELS + 7) / 8) /* of one group, as is the next */
#define ROW_OCTETS (TILE_ROWS / 8)
#define SLICES ((TILE_X * TILE_Y + 15) / 16)
#define PHASE_X ((PATCH_X + STRIDE_X - 1) / STRIDE_X)
#define PATCH_PITCH (TILE_GROUPS * TAP_OCTETS | 1)
#define GRADIENT_PITCH (TILE_GROUPS * ROW_OCTETS | 1)
#define PATCH_OCTETS (PATCH_Y * STRIDE_X * PHASE_X * PATCH_PITCH)
#define STAGE_OCTETS (PATCH_OCTETS + 16 * SLICES * GRADIENT_PITCH)

#define ROUNDS(count) (((count) + GROUP_SIZE - 1) / GROUP_SIZE)
#define FEW_CHANNELS (TILE_CHANNELS < 8)

INLINE uint place_in_patch(uint x, uint y)
{
    return ((y * STRIDE_X + x % STRIDE_X) * PHASE_X + x / STRIDE_X) * PATCH_PITCH;
}

/* Of the output. `inside` is how much of the rectangle is. */
struct corner {
    int x, y, image;
    uint2 inside;
};

INLINE struct corner corner_of(const struct arguments *sizes, int step)
{
    struct corner corner = {.image = step};
    corner.x = divide(&corner.image, &sizes->rectangles.across) * TILE_X;
    corner.y = divide(&corner.image, &sizes->rectangles.down) * TILE_Y;
    corner.inside = (uint2)(min(sizes->window.output[0].value - corner.x, (uint)TILE_X),
                            min(sizes->window.output[1].value - corner.y, (uint)TILE_Y));
    return corner;
}

INLINE bool is_output(struct corner corner, uint pixel)
{
    return pixel % TILE_X < corner.inside.x && pixel / TILE_X < corner.inside.y;
}

INLINE void start_gradients(__local octet *stage, const struct call *call, const struct tile *tile,
                            struct corner corner)
{
    const struct arguments *sizes = call->sizes;
    const uint pieces = TILE_GROUPS * ROW_OCTETS, width = sizes->window.output[0].value;
    const int first_row = (tile->batch * TILE_GROUPS) * sizes->m + tile->m * TILE_ROWS;
    const int rows =
        TILE_GROUPS > 1 ? sizes->batch * sizes->m - first_row : sizes->m - tile->m * TILE_ROWS;
    long first = ((long)corner.image * sizes->window.output[1].value + corner.y) * width + corner.x;
    __global const input *start = call->a + first * sizes->a.ld + first_row;
#pragma unroll 2
    for (uint at = get_local_id(0); at < 16 * SLICES * pieces; at += GROUP_SIZE) {
        uint pixel = at / pieces, piece = at % pieces;
        start_copy((uint)(size_t)(stage + PATCH_OCTETS + pixel * GRADIENT_PITCH + piece),
                   start +
                       ((pixel / TILE_X * width + pixel % TILE_X) * (uint)sizes->a.ld + 8 * piece),
                   is_output(corner, pixel) && 8 * piece < rows ? 16 : 0);
    }
}

/* Pixels of fewer channels than an octet are not aligned, so they pass through registers. */
struct pixels_in_flight {
    uint channels[FEW_CHANNELS ? ROUNDS(PATCH_X * PATCH_Y) : 1][8];
};

INLINE void start_patch(struct pixels_in_flight *held, __local octet *stage,
                        const struct call *call, const struct tile *tile, struct corner corner)
{
    const struct window_arguments *window = &call->sizes->window;
    const uint pieces = TILE_GROUPS * TAP_OCTETS, count = PATCH_X * PATCH_Y * pieces;
    const int left = corner.x * STRIDE_X - window->padding[0],
              top = corner.y * STRIDE_Y - window->padding[1];
    const int first_channel =
        tile->batch * TILE_GROUPS * window->channels + tile->n * TILE_CHANNELS;
    const int channels = TILE_GROUPS > 1 ? call->sizes->batch * window->channels - first_channel
                                         : window->channels - tile->n * TILE_CHANNELS;
    __global const input *start = call->b + corner.image * window->image_pitch +
                                  top * window->input_pitch[1] + left * window->input_pitch[0] +
                                  first_channel;
#if FEW_CHANNELS
#pragma unroll
#else
#pragma unroll 2
#endif
    for (uint round = 0; round < ROUNDS(count); round++) {
        uint at = round * GROUP_SIZE + get_local_id(0), piece = at % pieces;
        uint x = at / pieces % PATCH_X, y = at / pieces / PATCH_X;
        bool is_stored = at < count && left + x < window->input[0] && top + y < window->input[1] &&
                         8 * piece < channels;
        __global const input *from = start + (y * (uint)window->input_pitch[1] +
                                              x * (uint)window->input_pitch[0] + 8 * piece);
#pragma unroll
        for (int i = 0; FEW_CHANNELS && i < 8; i++)
            held->channels[round][i] = i < TILE_CHANNELS ? load_half_word(from + i, is_stored) : 0;
        if (!FEW_CHANNELS && at < count)
            start_copy((uint)(size_t)(stage + place_in_patch(x, y) + piece), from,
                       is_stored ? 16 : 0);
    }
}

INLINE void finish_patch(const struct pixels_in_flight *held, __local octet *stage)
{
#pragma unroll
    for (uint round = 0; FEW_CHANNELS && round < ROUNDS(PATCH_X * PATCH_Y); round++) {
        const uint at = round * GROUP_SIZE + get_local_id(0);
        const uint8 channels = vload8(0, held->channels[round]);
        if (at < PATCH_X * PATCH_Y)
            stage[place_in_patch(at % PATCH_X, at / PATCH_X)] = channels.even | channels.odd << 16;
    }
}
