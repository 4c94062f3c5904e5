/* A stage with wgmma, whose first operand is the weights in registers, and whose second is A's rows
 * in local memory. The next CHUNK of k is decoded while one is multiplied. Whenever a warpgroup
 * waits for its sums, the others have the tensor cores. */

#define CHUNK (SCALING == SCALED_SUMS ? SMALLER(RUN, 32) : 32)

typedef uint chunk_fragments[STRIPS][CHUNK / 16][4];

/* The names of the sums follow three operands, so the weights come as two. */
#define START_PRODUCT(adds)                                                                        \
    PTX(SM_90A("{.reg .b32 w<4>; mov.b64 {w0, w1}, %0; mov.b64 {w2, w3}, %1;"                      \
               "wgmma.mma_async.sync.aligned.m64n" STRING(TILE_M) "k16.f32" PTX_TYPE(A_TYPE)       \
                   PTX_TYPE(A_TYPE) " {" JOIN(NAMES_, TILE_M) "}, {w0, w1, w2, w3}, %2, " adds     \
                                                              ", 1, 1, 0;}")                       \
        : "+l"(low), "+l"(high), "+l"(rows), JOIN(SUMS_, TILE_M)(sums))

INLINE void start_slice(float *sums, const uint *weights, uint stage, int k, bool adds)
{
    ulong low = as_ulong(vload2(0, weights)), high = as_ulong(vload2(1, weights));
    ulong rows = describe(stage, k / 64 * PANEL_BYTES, true, k / 16 % 4);
    if (adds)
        START_PRODUCT("1");
    else
        START_PRODUCT("0");
}

/* Keeps the compiler from moving sums past this point: it cannot see products in flight. */
INLINE void pin_strips(strip_sums *sums)
{
#pragma unroll
    for (int strip = 0; strip < STRIPS; strip++)
        PTX("" : JOIN(SUMS_, TILE_M)(sums[strip])::"memory");
}

#define begin_sums pin_strips

INLINE void decode_chunk(chunk_fragments weights, struct coefficients *run, const struct step *step,
                         int k)
{
#pragma unroll
    for (int slice = 0; slice < CHUNK / 16; slice++) {
        if ((k + 16 * slice) % RUN == 0)
            share_run(run, step, k + 16 * slice);
#pragma unroll
        for (int strip = 0; strip < STRIPS; strip++) {
            uint *fragment = weights[strip][slice];
            decode_slice(fragment, step, run, strip, k + 16 * slice);
            PTX("" : "+r"(fragment[0]), "+r"(fragment[1]), "+r"(fragment[2]), "+r"(fragment[3]));
        }
    }
}

INLINE void start_chunk(strip_sums *sums, chunk_fragments weights, uint stage, int first)
{
    begin_products();
#pragma unroll
    for (int i = 0; i < STRIPS * CHUNK / 16; i++) {
        const int k = first + i / STRIPS * 16;
        start_slice(sums[i % STRIPS], weights[i % STRIPS][i / STRIPS], stage, k,
                    SCALING != SCALED_SUMS || k % RUN);
    }
    commit_products();
}

#if SCALING_SUMS

/* With room for two sets of products, the tensor cores have one while the other is scaled. */
#define PRODUCT_SETS (TWO_SETS ? 2 : 1)

/* A run's mins multiply the sums of A's rows over it, which are one more product. */
#define TERMS (1 + ADDS_MINS)

INLINE void add_term(strip_sums *sums, strip_sums *products, const struct coefficients *run,
                     bool is_min)
{
    pin_strips(products);
#pragma unroll
    for (int strip = 0; strip < STRIPS; strip++)
#pragma unroll
        for (int i = 0; i < TILE_M / 2; i++) {
            const struct coefficients *own = &run[2 * strip + i / 2 % 2];
            sums[strip][i] = fma(products[is_min ? 0 : strip][i], is_min ? own->min : own->scale,
                                 sums[strip][i]);
        }
    pin_strips(sums);
}

/* A term's last products are awaited as late as can be: with two sets, after the next ones have
 * been started, and else after those have been decoded. */
INLINE void multiply_stage(strip_sums *sums, struct in_flight *in_flight, const struct step *step,
                           uint stage, uint frees, int first)
{
    const uint ones[4] = {ONES, ONES, ONES, ONES};
    const int terms = TILE_K / RUN * TERMS;
    strip_sums products[PRODUCT_SETS][STRIPS];
    struct coefficients runs[2][LINES];
    if (!TMA)
        publish_local_writes();
#pragma unroll
    for (int term = 0; term < terms; term++) {
        const int run = term / TERMS, last = max(term - 1, 0);
        const bool is_min = term % TERMS;
#pragma unroll
        for (int k = run * RUN; k < run * RUN + (is_min ? CHUNK : RUN); k += CHUNK) {
            const bool ends_last = term > 0 && k % RUN == 0;
            chunk_fragments weights;
            if (!is_min)
                decode_chunk(weights, runs[run % 2], step, first + k);
            if (ends_last && PRODUCT_SETS == 1) {
                await_products(0);
                add_term(sums, products[0], runs[last / TERMS % 2], last % TERMS);
            }
            if (is_min) {
                begin_products();
#pragma unroll
                for (int at = 0; at < RUN; at += 16)
                    start_slice(products[term % PRODUCT_SETS][0], ones, stage, k + at, at);
                commit_products();
            } else {
                start_chunk(products[term % PRODUCT_SETS], weights, stage, k);
            }
            await_products(1);
            if (ends_last && PRODUCT_SETS == 2)
                add_term(sums, products[last % PRODUCT_SETS], runs[last / TERMS % 2], last % TERMS);
        }
    }
    await_products(0);
    release(frees);
    add_term(sums, products[(terms - 1) % PRODUCT_SETS], runs[(terms - 1) / TERMS % 2], ADDS_MINS);
}

#define finish_sums(sums, in_flight)

#else

INLINE void multiply_stage(strip_sums *sums, struct in_flight *in_flight, const struct step *step,
                           uint stage, uint frees, int first)
{
    struct coefficients run[LINES];
    if (!TMA)
        publish_local_writes();
#pragma unroll
    for (int k = 0; k < TILE_K; k += CHUNK) {
        chunk_fragments weights;
        decode_chunk(weights, run, step, first + k);
        pin_strips(sums);
        start_chunk(sums, weights, stage, k);
        await_products(1);
        if (k == 0 && in_flight->frees)
            release(in_flight->frees);
    }
    in_flight->frees = frees;
}

INLINE void finish_sums(strip_sums *sums, const struct in_flight *in_flight)
{
    await_products(0);
    pin_strips(sums);
}

#endif
