/* Adds the slices of a tile within the launch that computed them.
 *
 * Each slice stores its JOIN_ROWS x JOIN_COLUMNS sums and arrives at the tile's counter. If all
 * arrive in time, each finishes a share of the tile. Nothing promises that they run together, so
 * one whose patience ends makes all give up, and the last to arrive finishes the tile alone. The
 * order of the sum is the same either way. */

/* The family's: where a sum of a tile goes in the output. It may be outside. */
INLINE struct place place_of(const struct call *call, const struct tile *tile, int row, int column);

#if JOINS

/* The fields of a counter, above the arrivals. A launch finds it zero and leaves it so. */
enum { DEPARTURE = 1 << 12, GIVEN_UP = 1 << 24 };

#define JOIN_SUMS (JOIN_ROWS * JOIN_COLUMNS)
#define JOIN_WIDTH LARGER(VECTOR_WIDTH, SUMS_IN_A_LOAD)
#define JOIN_PARTS (JOIN_WIDTH / VECTOR_WIDTH)

#define IN_16_BYTES_float 4
#define IN_16_BYTES_uint 4
#define IN_16_BYTES_double 2
#define IN_16_BYTES_ulong 2
#define SUMS_IN_A_LOAD JOIN(IN_16_BYTES_, ACCUMULATOR)

enum duty { NOTHING, OWN_SHARE, WHOLE_TILE };

INLINE __global accumulator *sums_of_part(const struct call *call, int part)
{
    return (__global accumulator *)call->scratch + (size_t)part * JOIN_SUMS;
}

INLINE void store_part(const struct call *call, const struct tile *tile, accumulators sums, int row,
                       int column)
{
    *(__global accumulators *)(sums_of_part(call, tile->part) + (row * JOIN_COLUMNS + column)) =
        sums;
}

INLINE volatile __global int *counter_of(const struct call *call, const struct tile *tile)
{
    return SHIFTED(int, call->persistent,
                   divide_whole(tile->part, &call->sizes->join.slices) * JOIN_COUNTER_BYTES);
}

/* For one work-item, between two barriers of those that stored the slice. Giving up fails only if
 * another slice has just changed the counter, so the loop is bounded. */
INLINE enum duty await_slices(const struct call *call, const struct tile *tile)
{
    const struct join_arguments *join = &call->sizes->join;
    volatile __global int *counter = counter_of(call, tile);
    int seen = arrive_at(counter) | (join->patience ? 0 : GIVEN_UP);
    const bool is_last = seen % DEPARTURE == join->slices.value;
    for (int polls = join->patience; seen % DEPARTURE < join->slices.value && seen < GIVEN_UP;
         polls--) {
        if (polls <= 0)
            atomic_cmpxchg(counter, seen, seen | GIVEN_UP);
        seen = look_at(counter);
    }
    return seen < GIVEN_UP ? OWN_SHARE : is_last ? WHOLE_TILE : NOTHING;
}

INLINE bool is_inside(const struct call *call, const struct tile *tile, uint at)
{
    const struct place place = place_of(call, tile, at / JOIN_COLUMNS, at % JOIN_COLUMNS);
    return at < JOIN_SUMS && place.row < call->sizes->m && place.column < call->sizes->n;
}

/* The work is waiting for loads, so a work-item has so many streams of them. Few slices make each
 * stream a vector of its own, and many make it every fourth slice of one vector. */
enum { STREAMS = 4, FEW_SLICES = 8 };

typedef accumulators stream_sums[STREAMS][JOIN_PARTS];

/* With very many slices, most work-items would have no vector and the rest would wait for load
 * after load. So `count` lanes of a warp, `apart` from each other, share a vector's slices. */
struct lane_team {
    uint count, apart, own;
};

#ifdef __NVPTX__
INLINE struct lane_team team_of(uint slices, uint item, uint items)
{
    const uint bits = items % 32 ? 0 : (slices > 16) + (slices > 32) + (slices > 64);
    return (struct lane_team){1 << bits, items % 32 ? items : 32 >> bits, item % 32 >> (5 - bits)};
}

/* A loop over the words would leave the union on the stack. */
INLINE accumulator sum_of_lane(accumulator own, uint distance)
{
    union {
        accumulator sum;
        uint words[2];
    } other = {own};
#define SHUFFLE(word)                                                                              \
    __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(word) : "r"(distance))
    SHUFFLE(other.words[0]);
    if (sizeof own == 8)
        SHUFFLE(other.words[1]);
    return other.sum;
}

INLINE void add_team(accumulators *sums, struct lane_team team)
{
#pragma unroll 1
    for (uint distance = team.apart; distance < team.apart * team.count; distance *= 2)
#pragma unroll
        for (int part = 0; part < JOIN_PARTS; part++) {
            accumulator others[VECTOR_WIDTH];
            VSTORE(VECTOR_WIDTH, sums[part], others);
#pragma unroll
            for (int i = 0; i < VECTOR_WIDTH; i++)
                others[i] = sum_of_lane(others[i], distance);
            sums[part] += VLOAD(VECTOR_WIDTH, others);
        }
}
#else
#define team_of(slices, item, items) ((struct lane_team){1, (items) % 32 ? (items) : 32, 0})
#define add_team(sums, team)
#endif

