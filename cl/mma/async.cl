/* Steps go straight into local memory, by cp.async, STAGES - 1 ahead of the products. */

#define BUFFERS STAGES

INLINE void copy_vector(local_address to, const struct copier *copier, const struct call *call,
                        enum side side, int step, int i)
{
    const int piece_bytes = COPY_WIDTH(side) * INPUT_BYTES;
    uint words[4] = {0};
#pragma unroll
    for (int piece = 0; piece < MOST_PIECES; piece++) {
        __global const input *from;
        int count = find_piece(&from, copier, call, side, step, i, piece);
        if (piece >= PIECES(side))
            break;
        if (piece_bytes >= 4)
            start_short_copy(to + piece * piece_bytes, from, count * INPUT_BYTES, piece_bytes,
                             side == SIDE_B && B_IS_HOT);
        else
            words[piece / 2 % 4] |= load_half_word(from, count) << piece % 2 * 16;
    }
    if (piece_bytes < 4)
        put_vector(to, (uint4)(words[0], words[1], words[2], words[3]));
}

/* Starts one of `parts` shares of a step's copies. Those that wait for their loads go together. */
INLINE void copy_step(local_address stage, struct copier *copier, const struct call *call,
                      enum side side, int step, int part, int parts)
{
#pragma unroll
    for (int i = 0; i < MOST_COPIES; i++) {
        if (part != (COPY_WIDTH(side) * INPUT_BYTES < 4 ? 0 : i * parts / COPIES(side)))
            continue;
        if (has_copy(side, i))
            copy_vector(stage + SIDE_AT(side) + local_offset(side, i), copier, call, side, step, i);
        move_on(copier, call, side, i);
    }
}

INLINE void begin_steps(struct copier *a, struct copier *b, const struct call *call,
                        local_address memory, int first)
{
#pragma unroll 1
    for (int i = 0; i < STAGES - 1; i++) {
        copy_step(memory + i * STAGE_BYTES, a, call, SIDE_A, first + i, 0, 1);
        copy_step(memory + i * STAGE_BYTES, b, call, SIDE_B, first + i, 0, 1);
        commit_copies();
    }
    await_copies(STAGES - 2);
}

INLINE void copy_beside_slice(struct copier *a, struct copier *b, const struct call *call,
                              local_address stage, int step, int slice)
{
    /* Copies that need few instructions are quicker together than between loads of fragments. */
    const int parts = SHARES_START(SIDE_A) && SHARES_START(SIDE_B) ? 1 : SLICES - 1;
    copy_step(stage, a, call, SIDE_A, step + STAGES - 1, slice, parts);
    copy_step(stage, b, call, SIDE_B, step + STAGES - 1, slice, parts);
}

INLINE void land_next_step(struct copier *a, struct copier *b, const struct call *call,
                           local_address stage, int step)
{
    commit_copies();
    await_copies(STAGES - 2);
}

#define end_steps() await_copies(0)
