/* Attention on a warp's matrix instruction. ROW_WARPS warps have WARP_ROWS rows each, with their
 * queries in registers if those have room (HOLDS_QUERIES). For few rows, KEY_WARPS of them share
 * each step's keys instead, and merge their sums at the end. Tiles of K and V take turns in a ring
 * of STAGES. Where a warp has no room for all its rows' sums, COLUMN_WARPS find the same scores and
 * each keep a part. */

enum {
    TILE_ROWS = ROW_WARPS * WARP_ROWS,
    TILE_KEYS = KEY_WARPS * WARP_KEYS,
    ROW_BLOCKS = WARP_ROWS / 16,
    ROW_BYTES = PANELS * PANEL_BYTES,
    STAGE_BYTES = TILE_KEYS * ROW_BYTES,
    QUERIES_AT = (STAGES - HOLDS_QUERIES) * STAGE_BYTES, /* the last stage is filled later */
    /* The work-items copy vectors of 16 bytes: so many rows of a panel at once. */
    PANEL_VECTORS = PANEL_BYTES / 16,
    COPIED_ROWS = GROUP_SIZE / PANEL_VECTORS,
    KEY_COPIES = (TILE_KEYS + COPIED_ROWS - 1) / COPIED_ROWS,
    MERGED_FLOATS = 16 * DEPTH_BLOCKS + 8,
};

#define COPIES_AHEAD (ASYNC_COPIES && ALIGNED)
#define COPIED_ROW(i) ((int)get_local_id(0) / PANEL_VECTORS + (i)*COPIED_ROWS)
#define COPIED_COLUMN(panel) ((int)get_local_id(0) % PANEL_VECTORS * 8 + (panel)*PANEL_COLUMNS)
#define sync_group() barrier(CLK_LOCAL_MEM_FENCE)

#if !COPIES_AHEAD
#undef commit_copies
#undef await_copies
#define commit_copies()
#define await_copies(left)
#endif

INLINE uint copied_offset(int i, int panel, int rows)
{
    const uint first =
        swizzle(COPIED_ROW(COPIED_ROWS % 8 ? i : 0), 2 * COPIED_COLUMN(0), PANEL_BYTES);
    return first + (panel * rows + (COPIED_ROWS % 8 ? 0 : i * COPIED_ROWS)) * PANEL_BYTES;
}

/* What does not exist is zero, and is not read. */
INLINE uint4 load_vector(__global const input *row, int column, bool exists)
{
    if (ALIGNED)
        return exists && column < DEPTH ? AT(uint, 4, row + column) : 0;
    uint halves[8];
    UNROLLED (i, 8)
        halves[i] = exists && column + i < DEPTH ? row[column + i] : 0;
    return vload8(0, halves).even | vload8(0, halves).odd << 16;
}

/* Without asynchronous copies, a tile waits in registers while the one before it is multiplied. */
struct copy {
    uint4 vectors[KEY_COPIES][PANELS];
    local_address to;
};

INLINE void start_vector(uint4 *held, local_address to, __global const input *row, int column,
                         bool exists)
{
#if COPIES_AHEAD
    start_copy(to, row + column, exists && (DEPTH % PANEL_COLUMNS == 0 || column < DEPTH) ? 16 : 0);
#else
    *held = load_vector(row, column, exists);
#endif
}

/* Starts to fetch the tile of K or V from `key` on. */
INLINE void start_keys(struct copy *copy, local_address to, __global const input *keys, long stride,
                       int key, int end_key)
{
    __global const input *row = keys + (key + COPIED_ROW(0)) * stride;
    copy->to = to;
    UNROLLED (i, KEY_COPIES) {
        UNROLLED (panel, PANELS)
            if (TILE_KEYS % COPIED_ROWS == 0 || COPIED_ROW(i) < TILE_KEYS)
                start_vector(&copy->vectors[i][panel], to + copied_offset(i, panel, TILE_KEYS), row,
                             COPIED_COLUMN(panel), key + COPIED_ROW(i) < end_key);
        row += COPIED_ROWS * stride;
    }
    commit_copies();
}

