/* The local memory of attention on sm_90, and the warp that fills it.
 *
 * K and V each have a ring of STAGES, and the queries one of Q_STAGES, with a barrier for each
 * stage that says it is full and one that says it is free. With its queries comes a struct work. */

enum {
    TILE_ROWS = 64 * CONSUMERS,
    Q_BYTES = PANELS * TILE_ROWS * PANEL_BYTES,
    KEYS_BYTES = PANELS * TILE_KEYS * PANEL_BYTES,
    WORKS = 4, /* a tile is written while the two after it may be loaded */
    WORK_BYTES = 48,
    /* Offsets. */
    K_AT = Q_STAGES * Q_BYTES,
    V_AT = K_AT + STAGES * KEYS_BYTES,
    STAGED_MAPS_AT = V_AT + STAGES * KEYS_BYTES,
    WORKS_AT = STAGED_MAPS_AT + 3 * MAP_BYTES,
    BARRIERS_AT = WORKS_AT + WORKS * WORK_BYTES,
    IS_LAST_AT = BARRIERS_AT + 16 * (Q_STAGES + 2 * STAGES),
    LOCAL_BYTES = IS_LAST_AT + 4,
};

/* Named barriers. Each consumer has one for its turns. */
enum { JOINING = 1, FIRST_TURN };

#define TABLE_Q TABLE_A
#define TABLE_K TABLE_B
#define TABLE_V TABLE_OUT

/* With no keys, K and V may have no buffer. Nothing of them is read then. */
INLINE ulong address_of(const struct call *call, enum table table)
{
    return (ulong)(table == TABLE_Q || !call->sizes->keys ? call->q
                   : table == TABLE_K                     ? call->k
                                                          : call->v);
}

INLINE ulong fingerprint_of(const struct call *call)
{
    return call->sizes->fingerprint;
}

INLINE void stage_elements(uint staged, enum table table)
{
    SET_ELEMENTS(INPUT, PANEL_COLUMNS / 32 + 1);
}

INLINE const struct attention_tensor *tensor_of(const struct call *call, enum table table)
{
    return table == TABLE_Q   ? &call->sizes->q
           : table == TABLE_K ? &call->sizes->k
                              : &call->sizes->v;
}

/* An axis along which the tensor is broadcast has one element. */
INLINE struct tensor_shape shape_of(const struct call *call, enum table table)
{
    const struct attention_arguments *sizes = call->sizes;
    const struct attention_tensor *tensor = tensor_of(call, table);
    const int heads = sizes->matrices_in_batch.value;
    return (struct tensor_shape){
        {2 * tensor->row, 2 * max(tensor->head, 8L), 2 * max(tensor->batch, 8L), 16},
        {DEPTH, table == TABLE_Q ? sizes->queries : sizes->planned_keys,
         !tensor->head      ? 1
         : table == TABLE_Q ? heads
                            : divide_whole(heads, &sizes->matrices_of_kv_head),
         tensor->batch ? sizes->batch : 1, 1},
        {PANEL_COLUMNS, table == TABLE_Q ? TILE_ROWS : TILE_KEYS, 1, 1, 1},
        {1, 1, 1, 1, 1}};
}

/* The place of one use of a ring. */
struct stage {
    uint bytes_at, full, free, phase;
};

INLINE struct stage stage_of(uint memory, enum table table, uint use)
{
    const uint count = table == TABLE_Q ? Q_STAGES : STAGES, place = use % count;
    const uint full = memory + BARRIERS_AT +
                      16 * (place + (table == TABLE_Q ? 0 : Q_STAGES + (table - TABLE_K) * STAGES));
    return (struct stage){memory + (table == TABLE_Q
                                        ? place * Q_BYTES
                                        : (table == TABLE_K ? K_AT : V_AT) + place * KEYS_BYTES),
                          full, full + 8, use / count % 2};
}

INLINE void init_barriers(uint memory)
{
    if (lane_id() < Q_STAGES + 2 * STAGES) {
        init_barrier(memory + BARRIERS_AT + 16 * lane_id(), 1);
        init_barrier(memory + BARRIERS_AT + 16 * lane_id() + 8, 4 * CONSUMERS);
    }
    publish_barriers();
}

/* Steps go back from the last key, so that only the first meets the causal edge. There is always
 * one. */
INLINE int step_count(const struct work *work)
{
    return max((work->end_key - work->first_key + TILE_KEYS - 1) / TILE_KEYS, 1);
}

/* The copy engine must not read past the sequence's keys, which may be NaN, and is slow to fill in
 * zeros. So a short step has keys that do not count, and starts before the first only if it must.
 */
INLINE int first_key_of(const struct work *work, int step)
{
    return min(max(work->end_key - (step + 1) * TILE_KEYS, work->first_key),
               work->keys - TILE_KEYS);
}

