/* A stage with mma.sync. A warp decodes a CHUNK of k, and then takes A's rows eight at a time. */

#define CHUNK (SCALING == SCALED_SUMS ? LARGER(RUN, 32) : 32)
#define CHUNK_RUNS LARGER(CHUNK / RUN, 1)
#define RUN_SLICES (CHUNK / 16 / CHUNK_RUNS)

typedef uint run_fragments[STRIPS][RUN_SLICES][4];

INLINE void add_run(strip_sums *sums, int set, run_fragments weights, const uint *a,
                    const struct coefficients *run)
{
#pragma unroll
    for (int strip = 0; strip < STRIPS; strip++) {
        float products[4] = {0}, *own = sums[strip] + 4 * set;
#pragma unroll
        for (int slice = 0; slice < RUN_SLICES; slice++)
            add_product(SCALING == SCALED_SUMS ? products : own, weights[strip][slice],
                        a + 2 * slice);
#pragma unroll
        for (int i = 0; i < 4 * (SCALING == SCALED_SUMS); i++)
            own[i] = fma(products[i], run[2 * strip + i / 2].scale, own[i]);
    }
}

INLINE void multiply_stage(strip_sums *sums, const struct step *step, uint stage, int first)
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
}

#if SHARES_RUN_SUMS
INLINE void add_tf32_product(float *sums, const uint *a, const uint *b)
{
    PTX("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32"
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

/* Tensor cores truncate as they add, so they get no long sums. */
INLINE void add_mins(strip_sums *sums, const struct step *step, const struct ring *ring)
{
    /* Or the compiler would put off all scaling until after the wait, and spill the products. */
#pragma unroll
    for (int i = 0; i < STRIPS * TILE_M / 2; i++)
        PTX("" : "+f"(sums[i % STRIPS][i / STRIPS]));
    await_run_sums(ring);
#pragma unroll
    for (int i = 0; i < MIN_SLICES * TILE_M / 8; i++) {
        const int slice = i / (TILE_M / 8), set = i % (TILE_M / 8);
        const uint own = run_sums_at(0, lane_id() / 16, lane_id() / 8 % 2 * 4, lane_id() % 8);
        uint run_sums[4], mins[2][4];
        load_matrices(run_sums, run_sums_at(slot_at(ring), 0, 8 * slice, 8 * set) - WEIGHTS_BYTES,
                      &own, false);
#pragma unroll
        for (int strip = 0; strip < STRIPS; strip++) {
            float products[4] = {0};
            split_mins(mins, step, strip, slice);
#pragma unroll
            for (int product = 0; product < 3; product++)
                add_tf32_product(products, mins[product == 1], run_sums + 2 * (product == 0));
#pragma unroll
            for (int j = 0; j < 4; j++)
                sums[strip][4 * set + j] += products[j];
        }
    }
}
#else
#define add_mins(sums, step, ring)
#endif

INLINE void multiply(strip_sums *sums, struct reader *reader)
{
#pragma unroll 1
    for (bool goes_on = true; goes_on;)
#pragma unroll
        for (int part = 0; part < PARTS; part++) {
            enter_stage(reader, part);
            sum_runs(reader->ring, reader->warp, part);
            multiply_stage(sums, &reader->step, stage_at(reader->ring), part * TILE_K);
            if (part == PARTS - 1)
                add_mins(sums, &reader->step, reader->ring);
            free_stage(reader);
            goes_on = leave_stage(reader, part);
        }
}
