/* Brings a step of each operand into local memory, in vectors of 16 bytes.
 *
 * Local memory keeps an operand's layout: a row is a line if it is k-major, else a value of k. Then
 * the lines are cut into panels, so that a row's length is a power of two. A vector that is not
 * aligned, or that spans several taps, comes in pieces of COPY_WIDTH elements. */

#define STEP (STEP_BYTES / INPUT_BYTES)
#define VECTOR_ELEMENTS (16 / INPUT_BYTES)
#define STAGE_BYTES ((TILE_M + TILE_N) * STEP_BYTES)
#define TILE_LINES(side) ((side) == SIDE_A ? TILE_M : TILE_N)
#define SIDE_AT(side) ((side) == SIDE_A ? 0 : TILE_M * STEP_BYTES)

#define LINES_ACROSS(side) (INPUT_BYTES == 8 ? 16 : TILE_LINES(side) & -TILE_LINES(side))
#define HAS_PANELS(side) (!K_MAJOR(side) && LINES_ACROSS(side) < TILE_LINES(side))
#define ROW_BYTES(side) (K_MAJOR(side) ? STEP_BYTES : LINES_ACROSS(side) * INPUT_BYTES)

/* In global memory, a step is RUNS of adjacent vectors. The work-group copies several at once. */
#define RUNS(side) (K_MAJOR(side) ? TILE_LINES(side) : STEP)
#define RUN_VECTORS(side) ((K_MAJOR(side) ? STEP : TILE_LINES(side)) / VECTOR_ELEMENTS)
#define RUNS_AT_ONCE(side) (GROUP_SIZE / RUN_VECTORS(side))
#define COPIES(side) ((RUNS(side) + RUNS_AT_ONCE(side) - 1) / RUNS_AT_ONCE(side))
#define MOST_COPIES LARGER(COPIES(SIDE_A), COPIES(SIDE_B))

#define COPY_WIDTH(side) SIDED(side, COPY_WIDTH)
#define PIECES(side) (VECTOR_ELEMENTS / COPY_WIDTH(side))
#define MOST_PIECES LARGER(PIECES(SIDE_A), PIECES(SIDE_B))
#define IS_AFFINE(side) (!IS_WINDOW(side) && !IS_REVERSED(side))
#define PIECES_HAVE_LINES(side) (IS_WINDOW(side) && !K_MAJOR(side))

/* The vectors of a step that this work-item copies: the same part of runs that are evenly apart. */
struct copier {
    struct line lines[MOST_COPIES][MOST_PIECES];
    int lines_left; /* from the tile's first to the operand's edge */
};

/* In the tile and the step. */
struct spot {
    int line, k;
};

INLINE uint copied_run(enum side side, int i)
{
    return (uint)get_local_id(0) % GROUP_SIZE / RUN_VECTORS(side) + i * RUNS_AT_ONCE(side);
}

INLINE bool has_copy(enum side side, int i)
{
    return (GROUP_SIZE % RUN_VECTORS(side) == 0 || copied_run(side, 0) < RUNS_AT_ONCE(side)) &&
           ((i + 1) * RUNS_AT_ONCE(side) <= RUNS(side) || copied_run(side, i) < RUNS(side));
}

INLINE struct spot copied_spot(enum side side, int i)
{
    uint along = (uint)get_local_id(0) % RUN_VECTORS(side) * VECTOR_ELEMENTS;
    return K_MAJOR(side) ? (struct spot){copied_run(side, i), along}
                         : (struct spot){along, copied_run(side, i)};
}

INLINE uint local_offset(enum side side, struct spot spot)
{
    if (K_MAJOR(side))
        return swizzle(spot.line, spot.k * INPUT_BYTES, STEP_BYTES);
    uint panel = (uint)spot.line / LINES_ACROSS(side);
    uint byte = (uint)spot.line % LINES_ACROSS(side) * INPUT_BYTES;
    return panel * STEP * ROW_BYTES(side) + (INPUT_BYTES == 8
                                                 ? swizzle_doubles(spot.k, byte)
                                                 : swizzle(spot.k, byte, ROW_BYTES(side)));
}

