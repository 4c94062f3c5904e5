/* The signature of attention's kernels, where their rows lie, and the rules of the online softmax.
 */

typedef STORAGE(INPUT) input;
typedef STORAGE(MASK_TYPE) mask_element;

#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define ADD(a, b, c) MULTIPLY_ADD(float, a, b, c)

#define KERNEL                                                                                     \
    ENTRY_POINT(__global const uchar *q_buffer, __global const uchar *k_buffer,                    \
                __global const uchar *v_buffer, __global const uchar *mask_buffer,                 \
                __global const uchar *lengths_buffer, __global uchar *out_buffer,                  \
                __global uchar *partials_buffer, __global uchar *scratch_buffer,                   \
                __global uchar *persistent_buffer, const struct attention_arguments arguments)

struct call {
    __global const input *q, *k, *v;
    __global const mask_element *mask;
    __global const int *lengths;
    __global input *out;
    __global float *partials;
    __global uchar *scratch, *persistent;
    const struct attention_arguments *sizes;
};

#define THIS_CALL                                                                                  \
    {                                                                                              \
        SHIFTED(const input, q_buffer, arguments.q.offset),                                        \
            SHIFTED(const input, k_buffer, arguments.k.offset),                                    \
            SHIFTED(const input, v_buffer, arguments.v.offset),                                    \
            SHIFTED(const mask_element, mask_buffer, arguments.mask.offset),                       \
            SHIFTED(const int, lengths_buffer, arguments.lengths_offset),                          \
            SHIFTED(input, out_buffer, arguments.out.offset),                                      \
            SHIFTED(float, partials_buffer, arguments.partials_offset),                            \
            scratch_buffer + arguments.scratch_offset, persistent_buffer, &arguments               \
    }

/* A tile of rows, with one slice of the keys that it sees. */
struct work {
    int matrix, batch, first_head, kv_head;
    int tile, first_row, rows; /* `tile` counts those of all matrices */
    int keys;                  /* of its sequence */
    int slice, first_key, end_key;
};

INLINE int query_of(const struct call *call, int row)
{
    return PACKS_HEADS ? divide_whole(row, &call->sizes->packed) : row;
}

/* The key after the last that a row of the matrix sees. It may be negative. */
INLINE int visible_end(const struct call *call, const struct work *work, int row)
{
    return work->keys - (call->sizes->causal ? call->sizes->queries - 1 - query_of(call, row) : 0);
}

INLINE void enter_matrix(struct work *work, const struct call *call, int matrix)
{
    work->matrix = work->batch = matrix;
    const int in_batch = divide(&work->batch, &call->sizes->matrices_in_batch);
    work->first_head = in_batch * call->sizes->packed.value;
    work->kv_head = divide_whole(in_batch, &call->sizes->matrices_of_kv_head);
}

/* The last tiles see the most keys, so they start first, and it is the first that may be short.
 * Slices are whole steps of keys. */
INLINE struct work work_at(const struct call *call, int index, int step)
{
    const struct attention_arguments *sizes = call->sizes;
    const struct tile tile = tile_at(&sizes->tiling, index);
    struct work work;
    enter_matrix(&work, call, tile.m);
    work.tile = tile.m * sizes->row_tiles + tile.n;
    const int end_row = sizes->rows - tile.n * sizes->tile_rows;
    work.rows = min(sizes->tile_rows, end_row);
    work.first_row = end_row - work.rows;
    work.keys = sizes->ragged ? clamp(call->lengths[work.batch], 0, sizes->keys) : sizes->keys;
    work.slice = tile.out_batch;
    const int end = max(visible_end(call, &work, work.first_row + work.rows - 1), 0);
    int each = (end + step - 1) / step;
    const int longer = divide(&each, &sizes->tiling.slices);
    work.first_key = (work.slice * each + min(work.slice, longer)) * step;
    work.end_key = min(work.first_key + (each + (work.slice < longer)) * step, end);
    return work;
}

/* In Q, the mask or the output. */
INLINE long row_offset(const struct call *call, const struct attention_tensor *tensor,
                       const struct work *work, int row)
{
    const int head = work->first_head + (PACKS_HEADS ? divide(&row, &call->sizes->packed) : 0);
    return work->batch * tensor->batch + head * tensor->head + row * tensor->row;
}

/* In K or V. */
INLINE long key_offset(const struct attention_tensor *tensor, const struct work *work, int key)
{
    return work->batch * tensor->batch + work->kv_head * tensor->head + key * tensor->row;
}

INLINE __global const mask_element *mask_row(const struct call *call, const struct work *work,
                                             int row)
{
    return call->mask + (MASK ? row_offset(call, &call->sizes->mask, work, row) : 0);
}

INLINE bool rows_share_mask(const struct call *call)
{
    return !call->sizes->mask.row && (call->sizes->packed.value == 1 || !call->sizes->mask.head);
}

/* A key that a mask hides is -infinity, whatever its score. */
INLINE float masked(float logit, __global const mask_element *mask, int key)
{
    const float entry = MASK ? LOAD(MASK_TYPE, 1, mask + key) : 0;
    if (MASK == ADDED_MASK)
        return entry == -INFINITY ? entry : logit + entry;
    return MASK && entry == 0 ? -INFINITY : logit;
}

/* A row that has seen no key has the largest logit -infinity, which must not be subtracted. These
 * serve vectors too. */
#define BASE_OF(largest) ((largest) == -INFINITY ? 0 : (largest))
#define INVERSE_OF(total) ((total) == 0 ? 0 : 1 / (total))

/* Columns past the depth are zeros, and are not stored. `column` is a multiple of 4. */
INLINE float4 load_four(__global const input *row, int column)
{
    if (DEPTH % 4 == 0 || column + 4 <= DEPTH)
        return column >= DEPTH ? 0
               : ALIGNED       ? LOAD_ALIGNED(INPUT, 4, row + column)
                               : LOAD(INPUT, 4, row + column);
    float values[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        values[i] = column + i < DEPTH ? LOAD(INPUT, 1, row + column + i) : 0;
    return vload4(0, values);
}

INLINE void store_four(float4 four, __global input *row, int column)
{
    const float values[4] = {four.x, four.y, four.z, four.w};
    if (ALIGNED && column < DEPTH)
        STORE_ALIGNED(INPUT, 4, four, row + column);
#pragma unroll
    for (int i = 0; i < (ALIGNED ? 0 : 4); i++)
        if (column + i < DEPTH)
            STORE(INPUT, 1, values[i], row + column + i);
}
