/* Transposes a batch of matrices of ELEMENTs. A work-group reads a square of SIDE along its rows
 * and writes it along its columns. This kernel stands alone. */

__kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
clgemm(__global const ELEMENT *restrict from, __global ELEMENT *restrict to, ulong from_offset,
       ulong to_offset, uint rows, uint columns)
{
    __local ELEMENT square[SIDE][SIDE + 1];
    uint across = (columns + SIDE - 1) / SIDE, down = (rows + SIDE - 1) / SIDE;
    uint tile = get_group_id(0), column = tile % across * SIDE, row = tile / across % down * SIDE;
    ulong matrix = (ulong)(tile / across / down) * rows * columns;
    from += from_offset + matrix + (ulong)row * columns + column;
    to += to_offset + matrix + (ulong)column * rows + row;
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