/* Lines past the edge mirror those inside it. If all repeated the last one, every work-group would
 * queue for it. */
INLINE void start_copier(struct copier *copier, const struct call *call, enum side side,
                         const struct tile *tile)
{
    int first = (side == SIDE_A ? tile->m : tile->n) * TILE_LINES(side);
    int count = line_count(call, side);
    copier->lines_left = count - first;
#pragma unroll
    for (int i = 0; i < MOST_COPIES; i++) {
        const struct spot spot = copied_spot(side, i);
        struct line *lines = copier->lines[i];
#pragma unroll
        for (int piece = 0; piece < MOST_PIECES; piece++) {
            int line = first + spot.line + piece * COPY_WIDTH(side);
            lines[piece] =
                line_at(call, side, tile->batch,
                        K_MAJOR(side) ? min(line, max(count - 1 - (line - count), 0)) : line);
        }
        if (!K_MAJOR(side) && IS_AFFINE(side))
            lines->start += depth_at(call, side, spot.k).offset;
        /* Or the compiler keeps base and index apart, and adds them again for each copy. */
        __asm__("" : "+l"(lines->start));
    }
}

/* Finds a piece of vector `i`, and returns how many of its elements are stored. */
INLINE int find_piece(__global const input **from, const struct copier *copier,
                      const struct call *call, enum side side, int step, int i, int piece)
{
    const struct spot spot = copied_spot(side, i);
    const int along = piece * COPY_WIDTH(side);
    const struct line *line = &copier->lines[i][PIECES_HAVE_LINES(side) ? piece : 0];
    const bool has_offset_of_k = !K_MAJOR(side) && IS_AFFINE(side);
    struct depth depth = depth_at(
        call, side, step * STEP + (has_offset_of_k ? 0 : spot.k) + (K_MAJOR(side) ? along : 0));
    depth.remaining -= has_offset_of_k ? spot.k : 0;
    *from = line->start + depth.offset + (K_MAJOR(side) || PIECES_HAVE_LINES(side) ? 0 : along);
    int adjacent = K_MAJOR(side) ? depth.remaining : copier->lines_left - spot.line - along;
    if (!is_stored(call, side, line, &depth) || adjacent <= 0)
        return 0;
    return WHOLE_COPIES ? COPY_WIDTH(side) : min(adjacent, COPY_WIDTH(side));
}

INLINE void copy_vector(uint to, const struct copier *copier, const struct call *call,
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
            start_short_copy(to + piece * piece_bytes, from, count * INPUT_BYTES, piece_bytes);
        else
            words[piece / 2 % 4] |= load_half_word(from, count) << piece % 2 * 16;
    }
    if (piece_bytes < 4)
        PTX("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(to), "r"(words[0]), "r"(words[1]),
            "r"(words[2]), "r"(words[3]));
}

/* Starts one of `parts` shares of a step's copies. Those that wait for their loads go together. */
INLINE void copy_step(uint stage, const struct copier *copier, const struct call *call,
                      enum side side, int step, int part, int parts)
{
#pragma unroll
    for (int i = 0; i < MOST_COPIES; i++)
        if (i < COPIES(side) && has_copy(side, i) &&
            part == (COPY_WIDTH(side) * INPUT_BYTES < 4 ? 0 : i * parts / COPIES(side)))
            copy_vector(stage + SIDE_AT(side) + local_offset(side, copied_spot(side, i)), copier,
                        call, side, step, i);
}

/* `line` is a multiple of 16. */
INLINE void load_lines(fragment_part *parts, uint stage, enum side side, uint line, int slice)
{
    uint panel = HAS_PANELS(side) ? line / LINES_ACROSS(side) : 0;
    load_fragment(parts, stage + SIDE_AT(side) + panel * STEP * ROW_BYTES(side), side,
                  line - panel * LINES_ACROSS(side), slice, ROW_BYTES(side));
}
