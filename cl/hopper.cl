/* One persistent work-group on each compute unit. Its first warpgroup loads, and the CONSUMERS
 * after it multiply: either each its share of every tile, or with PING_PONG, whole tiles in turn,
 * so that one writes its tile while the other has the tensor cores. Consumers that share a tile get
 * some of that overlap from a LEAD: the second waits that many steps before the end for the first
 * to finish. */

#define SHARERS (PING_PONG ? 1 : CONSUMERS) /* of one tile */
#define BLOCKS (TILE_M / 64 / SHARERS)      /* of 64 rows, for each of them */

typedef float block_sums[TILE_N / 2];

INLINE void pin_all(block_sums *sums)
{
#pragma unroll
    for (int block = 0; block < BLOCKS; block++)
        pin_sums(sums[block]);
}

/* Split inputs keep the six largest products of their terms. The smallest go first, while the sums
 * are still small enough to notice them. */
INLINE void start_step(block_sums *sums, uint a, uint b, bool adds)
{
    pin_all(sums);
    begin_products();
#pragma unroll
    for (int order = PLANES - 1; order >= 0; order--)
#pragma unroll
        for (int plane = 0; plane < PLANES; plane++)
#pragma unroll
            for (int slice = 0; slice < SLICES; slice++)
#pragma unroll
                for (int block = 0; block < BLOCKS; block++)
                    if (plane <= order)
                        start_product(
                            sums[block],
                            describe(a, plane * A_BYTES + block * BLOCK_BYTES, A_K_MAJOR, slice),
                            describe(b, (order - plane) * B_BYTES, B_K_MAJOR, slice),
                            adds || order < PLANES - 1 || plane || slice);
    commit_products();
}

INLINE void clear(block_sums *sums)
{
#pragma unroll
    for (int block = 0; block < BLOCKS; block++)
#pragma unroll
        for (int i = 0; i < TILE_N / 2; i++)
            sums[block][i] = 0;
}

INLINE void add_sums(block_sums *totals, block_sums *sums)
{
#pragma unroll
    for (int block = 0; block < BLOCKS; block++)
#pragma unroll
        for (int i = 0; i < TILE_N / 2; i++)
            totals[block][i] += sums[block][i];
}

INLINE void multiply(block_sums *sums, block_sums *step_sums, uint memory, struct ring *ring,
                     int steps, uint consumer, uint *leads)
{
    /* In a shorter tile, the first consumer could get two turns ahead. */
    const bool staggers = LEAD && steps >= STAGES;
    uint own_blocks = PING_PONG ? 0 : consumer * BLOCKS * BLOCK_BYTES, in_flight = 0;
#pragma unroll 1
    for (int step = 0; step < steps; step++, advance(ring)) {
        uint stage = memory + ring->stage * STAGE_BYTES, free = memory + FREE_AT + 8 * ring->stage;
        if (staggers && consumer && step == steps - LEAD)
            await_phase(memory + TURNS_AT + 8, (*leads)++ % 2);
        await_phase(memory + FULL_AT + 8 * ring->stage, ring->phase);
        if (PLANES == 1) {
            start_step(sums, stage + own_blocks, stage + A_BYTES, step > 0);
            await_products(1);
            pin_all(sums);
            if (step > 0)
                arrive_as_warp(in_flight);
            in_flight = free;
        } else {
            /* Tensor cores truncate as they add, so long sums are left to ordinary f32. */
            start_step(step_sums, stage + own_blocks, stage + PLANES * A_BYTES, false);
            await_products(0);
            pin_all(step_sums);
            arrive_as_warp(free);
            add_sums(sums, step_sums);
        }
    }
    if (PING_PONG || (staggers && !consumer))
        arrive_as_warp(memory + TURNS_AT + 8 * (1 - consumer));
    await_products(0);
    if (PLANES == 1) {
        pin_all(sums);
        if (steps > 0)
            arrive_as_warp(in_flight);
    }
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
    struct slabs slabs = {memory + SLABS_AT + warp * SLABS * SLAB_BYTES, 0};
    struct ring ring = {0, 0};
    block_sums sums[BLOCKS], step_sums[BLOCKS];
    /* A tile's first product replaces these. They last only if there are no steps at all. */
    clear(sums);
    clear(step_sums);
    for (int index = get_group_id(0); index < tiling->tiles; index += get_num_groups(0), turn++) {
        struct call seen = *call;
        struct arguments own;
        const struct tile tile = enter_tile(&seen, &own, index, TILE_M);
        if (PING_PONG && turn % 2 != consumer) {
            skip(&ring, tile.end_step - tile.first_step);
            continue;
        }
        if (PING_PONG)
            await_phase(memory + TURNS_AT + 8 * consumer, (turn / 2 + 1 - consumer) % 2);
        if (PLANES > 1 || PHASED)
            clear(sums);
        multiply(sums, step_sums, memory, &ring, tile.end_step - tile.first_step, consumer, &leads);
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
                        memory + DRAFTS_AT);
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
            acquire_map(&call, TABLE_OUT, &arguments.box.out, memory + DRAFTS_AT);
            arrive_as_warp(memory + OUT_MAP_READY_AT);
        }
    } else {
        if (TRADES_REGISTERS)
            take_registers(232);
        consume(&call, memory, warp - 4);
    }
}
