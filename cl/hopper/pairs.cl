/* A short epilogue, applied to the sums where they are: a pair of columns at a time. With SLABS,
 * the results pass through local memory. From there, if the output is aligned, the copy engine
 * takes them while the next tile is multiplied (STORES_BOXES). */

INLINE void write_directly(const struct call *call, const struct tile *tile,
                           const accumulator *sums, const int *rows, bool with_c)
{
#pragma unroll
    for (int i = 0; i < TILE_N / 4; i++)
        write_vector(call, (accumulators)(sums[2 * i], sums[2 * i + 1]), tile->out_batch,
                     rows[i % 2], output_column(call->sizes, tile->n, i / 2 * 8 + own_column()),
                     with_c);
}

/* Finishes 16 x SLAB_COLUMNS outputs. Those past the edge read C and the bias inside it. */
INLINE void finish_slab(uint *packed, const struct call *call, const struct tile *tile,
                        const accumulator *sums, const int *rows, int column, bool with_c)
{
#pragma unroll
    for (int i = 0; i < SLAB_COLUMNS / 4; i++) {
        results x = finish_vector(
            call, (accumulators)(sums[2 * i], sums[2 * i + 1]), tile->out_batch,
            min(rows[i % 2], call->sizes->m - 1),
            min(column + i / 2 * 8 + own_column(), call->sizes->n - 1 - WHOLE_VECTORS), with_c);
#if OUT_BYTES == 2
        packed[i] = TO_PAIR(OUTPUT)(x);
#endif
    }
}

INLINE void fill_slab(uint slab, const uint *packed)
{
#pragma unroll
    for (int square = 0; square < SLAB_COLUMNS / 16; square++, packed += 4)
        PTX(SM_90A("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};")::"r"(
                slab +
                swizzle(lane_id() % 16, 32 * square + lane_id() / 16 * 16, 2 * SLAB_COLUMNS)),
            "r"(packed[0]), "r"(packed[1]), "r"(packed[2]), "r"(packed[3])
            : "memory");
}

/* Adjacent lanes write adjacent elements, which is all that an odd alignment allows. */
INLINE void copy_slab(const struct call *call, const struct tile *tile, uint slab, int first_row,
                      int first_column)
{
    const uint lanes = SMALLER(SLAB_COLUMNS, 32);
#pragma unroll 4
    for (uint row = lane_id() / lanes; row < 16; row += 32 / lanes) {
        int out_row = output_row(call->sizes, tile->m, first_row + row);
        __global output *to =
            call->out + output_index(call, tile->out_batch, out_row, first_column);
#pragma unroll
        for (uint first = 0; first < SLAB_COLUMNS; first += lanes) {
            uint column = first + lane_id() % lanes;
            ushort element;
            PTX("ld.shared.b16 %0, [%1];"
                : "=h"(element)
                : "r"(slab + swizzle(row, 2 * column, 2 * SLAB_COLUMNS)));
            if (out_row < call->sizes->m && first_column + column < call->sizes->n)
                to[column] = element;
        }
    }
}

INLINE void write_through_slabs(const struct call *call, const struct tile *tile,
                                const accumulator *sums, const int *rows, int first_row,
                                struct slabs *slabs, bool with_c)
{
    int at[5] = {tile->n * TILE_N};
    locate_matrix(at, call, &call->sizes->out, tile->out_batch);
    locate_row(at, &call->sizes->box, tile->m, first_row);
    at[1] += call->first_row;
#pragma unroll
    for (int first = 0; first < TILE_N; first += SLAB_COLUMNS, at[0] += SLAB_COLUMNS) {
        uint slab = slabs->first + slabs->next * SLAB_BYTES;
        slabs->next = slabs->next + 1 < SLABS ? slabs->next + 1 : 0;
        uint packed[SLAB_COLUMNS / 4];
        finish_slab(packed, call, tile, sums + first / 2, rows, at[0], with_c);
        if (STORES_BOXES)
            await_stores(LARGER(SLABS, 1) - 1);
        sync_warp();
        fill_slab(slab, packed);
        if (STORES_BOXES)
            publish_local_writes();
        sync_warp();
        if (!STORES_BOXES)
            copy_slab(call, tile, slab, first_row, at[0]);
        else if (lane_id() == 0)
            store_box(slab, map_entry(call, TABLE_OUT), at,
                      cache_policy(call->sizes->box.output_passes));
    }
}

INLINE void write_strip(const struct call *call, const struct tile *tile, const accumulator *sums,
                        int first_row, struct slabs *slabs, bool with_c)
{
    const int rows[2] = {output_row(call->sizes, tile->m, first_row + own_row()),
                         output_row(call->sizes, tile->m, first_row + own_row() + 8)};
    /* The copy engine knows where the output ends, but not where a group does. */
    bool ends_group = GROUPED && STORES_BOXES && tile->m * TILE_M + first_row + 16 > call->sizes->m;
    if (SLABS && !ends_group)
        write_through_slabs(call, tile, sums, rows, first_row, slabs, with_c);
    else
        write_directly(call, tile, sums, rows, with_c);
}
