/* Copies an operand of m lines of k elements into aligned lines of n, padded with zeros. Each
 * work-item writes WIDTH elements. With three PLANES, f32 is split into bf16 terms on the way. One
 * that DECODES goes through accumulators; the others move bits. */

#if DECODES
typedef accumulator value;
#define VALUE_AT(call, line, from, k) element(call, SIDE_A, line, from, k)
#else
typedef input value;
#define VALUE_AT(call, line, from, k) *(from)
#endif

typedef VECTOR(JOIN(STORAGE_, OUTPUT), WIDTH) packed;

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
    int first = tile.n * WIDTH, row = tile.m;
    int x = divide(&row, &arguments.pack.padded_width) - arguments.pack.before;
    bool inside = x >= 0 && x < arguments.pack.width;
    long line = (long)row * arguments.pack.width + x;
    const struct line source = line_at(&call, SIDE_A, tile.batch, line);
    __global const input *from = call.a + batch_offset(&call, &arguments.a, tile.batch) +
                                 line * (A_K_MAJOR ? arguments.a.ld : A_UNIT);
    long step = A_STRIDED ? arguments.a.inc : A_K_MAJOR ? A_UNIT : arguments.a.ld;

    value values[WIDTH];
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
        int k = first + i;
        values[i] = inside && k < arguments.k ? VALUE_AT(&call, &source, from + k * step, k) : 0;
    }

    __global output *to =
        call.out + tile.batch * arguments.out.batch_stride[0] + tile.m * arguments.out.ld + first;
#if DECODES && PLANES == 1
    STORE_ALIGNED(OUTPUT, WIDTH, VLOAD(WIDTH, values), to);
#else
#pragma unroll
    for (int plane = 0; plane < PLANES; plane++) {
        output terms[WIDTH];
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            terms[i] = PLANES == 1 ? values[i] : take_term((float *)&values[i]);
        *(__global packed *)(to + plane * arguments.plane_stride) = VLOAD(WIDTH, terms);
    }
#endif
}
