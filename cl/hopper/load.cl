/* The hopper family's local memory, and the warps that fill it.
 *
 * A ring of STAGES holds steps of k. Each has a barrier that says it is full and one that says it
 * is free again. A step is SLICES of k, from one tap, for every plane of A and then of B. */

#define SHARERS (PING_PONG ? 1 : CONSUMERS) /* of one tile */
#define BLOCKS (TILE_M / 64 / SHARERS)      /* of 64 rows, for each of them */
#define STEP (STEP_BYTES / (int)sizeof(input))
#define STAGE_BYTES (PLANES * (A_BYTES + B_BYTES))
#define SLAB_BYTES (16 * SLAB_COLUMNS * 2)

/* In a filter gradient the pixels are along k, and the output is a plain matrix. */
#define PIXELS_ALONG_K (RANK > 0 && WINDOW_SIDE == SIDE_B)
#define ROW_RANK (PIXELS_ALONG_K ? 0 : RANK)

typedef accumulator block_sums[TILE_N / 2];

/* Offsets in local memory. */
enum {
    SLABS_AT = STAGES * STAGE_BYTES,
    STAGED_MAPS_AT = SLABS_AT + 4 * CONSUMERS * SLABS * SLAB_BYTES,
    FULL_AT = STAGED_MAPS_AT + 3 * MAP_BYTES,
    FREE_AT = FULL_AT + 8 * STAGES,
    TURNS_AT = FREE_AT + 8 * STAGES,
    DUTIES_AT = TURNS_AT + 8 * 2,
    LOCAL_BYTES = DUTIES_AT + 4 * 2,
};

INLINE ulong address_of(const struct call *call, enum table table)
{
    return table == TABLE_A ? (ulong)call->a : table == TABLE_B ? (ulong)call->b : (ulong)call->out;
}

INLINE ulong fingerprint_of(const struct call *call)
{
    return call->sizes->box.fingerprint;
}

INLINE void stage_elements(uint staged, enum table table)
{
    /* Swizzle modes 1, 2 and 3 are for rows of 32, 64 and 128 bytes. */
    if (table == TABLE_OUT)
        SET_ELEMENTS(OUTPUT, SLAB_COLUMNS / 32 + 1);
    else if (table == TABLE_A ? A_K_MAJOR : B_K_MAJOR)
        SET_ELEMENTS(INPUT, SMALLER(SLICES, 3));
    else if (table == TABLE_B)
        SET_ELEMENTS(INPUT, B_BLOCK_LINES / 32 + 1);
    else
        SET_ELEMENTS(INPUT, 3);
}

INLINE bool keeps_b(const struct arguments *sizes)
{
    return !GROUPED && !PHASED && !PIXELS_ALONG_K && sizes->box.keeps_b;
}

struct ring {
    uint stage, phase;
};

INLINE void advance(struct ring *ring)
{
    if (++ring->stage == STAGES)
        *ring = (struct ring){0, ring->phase ^ 1};
}

INLINE void skip(struct ring *ring, uint steps)
{
    ring->phase ^= (ring->stage + steps) / STAGES % 2;
    ring->stage = (ring->stage + steps) % STAGES;
}

/* The two consumers' barriers for taking turns. The first consumer begins. */
INLINE void await_turn(uint turns_at, uint consumer, uint turn)
{
    await_phase(turns_at + 8 * consumer, (turn + 1 - consumer) % 2);
}

INLINE void pass_turn(uint turns_at, uint consumer)
{
    arrive_as_warp(turns_at + 8 * (1 - consumer));
}

INLINE int tile_rows(const struct box_arguments *box)
{
    return ROW_RANK || !A_K_MAJOR || GROUPED ? TILE_M : box->tile_rows;
}

/* The coordinates, on axes 1 and up, of a tile's row: its place, then its image. A plain matrix has
 * rank 0, so its rows count as images. */
INLINE void locate_row(int *at, const struct box_arguments *box, int tile, int row)
{
    int rows = tile_rows(box);
#pragma unroll
    for (int axis = 0; axis < ROW_RANK; axis++) {
        int bits = box->log2_side[axis];
        at[1 + axis] = (divide(&tile, &box->boxes[axis]) << bits) + (row & ((1 << bits) - 1));
        row >>= bits;
        rows >>= bits;
    }
    at[1 + ROW_RANK] = tile * rows + row;
}

/* The output's column for a column of the tile. With NARROW_BLOCKS, B's box fills only the start of
 * each 64, and the rest gives n. */
INLINE int output_column(const struct arguments *sizes, int tile, int column)
{
    const int used = sizes->box.b.box[0];
    if (!NARROW_BLOCKS)
        return tile * TILE_N + column;
    return column % 64 < used ? (tile * (TILE_N / 64) + column / 64) * used + column % 64
                              : sizes->n;
}

