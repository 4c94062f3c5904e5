/* Copies the bits of an operand's ELEMENTs into aligned lines that are padded with zeros. Each
 * work-item writes WIDTH of them. */

ENTRY_POINT(__global const uchar *restrict from_buffer, __global uchar *restrict to_buffer,
            const struct copy_arguments copy)
{
    if (get_global_id(0) >= (size_t)copy.tiling.tiles)
        return;
    const struct tile tile = tile_at(&copy.tiling, get_global_id(0));
    const long line = source_line(&copy.padding, tile.m), step = ADJACENT ? 1 : copy.from.inc;
    __global const ELEMENT *from =
        SHIFTED(const ELEMENT, from_buffer, copy.from.offset) +
        matrix_offset(&copy.from, copy.batch_size, BATCH_RANK, tile.batch) + line * copy.from.ld;
    int first = tile.n * WIDTH;
    ELEMENT values[WIDTH];
#pragma unroll
    for (int i = 0; i < WIDTH; i++)
        values[i] = line >= 0 && first + i < copy.length ? from[(first + i) * step] : 0;
    AT(ELEMENT, WIDTH,
       SHIFTED(ELEMENT, to_buffer, copy.to_offset) + tile.batch * copy.to_stride +
           tile.m * copy.to_ld + first) = VLOAD(WIDTH, values);
}
