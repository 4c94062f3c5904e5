/* copy.cl for bytes that are transposed on the way. Each work-item writes 4 lines of 16, so that a
 * warp reads and writes whole sectors. */

ENTRY_POINT(__global const uchar *restrict from_buffer, __global uchar *restrict to_buffer,
            const struct copy_arguments copy)
{
    if (get_global_id(0) >= (size_t)copy.tiling.tiles)
        return;
    const struct tile tile = tile_at(&copy.tiling, get_global_id(0));
    int line = 4 * tile.m, first = 16 * tile.n;
    __global const uchar *from = from_buffer + copy.from.offset + line +
                                 matrix_offset(&copy.from, copy.batch_size, BATCH_RANK, tile.batch);
    __global uchar *to = to_buffer + copy.to_offset + tile.batch * copy.to_stride + first;
    uint words[16];
#pragma unroll
    for (int i = 0; i < 16; i++)
        words[i] = first + i < copy.length ? AT(uint, 1, from + (first + i) * copy.from.inc) : 0;
#pragma unroll
    for (int j = 0; j < 4; j++) {
        uint transposed[4] = {0};
#pragma unroll
        for (int i = 0; i < 16; i++)
            transposed[i / 4] |= (words[i] >> 8 * j & 0xFF) << i % 4 * 8;
        AT(uint, 4, to + (line + j) * copy.to_ld) = vload4(0, transposed);
    }
}
