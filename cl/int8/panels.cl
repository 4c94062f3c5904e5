/* Many rows. The lanes of a vector are rows of A, and each four weights are spread over all lanes.
 * So a run needs no sum across a vector, and its scale costs one instruction for all those rows. */

#define VECTORS (ROWS / LANES)
#define BLOCK_RUNS (BLOCK / RUN)

typedef VECTOR(float, LANES) lane_floats;

/* Of ROWS rows. */
struct panel_run {
    lane_words codes[RUN / 4][VECTORS];
    lane_floats scales[VECTORS], totals[VECTORS];
};

/* Of COLUMNS lines. A weight is its code times the scale, plus the offset. */
struct decoded_run {
    uint codes[COLUMNS][RUN / 4];
    float scales[COLUMNS], offsets[COLUMNS];
};

/* The last panel repeats the last row. */
OUTLINE void round_rows(__global uchar *scratch, const struct call *call, int batch, int first,
                        int rows)
{
    __global struct rounded_block *block =
        (__global struct rounded_block *)(scratch + call->sizes->shares.decoded_at);
    __global struct panel_run *to = (__global struct panel_run *)scratch;
    for (int panel = 0; panel < rows; panel += ROWS)
        for (int k = 0; k < call->sizes->k; k += BLOCK, to += BLOCK_RUNS)
#pragma nounroll
            for (int row = 0; row < ROWS; row++) {
                const struct line line = line_at(call, SIDE_A, batch, first + panel + row);
                if (panel + row < rows)
                    round_block(block, call, &line, k);
                for (int run = 0; run < BLOCK_RUNS; run++) {
                    const int total = block->sums[run * RUN / 16] +
                                      (RUN > 16 ? block->sums[run * RUN / 16 + 1] : 0);
#pragma unroll
                    for (int i = 0; i < RUN / 4; i++)
                        ((__global uint *)to[run].codes[i])[row] =
                            WORD_AT(block->codes + run * RUN + 4 * i);
                    ((__global float *)to[run].scales)[row] = block->scale;
                    ((__global float *)to[run].totals)[row] = block->scale * total;
                }
            }
}

OUTLINE void decode_line(__global struct decoded_run *to, int column, __global const uchar *line,
                         int blocks)
{
    for (int number = 0; number < blocks; number++, line += FORMAT.block_bytes, to += BLOCK_RUNS) {
        const float2 factors = coefficients_from(line, 1, 1);
        const short16 scales = BLOCK > 32 ? integers_of(line, false) : (short16)1;
        const short16 mins = BLOCK > 32 && FORMAT.min_sign ? integers_of(line, true) : (short16)1;
        prefetch_ahead(line);
#pragma unroll
        for (int k = 0; k < BLOCK; k += RUN) {
            const uint8 codes = codes_at(line, k / 32 * 32) ^ (FLIPS_SIGNS ? 0x80808080U : 0);
            const float scale = factors.x * scales[k / 16];
            __global struct decoded_run *run = to + k / RUN;
            if (RUN == 32)
                vstore8(codes, 0, run->codes[column]);
            else
                vstore4(k % 32 ? codes.hi : codes.lo, 0, run->codes[column]);
            run->scales[column] = scale;
            if (FORMAT.min_sign)
                run->offsets[column] = factors.y * mins[k / 16];
            else
                run->offsets[column] = scale * (FLIPS_SIGNS ? -128 : -FORMAT.code.centre);
        }
    }
}

OUTLINE void multiply_panel(lane_floats (*totals)[VECTORS], __global const struct panel_run *a,
                            __global const struct decoded_run *b, int runs)
{
    const int depth = dots_in_a_sum(FORMAT.code.low.bits + FORMAT.code.high.bits, IS_SIGNED);
    lane_floats sums[COLUMNS][VECTORS] = {{0}};
    for (int run = 0; run < runs; run++, a++, b++) {
        lane_words partial[COLUMNS][VECTORS] = {{0}}, products[COLUMNS][VECTORS] = {{0}};
#pragma unroll
        for (int i = 0; i < RUN / 4; i++)
#pragma unroll
            for (int at = 0; at < COLUMNS * VECTORS; at++) {
                const int column = at / VECTORS, vector = at % VECTORS;
                lane_words *own = &partial[column][vector];
                *own = add_dots(*own, b->codes[column][i], a->codes[i][vector], IS_SIGNED);
                if ((i + 1) % depth == 0 || i + 1 == RUN / 4)
                    products[column][vector] += widened(*own), *own = 0;
            }
#pragma unroll
        for (int at = 0; at < COLUMNS * VECTORS; at++) {
            const int column = at / VECTORS, vector = at % VECTORS;
            sums[column][vector] += CONVERT(float, LANES, products[column][vector]) *
                                    (a->scales[vector] * b->scales[column]);
            if (FORMAT.min_sign || FORMAT.code.centre || FLIPS_SIGNS)
                sums[column][vector] += a->totals[vector] * b->offsets[column];
        }
    }
#pragma unroll
    for (int at = 0; at < COLUMNS * VECTORS; at++)
        totals[at / VECTORS][at % VECTORS] = sums[at / VECTORS][at % VECTORS];
}

INLINE void multiply_tile(const struct call *call, const struct tile *tile, __global uchar *scratch,
                          int rows, int first, int end)
{
    const struct int8_arguments *own = &call->sizes->shares;
    const int runs = call->sizes->k / RUN;
    __global struct decoded_run *decoded =
        (__global struct decoded_run *)(scratch + own->decoded_at);
    for (int column = first; column < end; column += COLUMNS) {
#pragma nounroll
        for (int j = 0; j < COLUMNS; j++)
            decode_line(decoded, j,
                        line_at(call, SIDE_B, tile->batch, min(column + j, end - 1)).start,
                        runs / BLOCK_RUNS);
        for (int row = 0; row < rows; row += ROWS) {
            lane_floats totals[COLUMNS][VECTORS];
            multiply_panel(totals, (__global struct panel_run *)scratch + (long)row / ROWS * runs,
                           decoded, runs);
#pragma nounroll
            for (int i = 0; i < min(rows - row, ROWS); i++)
#pragma nounroll
                for (int j = 0; j < min(end - column, COLUMNS); j++)
                    write_vector(call, ((const float *)totals[j])[i], tile->out_batch,
                                 tile->m * own->tile_rows + row + i, column + j, reads_c(call));
        }
    }
}
