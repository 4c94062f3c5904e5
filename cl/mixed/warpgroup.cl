/* The main loop with wgmma, whose first operand is the weights in registers, and whose second is
 * A's rows in local memory. The next CHUNK of k is decoded while one is multiplied, also across
 * stages and steps. The mins are further chunks after a step's last. */

#define CHUNK (SCALES_SUMS ? SMALLER(TERM_K, 32) : 32)
#define STEP_AND_MINS (STEP + MIN_SLICES * CHUNK)

/* A term is the products that one scale multiplies. With room for two sets of them, the tensor
 * cores have one while the other is scaled. */
#define TERM_K (SCALING == SCALED_SUMS ? RUN : STEP)
#define TERMS (STEP / TERM_K + SHARES_RUN_SUMS)
#define PRODUCT_SETS (1 + TWO_SETS)

typedef uint strip_chunk[CHUNK / 16][4];

/* The names of the sums follow three operands, so the weights come as two. */
#define START_PRODUCT(form, adds, options)                                                         \
    PTX(SM_90A("{.reg .b32 w<4>; mov.b64 {w0, w1}, %0; mov.b64 {w2, w3}, %1;"                      \
               "wgmma.mma_async.sync.aligned.m64n" STRING(TILE_M) form                             \
               " {" JOIN(NAMES_, TILE_M) "}, {w0, w1, w2, w3}, %2, " adds options ";}")            \
        : "+l"(low), "+l"(high), "+l"(rows), JOIN(SUMS_, TILE_M)(sums))
#define DEFINE_START(name, form, options)                                                          \
    INLINE void name(float *sums, const uint *weights, ulong rows, bool adds)                      \
    {                                                                                              \
        ulong low = as_ulong(vload2(0, weights)), high = as_ulong(vload2(1, weights));             \
        if (adds)                                                                                  \
            START_PRODUCT(form, "1", options);                                                     \
        else                                                                                       \
            START_PRODUCT(form, "0", options);                                                     \
    }
DEFINE_START(start_slice, "k16.f32" PTX_TYPE(A_TYPE) PTX_TYPE(A_TYPE), ", 1, 1, 0")
DEFINE_START(start_tf32_slice, "k8.f32.tf32.tf32", ", 1, 1")

/* Keeps the compiler from moving sums past this point: it cannot see products in flight. */
INLINE void pin_strips(strip_sums *sums)
{
#pragma unroll
    for (int strip = 0; strip < STRIPS; strip++)
        PTX("" : JOIN(SUMS_, TILE_M)(sums[strip])::"memory");
}

INLINE void decode_chunk(strip_chunk *weights, struct coefficients *run, const struct step *step,
                         int k)
{
#pragma unroll
    for (int slice = 0; slice < CHUNK / 16; slice++) {
        if (k < STEP && (k + 16 * slice) % RUN == 0)
            share_run(run, step, k + 16 * slice);
#pragma unroll
        for (int strip = 0; strip < STRIPS; strip++) {
            uint *fragment = weights[strip][slice];
            if (k < STEP)
                decode_slice(fragment, step, run, strip, k + 16 * slice);
#if SHARES_RUN_SUMS
            else if (slice == 0)
                split_mins(weights[strip], step, strip, (k - STEP) / CHUNK);
#endif
            PTX("" : "+r"(fragment[0]), "+r"(fragment[1]), "+r"(fragment[2]), "+r"(fragment[3]));
        }
    }
}

#if SHARES_RUN_SUMS
INLINE void start_mins(strip_sums *sums, strip_chunk *mins, uint slot, int slice)
{
#pragma unroll
    for (int i = 0; i < 3 * STRIPS; i++) {
        const int product = i / STRIPS, between_runs = TILE_M, between_eight_rows = 8;
        const uint from = run_sums_at(slot, product == 0, 8 * slice, 0);
        start_tf32_slice(sums[i % STRIPS], mins[i % STRIPS][product == 1],
                         upsample((uint)between_eight_rows, from / 16 + (between_runs << 16)),
                         slice || product);
    }
}
#else
#define start_mins(sums, mins, slot, slice)
#define await_run_sums(ring)
#endif

