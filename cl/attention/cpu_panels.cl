/* Attention on a CPU with vectors across the rows. A tile's queries are transposed once, into
 * panels of VECTORS vectors. Both products are then outer products with ROWS broadcast values of K
 * or V, and the softmax needs no sum across a vector. */

enum {
    PANEL_ROWS = VECTORS * WIDTH,
    /* Of a staged key. V is read down its columns, which an odd number of lines keeps in the cache.
     */
    KEY_FLOATS = ((DEPTH + 15) / 16 | 1) * 16,
};

typedef floats across[VECTORS];

struct panel {
    across q[DEPTH], sums[DEPTH], largest, total;
};

/* A worker's scratch. lib/solvers/attention_cpu.c has its size. */
struct scratch {
    float k[BLOCK_KEYS][KEY_FLOATS], v[BLOCK_KEYS][KEY_FLOATS];
    across weights[BLOCK_KEYS], shrink;
    struct panel panels[];
};

#define OF_ROW(vectors, row) (((__global float *)(vectors))[row])

OUTLINE void start_panel(__global struct panel *restrict panel, const struct call *restrict call,
                         const struct work *restrict work, int first)
{
    for (int row = 0; row < PANEL_ROWS; row++) {
        const int own = work->first_row + min(first + row, work->rows - 1);
        __global const input *q = call->q + row_offset(call, &call->sizes->q, work, own);
        for (int at = 0; at < ROW_VECTORS; at++) {
            float values[WIDTH];
            VSTORE(WIDTH, row_vector(q, at), values);
            UNROLLED (i, WIDTH)
                if (DEPTH % WIDTH == 0 || at * WIDTH + i < DEPTH)
                    OF_ROW(panel->q[at * WIDTH + i], row) = values[i];
        }
    }
    for (int at = 0; at < DEPTH; at++)
        UNROLLED (j, VECTORS)
            panel->sums[at][j] = 0;
    UNROLLED (j, VECTORS)
        panel->largest[j] = -INFINITY, panel->total[j] = 0;
}

/* Up to whole strips, so that the micro-kernel meets no stale subnormals. */
OUTLINE void stage_keys(__global float (*restrict staged)[KEY_FLOATS],
                        __global const input *restrict first, long stride, int count)
{
    for (int key = 0; key < (count + ROWS - 1) / ROWS * ROWS; key++) {
        __global const input *row = first + min(key, count - 1) * stride;
        prefetch_row(row + 8 * stride);
        UNROLLED (at, ROW_VECTORS)
            ((__global floats *)staged[key])[at] = row_vector(row, at);
    }
}

/* The micro-kernel: sums[i] += a[i][term] * b[term], for the first `height` of them. */
INLINE void add_products(across sums[ROWS], int height, __global const float *a, int between_rows,
                         int between_terms, __global const across *b, int terms)
{
#pragma unroll(ROWS *VECTORS > 16 ? 2 : 4)
    for (int term = 0; term < terms; term++, a += between_terms, b++)
        UNROLLED (i, ROWS)
            UNROLLED (j, VECTORS)
                if (i < height)
                    sums[i][j] = ADD((floats)a[i * between_rows], (*b)[j], sums[i][j]);
}

OUTLINE void find_scores(__global struct scratch *restrict scratch,
                         __global const struct panel *restrict panel, int count)
{
    for (int key = 0; key < count; key += ROWS) {
        across sums[ROWS] = {{0}};
        add_products(sums, ROWS, scratch->k[key], KEY_FLOATS, 1, panel->q, DEPTH);
        UNROLLED (i, ROWS)
            UNROLLED (j, VECTORS)
                scratch->weights[key + i][j] = sums[i][j];
    }
}

/* Turns the scores of a panel that starts at the matrix's row `first` into logits. */
OUTLINE void find_logits(__global across *restrict scores, const struct call *restrict call,
                         const struct work *restrict work, int first, int first_key, int count)
{
    const struct attention_arguments *sizes = call->sizes;
    const int rows = min(work->first_row + work->rows - first, (int)PANEL_ROWS);
    const bool shares_mask = rows_share_mask(call);
    for (int key = 0; sizes->scale != 1 && key < count; key++)
        UNROLLED (j, VECTORS)
            scores[key][j] *= sizes->scale;
    __global const mask_element *shared = mask_row(call, work, first);
    for (int key = 0; MASK && shares_mask && key < count; key++) {
        const float entry = masked(0, shared, first_key + key);
        UNROLLED (j, VECTORS)
            scores[key][j] = entry == -INFINITY ? entry : scores[key][j] + entry;
    }
    for (int row = 0; row < rows; row++) {
        const int end =
            clamp(visible_end(call, work, first + row), first_key, first_key + count) - first_key;
        __global const mask_element *mask = mask_row(call, work, first + row);
        for (int key = 0; MASK && !shares_mask && key < end; key++)
            OF_ROW(scores[key], row) = masked(OF_ROW(scores[key], row), mask, first_key + key);
        for (int key = end; key < count; key++)
            OF_ROW(scores[key], row) = -INFINITY;
    }
}

