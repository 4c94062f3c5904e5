/* Packs a real symmetric or triangular input from its stored triangle, in squares of VECTOR_WIDTH
 * vectors. A complex one is gathered like any strided input. */

#define PACKS_SQUARES(side) (SIDED(side, STRUCTURED) && !COMPLEX)

#if (A_STRUCTURED || B_STRUCTURED) && !COMPLEX
/* Whether the stored elements that stand for this one's neighbours along k are adjacent. */
INLINE bool lies_along_k(const struct call *call, int line, int k)
{
    return (placement_of(call, STRUCTURED_SIDE)->inc == 1) != is_outside(call, line, k);
}

INLINE long stored_pitch(const struct call *call)
{
    const struct placement *placement = placement_of(call, STRUCTURED_SIDE);
    return max(placement->ld, placement->inc);
}

/* On the diagonal or at the matrix's edge. */
OUTLINE void gather_square(accumulator *to, const struct call *call, int line, int k)
{
    const int order = call->sizes->k;
#pragma nounroll
    for (int i = 0; i < VECTOR_WIDTH; i++) {
        const struct line own = {.index = line + i};
#pragma nounroll
        for (int j = 0; j < VECTOR_WIDTH; j++)
            to[A_STRUCTURED ? i * VECTOR_WIDTH + j : j * VECTOR_WIDTH + i] =
                line + i < order && k + j < order
                    ? structured_element(call, STRUCTURED_SIDE, &own, k + j, 0)
                    : 0;
    }
}

/* Its vectors go along k for A, and across the lines for B. They are `pitch` apart. */
INLINE void pack_square(__global accumulators *to, int pitch, const struct call *call, int line,
                        int k, bool along_k)
{
    const bool mirrors = is_outside(call, line, k);
    accumulators square[VECTOR_WIDTH] = {0};
    if (abs(line - k) < VECTOR_WIDTH || max(line, k) > call->sizes->k - VECTOR_WIDTH) {
        accumulator edge[VECTOR_WIDTH * VECTOR_WIDTH];
        gather_square(edge, call, line, k);
#pragma unroll
        for (int i = 0; i < VECTOR_WIDTH; i++)
            square[i] = VLOAD(VECTOR_WIDTH, edge + i * VECTOR_WIDTH);
    } else if (!mirrors || call->sizes->triangles.of.structure & SYMMETRIC) {
        __global const input *from = stored_address(call, line, k, mirrors);
        const long ld = stored_pitch(call);
#pragma unroll
        for (int i = 0; i < VECTOR_WIDTH; i++) {
            square[i] = VLOAD(VECTOR_WIDTH, from + i * ld);
            prefetch_line((__global const uchar *)(from + (VECTOR_WIDTH + i) * ld));
        }
        if (along_k != A_STRUCTURED)
            transpose(square);
    }
#pragma unroll
    for (int i = 0; i < VECTOR_WIDTH; i++)
        to[i * pitch] = square[i];
}

/* Stages lines of A, or packs those of B. The squares on either side of the diagonal have a pass of
 * their own, which follows the rows in memory. */
INLINE void pack_squares(__global accumulators *to, const struct call *call, int first_line,
                         int lines, int first_k, int depth)
{
    const int pitch = call->sizes->blocking.pitch;
#pragma nounroll
    for (int along_k = 0; along_k < 2; along_k++)
        for (int slow = 0; slow < (along_k ? lines : depth); slow += VECTOR_WIDTH)
            for (int fast = 0; fast < (along_k ? depth : lines); fast += VECTOR_WIDTH) {
                const uint line = along_k ? slow : fast, k = along_k ? fast : slow;
                if (lies_along_k(call, first_line + line, first_k + k) != along_k)
                    continue;
                pack_square(A_STRUCTURED ? to + (line * pitch + k) / VECTOR_WIDTH
                                         : to + (line / COLUMNS * pitch + k) * VECTORS +
                                               line % COLUMNS / VECTOR_WIDTH,
                            A_STRUCTURED ? pitch / VECTOR_WIDTH : VECTORS, call, first_line + line,
                            first_k + k, along_k);
            }
}

/* What to prefetch for so many lines and k: the memory on the side of the diagonal that has their
 * middle. */
INLINE struct patch stored_patch(const struct call *call, int line, int lines, int k, int depth)
{
    const int2 middle = (int2)(line + lines / 2, k + depth / 2);
    const bool mirrors =
        is_outside(call, middle.x, middle.y) && call->sizes->triangles.of.structure & SYMMETRIC;
    const bool along_k = (placement_of(call, STRUCTURED_SIDE)->inc == 1) != mirrors;
    return (struct patch){stored_address(call, line, k, mirrors), stored_pitch(call),
                          along_k ? lines : depth, along_k ? depth : lines};
}
#else
#define pack_squares(to, call, first_line, lines, first_k, depth) (void)0
#define stored_patch(call, line, lines, k, depth) ((struct patch){0})
#endif
