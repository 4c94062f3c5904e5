/* A is the filter gradient of groups that were merged several at a time. This keeps each one's own
 * block. */

KERNEL
{
    const struct call call = THIS_CALL;
    if (get_global_id(0) >= (size_t)arguments.tiling.tiles)
        return;
    const struct tile tile = tile_at(&arguments.tiling, get_global_id(0));
    const struct merging merging = arguments.merging;
    int tap = tile.n, channel = divide(&tap, &merging.channels);
    int others = tile.batch, own = divide(&others, &merging.groups);
    long row = (long)tile.batch * arguments.m + tile.m;
    long column = ((long)tap * merging.groups.value + own) * merging.channels.value + channel;
    accumulator sum = arguments.k ? call.a[row * arguments.a.ld + column] : 0;
    write_vector(&call, sum, tile.batch, tile.m, tile.n, reads_c(&call));
}
