/* 16-bit floats times quantised weights, as the transposed product: the weights are decoded into
 * the registers of the instruction's first operand, and A's rows are its second. The last four
 * warps load. The others multiply, and then add their teams' sums in local memory. */

#define TOTALS_PITCH (TILE_N + 4)
#define meet_multipliers() PTX("bar.warp.sync -1; bar.sync 1, %0;" ::"n"(MULTIPLIERS) : "memory")

INLINE void multiply(strip_sums *sums, const struct call *call, const struct tile *tile,
                     uint memory, uint team, uint warp)
{
    struct ring ring = ring_of(memory, team);
    struct side_tensors loaded;
    struct in_flight in_flight = {0};
#if WARPGROUPS
    begin_sums(sums);
#endif
    if (tile->first_step < tile->end_step) {
        find_side_tensors(&loaded, call, tile, warp);
        load_side_tensors(&loaded, call->sizes, tile->first_step + team);
    }
#pragma unroll 1
    for (int number = tile->first_step + team; number < tile->end_step; number += TEAMS) {
        struct step step;
#pragma unroll
        for (int part = 0; part < PARTS; part++) {
            await_barrier(full_barrier(&ring), ring.phase);
            if (part == 0) {
                enter_step(&step, &loaded, call, tile, warp, slot_at(&ring), number);
                load_side_tensors(&loaded, call->sizes, number + TEAMS);
            }
            multiply_stage(sums, &in_flight, &step, stage_at(&ring), free_barrier(&ring),
                           part * TILE_K);
            advance(&ring, part);
        }
    }
    finish_sums(sums, &in_flight);
}

INLINE void store_sums(__local float *totals, strip_sums *sums, uint warp)
{
    totals += own_column() * TOTALS_PITCH + line_number(warp, 0);
#pragma unroll
    for (int strip = 0; strip < STRIPS; strip++)
#pragma unroll
        for (int i = 0; i < sizeof(strip_sums) / sizeof(float); i++)
            if (TILE_M > 1 || own_column() + i % 2 == 0)
                totals[(i / 4 * 8 + i % 2) * TOTALS_PITCH + 16 * strip + i / 2 % 2 * 8] =
                    sums[strip][i];
}

INLINE struct place place_of(const struct call *call, const struct tile *tile, int row, int column)
{
    return (struct place){tile->out_batch, tile->m * TILE_M + row, tile->n * TILE_N + column};
}

INLINE void write_totals(const struct call *call, const struct tile *tile,
                         __local const float *totals)
{
    const uint end = min(call->sizes->m - tile->m * TILE_M, TILE_M) * TILE_N;
#pragma unroll 2
    for (uint at = get_local_id(0) * VECTOR_WIDTH; at < end; at += MULTIPLIERS * VECTOR_WIDTH) {
        const uint row = at / TILE_N, column = at % TILE_N;
        __local const float *own = totals + row * TOTALS_PITCH + column;
        accumulators sum = *(__local const accumulators *)own;
#pragma unroll
        for (int team = 1; team < TEAMS; team++)
            sum += *(__local const accumulators *)(own + team * TILE_M * TOTALS_PITCH);
        deliver_vector(call, tile, sum, row, column);
    }
}

/* join_slices() without the loaders. */
INLINE void join_as_multipliers(const struct call *call, const struct tile *tile, __local int *duty)
{
#if JOINS
    if (tile->part < 0)
        return;
    meet_multipliers();
    if (get_local_id(0) == 0)
        *duty = await_slices(call, tile);
    meet_multipliers();
    do_duty(call, tile, *duty, get_local_id(0), MULTIPLIERS);
#endif
}

KERNEL
{
    __local uchar unaligned[LOCAL_BYTES] __attribute__((aligned(128)));
    const uint memory = ((uint)(size_t)unaligned + ALIGNMENT - 1) & -ALIGNMENT, warp = warp_id();
    struct call call = THIS_CALL;
    struct arguments own;
    const struct tile tile = enter_tile(&call, &own, get_group_id(0), TILE_M);
    prefetch_side_tensors(&call, &tile);
    start_loading(&call, &tile, memory, warp);
    init_barriers(memory, warp);
    if (warp >= MULTIPLIERS / 32) {
#if TRADED_REGISTERS
        PTX(SM_90A("setmaxnreg.dec.sync.aligned.u32 " STRING(LOADER_REGISTERS) ";"));
#endif
        load(&call, &tile, memory, warp - MULTIPLIERS / 32);
    } else {
#if TRADED_REGISTERS
        PTX(SM_90A("setmaxnreg.inc.sync.aligned.u32 " STRING(TRADED_REGISTERS) ";"));
#endif
        __local float *totals = (__local float *)(size_t)memory;
        strip_sums sums[STRIPS] = {{0}};
        multiply(sums, &call, &tile, memory, warp / TEAM_WARPS, warp % TEAM_WARPS);
        meet_multipliers();
        store_sums(totals + warp / TEAM_WARPS * TILE_M * TOTALS_PITCH, sums, warp % TEAM_WARPS);
        meet_multipliers();
        write_totals(&call, &tile, totals + rows_before(&call, &tile) * TOTALS_PITCH);
        join_as_multipliers(&call, &tile, (__local int *)totals);
    }
}
