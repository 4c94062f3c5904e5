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

/* The vectors of a step that this work-item carries. Those of a RAW operand stay pairs of 16 bits
 * until they are shared: widening them at once would wait for the load. */
#define IS_RAW(side) SIDED(side, RAW)
struct loader {
    struct line lines[MOST_LOADS];
    accumulator values[MOST_LOADS][4];
    uint4 pairs[MOST_LOADS];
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

INLINE uint4 fetch_pairs(const struct call *call, enum side side, const struct line *line, int k)
{
    const struct depth depth = depth_at(call, side, k);
    __global const input *from = line->start + depth.offset;
    uint4 pairs = 0;
    if (is_stored(call, side, line, &depth)) {
        if (LOAD_WIDTH(side) == 8)
            pairs = AT(uint, 4, from);
        else if (LOAD_WIDTH(side) == 4)
            pairs.lo = AT(uint, 2, from);
        else
            pairs.x = LOAD_WIDTH(side) == 2 ? AT(uint, 1, from) : AT(ushort, 1, from);
    }
    return pairs;
}

INLINE float2 widen_pair(enum side side, uint pair)
{
    return SIDED(side, IS_F16) ? from_f16_pair(pair) : from_bf16_pair(pair);
}

INLINE void load_step(struct loader *loader, const struct call *call, enum side side, int step)
{
#pragma unroll
    for (int i = 0; i < MOST_LOADS; i++) {
        const int k = step * TILE_K + load_place(side, i).y;
        if (has_load(side, i) && IS_RAW(side))
            loader->pairs[i] = fetch_pairs(call, side, &loader->lines[i], k);
        else if (has_load(side, i))
            fetch(loader->values[i], call, side, &loader->lines[i], k, LOAD_WIDTH(side));
    }
}

INLINE void loaded_values(accumulator values[8], const struct loader *loader, enum side side, int i)
{
    const uint4 pairs = loader->pairs[i];
    const uint words[4] = {pairs.x, pairs.y, pairs.z, pairs.w};
#pragma unroll
    for (int j = 0; j < 4; j++) {
        if (IS_RAW(side)) {
            const float2 pair = widen_pair(side, words[j]);
            values[2 * j] = pair.x, values[2 * j + 1] = pair.y;
        } else {
            values[j] = loader->values[i][j];
        }
    }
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
        accumulator values[8];
        loaded_values(values, loader, side, i);
        if (!K_MAJOR(side) && LOAD_WIDTH(side) == VECTOR_WIDTH) {
            *(__local accumulators *)to = VLOAD(VECTOR_WIDTH, values);
            continue;
        }
#pragma unroll
        for (int j = 0; j < 8; j++)
            if (j < LOAD_WIDTH(side))
                to[K_MAJOR(side) ? j * PITCH(side) : j] = values[j];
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
