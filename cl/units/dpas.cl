/* The filling for Intel's XMX units, in sub-groups of 8 (DG2) or 16 (PVC). The instruction gives a
 * lane one of its columns, so it gets B first, and that is one of our rows. */

#define SUM_ROW_STEP 16
#define SUM_COLUMN_OFFSET(i) ((i) % 16)
#define ROW_LANE_STEP 1
#define BLOCK_PARTS (2 * SUM_ROWS) /* of 8 columns, in one row for each lane */

/* A lane has whole lines of A, and so many bytes of each line of B. */
#define LANE_BYTES (32 / WARP_SIZE)
#define RUN_BYTES(side) 16

INLINE uint own_block_row(void)
{
    return lane_id();
}

INLINE uint own_block_column(void)
{
    return 0;
}

/* Of A; load_b() has B. */
INLINE struct fragment_place place_in_fragment(enum side side, uint lane, int byte)
{
    return (struct fragment_place){byte / 32 * WARP_SIZE + lane, byte % 32};
}

/* A fragment of B is two block reads of DENSE_SLICES, or vectors of a padded row for each lane. */
#define BEST_LAYOUT(side, k_major)                                                                 \
    ((side) == SIDE_A  ? (k_major) ? ALONG_K : PADDED_PAIRS                                        \
     : (k_major)       ? DENSE_SLICES                                                              \
     : LANE_BYTES == 4 ? PADDED_PAIRS                                                              \
                       : PADDED_LINES)

/* A swizzle at most swaps the halves of a line's slice, so two addresses of the lane's own serve
 * all 16 gathers. */
INLINE void load_b_along_k(warp_register *fragment, local_address from, uint lane, uint slice,
                           uint row_bytes)
{
#pragma unroll
    for (int line = 0; line < 16; line++) {
        const uint start = swizzle(line, 32 * slice, row_bytes);
        const local_address at = from + (lane * LANE_BYTES ^ (start & 16)) + (start & ~16U);
        warp_register *to = fragment + line * LANE_BYTES / 4;
        if (LANE_BYTES == 4)
            IN_LANE(*to, lane) = *(__local uint *)at;
        else
            IN_LANE(*to, lane) = (line % 2 ? IN_LANE(*to, lane) : 0) | (uint) * (__local ushort *)at
                                                                           << line % 2 * 16;
    }
}

INLINE void load_b_along_lines(warp_register *fragment, local_address from, uint lane, uint line,
                               uint row_bytes)
{
#pragma unroll
    for (int i = 0; i < 2; i++) {
        const uint k = lane * LANE_BYTES / 2, byte = 2 * line + 16 * i;
        const uint4 even = *(__local uint4 *)(from + swizzle(k, byte, row_bytes));
        if (LANE_BYTES == 2) {
            set_registers(fragment + 4 * i, lane, even);
            continue;
        }
        const uint4 odd = *(__local uint4 *)(from + swizzle(k + 1, byte, row_bytes));
        set_registers(fragment + 8 * i, lane, interleave(even.lo, odd.lo));
        set_registers(fragment + 8 * i + 4, lane, interleave(even.hi, odd.hi));
    }
}

INLINE void load_b(warp_register *fragment, local_address from, enum local_layout layout, uint line,
                   uint slice, uint row_bytes)
{
    if (layout == DENSE_SLICES) {
        from += slice * row_bytes + 32 * line;
        block_read_8(fragment, from);
        block_read_8(fragment + FRAGMENT_WORDS / 2, from + 32 * 8);
        return;
    }
    EACH_LANE (lane) {
        if (layout == ALONG_K) {
            load_b_along_k(fragment, from + line * row_bytes, lane, slice, row_bytes);
        } else if (layout == ALONG_LINES) {
            load_b_along_lines(fragment, from + 16 * slice * row_bytes, lane, line, row_bytes);
        } else {
            const local_address row =
                from + lane * row_bytes + (slice * WARP_SIZE * row_bytes + line * LANE_BYTES);
#pragma unroll
            for (int i = 0; i < FRAGMENT_WORDS / 4; i++)
                set_registers(fragment + 4 * i, lane, ((__local uint4 *)row)[i]);
        }
    }
}
#define HAS_OWN_B_LOADS

INLINE void multiply_fragments(product_sum *sums, const warp_register *a, const warp_register *b,
                               int part)
{
    dpas_8_rows(sums, b + part % 2 * (FRAGMENT_WORDS / 2), a + part / 2 * 8);
}
