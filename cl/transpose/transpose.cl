/* Transposes a batch of matrices of ELEMENTs. A work-group reads a square of SIDE along its rows
 * and writes it along its columns. */

ENTRY_POINT(__global const uchar *restrict from_buffer, __global uchar *restrict to_buffer,
            const struct transpose_arguments transpose)
{
    __local ELEMENT square[SIDE][SIDE + 1];
    const uint rows = transpose.rows, columns = transpose.columns;
    uint across = max((columns + SIDE - 1) / SIDE, 1U), down = max((rows + SIDE - 1) / SIDE, 1U);
    uint tile = get_group_id(0), column = tile % across * SIDE, row = tile / across % down * SIDE;
    ulong matrix = (ulong)(tile / across / down) * rows * columns;
    __global const ELEMENT *from = SHIFTED(const ELEMENT, from_buffer, transpose.from_offset) +
                                   matrix + (ulong)row * columns + column;
    __global ELEMENT *to =
        SHIFTED(ELEMENT, to_buffer, transpose.to_offset) + matrix + (ulong)column * rows + row;
    uint height = min(rows - row, (uint)SIDE), width = min(columns - column, (uint)SIDE);
    const uint lanes = GROUP_SIZE < SIDE ? GROUP_SIZE : SIDE;
    uint line = get_local_id(0) / lanes, lane = get_local_id(0) % lanes;
    for (ulong y = line; y < height; y += GROUP_SIZE / lanes)
        for (ulong x = lane; x < width; x += lanes)
            square[y][x] = from[y * columns + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (ulong x = line; x < width; x += GROUP_SIZE / lanes)
        for (ulong y = lane; y < height; y += lanes)
            to[x * rows + y] = square[y][x];
}
