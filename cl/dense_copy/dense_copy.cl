/* Copies a matrix of real numbers into rows that start at cache lines. Each work-item writes
 * VECTORS vectors of WIDTH. */

typedef SCALAR_TYPE real;

/* The workspace is aligned to 16 bytes, which is all of a vector on a GPU. */
#if VECTORS > 1
#define STORE_VECTOR(values, to) PUT(SCALAR_TYPE, WIDTH, values, to)
#else
#define STORE_VECTOR(values, to) (AT(SCALAR_TYPE, WIDTH, to) = (values))
#endif

ENTRY_POINT(__global const uchar *restrict from_buffer, __global uchar *restrict to_buffer,
            const struct dense_copy_arguments job)
{
    if (get_global_id(0) >= (size_t)job.tiling.tiles)
        return;
    const struct tile tile = tile_at(&job.tiling, get_global_id(0));
    const int first = tile.n * VECTORS * WIDTH, count = min(VECTORS * WIDTH, job.columns - first);
    __global const real *from =
        SHIFTED(const real, from_buffer, job.from_offset) + tile.m * job.from_ld + first;
    __global real *to = SHIFTED(real, to_buffer, job.to_offset) + tile.m * job.to_ld + first;
    int at = 0;
    for (; at + WIDTH <= count; at += WIDTH)
        STORE_VECTOR(VLOAD(WIDTH, from + at), to + at);
    for (; at < count; at++)
        to[at] = from[at];
}
