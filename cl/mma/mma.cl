/* One tile for each work-group, and WARP_M x WARP_N of it for each warp. Copies run STAGES - 1
 * steps ahead of the products, and fragments one slice ahead. */

#define SLICES (STEP_BYTES / SLICE_BYTES)

struct fragments {
    fragment a[WARP_M / 16], b[WARP_N / 16];
};

/* `corner` is the warp's first row and column in the tile. */
INLINE void load_slice(struct fragments *fragments, uint stage, uint2 corner, int slice)
{
#pragma unroll
    for (int i = 0; i < WARP_M / 16; i++)
        load_lines(fragments->a[i], stage, SIDE_A, corner.x + 16 * i, slice);
#pragma unroll
    for (int j = 0; j < WARP_N / 16; j++)
        load_lines(fragments->b[j], stage, SIDE_B, corner.y + 16 * j, slice);
}

typedef accumulator warp_sums[WARP_M / 16][WARP_N / 8][4];

/* Walks back and forth, so that each product shares an operand with the one before. */
INLINE void multiply_slice(warp_sums sums, const struct fragments *fragments)
{
#pragma unroll
    for (int i = 0; i < WARP_M / 16; i++)
#pragma unroll
        for (int across = 0; across < WARP_N / 8; across++) {
            int j = i % 2 ? WARP_N / 8 - 1 - across : across;
            add_product(sums[i][j], fragments->a[i], fragments->b[j / 2] + j % 2 * 2);
        }
}

INLINE void multiply(warp_sums sums, const struct call *call, const struct tile *tile, uint memory,
                     uint2 corner)
{
    struct copier a, b;
    start_copier(&a, call, SIDE_A, tile);
    start_copier(&b, call, SIDE_B, tile);
#pragma unroll 1
    for (int i = 0; i < STAGES - 1; i++) {
        copy_step(memory + i * STAGE_BYTES, &a, call, SIDE_A, tile->first_step + i, 0, 1);
        copy_step(memory + i * STAGE_BYTES, &b, call, SIDE_B, tile->first_step + i, 0, 1);
        commit_copies();
    }
    await_copies(STAGES - 2);
    barrier(CLK_LOCAL_MEM_FENCE);

    uint read = 0, written = (STAGES - 1) * STAGE_BYTES;
    struct fragments fragments[2];
    load_slice(&fragments[0], memory, corner, 0);
#pragma unroll 1
    for (int step = tile->first_step; step < tile->end_step; step++) {
#pragma unroll
        for (int slice = 0; slice < SLICES; slice++) {
            if (slice == SLICES - 1) {
                commit_copies();
                await_copies(STAGES - 2);
                barrier(CLK_LOCAL_MEM_FENCE);
                written = read;
                read = read == (STAGES - 1) * STAGE_BYTES ? 0 : read + STAGE_BYTES;
            }
            load_slice(&fragments[1 - slice % 2], memory + read, corner, (slice + 1) % SLICES);
            copy_step(memory + written, &a, call, SIDE_A, step + STAGES - 1, slice, SLICES - 1);
            copy_step(memory + written, &b, call, SIDE_B, step + STAGES - 1, slice, SLICES - 1);
            multiply_slice(sums, &fragments[slice % 2]);
        }
    }
    await_copies(0);
}

INLINE struct place place_of(const struct call *call, const struct tile *tile, int row, int column)
{
    return (struct place){tile->out_batch, tile->m * TILE_M + row, tile->n * TILE_N + column};
}

/* Eight rows of a warp's sums pass through local memory, so that it writes whole lines. */
#define STRIP_PITCH (WARP_N + 8)
#define STRIP_BYTES (8 * STRIP_PITCH * sizeof(accumulator))

INLINE void write_sums(const struct call *call, const struct tile *tile, warp_sums sums,
                       uint2 corner, __local accumulator *strip)
{
    typedef VECTOR(ACCUMULATOR, 2) pair;
#pragma unroll
    for (int i = 0; i < WARP_M / 8; i++) {
#pragma unroll
        for (int j = 0; j < WARP_N / 8; j++)
            *(__local pair *)(strip + own_row() * STRIP_PITCH + 8 * j + own_column()) =
                VLOAD(2, sums[i / 2][j] + i % 2 * 2);
        sync_warp();
#pragma unroll 2
        for (int first = 0; first < 8 * WARP_N; first += 32 * VECTOR_WIDTH) {
            uint place = first + lane_id() * VECTOR_WIDTH, row = place / WARP_N,
                 column = place % WARP_N;
            if (8 * WARP_N % (32 * VECTOR_WIDTH) && row >= 8)
                break;
            const accumulators vector =
                *(__local accumulators *)(strip + row * STRIP_PITCH + column);
            const struct place at = place_of(call, tile, corner.x + 8 * i + row, corner.y + column);
            if (tile->part < 0)
                write_vector(call, vector, at.batch, at.row, at.column, reads_c(call));
            else if (at.row < call->sizes->m)
                store_part(call, tile, vector, corner.x + 8 * i + row, corner.y + column);
        }
        sync_warp();
    }
}

KERNEL
{
    __local uchar memory[LARGER(STAGES * STAGE_BYTES, GROUP_SIZE / 32 * STRIP_BYTES)]
        __attribute__((aligned(128)));
    struct call call = THIS_CALL;
    struct arguments own;
    const struct tile tile = enter_tile(&call, &own, get_group_id(0), TILE_M);
    uint warp = warp_id();
    uint2 corner = (uint2)(warp % (TILE_M / WARP_M) * WARP_M, warp / (TILE_M / WARP_M) * WARP_N);
    warp_sums sums = {{{0}}};
    multiply(sums, &call, &tile, (uint)(size_t)memory, corner);
    barrier(CLK_LOCAL_MEM_FENCE);
    write_sums(&call, &tile, sums, corner, (__local accumulator *)(memory + warp * STRIP_BYTES));
    join_slices(&call, &tile, (__local int *)memory);
}
