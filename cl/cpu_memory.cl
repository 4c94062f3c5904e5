/* Vectors and prefetching. RUN is the lanes of a vector, so the epilogue's `run` is that vector. */

#define CACHE_LINE 64
#define COLUMNS (VECTORS * RUN)

/* PoCL ignores prefetch(), and runtimes that compile through SPIR reject the builtin. */
INLINE void prefetch_line(__global const void *address)
{
#if defined(__x86_64__) || defined(__aarch64__)
    __builtin_prefetch((const void *)(size_t)address, 0, 2);
#else
    prefetch((__global const uchar *)address, 1);
#endif
}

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

/* Prefetches a patch a little at a time, so that memory works while the multipliers do. */
struct lookahead {
    struct patch rest;
    int done, lines_per_turn;
};

INLINE struct lookahead lookahead_over(struct patch patch, int turns)
{
    uint lines = patch.count * (patch.length * sizeof(input) / CACHE_LINE + 1);
    return (struct lookahead){patch, 0, patch.length ? lines / turns + 1 : 0};
}

INLINE void look_ahead(struct lookahead *ahead)
{
    for (int i = 0; i < ahead->lines_per_turn && ahead->rest.count > 0; i++) {
        prefetch_line(ahead->rest.start + ahead->done);
        ahead->done += CACHE_LINE / sizeof(input);
        if (ahead->done >= ahead->rest.length) {
            ahead->rest.start += ahead->rest.pitch;
            ahead->rest.count--;
            ahead->done = 0;
        }
    }
}
