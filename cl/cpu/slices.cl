/* Adds up the slices of a split k within the launch, since a second one costs a CPU as much as a
 * small product does. The slices are the leaves of a fixed binary tree. Whoever comes second to a
 * node adds its two halves and goes on, so nobody waits, and the order of arrival changes no bit.
 */

/* Slices are further matrices, so this is how far a tile is from its next slice. */
INLINE int slice_pitch(const struct call *call)
{
    return call->sizes->tiling.tiles_per_matrix.value;
}

INLINE __global accumulators *slice_sums(const struct call *call, int tile)
{
    const struct blocking *blocking = &call->sizes->blocking;
    return (__global accumulators *)(aligned_scratch(call) + blocking->common_at +
                                     (long)tile * blocking->slice_bytes);
}

/* Returns the tile whose sums are now the total, or -1 if another worker will complete them. There
 * is a counter for each tile, and they are left as zeros. */
OUTLINE int add_slices(const struct call *call, __global int *counters, const struct block *block)
{
    const int slices = call->sizes->tiling.slices.value, pitch = slice_pitch(call);
    const int own = block->tile / pitch % slices, first = block->tile - own * pitch;
    const int vectors = padded_rows(block) * padded_vectors(block);
    for (int half_width = 1; half_width < slices; half_width *= 2) {
        int left = own & -2 * half_width, right = left + half_width;
        if (right >= slices)
            continue;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        if (atomic_inc(counters + first + right * pitch) == 0)
            return -1;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        counters[first + right * pitch] = 0;
        __global accumulators *to = slice_sums(call, first + left * pitch);
        __global const accumulators *from = slice_sums(call, first + right * pitch);
#pragma nounroll
        for (int i = 0; i < vectors; i++)
            to[i] += from[i];
    }
    return first;
}
