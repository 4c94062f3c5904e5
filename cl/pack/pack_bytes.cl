/* pack.cl for bytes that are transposed on the way. Each work-item turns 4 lines of 16, so that a
 * warp reads and writes whole sectors. */

KERNEL
{
    const struct call call = THIS_CALL;
    if (get_global_id(0) >= (size_t)arguments.tiling.tiles)
        return;
    const struct tile tile = tile_at(&arguments.tiling, get_global_id(0));
    int line = 4 * tile.m, first = 16 * tile.n;
    __global const input *from = call.a + batch_offset(&call, &arguments.a, tile.batch) + line;
    uint words[16];
#pragma unroll
    for (int i = 0; i < 16; i++)
        words[i] = first + i < arguments.k ? AT(uint, 1, from + (first + i) * arguments.a.ld) : 0;
#pragma unroll
    for (int j = 0; j < 4; j++) {
        uint turned[4] = {0};
#pragma unroll
        for (int i = 0; i < 16; i++)
            turned[i / 4] |= (words[i] >> 8 * j & 0xFF) << i % 4 * 8;
        AT(uint, 4,
           call.out + tile.batch * arguments.out.batch_stride[0] + (line + j) * arguments.out.ld +
               first) = vload4(0, turned);
    }
}
