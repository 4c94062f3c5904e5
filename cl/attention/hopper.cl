/* Attention on sm_90, after FlashAttention-3. One persistent work-group on each compute unit has a
 * warpgroup that loads, and CONSUMERS with 64 rows each. A consumer starts the scores of a step and
 * the sums of the step before together, and finds the step's weights while the second is in flight.
 * With PING_PONG, consumers start their products in turn, so one's softmax meets another's
 * products.
 */

typedef float depth_sums[8 * DEPTH_BLOCKS];

#define DEPTH_REGISTERS JOIN(SUMS_, PADDED_DEPTH)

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

/* The weights come from registers, and V is transposed as it is read. */
INLINE void start_values(block_sums *sums, warp_fragment *weights, uint values)
{
    const uint swizzle_mode = PANEL_BYTES == 128 ? 1 : 2,
               between_panels = TILE_KEYS * PANEL_BYTES / 16;
    pin_values(sums, weights);
    begin_products();
    UNROLLED (block, KEY_BLOCKS) {
        ulong v = upsample(swizzle_mode << 30 | 8 * PANEL_BYTES / 16,
                           values / 16 + (block * PANEL_BYTES + (between_panels << 16)));
        int unused[2] = {0}; /* the sums' names start at the fourth operand */
        PTX(SM_90A(
                "wgmma.mma_async.sync.aligned.m64n" STRING(PADDED_DEPTH) "k16.f32" PTX_TYPE(INPUT)
                    PTX_TYPE(INPUT) " {" JOIN(
                        NAMES_, PADDED_DEPTH) "}, {%[a], %[b], %[c], %[d]}, %0, 1, 1, 1, 1;")
            : "+l"(v), "=r"(unused[0]), "=r"(unused[1]), DEPTH_REGISTERS(((float *)sums))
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

INLINE void weigh_step(block_sums *scores, struct rows *rows, float *shrinks,
                       const struct call *call, const struct work *work, int step)
{
    find_logits(scores, call, work, rows, first_key_of(work, step), work->first_key,
                work->end_key - step * TILE_KEYS);
    find_weights(scores, rows, shrinks, call->sizes->to_log2, 0);
}

INLINE void round_weights(warp_fragment *weights, const block_sums *scores)
{
    UNROLLED (block, KEY_BLOCKS)
        sums_to_fragment(weights[block], scores[block], 0);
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

/* `warp` counts from the first consumer's, and `use` is that of the rings of K and V. */
INLINE void attend(const struct call *call, const struct work *work, uint memory,
                   struct stage queries, uint *use, uint warp)
{
    const uint consumer = warp / 4, own_queries = queries.bytes_at + consumer * 64 * PANEL_BYTES;
    const int steps = step_count(work);
    block_sums scores[KEY_BLOCKS], sums[DEPTH_BLOCKS];
    warp_fragment weights[KEY_BLOCKS];
    float shrinks[SUM_ROWS];
    struct stage k = stage_of(memory, TABLE_K, *use), v;
    await_phase(k.full, k.phase);
    start_scores(scores, own_queries, k.bytes_at);
    struct rows rows = start_rows(call, work, 16 * warp);
    await_products(0);
    pin_sums((float *)scores);
    arrive_as_warp(k.free);
    weigh_step(scores, &rows, shrinks, call, work, 0);
    round_weights(weights, scores);
    UNROLLED (i, 8 * DEPTH_BLOCKS)
        sums[i / 8][i % 8] = 0;
#pragma unroll 1
    for (int step = 1; step < steps; step++) {
        v = stage_of(memory, TABLE_V, *use);
        k = stage_of(memory, TABLE_K, ++*use);
        await_phase(k.full, k.phase);
        await_turn(consumer);
        start_scores(scores, own_queries, k.bytes_at);
        await_phase(v.full, v.phase);
        start_values(sums, weights, v.bytes_at);
        pass_turn(consumer);
        await_products(1);
        pin_sums((float *)scores);
        arrive_as_warp(k.free);
        weigh_step(scores, &rows, shrinks, call, work, step);
        pin_sums((float *)scores);
        await_products(0);
        pin_values(sums, weights);
        arrive_as_warp(v.free);
        round_weights(weights, scores);
        shrink_sums(sums, shrinks);
    }
    arrive_as_warp(queries.free);
    v = stage_of(memory, TABLE_V, (*use)++);
    await_phase(v.full, v.phase);
    start_values(sums, weights, v.bytes_at);
    struct target targets[SUM_ROWS];
    UNROLLED (row, SUM_ROWS)
        targets[row] = target_of(call, work, rows.numbers[row], rows.largest[row],
                                 row_total(rows.totals[row], 0));
    await_products(0);
    pin_values(sums, weights);
    arrive_as_warp(v.free);
    UNROLLED (row, SUM_ROWS) {
        const bool exists = 16 * warp + row_in_block(row) < work->rows;
        if (!is_sliced(call))
            write_row(&targets[row], sums, row, exists);
        else if (exists)
            finish_pairs(&targets[row], sums, row);
    }
    if (is_sliced(call))
        join_as_consumers(call, work, memory);
}

INLINE void consume(const struct call *call, uint memory, uint warp)
{
    if (warp / 4 == CONSUMERS - 1)
        pass_turn(CONSUMERS - 1);
    for (uint turn = 0, use = 0;; turn++) {
        const struct stage queries = stage_of(memory, TABLE_Q, turn);
        uint index;
        await_phase(queries.full, queries.phase);
        PTX("ld.shared.b32 %0, [%1]; shfl.sync.idx.b32 %0, %0, 0, 31, -1;"
            : "=r"(index)
            : "r"(memory + NUMBERS_AT + turn % Q_STAGES * 4)
            : "memory");
        if (index >= call->sizes->tiling.tiles)
            return;
        const struct work work = work_at(call, index, TILE_KEYS);
        attend(call, &work, memory, queries, &use, warp);
    }
}

KERNEL
{
    const struct call call = THIS_CALL;
    uint memory, warp = warp_id();
    PTX("mov.u32 %0, 0;" SM_90A(".shared .align 1024 .b8 memory[%1]; mov.u32 %0, memory;")
        : "=r"(memory)
        : "n"(LOCAL_BYTES));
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
