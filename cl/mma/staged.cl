/* Steps go into local memory through registers, by plain loads. The registers are one of the
 * STAGES, and more than three would gain nothing. */

#define BUFFERS SMALLER(STAGES - 1, 2)

/* The edge of the operand cuts it short. */
INLINE uint4 load_cut_piece(__global const input *from, int count)
{
    ulong2 bits = 0;
#pragma unroll 1
    for (int i = count - 1; i >= 0; i--)
        bits = (ulong2)(bits.x << 8 * INPUT_BYTES | (from[i] & ((1U << 8 * INPUT_BYTES) - 1)),
                        bits.y << 8 * INPUT_BYTES | bits.x >> (64 - 8 * INPUT_BYTES));
    return as_uint4(bits);
}

INLINE uint4 load_piece(__global const input *from, int count, int width)
{
    const int bytes = width * INPUT_BYTES;
    uint4 words = 0;
    if (count == width) {
        if (bytes == 16)
            words = AT(uint, 4, from);
        else if (bytes == 8)
            words.lo = AT(uint, 2, from);
        else
            words.x = bytes == 4 ? AT(uint, 1, from) : AT(ushort, 1, from);
    } else if (!WHOLE_COPIES && width > 1 && count) {
        words = load_cut_piece(from, count);
    }
    return words;
}

INLINE uint4 load_vector(const struct copier *copier, const struct call *call, enum side side,
                         int step, int i)
{
    const int piece_bytes = COPY_WIDTH(side) * INPUT_BYTES;
    uint words[4] = {0};
#pragma unroll
    for (int piece = 0; piece < MOST_PIECES; piece++) {
        if (piece >= PIECES(side))
            continue;
        __global const input *from;
        const int count = find_piece(&from, copier, call, side, step, i, piece);
        const uint4 got = load_piece(from, count, COPY_WIDTH(side));
        uint *to = words + piece * piece_bytes / 4;
        to[0] |= got.x << piece * piece_bytes % 4 * 8;
        if (piece_bytes >= 8)
            to[1] = got.y;
        if (piece_bytes == 16)
            to[2] = got.z, to[3] = got.w;
    }
    return (uint4)(words[0], words[1], words[2], words[3]);
}

INLINE void load_step(struct copier *copier, const struct call *call, enum side side, int step)
{
#pragma unroll
    for (int i = 0; i < MOST_COPIES; i++) {
        if (i < COPIES(side))
            copier->vectors[i] = has_copy(side, i) ? load_vector(copier, call, side, step, i) : 0;
        move_on(copier, call, side, i);
    }
}

INLINE void store_step(local_address stage, const struct copier *copier, enum side side)
{
#pragma unroll
    for (int i = 0; i < MOST_COPIES; i++) {
        if (!has_copy(side, i))
            continue;
        uint4 words = copier->vectors[i];
        if (HAS_PAIRS(side)) {
            const uint4 even = copier->vectors[i & ~1], odd = copier->vectors[i | 1];
            words = i % 2 ? interleave(even.hi, odd.hi) : interleave(even.lo, odd.lo);
        }
        put_vector(stage + SIDE_AT(side) + local_offset(side, i), words);
    }
}

/* Compilers delay a load to save registers, but not past a barrier, which must follow. */
INLINE void pass_on(struct copier *a, struct copier *b, const struct call *call,
                    local_address stage, int next)
{
    store_step(stage, a, SIDE_A);
    store_step(stage, b, SIDE_B);
    load_step(a, call, SIDE_A, next);
    load_step(b, call, SIDE_B, next);
}

INLINE void begin_steps(struct copier *a, struct copier *b, const struct call *call,
                        local_address memory, int first)
{
    load_step(a, call, SIDE_A, first);
    load_step(b, call, SIDE_B, first);
    pass_on(a, b, call, memory, first + 1);
}

#define copy_beside_slice(a, b, call, stage, step, slice)

INLINE void land_next_step(struct copier *a, struct copier *b, const struct call *call,
                           local_address stage, int step)
{
    if (BUFFERS == 1)
        barrier(CLK_LOCAL_MEM_FENCE);
    pass_on(a, b, call, stage, step + 2);
}

#define end_steps()
