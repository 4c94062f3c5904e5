/* The filter gradient of groups with few input channels, on a CPU. As in depthwise.cl, vectors run
 * across the output channels of all groups, and each input that is loaded serves every tap above
 * it.
 *
 * A work-group is one work-item. For a run of pixels, it has TAPS adjacent taps of one input
 * channel in registers at a time, and then adds them to its totals. */

enum { PIXELS = 8, CHAINS = TAPS > 4 ? 1 : 2 }; /* few sums would wait for each other */

/* The gradient of a vector of outputs at a run's first pixel, and the input under one tap there. */
struct run {
    __global const input *gradient, *under;
    long x; /* of that input */
    uint channel;
    int pixels;
    __global const input *ahead; /* what a later run needs first, to prefetch */
    long ahead_pitch;
};

/* One input of each output's group. */
INLINE lanes inputs_at(const struct call *call, const struct run *run, int x)
{
    const struct line line = {0};
    __global const input *pixel = run->under + x * window_of(call->sizes)->input_pitch[0];
    if (GROUP_OUTS == 1 && GROUP_INS == 1)
        return elements(call, SIDE_B, &line, pixel, 0, false);
    /* If this divides evenly, the compiler knows which lanes are alike. */
    const uint first =
        VECTOR_LANES % GROUP_OUTS && GROUP_OUTS % VECTOR_LANES ? run->channel % GROUP_OUTS : 0;
    accumulator values[VECTOR_LANES];
#pragma unroll
    for (uint lane = 0; lane < VECTOR_LANES; lane++)
        values[lane] =
            element(call, SIDE_B, &line,
                    pixel + (size_t)((first + lane) / GROUP_OUTS) * GROUP_INS * B_UNIT, 0);
    return VLOAD(VECTOR_LANES, values);
}

INLINE void add_pixel(lanes sums[TAPS], const struct call *call, const struct run *run, int pixel,
                      int taps, bool is_inside)
{
    const struct line line = {0};
    const lanes gradient =
        elements(call, SIDE_A, &line, run->gradient + pixel * call->sizes->a.ld, 0, false);
    if (GROUP_INS < 4) /* more hide the memory anyway */
        prefetch_line((__global const uchar *)(run->ahead + pixel * run->ahead_pitch));
#pragma unroll
    for (int tap = 0; tap < TAPS; tap++) {
        const int x = pixel * STRIDE + tap * DILATION;
        if (tap < taps && (is_inside || (ulong)(run->x + x) < window_of(call->sizes)->input[0]))
            sums[tap] = ADD_PRODUCT(gradient, inputs_at(call, run, x), sums[tap]);
    }
}

INLINE void advance(struct run *run, const struct call *call, int pixels)
{
    run->gradient += pixels * call->sizes->a.ld;
    run->under += pixels * STRIDE * window_of(call->sizes)->input_pitch[0];
    run->ahead += pixels * run->ahead_pitch;
    run->x += pixels * STRIDE;
    run->pixels -= pixels;
}

/* The taps' totals are GROUP_INS apart. */
INLINE void add_run(__local lanes *totals, const struct call *call, struct run run, int taps)
{
    const long last_inside =
        (long)window_of(call->sizes)->input[0] - (PIXELS - 1) * STRIDE - (taps - 1) * DILATION - 1;
    lanes sums[CHAINS][TAPS] = {{0}};
    while (run.pixels > 0) {
        for (; run.pixels >= PIXELS && run.x >= 0 && run.x <= last_inside;
             advance(&run, call, PIXELS))
#pragma unroll
            for (int pixel = 0; pixel < PIXELS; pixel++)
                add_pixel(sums[pixel % CHAINS], call, &run, pixel, taps, true);
        if (run.pixels > 0)
            add_pixel(sums[0], call, &run, 0, taps, false);
        advance(&run, call, 1);
    }
#pragma unroll
    for (int tap = 0; tap < TAPS; tap++)
        if (tap < taps)
            totals[tap * GROUP_INS] +=
                CHAINS > 1 ? sums[0][tap] + sums[CHAINS - 1][tap] : sums[0][tap];
}

