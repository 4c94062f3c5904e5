/* A worker's unit of work, and how it reads A where it lies. */

/* Rows and columns of the output, and a stretch of k. */
struct block {
    int batch;
    int row, rows, column, columns, k, depth;
    bool first, last;    /* among the blocks that add up to these outputs */
    int tile, part_of_b; /* tiles with the same columns have the same part */
    bool is_packed;      /* the scratch's panels hold its B already */
    bool is_staged;      /* and all its rows of A are staged there */
};

INLINE int panel_count(const struct block *block)
{
    return (block->columns + COLUMNS - 1) / COLUMNS;
}

/* Its size in whole register tiles. */
INLINE int padded_rows(const struct block *block)
{
    return (block->rows + ROWS - 1) / ROWS * ROWS;
}

INLINE int padded_vectors(const struct block *block)
{
    return panel_count(block) * VECTORS;
}

INLINE struct patch b_patch(const struct call *call, const struct block *block)
{
    if (B_IN_PANELS) { /* a row is then the block's stretch of one panel */
        int first = block->column / B_PANEL_LINES * B_PANEL_LINES;
        struct patch patch = patch_at(call, SIDE_B, block->batch, first, 0, block->k, 0);
        patch.pitch = call->sizes->b.inc;
        patch.count = (block->column + block->columns - first + B_PANEL_LINES - 1) / B_PANEL_LINES;
        patch.length = block->depth * B_PANEL_LINES;
        return patch;
    }
    return patch_at(call, SIDE_B, block->batch, block->column, block->columns, block->k,
                    block->depth);
}

/* Over a register tile that has `height` rows and `width` vectors. */
#define EACH_SUM(i, j)                                                                             \
    _Pragma("unroll") for (int i = 0; i < ROWS; i++)                                               \
        _Pragma("unroll") for (int j = 0; j < VECTORS; j++) if (i < height && j < width)

#define IS_POINTWISE(call) (A_RANK > 0 && (call)->sizes->blocking.is_pointwise)

/* The rows of A under one register tile. */
struct strip {
    struct line lines[ROWS];  /* a pointwise strip has nothing else */
    struct depth first_depth; /* at the start of its block */
    bool joins_taps;          /* along axis 0, every row's taps are inside the input and adjacent */
    bool is_inside;           /* no tap of any row is padding */
};

/* A stretch of k in which every row of a strip is contiguous. Padding points at zeros. */
struct span {
    __global const input *rows[ROWS];
    __global const input *zeros;
    int k, length;
};

INLINE bool avoids_padding(const struct window_arguments *window, const struct line *line, int axis)
{
    int reach = (window->filter[axis].value - 1) * window->dilation[axis];
    return line->position[axis] >= 0 && line->position[axis] < window->input[axis] - reach;
}

INLINE void start_strip(struct strip *strip, const struct call *call, const struct block *block,
                        int row)
{
    const struct window_arguments *window = window_of(call->sizes);
    if (IS_POINTWISE(call)) {
        __global const input *matrix = call->a + batch_offset(call, &call->sizes->a, block->batch);
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            int index = block->row + min(row + i, block->rows - 1);
            strip->lines[i] =
                (struct line){matrix + index * call->sizes->a.ld, {0}, block->batch, index};
        }
        return;
    }
    strip->first_depth = depth_at(call, SIDE_A, block->k);
    bool inside[3] = {true, true, true};
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        strip->lines[i] =
            line_at(call, SIDE_A, block->batch, block->row + min(row + i, block->rows - 1));
#pragma unroll
        for (int axis = 0; axis < A_RANK; axis++)
            inside[axis] &= avoids_padding(window, &strip->lines[i], axis);
    }
    strip->is_inside = inside[0] && inside[1] && inside[2];
    strip->joins_taps = A_RANK > 0 && inside[0] && window->dilation[0] == 1 &&
                        window->input_pitch[0] == window->channels * A_UNIT;
}

/* `k` counts from the start of the block. Joined taps keep spans long when channels are few.
 * `next` is the depth at `k`, and moves on: its divisions then overlap the work on this span. */
INLINE struct span take_span(const struct call *call, const struct block *block,
                             const struct strip *strip, int k, struct depth *next,
                             __global const input *zeros)
{
    const struct window_arguments *window = window_of(call->sizes);
    const struct depth depth = *next;
    struct span span = {.zeros = zeros, .k = block->k + k, .length = block->depth - k};
    if (IS_POINTWISE(call)) {
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            span.rows[i] = strip->lines[i].start + (long)span.k * A_UNIT;
        return span;
    }
    if (A_RANK > 0) {
        int later_taps = strip->joins_taps ? window->filter[0].value - 1 - depth.shift[0] : 0;
        span.length = min(span.length, depth.remaining + later_taps * window->channels);
    }
    if (k + span.length < block->depth)
        *next = depth_at(call, SIDE_A, span.k + span.length);
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        span.rows[i] = strip->lines[i].start + depth.offset;
    if (strip->is_inside)
        return span;
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        span.rows[i] = is_stored(call, SIDE_A, &strip->lines[i], &depth) ? span.rows[i] : zeros;
    return span;
}

/* At most `count` elements of row `i`, from `at` on. */
INLINE accumulators span_part(const struct call *call, const struct strip *strip,
                              const struct span *span, int i, long at, int count)
{
    if (A_RANK > 0 && MAPS_ZERO(SIDE_A) && span->rows[i] == span->zeros)
        return 0;
    return load_part(call, SIDE_A, &strip->lines[i], span->rows[i] + at * A_UNIT, span->k + at,
                     count);
}

INLINE __global uchar *aligned_scratch(const struct call *call)
{
    return call->scratch + (-(size_t)call->scratch & (CACHE_LINE - 1));
}

/* A worker's own part of the scratch. */
struct scratch {
    __global input *zeros;
    __global accumulators *panels, *staged, *sums;
    __global struct listed_span *spans;
    __global accumulators *gathered; /* the worker's own staging area, also where A is shared */
};
