/* The main loop for matrix units: one tile for each work-group, and WARP_M x WARP_N of it for each
 * warp. With READS_AHEAD, fragments are loaded one slice ahead of their products. */

struct fragments {
    warp_fragment a[WARP_M / 16], b[WARP_N / 16];
};

/* `corner` is the warp's first row and column in the tile. */
INLINE void load_slice(struct fragments *fragments, local_address stage, uint2 corner, int slice)
{
    UNROLL_BLOCKS
    for (int i = 0; i < WARP_M / 16; i++)
        load_lines(fragments->a[i], stage, SIDE_A, corner.x, 16 * i, slice);
    UNROLL_BLOCKS
    for (int j = 0; j < WARP_N / 16; j++)
        load_lines(fragments->b[j], stage, SIDE_B, corner.y, 16 * j, slice);
}

typedef accumulator warp_sums[WARP_M / 16][WARP_N / 16][BLOCK_SUMS];

/* Whole numbers must stay exact, and the instruction keeps few bits of a sum of 8-bit floats. Both
 * are added apart. Only NVIDIA's is known to add whole numbers exactly, so others' are rounded. */
INLINE void add_part(accumulator *totals, const warp_register *a, const warp_register *b, int part)
{
    const bool is_apart = WHOLE_NUMBERS || (INPUT_BYTES == 1 && !BYTE_PRODUCTS);
    const float base = WHOLE_NUMBERS && ASYNC_COPIES ? WHOLE_BASE : 0;
    product_sum sums[PART_SUMS];
    totals += part * PART_SUMS;
#pragma unroll
    for (int i = 0; i < PART_SUMS; i++)
        sums[i] = is_apart ? (product_sum)base : (product_sum)totals[i];
    multiply_fragments(sums, a, b, part);
#pragma unroll
    for (int i = 0; i < PART_SUMS; i++) {
        if (WHOLE_NUMBERS)
            totals[i] += whole_above_base(ASYNC_COPIES ? sums[i] : sums[i] + WHOLE_BASE);
        else
            totals[i] = is_apart ? totals[i] + sums[i] : sums[i];
    }
}

/* Walks back and forth, so that each product shares an operand with the one before. With large
 * warps, NVIDIA's instruction is quicker if that is B. */
INLINE void multiply_slice(warp_sums sums, const struct fragments *fragments)
{
    enum {
        PARTS = WARP_N / 16 * BLOCK_PARTS,
        GOES_DOWN = HAS_LARGE_WARPS && ASYNC_COPIES,
        WALKS = GOES_DOWN ? PARTS : WARP_M / 16,
        LENGTH = GOES_DOWN ? WARP_M / 16 : PARTS
    };
    UNROLL_BLOCKS
    for (int walk = 0; walk < WALKS; walk++) {
        UNROLL_BLOCKS
        for (int done = 0; done < LENGTH; done++) {
            const int along = walk % 2 ? LENGTH - 1 - done : done;
            const int i = GOES_DOWN ? along : walk, part = GOES_DOWN ? walk : along,
                      j = part / BLOCK_PARTS;
            add_part(sums[i][j], fragments->a[i], fragments->b[j], part % BLOCK_PARTS);
        }
    }
}

INLINE void multiply(warp_sums sums, const struct call *call, const struct tile *tile,
                     local_address memory, uint2 corner)
{
    struct copier a, b;
    start_copier(&a, call, SIDE_A, tile);
    start_copier(&b, call, SIDE_B, tile);
    begin_steps(&a, &b, call, memory, tile->first_step);
    barrier(CLK_LOCAL_MEM_FENCE);

    uint read = 0, written = (BUFFERS - 1) * STAGE_BYTES;
    struct fragments fragments[1 + READS_AHEAD];
    if (READS_AHEAD)
        load_slice(&fragments[0], memory, corner, 0);
#pragma unroll 1
    for (int step = tile->first_step; step < tile->end_step; step++) {
#pragma unroll
        for (int slice = 0; slice < SLICES; slice++) {
            if (!READS_AHEAD)
                load_slice(&fragments[0], memory + read, corner, slice);
            if (slice == SLICES - 1) {
                land_next_step(&a, &b, call, memory + written, step);
                barrier(CLK_LOCAL_MEM_FENCE);
                written = read;
                read = read == (BUFFERS - 1) * STAGE_BYTES ? 0 : read + STAGE_BYTES;
            }
            if (READS_AHEAD)
                load_slice(&fragments[1 - slice % 2], memory + read, corner, (slice + 1) % SLICES);
            copy_beside_slice(&a, &b, call, memory + written, step, slice);
            multiply_slice(sums, &fragments[slice % 2 * READS_AHEAD]);
        }
    }
    end_steps();
}

INLINE struct place place_of(const struct call *call, const struct tile *tile, int row, int column)
{
    return (struct place){tile->out_batch, tile->m * TILE_M + row, tile->n * TILE_N + column};
}

/* A strip of a warp's sums, with one row of each lane's, passes through local memory, so that the
 * warp writes whole lines. */
#define STRIP_ROWS (16 / SUM_ROWS)
#define STRIP_PITCH (WARP_N + 8)
#define STRIP_BYTES (STRIP_ROWS * STRIP_PITCH * sizeof(accumulator))

