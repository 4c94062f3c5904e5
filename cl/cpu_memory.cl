/* Vectors in memory. RUN is the lanes of a vector, so the epilogue's `run` is that vector. */

#define CACHE_LINE 64
#define COLUMNS (VECTORS * RUN)

/* Reads at most `count` elements. The other lanes are zero. */
INLINE run load_part(__global const input *from, int count)
{
    if (count >= RUN)
        return LOAD(INPUT, RUN, from);
    accumulator values[RUN] = {0};
    for (int i = 0; i < count; i++)
        values[i] = LOAD(INPUT, 1, from + i);
    return VLOAD(RUN, values);
}

/* PoCL cuts vstore16() into four stores, but keeps this one whole. */
INLINE void store_unaligned(run value, __global void *to)
{
    struct __attribute__((packed)) unaligned {
        run value;
    };
    ((__global struct unaligned *)to)->value = value;
}

/* A rectangle of an operand as it lies in memory: `count` rows of `length` adjacent elements. */
struct patch {
    __global const input *start;
    long pitch;
    int count, length;
};

INLINE struct patch patch_at(const struct call *call, enum side side, int batch, int line,
                             int lines, int k, int depth)
{
    return (struct patch){line_at(call, side, batch, line).start + depth_at(call, side, k).offset,
                          side == SIDE_A ? call->sizes->a.ld : call->sizes->b.ld,
                          K_MAJOR(side) ? lines : depth, K_MAJOR(side) ? depth : lines};
}
