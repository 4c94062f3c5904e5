/* The mixed family's loaders with cp.async. Each team has its own. */

#define TEAM_LOADERS (LOADERS / TEAMS)

/* start_copy() of a whole vector, without a branch. */
INLINE void start_copy_if(bool wanted, uint to, __global const input *from)
{
    PTX("{.reg .pred wanted; setp.ne.b32 wanted, %2, 0;"
        "@wanted cp.async.cg.shared.global.L2::128B [%0], [%1], 16;}" ::"r"(to),
        "l"(from), "r"((uint)wanted)
        : "memory");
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
#define ROWS_AT_ONCE (TEAM_LOADERS / (TILE_K / 8))

INLINE struct column column_of(const struct call *call, const struct tile *tile, enum side side,
                               uint loader)
{
    const uint vectors = side == SIDE_A ? TILE_K / 8 : LINE_VECTORS;
    const int size = side == SIDE_A ? TILE_M : TILE_N;
    const int line = loader < TEAM_LOADERS / vectors * vectors ? loader / vectors : size;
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
    slot += own.line * LINE_PITCH + 16 * own.vector;
    if (left >= (LINES_ALIGNED ? STEP : 2 * STEP)) {
#pragma unroll
        for (int line = 0; line < TILE_N; line += WEIGHTS_AT_ONCE) {
            __global const input *from = lines_on(own.from, sizes->b.ld, line);
            start_copy_if(line < own.lines - own.line, slot + line * LINE_PITCH,
                          from - misalignment(from));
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
    if (k + TILE_K <= sizes->k) {
#pragma unroll
        for (int row = 0; row < TILE_M; row += ROWS_AT_ONCE)
            start_copy_if(row < own.lines - own.line, LATER_ROW(row),
                          lines_on(own.from, sizes->a.ld, row));
        return;
    }
#pragma unroll 1
    for (int row = 0; row < own.lines - own.line; row += ROWS_AT_ONCE)
        start_copy(LATER_ROW(row), lines_on(own.from, sizes->a.ld, row),
                   k + 8 * own.vector < sizes->k ? 16 : 0);
}

#define rows_before(call, tile) 0
#define start_loading(call, tile, memory, warp)

INLINE void load(const struct call *call, const struct tile *tile, uint memory, uint warp)
{
    const uint team = warp / (TEAM_LOADERS / 32), loader = 32 * warp % TEAM_LOADERS + lane_id();
    const struct column rows = column_of(call, tile, SIDE_A, loader),
                        weights = column_of(call, tile, SIDE_B, loader);
    struct ring ring = ring_of(memory, team);
#pragma unroll 1
    for (int step = tile->first_step + team; step < tile->end_step; step += TEAMS)
#pragma unroll 1
        for (int part = 0; part < PARTS; advance(&ring, part++)) {
            await_barrier(free_barrier(&ring), ring.phase ^ 1);
            if (part == 0)
                load_weights(call->sizes, weights, slot_at(&ring), step);
            load_rows(call->sizes, rows, stage_at(&ring), (uint)step * STEP + part * TILE_K);
            PTX("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(full_barrier(&ring))
                : "memory");
        }
    PTX("cp.async.wait_all;" ::: "memory");
}
