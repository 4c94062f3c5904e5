/* The mixed family's loaders with Hopper's copy engine. Its copies do not queue up with the loads
 * from local memory, as those of cp.async do. A warp loads one operand for every other team. */

#define LOADER_SETS SMALLER(TEAMS, LOADERS / 64)

/* What memory can deliver to a compute unit until the tensor maps are ready. */
enum { WARMED_BYTES = 32 << 10 };

INLINE ulong address_of(const struct call *call, enum table table)
{
    return table == TABLE_A ? (ulong)call->a : (ulong)call->b;
}

INLINE ulong fingerprint_of(const struct call *call)
{
    return call->sizes->box.fingerprint;
}

/* The weights count as words, since a box has at most 256 elements in a row. */
INLINE void stage_elements(uint staged, enum table table)
{
    if (table == TABLE_A)
        SET_ELEMENTS(A_TYPE, 3);
    else
        SET_ELEMENTS(i32, 0);
}

/* The engine is slow to fill rows with zeros, so a box that would pass A's end starts earlier. */
INLINE int rows_before(const struct call *call, const struct tile *tile)
{
    const struct tensor_shape *a = &call->sizes->box.a;
    return max(whole_row(call, tile->m * TILE_M) - (int)(a->size[1] - a->box[1]), 0);
}

INLINE void warm_cache(const struct call *call, const struct tile *tile, uint item)
{
    const struct arguments *sizes = call->sizes;
    const int pieces = WARMED_BYTES / TILE_N / 128, end = min(tile->end_step * STEP, sizes->k);
#pragma unroll
    for (uint first = 0; first < TILE_N * pieces; first += MULTIPLIERS) {
        const int line = (first + item) / pieces, byte = (first + item) % pieces * 128;
        if (line < min(sizes->n - tile->n * TILE_N, TILE_N) &&
            byte * STEP / STEP_BYTES_OF_B < end - tile->first_step * STEP)
            prefetch_into_l2(first_line(call, tile, SIDE_B).start + line * sizes->b.ld +
                             ((long)tile->first_step * STEP_BYTES_OF_B + byte));
    }
    /* Tiles with the same rows share the work. */
    const int k = tile->first_step * STEP + tile->n % 16 * 64;
    if (item < min(sizes->m - tile->m * TILE_M, TILE_M) && k < end)
        prefetch_into_l2(first_line(call, tile, SIDE_A).start + item * sizes->a.ld +
                         (long)k * A_UNIT);
}

/* For all warps, before the barriers exist. */
INLINE void start_loading(const struct call *call, const struct tile *tile, uint memory, uint warp)
{
    const struct box_arguments *box = &call->sizes->box;
    const uint loader = warp - MULTIPLIERS / 32;
    const uint staged = memory + STAGED_MAPS_AT + loader / 2 * 2 * MAP_BYTES;
    if (warp < MULTIPLIERS / 32)
        warm_cache(call, tile, get_local_id(0));
    if (loader < 2 * LOADER_SETS && loader % 2 == TABLE_A)
        acquire_map(call, TABLE_A, &box->a, staged);
    if (loader < 2 * LOADER_SETS && loader % 2 == TABLE_B)
        acquire_map(call, TABLE_B, &box->b, staged);
}

INLINE void load_stage(const struct call *call, tensor_map map, enum table table, int *at,
                       const struct ring *ring, int step, int part)
{
    const struct box_arguments *box = &call->sizes->box;
    const uint full = full_barrier(ring);
    await_barrier(free_barrier(ring), ring->phase ^ 1);
    arrive_expecting(full, table == TABLE_A ? box->a_bytes : part ? 0 : box->b_bytes);
    if (table == TABLE_B && part == 0) {
        at[0] = (long)step * STEP_BYTES_OF_B / 16 * 4;
        load_box(slot_at(ring), map, at, full, box->b_passes);
    }
#pragma unroll
    for (int k = 0; k < (table == TABLE_A ? TILE_K : 0); k += 64) {
        at[0] = step * STEP + part * TILE_K + k;
        load_box(stage_at(ring) + k / 64 * PANEL_BYTES, map, at, full, false);
    }
}

struct loader {
    uint warp;
    struct ring rings[TEAMS / LOADER_SETS];
};

INLINE struct loader loader_of(uint memory, uint warp)
{
    struct loader loader = {warp};
#pragma unroll
    for (int i = 0; i < TEAMS / LOADER_SETS; i++)
        loader.rings[i] = ring_of(memory, warp / 2 + i * LOADER_SETS);
    return loader;
}

INLINE void load_operand(struct loader *loader, const struct call *call, const struct tile *tile,
                         enum table table)
{
    const enum side side = table == TABLE_A ? SIDE_A : SIDE_B;
    const tensor_map map = map_entry(call, table);
    const int matrix = tile->batch + (GROUPED && side == SIDE_B ? call->first_matrix : 0);
    int at[5] = {
        0, first_line(call, tile, side).index - (side == SIDE_A ? rows_before(call, tile) : 0),
        placement_of(call, side)->batch_stride[0] ? matrix : 0};
#pragma unroll 1
    for (int step = tile->first_step + loader->warp / 2; step < tile->end_step; step += TEAMS)
#pragma unroll 1
        for (int part = 0; part < PARTS; part++)
#pragma unroll
            for (int i = 0; i < TEAMS / LOADER_SETS; i++)
                if (step + i * LOADER_SETS < tile->end_step) {
                    load_stage(call, map, table, at, &loader->rings[i], step + i * LOADER_SETS,
                               part);
                    advance(&loader->rings[i], part);
                }
}

INLINE void load(struct loader *loader, const struct call *call, const struct tile *tile)
{
    if (loader->warp < 2 * LOADER_SETS && lane_id() == 0) {
        if (loader->warp % 2 == TABLE_A)
            load_operand(loader, call, tile, TABLE_A);
        else
            load_operand(loader, call, tile, TABLE_B);
    }
    if (PERSISTENT)
        sync_warp();
}
