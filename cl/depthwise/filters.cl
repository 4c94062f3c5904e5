/* Brings the filters of `count` channels into local memory, transposed so that the channels are
 * adjacent. */

#if SPECIALISES && GROUP_SIZE == 1
/* A core takes a channel at a time, or a vector of them where prepared weights have it whole. */
INLINE void share_filters(__local accumulator *filters, const struct call *call, uint first,
                          int count)
{
    const bool has_vectors = B_IN_PANELS && (GROUP_OUTS | B_PANEL_LINES) % VECTOR_WIDTH == 0;
    for (int i = 0; i < count; i += has_vectors ? VECTOR_WIDTH : 1) {
        const struct line line =
            line_at(call, SIDE_B, (first + i) / GROUP_OUTS, (first + i) % GROUP_OUTS);
        for (int k = 0; k < (PHASED ? call->sizes->k : TERM_COUNT); k++) {
            __global const input *from = line.start + depth_at(call, SIDE_B, k).offset;
            if (has_vectors)
                *(__local accumulators *)(filters + k * BLOCK + i) =
                    elements(call, SIDE_B, &line, from, k, false);
            else
                filters[k * BLOCK + i] = element(call, SIDE_B, &line, from, k);
        }
    }
}
#else
INLINE void share_filters(__local accumulator *filters, const struct call *call, int first,
                          int count)
{
    /* A GPU has all of a work-item's loads in flight at once. */
#if !SPECIALISES
#pragma unroll 8
#endif
    for (uint i = 0; i < (BLOCK * TERM_COUNT + GROUP_SIZE - 1) / GROUP_SIZE; i++) {
        uint at = i * GROUP_SIZE + get_local_id(0), channel = at / TERM_COUNT, k = at % TERM_COUNT;
        if (PHASED && k >= call->sizes->k)
            continue;
        uint wide = first + min(channel, count - 1U);
        const struct line line = line_at(call, SIDE_B, wide / GROUP_OUTS, wide % GROUP_OUTS);
        accumulator weight =
            element(call, SIDE_B, &line, line.start + depth_at(call, SIDE_B, k).offset, k);
        if (channel < BLOCK)
            filters[k * BLOCK + channel] = weight;
    }
}
#endif
