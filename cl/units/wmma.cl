/* The filling for AMD's gfx11 and gfx12, in wavefronts of 32. The instruction gives a lane one of
 * its columns, so it gets B first, and that is one of our rows. */

#define SUM_ROW_STEP 1
#define COLUMN_RUN (UNIT_GENERATION == 11 ? 4 : 8)
#define SUM_COLUMN_OFFSET(i) ((i) / COLUMN_RUN * 8 + (i) % COLUMN_RUN)
#define ROW_LANE_STEP 16
#define BLOCK_PARTS 1
#define RUN_BYTES(side) 16

INLINE uint own_block_row(void)
{
    return lane_id() % 16;
}

INLINE uint own_block_column(void)
{
    return lane_id() / 16 * COLUMN_RUN;
}

#if UNIT_GENERATION == 11

/* Both halves of the wavefront hold all of a slice, and get alternate rows of the instruction's
 * result. B's lines are loaded in the order that makes those runs of four. */
INLINE struct fragment_place place_in_fragment(enum side side, uint lane, int byte)
{
    return (struct fragment_place){
        side == SIDE_A ? lane % 16 : (lane & 8) + lane % 2 * 4 + lane / 2 % 4, byte};
}

#else

/* The order of k is free, as long as A and B agree. */
INLINE struct fragment_place place_in_fragment(enum side side, uint lane, int byte)
{
    return (struct fragment_place){lane % 16, lane / 16 * 16 + byte};
}

#endif

/* An instruction is 16 deep, which is half a slice of bytes. */
INLINE void multiply_fragments(product_sum *sums, const warp_register *a, const warp_register *b,
                               int part)
{
    wmma_16x16x16(sums, b, a);
    if (BYTE_PRODUCTS)
        wmma_16x16x16(sums, b + FRAGMENT_WORDS / 2, a + FRAGMENT_WORDS / 2);
}
