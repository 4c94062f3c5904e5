/* Vectors in memory. The main loop's vectors are the epilogue's `accumulators`. */

/* A compiler optimises an inlined function again in each caller, which takes seconds. */
#define OUTLINE static TARGET __attribute__((noinline))

#define CACHE_LINE 64
#define COLUMNS (VECTORS * VECTOR_WIDTH)
#define A_RANK (IS_WINDOW(SIDE_A) ? RANK : 0)
#define VECTOR_BYTES_AS_WORDS JOIN(WORDS_IN_, VECTOR_BYTES)
#define WORDS_IN_16 4
#define WORDS_IN_32 8
#define WORDS_IN_64 16

/* A store and a load at any address, whatever type it points at. */
#define SET(scalar, width, value, to)                                                              \
    (((__global struct __attribute__((packed, may_alias)) {                                        \
         VECTOR(scalar, width)                                                                     \
         whole;                                                                                    \
     } *)(to))                                                                                     \
         ->whole = (value))
#define GET(scalar, width, from)                                                                   \
    (((__global const struct __attribute__((packed, may_alias)) {                                  \
         VECTOR(scalar, width) whole;                                                              \
     } *)(from))                                                                                   \
         ->whole)

INLINE void prefetch_far_line(__global const uchar *address)
{
#if defined(__x86_64__) || defined(__aarch64__)
    __builtin_prefetch((const void *)(size_t)address, 0, 2);
#else
    prefetch(address, 1);
#endif
}

/* A rectangle of an operand as it lies in memory: `count` rows of `length` adjacent elements. */
struct patch {
    __global const input *start;
    long pitch;
    int count, length;
    int batch, line, k; /* of its first element */
};

INLINE struct patch patch_at(const struct call *call, enum side side, int batch, int line,
                             int lines, int k, int depth)
{
    return (struct patch){line_at(call, side, batch, line).start + depth_at(call, side, k).offset,
                          placement_of(call, side)->ld,
                          K_MAJOR(side) ? lines : depth,
                          K_MAJOR(side) ? depth : lines,
                          batch,
                          line,
                          k};
}

/* It may lie outside the patch, and outside the buffer. */
INLINE void prefetch_element(const struct patch *patch, enum side side, int row, int at)
{
    prefetch_line(
        (__global const uchar *)(patch->start + row * patch->pitch + (long)at * UNIT(side)));
}

/* A vector of one row. Unless it is known to be `whole`, what the patch lacks is zero. */
INLINE accumulators patch_part(const struct call *call, enum side side, const struct patch *patch,
                               int row, int at, bool whole)
{
    const struct line line =
        line_at(call, side, patch->batch, patch->line + (K_MAJOR(side) ? row : at));
    return load_part(call, side, &line, patch->start + row * patch->pitch + (long)at * UNIT(side),
                     patch->k + (K_MAJOR(side) ? at : row),
                     whole                ? VECTOR_WIDTH
                     : row < patch->count ? patch->length - at
                                          : 0);
}
