/* A single row of A, with mma.sync. The instruction's eight columns hold eight different runs of
 * the row. Only one of them counts in each product, and that is a column of the lane that has the
 * run's scale. So nothing is exchanged until the end. */

#define RUN_OF(column) ((column) / 2 + (column) % 2 * 4)

/* Runs of 16 are twice as many, and the later ones follow in a[2] and a[3]. */
INLINE void load_row(uint *a, uint stage)
{
    const uint apart = RUN == 16 ? STEP / 2 : 16;
#pragma unroll
    for (int i = 0; i < 2 * TAKES_OWN_WORD; i++) {
        const uint k = RUN_OF(own_row()) * RUN + lane_id() % 4 * 4 + i * apart;
        const uint2 words = *(__local const uint2 *)(size_t)(stage + 2 * k);
        a[2 * i] = permute(words.x, words.y, 0x5410);
        a[2 * i + 1] = permute(words.x, words.y, 0x7632);
    }
    const uint own =
        2 * (RUN_OF(lane_id() % 8) * RUN + lane_id() / 8 % 2 * 8 + lane_id() / 16 * apart);
    if (!TAKES_OWN_WORD)
        load_matrices(a, stage, &own, false);
}

INLINE void multiply_step(strip_sums *sums, const struct step *step, uint stage)
{
    const uint slices = RUN / 16, ones[4] = {ONES, ONES, ONES, ONES};
    uint a[4];
    load_row(a, stage);
#pragma unroll
    for (int number = 0; number < RUNS; number++) {
        const int own = number / 4;
        struct coefficients run[LINES];
        share_run(run, step, number * RUN);
#pragma unroll
        for (int strip = 0; strip < STRIPS; strip++) {
            float products[4] = {0};
#pragma unroll
            for (int slice = 0; slice < slices; slice++) {
                uint weights[4];
                decode_slice(weights, step, run, strip, number * RUN + 16 * slice);
                add_product(products, weights, a + 2 * (slice + number / 8));
            }
#pragma unroll
            for (int i = 0; i < 2; i++)
                if (lane_id() % 4 == number % 4)
                    sums[strip][2 * i] =
                        fma(products[2 * i + own % 2],
                            SCALING == NO_SCALES ? 1 : step->own[2 * strip + i][own].scale,
                            sums[strip][2 * i]);
        }
    }
#pragma unroll
    for (int own = 0; own < OWN_RUNS * HAS_MIN; own += 2) {
        float totals[4] = {0};
#pragma unroll
        for (int slice = 0; slice < slices; slice++)
            add_product(totals, ones, a + 2 * slice + own);
#pragma unroll
        for (int i = 0; i < 2 * LINES; i++)
            sums[i / 4][i % 4] =
                fma(totals[i % 2], step->own[i / 2][own + i % 2].min, sums[i / 4][i % 4]);
    }
}

INLINE void multiply(strip_sums *sums, struct reader *reader)
{
#pragma unroll 1
    do {
        enter_stage(reader, 0);
        multiply_step(sums, &reader->step, stage_at(reader->ring));
        free_stage(reader);
    } while (leave_stage(reader, 0));
#pragma unroll
    for (int j = 0; j < LINES; j++) {
        float *sum = &sums[j / 2][j % 2 * 2];
        *sum += sum[1];
        *sum += as_float(from_lane(as_uint(*sum), lane_id() ^ 1));
        *sum += as_float(from_lane(as_uint(*sum), lane_id() ^ 2));
    }
}