/* A batch's axes are the tensor's last, fastest last. An operand has size 1 where it is shared. */
INLINE void locate_matrix(int *at, const struct call *call, const struct placement *placement,
                          int batch)
{
#pragma unroll
    for (int axis = 0; axis < BATCH_RANK; axis++) {
        int coordinate = batch_coordinate(call, &batch, axis);
        at[4 - axis] = placement->batch_stride[axis] ? coordinate : 0;
    }
}

/* Moves the box at `at` from the first output pixel to the input under one tap. */
INLINE void shift_to_tap(int *at, const struct window_arguments *window, int tap)
{
#pragma unroll
    for (int axis = 0; axis < RANK; axis++) {
        int offset = axis == RANK - 1 ? tap : divide(&tap, &window->filter[axis]);
        at[1 + axis] = at[1 + axis] * window->stride[axis] - window->padding[axis] +
                       offset * window->dilation[axis];
    }
}

INLINE void load_step(uint to, tensor_map map, const struct call *call, enum table table,
                      const int *origin, int step, uint full)
{
    const struct arguments *sizes = call->sizes;
    const bool k_major = table == TABLE_A ? A_K_MAJOR : B_K_MAJOR;
    const int plane_bytes = table == TABLE_A ? A_BYTES : B_BYTES;
    const bool passing = RANK == 0 && table == TABLE_B && sizes->box.b_passes;
    int at[5] = {step * STEP, origin[1], origin[2], origin[3], origin[4]};
    if (RANK > 0) {
        at[0] = divide(&step, &sizes->box.steps_per_tap) * STEP;
        if (table == TABLE_A)
            shift_to_tap(at, window_of(sizes), step);
        else
            at[2] = B_REVERSED ? forward_tap(call, step) : step;
    }
    arrive_expecting(full, PLANES * (table == TABLE_A ? sizes->box.a_bytes : sizes->box.b_bytes));
#pragma unroll
    for (int plane = 0; plane < PLANES; plane++, at[4]++, to += plane_bytes) {
        if (k_major)
            load_box(to, map, at, full, passing);
#pragma unroll
        for (int block = 0; block < (k_major ? 0 : LARGER(plane_bytes / BLOCK_BYTES, 1)); block++) {
            const int across[5] = {at[1] + 64 * block, at[0], at[2], at[3], at[4]};
            load_box(to + block * BLOCK_BYTES, map, across, full, passing);
        }
    }
}

/* A step of a filter gradient is a box of pixels, and each block of B has channels of one tap. */
INLINE void load_pixels(uint to, tensor_map map, const struct arguments *sizes, enum table table,
                        const int *origin, int step, uint full)
{
    const int bytes = table == TABLE_A ? A_BYTES : B_BYTES;
    int box[5] = {0, 0, 0, 0, origin[4]};
#pragma unroll
    for (int axis = 0; axis <= RANK; axis++)
        box[1 + axis] = sizes->box.a.box[1 + axis] *
                        (axis < RANK ? divide(&step, &sizes->box.boxes[axis]) : step);
    arrive_expecting(full, table == TABLE_A ? sizes->box.a_bytes : sizes->box.b_bytes);
#pragma unroll
    for (int block = 0; block < bytes / BLOCK_BYTES; block++) {
        int line =
            origin[1] + (table == TABLE_B ? output_column(sizes, 0, 64 * block) : 64 * block);
        int at[5] = {line, box[1], box[2], box[3], box[4]};
        if (table == TABLE_B) {
            at[0] = divide(&line, &window_of(sizes)->tap_pitch);
            shift_to_tap(at, window_of(sizes), line);
        }
        load_box(to + block * BLOCK_BYTES, map, at, full, false);
    }
}

/* Named barriers. The joins of two teams of consumers take 1 and 2. */
enum { LOADERS_START = 3, CONSUMERS_START };

/* The loading warpgroup waits for its maps, and for the warp that makes the ring's barriers. */
#define meet_loaders(how)                                                                          \
    PTX("bar.warp.sync -1; bar." how " %0, 160;" ::"n"(LOADERS_START) : "memory")

/* Each operand has two warps: one finds the first tile while the second fetches the map. Then a
 * work-item of the first starts the copies. That takes longer than the smallest tiles' products, so
 * for those there are two LOADERS, which take steps in turn. */
