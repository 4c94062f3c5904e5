/* copy.cl for an operand of m lines of k elements that must be decoded or converted on the way. If
 * there are several COPIES, each has the bf16 term of the values that TERM_LIST names. */

/* Takes the leading bf16 term off `*rest`. Both the term and what remains are exact. */
INLINE ushort take_term(float *rest)
{
    float value = *rest;
    ushort term = TO_BF16(1, value);
    if (isinf(FROM_BF16(1, term))) /* the largest finite values must not round up to infinity */
        term = as_uint(value) >> 16;
    *rest = isfinite(value) ? value - FROM_BF16(1, term) : 0;
    return term;
}

KERNEL
{
    const struct call call = THIS_CALL;
    if (get_global_id(0) >= (size_t)arguments.tiling.tiles)
        return;
    const struct tile tile = tile_at(&arguments.tiling, get_global_id(0));
    const long line = source_line(&arguments.decode.padding, tile.m);
    const struct line source = line_at(&call, SIDE_A, tile.batch, line);
    __global const input *from = call.a + batch_offset(&call, &arguments.a, tile.batch) +
                                 line * (A_K_MAJOR ? arguments.a.ld : A_UNIT);
    long step = A_STRIDED ? arguments.a.inc : A_K_MAJOR ? A_UNIT : arguments.a.ld;

    int first = tile.n * WIDTH;
    accumulator values[WIDTH];
#if A_PACKED == GGUF_BLOCKS && !A_EXPRESSION /* a vector lies within a run, and shares its scale   \
                                              */
    VSTORE(WIDTH,
           line >= 0 && first < arguments.k ? READ(SIDE_A, WIDTH, from, first, true)
                                            : (VECTOR(ACCUMULATOR, WIDTH))0,
           values);
#else
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
        int k = first + i;
        values[i] =
            line >= 0 && k < arguments.k ? element(&call, SIDE_A, &source, from + k * step, k) : 0;
    }
#endif

    __global output *to =
        call.out + tile.batch * arguments.out.batch_stride[0] + tile.m * arguments.out.ld + first;
#if COPIES == 1
    STORE_ALIGNED(OUTPUT, WIDTH, VLOAD(WIDTH, values), to);
#else
    ushort terms[3][WIDTH];
#pragma unroll
    for (int i = 0; i < 3 * WIDTH; i++)
        terms[i % 3][i / 3] = take_term(&values[i / 3]);
#pragma unroll
    for (int copy = 0; copy < COPIES; copy++) {
        ushort chosen[WIDTH];
#pragma unroll
        for (int i = 0; i < WIDTH; i++) {
            chosen[i] = terms[TERM_LIST >> 2 * copy & 3][i];
            /* An infinity times the other operand's lesser term could be NaN. */
            if (copy != LEADING_COPY && !isfinite(FROM_BF16(1, chosen[i])))
                chosen[i] = 0;
        }
        AT(ushort, WIDTH, to + copy * arguments.decode.copy_stride) = VLOAD(WIDTH, chosen);
    }
#endif
}