OUTLINE void find_weights(__global struct scratch *restrict scratch,
                          __global struct panel *restrict panel, int count, float to_log2)
{
    across largest, even, total;
    UNROLLED (j, VECTORS)
        largest[j] = even[j] = panel->largest[j];
    for (int key = 0; key < count; key += 2)
        UNROLLED (j, VECTORS) {
            even[j] = LARGER_OF(even[j], scratch->weights[key][j]);
            largest[j] = LARGER_OF(largest[j], scratch->weights[min(key + 1, count - 1)][j]);
        }
    across base;
    UNROLLED (j, VECTORS) {
        largest[j] = LARGER_OF(largest[j], even[j]);
        base[j] = BASE_OF(largest[j]);
        scratch->shrink[j] = weights_of((panel->largest[j] - base[j]) * to_log2);
        panel->largest[j] = largest[j];
        total[j] = 0;
    }
    for (int key = 0; key < count; key++)
        UNROLLED (j, VECTORS)
            total[j] += scratch->weights[key][j] =
                weights_of((scratch->weights[key][j] - base[j]) * to_log2);
    UNROLLED (j, VECTORS)
        panel->total[j] = ADD(panel->total[j], scratch->shrink[j], total[j]);
}

INLINE void add_columns(__global const struct scratch *scratch, __global struct panel *panel,
                        int column, int height, int count)
{
    across sums[ROWS] = {{0}};
    add_products(sums, height, scratch->v[0] + column, 1, KEY_FLOATS, scratch->weights, count);
    UNROLLED (i, ROWS)
        UNROLLED (j, VECTORS)
            if (i < height)
                panel->sums[column + i][j] =
                    ADD(panel->sums[column + i][j], scratch->shrink[j], sums[i][j]);
}

OUTLINE void add_values(__global const struct scratch *restrict scratch,
                        __global struct panel *restrict panel, int count)
{
#pragma unroll 1
    for (int column = 0; column + ROWS <= DEPTH; column += ROWS)
        add_columns(scratch, panel, column, ROWS, count);
    if (DEPTH % ROWS)
        add_columns(scratch, panel, DEPTH / ROWS * ROWS, DEPTH % ROWS, count);
}

OUTLINE void finish_panel(__global struct panel *restrict panel, const struct call *restrict call,
                          const struct work *restrict work, int first)
{
    for (int row = 0; row < min(work->rows - first, (int)PANEL_ROWS); row++) {
        const float largest = OF_ROW(panel->largest, row), total = OF_ROW(panel->total, row);
        const struct target target =
            target_of(call, work, work->first_row + first + row, largest, total);
        for (int column = 0; column < DEPTH; column += 4) {
            float sums[4];
            UNROLLED (i, 4)
                sums[i] =
                    OF_ROW(panel->sums[DEPTH % 4 ? min(column + i, DEPTH - 1) : column + i], row);
            finish_four(&target, column, vload4(0, sums));
        }
    }
}

INLINE void attend(__global struct scratch *scratch, const struct call *call,
                   const struct work *work)
{
    const struct attention_arguments *sizes = call->sizes;
    for (int row = 0; row < work->rows; row += PANEL_ROWS)
        start_panel(&scratch->panels[row / PANEL_ROWS], call, work, row);
    for (int key = work->first_key; key < work->end_key; key += BLOCK_KEYS) {
        const int staged = min(work->end_key - key, BLOCK_KEYS);
        stage_keys(scratch->k, call->k + key_offset(&sizes->k, work, key), sizes->k.row, staged);
        stage_keys(scratch->v, call->v + key_offset(&sizes->v, work, key), sizes->v.row, staged);
        for (int row = 0; row < work->rows; row += PANEL_ROWS) {
            __global struct panel *panel = &scratch->panels[row / PANEL_ROWS];
            const int first = work->first_row + row;
            const int last = work->first_row + min(row + PANEL_ROWS, work->rows) - 1;
            const int count = clamp(visible_end(call, work, last), key, key + staged) - key;
            if (!count)
                continue;
            find_scores(scratch, panel, count);
            if (MASK || sizes->scale != 1 || visible_end(call, work, first) < key + count)
                find_logits(scratch->weights, call, work, first, key, count);
            find_weights(scratch, panel, count, sizes->to_log2);
            add_values(scratch, panel, count);
        }
    }
    for (int row = 0; row < work->rows; row += PANEL_ROWS)
        finish_panel(&scratch->panels[row / PANEL_ROWS], call, work, row);
}
