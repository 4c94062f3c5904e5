/* Finds the vectors of 16 bytes in which a step of each operand comes into local memory. async.cl
 * or staged.cl moves them.
 *
 * No vector is transposed on its way. A layout ALONG_LINES is cut into panels, so that a row's
 * length is a power of two. A vector that is not aligned, or that spans several taps, comes in
 * pieces of COPY_WIDTH elements. */

#define STEP (STEP_BYTES / INPUT_BYTES)
#define SLICES (STEP_BYTES / SLICE_BYTES)
#define VECTOR_ELEMENTS (16 / INPUT_BYTES)
#define TILE_LINES(side) ((side) == SIDE_A ? TILE_M : TILE_N)

#define LAYOUT(side) BEST_LAYOUT(side, K_MAJOR(side))
#define HAS_PAIRS(side) (LAYOUT(side) == PADDED_PAIRS)
#define IS_PADDED(side) (HAS_PAIRS(side) || LAYOUT(side) == PADDED_LINES)
#define ROW_RUNS(side) (HAS_PAIRS(side) ? 2 : 1)
#define LINES_ACROSS(side) (INPUT_BYTES == 8 ? 16 : TILE_LINES(side) & -TILE_LINES(side))
#define HAS_PANELS(side) (LAYOUT(side) == ALONG_LINES && LINES_ACROSS(side) < TILE_LINES(side))
#define PANEL_BYTES(side) (STEP * ROW_BYTES(side))

/* From one line to the next, unless that is ALONG_LINES. */
#define LINE_BYTES(side)                                                                           \
    (LAYOUT(side) == ALONG_K ? STEP_BYTES : IS_PADDED(side) ? 2 * ROW_RUNS(side) : SLICE_BYTES)
#define ROW_BYTES(side)                                                                            \
    (LAYOUT(side) == ALONG_K ? STEP_BYTES                                                          \
     : LAYOUT(side) == ALONG_LINES                                                                 \
         ? LINES_ACROSS(side) * INPUT_BYTES                                                        \
         : TILE_LINES(side) * LINE_BYTES(side) + IS_PADDED(side) * ROW_PADDING)
#define SIDE_BYTES(side)                                                                           \
    (IS_PADDED(side) ? STEP / ROW_RUNS(side) * ROW_BYTES(side) : TILE_LINES(side) * STEP_BYTES)
#define SIDE_AT(side) ((side) == SIDE_A ? 0 : SIDE_BYTES(SIDE_A))
#define STAGE_BYTES (SIDE_BYTES(SIDE_A) + SIDE_BYTES(SIDE_B))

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
/* Where registers are short, one pointer serves all copies of a plain matrix, and moves on with
 * each copy. */
#define HAS_LARGE_WARPS (INPUT_BYTES < 8 && WARP_M * WARP_N >= 4096)
#define SHARES_START(side) (IS_AFFINE(side) && (!ASYNC_COPIES || HAS_LARGE_WARPS))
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
    uint run = copied_row(side, i);
    if (ROW_RUNS(side) == 2)
        run = 2 * run + i % 2;
    return K_MAJOR(side) ? (struct spot){run, along} : (struct spot){along, run};
}

/* Where vector `i` goes in its side. With pairs, that of the even k takes the first half of both.
 */
INLINE uint local_offset(enum side side, int i)
{
    const struct spot spot = copied_spot(side, i);
    const uint along_k = spot.k * INPUT_BYTES;
    if (LAYOUT(side) == ALONG_K)
        return swizzle(spot.line, along_k, STEP_BYTES);
    if (LAYOUT(side) == DENSE_SLICES)
        return along_k / SLICE_BYTES * ROW_BYTES(side) + spot.line * SLICE_BYTES +
               along_k % SLICE_BYTES;
    if (IS_PADDED(side))
        return copied_row(side, i) * ROW_BYTES(side) + spot.line * LINE_BYTES(side) +
               i % ROW_RUNS(side) * 16;
    uint panel = (uint)spot.line / LINES_ACROSS(side) * PANEL_BYTES(side);
    uint byte = (uint)spot.line % LINES_ACROSS(side) * INPUT_BYTES;
#if INPUT_BYTES == 8
    return panel + swizzle_doubles(spot.k, byte);
#else
    return panel + swizzle(spot.k, byte, ROW_BYTES(side));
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
    if (SHARES_START(side)) {
        const struct spot spot = copied_spot(side, 0);
        struct line *line = copier->lines[0];
        *line = line_at(call, side, tile->batch, first + spot.line);
        line->start += depth_at(call, side, tile->first_step * STEP + spot.k).offset;
        copier->lines_left -= spot.line;
        keep_whole(line->start);
        return;
    }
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

/* From a work-item's first vector to that of number `i`. */
#define RUNS_BEFORE(side, i)                                                                       \
    ((i) / ROW_RUNS(side) * ROWS_AT_ONCE(side) * ROW_RUNS(side) + (i) % ROW_RUNS(side))

/* After copy `i`: to the next, or to the first of the next step. */
INLINE void move_on(struct copier *copier, const struct call *call, enum side side, int i)
{
    if (!SHARES_START(side) || i >= COPIES(side))
        return;
    const long ld = placement_of(call, side)->ld;
    const long next = i + 1 < COPIES(side) ? RUNS_BEFORE(side, i + 1) * ld
                      : K_MAJOR(side)      ? STEP
                                           : STEP * ld;
    copier->lines[0]->start += next - RUNS_BEFORE(side, i) * ld;
    keep_whole(copier->lines[0]->start);
}

INLINE int find_plain_piece(__global const input **from, const struct copier *copier,
                            const struct call *call, enum side side, int step, int i, int along)
{
    const int depth_left = call->sizes->k - step * STEP - copied_spot(side, 0).k;
    const int adjacent = (K_MAJOR(side) ? depth_left : copier->lines_left) - along;
    int runs = adjacent <= 0 ? 0 : K_MAJOR(side) ? copier->lines_left : depth_left;
    if (PIECES(side) == 1)
        keep_as_one(runs);
    *from = copier->lines[0]->start + along;
    if (RUNS_BEFORE(side, i) >= runs)
        return 0;
    return WHOLE_COPIES ? COPY_WIDTH(side) : min(adjacent, COPY_WIDTH(side));
}

/* Finds a piece of vector `i`, and returns how many of its elements are stored. */
INLINE int find_piece(__global const input **from, const struct copier *copier,
                      const struct call *call, enum side side, int step, int i, int piece)
{
    const struct spot spot = copied_spot(side, i);
    const int along = piece * COPY_WIDTH(side);
    if (SHARES_START(side))
        return find_plain_piece(from, copier, call, side, step, i, along);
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

/* The warp's `first` line is a multiple of 16, and so is `line`, which counts from it. */
INLINE void load_lines(warp_register *fragment, local_address stage, enum side side, uint first,
                       uint line, int slice)
{
    if (MATRIX_LOADS)
        line += first;
    else
        stage += first * LINE_BYTES(side);
    uint panel = HAS_PANELS(side) ? line / LINES_ACROSS(side) : 0;
    load_fragment(fragment, stage + SIDE_AT(side) + panel * PANEL_BYTES(side), side, LAYOUT(side),
                  line - panel * LINES_ACROSS(side), slice, ROW_BYTES(side));
}
