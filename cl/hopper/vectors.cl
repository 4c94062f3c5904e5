/* A long epilogue, or an output that the copy engine cannot write. The sums pass through local
 * memory, 32 columns at a time, so that the epilogue is one small loop over wide vectors. */

#define PASS_COLUMNS 32
#define PASS_VECTORS (PASS_COLUMNS / 4 / VECTOR_WIDTH) /* of each of a lane's two rows */

/* The rotation keeps both the pairs that are written and the vectors that are read in different
 * banks. */
INLINE uint slab_address(uint slab, uint row, uint column)
{
    return slab + row * ROW_BYTES + (4 * column ^ (row % 2 * 80 + row / 2 % 2 * 32));
}

/* To the assembler, a change of type would be a use of sums that are still in flight. */
#define REGISTER_float "f"
#define REGISTER_uint "r"

/* Registers cannot be indexed, so each pass has stores of its own. */
INLINE void share_pass(uint slab, const accumulator *sums, int pass)
{
    uint bit = 1U << pass;
    __asm__("" : "+r"(bit)); /* or the compiler makes an index of it again */
#pragma unroll
    for (int first = 0; first < TILE_N; first += PASS_COLUMNS)
        if (bit >> first / PASS_COLUMNS & 1)
#pragma unroll
            for (int i = 0; i < PASS_COLUMNS / 4; i++)
                if (first + i / 2 * 8 < TILE_N)
                    PTX("st.shared.v2.b32 [%0], {%1, %2};" ::"r"(
                            slab_address(slab, own_row(), i / 2 * 8 + own_column()) +
                            i % 2 * 8 * ROW_BYTES),
                        JOIN(REGISTER_, ACCUMULATOR)(sums[first / 2 + 2 * i]),
                        JOIN(REGISTER_, ACCUMULATOR)(sums[first / 2 + 2 * i + 1])
                        : "memory");
}

INLINE accumulators shared_vector(uint slab, uint row, uint column)
{
    uint words[VECTOR_WIDTH];
#pragma unroll
    for (int i = 0; i < VECTOR_WIDTH; i += 2)
        PTX("ld.shared.v2.b32 {%0, %1}, [%2];"
            : "=r"(words[i]), "=r"(words[i + 1])
            : "r"(slab_address(slab, row, column + i / 4 * 4) + i % 4 * 4));
    return AS(ACCUMULATOR, VECTOR_WIDTH, VLOAD(VECTOR_WIDTH, words));
}

/* Vectors past the edge read C and the bias inside it, so that no branch keeps their loads apart.
 */
INLINE void write_pass(const struct call *call, const struct tile *tile, uint slab, const int *rows,
                       int pass, bool with_c)
{
    const struct arguments *sizes = call->sizes;
#pragma unroll 1
    for (int i = 0; i < PASS_VECTORS; i++) {
        int place = (4 * i + lane_id() % 4) * VECTOR_WIDTH, in_tile = pass * PASS_COLUMNS + place;
        int column = tile->n * TILE_N + in_tile;
        results x[2];
#pragma unroll
        for (int lower = 0; lower < 2; lower++)
            x[lower] =
                finish_vector(call, shared_vector(slab + lower * 8 * ROW_BYTES, own_row(), place),
                              tile->out_batch, min(rows[lower], sizes->m - 1),
                              min(column, sizes->n - (WHOLE_VECTORS ? VECTOR_WIDTH : 1)), with_c);
#pragma unroll
        for (int lower = 0; lower < 2; lower++)
            if (rows[lower] < sizes->m && column < sizes->n && in_tile < TILE_N)
                store_vector(call, x[lower], tile->out_batch, rows[lower], column);
    }
}

INLINE void write_strip(const struct call *call, const struct tile *tile, const accumulator *sums,
                        int first_row, struct slabs *slabs, bool with_c)
{
    const int rows[2] = {output_row(call->sizes, tile->m, first_row + own_row()),
                         output_row(call->sizes, tile->m, first_row + own_row() + 8)};
#pragma unroll 1
    for (int pass = 0; pass * PASS_COLUMNS < TILE_N; pass++) {
        int next = (pass + 1) * PASS_COLUMNS + lane_id() % 4 * 8;
#pragma unroll
        for (int lower = 0; lower < 2; lower++)
            if (next < TILE_N)
                fetch_addends_early(
                    call, (struct place){tile->out_batch, rows[lower], tile->n * TILE_N + next},
                    with_c, &slabs->dump);
        sync_warp();
        share_pass(slabs->first, sums, pass);
        sync_warp();
        write_pass(call, tile, slabs->first, rows, pass, with_c);
    }
}
