/* Attention for any GPU, in f32. A work-group has TILE_ROWS rows, and takes TILE_KEYS keys in a
 * step. Q, K and V pass through local memory a chunk of the depth at a time, so its size does not
 * depend on the depth. LANES work-items share a strip of ITEM_ROWS rows: each has every LANES-th
 * key of the scores, and four columns of each chunk of the sums. */

enum {
    CHUNK = 4 * LANES,
    CHUNKS = (DEPTH + CHUNK - 1) / CHUNK,
    STRIPS = TILE_ROWS / ITEM_ROWS,
    ITEM_KEYS = TILE_KEYS / LANES,
};

/* Rows are one vector longer than they need be, so that adjacent ones start in different banks. */
struct staged {
    float4 q[TILE_ROWS][LANES + 1], keys[TILE_KEYS][LANES + 1];
    float4 weights[TILE_ROWS][TILE_KEYS / 4 + 1];
    float of_lanes[TILE_ROWS][LANES];
    int is_last;
};

#define LANE ((int)get_local_id(0) % LANES)
#define STRIP ((int)get_local_id(0) / LANES)
#define OWN_ROW(i) (STRIP + (i)*STRIPS)
#define sync_group() barrier(CLK_LOCAL_MEM_FENCE)

/* Of K or V. What lies past the keys may be NaN, so it is not read. */
INLINE void stage_keys(__local struct staged *staged, __global const input *first, long stride,
                       int count, int chunk)
{
    UNROLLED (i, (TILE_KEYS + STRIPS - 1) / STRIPS) {
        const int key = OWN_ROW(i);
        if (TILE_KEYS % STRIPS == 0 || key < TILE_KEYS)
            staged->keys[key][LANE] =
                key < count ? load_four(first + key * stride, chunk * CHUNK + 4 * LANE) : 0;
    }
}

INLINE void add_scores(float scores[ITEM_ROWS][ITEM_KEYS], __local const struct staged *staged)
{
    UNROLLED (at, LANES) {
        float4 q[ITEM_ROWS];
        UNROLLED (i, ITEM_ROWS)
            q[i] = staged->q[OWN_ROW(i)][at];
        UNROLLED (j, ITEM_KEYS) {
            const float4 k = staged->keys[LANE + j * LANES][at];
            UNROLLED (i, ITEM_ROWS)
                scores[i][j] =
                    ADD(q[i].w, k.w,
                        ADD(q[i].z, k.z, ADD(q[i].y, k.y, ADD(q[i].x, k.x, scores[i][j]))));
        }
    }
}

INLINE void add_values(float4 sums[ITEM_ROWS], __local const struct staged *staged)
{
#pragma unroll 4
    for (int at = 0; at < TILE_KEYS / 4; at++) {
        float4 v[4];
        UNROLLED (j, 4)
            v[j] = staged->keys[4 * at + j][LANE];
        UNROLLED (i, ITEM_ROWS) {
            const float4 p = staged->weights[OWN_ROW(i)][at];
            sums[i] =
                ADD(p.wwww, v[3], ADD(p.zzzz, v[2], ADD(p.yyyy, v[1], ADD(p.xxxx, v[0], sums[i]))));
        }
    }
}

/* Rows past the tile's last repeat it. */
INLINE int matrix_row(const struct work *work, int i)
{
    return work->first_row + min(OWN_ROW(i), work->rows - 1);
}

/* Turns scores into logits, and publishes the work-item's largest of each row. */
INLINE void find_logits(float scores[ITEM_ROWS][ITEM_KEYS], __local struct staged *staged,
                        const struct call *call, const struct work *work, int first_key)
{
    UNROLLED (i, ITEM_ROWS) {
        const int end = visible_end(call, work, matrix_row(work, i));
        __global const mask_element *mask = mask_row(call, work, matrix_row(work, i));
        float largest = -INFINITY;
        UNROLLED (j, ITEM_KEYS) {
            const int key = first_key + LANE + j * LANES;
            scores[i][j] =
                key < end ? masked(scores[i][j] * call->sizes->scale, mask, key) : -INFINITY;
            largest = fmax(largest, scores[i][j]);
        }
        staged->of_lanes[OWN_ROW(i)][LANE] = largest;
    }
}

