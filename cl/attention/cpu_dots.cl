/* Attention on a CPU for few rows, with vectors along the depth. K and V are read where they lie,
 * by strips of ROWS rows, and reading them is most of the work. */

enum { BLOCK_VECTORS = BLOCK_KEYS / WIDTH };

struct row {
    floats q[ROW_VECTORS], sums[ROW_VECTORS], weights[BLOCK_VECTORS], totals;
    float largest, shrink;
};

/* A worker's scratch. lib/solvers/attention_cpu.c has its size. */
struct scratch {
    struct row rows[1];
};

#define OF_KEY(row, key) (((__global float *)(row)->weights)[key])

#define FOLD_2(join, x) join((x).lo, (x).hi)
#define FOLD_4(join, x) FOLD_2(join, join((x).lo, (x).hi))
#define FOLD_8(join, x) FOLD_4(join, join((x).lo, (x).hi))
#define FOLD_16(join, x) FOLD_8(join, join((x).lo, (x).hi))
#define FOLD(join, x) JOIN(FOLD_, WIDTH)(join, x)
#define PLUS(a, b) ((a) + (b))

/* It fetches the block's V meanwhile, which is then read down its columns. */
OUTLINE void find_scores(__global struct row *restrict rows, __global const input *restrict k,
                         __global const input *restrict v, const struct attention_arguments *sizes,
                         int count)
{
    for (int key = 0; key < count; key++, k += sizes->k.row, v += sizes->v.row) {
        floats sums[ROWS][2] = {{0}};
        prefetch_row(k + 8 * sizes->k.row);
        prefetch_row(v);
        UNROLLED (at, ROW_VECTORS) {
            const floats values = row_vector(k, at);
            UNROLLED (i, ROWS)
                sums[i][at % 2] = ADD(rows[i].q[at], values, sums[i][at % 2]);
        }
        UNROLLED (i, ROWS)
            OF_KEY(rows + i, key) = FOLD(PLUS, sums[i][0] + sums[i][1]);
    }
}

OUTLINE void find_weights(__global struct row *restrict row, const struct call *restrict call,
                          const struct work *restrict work, int number, int first_key, int count)
{
    const struct attention_arguments *sizes = call->sizes;
    const int end =
        clamp(visible_end(call, work, number), first_key, first_key + count) - first_key;
    __global const mask_element *mask = mask_row(call, work, number);
    for (int key = 0; (MASK || sizes->scale != 1) && key < end; key++)
        OF_KEY(row, key) = masked(OF_KEY(row, key) * sizes->scale, mask, first_key + key);
    for (int key = end; key < BLOCK_KEYS; key++)
        OF_KEY(row, key) = -INFINITY;
    floats each = row->largest;
    UNROLLED (at, BLOCK_VECTORS)
        each = LARGER_OF(each, row->weights[at]);
    const float largest = FOLD(fmax, each), base = BASE_OF(largest);
    const floats shrink = weights_of((row->largest - base) * sizes->to_log2);
    floats totals = row->totals * shrink;
    for (int at = 0; at < BLOCK_VECTORS; at++)
        totals += row->weights[at] = weights_of((row->weights[at] - base) * sizes->to_log2);
    row->totals = totals;
    row->largest = largest;
    row->shrink = shrink.x;
}

INLINE void add_columns(__global struct row *rows, __global const input *v, long stride, int count,
                        int first, int vectors)
{
    floats sums[ROWS][VECTORS] = {{0}};
    for (int key = 0; key < count; key++, v += stride)
        UNROLLED (j, VECTORS)
            UNROLLED (i, ROWS)
                if (j < vectors)
                    sums[i][j] =
                        ADD((floats)OF_KEY(rows + i, key), row_vector(v, first + j), sums[i][j]);
    UNROLLED (j, VECTORS)
        UNROLLED (i, ROWS)
            if (j < vectors)
                rows[i].sums[first + j] =
                    ADD(rows[i].sums[first + j], (floats)rows[i].shrink, sums[i][j]);
}

OUTLINE void add_values(__global struct row *restrict rows, __global const input *restrict v,
                        long stride, int count)
{
    enum { WHOLE = DEPTH / WIDTH / VECTORS * VECTORS };
#pragma unroll 1
    for (int at = 0; at < WHOLE; at += VECTORS)
        add_columns(rows, v, stride, count, at, VECTORS);
    if (ROW_VECTORS > WHOLE)
        add_columns(rows, v, stride, count, WHOLE, ROW_VECTORS - WHOLE);
}

/* Rows past the tile's last repeat it. */
INLINE void attend(__global struct scratch *scratch, const struct call *call,
                   const struct work *work)
{
    const struct attention_arguments *sizes = call->sizes;
    const int padded = (work->rows + ROWS - 1) / ROWS * ROWS,
              last = work->first_row + work->rows - 1;
    __global struct row *rows = scratch->rows;
    for (int i = 0; i < padded; i++) {
        __global const input *q =
            call->q + row_offset(call, &sizes->q, work, min(work->first_row + i, last));
        for (int at = 0; at < ROW_VECTORS; at++)
            rows[i].q[at] = row_vector(q, at), rows[i].sums[at] = 0;
        rows[i].totals = 0;
        rows[i].largest = -INFINITY;
    }
    for (int key = work->first_key; key < work->end_key; key += BLOCK_KEYS) {
        const int count = min(work->end_key - key, BLOCK_KEYS);
        __global const input *v = call->v + key_offset(&sizes->v, work, key);
        for (int first = 0; first < padded; first += ROWS) {
            find_scores(rows + first, call->k + key_offset(&sizes->k, work, key), v, sizes, count);
            for (int i = first; i < first + ROWS; i++)
                find_weights(rows + i, call, work, min(work->first_row + i, last), key, count);
            add_values(rows + first, v, sizes->v.row, count);
        }
    }
    for (int i = 0; i < work->rows; i++) {
        const floats totals = rows[i].totals;
        const struct target target =
            target_of(call, work, work->first_row + i, rows[i].largest, FOLD(PLUS, totals));
        for (int column = 0; column < DEPTH; column += 4)
            finish_four(&target, column, ((__global float4 *)rows[i].sums)[column / 4]);
    }
}
