/* One tile for each work-group. multiply() comes from local.cl or global.cl. */

INLINE void write_item(const struct call *call, const struct tile *tile,
                       accumulator sums[ITEM_M][ITEM_N], bool with_c)
{
#pragma unroll
    for (int i = 0; i < ITEM_M; i++)
#pragma unroll
        for (int j = 0; j < ITEM_N; j += VECTOR_WIDTH)
            write_vector(call, VLOAD(VECTOR_WIDTH, &sums[i][j]), tile->out_batch,
                         tile->m * TILE_M + own_line(SIDE_A, i),
                         tile->n * TILE_N + own_line(SIDE_B, j), with_c);
}

INLINE struct place place_of(const struct call *call, const struct tile *tile, int row, int column)
{
    return (struct place){tile->out_batch, tile->m * TILE_M + row, tile->n * TILE_N + column};
}

INLINE void store_item(const struct call *call, const struct tile *tile,
                       accumulator sums[ITEM_M][ITEM_N])
{
#pragma unroll
    for (int i = 0; i < ITEM_M; i++)
#pragma unroll
        for (int j = 0; j < ITEM_N; j += VECTOR_WIDTH)
            if (tile->m * TILE_M + own_line(SIDE_A, i) < call->sizes->m)
                store_part(call, tile, VLOAD(VECTOR_WIDTH, &sums[i][j]), own_line(SIDE_A, i),
                           own_line(SIDE_B, j));
}

KERNEL
{
    __local accumulators staging[LOCAL_VECTORS];
    struct call call = THIS_CALL;
    struct arguments own;
    const struct tile tile = enter_tile(&call, &own, get_group_id(0), TILE_M);
    accumulator sums[ITEM_M][ITEM_N];
#pragma unroll
    for (int i = 0; i < ITEM_M; i++)
#pragma unroll
        for (int j = 0; j < ITEM_N; j++)
            sums[i][j] = 0;
    multiply(sums, &call, &tile, (__local accumulator *)staging);
    if (tile.part >= 0)
        store_item(&call, &tile, sums);
    else if (reads_c(&call))
        write_item(&call, &tile, sums, true);
    else
        write_item(&call, &tile, sums, false);
    join_slices(&call, &tile, (__local int *)staging);
}
