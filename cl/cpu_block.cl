/* A worker's unit of work, and how it reads A where it lies. */

/* Rows and columns of the output, and a stretch of k. */
struct block {
    int batch, out_batch;
    int row, rows, column, columns, k, depth;
    bool first, last; /* among the blocks that add up to these outputs */
};

/* The rows of A under one register tile. */
struct strip {
    struct line lines[ROWS];
    bool joins_taps; /* along axis 0, every row's taps are inside the input and adjacent */
};

/* A stretch of k in which every row of a strip is contiguous. Padding points at zeros. */
struct span {
    __global const input *rows[ROWS];
    int length;
};

INLINE void start_strip(struct strip *strip, const struct call *call, const struct block *block,
                        int row)
{
    const struct window_arguments *window = &call->sizes->window;
    int last_start = window->input[0] - (int)window->filter[0].value;
    strip->joins_taps = window->dilation[0] == 1 && window->input_pitch[0] == window->channels;
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        strip->lines[i] =
            line_at(call, SIDE_A, block->batch, block->row + min(row + i, block->rows - 1));
        int start = strip->lines[i].position[0];
        strip->joins_taps &= start >= 0 && start <= last_start;
    }
}

/* `k` counts from the start of the block. Joined taps keep spans long when channels are few. */
INLINE struct span span_at(const struct call *call, const struct block *block,
                           const struct strip *strip, int k, __global const input *zeros)
{
    const struct window_arguments *window = &call->sizes->window;
    const struct depth depth = depth_at(call, SIDE_A, block->k + k);
    struct span span = {.length = block->depth - k};
    if (RANK > 0) {
        int later_taps = strip->joins_taps ? window->filter[0].value - 1 - depth.shift[0] : 0;
        span.length = min(span.length, depth.remaining + later_taps * window->channels);
    }
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        span.rows[i] = RANK == 0 || is_stored(call, SIDE_A, &strip->lines[i], &depth)
                           ? strip->lines[i].start + depth.offset
                           : zeros;
    return span;
}

/* A worker's own part of the scratch. */
struct scratch {
    __global input *zeros;
    __global run *panels, *staged, *sums;
};