INLINE void produce(const struct call *call, uint memory, enum table table, bool is_second)
{
    const struct arguments *sizes = call->sizes;
    const bool is_a = table == TABLE_A;
    if (is_second) {
        if (sizes->tiling.steps)
            acquire_map(call, table, is_a ? &sizes->box.a : &sizes->box.b, memory + STAGED_MAPS_AT);
        meet_loaders("sync");
        if (LOADERS == 1)
            return;
    }
    bool rests = is_second;
    tensor_map map = map_entry(call, table);
    struct ring ring = {0, 0};
    for (int index = get_group_id(0); index < sizes->tiling.tiles; index += get_num_groups(0)) {
        struct call seen = *call;
        struct arguments own;
        const struct tile tile = enter_tile(&seen, &own, index, TILE_M);
        int origin[5] = {0, output_column(sizes, tile.n, 0)};
        locate_matrix(origin, call, is_a ? &sizes->a : &sizes->b,
                      tile.batch + (is_a ? 0 : seen.first_matrix));
        origin[4] *= PLANES;
        if (is_a) {
            locate_row(origin, &sizes->box, tile.m, 0);
            origin[1] += seen.first_row;
        }
        if (index == get_group_id(0)) {
            PTX("" ::"r"(origin[1]), "r"(origin[2]), "r"(origin[3]), "r"(origin[4]),
                "r"(tile.end_step));
            if (!is_second)
                meet_loaders("sync");
            if (lane_id())
                return;
        }
#pragma unroll 1
        for (int step = tile.first_step; step < tile.end_step;
             step++, advance(&ring), rests = !rests) {
            if (LOADERS > 1 && rests)
                continue;
            await_phase(memory + FREE_AT + 8 * ring.stage, ring.phase ^ 1);
            uint to = memory + ring.stage * STAGE_BYTES + (is_a ? 0 : PLANES * A_BYTES);
            uint full = memory + FULL_AT + 8 * ring.stage;
            if (!is_a && keeps_b(sizes) && index != get_group_id(0))
                arrive_expecting(full, 0);
            else if (PIXELS_ALONG_K)
                load_pixels(to, map, seen.sizes, table, origin, step, full);
            else
                load_step(to, map, &seen, table, origin, step, full);
        }
    }
}

#define clear_vector(at) PTX("st.shared.v4.b32 [%0], {0, 0, 0, 0};" ::"r"(at) : "memory")

/* The copy engine leaves out the end of a row that is shorter than a step, so it is cleared once.
 */
INLINE void clear_row_ends(const struct box_arguments *box, uint memory, enum side side, uint item)
{
    const uint lines = side == SIDE_A ? TILE_M : TILE_N;
    if (!K_MAJOR(side) || !box->short_row_bytes)
        return;
#pragma unroll 1
    for (uint at = item; at < STAGES * lines; at += 128 * CONSUMERS)
#pragma unroll 1
        for (uint byte = box->short_row_bytes; byte < STEP_BYTES; byte += 16)
            clear_vector(memory + at / lines * STAGE_BYTES + (side == SIDE_A ? 0 : A_BYTES) +
                         swizzle(at % lines, byte, STEP_BYTES));
    publish_local_writes();
}

/* The same for the rest of each block, after a box of fewer pixels than a step. */
INLINE void clear_block_ends(const struct box_arguments *box, uint memory, uint item)
{
    uint loaded = ROW_BYTES;
#pragma unroll
    for (int axis = 0; axis <= RANK; axis++)
        loaded *= box->a.box[1 + axis];
    if (!PIXELS_ALONG_K || loaded == BLOCK_BYTES)
        return;
#pragma unroll 1
    for (uint byte = loaded + 16 * item; byte < BLOCK_BYTES; byte += 16 * 128 * CONSUMERS)
#pragma unroll
        for (uint block = 0; block < STAGES * STAGE_BYTES; block += BLOCK_BYTES)
            clear_vector(memory + block + byte);
    publish_local_writes();
}

enum { WARMED_BYTES = 48 << 10 }; /* more delays the first step */

/* While the maps are on their way, the consumers fetch the start of the first tile into the L2
 * cache. Tiles that share an input fetch different steps of it. */
INLINE void warm_cache(const struct call *call, enum side side, uint item)
{
    const struct tile tile = slice_at(call->sizes, get_group_id(0));
    const int lines = side == SIDE_A ? tile_rows(&call->sizes->box) : TILE_N;
    const uint steps = SMALLER(LARGER(WARMED_BYTES / STAGE_BYTES, 1), STAGES);
    const int sharers =
        side == SIDE_A ? (call->sizes->n - 1U) / TILE_N + 1 : (call->sizes->m - 1U) / TILE_M + 1;
    int line = (side == SIDE_A ? tile.m : tile.n) * lines + (K_MAJOR(side) ? item : item / 64 * 64);
    if (IS_WINDOW(side) || GROUPED || PHASED ||
        item >= (K_MAJOR(side) ? lines : LARGER(lines, 64)) || line >= line_count(call, side))
        return;
    __global const input *start = line_at(call, side, tile.batch, line).start;
#pragma unroll 1
    for (uint step = (side == SIDE_A ? tile.n : tile.m) % steps; step < steps; step += sharers) {
        int k = (tile.first_step + step) * STEP + (K_MAJOR(side) ? 0 : item % 64);
        if (k < call->sizes->k)
            prefetch_into_l2(start + depth_at(call, side, k).offset);
    }
}
