/* One persistent work-group on each compute unit. Its first warpgroup loads, and the CONSUMERS
 * after it multiply: either each its share of every tile, or with PING_PONG, whole tiles in turn,
 * so that one writes its tile while the other has the tensor cores. Consumers that share a tile get
 * some of that overlap from a LEAD: the second waits that many steps before the end for the first
 * to finish. */

INLINE void clear(block_sums *sums)
{
#pragma unroll
    for (int block = 0; block < BLOCKS; block++)
#pragma unroll
        for (int i = 0; i < TILE_N / 2; i++)
            sums[block][i] = 0;
}

INLINE void multiply(block_sums *sums, struct products *products, uint memory, struct ring *ring,
                     int steps, bool b_is_kept, uint consumer, uint *leads)
{
    /* In a shorter tile, the first consumer could get two turns ahead. */
    const bool staggers = LEAD && steps >= STAGES;
    uint own_blocks = PING_PONG ? 0 : consumer * BLOCKS * A_BLOCK_BYTES;
#pragma unroll 1
    for (int step = 0; step < steps; step++, advance(ring)) {
        uint stage = memory + ring->stage * STAGE_BYTES;
        uint b_stage = memory + (b_is_kept ? step : ring->stage) * STAGE_BYTES;
        if (staggers && consumer && step == steps - LEAD)
            await_turn(memory + TURNS_AT, 1, (*leads)++);
        await_phase(memory + FULL_AT + 8 * ring->stage, ring->phase);
        multiply_step(sums, products, stage + own_blocks, b_stage + PLANES * A_BYTES,
                      memory + FREE_AT + 8 * ring->stage, step == 0);
    }
    if (PING_PONG || (staggers && !consumer))
        pass_turn(memory + TURNS_AT, consumer);
    finish_steps(sums, products, steps > 0);
}

INLINE void write_tile(const struct call *call, const struct tile *tile, block_sums *sums,
                       int first_row, struct slabs *slabs, bool with_c)
{
#pragma unroll
    for (int block = 0; block < BLOCKS; block++)
        if (first_row + 64 * block < tile_rows(&call->sizes->box))
            write_strip(call, tile, sums[block], first_row + 64 * block, slabs, with_c);
}

INLINE struct place place_of(const struct call *call, const struct tile *tile, int row, int column)
{
    return (struct place){tile->out_batch, output_row(call->sizes, tile->m, row),
                          output_column(call->sizes, tile->n, column)};
}

#if JOINS
INLINE void store_slice(const struct call *call, const struct tile *tile, block_sums *sums,
                        int first_row)
{
#pragma unroll
    for (int i = 0; i < 2 * BLOCKS; i++) {
        int row = first_row + i / 2 * 64 + i % 2 * 8 + own_row();
        __global accumulator *to = sums_of_part(call, tile->part) + (row * TILE_N + own_column());
        if (output_row(call->sizes, tile->m, row) < call->sizes->m)
#pragma unroll
            for (int j = 0; j < TILE_N / 8; j++)
                AT(ACCUMULATOR, 2, to + 8 * j) = VLOAD(2, sums[i / 2] + 4 * j + i % 2 * 2);
    }
}

/* join_slices() for the consumers that share a tile. */
INLINE void join_as_sharers(const struct call *call, const struct tile *tile, uint memory,
                            uint consumer)
{
    const uint team = PING_PONG ? consumer : 0, item = (get_local_id(0) - 128) % (128 * SHARERS);
    uint duty;
    PTX("bar.sync %0, %1;" ::"r"(1 + team), "n"(128 * SHARERS) : "memory");
    if (item == 0)
        PTX("st.shared.b32 [%0], %1;" ::"r"(memory + DUTIES_AT + 4 * team),
            "r"((uint)await_slices(call, tile))
            : "memory");
    sync_warp();
    PTX("bar.sync %1, %2; ld.shared.b32 %0, [%3];"
        : "=r"(duty)
        : "r"(1 + team), "n"(128 * SHARERS), "r"(memory + DUTIES_AT + 4 * team)
        : "memory");
    do_duty(call, tile, duty, item, 128 * SHARERS);
    sync_warp();
}
#else
#define store_slice(call, tile, sums, first_row)
#define join_as_sharers(call, tile, memory, consumer)
#endif

