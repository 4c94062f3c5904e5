/* Slides the filters over a patch. Going BACKWARD, a tap joins an output to an input only where the
 * stride divides their distance. Tiles then start where the padding does, less whole strides, so
 * that the compiler knows which taps those are. */

#define HALO(axis) ((FILTER_##axis - 1) * DILATION_##axis / STRIDE_##axis)
#define REACH                                                                                      \
    (BACKWARD ? (PIXELS - 1) / STRIDE_X + HALO(X) + 1                                              \
              : (PIXELS - 1) * STRIDE_X + (FILTER_X - 1) * DILATION_X + 1)
#define IN_PATCH(pixels, axis) (BACKWARD ? (pixels) / STRIDE_##axis : (pixels)*STRIDE_##axis)

/* The extra vector spreads the transposing writes over the banks. */
#define TAP_PITCH (BLOCK_VECTORS + 1)
#define FILTER_LOADS ((BLOCK * TAPS + GROUP_SIZE - 1) / GROUP_SIZE)
#define FILTER_ROOM (TAPS * TAP_PITCH + (GROUP_SIZE + VECTOR_LANES - 1) / VECTOR_LANES)

INLINE void share_filters(__local accumulator *filters, const struct call *call, int first_channel)
{
#if GROUP_SIZE > 1
#pragma unroll
#endif
    for (int i = 0; i < FILTER_LOADS; i++) {
        uint at = i * GROUP_SIZE + (uint)get_local_id(0) % GROUP_SIZE, channel = at / TAPS,
             tap = at % TAPS;
        const struct line line =
            line_at(call, SIDE_B, min(first_channel + (int)channel, call->sizes->batch - 1), 0);
        filters[channel < BLOCK ? tap * TAP_PITCH * VECTOR_LANES + channel
                                : TAPS * TAP_PITCH * VECTOR_LANES + at - BLOCK * TAPS] =
            element(call, SIDE_B, &line, line.start + depth_at(call, SIDE_B, tap).offset, tap);
    }
}

INLINE void add_row(lanes sums[PIXELS], __local const lanes *inputs, __local const lanes *weights)
{
    lanes taps[FILTER_X];
#pragma unroll
    for (int tap = 0; tap < FILTER_X; tap++)
        taps[tap] = weights[tap * TAP_PITCH];
#pragma unroll
    for (int x = 0; x < REACH; x++) {
        const lanes value = inputs[x * BLOCK_VECTORS];
#pragma unroll
        for (int tap = 0; tap < FILTER_X; tap++) {
            int distance = x - tap * DILATION_X;
            int pixel = BACKWARD ? (x - HALO(X)) * STRIDE_X + tap * DILATION_X
                        : distance >= 0 && distance % STRIDE_X == 0 ? distance / STRIDE_X
                                                                    : -1;
            if (pixel >= 0 && pixel < PIXELS)
                sums[pixel] = ADD_PRODUCT(value, taps[tap], sums[pixel]);
        }
    }
}

/* `patch` is at the first pixel under a block of ROWS strips. Unrolled, the strips share what they
 * read. */
INLINE void multiply_block(lanes sums[ROWS][PIXELS], __local const lanes *patch, uint row_pitch,
                           __local const lanes *filters)
{
#if ROWS == 1
#pragma unroll 1
#else
#pragma unroll
#endif
    for (int tap = 0; tap < FILTER_Y; tap++)
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            uint reach = row + (HALO(Y) + 1) * STRIDE_Y - tap * DILATION_Y;
            uint y = BACKWARD ? reach / STRIDE_Y - 1 : row * STRIDE_Y + tap * DILATION_Y;
            if (!BACKWARD || reach % STRIDE_Y == 0)
                add_row(sums[row], patch + y * row_pitch, filters + tap * FILTER_X * TAP_PITCH);
        }
}

/* The block starts at `corner`, and may reach past any edge. */
INLINE void write_block(const struct call *call, lanes sums[ROWS][PIXELS], struct corner corner,
                        int channel, bool with_c)
{
    const uint width = call->sizes->window.output[0].value,
               height = call->sizes->window.output[1].value;
    const int first = (corner.image * height + corner.y) * width + corner.x;
    if (SHORT_ACTIVATION && !EXPRESSION) {
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            struct call strip = *call; /* or each pixel's address is made anew, in 64 bits */
            strip.out += output_index(call, 0, first + row * width, 0);
#pragma unroll
            for (int i = 0; i < PIXELS; i++)
                if (corner.x + i < width && corner.y + row < height)
                    store_vector(&strip,
                                 finish_vector(call, sums[row][i], 0, first + row * width + i,
                                               channel, with_c),
                                 0, i, channel);
        }
        return;
    }
#pragma unroll 1
    for (int i = 0; i < ROWS * PIXELS; i++) {
        if (corner.x + i % PIXELS < width && corner.y + i / PIXELS < height)
            write_vector(call, sums[0][0], 0, first + i / PIXELS * width + i % PIXELS, channel,
                         with_c);
#pragma unroll
        for (int later = 1; later < ROWS * PIXELS; later++)
            sums[(later - 1) / PIXELS][(later - 1) % PIXELS] = sums[later / PIXELS][later % PIXELS];
    }
}

KERNEL
{
    __local lanes patch[ROOM], filters[FILTER_ROOM];
    struct call call = THIS_CALL;
    const struct stencil_arguments *stencil = &arguments.stencil;
    const struct window_arguments *window = &arguments.window;
    const struct tile tile = tile_at(&arguments.tiling, get_group_id(0));
    struct corner corner = corner_of(stencil, tile.m);
    const int first_channel = tile.n * BLOCK;
    int left = corner.x * STRIDE_X - window->padding[0],
        top = corner.y * STRIDE_Y - window->padding[1];
    if (BACKWARD) {
        left = corner.x / STRIDE_X + window->padding[0] / STRIDE_X - HALO(X);
        top = corner.y / STRIDE_Y + window->padding[1] / STRIDE_Y - HALO(Y);
        corner.x -= window->padding[0] % STRIDE_X;
        corner.y -= window->padding[1] % STRIDE_Y;
    }
    if (arguments.k) {
        share_patch(patch, &call, (struct corner){left, top, corner.image}, first_channel);
        share_filters((__local accumulator *)filters, &call, first_channel);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    /* To the epilogue, the channels are one wide product. */
    struct arguments own = arguments;
    own.n = arguments.batch;
    call.sizes = &own;
    const uint rows = min(stencil->rows, (int)window->output[1].value - corner.y);
    const uint jobs = (rows + ROWS - 1) / ROWS * stencil->strips.value * BLOCK_VECTORS;
    const uint row_pitch = stencil->patch_width.value * BLOCK_VECTORS;
    for (uint job = get_local_id(0); job < jobs; job += GROUP_SIZE) {
        int lane = job % BLOCK_VECTORS, channel = first_channel + lane * VECTOR_LANES;
        int y = job / BLOCK_VECTORS, x = divide(&y, &stencil->strips);
        if (channel >= arguments.batch)
            continue;
        lanes sums[ROWS][PIXELS] = {{0}};
        if (arguments.k)
            multiply_block(sums,
                           patch + y * IN_PATCH(ROWS, Y) * row_pitch +
                               x * IN_PATCH(PIXELS, X) * BLOCK_VECTORS + lane,
                           row_pitch, filters + lane);
        const struct corner block = {corner.x + x * PIXELS, corner.y + y * ROWS, corner.image};
        if (reads_c(&call))
            write_block(&call, sums, block, channel, true);
        else
            write_block(&call, sums, block, channel, false);
    }
}
