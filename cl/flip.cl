/* Rewrites a filter for the data gradient. Each phase gets, for each channel that the forward pass
 * reads, the taps that meet the phase, last first, each with all the channels that it writes.
 *
 * The tiles of a phase and a group are n lines of k elements, one for each work-item. */

KERNEL
{
    const struct call call = THIS_CALL;
    if (get_global_id(0) >= (size_t)arguments.tiling.tiles)
        return;
    const struct tile tile = tile_at(&arguments.tiling, get_global_id(0));
    int phases = tile.batch, group = divide(&phases, &arguments.batch_size[0]);
    int rest = tile.n, channel = divide(&rest, &arguments.window.tap_pitch);
    long tap = 0, taps = 1;
#pragma unroll
    for (int axis = 0; axis < RANK; axis++) {
        int stride = arguments.phases.stride[axis];
        const struct phase_taps found = phase_taps_at(&arguments, axis, phases % stride);
        phases /= stride;
        tap += (found.last - rest % max(found.count, 1) * found.step) * taps;
        rest = found.count ? rest / found.count : INT_MAX;
        taps *= arguments.phases.filter[axis];
        if (!found.count)
            break;
    }
    long filter = (long)group * arguments.window.channels + channel;
    call.out[((long)tile.batch * arguments.n + tile.m) * arguments.k + tile.n] =
        rest ? 0 : call.a[(filter * taps + tap) * arguments.n + tile.m];
}
