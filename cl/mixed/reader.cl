/* A multiplier's way through the stages of a tile. */

struct reader {
    const struct call *call;
    const struct tile *tile;
    struct ring *ring;
    uint warp; /* in its team */
    int number;
    struct step step;
    struct side_tensors loaded;
#if !LOADERS
    struct own_loads loads;
#endif
};

INLINE void start_reading(struct reader *reader)
{
#if !LOADERS
    reader->loads = own_loads_of(reader->call, reader->tile, reader->warp);
#pragma unroll 1
    for (int i = 0; i < RING_STAGES; i++, advance(reader->ring, 0))
        load_step(&reader->loads, reader->call, reader->tile, reader->ring,
                  reader->number + i * TEAMS);
#endif
    find_side_tensors(&reader->loaded, reader->call, reader->tile, reader->warp);
    load_side_tensors(&reader->loaded, reader->call->sizes, reader->number);
}

INLINE void enter_stage(struct reader *reader, int part)
{
#if LOADERS
    await_barrier(full_barrier(reader->ring), reader->ring->phase);
#else
    await_copies(RING_STAGES - 1);
    meet_team(reader->ring);
#endif
    if (part)
        return;
    enter_step(&reader->step, &reader->loaded, reader->call, reader->tile, reader->warp,
               slot_at(reader->ring), reader->number);
    load_side_tensors(&reader->loaded, reader->call->sizes, reader->number + TEAMS);
}

INLINE void free_stage(struct reader *reader)
{
#if LOADERS
    release(free_barrier(reader->ring));
#else
    const int later = reader->number + RING_STAGES * TEAMS;
    if (later < reader->tile->end_step)
        meet_team(reader->ring);
    load_step(&reader->loads, reader->call, reader->tile, reader->ring, later);
#endif
}

/* Returns whether there is another. */
INLINE bool leave_stage(struct reader *reader, int part)
{
    advance(reader->ring, part);
    return part < PARTS - 1 || (reader->number += TEAMS) < reader->tile->end_step;
}