INLINE void finish_keys(const struct copy *copy)
{
    UNROLLED (i, COPIES_AHEAD ? 0 : KEY_COPIES)
        UNROLLED (panel, PANELS)
            if (TILE_KEYS % COPIED_ROWS == 0 || COPIED_ROW(i) < TILE_KEYS)
                put_vector(copy->to + copied_offset(i, panel, TILE_KEYS), copy->vectors[i][panel]);
}

/* They arrive with the next tile that is started. */
INLINE void start_queries(local_address to, const struct call *call, const struct work *work)
{
    UNROLLED (i, (TILE_ROWS + COPIED_ROWS - 1) / COPIED_ROWS) {
        const bool exists = COPIED_ROW(i) < work->rows;
        __global const input *row =
            call->q +
            row_offset(call, &call->sizes->q, work, work->first_row + (exists ? COPIED_ROW(i) : 0));
        UNROLLED (panel, PANELS) {
            uint4 held;
            if (COPIED_ROW(i) < TILE_ROWS)
                start_vector(&held, to + copied_offset(i, panel, TILE_ROWS), row,
                             COPIED_COLUMN(panel), exists);
            if (COPIED_ROW(i) < TILE_ROWS && !COPIES_AHEAD)
                put_vector(to + copied_offset(i, panel, TILE_ROWS), held);
        }
    }
}

/* A warp's registers. */
struct warp {
    warp_fragment queries[ROW_BLOCKS][HOLDS_QUERIES ? DEPTH_BLOCKS : 1];
    block_sums sums[ROW_BLOCKS][SUM_BLOCKS], scores[ROW_BLOCKS][KEY_BLOCKS];
    struct rows rows[ROW_BLOCKS];
    int first_row, first_key, first_block; /* within the tile, the step and the depth */
};

INLINE void load_queries(struct warp *warp, local_address memory, int slice)
{
    UNROLLED (row, ROW_BLOCKS)
        load_fragment(warp->queries[row][HOLDS_QUERIES ? slice : 0],
                      memory + QUERIES_AT + slice / PANEL_BLOCKS * TILE_ROWS * PANEL_BYTES, SIDE_A,
                      ALONG_K, warp->first_row + 16 * row, slice % PANEL_BLOCKS, PANEL_BYTES);
}

INLINE void find_scores(struct warp *warp, local_address memory, local_address keys)
{
    UNROLLED (row, ROW_BLOCKS)
        EACH_SCORE (block, i)
            warp->scores[row][block][i] = 0;
    UNROLL_BLOCKS
    for (int at = 0; at < DEPTH_BLOCKS * KEY_BLOCKS; at++) {
        const int slice = at / KEY_BLOCKS, block = at % KEY_BLOCKS;
        warp_fragment k;
        if (!HOLDS_QUERIES && block == 0)
            load_queries(warp, memory, slice);
        load_fragment(k, keys + slice / PANEL_BLOCKS * TILE_KEYS * PANEL_BYTES, SIDE_B, ALONG_K,
                      warp->first_key + 16 * block, slice % PANEL_BLOCKS, PANEL_BYTES);
        UNROLLED (row, ROW_BLOCKS)
            multiply_block(warp->scores[row][block], warp->queries[row][HOLDS_QUERIES ? slice : 0],
                           k);
    }
}

