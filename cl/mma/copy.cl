/* Finds the vectors of 16 bytes in which a step of each operand comes into local memory. async.cl
 * or staged.cl moves them.
 *
 * Local memory keeps an operand's layout: a row is a line if it is k-major, else a value of k, or
 * two of them. Then the lines are cut into panels, so that a row's length is a power of two. A
 * vector that is not aligned, or that spans several taps, comes in pieces of COPY_WIDTH elements.
 */

#define STEP (STEP_BYTES / INPUT_BYTES)
#define SLICES (STEP_BYTES / SLICE_BYTES)
#define VECTOR_ELEMENTS (16 / INPUT_BYTES)
#define STAGE_BYTES ((TILE_M + TILE_N) * STEP_BYTES)
#define TILE_LINES(side) ((side) == SIDE_A ? TILE_M : TILE_N)
#define SIDE_AT(side) ((side) == SIDE_A ? 0 : TILE_M * STEP_BYTES)

#define LINES_ACROSS(side) (INPUT_BYTES == 8 ? 16 : TILE_LINES(side) & -TILE_LINES(side))
#define HAS_PANELS(side) (!K_MAJOR(side) && LINES_ACROSS(side) < TILE_LINES(side))
#define LAYOUT(side) (K_MAJOR(side) ? ALONG_K : MATRIX_LOADS ? ALONG_LINES : PAIRS_OF_K)
#define ROW_RUNS(side) (LAYOUT(side) == PAIRS_OF_K ? 2 : 1)
#define ROW_BYTES(side)                                                                            \
    (K_MAJOR(side) ? STEP_BYTES : ROW_RUNS(side) * LINES_ACROSS(side) * INPUT_BYTES)
#define PANEL_BYTES(side) (STEP * LINES_ACROSS(side) * INPUT_BYTES)

/* In global memory, a row is ROW_RUNS of adjacent vectors. The work-group copies several at once.
 */
#define ROWS(side) (K_MAJOR(side) ? TILE_LINES(side) : STEP / ROW_RUNS(side))
#define RUN_VECTORS(side) ((K_MAJOR(side) ? STEP : TILE_LINES(side)) / VECTOR_ELEMENTS)
#define ROWS_AT_ONCE(side) (GROUP_SIZE / RUN_VECTORS(side))
#define COPIES(side) ((ROWS(side) + ROWS_AT_ONCE(side) - 1) / ROWS_AT_ONCE(side) * ROW_RUNS(side))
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
#if !ASYNC_COPIES
    uint4 vectors[MOST_COPIES];
#endif
};

/* In the tile and the step. */
struct spot {
    int line, k;
};

INLINE uint copied_row(enum side side, int i)
{
    return (uint)get_local_id(0) % GROUP_SIZE / RUN_VECTORS(side) +
           i / ROW_RUNS(side) * ROWS_AT_ONCE(side);
}

INLINE bool has_copy(enum side side, int i)
{
    return i < COPIES(side) &&
           (GROUP_SIZE % RUN_VECTORS(side) == 0 || copied_row(side, 0) < ROWS_AT_ONCE(side)) &&
           ((i / ROW_RUNS(side) + 1) * ROWS_AT_ONCE(side) <= ROWS(side) ||
            copied_row(side, i) < ROWS(side));
}

INLINE struct spot copied_spot(enum side side, int i)
{
    uint along = (uint)get_local_id(0) % RUN_VECTORS(side) * VECTOR_ELEMENTS;
    uint run = copied_row(side, i) * ROW_RUNS(side) + i % ROW_RUNS(side);
    return K_MAJOR(side) ? (struct spot){run, along} : (struct spot){along, run};
}

/* Where vector `i` goes in its side. With pairs, that of the even k takes the first half of both.
 */
INLINE uint local_offset(enum side side, int i)
{
    const struct spot spot = copied_spot(side, i);
    if (K_MAJOR(side))
        return swizzle(spot.line, spot.k * INPUT_BYTES, STEP_BYTES);
    uint panel = (uint)spot.line / LINES_ACROSS(side) * PANEL_BYTES(side);
    uint byte = (uint)spot.line % LINES_ACROSS(side) * INPUT_BYTES;
#if INPUT_BYTES == 8
    return panel + swizzle_doubles(spot.k, byte);
#else
    return panel + (LAYOUT(side) == PAIRS_OF_K
                        ? swizzle_pairs(copied_row(side, i), 2 * byte + i % 2 * 16, ROW_BYTES(side))
                        : swizzle(spot.k, byte, ROW_BYTES(side)));
#endif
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
        keep_whole(lines->start);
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

/* `line` is a multiple of 16. */
INLINE void load_lines(warp_register *fragment, local_address stage, enum side side, uint line,
                       int slice)
{
    uint panel = HAS_PANELS(side) ? line / LINES_ACROSS(side) : 0;
    load_fragment(fragment, stage + SIDE_AT(side) + panel * PANEL_BYTES(side), side, LAYOUT(side),
                  line - panel * LINES_ACROSS(side), slice, ROW_BYTES(side));
}
