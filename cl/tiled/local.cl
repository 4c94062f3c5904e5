/* The tiled family's main loop through local memory. While one step is multiplied, the next one
 * travels from global memory to registers. With two BUFFERS, one barrier a step is enough. */

/* Local memory holds a step with k as the slow axis. The extra vector spreads the transposing
 * writes of a k-major operand over the banks. */
#define PITCH(side) (TILE_LINES(side) + (K_MAJOR(side) ? VECTOR_WIDTH : 0))
#define BUFFER_SIZE (TILE_K * (PITCH(SIDE_A) + PITCH(SIDE_B)))
#define LOCAL_VECTORS (BUFFERS * BUFFER_SIZE / VECTOR_WIDTH)
#define SIDE_START(side) ((side) == SIDE_A ? 0 : TILE_K * PITCH(SIDE_A))

#define VECTORS(side) (TILE_LINES(side) * TILE_K / LOAD_WIDTH(side))
#define LOADS(side) ((VECTORS(side) + GROUP_SIZE - 1) / GROUP_SIZE)
#define MOST_LOADS LARGER(LOADS(SIDE_A), LOADS(SIDE_B))

/* The vectors of a step that this work-item carries. */
struct loader {
    struct line lines[MOST_LOADS];
    accumulator values[MOST_LOADS][4];
};

INLINE bool has_load(enum side side, int i)
{
    return i < LOADS(side) && ((i + 1) * GROUP_SIZE <= VECTORS(side) ||
                               i * GROUP_SIZE + get_local_id(0) < VECTORS(side));
}

/* The line (x) and the k (y) of load `i` within a step. */
INLINE uint2 load_place(enum side side, uint i)
{
    uint element = (i * GROUP_SIZE + (uint)get_local_id(0)) * LOAD_WIDTH(side);
    if (K_MAJOR(side))
        return (uint2)(element / TILE_K, element % TILE_K);
    return (uint2)(element % TILE_LINES(side), element / TILE_LINES(side));
}

INLINE void start_loader(struct loader *loader, const struct call *call, enum side side,
                         const struct tile *tile)
{
#pragma unroll
    for (int i = 0; i < MOST_LOADS; i++)
        loader->lines[i] = tile_line(call, side, tile, load_place(side, i).x);
}

INLINE void load_step(struct loader *loader, const struct call *call, enum side side, int step)
{
#pragma unroll
    for (int i = 0; i < MOST_LOADS; i++)
        if (has_load(side, i))
            fetch(loader->values[i], call, side, &loader->lines[i],
                  step * TILE_K + load_place(side, i).y, LOAD_WIDTH(side));
}

INLINE void load_both(struct loader *a, struct loader *b, const struct call *call, int step)
{
    load_step(a, call, SIDE_A, step);
    load_step(b, call, SIDE_B, step);
}

INLINE void share_step(const struct loader *loader, enum side side, __local accumulator *buffer)
{
#pragma unroll
    for (int i = 0; i < MOST_LOADS; i++) {
        uint2 place = load_place(side, i);
        __local accumulator *to = buffer + SIDE_START(side) + place.y * PITCH(side) + place.x;
        if (!has_load(side, i))
            continue;
        if (!K_MAJOR(side) && LOAD_WIDTH(side) == VECTOR_WIDTH) {
            *(__local accumulators *)to = VLOAD(VECTOR_WIDTH, loader->values[i]);
            continue;
        }
#pragma unroll
        for (int j = 0; j < 4; j++)
            if (j < LOAD_WIDTH(side))
                to[K_MAJOR(side) ? j * PITCH(side) : j] = loader->values[i][j];
    }
}

INLINE void read_side(accumulator *values, enum side side, __local const accumulator *buffer, int k)
{
    __local const accumulator *from = buffer + own_first_line(side);
#pragma unroll
    for (int i = 0; i < MOST_ITEM_LINES; i += VECTOR_WIDTH)
        if (i < ITEM_LINES(side))
            VSTORE(VECTOR_WIDTH,
                   *(__local const accumulators *)(from + (SIDE_START(side) + k * PITCH(side) +
                                                           line_distance(side, i))),
                   values + i);
}

/* Shares the step that has arrived. Compilers delay a load to save registers, but past neither a
 * loop nor a barrier. So without a loop over k, this is the place to send for the `next` step. */
INLINE void pass_on(struct loader *a, struct loader *b, const struct call *call,
                    __local accumulator *buffer, int next)
{
    share_step(a, SIDE_A, buffer);
    share_step(b, SIDE_B, buffer);
    if (UNROLL)
        load_both(a, b, call, next);
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void multiply(accumulator sums[ITEM_M][ITEM_N], const struct call *call,
                     const struct tile *tile, __local accumulator *staging)
{
    struct loader a_loader, b_loader;
    start_loader(&a_loader, call, SIDE_A, tile);
    start_loader(&b_loader, call, SIDE_B, tile);
    load_both(&a_loader, &b_loader, call, tile->first_step);
    pass_on(&a_loader, &b_loader, call, staging, tile->first_step + 1);

    /* The values for each k are read one k ahead, across the barrier too. */
    accumulator a[2][ITEM_M], b[2][ITEM_N];
    read_side(a[0], SIDE_A, staging, 0);
    read_side(b[0], SIDE_B, staging, 0);
    int current = 0;
    for (int step = tile->first_step; step < tile->end_step; step++) {
        if (!UNROLL)
            load_both(&a_loader, &b_loader, call, step + 1);
        __local const accumulator *from = staging + current;
#if UNROLL
#pragma unroll
#else
#pragma unroll 1
#endif
        for (int k = 1; k < TILE_K - 1; k += 2) {
            read_side(a[1], SIDE_A, from, k);
            read_side(b[1], SIDE_B, from, k);
            add_outer_product(sums, a[0], b[0]);
            read_side(a[0], SIDE_A, from, k + 1);
            read_side(b[0], SIDE_B, from, k + 1);
            add_outer_product(sums, a[1], b[1]);
        }
        read_side(a[1], SIDE_A, from, TILE_K - 1);
        read_side(b[1], SIDE_B, from, TILE_K - 1);
        add_outer_product(sums, a[0], b[0]);
        if (BUFFERS == 1)
            barrier(CLK_LOCAL_MEM_FENCE);
        else
            current = BUFFER_SIZE - current;
        pass_on(&a_loader, &b_loader, call, staging + current, step + 2);
        read_side(a[0], SIDE_A, staging + current, 0);
        read_side(b[0], SIDE_B, staging + current, 0);
        add_outer_product(sums, a[1], b[1]);
    }
}
