/* Steps whose products are added to the tile's sums by ordinary instructions. Tensor cores truncate
 * as they add, 8-bit floats to about 14 bits, and whole numbers must stay exact. While one consumer
 * adds, the other has the tensor cores: left alone they fall into step, so they can TAKE_TURNS. */

struct products {
    uint turns_at, consumer, turn;
    float sums[TILE_N / 2];
};

/* Split inputs keep the six largest products of their terms. The smallest go first, while the sums
 * are still small enough to notice them. */
INLINE void multiply_block(struct products *products, uint a, uint b)
{
    float *sums = products->sums;
    if (TAKE_TURNS)
        await_turn(products->turns_at, products->consumer, products->turn++);
    pin_sums(sums);
    begin_products();
#pragma unroll
    for (int order = PLANES - 1; order >= 0; order--)
#pragma unroll
        for (int plane = 0; plane < PLANES; plane++)
#pragma unroll
            for (int slice = 0; slice < SLICES; slice++)
                if (plane <= order)
                    start_product(sums, describe(a, plane * A_BYTES, A_K_MAJOR, slice),
                                  describe_b(b, (order - plane) * B_BYTES, slice),
                                  order < PLANES - 1 || plane || slice);
    commit_products();
    if (TAKE_TURNS)
        pass_turn(products->turns_at, products->consumer);
    await_products(0);
    pin_sums(sums);
}

INLINE void multiply_step(block_sums *sums, struct products *products, uint a, uint b, uint frees,
                          bool is_first)
{
#pragma unroll
    for (int block = 0; block < BLOCKS; block++) {
        multiply_block(products, a + block * A_BLOCK_BYTES, b);
        if (block == BLOCKS - 1)
            arrive_as_warp(frees);
#pragma unroll
        for (int i = 0; i < TILE_N / 2; i++)
            sums[block][i] += WHOLE_NUMBERS
                                  ? (accumulator)whole_above_base(products->sums[i] + WHOLE_BASE)
                                  : (accumulator)products->sums[i];
    }
}

INLINE void finish_steps(block_sums *sums, const struct products *products, bool had_any)
{
}
