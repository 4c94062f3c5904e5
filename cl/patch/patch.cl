/* Convolutions with few channels in a group, on tensor cores. A work-group keeps the filters of
 * COLUMNS output channels in registers. For one tile of pixels after another, it brings the patch
 * of the input that they see into local memory, and gathers the operands of mma.sync from there.
 *
 * Everything moves in quads: four channels of one pixel, padded with zeros. A lane has one quad of
 * each 16 values of k, and a warp has BLOCKS of 8 columns. */

typedef uint2 quad;

#define TAP_QUADS ((CHANNELS + 3) / 4)
#define QUADS (FILTER_X * FILTER_Y * TAP_QUADS)
#define STEPS ((QUADS + 3) / 4)
#define FILTER_PITCH ((STEPS | 1) * 4) /* so that columns lie in different banks */
#define BLOCKS (VECTOR_WIDTH / 2)
#define SETS (COLUMNS / 8 / BLOCKS)
#define PATCH_QUADS ((PATCH_X * PATCH_Y + 1) / 2 * 2 * PIXEL_PITCH)
#define PIECES (TILE_GROUPS * TAP_QUADS / (COPIES_VECTORS ? 2 : 1)) /* of a pixel */
#define ROUNDS ((PATCH_X * PATCH_Y * PIECES + GROUP_SIZE - 1) / GROUP_SIZE)
#define HOLDS (BUFFERS > 1 && !COPIES_VECTORS)

/* A warp whose columns are of one group may take them in the order that leaves each lane adjacent
 * ones. */
#define SORTS_COLUMNS (GROUP_OUTS >= 8 * BLOCKS)
#define FRAGMENTS ((TILE_X * TILE_Y + 15) / 16)

struct corner {
    int x, y, image;
};

INLINE quad quad_of(uint4 channels)
{
    return channels.even | channels.odd << 16;
}

