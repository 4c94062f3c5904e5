/* Attention on sm_90, after FlashAttention-3. One persistent work-group on each compute unit has a
 * warpgroup that loads, and CONSUMERS with 64 rows each. A consumer starts the scores of a step and
 * the sums of the step before together, and finds the step's weights while the second is in flight.
 * With PING_PONG, consumers start their products in turn, so one's softmax meets another's
 * products.
 */

#define DEPTH_REGISTERS JOIN(SUMS_, PADDED_DEPTH)

/* clang-format off */
#define VALUES_WGMMA                                                                               \
    "wgmma.mma_async.sync.aligned.m64n" STRING(PADDED_DEPTH) "k16.f32" PTX_TYPE(INPUT)             \
    PTX_TYPE(INPUT) " {" JOIN(NAMES_, PADDED_DEPTH) "}, {%[a], %[b], %[c], %[d]}, %0, adds, 1, 1, 1;"
/* clang-format on */

/* Of K's rows or Q's, from the start of their panels. */
INLINE void start_scores(block_sums *scores, uint queries, uint keys)
{
    pin_sums((float *)scores);
    begin_products();
    UNROLLED (slice, DEPTH_BLOCKS) {
        const int panel = slice / PANEL_BLOCKS * PANEL_BYTES;
        start_product((float *)scores,
                      describe(queries, panel * TILE_ROWS, true, slice % PANEL_BLOCKS),
                      describe(keys, panel * TILE_KEYS, true, slice % PANEL_BLOCKS), slice > 0);
    }
    commit_products();
}

INLINE void pin_values(block_sums *sums, warp_fragment *weights)
{
    PTX("" : DEPTH_REGISTERS(((float *)sums))::"memory");
    UNROLLED (block, KEY_BLOCKS)
        PTX(""
            : "+r"(weights[block][0]), "+r"(weights[block][1]), "+r"(weights[block][2]),
              "+r"(weights[block][3])::"memory");
}

/* The weights come from registers, and V is transposed as it is read. Unless it `adds`, the product
 * replaces the sums. */
INLINE void start_values(block_sums *sums, warp_fragment *weights, uint values, bool adds)
{
    const uint swizzle_mode = PANEL_BYTES == 128 ? 1 : 2,
               between_panels = TILE_KEYS * PANEL_BYTES / 16;
    pin_values(sums, weights);
    begin_products();
    UNROLLED (block, KEY_BLOCKS) {
        ulong v = upsample(swizzle_mode << 30 | 8 * PANEL_BYTES / 16,
                           values / 16 + (block * PANEL_BYTES + (between_panels << 16)));
        int adds_block = adds || block, unused; /* the sums' names start at the fourth operand */
        PTX(SM_90A("{.reg .pred adds; setp.ne.b32 adds, %1, 0;" VALUES_WGMMA "}")
            : "+l"(v), "+r"(adds_block), "=r"(unused), DEPTH_REGISTERS(((float *)sums))
            : [a] "r"(weights[block][0]), [b] "r"(weights[block][1]), [c] "r"(weights[block][2]),
              [d] "r"(weights[block][3]));
    }
    commit_products();
}

INLINE void await_turn(uint consumer)
{
    if (PING_PONG)
        PTX("bar.sync %0, 256;" ::"r"(FIRST_TURN + consumer) : "memory");
}

INLINE void pass_turn(uint consumer)
{
    if (PING_PONG)
        PTX("bar.arrive %0, 256;" ::"r"(FIRST_TURN + (consumer + 1) % CONSUMERS) : "memory");
}

/* The shuffle tells the compiler that all lanes agree. */
INLINE int as_uniform(int value)
{
    PTX("shfl.sync.idx.b32 %0, %0, 0, 31, -1;" : "+r"(value));
    return value;
}

/* The four lanes of a row trade their pairs, so that each stores 16 bytes. */
INLINE void write_row(const struct target *target, const block_sums *sums, int row, bool exists)
{
    UNROLLED (part, (DEPTH_BLOCKS + 1) / 2) {
        uint words[4];
        UNROLLED (i, 4)
            words[i] = TO_PAIR(INPUT)(
                vload2(i % 2 * 2 + row, sums[min(2 * part + i / 2, DEPTH_BLOCKS - 1)]) *
                target->inverse);
        transpose_in_row(words);
        const int column = 32 * part + lane_id() % 4 * 8;
        if (exists && (DEPTH % 32 == 0 || column < DEPTH))
            AT(uint, 4, target->out + column) = vload4(0, words);
    }
}

INLINE void join_as_consumers(const struct call *call, const struct work *work, uint memory)
{
    const uint item = get_local_id(0) - 128;
    uint is_last;
    PTX("bar.warp.sync -1; bar.sync %0, %1;" ::"n"(JOINING), "n"(128 * CONSUMERS) : "memory");
    if (item == 0)
        PTX("st.shared.b32 [%0], %1;" ::"r"(memory + IS_LAST_AT),
            "r"((uint)arrives_last(call,
                                   SHIFTED(int, call->persistent, work->tile *JOIN_COUNTER_BYTES)))
            : "memory");
    PTX("bar.warp.sync -1; bar.sync %1, %2; ld.shared.b32 %0, [%3];"
        : "=r"(is_last)
        : "n"(JOINING), "n"(128 * CONSUMERS), "r"(memory + IS_LAST_AT)
        : "memory");
    if (is_last)
        combine_tile(call, work, item, 128 * CONSUMERS);
    sync_warp();
}

