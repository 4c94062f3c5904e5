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
                     int steps, uint consumer, uint *leads)
{
    /* In a shorter tile, the first consumer could get two turns ahead. */
    const bool staggers = LEAD && steps >= STAGES;
    uint own_blocks = PING_PONG ? 0 : consumer * BLOCKS * BLOCK_BYTES;
#pragma unroll 1
    for (int step = 0; step < steps; step++, advance(ring)) {
        uint stage = memory + ring->stage * STAGE_BYTES;
        if (staggers && consumer && step == steps - LEAD)
            await_turn(memory + TURNS_AT, 1, (*leads)++);
        await_phase(memory + FULL_AT + 8 * ring->stage, ring->phase);
        multiply_step(sums, products, stage + own_blocks, stage + PLANES * A_BYTES,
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
        write_strip(call, tile, sums[block], first_row + 64 * block, slabs, with_c);
}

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
        multiply(sums, &products, memory, &ring, tile.end_step - tile.first_step, consumer, &leads);
        if (STORES_BOXES)
            await_phase(memory + OUT_MAP_READY_AT, 0);
        if ((GROUPED || PHASED) && seen.sizes->m == 0)
            continue;
        if (reads_c(call))
            write_tile(&seen, &tile, sums, first_row, &slabs, true);
        else
            write_tile(&seen, &tile, sums, first_row, &slabs, false);
    }
    await_stores(0);
    await_early_fetches();
}

INLINE void init_barriers(uint memory)
{
    uint id = get_local_id(0) - 96; /* in a warp that has no map to wait for */
    if (id < STAGES) {
        init_barrier(memory + FULL_AT + 8 * id, 2);
        init_barrier(memory + FREE_AT + 8 * id, 4 * SHARERS);
    }
    if (id < 2)
        init_barrier(memory + TURNS_AT + 8 * id, 4);
    if (id == 0)
        init_barrier(memory + OUT_MAP_READY_AT, 1);
    publish_barriers();
    barrier(CLK_LOCAL_MEM_FENCE);
}

KERNEL
{
    const struct call call = THIS_CALL;
    uint memory, warp = warp_id();
    PTX("mov.u32 %0, 0;" SM_90A(".shared .align 1024 .b8 memory[%1]; mov.u32 %0, memory;")
        : "=r"(memory)
        : "n"(LOCAL_BYTES));
#pragma unroll
    for (enum table table = TABLE_A; table <= TABLE_B; table++)
        if (warp == table && arguments.tiling.steps)
            acquire_map(&call, table, table == TABLE_A ? &arguments.box.a : &arguments.box.b,
                        memory + STAGED_MAPS_AT);
    if (warp >= 4) {
        warm_cache(&call, SIDE_A, get_local_id(0) - 128);
        warm_cache(&call, SIDE_B, get_local_id(0) - 128);
    }
    init_barriers(memory);
    if (warp < 4) {
        if (TRADES_REGISTERS)
            give_registers(40);
        if (warp == TABLE_A && lane_id() == 0)
            produce(&call, memory, TABLE_A);
        if (warp == TABLE_B && lane_id() == 0)
            produce(&call, memory, TABLE_B);
        if (warp == TABLE_OUT && STORES_BOXES) {
            acquire_map(&call, TABLE_OUT, &arguments.box.out, memory + STAGED_MAPS_AT);
            arrive_as_warp(memory + OUT_MAP_READY_AT);
        }
    } else {
        if (TRADES_REGISTERS)
            take_registers(232);
        consume(&call, memory, warp - 4);
    }
}
