/* The main loop. A block of B is packed once and stays in the second-level cache. Each strip of A
 * passes all its panels while it is in the first. Between blocks of k, sums wait in the scratch, so
 * the output is written once, and the blocking has no effect on the result's bits. Unless it
 * PACKS_B, the panels are those of prepared weights, read in place.
 *
 * multiply_strip() is the micro-kernel's: vector_tile.cl or amx_tile.cl. */

/* Aims at the rows of A that follow the group at `row`. Of a convolution's, only the last taps are
 * new: as many along an axis as its stride. */
INLINE void aim_at_a(struct lookahead *ahead, const struct call *call, const struct block *block,
                     const struct block *next, int row)
{
    const struct window_arguments *window = window_of(call->sizes);
    row += GROUP_ROWS;
    const struct block *owner = row < block->rows ? block : next;
    row = row < block->rows ? row : 0;
    const int rows = min(GROUP_ROWS, owner->rows - row);
    const int depth =
        A_RANK == 0 || IS_POINTWISE(call) ? owner->depth : min(owner->depth, window->channels);
    struct patch patch;
    if (PACKS_SQUARES(SIDE_A))
        patch = stored_patch(call, owner->row + row, rows, owner->k, depth);
    else if (IS_POINTWISE(call))
        patch = (struct patch){call->a + batch_offset(call, &call->sizes->a, owner->batch) +
                                   (owner->row + row) * call->sizes->a.ld + (long)owner->k * A_UNIT,
                               call->sizes->a.ld, rows, depth};
    else
        patch = patch_at(call, SIDE_A, owner->batch, owner->row + row, rows,
                         owner->k + owner->depth - depth, depth);
    if (A_RANK > 0 && depth < owner->depth) {
        int taps = min(window->stride[0], (int)window->filter[0].value);
        patch.pitch = window->input_pitch[0] * (taps == window->stride[0] ? 1 : window->stride[0]);
        patch.start -= taps == window->stride[0] ? (taps - 1) * patch.pitch : 0;
        patch.count *= taps == window->stride[0] ? taps : 1;
    } else if (A_RANK > 0) {
        patch.pitch = window->stride[0] * window->input_pitch[0];
    }
    ahead->regions[NEXT_A] = region_of(SIDE_A, patch);
    if (A_RANK > 1 && window->stride[1] > 1 && owner->depth > window->filter[0].value * depth) {
        patch.start -= window->dilation[1] * window->input_pitch[1];
        ahead->regions[NEXT_A_ABOVE] = region_of(SIDE_A, patch);
    }
}

OUTLINE void aim_ahead(struct lookahead *ahead, const struct call *call, const struct block *block,
                       const struct block *next, const struct scratch *scratch, int row, int panels)
{
    int vectors = panels * VECTORS;
    ahead->current = 0;
    ahead->regions[NEXT_SUMS] =
        region_at(scratch->sums + (row + ROWS) * vectors, sizeof(accumulators), vectors,
                  block->first && block->last ? 0 : ROWS, vectors);
    ahead->regions[NEXT_A_ABOVE].count = 0;
    if (SHARES_A && block->is_staged)
        ahead->regions[NEXT_A] = shared_strip(call, block, next, scratch, row + ROWS);
    else if (row % GROUP_ROWS == 0)
        aim_at_a(ahead, call, block, next, row);
    if (!PACKS_B && call->sizes->blocking.streams_b)
        ahead->regions[NEXT_A].count = 0;
    row += block->row + ROWS;
    __global const void *out = call->out + output_index(call, block->batch, row, block->column);
    ahead->regions[NEXT_OUT] =
        region_at(out, sizeof(output), call->sizes->out.ld, block->last ? ROWS : 0, block->columns);
    ahead->regions[NEXT_C].count = 0;
    if (SHORT_ADDEND && block->last && reads_c(call)) {
        __global const void *c = call->c + addend_index(call, block->batch, row, block->column);
        ahead->regions[NEXT_C] =
            region_at(c, sizeof(addend), call->sizes->c.ld, c == out ? 0 : ROWS, block->columns);
    }
}

/* What of the next block their own stream fetches: all, or half where one stream is too slow. */
INLINE struct region take_weights(struct region *next, const struct call *call)
{
    struct region taken = *next;
    taken.length >>= call->sizes->blocking.streams_b;
    next->row += taken.length;
    next->length -= taken.length;
    next->count = next->length ? next->count : 0;
    return taken;
}

INLINE void multiply_block(const struct call *call, const struct block *block,
                           const struct block *next, const struct scratch *scratch)
{
    if (PACKS_B && !block->is_packed)
        pack_panels(scratch, call, block);
    struct lookahead ahead;
    ahead.regions[NEXT_B] =
        region_of(SIDE_B, PACKS_SQUARES(SIDE_B) ? stored_patch(call, next->column, next->columns,
                                                               next->k, next->depth)
                                                : b_patch(call, next));
    if (next->is_packed || IS_WINDOW(SIDE_B) || B_REVERSED)
        ahead.regions[NEXT_B].count = 0;
    if (SHARES_B && call->sizes->blocking.job_columns)
        ahead.regions[NEXT_B] = shared_block(call, block, next);
#if !PACKS_B
    ahead.weights =
        trickle_of(take_weights(&ahead.regions[NEXT_B], call),
                   max(block->rows / ROWS, 1) * panel_count(block), block->depth / PASS_STEPS);
#endif
    for (int row = 0; row < block->rows; row += multiply_strip(call, block, scratch, row, &ahead))
        aim_ahead(&ahead, call, block, next, scratch, row, panel_count(block));
}
