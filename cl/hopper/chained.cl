/* Steps whose products the tensor cores add to the tile's sums themselves. One step is started
 * before the last is awaited. */

struct products {
    uint turns_at, consumer; /* for promoted.cl, which has the same interface */
    uint frees;              /* the barrier of the step in flight */
};

INLINE void pin_all(block_sums *sums)
{
#pragma unroll
    for (int block = 0; block < BLOCKS; block++)
        pin_sums(sums[block]);
}

INLINE void multiply_step(block_sums *sums, struct products *products, uint a, uint b, uint frees,
                          bool is_first)
{
    pin_all(sums);
    begin_products();
#pragma unroll
    for (int slice = 0; slice < SLICES; slice++)
#pragma unroll
        for (int block = 0; block < BLOCKS; block++)
            start_product(sums[block], describe(a, block * A_BLOCK_BYTES, A_K_MAJOR, slice),
                          describe_b(b, 0, slice), !is_first || slice);
    commit_products();
    await_products(1);
    pin_all(sums);
    if (!is_first)
        arrive_as_warp(products->frees);
    products->frees = frees;
}

INLINE void finish_steps(block_sums *sums, const struct products *products, bool had_any)
{
    await_products(0);
    pin_all(sums);
    if (had_any)
        arrive_as_warp(products->frees);
}
