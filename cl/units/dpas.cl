/* The filling for Intel's XMX units, in sub-groups of 8 (DG2) or 16 (PVC). The instruction gives a
 * lane one of its columns, so it gets B first, and that is one of our rows. */

#define SUM_ROW_STEP 16
#define SUM_COLUMN_OFFSET(i) ((i) % 16)
#define ROW_LANE_STEP 1
#define BLOCK_PARTS (2 * SUM_ROWS) /* of 8 columns, in one row for each lane */

/* A lane has whole lines of A, and so many bytes of each line of B. */
#define LANE_BYTES (32 / WARP_SIZE)
#define RUN_BYTES(side) ((side) == SIDE_A ? 16 : LANE_BYTES)

INLINE uint own_block_row(void)
{
    return lane_id();
}

INLINE uint own_block_column(void)
{
    return 0;
}

INLINE struct fragment_place place_in_fragment(enum side side, uint lane, int byte)
{
    return side == SIDE_A
               ? (struct fragment_place){byte / 32 * WARP_SIZE + lane, byte % 32}
               : (struct fragment_place){byte / LANE_BYTES, lane * LANE_BYTES + byte % LANE_BYTES};
}

/* A fragment of B would take 16 gathers. These layouts make it two block reads, or let each lane
 * read vectors of a row of its own. */
#define BEST_LAYOUT(side, k_major)                                                                 \
    ((side) == SIDE_A  ? (k_major) ? ALONG_K : PADDED_PAIRS                                        \
     : (k_major)       ? DENSE_SLICES                                                              \
     : LANE_BYTES == 4 ? PADDED_PAIRS                                                              \
                       : PADDED_LINES)

INLINE bool load_own_layout(warp_register *fragment, local_address from, enum side side,
                            enum local_layout layout, uint line, uint slice, uint row_bytes)
{
    if (side == SIDE_A || layout == ALONG_K || layout == ALONG_LINES)
        return false;
    if (layout == DENSE_SLICES) {
        from += slice * row_bytes + 32 * line;
        block_read_8(fragment, from);
        block_read_8(fragment + FRAGMENT_WORDS / 2, from + 32 * 8);
        return true;
    }
    EACH_LANE (lane) {
        const __local uint4 *vectors =
            (__local uint4 *)(from + lane * row_bytes +
                              (slice * WARP_SIZE * row_bytes + line * LANE_BYTES));
#pragma unroll
        for (int i = 0; i < FRAGMENT_WORDS / 4; i++)
            set_registers(fragment + 4 * i, lane, vectors[i]);
    }
    return true;
}

INLINE void multiply_fragments(product_sum *sums, const warp_register *a, const warp_register *b,
                               int part)
{
    dpas_8_rows(sums, b + part % 2 * (FRAGMENT_WORDS / 2), a + part / 2 * 8);
}