INLINE void add_values(struct warp *warp, local_address values, __local uint *memory)
{
    UNROLL_BLOCKS
    for (int block = 0; block < KEY_BLOCKS; block++) {
        warp_fragment weights[ROW_BLOCKS], v;
        UNROLLED (row, ROW_BLOCKS)
            sums_to_fragment(weights[row], warp->scores[row][block], memory);
        UNROLL_BLOCKS
        for (int own = 0; own < SUM_BLOCKS; own++) {
            const uint at = min(warp->first_block + own, DEPTH_BLOCKS - 1);
            load_fragment(v, values + at / PANEL_BLOCKS * TILE_KEYS * PANEL_BYTES, SIDE_B,
                          ALONG_LINES, at % PANEL_BLOCKS * 16, warp->first_key / 16 + block,
                          PANEL_BYTES);
            UNROLLED (row, ROW_BLOCKS)
                multiply_block(warp->sums[row][own], weights[row], v);
        }
    }
    UNROLLED (i, ROW_BLOCKS * SUM_BLOCKS)
        compute_now(warp->sums[i / SUM_BLOCKS][i % SUM_BLOCKS][0]);
}

/* Each of the warps that shared the keys leaves its rows in local memory, as a slice would. */
INLINE void merge_warps(const struct warp *warp, __local float *merged, const struct call *call,
                        const struct work *work)
{
    UNROLLED (block, ROW_BLOCKS)
        UNROLLED (row, SUM_ROWS) {
            const int own = warp->first_row + 16 * block + row_in_block(row);
            __local float *to =
                merged + (warp->first_key / WARP_KEYS * TILE_ROWS + own) * MERGED_FLOATS;
            if (own >= work->rows)
                continue;
            UNROLLED (at, SUM_BLOCKS)
                UNROLLED (pair, BLOCK_SUMS / 2)
                    if (SUM_ROW_NUMBER(2 * pair) == row && warp->first_block + at < DEPTH_BLOCKS)
                        *(__local float2 *)(to + 16 * (warp->first_block + at) +
                                            sum_column(2 * pair)) =
                            vload2(pair, warp->sums[block][at]);
            if (sum_column(0) == 0 && warp->first_block == 0)
                *(__local float2 *)(to + 16 * DEPTH_BLOCKS) =
                    (float2)(warp->rows[block].largest[row], warp->rows[block].totals[row]);
        }
    sync_group();
#pragma unroll 1
    for (int i = get_local_id(0); i < work->rows * FOURS_IN_A_ROW; i += GROUP_SIZE) {
        const int row = i / FOURS_IN_A_ROW, column = i % FOURS_IN_A_ROW * 4;
        __local const float *from[KEY_WARPS];
        float largest = -INFINITY, total = 0;
        float4 sums = 0;
        UNROLLED (j, KEY_WARPS) {
            from[j] = merged + (j * TILE_ROWS + row) * MERGED_FLOATS;
            largest = fmax(largest, from[j][16 * DEPTH_BLOCKS]);
        }
        UNROLLED (j, KEY_WARPS) {
            const float weight = power_of_two((from[j][16 * DEPTH_BLOCKS] - BASE_OF(largest)) *
                                              call->sizes->to_log2);
            sums += weight * *(__local const float4 *)(from[j] + column);
            total += weight * from[j][16 * DEPTH_BLOCKS + 1];
        }
        const struct target target = target_of(call, work, work->first_row + row, largest, total);
        finish_four(&target, column, sums);
    }
}

INLINE void write_rows(struct warp *warp, const struct call *call, const struct work *work)
{
    UNROLL_EPILOGUE
    for (int at = 0; at < SUM_BLOCKS; at++)
        UNROLLED (block, ROW_BLOCKS) {
            const struct rows *rows = &warp->rows[block];
            UNROLLED (row, SUM_ROWS) {
                const struct target target = target_of(call, work, rows->numbers[row],
                                                       rows->largest[row], rows->totals[row]);
                if (warp->first_row + 16 * block + row_in_block(row) < work->rows)
                    finish_pairs(&target, warp->sums[block], row, warp->first_block + at, 1);
            }
            UNROLLED (next, SUM_BLOCKS - 1)
                UNROLLED (i, BLOCK_SUMS)
                    warp->sums[block][next][i] = warp->sums[block][next + 1][i];
        }
}

