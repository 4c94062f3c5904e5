/* A work-item's share of a TILE_M x TILE_N tile: ITEM_M x ITEM_N sums in registers.
 *
 * Its rows and columns come in vectors, interleaved with those of its neighbours, so that
 * neighbours read and write adjacent vectors. Work-items are numbered down strips that are LANES
 * wide, which makes a warp a compact block that shares most of what it reads. */

#define ITEMS_DOWN (TILE_M / ITEM_M)
#define ITEMS_ACROSS (TILE_N / ITEM_N)
#define TILE_LINES(side) ((side) == SIDE_A ? TILE_M : TILE_N)
#define ITEM_LINES(side) ((side) == SIDE_A ? ITEM_M : ITEM_N)
#define LOAD_WIDTH(side) ((side) == SIDE_A ? A_WIDTH : B_WIDTH)
#define MOST_ITEM_LINES LARGER(ITEM_M, ITEM_N)

/* The place within the tile of the work-item's first row or column. */
INLINE uint own_first_line(enum side side)
{
    uint id = get_local_id(0);
    return VECTOR_WIDTH * (side == SIDE_A ? id / LANES % ITEMS_DOWN
                                          : id / (LANES * ITEMS_DOWN) * LANES + id % LANES);
}

/* How far from there its row or column `i` is. */
INLINE int line_distance(enum side side, int i)
{
    return i / VECTOR_WIDTH * VECTOR_WIDTH * (TILE_LINES(side) / ITEM_LINES(side)) +
           i % VECTOR_WIDTH;
}

INLINE uint own_line(enum side side, int i)
{
    return own_first_line(side) + line_distance(side, i);
}

/* The start of the vector at `place` in the tile, kept inside the operand. */
INLINE struct line tile_line(const struct call *call, enum side side, const struct tile *tile,
                             int place)
{
    int line = (side == SIDE_A ? tile->m : tile->n) * TILE_LINES(side) + place;
    int last = line_count(call, side) - (K_MAJOR(side) ? 1 : LOAD_WIDTH(side));
    return line_at(call, side, tile->batch, min(line, last));
}

/* Walks back and forth along the shorter side. So each product shares a register with the one
 * before, and compilers find it easiest to keep the others in different banks. */
INLINE void add_outer_product(accumulator sums[ITEM_M][ITEM_N], const accumulator *a,
                              const accumulator *b)
{
    const int across = SMALLER(ITEM_M, ITEM_N);
#pragma unroll
    for (int product = 0; product < ITEM_M * ITEM_N; product++) {
        int slow = product / across;
        int fast = slow % 2 ? across - 1 - product % across : product % across;
        int i = ITEM_M < ITEM_N ? fast : slow, j = ITEM_M < ITEM_N ? slow : fast;
        sums[i][j] = ADD_PRODUCT(a[i], b[j], sums[i][j]);
    }
}
