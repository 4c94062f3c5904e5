/* Rewrites a filter for the data gradient. Each phase gets, for each channel that the forward pass
 * reads, the taps that meet the phase, last first, each with all the channels that it writes.
 *
 * The tiles of a phase and a group are n lines of k elements, WIDTH for each work-item. */

ENTRY_POINT(__global const uchar *restrict from_buffer, __global uchar *restrict to_buffer,
            const struct flip_arguments flip)
{
    if (get_global_id(0) >= (size_t)flip.tiling.tiles)
        return;
    const struct tile tile = tile_at(&flip.tiling, get_global_id(0));
    int phases = tile.batch, group = divide(&phases, &flip.groups);
    int rest = tile.n * WIDTH, channel = divide(&rest, &flip.channels);
    const struct flip_arguments own = flip; /* Rusticl crashes on a variable index into those */
    long tap = 0, taps = 1;
    bool has_taps = true;
#pragma unroll
    for (int axis = 0; axis < RANK; axis++) {
        int stride = own.axes[axis].stride;
        const struct phase_taps found = phase_taps_at(&own.axes[axis], phases % stride);
        phases /= stride;
        tap += (found.last - rest % max(found.count, 1) * found.step) * taps;
        rest /= max(found.count, 1);
        has_taps &= found.count > 0;
        taps *= own.axes[axis].filter;
    }
    __global const ELEMENT *from = SHIFTED(const ELEMENT, from_buffer, flip.from_offset);
    long filter = (long)group * flip.channels.value + channel;
    ELEMENT values[WIDTH];
#pragma unroll
    for (int i = 0; i < WIDTH; i++)
        values[i] = rest || !has_taps ? 0 : from[((filter + i) * taps + tap) * flip.n + tile.m];
    AT(ELEMENT, WIDTH,
       SHIFTED(ELEMENT, to_buffer, flip.to_offset) + ((long)tile.batch * flip.n + tile.m) * flip.k +
           tile.n * WIDTH) = VLOAD(WIDTH, values);
}
