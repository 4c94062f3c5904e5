/* The filter's gradient. A step is a tile of the output's gradient and the patch of the input under
 * it. A job has the sums of one row of the filter, over every SHARES-th strip. */

#define REACH ((PIXELS - 1) * STRIDE_X + (FILTER_X - 1) * DILATION_X + 1)
#define ROW_JOBS (BLOCK_VECTORS * FILTER_Y)
#define SHARES LARGER(GROUP_SIZE / ROW_JOBS, 1)
#define JOBS (SHARES * ROW_JOBS)
#define ITEM_JOBS ((JOBS + GROUP_SIZE - 1) / GROUP_SIZE)

typedef lanes row_sums[FILTER_X];

/* Only `count` pixels are inside the output. The others would multiply inputs by 0, and those may
 * be infinite. */
INLINE void add_strip(row_sums sums, __local const lanes *inputs, __local const lanes *gradients,
                      int count)
{
    lanes values[REACH];
#pragma unroll
    for (int x = 0; x < REACH; x++)
        values[x] = inputs[x * BLOCK_VECTORS];
#pragma unroll
    for (int pixel = 0; pixel < PIXELS; pixel++) {
        const lanes gradient = gradients[pixel * BLOCK_VECTORS];
#pragma unroll
        for (int tap = 0; tap < FILTER_X; tap++)
            if (pixel < count)
                sums[tap] =
                    ADD_PRODUCT(gradient, values[pixel * STRIDE_X + tap * DILATION_X], sums[tap]);
    }
}

INLINE void do_job(row_sums sums, const struct arguments *sizes, struct corner corner,
                   __local const lanes *patch, __local const lanes *gradients, int job)
{
    const struct stencil_arguments *stencil = &sizes->stencil;
    const struct divisor *output = sizes->window.output;
    const int lane = job % BLOCK_VECTORS, tap = job / BLOCK_VECTORS % FILTER_Y;
    const int strips = min(stencil->rows, (int)output[1].value - corner.y) * stencil->strips.value;
#pragma unroll 1
    for (int strip = job / ROW_JOBS; strip < strips; strip += SHARES) {
        int row = strip, x = divide(&row, &stencil->strips) * PIXELS;
        int first = (row * STRIDE_Y + tap * DILATION_Y) * stencil->patch_width.value + x * STRIDE_X;
        add_strip(sums, patch + first * BLOCK_VECTORS + lane,
                  gradients + strip * PIXELS * BLOCK_VECTORS + lane,
                  output[0].value - corner.x - x);
    }
}

INLINE void share_step(__local lanes *patch, __local lanes *gradients, const struct call *call,
                       struct corner corner, int first_channel)
{
    const struct arguments *sizes = call->sizes;
    const struct window_arguments *window = &sizes->window;
    const int width = window->output[0].value, height = window->output[1].value;
    const struct rectangle tile = {call->a + (long)corner.image * width * height * sizes->a.ld,
                                   corner.x,
                                   corner.y,
                                   width,
                                   height,
                                   sizes->a.ld,
                                   width * sizes->a.ld,
                                   &sizes->stencil.tile_width,
                                   sizes->stencil.rows * sizes->stencil.tile_width.value};
    share_rectangle(patch, call, SIDE_B,
                    patch_at(call, SIDE_B, corner.image, corner.x * STRIDE_X - window->padding[0],
                             corner.y * STRIDE_Y - window->padding[1]),
                    first_channel, PATCH);
    share_rectangle(gradients, call, SIDE_A, tile, first_channel, GRADIENTS);
}

/* A tile's rows are channels, each of which is a product of one row. */
INLINE struct place place_of(const struct call *call, const struct tile *tile, int row, int column)
{
    int channel = tile->n * BLOCK + row;
    return (struct place){channel * call->sizes->tiling.slices.value + tile->out_batch,
                          channel >= call->sizes->batch, column};
}

INLINE void write_totals(const struct call *call, const struct tile *tile,
                         __local const accumulator *shares)
{
    for (int at = get_local_id(0); at < BLOCK * TAPS; at += GROUP_SIZE) {
        int channel = at / TAPS, tap = at % TAPS;
        accumulator total = 0;
#pragma unroll
        for (int share = 0; share < SHARES; share++)
            total += shares[(share * TAPS + tap) * (BLOCK + VECTOR_LANES) + channel];
        deliver_vector(call, tile, total, channel, tap);
    }
}

KERNEL
{
    __local lanes
        memory[LARGER(ROOM(PATCH) + ROOM(GRADIENTS), SHARES * TAPS * (BLOCK_VECTORS + 1))];
    const struct call call = THIS_CALL;
    const struct tile tile = slice_at(&arguments, get_group_id(0));
    row_sums sums[ITEM_JOBS] = {{0}};
    for (int step = tile.first_step; step < tile.end_step; step++) {
        const struct corner corner = corner_of(&arguments.stencil, step);
        share_step(memory, memory + ROOM(PATCH), &call, corner, tile.n * BLOCK);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0, job = get_local_id(0); i < ITEM_JOBS && job < JOBS;
             i++, job += GROUP_SIZE) {
            row_sums own;
#pragma unroll
            for (int tap = 0; tap < FILTER_X; tap++)
                own[tap] = sums[i][tap];
            do_job(own, &arguments, corner, memory, memory + ROOM(PATCH), job);
#pragma unroll
            for (int tap = 0; tap < FILTER_X; tap++)
                sums[i][tap] = own[tap];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int i = 0, job = get_local_id(0); i < ITEM_JOBS && job < JOBS; i++, job += GROUP_SIZE)
#pragma unroll
        for (int tap = 0; tap < FILTER_X; tap++)
            memory[(job / BLOCK_VECTORS * FILTER_X + tap) * (BLOCK_VECTORS + 1) +
                   job % BLOCK_VECTORS] = sums[i][tap];
    barrier(CLK_LOCAL_MEM_FENCE);
    write_totals(&call, &tile, (__local const accumulator *)memory);
    join_slices(&call, &tile, (__local int *)memory);
}
