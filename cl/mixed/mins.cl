/* The mins of a step multiply the sums of A's rows over its runs, which is a product as deep as the
 * step has runs. A team's warps share the adding, and leave the sums in the step's slot. Both sums
 * and mins are two terms of tf32, of whose products the smallest is left out. */

#if SHARES_RUN_SUMS

#define MIN_SLICES (RUNS / 8)

/* A warp adds 16 rows over so much of k at a time, which is two or four runs. */
#define ROW_BLOCKS ((TILE_M + 15) / 16)
#define PIECE_K (RUN == 32 && ROW_BLOCKS * (TILE_K / 128) >= TEAM_WARPS ? 128 : 64)
#define PIECE_RUNS (PIECE_K / RUN)

/* Each four runs of eight rows are a matrix, as ldmatrix and wgmma want them. */
INLINE uint run_sums_at(uint slot, int term, uint run, uint row)
{
    return slot + WEIGHTS_BYTES + ((term * RUNS + run) / 4 * TILE_M + row) * 16 + run % 4 * 4;
}

INLINE uint2 tf32_terms(float value)
{
    const uint leading = as_uint(value) & 0xFFFFE000;
    return (uint2)(leading, as_uint(value - as_float(leading)));
}

/* The rows times ones, which each column has in another run. */
INLINE void sum_piece(uint panels, uint slot, uint first_row, uint first_run)
{
    float sums[4] = {0};
#pragma unroll
    for (int k = 0; k < PIECE_K; k += 16) {
        const uint own =
            swizzle(lane_id() % SMALLER(TILE_M, 16), lane_id() / 16 * 16 + k % 64 * 2, 128);
        const uint ones = own_row() % PIECE_RUNS == k / RUN ? ONES : 0;
        uint rows[4], column[2] = {ones, ones};
        load_matrices(rows, panels + k / 64 * PANEL_BYTES + first_row * 128, &own, false);
        add_product(sums, rows, column);
    }
    const bool is_lower = TILE_M > 8 && lane_id() & 2;
    const uint2 first = tf32_terms(is_lower ? sums[2] : sums[0]),
                second = tf32_terms(is_lower ? sums[3] : sums[1]);
    const uint to = run_sums_at(slot, 0, first_run + own_column() % PIECE_RUNS,
                                first_row + own_row() + 8 * is_lower);
    PTX("st.shared.v2.b32 [%0], {%1, %2}; st.shared.v2.b32 [%0 + %5], {%3, %4};" ::"r"(to),
        "r"(first.x), "r"(second.x), "r"(first.y), "r"(second.y), "n"(RUNS * TILE_M * 4)
        : "memory");
}

INLINE void sum_runs(const struct ring *ring, uint warp, int part)
{
    const uint pieces = ROW_BLOCKS * TILE_K / PIECE_K;
#pragma unroll
    for (uint first = 0; first < pieces; first += TEAM_WARPS) {
        const uint piece = first + warp % TEAM_WARPS, k = piece / ROW_BLOCKS * PIECE_K;
        if (piece < pieces)
            sum_piece(stage_at(ring) + k / 64 * PANEL_BYTES, slot_at(ring), piece % ROW_BLOCKS * 16,
                      (part * TILE_K + k) / RUN);
    }
#if WARPGROUPS
    if (part == PARTS - 1)
        publish_local_writes();
#endif
    if (LOADERS)
        release(summed_barrier(ring));
}

INLINE void await_run_sums(const struct ring *ring)
{
    if (LOADERS)
        await_barrier(summed_barrier(ring), ring->phase);
    else
        meet_team(ring);
}

/* The two terms of eight of a strip's mins, as the wide operands of instructions. */
INLINE void split_mins(fragment *terms, const struct step *step, int strip, int slice)
{
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const uint2 own = tf32_terms(step->own[2 * strip + i % 2][2 * slice + i / 2].min);
        terms[0][i] = own.x;
        terms[1][i] = own.y;
    }
}

#else
#define MIN_SLICES 0
#define sum_runs(ring, warp, part)
#endif