/* Stores the first strip, and moves the others up. */
INLINE void take_strip(__local accumulator *strip, warp_sums sums)
{
    typedef VECTOR(ACCUMULATOR, 2) pair;
    enum { ROW_OF_BLOCKS = WARP_N / 16 * BLOCK_SUMS };
    strip += own_block_row() * STRIP_PITCH + own_block_column();
    UNROLL_BLOCKS
    for (int sum = 0; sum < ROW_OF_BLOCKS; sum += 2) {
        const int j = sum / BLOCK_SUMS, own = sum % BLOCK_SUMS;
        if (SUM_ROW_NUMBER(own) == 0)
            *(__local pair *)(strip + 16 * j + SUM_COLUMN_OFFSET(own)) = VLOAD(2, sums[0][j] + own);
    }
    UNROLL_BLOCKS
    for (int sum = 0; sum < WARP_M / 16 * ROW_OF_BLOCKS; sum++) {
        const int i = sum / ROW_OF_BLOCKS, j = sum % ROW_OF_BLOCKS / BLOCK_SUMS,
                  own = sum % BLOCK_SUMS;
        if (SUM_ROW_NUMBER(own) < SUM_ROWS - 1)
            sums[i][j][own] = sums[i][j][own + SUM_ROW_STEP];
        else if (i + 1 < WARP_M / 16)
            sums[i][j][own] = sums[i + 1][j][own - (SUM_ROWS - 1) * SUM_ROW_STEP];
    }
}

/* A tile that `is_plain` is inside the output and has no C, so its vectors need no branch. */
INLINE void write_sums(const struct call *call, const struct tile *tile, warp_sums sums,
                       uint2 corner, __local accumulator *strip, bool is_plain)
{
    enum { AT_ONCE = WARP_SIZE * VECTOR_WIDTH, STRIP_SUMS = STRIP_ROWS * WARP_N };
    UNROLL_EPILOGUE
    for (int i = 0; i < WARP_M / STRIP_ROWS; i++) {
        take_strip(strip, sums);
        sync_warp();
#pragma unroll 2
        for (int first = 0; first < STRIP_SUMS; first += AT_ONCE) {
            uint place = first + lane_id() * VECTOR_WIDTH, row = place / WARP_N,
                 column = place % WARP_N;
            if (STRIP_SUMS % AT_ONCE && row >= STRIP_ROWS)
                break;
            const accumulators vector =
                *(__local accumulators *)(strip + row * STRIP_PITCH + column);
            row += corner.x + STRIP_ROWS * i, column += corner.y;
            const struct place at = place_of(call, tile, row, column);
            if (is_plain)
                store_vector(call, finish_vector(call, vector, at.batch, at.row, at.column, false),
                             at.batch, at.row, at.column);
            else
                deliver_vector(call, tile, vector, row, column);
        }
        sync_warp();
    }
}

/* Such an epilogue can have more copies. */
#define HAS_SHORT_EPILOGUE                                                                         \
    (WHOLE_VECTORS && !JOINS && !TRIANGULAR && !SMOOTH_ACTIVATION && !EXPRESSION)

/* A lane's pairs of doubles are whole vectors, and four lanes' fill two sectors. So they need no
 * strip. */
#define WRITES_PAIRS (INPUT_BYTES == 8 && HAS_SHORT_EPILOGUE)

INLINE void write_pairs(const struct call *call, const struct tile *tile, warp_sums sums,
                        uint2 corner, bool with_c)
{
    UNROLL_BLOCKS
    for (int sum = 0; sum < WARP_M * WARP_N / WARP_SIZE; sum += 2) {
        const int own = sum % BLOCK_SUMS, j = sum / BLOCK_SUMS % (WARP_N / 16),
                  i = sum / BLOCK_SUMS / (WARP_N / 16);
        const struct place at = place_of(call, tile, corner.x + 16 * i + sum_row(own),
                                         corner.y + 16 * j + sum_column(own));
        write_vector(call, VLOAD(VECTOR_WIDTH, sums[i][j] + own), at.batch, at.row, at.column,
                     with_c);
    }
}

KERNEL
{
    __local uchar memory[LARGER(BUFFERS * STAGE_BYTES, GROUP_SIZE / WARP_SIZE * STRIP_BYTES)]
        __attribute__((aligned(128)));
    struct call call = THIS_CALL;
    struct arguments own;
    const struct tile tile = enter_tile(&call, &own, get_group_id(0), TILE_M);
    uint warp = warp_id();
    uint2 corner = (uint2)(warp % (TILE_M / WARP_M) * WARP_M, warp / (TILE_M / WARP_M) * WARP_N);
    warp_sums sums = {{{0}}};
    multiply(sums, &call, &tile, LOCAL_ADDRESS(memory), corner);
    barrier(CLK_LOCAL_MEM_FENCE);
    __local accumulator *strip = (__local accumulator *)(memory + warp * STRIP_BYTES);
    const struct place end = place_of(&call, &tile, TILE_M, TILE_N);
    if (HAS_SHORT_EPILOGUE && HAS_LARGE_WARPS && ASYNC_COPIES && !reads_c(&call) &&
        end.row <= call.sizes->m && end.column <= call.sizes->n)
        write_sums(&call, &tile, sums, corner, strip, true);
    else if (!WRITES_PAIRS)
        write_sums(&call, &tile, sums, corner, strip, false);
    else if (reads_c(&call))
        write_pairs(&call, &tile, sums, corner, true);
    else
        write_pairs(&call, &tile, sums, corner, false);
    join_slices(&call, &tile, (__local int *)memory);
}
