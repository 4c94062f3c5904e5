/* Where a warp's sums go. Each product leaves it a strip of 16 x TILE_N, which write_strip() of
 * hopper_pairs.cl or hopper_runs.cl takes. */

/* The warp's own local memory. */
struct slabs {
    uint first, next;
};

/* The output's row for a row of the tile; m if the box reaches past the output there. */
INLINE int output_row(const struct arguments *sizes, int tile, int row)
{
    int at[5];
    locate_row(at, &sizes->box, tile, row);
    long found = at[1 + ROW_RANK];
    bool inside = true;
#pragma unroll
    for (int axis = ROW_RANK - 1; axis >= 0; axis--) {
        found = found * sizes->window.output[axis].value + at[1 + axis];
        inside &= (uint)at[1 + axis] < sizes->window.output[axis].value;
    }
    return inside && found < sizes->m ? found : sizes->m;
}

INLINE void prefetch_row(const struct call *call, __global const uchar *start, int element_bytes,
                         const struct tile *tile, int row)
{
#pragma unroll
    for (int byte = 0; byte < TILE_N * element_bytes; byte += 2 * ROW_BYTES) {
        int column = (byte + lane_id() / 16 * ROW_BYTES) / element_bytes;
        if (column < min(TILE_N, call->sizes->n - tile->n * TILE_N))
            prefetch_into_l2(start + element_bytes * element_index(call, &call->sizes->c, false,
                                                                   tile->out_batch, row,
                                                                   tile->n * TILE_N + column));
    }
}

/* The epilogue has too few registers to hide the time that C would take to come from memory. */
INLINE void prefetch_addends(const struct call *call, const struct tile *tile, int first_row)
{
    if (C_STRIDED ||
        !(reads_c(call) || T0 == PER_ELEMENT || T1 == PER_ELEMENT || T2 == PER_ELEMENT))
        return;
#pragma unroll 1
    for (int block = 0; block < BLOCKS; block++) {
        int row = output_row(call->sizes, tile->m, first_row + 64 * block + lane_id() % 16);
        if (row >= call->sizes->m)
            continue;
        if (reads_c(call))
            prefetch_row(call, (__global const uchar *)call->c, sizeof(addend), tile, row);
#define PREFETCH_AUX(name)                                                                         \
    if (name == PER_ELEMENT)                                                                       \
        prefetch_row(call, (__global const uchar *)AUX(call, SLOT_##name, u8),                     \
                     sizeof(STORAGE(name##_TYPE)), tile, row);
        EACH_AUX(PREFETCH_AUX)
    }
}
