/* Brings quantised weights to blocks.cl through local memory. They come as they are stored, in
 * aligned vectors whatever their blocks' size, and are loaded a step ahead. A is widened once for
 * all columns. In a step, each lane has UNROLL items. */

#define STEP (UNROLL * LANES * ITEM_DEPTH)
#define TILE_COLUMNS (GROUP_SIZE / LANES * COLUMNS)
#define LINE_BYTES (STEP / BLOCK_WEIGHTS * BLOCK_BYTES)
#define LINE_VECTORS (LINE_BYTES / (4 * COPY_WORDS))
#define B_VECTORS (TILE_COLUMNS * LINE_VECTORS)
#define A_VECTORS (ROWS * STEP / 8)
#define COPIES(vectors) (((vectors) + GROUP_SIZE - 1) / GROUP_SIZE)
#define EACH_COPY(i, number, vectors)                                                              \
    _Pragma("unroll") for (uint i = 0, number = get_local_id(0) % GROUP_SIZE; i < COPIES(vectors); \
                           i++, number += GROUP_SIZE)

typedef VECTOR(uint, COPY_WORDS) copied_words;

struct stage {
    float4 a[ROWS * ROW_PITCH / 4];
    uint4 b[TILE_COLUMNS * LINE_BYTES / 16 + 2]; /* load_words() reads past the last */
};

/* Where a work-item's share of a step lies, from the step's start in the tile's first lines. */
struct copier {
    __global const uchar *a, *b;
    uint a_offsets[COPIES(A_VECTORS)], b_offsets[COPIES(B_VECTORS)];
};

struct share {
    uint4 a[COPIES(A_VECTORS)][A_BYTES / 2];
    copied_words b[COPIES(B_VECTORS)];
};

INLINE void start_copier(struct copier *copier, const struct call *call, const struct tile *tile,
                         int k)
{
    const int row = tile->m * ROWS, column = tile->n * TILE_COLUMNS;
    copier->a = line_at(call, SIDE_A, tile->batch, row).start + depth_at(call, SIDE_A, k).offset;
    copier->b = line_at(call, SIDE_B, tile->batch, column).start + BLOCK_OFFSET(k);
    EACH_COPY (i, number, A_VECTORS)
        copier->a_offsets[i] =
            min((int)(number / (STEP / 8)), call->sizes->m - 1 - row) * (uint)call->sizes->a.ld +
            number % (STEP / 8) * 8 * A_BYTES;
    EACH_COPY (i, number, B_VECTORS)
        copier->b_offsets[i] = min((int)(number / LINE_VECTORS), call->sizes->n - 1 - column) *
                                   (uint)call->sizes->b.ld +
                               number % LINE_VECTORS * 4 * COPY_WORDS;
}

/* Only `left` values of k remain, and may be none. */
INLINE void load_step(struct share *share, struct copier *copier, int left)
{
    const uint depth = clamp(left, 0, STEP),
               vectors = depth / BLOCK_WEIGHTS * BLOCK_BYTES / (4 * COPY_WORDS);
    EACH_COPY (i, number, B_VECTORS)
        if (number < B_VECTORS && number % LINE_VECTORS < vectors)
            share->b[i] = AT(uint, COPY_WORDS, copier->b + copier->b_offsets[i]);
    EACH_COPY (i, number, A_VECTORS)
        if (number < A_VECTORS && number % (STEP / 8) * 8 < depth)
#pragma unroll
            for (int part = 0; part < A_BYTES / 2; part++)
                share->a[i][part] = AT(uint, 4, copier->a + copier->a_offsets[i] + 16 * part);
    copier->a += STEP * A_BYTES;
    copier->b += LINE_BYTES;
}

#define WIDEN_PAIRS(type, words)                                                                   \
    (float8)(from_##type##_pair((words).x), from_##type##_pair((words).y),                         \
             from_##type##_pair((words).z), from_##type##_pair((words).w))
#define WIDEN_f16(vectors) WIDEN_PAIRS(f16, vectors[0])
#define WIDEN_bf16(vectors) WIDEN_PAIRS(bf16, vectors[0])
#define WIDEN_f32(vectors) as_float8((uint8)(vectors[0], vectors[1]))

INLINE void store_step(__local struct stage *stage, const struct share *share)
{
    EACH_COPY (i, number, B_VECTORS)
        if (number < B_VECTORS)
            ((__local copied_words *)stage->b)[number] = share->b[i];
    EACH_COPY (i, number, A_VECTORS) {
        if (number >= A_VECTORS)
            continue;
        const uint at = number * 8 % ITEM_DEPTH;
        __local float4 *item = stage->a + number * 8 / ITEM_DEPTH * (ITEM_PITCH / 4);
        float8 a = JOIN(WIDEN_, A_TYPE)(share->a[i]);
        const float4 fours = a.lo + a.hi;
        if (HAS_MIN)
            ((__local float *)item)[ITEM_DEPTH + at / 8] =
                (fours.x + fours.y) + (fours.z + fours.w);
        if (SUBNORMAL_CODES) {
            a.even *= as_float((127U + A_EXPONENT - CODE_SHIFT(at)) << 23);
            a.odd *= as_float((127U + A_EXPONENT - CODE_SHIFT(at + 1)) << 23);
        }
        item[at / 4] = a.lo;
        item[at / 4 + 1] = a.hi;
    }
}

INLINE void add_steps(accumulator sums[ROWS][COLUMNS], const struct call *call,
                      const struct tile *tile, const struct line *b_lines, int end,
                      __local struct stage *stage)
{
    const uint lane = (uint)get_local_id(0) % LANES, set = (uint)get_local_id(0) / LANES;
    struct copier copier;
    struct share share = {0};
    int k = tile->first_step * STEP;
    start_copier(&copier, call, tile, k);
    load_step(&share, &copier, end - k);
#pragma unroll 1
    for (; k < end; k += STEP) {
        store_step(stage, &share);
        load_step(&share, &copier, end - k - STEP);
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 1
        for (uint item = lane; item < UNROLL * LANES && k + (int)item * ITEM_DEPTH < end;
             item += LANES) {
            stored_weights blocks[COLUMNS];
#pragma unroll
            for (int j = 0; j < COLUMNS; j++)
                blocks[j] = (stored_weights)stage->b + (set * COLUMNS + j) * LINE_BYTES +
                            BLOCK_OFFSET(item * ITEM_DEPTH);
            add_item(sums, call, 0, b_lines, k + item * ITEM_DEPTH,
                     (__local float *)stage->a + item * ITEM_PITCH, blocks);
            if (UNROLL == 1)
                break;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
