/* What a tile sees of a problem whose groups of rows or phases differ in size. */

/* tile_at(), in a launch that may add slices itself. A tile's slices are adjacent, so that they run
 * together. */
INLINE struct tile slice_at(const struct arguments *sizes, int index)
{
    if (!JOINS)
        return tile_at(&sizes->tiling, index);
    const struct join_arguments *join = &sizes->join;
    const int part = index - join->whole_tiles, steps = sizes->tiling.slice_steps;
    int number = max(part, 0), slice = divide(&number, &join->slices);
    struct tile tile = tile_at(&sizes->tiling, min(index, join->whole_tiles) + number);
    tile.part = part;
    tile.first_step = max(slice * steps - max(slice - join->longer_slices, 0), 0);
    tile.end_step = part < 0 ? sizes->tiling.steps
                             : tile.first_step + max(steps - (slice >= join->longer_slices), 0);
    return tile;
}

/* Renumbers a group's tiles from along its rows to down its bands. */
INLINE void band_group(struct tile *tile, const struct tiling *tiling, int tiles_m)
{
    uint into_band = (uint)tile->m % tiling->group_band, first = tile->m - into_band;
    uint rows = min(tiling->group_band, tiles_m - (int)first);
    uint index = into_band * tiling->tiles_per_band.value + tile->n;
    tile->m = first + index % rows;
    tile->n = index / rows;
}

/* Looks among the groups that have from `fewest` to `most` rows of tiles, and counts theirs off. */
INLINE bool find_group(struct call *call, struct arguments *own, struct tile *tile, int tile_rows,
                       int fewest, int most)
{
    for (int group = 0, left = own->m; group < own->groups; group++) {
        int rows = clamp(AUX(call, SLOT_COUNTS, i32)[group], 0, left);
        int tiles = ((uint)rows + tile_rows - 1) / tile_rows;
        tiles = tiles >= fewest && tiles <= most ? tiles : 0;
        if (tile->m < tiles) {
            call->first_matrix = group;
            call->first_row = own->m - left;
            own->m = rows;
            band_group(tile, &own->tiling, tiles);
            return true;
        }
        tile->m -= tiles;
        left -= rows;
    }
    return false;
}

/* Each group has tiles of its own, so there are at most as many extra ones as there are groups.
 *
 * Large groups go first. Small ones wait for memory, after which tiles that share an input are out
 * of step and miss the cache. Many groups, or only small ones, are not worth several searches. */
INLINE void enter_group(struct call *call, struct arguments *own, struct tile *tile, int tile_rows)
{
    const bool sorts = own->groups <= 32 && own->m / tile_rows >= 2 * own->groups;
#pragma unroll 1
    for (int fewest = sorts ? 8 : 1, most = INT_MAX; fewest; most = fewest - 1, fewest /= 2)
        if (find_group(call, own, tile, tile_rows, fewest, most))
            return;
    own->m = tile->m = 0;
}

#if PHASED
/* A division takes dozens of instructions, and a tile of a phase may have just one step. */
INLINE struct forward_axis forward_axis_of(const struct arguments *sizes, int axis)
{
    struct forward_axis forward = sizes->phases.axes[axis];
    if (STRIDE_IS_TWO) {
        forward.stride = forward.tap_step = 2;
        forward.dilation = 1;
    }
    return forward;
}

INLINE void shrink_to(struct divisor *divisor, int value, uint multiplier_of_one_less)
{
    if (value > 0 && value != divisor->value)
        *divisor = (struct divisor){value, multiplier_of_one_less, 32 - clz(value - 1)};
}

/* The batch counts the groups first, and then the phases. */
INLINE void enter_phase(struct call *call, struct arguments *own, struct tile *tile)
{
    const struct phase_arguments *phases = &own->phases;
    struct window_arguments *window = &own->window;
    int rest = tile->batch, taps = 1, most_taps = 1, tap_pitch = 1;
    tile->batch = tile->out_batch = divide(&rest, &own->batch_size[0]);
    call->first_matrix = B_REVERSED ? 0 : rest * own->batch;
    call->last_tap = 0;
#pragma unroll
    for (int axis = 0; axis < RANK; axis++) {
        const struct forward_axis steps = forward_axis_of(own, axis), *forward = &steps;
        int stride = forward->stride, phase = call->phase[axis] = rest % stride;
        rest /= stride;
        const struct phase_taps found = phase_taps_at(forward, phase);
        int outputs = ((uint)forward->size + stride - 1 - phase) / stride;
        own->m = divide_whole(own->m, &window->output[axis]) * outputs;
        most_taps *= window->filter[axis].value;
        taps *= found.count;
        call->last_tap += found.last * tap_pitch;
        tap_pitch *= forward->filter;
        window->padding[axis] =
            (found.last * forward->dilation - phase - forward->padding) / stride;
        shrink_to(&window->output[axis], outputs, phases->fewer_outputs[axis]);
        shrink_to(&window->filter[axis], found.count, phases->fewer_taps[axis]);
    }
    own->k = own->k ? taps * window->tap_pitch.value : 0;
    if (JOINS)
        tile->first_step = ((long)tile->first_step * taps + most_taps - 1) / most_taps;
    tile->end_step = ((long)tile->end_step * taps + most_taps - 1) / most_taps;
}

/* The tap of the forward filter for one that a data gradient's tile sees. */
INLINE int forward_tap(const struct call *call, int tap)
{
    const struct forward_axis *axes = call->sizes->phases.axes;
    int found = call->last_tap, pitch = 1;
#pragma unroll
    for (int axis = 0; axis < RANK; axis++) {
        int place = axis == RANK - 1 ? tap : divide(&tap, &call->sizes->window.filter[axis]);
        found -= place * axes[axis].tap_step * pitch;
        pitch *= axes[axis].filter;
    }
    return found;
}

/* The row of the whole output for a row that a tile sees. */
INLINE int whole_row(const struct call *call, int row)
{
    const struct forward_axis *axes = call->sizes->phases.axes;
    int found = 0, pitch = 1;
#pragma unroll
    for (int axis = 0; axis < RANK; axis++) {
        int place = divide(&row, &call->sizes->window.output[axis]);
        found += (place * axes[axis].stride + call->phase[axis]) * pitch;
        pitch *= axes[axis].size;
    }
    return found + row * pitch;
}
#else
#define enter_phase(call, own, tile)

INLINE int forward_tap(const struct call *call, int tap)
{
    int taps = 1;
#pragma unroll
    for (int axis = 0; axis < RANK; axis++)
        taps *= window_of(call->sizes)->filter[axis].value;
    return taps - 1 - tap;
}

INLINE int whole_row(const struct call *call, int row)
{
    return row + (GROUPED ? call->first_row : 0);
}
#endif

/* Such a tile sees a plain problem of its own: `call` comes to use the sizes in `own`.
 * If its m is 0, the tile has nothing to do. */
INLINE struct tile enter_tile(struct call *call, struct arguments *own, int index, int tile_rows)
{
    struct tile tile = slice_at(call->sizes, index);
    enter_triangles(&tile, call->sizes);
    if (!GROUPED && !PHASED)
        return tile;
    *own = *call->sizes;
    call->sizes = own;
    if (GROUPED)
        enter_group(call, own, &tile, tile_rows);
    enter_phase(call, own, &tile);
    if (own->m == 0)
        own->k = tile.first_step = tile.end_step = 0;
    return tile;
}
