#include "solvers/hopper.h"

/* In cycles, or as factors. A row is one line of a box. */
/* clang-format off */
#define EACH_COST(apply) \
    apply(start, 1900) apply(multiplying, 1.01) apply(narrow_product, 15) \
    apply(narrow_column, 0.2) apply(lone_consumer, 0.82) apply(step, 19) apply(row, 0.48) \
    apply(window_row, 2.4) apply(strided_row, 1.4) apply(transposed_row, 1.9) \
    apply(outside_row, 9.8) apply(outside_columns, 5.6) apply(short_row, 2.6) \
    apply(narrow_slab, 0.029) apply(split_sectors, 2.3) apply(split_lines, 1.6) \
    apply(latency, 1600) apply(contest, 0.23) apply(cache_contest, 0.28) apply(tile, 440) \
    apply(phase_tile, 2600) apply(box_output, 0.021) apply(vector_output, 0.19) \
    apply(pair_output, 0.11) apply(single_output, 0.5) apply(lead_overlap, 0.099) \
    apply(last_turn, 1.4) apply(wide_blocks, 1.11) apply(rereading, 0.21) apply(issue, 220) \
    apply(window_issue, 1.25) apply(lone_joiner, 0.14) apply(first_kib, 1.19) \
    apply(kept_b, 0.4)
/* clang-format on */
DEFINE_COSTS(hopper, EACH_COST);

/* How much of the operand's boxes, on average, is inside it. */
static double share_inside(const struct contraction *contraction, const struct operand *operand,
                           int tile_lines)
{
    int64_t lines = operand == &contraction->a ? contraction->m : contraction->n;
    int64_t apart = operand == &contraction->a ? tile_lines : tile_columns(contraction, tile_lines);
    return (double)lines /
           (double)(ceil_div(lines, apart) * clg_box_lines(contraction, operand, tile_lines));
}

/* How much of a step the boxes fill. */
static double share_loaded(const struct contraction *contraction, const struct shape *shape)
{
    return contraction->window.on_b ? (double)pixel_count(&shape->box) / STEP_PIXELS : 1;
}

/* A row that straddles is two requests, for the copy engine and for the cache. */
static double straddling_of(const struct costs *cost, const struct contraction *contraction,
                            const struct operand *operand)
{
    return straddles(contraction, operand, SECTOR_BYTES)       ? cost->split_sectors
           : straddles(contraction, operand, CACHE_LINE_BYTES) ? cost->split_lines
                                                               : 1;
}

/* Cycles of the copy engine for an operand's part of one plane of a step. */
static double loading_of(const struct costs *cost, const struct contraction *contraction,
                         const struct operand *operand, int tile_lines, const struct shape *shape)
{
    double rows = (double)(operand->k_major ? clg_box_lines(contraction, operand, tile_lines)
                                            : ceil_div(tile_lines, 64) * 16 * shape->slices);
    double row = cost->row * (operand->k_major ? 1 : cost->transposed_row);
    if (is_window(contraction, operand))
        row *= cost->window_row * (has_strides(&contraction->window) ? cost->strided_row : 1);
    row *= straddling_of(cost, contraction, operand);
    double outside = 1 - share_inside(contraction, operand, tile_lines);
    double cut_short = shape->has_short_step / (double)shape->steps_per_tap;
    return rows * (row + outside * (operand->k_major ? cost->outside_row : cost->outside_columns) +
                   cut_short * cost->short_row * (operand->k_major ? 1 : 0.5));
}

/* Cycles of the tensor cores for a step. A narrow product waits for A to come from local memory. */
static double multiplying_of(const struct costs *cost, const struct contraction *contraction,
                             const int *values, const struct shape *shape)
{
    double tile_n = values[TILE_N], planes = contraction->planes;
    double products = planes * (planes + 1) / 2 * shape->slices * values[TILE_M] / 64;
    double cycles = products * cost->multiplying *
                    fmax(tile_n / 2, cost->narrow_product + tile_n * cost->narrow_column);
    if (shape->promotes && planes == 1) /* only another consumer can fill the pauses */
        cycles *= shape->take_turns ? 1.05 : values[LEAD] ? 1.2 : 1.7;
    bool is_alone = shape->consumers == 1 || values[PING_PONG];
    cycles *= values[TILE_M] > (is_alone ? 64 : 128) ? cost->wide_blocks : 1;
    return is_alone ? cycles * cost->lone_consumer + cost->step : cycles;
}

