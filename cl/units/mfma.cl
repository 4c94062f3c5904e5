/* The filling for AMD's gfx90a and gfx942, in wavefronts of 64. The instruction gives a lane one of
 * its columns, so it gets B first, and that is one of our rows. */

#define SUM_ROW_STEP 1
#define SUM_COLUMN_OFFSET(i) (i)
#define ROW_LANE_STEP 16
#define BLOCK_PARTS 1
#define RUN_BYTES(side) 8

INLINE uint own_block_row(void)
{
    return lane_id() % 16;
}

INLINE uint own_block_column(void)
{
    return lane_id() / 16 * 4;
}

INLINE struct fragment_place place_in_fragment(enum side side, uint lane, int byte)
{
    return (struct fragment_place){lane % 16, lane / 16 * 8 + byte};
}

/* Where a slice takes several instructions, the order of k is free, as long as A and B agree. */
INLINE void multiply_fragments(product_sum *sums, const warp_register *a, const warp_register *b,
                               int part)
{
#if WIDENS_F16
    UNROLL_BLOCKS
    for (int i = 0; i < 4; i++) {
        warp_register wide_a, wide_b;
        EACH_LANE (lane) {
            IN_LANE(wide_a, lane) = as_uint(f16_in(IN_LANE(a[i / 2], lane), i % 2));
            IN_LANE(wide_b, lane) = as_uint(f16_in(IN_LANE(b[i / 2], lane), i % 2));
        }
        mfma_16x16x4_f32(sums, &wide_b, &wide_a);
    }
#elif !BYTE_PRODUCTS
    mfma_16x16x16(sums, b, a);
#elif UNIT_GENERATION == 2
    mfma_16x16x16(sums, b, a);
    mfma_16x16x16(sums, b + 1, a + 1);
#else
    mfma_16x16x32_i8(sums, b, a);
#endif
}