/* The last quad of a tap may have fewer channels. */
INLINE uint4 load_channels(__global const input *tap, long pitch, uint number, bool is_stored)
{
    uint channels[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        channels[i] = is_stored && 4 * number + i < CHANNELS ? tap[(4 * number + i) * pitch] : 0;
    return vload4(0, channels);
}

INLINE void share_filters(__local quad *filters, const struct call *call, int first_column)
{
    const struct arguments *sizes = call->sizes;
#pragma unroll 8
    for (uint i = 0; i < (COLUMNS * STEPS * 4 + GROUP_SIZE - 1) / GROUP_SIZE; i++) {
        uint at = min(i * GROUP_SIZE + (uint)get_local_id(0), COLUMNS * STEPS * 4U - 1);
        uint column = B_REVERSED ? at % COLUMNS : at / (STEPS * 4), wide = first_column + column;
        uint number = B_REVERSED ? at / COLUMNS : at % (STEPS * 4);
        filters[column * FILTER_PITCH + number] = quad_of(
            load_channels(line_at(call, SIDE_B, wide / GROUP_OUTS, wide % GROUP_OUTS).start +
                              (B_REVERSED ? forward_tap(call, number / TAP_QUADS) * sizes->b.inc
                                          : number / TAP_QUADS * CHANNELS),
                          B_REVERSED ? sizes->b.ld : 1, number % TAP_QUADS,
                          sizes->k && number < QUADS && wide < sizes->n * sizes->batch));
    }
}

INLINE struct corner corner_of(const struct patch_arguments *patches, int number)
{
    struct corner corner = {.image = number};
    corner.x = divide(&corner.image, &patches->across) * TILE_X;
    corner.y = divide(&corner.image, &patches->down) * TILE_Y;
    return corner;
}

/* Channels that are no aligned vectors pass through registers, while another patch is multiplied.
 */
typedef uint4 held_quads[HOLDS ? ROUNDS : 1];

/* The last round repeats the last piece. */
INLINE uint piece_in(uint round)
{
    return min(round * GROUP_SIZE + (uint)get_local_id(0), PATCH_X * PATCH_Y * PIECES - 1U);
}

INLINE void start_patch(held_quads held, __local quad *patch, const struct call *call,
                        struct corner corner, int first_group)
{
    const struct window_arguments *window = &call->sizes->window;
    int left = corner.x * STRIDE_X - window->padding[0],
        top = corner.y * STRIDE_Y - window->padding[1];
    __global const input *start = call->a + corner.image * window->image_pitch +
                                  top * window->input_pitch[1] + left * window->input_pitch[0] +
                                  first_group * CHANNELS;
#if HOLDS
#pragma unroll
#else
#pragma unroll 6
#endif
    for (uint round = 0; round < ROUNDS; round++) {
        uint at = piece_in(round), pixel = at / PIECES,
             number = at % PIECES * (COPIES_VECTORS ? 2 : 1);
        uint x = pixel % PATCH_X, y = pixel / PATCH_X, group = number / TAP_QUADS;
        bool is_stored = call->sizes->k && left + x < window->input[0] &&
                         top + y < window->input[1] && first_group + group < call->sizes->batch;
        __global const input *tap = start + (y * (uint)window->input_pitch[1] +
                                             x * (uint)window->input_pitch[0] + group * CHANNELS);
        __local quad *to = patch + pixel * PIXEL_PITCH + number;
        if (HOLDS)
            held[round] = load_channels(tap, 1, number % TAP_QUADS, is_stored);
        else if (!COPIES_VECTORS)
            *to = quad_of(load_channels(tap, 1, number % TAP_QUADS, is_stored));
        else if (at == round * GROUP_SIZE + get_local_id(0))
            start_copy((uint)(size_t)to, tap + 4 * (number % TAP_QUADS), is_stored ? 16 : 0);
    }
    commit_copies();
}

INLINE void finish_patch(held_quads held, __local quad *patch)
{
#pragma unroll
    for (uint round = 0; HOLDS && round < ROUNDS; round++)
        patch[piece_in(round) / PIECES * PIXEL_PITCH + piece_in(round) % PIECES] =
            quad_of(held[round]);
    await_copies(0);
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* A lane's share of the filters, for its warp's columns. */
struct weights {
    uint quads[STEPS][BLOCKS][2];
    uint distance[STEPS]; /* in the patch, from a pixel's first tap to the lane's quad */
};

INLINE void take_weights(struct weights *weights, __local const quad *filters, uint set)
{
#pragma unroll
    for (int step = 0; step < STEPS; step++) {
        uint number = 4 * step + lane_id() % 4, tap = min(number, QUADS - 1U) / TAP_QUADS;
        weights->distance[step] =
            (tap / FILTER_X * DILATION_Y * PATCH_X + tap % FILTER_X * DILATION_X) * PIXEL_PITCH +
            32 * set / GROUP_OUTS * TAP_QUADS + number % TAP_QUADS;
#pragma unroll
        for (int j = 0; j < BLOCKS; j++) {
            uint column = SORTS_COLUMNS ? own_row() / 2 * VECTOR_WIDTH + 2 * j + own_row() % 2
                                        : 8 * j + own_row();
            vstore2(filters[(32 * set + column) * FILTER_PITCH + number], 0,
                    weights->quads[step][j]);
        }
    }
}

/* `pixels` are the lane's two, counted through the tile. */
INLINE void multiply(float sums[BLOCKS][4], const struct weights *weights,
                     __local const quad *patch, uint2 pixels)
{
    pixels = min(pixels, (uint2)(TILE_X * TILE_Y - 1));
    uint2 first = (pixels / TILE_X * STRIDE_Y * PATCH_X + pixels % TILE_X * STRIDE_X) * PIXEL_PITCH;
#pragma unroll
    for (int step = 0; step < STEPS; step++)
#pragma unroll
        for (int j = 0; j < BLOCKS; j++) {
            uint distance = weights->distance[step] + 8 * j / GROUP_OUTS * TAP_QUADS;
            quad upper = patch[first.x + distance], lower = patch[first.y + distance];
            if (4 * step + 3 >= QUADS && 4 * step + lane_id() % 4 >= QUADS)
                upper = lower = 0;
            const fragment a = {upper.x, lower.x, upper.y, lower.y};
            add_product(sums[j], a, weights->quads[step][j]);
        }
}

/* Of the lane's upper or `lower` pixel. Unless the columns are sorted, the lanes trade sums. */
INLINE accumulators adjacent_sums(float sums[BLOCKS][4], int lower)
{
    uint even[4], odd[4], both[8];
#pragma unroll
    for (int j = 0; j < BLOCKS; j++) {
        even[j] = as_uint(sums[j][2 * lower]);
        odd[j] = as_uint(sums[j][2 * lower + 1]);
    }
    if (!SORTS_COLUMNS) {
        transpose_in_row(even);
        transpose_in_row(odd);
    }
#pragma unroll
    for (int j = 0; j < BLOCKS; j++)
        vstore2((uint2)(even[j], odd[j]), j, both);
    return AS(float, VECTOR_WIDTH, VLOAD(VECTOR_WIDTH, both));
}

INLINE void write_fragment(const struct call *call, float sums[BLOCKS][4], struct corner corner,
                           uint2 pixels, int column)
{
    const struct divisor *output = call->sizes->window.output;
#pragma unroll
    for (int lower = 0; lower < 2; lower++) {
        uint pixel = lower ? pixels.y : pixels.x, x = corner.x + pixel % TILE_X,
             y = corner.y + pixel / TILE_X;
        accumulators adjacent = adjacent_sums(sums, lower);
        if (pixel < TILE_X * TILE_Y && x < output[0].value && y < output[1].value)
            write_vector(call, adjacent, 0,
                         (corner.image * output[1].value + y) * output[0].value + x, column,
                         reads_c(call));
    }
}

KERNEL
{
    __local quad filters[COLUMNS * FILTER_PITCH];
    __local quad buffers[BUFFERS * PATCH_QUADS] __attribute__((aligned(16)));
    const struct call call = THIS_CALL;
    const struct patch_arguments *patches = &arguments.patches;
    const struct tile tile = tile_at(&arguments.tiling, get_group_id(0));
    const uint warp = warp_id(), set = warp % SETS, first_column = tile.n * COLUMNS;

    /* To the epilogue, the groups are one wide product. */
    struct call wide = call;
    struct arguments own = arguments;
    own.n *= arguments.batch;
    wide.sizes = &own;

    const int first_group = first_column / GROUP_OUTS, start = tile.m * patches->in_a_tile,
              count = min(patches->in_a_tile, patches->count - start);
    struct weights weights;
    held_quads held;
    start_patch(held, buffers, &call, corner_of(patches, start), first_group);
    share_filters(filters, &call, first_column);
    finish_patch(held, buffers);
    take_weights(&weights, filters, set);
#pragma unroll 1
    for (int done = 1; done <= count; done++) {
        const struct corner corner = corner_of(patches, start + done - 1);
        __local quad *next = buffers + done % BUFFERS * PATCH_QUADS;
        if (BUFFERS > 1 && done < count)
            start_patch(held, next, &call, corner_of(patches, start + done), first_group);
#pragma unroll 1
        for (uint at = warp / SETS; at < FRAGMENTS; at += WARPS / SETS) {
            const uint2 pixels = 16 * at + own_row() + (uint2)(0, 8);
            float sums[BLOCKS][4] = {{0}};
            multiply(sums, &weights, buffers + (done - 1) % BUFFERS * PATCH_QUADS, pixels);
            write_fragment(&wide, sums, corner, pixels,
                           first_column + 32 * set + lane_id() % 4 * VECTOR_WIDTH);
        }
        if (done == count)
            break;
        if (BUFFERS == 1) {
            barrier(CLK_LOCAL_MEM_FENCE);
            start_patch(held, next, &call, corner_of(patches, start + done), first_group);
        }
        finish_patch(held, next);
    }
}