INLINE void start_chunk(strip_sums *sums, strip_chunk *weights, const struct ring *ring, int first)
{
    if (first == STEP)
        await_run_sums(ring);
    if (!TMA && first < STEP && first % TILE_K == 0)
        publish_local_writes();
    pin_strips(sums);
    begin_products();
    if (first >= STEP)
        start_mins(sums, weights, slot_at(ring), (first - STEP) / CHUNK);
#pragma unroll
    for (int i = 0; i < (first < STEP) * STRIPS * CHUNK / 16; i++) {
        const int k = first + i / STRIPS * 16;
        start_slice(sums[i % STRIPS], weights[i % STRIPS][i / STRIPS],
                    describe(stage_at(ring), k % TILE_K / 64 * PANEL_BYTES, true, k / 16 % 4),
                    !SCALES_SUMS || k % TERM_K);
    }
    commit_products();
}

INLINE void add_term(strip_sums *sums, strip_sums *products, const float *scales)
{
    pin_strips(products);
#pragma unroll
    for (int strip = 0; strip < STRIPS; strip++)
#pragma unroll
        for (int i = 0; i < TILE_M / 2; i++)
            sums[strip][i] = fma(products[strip][i], scales[2 * strip + i / 2 % 2], sums[strip][i]);
    pin_strips(sums);
}

struct pipeline {
    strip_sums products[PRODUCT_SETS][STRIPS];
    float scales[LINES]; /* of the latest term */
    struct coefficients run[LINES];
    strip_chunk weights[STRIPS]; /* of the next chunk */
    uint frees;                  /* the barrier of the last stage that was left */
    bool goes_on;
};

INLINE void multiply_chunk(strip_sums *sums, struct pipeline *flow, struct reader *reader, int k)
{
    const int term = min(k, STEP) / TERM_K, next = k + CHUNK;
    const int set = term % PRODUCT_SETS, last_set = (term + TERMS - 1) % TERMS % PRODUCT_SETS;
    const bool starts_term = SCALES_SUMS && k <= STEP && k % TERM_K == 0;
    const bool starts_stage = k < STEP && k % TILE_K == 0;
    if (starts_stage)
        sum_runs(reader->ring, reader->warp, k / TILE_K);
    if (starts_term && set == last_set) {
        await_products(0);
        add_term(sums, flow->products[last_set], flow->scales);
    }
    start_chunk(SCALES_SUMS ? flow->products[set] : sums, flow->weights, reader->ring, k);
    await_products(1);
    if (starts_stage && k > 0)
        release(flow->frees);
    if (starts_term && set != last_set)
        add_term(sums, flow->products[last_set], flow->scales);
#pragma unroll
    for (int j = 0; j < LINES * starts_term; j++)
        flow->scales[j] = k == STEP                ? 1
                          : SCALING == SCALED_SUMS ? flow->run[j].scale
                                                   : reader->step.block_scales[j];
    if (next == STEP_AND_MINS || (next < STEP && next % TILE_K == 0)) {
        flow->frees = free_barrier(reader->ring);
        flow->goes_on = leave_stage(reader, min(k, STEP - 1) / TILE_K);
        if (flow->goes_on)
            enter_stage(reader, next % STEP_AND_MINS / TILE_K);
    }
    /* After the last step, this decodes its start again, for nothing. */
    decode_chunk(flow->weights, flow->run, &reader->step, next % STEP_AND_MINS);
}

/* Compilers refuse to unroll so large a loop. */
#define MULTIPLY_CHUNK(i)                                                                          \
    if ((i)*CHUNK < STEP_AND_MINS)                                                                 \
        multiply_chunk(sums, &flow, reader, (i)*CHUNK);
#define FOUR_FROM(i, apply) apply(i) apply(i + 1) apply(i + 2) apply(i + 3)

/* No products are in flight from one step to the next, or the assembler would wait for each. */
INLINE void multiply(strip_sums *sums, struct reader *reader)
{
    struct pipeline flow = {{{{0}}}};
    strip_sums *last = SCALES_SUMS ? flow.products[(TERMS - 1) % PRODUCT_SETS] : sums;
    enter_stage(reader, 0);
    decode_chunk(flow.weights, flow.run, &reader->step, 0);
#pragma unroll 1
    do {
        FOUR_FROM(0, MULTIPLY_CHUNK)
        FOUR_FROM(4, MULTIPLY_CHUNK)
        FOUR_FROM(8, MULTIPLY_CHUNK)
        FOUR_FROM(12, MULTIPLY_CHUNK)
        await_products(0);
        pin_strips(last);
        release(flow.frees);
    } while (flow.goes_on);
    if (SCALES_SUMS)
        add_term(sums, last, flow.scales);
}
