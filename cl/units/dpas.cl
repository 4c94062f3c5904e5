/* The filling for Intel's XMX units, in sub-groups of 8 (DG2) or 16 (PVC). The instruction gives a
 * lane one of its columns, so it gets B first, and that is one of our rows. */

#define SUM_ROW_NUMBER(i) ((i) / 16)
#define ROW_LANE_STEP 1
#define BLOCK_PARTS (2 * SUM_ROWS) /* of 8 columns, in one row for each lane */

/* A lane has whole lines of A, and so many bytes of each line of B. */
#define LANE_BYTES (32 / WARP_SIZE)
#define RUN_BYTES(side) ((side) == SIDE_A ? 16 : LANE_BYTES)

INLINE uint own_block_row(void)
{
    return lane_id();
}

INLINE uint sum_column(int i)
{
    return i % 16;
}

INLINE struct fragment_place place_in_fragment(enum side side, uint lane, int byte)
{
    return side == SIDE_A
               ? (struct fragment_place){byte / 32 * WARP_SIZE + lane, byte % 32}
               : (struct fragment_place){byte / LANE_BYTES, lane * LANE_BYTES + byte % LANE_BYTES};
}

INLINE void multiply_fragments(product_sum *sums, const warp_register *a, const warp_register *b,
                               int part)
{
    dpas_8_rows(sums, b + part % 2 * (FRAGMENT_WORDS / 2), a + part / 2 * 8);
}