KERNEL
{
    __local uint4 bytes[LOCAL_BYTES / 16] __attribute__((aligned(128)));
    EXCHANGE_MEMORY(exchanged);
    const struct call call = THIS_CALL;
    if (!arguments.tiling.tiles) /* the tuner compiles by launching with no sizes and no buffers */
        return;
    const struct work work = work_at(&call, get_group_id(0), TILE_KEYS);
    const local_address memory = LOCAL_ADDRESS(bytes);
    __global const input *k = call.k + key_offset(&arguments.k, &work, 0);
    __global const input *v = call.v + key_offset(&arguments.v, &work, 0);
    struct copy copy;
    struct warp warp;
    warp.first_row = warp_id() % ROW_WARPS * WARP_ROWS;
    warp.first_key = warp_id() / ROW_WARPS % KEY_WARPS * WARP_KEYS;
    warp.first_block = warp_id() / (ROW_WARPS * KEY_WARPS) % COLUMN_WARPS * SUM_BLOCKS;

/* Of the tiles from K's at `key` on, the one that is `ahead` of that. */
#define START_TILE(stage, key, ahead)                                                              \
    start_keys(&copy, memory + (stage)*STAGE_BYTES, (ahead) % 2 ? v : k,                           \
               (ahead) % 2 ? arguments.v.row : arguments.k.row, (key) + (ahead) / 2 * TILE_KEYS,   \
               work.end_key)

    start_queries(memory + QUERIES_AT, &call, &work);
    UNROLLED (stage, STAGES - 1) {
        START_TILE(stage, work.first_key, stage);
        finish_keys(&copy);
    }
    await_copies(STAGES - 2);
    sync_group();
    UNROLL_BLOCKS
    for (int slice = 0; HOLDS_QUERIES && slice < DEPTH_BLOCKS; slice++)
        load_queries(&warp, memory, slice);
    UNROLLED (row, ROW_BLOCKS) {
        warp.rows[row] = start_rows(&call, &work, warp.first_row + 16 * row);
        UNROLLED (i, SUM_BLOCKS * BLOCK_SUMS)
            warp.sums[row][i / BLOCK_SUMS][i % BLOCK_SUMS] = 0;
    }
    uint stage = 0, free_stage = STAGES - 1;
#pragma unroll 1
    for (int key = work.first_key; key < work.end_key; key += TILE_KEYS) {
        await_copies(STAGES - 2);
        sync_group();
        START_TILE(free_stage, key, STAGES - 1);
        find_scores(&warp, memory, memory + stage * STAGE_BYTES);
        UNROLLED (row, ROW_BLOCKS) {
            float shrinks[SUM_ROWS];
            find_logits(warp.scores[row], &call, &work, &warp.rows[row], key + warp.first_key, 0,
                        work.end_key);
            find_weights(warp.scores[row], &warp.rows[row], shrinks, arguments.to_log2, exchanged);
            shrink_sums(warp.sums[row], shrinks);
        }
        finish_keys(&copy);
        free_stage = stage, stage = stage + 1 < STAGES ? stage + 1 : 0;

        await_copies(STAGES - 2);
        sync_group();
        START_TILE(free_stage, key, STAGES);
        add_values(&warp, memory + stage * STAGE_BYTES, exchanged);
        finish_keys(&copy);
        free_stage = stage, stage = stage + 1 < STAGES ? stage + 1 : 0;
    }
    UNROLLED (block, ROW_BLOCKS)
        UNROLLED (row, SUM_ROWS)
            warp.rows[block].totals[row] = row_total(warp.rows[block].totals[row], exchanged);
    await_copies(0);
    sync_group();
    if (KEY_WARPS > 1)
        merge_warps(&warp, (__local float *)bytes, &call, &work);
    else
        write_rows(&warp, &call, &work);
    join_keys(&call, &work, (__local int *)bytes);
}
