/* The filling for NVIDIA's tensor cores. A fragment has four registers: two halves of the lines by
 * two halves of k. A counts the lines first, and B counts k first. */

#define SUM_ROW_STEP 2
#define SUM_COLUMN_OFFSET(i) ((i) / 4 * 8 + (i) % 2)
#define ROW_LANE_STEP 1
#define BLOCK_PARTS 2 /* of 8 columns */
#define RUN_BYTES(side) 4

#define LINE_HALF(side, word) ((side) == SIDE_A ? (word) % 2 : (word) / 2)
#define K_HALF(side, word) ((side) == SIDE_A ? (word) / 2 : (word) % 2)

INLINE uint own_block_row(void)
{
    return lane_id() / 4;
}

INLINE uint own_block_column(void)
{
    return lane_id() % 4 * 2;
}

INLINE struct fragment_place place_in_fragment(enum side side, uint lane, int byte)
{
    return (struct fragment_place){8 * LINE_HALF(side, byte / 4) + lane / 4,
                                   16 * K_HALF(side, byte / 4) + lane % 4 * 4 + byte % 4};
}

/* swizzle() for rows of 16 doubles that are each one value of k. A half warp reads 32 bytes of rows
 * 0, 1, 8 and 9, or of those that follow them. */
INLINE uint swizzle_doubles(uint row, uint byte)
{
    return row * 128 + (byte ^ (row % 2 + row / 8 % 2 * 2) * 32);
}

#if INPUT_BYTES == 8

/* The order of k within a step is free, as long as A and B agree. This one has no bank conflicts.
 */
INLINE void load_matrix_fragment(warp_register *fragment, local_address from, enum side side,
                                 enum local_layout layout, uint line, uint slice, uint row_bytes)
{
    EACH_LANE (lane) {
#pragma unroll
        for (int word = 0; word < 4; word++) {
            uint line_half = LINE_HALF(side, word), k_half = K_HALF(side, word);
            uint byte = lane % 2 * 8 + lane / 2 % 2 * 64 + slice * 32 + k_half * 16;
            uint at = layout == ALONG_K
                          ? (line + 8 * line_half) * row_bytes + swizzle(lane / 4, byte, row_bytes)
                          : swizzle_doubles(lane % 2 + lane / 2 % 2 * 8,
                                            8 * (lane / 4) + 64 * line_half) +
                                (4 * slice + 2 * k_half) * row_bytes;
            IN_LANE(fragment[word], lane) = load_double(from + at);
        }
    }
}

#elif MATRIX_LOADS

/* Each eight lanes name the rows of one register. */
INLINE void load_matrix_fragment(warp_register *fragment, local_address from, enum side side,
                                 enum local_layout layout, uint line, uint slice, uint row_bytes)
{
    warp_register offset;
    EACH_LANE (lane) {
        uint line_half = LINE_HALF(side, lane / 8), k_half = K_HALF(side, lane / 8), row = lane % 8;
        IN_LANE(offset, lane) =
            layout == ALONG_K ? line * row_bytes + swizzle(8 * line_half + row,
                                                           32 * slice + 16 * k_half, row_bytes)
                              : 16 * slice * row_bytes +
                                    swizzle(8 * k_half + row, 2 * line + 16 * line_half, row_bytes);
    }
    load_matrices(fragment, from, &offset, layout != ALONG_K);
#if INPUT_BYTES == 4
#pragma unroll
    for (int word = 0; word < 4; word++)
        EACH_LANE (lane)
            IN_LANE(fragment[word], lane) = round_to_tf32(IN_LANE(fragment[word], lane));
#endif
}

#endif

INLINE void multiply_fragments(product_sum *sums, const warp_register *a, const warp_register *b,
                               int part)
{
#if UNIT_GENERATION >= 80
    add_product(sums, a, b + 2 * part);
#elif BYTE_PRODUCTS
#pragma unroll
    for (int word = 0; word < 4; word++)
        mma_m8n8k16(sums + word % 2 * 2, a + word, b + 2 * part + word / 2);
#else
    mma_m16n8k8(sums, a, b + 2 * part);
    mma_m16n8k8(sums, a + 2, b + 2 * part + 1);
#endif
}