/* `warp` counts from the first consumer's. */
INLINE void consume(const struct call *call, uint memory, uint warp)
{
    const struct tiling *tiling = &call->sizes->tiling;
    uint consumer = warp / 4, turn = 0, leads = 0;
    int first_row = (PING_PONG ? 0 : consumer * BLOCKS * 64) + warp % 4 * 16;
    struct slabs slabs = {memory + SLABS_AT + warp * SLABS * SLAB_BYTES, 0,
                          memory + STAGED_MAPS_AT};
    struct ring ring = {0, 0};
    block_sums sums[BLOCKS];
    struct products products = {memory + TURNS_AT, consumer};
    /* A tile's first product replaces these. They last only if there are no steps at all. */
    clear(sums);
    for (int index = get_group_id(0); index < tiling->tiles; index += get_num_groups(0), turn++) {
        struct call seen = *call;
        struct arguments own;
        const struct tile tile = enter_tile(&seen, &own, index, TILE_M);
        if (PING_PONG && turn % 2 != consumer) {
            skip(&ring, tile.end_step - tile.first_step);
            continue;
        }
        prefetch_addends(&seen, &tile, first_row);
        if (PING_PONG)
            await_turn(memory + TURNS_AT, consumer, turn / 2);
        if (PROMOTES || PHASED)
            clear(sums);
        multiply(sums, &products, memory, &ring, tile.end_step - tile.first_step,
                 keeps_b(call->sizes), consumer, &leads);
        if ((GROUPED || PHASED) && seen.sizes->m == 0)
            continue;
        if (tile.part >= 0) {
            store_slice(&seen, &tile, sums, first_row);
            join_as_sharers(&seen, &tile, memory, consumer);
            clear(sums); /* so that their registers are free until here */
        } else if (reads_c(call)) {
            write_tile(&seen, &tile, sums, first_row, &slabs, true);
        } else {
            write_tile(&seen, &tile, sums, first_row, &slabs, false);
        }
    }
    await_stores(0);
    await_early_fetches();
}

INLINE void init_barriers(uint memory)
{
    uint id = lane_id();
    if (id < STAGES) {
        init_barrier(memory + FULL_AT + 8 * id, 2);
        init_barrier(memory + FREE_AT + 8 * id, 4 * SHARERS);
    }
    if (id < 2)
        init_barrier(memory + TURNS_AT + 8 * id, 4);
    publish_barriers();
    meet_loaders("arrive");
}

/* Each thing that the first step waits for takes hundreds of cycles, so each has a warp. */
KERNEL
{
    const struct call call = THIS_CALL;
    uint memory, warp = warp_id();
    DECLARE_LOCAL_MEMORY(memory, LOCAL_BYTES);
    if (warp < 4) {
        if (TRADES_REGISTERS)
            give_registers(40);
        /* Comparisons would become a jump table, and a launch would wait for it to be fetched. */
        if (warp & 1)
            produce(&call, memory, TABLE_B, warp & 2);
        else
            produce(&call, memory, TABLE_A, warp & 2);
    } else {
        if (TRADES_REGISTERS)
            take_registers(232);
        if (warp == 7)
            init_barriers(memory);
        warm_cache(&call, SIDE_A, get_local_id(0) - 128);
        warm_cache(&call, SIDE_B, get_local_id(0) - 128);
        if (STORES_BOXES && warp == 4)
            acquire_map(&call, TABLE_OUT, &arguments.box.out, memory + STAGED_MAPS_AT);
        clear_row_ends(&arguments.box, memory, SIDE_A, get_local_id(0) - 128);
        clear_row_ends(&arguments.box, memory, SIDE_B, get_local_id(0) - 128);
        clear_block_ends(&arguments.box, memory, get_local_id(0) - 128);
        PTX("bar.warp.sync -1; bar.sync %0, %1;" ::"n"(CONSUMERS_START), "n"(128 * CONSUMERS)
            : "memory");
        consume(&call, memory, warp - 4);
    }
}
