/* Where a warp's sums go. Each product leaves it a strip of 16 x TILE_N, which write_strip() of
 * pairs.cl or vectors.cl takes. */

/* The warp's own local memory, and a word that nobody reads. */
struct slabs {
    uint first, next, dump;
};

/* The output's row for a row of the tile; m if the box reaches past the output there. */
INLINE int output_row(const struct arguments *sizes, int tile, int row)
{
    int at[5];
    locate_row(at, &sizes->box, tile, row);
    long found = at[1 + ROW_RANK];
    bool inside = row < tile_rows(&sizes->box);
#pragma unroll
    for (int axis = ROW_RANK - 1; axis >= 0; axis--) {
        found = found * window_of(sizes)->output[axis].value + at[1 + axis];
        inside &= (uint)at[1 + axis] < window_of(sizes)->output[axis].value;
    }
    return inside && found < sizes->m ? found : sizes->m;
}

/* A copy to `dump` leaves its source in the L1 cache. Without one, it gets as far as L2. */
INLINE void fetch_early(__global const void *address, const uint *dump)
{
    if (dump)
        PTX("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(*dump), "l"((ulong)address & -4L));
    else
        prefetch_into_l2(address);
}

#define await_early_fetches() PTX("cp.async.wait_all;")

/* An epilogue has too few registers, and too few warps beside it, to hide the time of its loads. */
INLINE void fetch_addends_early(const struct call *call, struct place at, bool with_c,
                                const uint *dump)
{
    if (at.row >= call->sizes->m || at.column >= call->sizes->n)
        return;
    if (with_c)
        fetch_early(call->c + spread_index(call, SOURCE_C, CLGEMM_PER_ELEMENT, at), dump);
#define FETCH_EARLY(name)                                                                          \
    if (name == CLGEMM_PER_ELEMENT || (dump && name == CLGEMM_PER_COLUMN))                         \
        fetch_early(AUX(call, SLOT_##name, name##_TYPE) +                                          \
                        spread_index(call, SOURCE_##name, name, at),                               \
                    dump);
    EACH_AUX(FETCH_EARLY)
}

/* Before the tile is multiplied, so that the epilogue does not wait for main memory. */
INLINE void prefetch_addends(const struct call *call, const struct tile *tile, int first_row)
{
    if (!reads_c(call) && T0 != CLGEMM_PER_ELEMENT && T1 != CLGEMM_PER_ELEMENT &&
        T2 != CLGEMM_PER_ELEMENT)
        return;
#pragma unroll 1
    for (int block = 0; block < BLOCKS; block++) {
        int row = output_row(call->sizes, tile->m, first_row + 64 * block + lane_id() / 2);
#pragma unroll 1
        for (int column = lane_id() % 2 * 32; column < TILE_N; column += 64)
            fetch_addends_early(
                call,
                (struct place){tile->out_batch, row, output_column(call->sizes, tile->n, column)},
                reads_c(call), 0);
    }
}
