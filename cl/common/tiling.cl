/* The order in which kernels take their tiles, and lay them out in local memory. */

enum side { SIDE_A, SIDE_B };

#define SHIFTED(type, buffer, offset) ((__global type *)((__global uchar *)(buffer) + (offset)))
#define KERNEL_ATTRIBUTES TARGET
#define ENTRY_POINT                                                                                \
    __kernel KERNEL_ATTRIBUTES __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void clgemm

/* Leaves the quotient in `*number` and returns the remainder. */
INLINE int divide(int *number, const struct divisor *divisor)
{
    uint whole = *number;
    /* PoCL builds mul_hi() from four 16-bit products. */
    uint high = (ulong)whole * divisor->multiplier >> 32;
    *number = (high + whole) >> divisor->shift;
    return whole - *number * divisor->value;
}

INLINE int divide_whole(int number, const struct divisor *divisor)
{
    divide(&number, divisor);
    return number;
}

struct tile {
    int batch;     /* of the inputs */
    int out_batch; /* where k is split, each slice has an output of its own */
    int m, n;      /* counted in tiles */
    int first_step, end_step;
    int part; /* which of the slices that the launch adds itself; negative for a whole tile */
};

/* Tiles that run together share a band of rows, so that both their inputs stay in the cache. */
INLINE struct tile tile_at(const struct tiling *tiling, int index)
{
    struct tile tile = {.part = -1};
    int band = divide(&index, &tiling->tiles_per_matrix);
    tile.batch = tile.out_batch = index;
    tile.first_step = divide(&tile.batch, &tiling->slices) * tiling->slice_steps;
    tile.end_step = tile.first_step + min(tiling->slice_steps, tiling->steps - tile.first_step);
    tile.n = divide(&band, &tiling->tiles_per_band);
    bool full = band < tiling->full_bands;
    const struct divisor rows = {full ? tiling->band.value : tiling->last_band.value,
                                 full ? tiling->band.multiplier : tiling->last_band.multiplier,
                                 full ? tiling->band.shift : tiling->last_band.shift};
    tile.m = band * tiling->band.value + divide(&tile.n, &rows);
    return tile;
}

/* How far a matrix of a batch with `rank` axes is from the first. */
INLINE long matrix_offset(const struct placement *placement, const struct divisor *sizes, int rank,
                          int batch)
{
    long offset = 0;
#pragma unroll
    for (int axis = 0; axis < rank; axis++)
        offset += (axis == rank - 1 ? batch : divide(&batch, &sizes[axis])) *
                  placement->batch_stride[axis];
    return offset;
}

/* The offset of a row's `byte`. Its 16-byte vectors are shuffled so that the same vector of eight
 * adjacent rows lies in eight different banks. Hopper's copy engine knows this layout. */
INLINE uint swizzle(uint row, uint byte, uint row_bytes)
{
    uint rotation = row_bytes >= 128 ? row % 8 : row * row_bytes / 128 % (row_bytes / 16);
    return row * row_bytes + (byte ^ rotation * 16);
}