INLINE void load_rows(struct stage stage, const struct call *call, enum table table,
                      const struct work *work, int row)
{
    const struct attention_tensor *tensor = tensor_of(call, table);
    const int head = table == TABLE_Q ? work->first_head : work->kv_head;
    const uint bytes = table == TABLE_Q ? Q_BYTES : KEYS_BYTES;
    arrive_expecting(stage.full, bytes);
    UNROLLED (panel, PANELS) {
        const int at[5] = {panel * PANEL_COLUMNS, row, tensor->head ? head : 0,
                           tensor->batch ? work->batch : 0};
        load_box(stage.bytes_at + panel * (bytes / PANELS), map_entry(call, table), at, stage.full,
                 false);
    }
}

INLINE void load_keys(uint memory, const struct call *call, enum table table,
                      const struct work *work, int step, uint use)
{
    const struct stage stage = stage_of(memory, table, use);
    await_phase(stage.free, stage.phase ^ 1);
    load_rows(stage, call, table, work, first_key_of(work, step));
}

/* Tiles differ in length, so each work-group takes the next that is left. Every tile is followed by
 * one count, and the last brings the counter back to zero. It lies beside that of a join. */
INLINE int take_tile(const struct call *call)
{
    uint taken;
    PTX("atom.relaxed.gpu.global.inc.u32 %0, [%1], %2;"
        : "=r"(taken)
        : "l"(call->persistent + JOIN_COUNTER_BYTES / 2), "r"(call->sizes->tiling.tiles - 1)
        : "memory");
    return taken;
}

/* Finding it is a long chain of divisions, which the consumers are spared. */
INLINE void put_work(uint memory, uint turn, const struct work *work)
{
    const uint at = memory + WORKS_AT + turn % WORKS * WORK_BYTES;
    put_vector(at, (uint4)(work->rows, work->keys, work->first_key, work->end_key));
    put_vector(at + 16, (uint4)(work->first_row, work->batch, work->first_head, work->kv_head));
    put_vector(at + 32, (uint4)(work->matrix, work->tile, work->slice, 0));
}

INLINE struct work get_work(uint memory, uint turn)
{
    int words[3][4];
    UNROLLED (i, 3)
        PTX("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
            : "=r"(words[i][0]), "=r"(words[i][1]), "=r"(words[i][2]), "=r"(words[i][3])
            : "r"(memory + WORKS_AT + turn % WORKS * WORK_BYTES + 16 * i)
            : "memory");
    return (struct work){.rows = words[0][0],
                         .keys = words[0][1],
                         .first_key = words[0][2],
                         .end_key = words[0][3],
                         .first_row = words[1][0],
                         .batch = words[1][1],
                         .first_head = words[1][2],
                         .kv_head = words[1][3],
                         .matrix = words[2][0],
                         .tile = words[2][1],
                         .slice = words[2][2]};
}

/* Starts the queries and the first keys of a tile. After the last tile comes one with no rows. */
INLINE struct work start_tile(const struct call *call, uint memory, uint index, uint turn, uint use)
{
    const struct stage queries = stage_of(memory, TABLE_Q, turn);
    struct work work = work_at(call, min(index, call->sizes->tiling.tiles - 1U), TILE_KEYS);
    work.rows = index < call->sizes->tiling.tiles ? work.rows : 0;
    if (work.rows && Q_STAGES == 1)
        load_keys(memory, call, TABLE_K, &work, 0, use);
    await_phase(queries.free, queries.phase ^ 1);
    put_work(memory, turn, &work);
    if (work.rows)
        load_rows(queries, call, TABLE_Q, &work, work.first_row);
    else
        arrive_as_warp(queries.full);
    if (work.rows && Q_STAGES > 1)
        load_keys(memory, call, TABLE_K, &work, 0, use);
    return work;
}

/* For one work-item. K is a step ahead of V, as the consumers need them, also between tiles. */
INLINE void produce(const struct call *call, uint memory)
{
    struct work work = start_tile(call, memory, get_group_id(0), 0, 0);
    for (uint turn = 1, use = 0, taken; work.rows; turn++, use++) {
        const int last = step_count(&work) - 1;
        if (last < 2)
            taken = take_tile(call);
#pragma unroll 1
        for (int step = 0; step < last; step++, use++) {
            if (step == last - 2)
                taken = take_tile(call);
            load_keys(memory, call, TABLE_K, &work, step + 1, use + 1);
            load_keys(memory, call, TABLE_V, &work, step, use);
        }
        const struct work next = start_tile(call, memory, get_num_groups(0) + taken, turn, use + 1);
        load_keys(memory, call, TABLE_V, &work, last, use);
        work = next;
    }
}