/* A row of the filter. */
INLINE void add_row(__local lanes *totals, const struct call *call, const struct run *run)
{
    const long pitch = window_of(call->sizes)->input_pitch[0];
#pragma nounroll
    for (int i = 0; i < GROUP_INS; i++) {
        struct run part = *run;
        part.under += i * B_UNIT;
#pragma nounroll
        for (int tap = 0; tap + TAPS <= FILTER; tap += TAPS) {
            add_run(totals + tap * GROUP_INS + i, call, part, TAPS);
            part.under += (long)TAPS * DILATION * pitch;
            part.x += (long)TAPS * DILATION;
        }
        if (FILTER % TAPS)
            add_run(totals + FILTER / TAPS * TAPS * GROUP_INS + i, call, part, FILTER % TAPS);
    }
}

TARGET __attribute__((noinline)) void
add_step(__local lanes *totals, const struct call *restrict call, int step, int first, int channels)
{
    const struct arguments sizes = *call->sizes;
    const struct window_arguments *window = &sizes.window;
    struct call own = *call;
    own.sizes = &sizes;
    const int width = window->output[0].value;
    const int x = divide(&step, &sizes.runs.in_a_row) * sizes.runs.pixels, pixel = step * width + x;
    const int rows = sizes.n / (FILTER * GROUP_INS), pixels = min(sizes.runs.pixels, width - x);
    const long inputs_ahead = window->stride[1] * window->input_pitch[1];
    int corner[3];
    __global const input *start = own.b + locate_pixel(corner, window, pixel);
    for (int row = 0; row < rows; row++) {
        int shift[3];
        __global const input *under = start + locate_tap(shift, window, row * FILTER);
        bool is_stored = true;
#pragma unroll
        for (int axis = 1; axis < RANK; axis++)
            is_stored &= (uint)corner[axis] + shift[axis] < (uint)window->input[axis];
        for (int at = 0; is_stored && at < channels; at += VECTOR_LANES) {
            const uint channel = first + at;
            struct run run = {own.a + pixel * sizes.a.ld + (long)channel * A_UNIT,
                              under + (size_t)(channel / GROUP_OUTS) * GROUP_INS * B_UNIT,
                              corner[0], channel, pixels};
            /* The first row of the filter fetches gradients, and the others inputs. */
            run.ahead_pitch = row ? STRIDE * window->input_pitch[0] : sizes.a.ld;
            run.ahead = row ? run.under + inputs_ahead : run.gradient + pixels * sizes.a.ld;
            add_row(totals + at / VECTOR_LANES * sizes.n + row * FILTER * GROUP_INS, &own, &run);
        }
    }
}

KERNEL
{
    __local lanes totals[TOTAL_BYTES / sizeof(lanes)];
    const struct call call = THIS_CALL;
    const struct tile tile = tile_at(&arguments.tiling, get_group_id(0));
    const int first = tile.n * arguments.runs.channels, terms = arguments.n;
    const int channels = min(arguments.runs.channels, arguments.batch * arguments.m - first);
    for (int i = 0; i < channels / VECTOR_LANES * terms; i++)
        totals[i] = 0;
    for (int step = tile.first_step; step < tile.end_step; step++)
        add_step(totals, &call, step, first, channels);
    for (int at = 0; at < channels; at++) {
        __local const accumulator *sums =
            (__local accumulator *)(totals + at / VECTOR_LANES * terms) + at % VECTOR_LANES;
        const uint channel = first + at;
        const int matrix = channel / GROUP_OUTS * arguments.tiling.slices.value + tile.out_batch;
#pragma nounroll
        for (int term = 0; term < terms; term++)
            write_vector(&call, sums[term * VECTOR_LANES], matrix, channel % GROUP_OUTS, term,
                         reads_c(&call));
    }
}
