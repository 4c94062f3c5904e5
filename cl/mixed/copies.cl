/* The mixed family's loads with cp.async. Each team has loaders of its own, or is its own. */

#define TEAM_LOADERS (LOADERS ? LOADERS / TEAMS : 32 * TEAM_WARPS)

/* start_copy() of a whole vector, without a branch. */
#define START_COPY_IF(wanted, to, from, hint, policy_operand, policy)                              \
    PTX("{.reg .pred wanted; setp.ne.b32 wanted, %2, 0;"                                           \
        "@wanted cp.async.cg.shared.global" hint ".L2::128B [%0], [%1], 16" policy_operand         \
        ";}" ::"r"(to),                                                                            \
        "l"(from), "r"((uint)(wanted)), "l"((ulong)(policy))                                       \
        : "memory")

/* With a cache hint, ptxas 13 makes an illegal instruction of an address that has a part in a
 * uniform register. It cannot take this one apart. */
INLINE uint as_one_term(uint address)
{
    PTX("and.b32 %0, %0, 0xFFFFFF0;" : "+r"(address));
    return address;
}

/* In one instruction. The compiler would keep each line's offset in two registers. */
INLINE __global const input *lines_on(__global const input *from, long ld, uint lines)
{
    PTX("mad.wide.u32 %0, %1, %2, %0;" : "+l"(from) : "r"((uint)ld), "r"(lines));
    return from;
}

/* A loader has the same vector of every so many lines. Those after the last are left as they were:
 * they reach only outputs that are not stored. */
struct column {
    __global const input *from; /* the vector of its first line, at the start of k */
    int line, lines;
    uint vector;
};

#define WEIGHTS_AT_ONCE (TEAM_LOADERS / LINE_VECTORS)
#define ROW_LOADERS (1 << (31 - __builtin_clz(TEAM_LOADERS)))
#define ROWS_AT_ONCE (ROW_LOADERS / (TILE_K / 8))

INLINE struct column column_of(const struct call *call, const struct tile *tile, enum side side,
                               uint loader)
{
    const uint vectors = side == SIDE_A ? TILE_K / 8 : LINE_VECTORS;
    const int size = side == SIDE_A ? TILE_M : TILE_N;
    const int line = loader < (side == SIDE_A ? ROWS_AT_ONCE : WEIGHTS_AT_ONCE) * vectors
                         ? loader / vectors
                         : size;
    return (struct column){
        first_line(call, tile, side).start + line * placement_of(call, side)->ld +
            loader % vectors * 16,
        line, min(line_count(call, side) - (side == SIDE_A ? tile->m : tile->n) * size, size),
        loader % vectors};
}

/* In the last step, what lies after the end of a line arrives as zeros. */
INLINE void load_weights(const struct arguments *sizes, struct column own, uint slot, int step)
{
    const int left = sizes->k - step * STEP;
    own.from += (long)step * STEP_BYTES_OF_B;
    slot = as_one_term(slot + own.line * LINE_PITCH + 16 * own.vector);
    if (__builtin_expect(left >= (LINES_ALIGNED ? STEP : 2 * STEP), true)) {
#pragma unroll
        for (int line = 0; line < TILE_N; line += WEIGHTS_AT_ONCE) {
            __global const input *from = lines_on(own.from, sizes->b.ld, line);
            START_COPY_IF(line < own.lines - own.line, slot + line * LINE_PITCH,
                          from - misalignment(from), ".L2::cache_hint", ", %3",
                          cache_policy(sizes->m <= TILE_M));
        }
        return;
    }
    const int bytes = (uint)left * STEP_BYTES_OF_B / STEP - 16 * own.vector;
#pragma unroll 1
    for (int line = 0; line < own.lines - own.line; line += WEIGHTS_AT_ONCE) {
        __global const input *from = lines_on(own.from, sizes->b.ld, line);
        const int before = misalignment(from);
        start_copy(slot + line * LINE_PITCH, from - before, clamp(bytes + before, 0, 16));
    }
}

INLINE void load_rows(const struct arguments *sizes, struct column own, uint stage, uint k)
{
    own.from += (size_t)k * A_UNIT;
    stage += own.vector / 8 * PANEL_BYTES + swizzle(own.line, own.vector % 8 * 16, 128);
#define LATER_ROW(row) ((stage ^ (row) % 8 * 16) + (row)*128)
    if (__builtin_expect(k + TILE_K <= sizes->k, true)) {
#pragma unroll
        for (int row = 0; row < TILE_M; row += ROWS_AT_ONCE)
            START_COPY_IF(row < own.lines - own.line, LATER_ROW(row),
                          lines_on(own.from, sizes->a.ld, row), "", "", 0);
        return;
    }
#pragma unroll 1
    for (int row = 0; row < own.lines - own.line; row += ROWS_AT_ONCE)
        start_copy(LATER_ROW(row), lines_on(own.from, sizes->a.ld, row),
                   k + 8 * own.vector < sizes->k ? 16 : 0);
}

#define rows_before(call, tile) 0
#define start_loading(call, tile, memory, warp)

#if LOADERS
struct loader {
    uint team, item;
    struct ring ring;
};

INLINE struct loader loader_of(uint memory, uint warp)
{
    const uint team = warp / (TEAM_LOADERS / 32);
    return (struct loader){team, 32 * warp % TEAM_LOADERS + lane_id(), ring_of(memory, team)};
}

INLINE void load(struct loader *loader, const struct call *call, const struct tile *tile)
{
    const struct column rows = column_of(call, tile, SIDE_A, loader->item),
                        weights = column_of(call, tile, SIDE_B, loader->item);
    struct ring *ring = &loader->ring;
#pragma unroll 1
    for (int step = tile->first_step + loader->team; step < tile->end_step; step += TEAMS)
#pragma unroll 1
        for (int part = 0; part < PARTS; advance(ring, part++)) {
            await_barrier(free_barrier(ring), ring->phase ^ 1);
            if (part == 0)
                load_weights(call->sizes, weights, slot_at(ring), step);
            load_rows(call->sizes, rows, stage_at(ring), (uint)step * STEP + part * TILE_K);
            PTX("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(full_barrier(ring))
                : "memory");
        }
    PTX("cp.async.wait_all;" ::: "memory");
}
#else
struct own_loads {
    struct column rows, weights;
};

INLINE struct own_loads own_loads_of(const struct call *call, const struct tile *tile, uint warp)
{
    const uint item = 32 * warp + lane_id();
    return (struct own_loads){column_of(call, tile, SIDE_A, item),
                              column_of(call, tile, SIDE_B, item)};
}

/* One group of copies, which is empty after the last step. */
INLINE void load_step(const struct own_loads *own, const struct call *call, const struct tile *tile,
                      const struct ring *ring, int step)
{
    if (step < tile->end_step) {
        load_weights(call->sizes, own->weights, slot_at(ring), step);
        load_rows(call->sizes, own->rows, stage_at(ring), (uint)step * STEP);
    }
    commit_copies();
}
#endif
