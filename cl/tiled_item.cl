/* A work-item's share of a TILE_M x TILE_N tile: ITEM_M x ITEM_N sums in registers.
 *
 * Its rows and columns come in runs, interleaved with those of its neighbours, so that neighbours
 * read and write adjacent vectors. Work-items are numbered down strips that are LANES wide, which
 * makes a warp a compact block that shares most of what it reads. */

#define ITEMS_DOWN (TILE_M / ITEM_M)
#define ITEMS_ACROSS (TILE_N / ITEM_N)
#define TILE_LINES(side) ((side) == SIDE_A ? TILE_M : TILE_N)
#define ITEM_LINES(side) ((side) == SIDE_A ? ITEM_M : ITEM_N)
#define LOAD_WIDTH(side) ((side) == SIDE_A ? A_WIDTH : B_WIDTH)
#define MOST_ITEM_LINES LARGER(ITEM_M, ITEM_N)

/* The place within the tile of the work-item's row or column `i`. */
INLINE uint own_line(enum side side, uint i)
{
    uint id = get_local_id(0);
    uint place =
        side == SIDE_A ? id / LANES % ITEMS_DOWN : id / (LANES * ITEMS_DOWN) * LANES + id % LANES;
    return (i / RUN * (TILE_LINES(side) / ITEM_LINES(side)) + place) * RUN + i % RUN;
}

/* The start of the vector at `place` in the tile, kept inside the operand. */
INLINE struct line tile_line(const struct call *call, enum side side, const struct tile *tile,
                             int place)
{
    int line = (side == SIDE_A ? tile->m : tile->n) * TILE_LINES(side) + place;
    int last = line_count(call, side) - (K_MAJOR(side) ? 1 : LOAD_WIDTH(side));
    return line_at(call, side, tile->batch, min(line, last));
}

/* Walks back and forth, so that each product shares a register with the one before. */
INLINE void add_outer_product(accumulator sums[ITEM_M][ITEM_N], const accumulator *a,
                              const accumulator *b)
{
#pragma unroll
    for (int i = 0; i < ITEM_M; i++)
#pragma unroll
        for (int across = 0; across < ITEM_N; across++) {
            int j = i % 2 ? ITEM_N - 1 - across : across;
            sums[i][j] = fma(a[i], b[j], sums[i][j]);
        }
}
