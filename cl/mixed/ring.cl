/* How the mixed family's operands reach local memory. Each of the TEAMS has every TEAMS-th step of
 * k, and its own ring of RING_STAGES. A stage is TILE_K values of A's rows. The first
 * of a step also brings the step's weights, as they are stored, into a slot. */

#define PARTS (STEP / TILE_K)
#define TEAM_WARPS (TILE_N / WARP_N)
#define MULTIPLIERS (32 * TEAM_WARPS * TEAMS)
#define LOADERS_ARRIVALS (TMA ? 2 : LOADERS / TEAMS)

/* A panel has 64 values of each row, swizzled as wgmma wants them. */
#define PANEL_BYTES (TILE_M * 128)
#define STAGE_BYTES (TILE_K / 64 * PANEL_BYTES)
#define WEIGHTS_BYTES (TILE_N * LINE_PITCH)
#define SLOT_BYTES (WEIGHTS_BYTES + RUN_SUMS_BYTES)
#define STAGE_BARRIERS (2 + SHARES_RUN_SUMS)
#define SLOTS_AT (TEAMS * RING_STAGES * STAGE_BYTES)

struct ring {
    uint stages, slots, barriers; /* where the team's start */
    uint team, stage, phase, slot;
};

INLINE struct ring ring_of(uint memory, uint team)
{
    return (struct ring){memory + team * RING_STAGES * STAGE_BYTES,
                         memory + SLOTS_AT + team * SLOTS * SLOT_BYTES,
                         memory + BARRIERS_AT + team * RING_STAGES * STAGE_BARRIERS * 8, team};
}

#define stage_at(ring) ((ring)->stages + (ring)->stage * STAGE_BYTES)
#define slot_at(ring) ((ring)->slots + (ring)->slot * SLOT_BYTES)
#define full_barrier(ring) ((ring)->barriers + (ring)->stage * STAGE_BARRIERS * 8)
#define free_barrier(ring) (full_barrier(ring) + 8)
#define summed_barrier(ring) (full_barrier(ring) + 16)

INLINE void advance(struct ring *ring, int part)
{
    if (++ring->stage == RING_STAGES)
        ring->stage = 0, ring->phase ^= 1;
    if (part == PARTS - 1 && ++ring->slot == SLOTS)
        ring->slot = 0;
}

#if LOADERS
/* A warp would initialise those of its lanes one after another. */
INLINE void init_barriers(uint memory, uint warp)
{
#pragma unroll
    for (uint first = 0; first < STAGE_BARRIERS * TEAMS * RING_STAGES; first += GROUP_SIZE / 32) {
        const uint number = first + warp;
        if (lane_id() == 0 && number < STAGE_BARRIERS * TEAMS * RING_STAGES)
            init_barrier(memory + BARRIERS_AT + 8 * number,
                         number % STAGE_BARRIERS ? TEAM_WARPS : LOADERS_ARRIVALS);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}
#endif

/* Without LOADERS, a team loads for itself, and has this in place of the stages' barriers. */
INLINE void meet_team(const struct ring *ring)
{
    sync_warp();
    if (TEAM_WARPS > 1)
        PTX("bar.sync %0, %1;" ::"r"(2 + ring->team), "n"(32 * TEAM_WARPS) : "memory");
}

/* For a warp that has read all of a stage. */
INLINE void release(uint barrier)
{
    sync_warp();
    arrive_as_warp(barrier);
}

/* await_phase(), also before sm_90, where a warp cannot sleep on a barrier. */
INLINE void await_barrier(uint at, uint phase)
{
#if COMPUTE_CAPABILITY >= 90
    await_phase(at, phase);
#else
#pragma unroll 1
    for (uint tries = 0, over;; tries++) {
        PTX("{.reg .pred over; mbarrier.test_wait.parity.shared.b64 over, [%1], %2;"
            "@!over nanosleep.u32 40; selp.u32 %0, 1, 0, over;}"
            : "=r"(over)
            : "r"(at), "r"(phase)
            : "memory");
        if (over)
            return;
        if (tries == 1 << 27)
            PTX("trap;");
    }
#endif
}

INLINE struct line first_line(const struct call *call, const struct tile *tile, enum side side)
{
    return line_at(call, side, tile->batch, side == SIDE_A ? tile->m * TILE_M : tile->n * TILE_N);
}

/* A line's step is copied as the aligned vectors that cover it, so it starts this far into them. */
INLINE uint misalignment(__global const input *step)
{
    return LINES_ALIGNED ? 0 : (uint)(size_t)step % 16;
}