static double writing_of(const struct costs *cost, const struct contraction *contraction,
                         const int *values, const struct shape *shape)
{
    double outputs = (double)clg_tile_rows(contraction, values[TILE_M]) * values[TILE_N];
    bool pairs = clg_whole_vectors(contraction, &contraction->out, 2);
    double each = shape->stores_boxes ? cost->box_output + cost->narrow_slab * (double)WIDEST_SLAB /
                                                               shape->slab_columns
                  : shape->stores_vectors ? cost->vector_output
                  : shape->slabs || pairs ? cost->pair_output
                                          : cost->single_output;
    if (has_long_epilogue(contraction))
        each += shape->stores_vectors ? 0.2 : 0.5;
    else if (unrolls_smooth_activation(contraction)) /* in a ping-pong, one warpgroup does it all */
        each += !shape->stores_boxes ? 0.5 : values[PING_PONG] ? 0.28 : 0.17;
    return cost->tile + outputs * each + (phase_count(contraction) > 1 ? cost->phase_tile : 0);
}

double clg_hopper_microseconds(const struct kernel *kernel, const struct device *device,
                               const struct contraction *contraction, const int *values,
                               const struct shape *shape)
{
    const struct costs *cost = clg_costs(device, &clg_hopper_costs);
    const struct operand *a = &contraction->a, *b = &contraction->b;
    double multiplying = multiplying_of(cost, contraction, values, shape);
    /* A B that stays still costs something, since it leaves less of the ring for A. */
    double of_b = shape->keeps_b
                      ? fmin((double)kernel->launch.groups / kernel->tiling.tiles + cost->kept_b, 1)
                      : 1;
    double loading = contraction->planes * share_loaded(contraction, shape) *
                     (loading_of(cost, contraction, a, values[TILE_M], shape) +
                      of_b * loading_of(cost, contraction, b, values[TILE_N], shape));
    double issuing =
        (double)cost->issue * (contraction->window.rank ? cost->window_issue : 1) / shape->loaders;
    double step = overlapped(fmax(fmax(multiplying, issuing), loading),
                             (double)cost->latency / values[STAGES], cost->contest) +
                  cost->rereading * fmin(multiplying, loading);
    double writing = writing_of(cost, contraction, values, shape);
    writing -= fmin(writing / 2, values[LEAD] * multiplying * cost->lead_overlap);

    const struct load busiest = clg_busiest(kernel, contraction, device->compute_units, 1);
    double loop = busiest.steps / busiest.tiles * step;
    int64_t empty = contraction->groups / 2 * ceil_div(contraction->n, values[TILE_N]);
    double tiles = (double)ceil_div(kernel->tiling.tiles - empty, device->compute_units);
    double cycles = values[PING_PONG] ? (tiles - 1) * fmax(loop, loop / 2 + writing) + loop
                                      : tiles * loop + (tiles - 1) * writing;
    bool is_alone = shape->consumers == 1 || values[PING_PONG];
    double last =
        contraction->joined_slices > 1
            ? cost->tile + cost->lone_joiner * (double)(is_alone * values[TILE_M] * values[TILE_N])
            : writing * (values[PING_PONG] ? cost->last_turn : 1);
    double lines =
        (double)min64(values[TILE_M], contraction->m) * straddling_of(cost, contraction, a) +
        (double)min64(tile_columns(contraction, values[TILE_N]), contraction->n) *
            straddling_of(cost, contraction, b) * of_b;
    double cached =
        clg_cache_cycles(kernel, device, contraction,
                         lines * contraction->planes * share_loaded(contraction, shape) *
                             shape->slices * SLICE_BYTES);
    /* The first step arrives later, the more are asked for at once. */
    double first = cost->first_kib * fmin(values[STAGES], busiest.steps) *
                   (shape->a_bytes + shape->b_bytes) / 1024;
    return clg_gpu_microseconds(device, contraction, cost->start + first + last,
                                overlapped(cycles, cached, cost->cache_contest));
}
