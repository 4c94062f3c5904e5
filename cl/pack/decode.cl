/* copy.cl for an operand of m lines of k elements that must be decoded or converted on the way.
 * With three PLANES, f32 is split into bf16 terms. */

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
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
        int k = first + i;
        values[i] =
            line >= 0 && k < arguments.k ? element(&call, SIDE_A, &source, from + k * step, k) : 0;
    }

    __global output *to =
        call.out + tile.batch * arguments.out.batch_stride[0] + tile.m * arguments.out.ld + first;
#if PLANES == 1
    STORE_ALIGNED(OUTPUT, WIDTH, VLOAD(WIDTH, values), to);
#else
#pragma unroll
    for (int plane = 0; plane < PLANES; plane++) {
        output terms[WIDTH];
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            terms[i] = take_term(&values[i]);
        AT(ushort, WIDTH, to + plane * arguments.decode.plane_stride) = VLOAD(WIDTH, terms);
    }
#endif
}
