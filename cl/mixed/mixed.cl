/* 16-bit floats times quantised weights, as the transposed product: the weights are decoded into
 * the registers of the instruction's first operand, and A's rows are its second. Any LOADERS are
 * the last warps. The others multiply, and then add their teams' sums in local memory. */

#define TOTALS_PITCH (TILE_N + 4)
#define meet_multipliers() PTX("bar.warp.sync -1; bar.sync 1, %0;" ::"n"(MULTIPLIERS) : "memory")

/* So many rows of the sums pass through local memory at once. */
#define PASSES (TILE_M / PASS_ROWS)

INLINE void store_sums(__local float *totals, strip_sums *sums, uint warp, int pass)
{
    const int count = LARGER(PASS_ROWS, 8) / 2;
    totals += own_column() * TOTALS_PITCH + line_number(warp, 0);
#pragma unroll
    for (int strip = 0; strip < STRIPS; strip++)
#pragma unroll
        for (int i = 0; i < count; i++)
            if (TILE_M > 1 || own_column() + i % 2 == 0)
                totals[(i / 4 * 8 + i % 2) * TOTALS_PITCH + 16 * strip + i / 2 % 2 * 8] =
                    sums[strip][pass * count + i];
}

INLINE struct place place_of(const struct call *call, const struct tile *tile, int row, int column)
{
    return (struct place){tile->out_batch, tile->m * TILE_M + row, tile->n * TILE_N + column};
}

/* The tile's row `first` is the first of the `totals`, and may be negative. */
INLINE void write_totals(const struct call *call, const struct tile *tile,
                         __local const float *totals, int first)
{
    const int end = min(call->sizes->m - tile->m * TILE_M - first, PASS_ROWS) * TILE_N;
#pragma unroll 2
    for (int at = max(-first, 0) * TILE_N + get_local_id(0) * VECTOR_WIDTH; at < end;
         at += MULTIPLIERS * VECTOR_WIDTH) {
        const uint row = first + (uint)at / TILE_N, column = (uint)at % TILE_N;
        __local const float *own = totals + (uint)at / TILE_N * TOTALS_PITCH + column;
        accumulators sum = *(__local const accumulators *)own;
#pragma unroll
        for (int team = 1; team < TEAMS; team++)
            sum += *(__local const accumulators *)(own + team * PASS_ROWS * TOTALS_PITCH);
        deliver_vector(call, tile, sum * (1 / CODE_UNIT), row, column);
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

INLINE void compute_tile(const struct call *call, const struct tile *tile, struct ring *ring,
                         __local float *totals, uint team, uint warp)
{
    strip_sums sums[STRIPS] = {{0}};
    struct reader reader = {call, tile, ring, warp, tile->first_step + team};
    if (reader.number < tile->end_step) {
        start_reading(&reader);
        multiply(sums, &reader);
    }
#pragma unroll 1
    for (int pass = 0; pass < PASSES; pass++) {
        uint own_bit = 1U << pass;
        if (PASSES > 1) /* or the compiler would index the sums by it, on the stack */
            PTX("" : "+r"(own_bit));
        meet_multipliers();
#pragma unroll
        for (int each = 0; each < PASSES; each++)
            if (own_bit == 1U << each)
                store_sums(totals + team * PASS_ROWS * TOTALS_PITCH, sums, warp, each);
        meet_multipliers();
        write_totals(call, tile, totals, pass * PASS_ROWS - rows_before(call, tile));
    }
    join_as_multipliers(call, tile, (__local int *)totals);
}

/* The arguments and divisions that enter_tile() waits for take a GPU half a microsecond. */
INLINE struct tile find_tile(struct call *call, struct arguments *own, int index)
{
    if (ONE_ROW_OF_TILES)
        return (struct tile){
            .n = index, .end_step = (call->sizes->k - 1U + STEP) / STEP, .part = -1};
    return enter_tile(call, own, index, TILE_M);
}

/* A PERSISTENT work-group has several tiles, and loads the next while it finishes one. */
INLINE bool enter_next_tile(struct call *call, struct arguments *own, struct tile *tile,
                            uint *index, const struct call *whole)
{
    if (!PERSISTENT || (*index += get_num_groups(0)) >= whole->sizes->tiling.tiles)
        return false;
    *call = *whole;
    *tile = find_tile(call, own, *index);
    return true;
}

KERNEL
{
    __local uchar unaligned[LOCAL_BYTES] __attribute__((aligned(128)));
    const uint memory = ((uint)(size_t)unaligned + ALIGNMENT - 1) & -ALIGNMENT, warp = warp_id();
    const struct call whole = THIS_CALL;
    struct call call = whole;
    struct arguments own;
    uint index = get_group_id(0);
    struct tile tile = find_tile(&call, &own, index);
#if LOADERS
    if (warp < MULTIPLIERS / 32)
        prefetch_side_tensors(&call, &tile, get_local_id(0), MULTIPLIERS);
    start_loading(&call, &tile, memory, warp);
    init_barriers(memory, warp);
    if (warp >= MULTIPLIERS / 32) {
#if TRADED_REGISTERS
        PTX(SM_90A("setmaxnreg.dec.sync.aligned.u32 " STRING(LOADER_REGISTERS) ";"));
#endif
        struct loader loader = loader_of(memory, warp - MULTIPLIERS / 32);
#pragma unroll 1
        while (load(&loader, &call, &tile), enter_next_tile(&call, &own, &tile, &index, &whole))
            prefetch_side_tensors(&call, &tile, get_local_id(0) - MULTIPLIERS, LOADERS);
    } else
#endif
    {
#if TRADED_REGISTERS
        PTX(SM_90A("setmaxnreg.inc.sync.aligned.u32 " STRING(TRADED_REGISTERS) ";"));
#endif
        struct ring ring = ring_of(memory, warp / TEAM_WARPS);
#pragma unroll 1
        do
            compute_tile(&call, &tile, &ring, (__local float *)(size_t)(memory + TOTALS_AT),
                         warp / TEAM_WARPS, warp % TEAM_WARPS);
        while (enter_next_tile(&call, &own, &tile, &index, &whole));
    }
}
