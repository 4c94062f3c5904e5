/* A stage with mma.sync. A warp decodes a CHUNK of k, and then takes A's rows eight at a time. */

#define CHUNK (SCALING == SCALED_SUMS ? LARGER(RUN, 32) : 32)
#define CHUNK_RUNS LARGER(CHUNK / RUN, 1)
#define RUN_SLICES (CHUNK / 16 / CHUNK_RUNS)

typedef uint run_fragments[STRIPS][RUN_SLICES][4];

INLINE void add_run(strip_sums *sums, int set, run_fragments weights, const uint *a,
                    const struct coefficients *run)
{
    const uint ones[4] = {ONES, ONES, ONES, ONES};
    float totals[4] = {0};
#pragma unroll
    for (int slice = 0; slice < RUN_SLICES * ADDS_MINS; slice++)
        add_product(totals, ones, a + 2 * slice);
#pragma unroll
    for (int strip = 0; strip < STRIPS; strip++) {
        float products[4] = {0}, *own = sums[strip] + 4 * set;
#pragma unroll
        for (int slice = 0; slice < RUN_SLICES; slice++)
            add_product(SCALING == SCALED_SUMS ? products : own, weights[strip][slice],
                        a + 2 * slice);
#pragma unroll
        for (int i = 0; i < 4 * (SCALING == SCALED_SUMS); i++) {
            own[i] = fma(products[i], run[2 * strip + i / 2].scale, own[i]);
            if (ADDS_MINS)
                own[i] = fma(totals[i], run[2 * strip + i / 2].min, own[i]);
        }
    }
}

INLINE void multiply_stage(strip_sums *sums, struct in_flight *in_flight, const struct step *step,
                           uint stage, uint frees, int first)
{
    struct coefficients runs[CHUNK_RUNS][LINES];
#pragma unroll
    for (int k = 0; k < TILE_K; k += CHUNK) {
        run_fragments weights[CHUNK_RUNS];
#pragma unroll
        for (int slice = 0; slice < CHUNK / 16; slice++) {
            const int run = slice / RUN_SLICES, at = first + k + 16 * slice;
            if (at % RUN == 0)
                share_run(runs[run], step, at);
#pragma unroll
            for (int strip = 0; strip < STRIPS; strip++)
                decode_slice(weights[run][strip][slice % RUN_SLICES], step, runs[run], strip, at);
        }
#pragma unroll
        for (int set = 0; set < TILE_M / 8; set++) {
            uint a[CHUNK / 8];
#pragma unroll
            for (int i = 0; i < CHUNK; i += 32) {
                const uint own = swizzle(lane_id() % 8, (k + i) % 64 * 2 + lane_id() / 8 * 16, 128);
                load_matrices(a + i / 8, stage + k / 64 * PANEL_BYTES + set * 8 * 128, &own, false);
            }
#pragma unroll
            for (int run = 0; run < CHUNK_RUNS; run++)
                add_run(sums, set, weights[run], a + 2 * RUN_SLICES * run, runs[run]);
        }
    }
    release(frees);
}

#define finish_sums(sums, in_flight)