KERNEL
{
    __local struct staged staged;
    const struct call call = THIS_CALL;
    if (!arguments.tiling.tiles) /* the tuner compiles by launching with no sizes and no buffers */
        return;
    const struct work work = work_at(&call, get_group_id(0), TILE_KEYS);
    __global const input *q[ITEM_ROWS];
    float4 sums[CHUNKS][ITEM_ROWS];
    float largest[ITEM_ROWS], totals[ITEM_ROWS]; /* a total is of the work-item's own keys */
    UNROLLED (i, ITEM_ROWS) {
        q[i] = call.q + row_offset(&call, &arguments.q, &work, matrix_row(&work, i));
        largest[i] = -INFINITY;
        totals[i] = 0;
        UNROLLED (chunk, CHUNKS)
            sums[chunk][i] = 0;
    }
    for (int key = work.first_key; key < work.end_key; key += TILE_KEYS) {
        float scores[ITEM_ROWS][ITEM_KEYS] = {{0}};
#pragma unroll 1
        for (int chunk = 0; chunk < CHUNKS; chunk++) {
            sync_group();
            UNROLLED (i, ITEM_ROWS)
                staged.q[OWN_ROW(i)][LANE] = load_four(q[i], chunk * CHUNK + 4 * LANE);
            stage_keys(&staged, call.k + key_offset(&arguments.k, &work, key), arguments.k.row,
                       work.end_key - key, chunk);
            sync_group();
            add_scores(scores, &staged);
        }
        find_logits(scores, &staged, &call, &work, key);
        sync_group();
        UNROLLED (i, ITEM_ROWS) {
            const float before = largest[i];
            UNROLLED (lane, LANES)
                largest[i] = fmax(largest[i], staged.of_lanes[OWN_ROW(i)][lane]);
            const float base = BASE_OF(largest[i]),
                        shrink = exp2((before - base) * arguments.to_log2);
            totals[i] *= shrink;
            UNROLLED (chunk, CHUNKS)
                sums[chunk][i] *= shrink;
            UNROLLED (j, ITEM_KEYS) {
                const float weight = exp2((scores[i][j] - base) * arguments.to_log2);
                ((__local float *)staged.weights[OWN_ROW(i)])[LANE + j * LANES] = weight;
                totals[i] += weight;
            }
        }
        /* The sums move up to one copy of the loop's code, and are back in place after it. */
#pragma unroll 1
        for (int chunk = 0; chunk < CHUNKS; chunk++) {
            sync_group();
            stage_keys(&staged, call.v + key_offset(&arguments.v, &work, key), arguments.v.row,
                       work.end_key - key, chunk);
            sync_group();
            add_values(sums[0], &staged);
            UNROLLED (i, ITEM_ROWS) {
                const float4 done = sums[0][i];
                UNROLLED (later, CHUNKS - 1)
                    sums[later][i] = sums[later + 1][i];
                sums[CHUNKS - 1][i] = done;
            }
        }
    }
    UNROLLED (i, ITEM_ROWS)
        staged.of_lanes[OWN_ROW(i)][LANE] = totals[i];
    sync_group();
    UNROLLED (i, ITEM_ROWS) {
        float total = 0;
        UNROLLED (lane, LANES)
            total += staged.of_lanes[OWN_ROW(i)][lane];
        const struct target target =
            target_of(&call, &work, matrix_row(&work, i), largest[i], total);
        UNROLLED (chunk, CHUNKS)
            if (OWN_ROW(i) < work.rows && chunk * CHUNK + 4 * LANE < DEPTH)
                finish_four(&target, chunk * CHUNK + 4 * LANE, sums[chunk][i]);
    }
    join_keys(&call, &work, &staged.is_last);
}
