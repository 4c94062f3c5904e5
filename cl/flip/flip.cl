/* Rewrites a filter for the data gradient. Each phase gets, for each channel that the forward pass
 * reads, the taps that meet the phase, last first, each with all the channels that it writes.
 *
 * The tiles of a phase and a group are n lines of k elements, WIDTH for each work-item. */

KERNEL
{
    const struct call call = THIS_CALL;
    if (get_global_id(0) >= (size_t)arguments.tiling.tiles)
        return;
    const struct tile tile = tile_at(&arguments.tiling, get_global_id(0));
    int phases = tile.batch, group = divide(&phases, &arguments.batch_size[0]);
    int rest = tile.n * WIDTH, channel = divide(&rest, &arguments.window.tap_pitch);
    const struct arguments own = arguments; /* Rusticl crashes on a variable index into those */
    long tap = 0, taps = 1;
    bool has_taps = true;
#pragma unroll
    for (int axis = 0; axis < RANK; axis++) {
        int stride = own.phases.stride[axis];
        const struct phase_taps found = phase_taps_at(&own, axis, phases % stride);
        phases /= stride;
        tap += (found.last - rest % max(found.count, 1) * found.step) * taps;
        rest /= max(found.count, 1);
        has_taps &= found.count > 0;
        taps *= own.phases.filter[axis];
    }
    long filter = (long)group * arguments.window.channels + channel;
    output values[WIDTH];
#pragma unroll
    for (int i = 0; i < WIDTH; i++)
        values[i] =
            rest || !has_taps ? 0 : call.a[((filter + i) * taps + tap) * arguments.n + tile.m];
    AT(STORAGE(OUTPUT), WIDTH,
       call.out + ((long)tile.batch * arguments.n + tile.m) * arguments.k + tile.n * WIDTH) =
        VLOAD(WIDTH, values);
}