INLINE void add_streams(stream_sums sums, const struct call *call, const struct tile *tile,
                        __global const accumulator *first, uint at, uint apart,
                        struct lane_team team)
{
    const int slices = call->sizes->join.slices.value, interleaves = slices > FEW_SLICES;
    const int depth = JOIN_WIDTH * sizeof(accumulator) > 16 ? 2 : 4;
    int end[STREAMS];
#pragma unroll
    for (int stream = 0; stream < STREAMS; stream++)
        end[stream] = is_inside(call, tile, interleaves ? at : at + stream * apart)
                          ? slices - interleaves * stream
                          : 0;
    const int step = interleaves ? STREAMS : 1;
#pragma unroll 1
    for (int slice = team.own * depth * step; slice < slices; slice += team.count * depth * step) {
        accumulator loaded[4][STREAMS][JOIN_WIDTH] = {{{0}}};
#pragma unroll
        for (int i = 0; i < depth * STREAMS; i++) {
            int stream = i % STREAMS, own = slice + i / STREAMS * step;
            __global const accumulator *from =
                first + (own * JOIN_SUMS + at + stream * (interleaves ? JOIN_SUMS : apart));
#pragma unroll
            for (int j = 0; j < JOIN_WIDTH; j += SUMS_IN_A_LOAD)
                if (own < end[stream])
                    VSTORE(SUMS_IN_A_LOAD, AT(ACCUMULATOR, SUMS_IN_A_LOAD, from + j),
                           loaded[i / STREAMS][stream] + j);
        }
#pragma unroll
        for (int i = 0; i < depth * STREAMS * JOIN_PARTS; i++) {
            int part = i % JOIN_PARTS, stream = i / JOIN_PARTS % STREAMS;
            sums[stream][part] +=
                VLOAD(VECTOR_WIDTH, loaded[i / JOIN_PARTS / STREAMS][stream] + part * VECTOR_WIDTH);
        }
    }
#pragma unroll
    for (int part = 0; part < JOIN_PARTS; part++)
        if (interleaves)
            sums[0][part] = (sums[0][part] + sums[1][part]) + (sums[2][part] + sums[3][part]);
    add_team(sums[0], team);
}

/* One copy of the epilogue serves all the vectors, which move up to it. */
INLINE void write_streams(stream_sums sums, const struct call *call, const struct tile *tile,
                          uint at, uint apart, int streams)
{
#pragma unroll 1
    for (int stream = 0; stream < streams && at < JOIN_SUMS; stream++, at += apart) {
#pragma unroll
        for (int part = 0; part < JOIN_PARTS; part++) {
            uint own = at + part * VECTOR_WIDTH;
            const struct place place = place_of(call, tile, own / JOIN_COLUMNS, own % JOIN_COLUMNS);
            write_vector(call, sums[0][part], place.batch, place.row, place.column, reads_c(call));
#pragma unroll
            for (int later = 1; later < STREAMS; later++)
                sums[later - 1][part] = sums[later][part];
        }
    }
}

/* For all the `items` that stored the slice. Shares are interleaved, since the last rows of a tile
 * may be outside the output. */
INLINE void do_duty(const struct call *call, const struct tile *tile, enum duty duty, uint item,
                    uint items)
{
    const struct divisor *slices = &call->sizes->join.slices;
    int departed = item ? 0 : atomic_add(counter_of(call, tile), DEPARTURE) + DEPARTURE;
    int number = tile->part, slice = divide(&number, slices);
    const struct lane_team team = team_of(slices->value, item, items);
    const uint run = items % 32 ? items : 32, sharers = duty == OWN_SHARE ? slices->value : 1;
    const uint apart = items / run * team.apart * sharers * JOIN_WIDTH,
               streams = slices->value > FEW_SLICES ? 1 : STREAMS;
    uint first = (item / run * sharers + (duty == OWN_SHARE ? slice : 0)) * team.apart * JOIN_WIDTH;
#pragma unroll 1
    for (; duty != NOTHING && first < JOIN_SUMS; first += streams * apart) {
        const uint at = first + (item % run - team.own * team.apart) * JOIN_WIDTH;
        stream_sums sums = {{0}};
        add_streams(sums, call, tile, sums_of_part(call, tile->part - slice), at, apart, team);
        write_streams(sums, call, tile, at, apart, team.own ? 0 : streams);
    }
    if (departed % GIVEN_UP / DEPARTURE == slices->value)
        *counter_of(call, tile) = 0;
}

/* For a whole work-group, after it has stored its slice. `duty` is local memory that it has no more
 * use for. */
INLINE void join_slices(const struct call *call, const struct tile *tile, __local int *duty)
{
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0 && tile->part >= 0)
        *duty = await_slices(call, tile);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (tile->part >= 0)
        do_duty(call, tile, *duty, get_local_id(0), GROUP_SIZE);
}

#else
#define store_part(call, tile, sums, row, column) (void)0
#define join_slices(call, tile, duty)
#endif

/* Sums go to the output if their tile is whole, or else wait for the join. */
INLINE void deliver_vector(const struct call *call, const struct tile *tile, accumulators sums,
                           int row, int column)
{
    const struct place place = place_of(call, tile, row, column);
    if (tile->part < 0)
        write_vector(call, sums, place.batch, place.row, place.column, reads_c(call));
    else if (place.row < call->sizes->m)
        store_part(call, tile, sums, row, column);
}