INLINE void finish_tile(const struct call *call, uint memory, uint turn, const block_sums *sums,
                        const struct rows *rows, uint warp)
{
    const struct work work = get_work(memory, turn);
    UNROLLED (row, SUM_ROWS) {
        const int own = 16 * warp + row_in_block(row);
        const struct target target = target_of(call, &work, work.first_row + own,
                                               rows->largest[row], row_total(rows->totals[row], 0));
        if (!is_sliced(call))
            write_row(&target, sums, row, own < work.rows);
        else if (own < work.rows)
            finish_pairs(&target, sums, row, 0, SUM_BLOCKS);
    }
    if (is_sliced(call))
        join_as_consumers(call, &work, memory);
}

/* A consumer's warp. */
struct consumer {
    block_sums sums[DEPTH_BLOCKS];
    warp_fragment weights[KEY_BLOCKS]; /* of the step before, and not yet in the sums */
    bool adds;                         /* those are not a tile's first */
    struct rows rows;
    struct work work;
    int steps;
    uint warp, turn, use; /* among the consumers' warps; of the ring of Q; of those of K and V */
};

/* A step that `starts` a tile ends the sums of the tile before. Those of the very first step are of
 * nothing, and are dropped. */
INLINE void take_step(struct consumer *own, const struct call *call, uint memory, int step,
                      bool starts)
{
    const struct work *work = &own->work;
    const uint number = own->warp / 4;
    const bool has_values = !starts || own->use;
    const struct stage queries = stage_of(memory, TABLE_Q, own->turn);
    const struct stage k = stage_of(memory, TABLE_K, own->use);
    const struct stage v = stage_of(memory, TABLE_V, own->use - has_values);
    block_sums scores[KEY_BLOCKS];
    float shrinks[SUM_ROWS];
    await_phase(k.full, k.phase);
    await_turn(number);
    start_scores(scores, queries.bytes_at + number * 64 * PANEL_BYTES, k.bytes_at);
    if (has_values)
        await_phase(v.full, v.phase);
    start_values(own->sums, own->weights, v.bytes_at, own->adds);
    pass_turn(number);
    await_products(1);
    pin_sums((float *)scores);
    arrive_as_warp(k.free);
    if (step == own->steps - 1)
        arrive_as_warp(queries.free);
    find_logits(scores, call, work, &own->rows, first_key_of(work, step), work->first_key,
                work->end_key - step * TILE_KEYS);
    find_weights(scores, &own->rows, shrinks, call->sizes->to_log2, 0);
    await_products(0);
    pin_values(own->sums, own->weights);
    if (has_values)
        arrive_as_warp(v.free);
    UNROLLED (block, KEY_BLOCKS)
        sums_to_fragment(own->weights[block], scores[block], 0);
    if (!starts)
        shrink_sums(own->sums, shrinks);
    own->adds = !starts;
    own->use++;
}

INLINE void consume(const struct call *call, uint memory, uint warp)
{
    struct consumer own = {.warp = warp};
    if (warp / 4 == CONSUMERS - 1)
        pass_turn(CONSUMERS - 1);
#pragma unroll 1
    for (;; own.turn++) {
        const struct stage queries = stage_of(memory, TABLE_Q, own.turn);
        await_phase(queries.full, queries.phase);
        own.work = get_work(memory, own.turn);
        own.steps = as_uniform(own.work.rows ? step_count(&own.work) : 0);
        if (!own.steps)
            break;
        const struct rows ended = own.rows;
        own.rows = start_rows(call, &own.work, 16 * warp);
        take_step(&own, call, memory, 0, true);
        if (own.turn)
            finish_tile(call, memory, own.turn - 1, own.sums, &ended, warp);
#pragma unroll 1
        for (int step = 1; step < own.steps; step++)
            take_step(&own, call, memory, step, false);
    }
    const struct stage v = stage_of(memory, TABLE_V, own.use - 1);
    await_phase(v.full, v.phase);
    start_values(own.sums, own.weights, v.bytes_at, own.adds);
    await_products(0);
    pin_values(own.sums, own.weights);
    finish_tile(call, memory, own.turn - 1, own.sums, &own.rows, warp);
}

KERNEL
{
    const struct call call = THIS_CALL;
    uint memory, warp = warp_id();
    DECLARE_LOCAL_MEMORY(memory, LOCAL_BYTES);
    UNROLLED (table, 3) {
        const struct tensor_shape shape = shape_of(&call, table);
        if (warp == table)
            acquire_map(&call, table, &shape, memory + STAGED_MAPS_AT);
    }
    if (warp == 3)
        init_barriers(memory);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (warp < 4) {
#if CONSUMERS == 2
        give_registers(40);
#elif CONSUMERS == 3
        give_registers(32);
#endif
        if (get_local_id(0) == 0)
            produce(&call, memory);
    } else {
#if CONSUMERS == 2
        take_registers(232);
#elif CONSUMERS == 3
        take_registers(160);
#endif
        consume(&call, memory, warp - 4);
    }
}
