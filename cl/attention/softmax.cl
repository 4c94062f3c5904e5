/* The online softmax on the sums of a matrix unit (units/slot.cl): a warp has 16 rows of scores, in
 * KEY_BLOCKS blocks of 16 keys. */

#define KEY_BLOCKS (WARP_KEYS / 16)
#define DEPTH_BLOCKS ((DEPTH + 15) / 16)
#define SUM_BLOCKS ((DEPTH_BLOCKS + COLUMN_WARPS - 1) / COLUMN_WARPS) /* of one warp */

/* Rows of Q, K and V lie in local memory in panels of so many bytes, which are swizzled. */
#define PANEL_BYTES (2 * PANEL_COLUMNS)
#define PANEL_BLOCKS (PANEL_COLUMNS / 16)
#define PANELS ((DEPTH + PANEL_COLUMNS - 1) / PANEL_COLUMNS)

#define EACH_SCORE(block, i)                                                                       \
    UNROLLED (block, KEY_BLOCKS)                                                                   \
        UNROLLED (i, BLOCK_SUMS)

/* A lane's rows. A total is of the lane's own keys. */
struct rows {
    int numbers[SUM_ROWS]; /* in the matrix; those past the tile's last repeat it */
    int least_end;         /* of the keys that the warp's rows see */
    float largest[SUM_ROWS], totals[SUM_ROWS];
};

INLINE int row_in_block(int row)
{
    return own_block_row() + row * (16 / SUM_ROWS);
}

INLINE struct rows start_rows(const struct call *call, const struct work *work, int first)
{
    struct rows rows = {.least_end = visible_end(call, work, work->first_row + first)};
    UNROLLED (row, SUM_ROWS) {
        rows.numbers[row] = work->first_row + min(first + row_in_block(row), work->rows - 1);
        rows.largest[row] = -INFINITY;
        rows.totals[row] = 0;
    }
    return rows;
}

/* A score's key, counted from that of the lane's first. It is a constant. */
INLINE int key_of(int block, int i)
{
    return 16 * block + (int)(sum_column(i) - sum_column(0));
}

/* With constant flags. Keys that do not exist read the entry of one that does. */
INLINE void apply_mask(block_sums *scores, const struct call *call, const struct work *work,
                       const struct rows *rows, int own_key, bool all_exist, bool shares_mask)
{
    __global const mask_element *masks[SUM_ROWS];
    UNROLLED (row, SUM_ROWS)
        masks[row] =
            mask_row(call, work, rows->numbers[shares_mask ? 0 : row]) + (all_exist ? own_key : 0);
    EACH_SCORE (block, i) {
        const int key =
            all_exist ? key_of(block, i) : clamp(own_key + key_of(block, i), 0, work->keys - 1);
        scores[block][i] =
            masked(scores[block][i] * call->sizes->scale, masks[SUM_ROW_NUMBER(i)], key);
    }
}

/* Of the keys from `first_key` on, only those from `low` up to `high` count. */
INLINE void find_logits(block_sums *scores, const struct call *call, const struct work *work,
                        const struct rows *rows, int first_key, int low, int high)
{
    const int own_key = first_key + sum_column(0);
    if (MASK && first_key >= 0 && first_key + WARP_KEYS <= work->keys) {
        if (SUM_ROWS > 1 && rows_share_mask(call))
            apply_mask(scores, call, work, rows, own_key, true, true);
        else
            apply_mask(scores, call, work, rows, own_key, true, false);
    } else if (MASK ? work->keys > 0 : call->sizes->scale != 1) {
        apply_mask(scores, call, work, rows, own_key, false, false);
    }
    if (first_key + WARP_KEYS > min(high, rows->least_end)) {
        int ends[SUM_ROWS];
        UNROLLED (row, SUM_ROWS)
            ends[row] = min(high, max(visible_end(call, work, rows->numbers[row]), 0)) - own_key;
        EACH_SCORE (block, i)
            scores[block][i] =
                key_of(block, i) < ends[SUM_ROW_NUMBER(i)] ? scores[block][i] : -INFINITY;
    }
    if (first_key < low)
        EACH_SCORE (block, i)
            scores[block][i] = key_of(block, i) < low - own_key ? -INFINITY : scores[block][i];
}

INLINE float power_of_two(float x)
{
#ifdef APPROXIMATE
    APPROXIMATE("ex2", x);
    return x;
#else
    return exp2(x);
#endif
}

/* Turns logits into weights, and gives the factors by which the rows' earlier sums shrink. */
INLINE void find_weights(block_sums *scores, struct rows *rows, float *shrinks, float to_log2,
                         __local uint *memory)
{
    float largest[SUM_ROWS][2], shifts[SUM_ROWS], totals[SUM_ROWS][2];
    bool is_huge = false;
    UNROLLED (row, SUM_ROWS)
        largest[row][0] = largest[row][1] = rows->largest[row];
    EACH_SCORE (block, i)
        largest[SUM_ROW_NUMBER(i)][i % 2] =
            fmax(largest[SUM_ROW_NUMBER(i)][i % 2], scores[block][i]);
    UNROLLED (row, SUM_ROWS) {
        const float before = rows->largest[row];
        rows->largest[row] = row_maximum(fmax(largest[row][0], largest[row][1]), memory);
        shrinks[row] = power_of_two((before - BASE_OF(rows->largest[row])) * to_log2);
        shifts[row] = -BASE_OF(rows->largest[row]) * to_log2;
        is_huge |= fabs(shifts[row]) > 0x1p14F;
        totals[row][0] = rows->totals[row] * shrinks[row];
    }
    /* A rounded shift saves an instruction for each score, but a huge one is too far off. */
    if (is_huge) {
        EACH_SCORE (block, i)
            scores[block][i] -= BASE_OF(rows->largest[SUM_ROW_NUMBER(i)]);
        UNROLLED (row, SUM_ROWS)
            shifts[row] = 0;
    }
    UNROLLED (row, SUM_ROWS)
        totals[row][1] = -0.0F;
    EACH_SCORE (block, i) {
        scores[block][i] = power_of_two(ADD(scores[block][i], to_log2, shifts[SUM_ROW_NUMBER(i)]));
        totals[SUM_ROW_NUMBER(i)][i % 2] += scores[block][i];
    }
    UNROLLED (row, SUM_ROWS)
        rows->totals[row] = totals[row][0] + totals[row][1];
}

INLINE void shrink_sums(block_sums *sums, const float *shrinks)
{
    UNROLLED (block, SUM_BLOCKS)
        UNROLLED (i, BLOCK_SUMS)
            sums[block][i] *= shrinks[SUM_ROW_NUMBER(i)];
}

/* Writes the lane's sums of one of its rows in so many `blocks`, two columns at a time. */
INLINE void finish_pairs(const struct target *target, const block_sums *sums, int row,
                         int first_block, int blocks)
{
    UNROLLED (block, blocks)
        UNROLLED (pair, BLOCK_SUMS / 2)
            if (SUM_ROW_NUMBER(2 * pair) == row)
                finish_two(target, 16 * (first_block + block) + sum_column(2 * pair),
                           vload2(pair, sums[block]));
}
