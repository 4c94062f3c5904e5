/* A tile is TILE_ROWS rows of the filters of BLOCK channels. A job is ROWS by TAPS of those taps
 * for one vector of channels, and so many SHARES of the work-group have it. In a step, each share
 * takes a strip of PIXELS. Jobs read the same pixels at about the same time, so the cache serves
 * them. */

#define BLOCK_VECTORS (BLOCK / VECTOR_LANES)
#define PARTS ((FILTER + TAPS - 1) / TAPS) /* of a row */
#define JOBS (BLOCK_VECTORS * PARTS * (TILE_ROWS / ROWS))
#define SHARES (GROUP_SIZE / JOBS)
#define TILE_TAPS (TILE_ROWS * FILTER)
#define TAP_PITCH (BLOCK_VECTORS + 1) /* which spreads the transposing reads over the banks */

/* Every SHARES-th strip from `first` to `end`. Each is loaded while the one before is added. */
INLINE void add_strips(lanes sums[ROWS][TAPS], const struct call *call, const struct job *job,
                       uint first, uint end)
{
    struct strip strip;
    if (first >= end)
        return;
    load_strip(&strip, call, job, first);
#pragma unroll 1
    for (uint number = first; number < end; number += SHARES) {
        add_strip(sums, &strip);
        load_strip(&strip, call, job, number + SHARES < end ? number + SHARES : number);
    }
}

/* A tile's rows are channels, each of which is a product of one row. */
INLINE struct place place_of(const struct call *call, const struct tile *tile, int row, int column)
{
    int channel = tile->n * BLOCK + row;
    return (struct place){channel * call->sizes->tiling.slices.value + tile->out_batch,
                          channel >= call->sizes->batch, tile->m * TILE_TAPS + column};
}

INLINE void write_totals(const struct call *call, const struct tile *tile,
                         __local const accumulator *shares)
{
    for (int at = get_local_id(0); at < BLOCK * TILE_TAPS; at += GROUP_SIZE) {
        int channel = at / TILE_TAPS, tap = at % TILE_TAPS;
        accumulator total = 0;
#pragma unroll
        for (int share = 0; share < SHARES; share++)
            total += shares[(share * TILE_TAPS + tap) * TAP_PITCH * VECTOR_LANES + channel];
        deliver_vector(call, tile, total, channel, tap);
    }
}

KERNEL
{
    __local lanes shares[SHARES * TILE_TAPS * TAP_PITCH];
    const struct call call = THIS_CALL;
    const struct tile tile = slice_at(&arguments, get_group_id(0));
    const uint item = get_local_id(0), share = item / JOBS, lane = item % BLOCK_VECTORS;
    const uint part = item % JOBS / BLOCK_VECTORS, first_row = part / PARTS * ROWS;
    struct job job = {
        min(tile.n * BLOCK + (int)lane * VECTOR_LANES, arguments.batch - VECTOR_LANES),
        part % PARTS * TAPS};
#pragma unroll
    for (int row = 0; row < ROWS; row++)
        job.offset[row] = locate_tap(job.shift[row], &arguments.window,
                                     (tile.m * TILE_ROWS + first_row + row) * FILTER);
    lanes sums[ROWS][TAPS] = {{0}};
    if (share < SHARES) {
        add_strips(sums, &call, &job, (uint)tile.first_step * SHARES + share,
                   min((uint)tile.end_step * SHARES, arguments.strips.count));
        __local lanes *own =
            shares + (share * TILE_TAPS + first_row * FILTER + job.tap) * TAP_PITCH;
#pragma unroll
        for (int i = 0; i < ROWS * TAPS; i++)
            if (job.tap + i % TAPS < FILTER)
                own[(i / TAPS * FILTER + i % TAPS) * TAP_PITCH + lane] = sums[i / TAPS][i % TAPS];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    write_totals(&call, &tile, (__local const accumulator *)shares);
    join_slices(&call, &tile, (__local int *)shares);
}
