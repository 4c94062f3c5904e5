/* Fetches what later strips need from inside the main loop, a cache line in each pass. Many
 * prefetches at once would fill the core's queue of misses and stall the multipliers. */

/* `count` rows of `length` bytes, of which the first has been fetched up to `done`. */
struct region {
    __global const uchar *row;
    long pitch;
    int count, length, done;
};

INLINE struct region region_at(__global const void *start, int element_bytes, long pitch, int count,
                               int length)
{
    if (pitch == length && count > 1) {
        length *= count;
        count = 1;
    }
    return (struct region){start, pitch * element_bytes, length ? count : 0,
                           length * element_bytes};
}

INLINE struct region region_of(enum side side, struct patch patch)
{
    return region_at(patch.start, sizeof(input), patch.pitch, patch.count,
                     patch.length * UNIT(side));
}

/* In the order in which they are needed. */
enum { NEXT_SUMS, NEXT_A_ABOVE, NEXT_A, NEXT_C, NEXT_OUT, NEXT_B, REGIONS };

/* Prepared weights come from memory, and only a few strips may pass before the next block is due.
 * So they have a stream of their own, which is spread evenly over the block: each register tile
 * fetches one of the `parts` of a row, at `pace` bytes in a pass. */
struct trickle {
    struct region region;
    int parts, part, part_bytes, pace;
    __global const uchar *address;
};

/* For so many register `tiles` of so many `passes`. */
INLINE struct trickle trickle_of(struct region region, int tiles, int passes)
{
    struct trickle trickle = {region, max(tiles / max(region.count, 1), 1)};
    trickle.part_bytes = region.length / trickle.parts + 1;
    trickle.pace = min(trickle.part_bytes / max(passes, 1) + 1, CACHE_LINE);
    return trickle;
}

/* When nothing is left to fetch, it rests on `cached`. */
INLINE void start_part(struct trickle *trickle, __global const void *cached)
{
    if (trickle->region.count <= 0) {
        trickle->address = cached;
        trickle->pace = 0;
        return;
    }
    trickle->address = trickle->region.row + trickle->part * trickle->part_bytes;
    if (++trickle->part < trickle->parts)
        return;
    trickle->part = 0;
    trickle->region.row += trickle->region.pitch;
    trickle->region.count--;
}

struct lookahead {
    struct region regions[REGIONS];
    int current;
    struct trickle weights;
};

/* A number of passes, in each of which the address to prefetch moves by `pace` bytes. */
struct stream {
    __global const uchar *address;
    int passes, pace;
};

/* When nothing is left to fetch, the stream rests on `cached`. */
INLINE struct stream next_stream(struct lookahead *ahead, int most_passes,
                                 __global const void *cached)
{
    while (ahead->current < REGIONS && ahead->regions[ahead->current].count <= 0)
        ahead->current++;
    if (ahead->current == REGIONS)
        return (struct stream){cached, most_passes, 0};
    struct region *region = &ahead->regions[ahead->current];
    const int rest =
        (region->length + (size_t)region->row % CACHE_LINE - region->done - 1) / CACHE_LINE + 1;
    const struct stream stream = {region->row + region->done, min(rest, most_passes), CACHE_LINE};
    region->done += stream.passes * stream.pace;
    if (stream.passes == rest) {
        region->row += region->pitch;
        region->count--;
        region->done = 0;
    }
    return stream;
}

/* On AMX they go no further than the second level, since the strip fills the first. */
INLINE void fetch_lines(struct lookahead *ahead, int count)
{
    while (count > 0) {
        struct stream stream = next_stream(ahead, count, 0);
#pragma nounroll
        for (int i = 0; stream.pace && i < stream.passes; i++)
            if (IS_AMX)
                prefetch_far_line(stream.address + i * CACHE_LINE);
            else
                prefetch_line(stream.address + i * CACHE_LINE);
        count -= stream.passes;
    }
}
