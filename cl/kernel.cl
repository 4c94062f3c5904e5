/* The one signature of all kernels, and the order in which they take the output's tiles. */

#define KERNEL                                                                                     \
    __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void clgemm(                  \
        __global const input *restrict a_buffer, __global const input *restrict b_buffer,          \
        __global const output *c_buffer, __global const output *restrict bias_buffer,              \
        __global output *out_buffer, __global uchar *scratch_buffer,                               \
        const struct arguments arguments)

/* A kernel's parameters with their offsets applied: `const struct call call = THIS_CALL;`. */
struct call {
    __global const input *a, *b;
    __global const output *c, *bias;
    __global output *out;
    __global uchar *scratch;
    const struct arguments *sizes;
};

#define THIS_CALL                                                                                  \
    {                                                                                              \
        a_buffer + arguments.a.offset, b_buffer + arguments.b.offset,                              \
            c_buffer + arguments.c_offset, bias_buffer + arguments.bias_offset,                    \
            out_buffer + arguments.out.offset, scratch_buffer + arguments.scratch_offset,          \
            &arguments                                                                             \
    }

/* Leaves the quotient in `*number` and returns the remainder. */
INLINE int divide(int *number, const struct divisor *divisor)
{
    uint whole = *number;
    /* PoCL builds mul_hi() from four 16-bit products. */
    uint high = (ulong)whole * divisor->multiplier >> 32;
    *number = (high + whole) >> divisor->shift;
    return whole - *number * divisor->value;
}

struct tile {
    int batch;     /* of the inputs */
    int out_batch; /* where k is split, each slice has an output of its own */
    int m, n;      /* counted in tiles */
    int first_step, end_step;
};

/* Tiles that run together share a band of rows, so that both their inputs stay in the cache. */
INLINE struct tile tile_at(const struct tiling *tiling, int index)
{
    struct tile tile;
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
