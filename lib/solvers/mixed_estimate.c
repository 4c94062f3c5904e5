#include "solvers/mixed.h"

/* In instructions for each weight, in cycles, as factors, or as bytes in a cycle. */
/* clang-format off */
#define EACH_COST(apply) \
    apply(start, 420) apply(decoding, 1.6) apply(wide_code, 1.3) apply(coefficient, 14) \
    apply(scaling_floats, 1.4) apply(scaling_sums, 0.52) apply(reading_rows, 0.13) \
    apply(warp_product, 1.8) apply(group_product, 0.74) apply(unit_contest, 2.1) \
    apply(cache_rate, 310) apply(loading_contest, 0.12) apply(own_work, 1.7) apply(stage, 180) \
    apply(run_wait, 40) apply(own_product, 2) apply(latency, 860) apply(tile, 2000) \
    apply(output, 0.19) apply(raggedness, 0.97) apply(contest, 0.091) apply(last_step, 0.061) \
    apply(copy_rate, 40) apply(copy_contest, 0.4) apply(box, 18) apply(maps, 410) \
    apply(scaling_pairs, 0.76) apply(lone_set, 1.08) apply(side_tensor, 0.75) \
    apply(register_contest, 1.7) apply(summing, 1.5) apply(own_tile, 1600) \
    apply(later_tile, 740) apply(finding_tile, 730) apply(own_copies, 0.33)
/* clang-format on */
DEFINE_COSTS(mixed, EACH_COST);

static double terms_in_a_step(const struct mixed_shape *shape)
{
    return (shape->scaling == SCALED_SUMS ? (double)STEP / shape->run : 1) +
           (shape->run_sums_bytes > 0);
}

/* Of a work-item, for each of its weights. */
static double instructions(const struct costs *cost, const struct contraction *contraction,
                           const int *values, const struct mixed_shape *shape)
{
    const struct type_facts *type = &clg_types[contraction->b.type];
    const double rows = values[TILE_M], terms = 1 + shape->has_min;
    bool is_wide = shape->step_bytes >= STEP;
    if (type->format) {
        const struct gguf_weight format = type->format(0);
        is_wide |= format.table || format.code.high.bits;
    }
    double count =
        cost->decoding + (is_wide ? cost->wide_code : 0) + terms * cost->coefficient / shape->run;
    if (scales_sums(shape))
        count += cost->scaling_sums * terms_in_a_step(shape) * rows / STEP;
    if (shape->run_sums_bytes)
        count += cost->summing * fmax(rows, 16) / values[TILE_N];
    if (!values[LOADERS])
        count += cost->own_copies;
    if (shape->scaling == SCALED_TWICE || shape->scaling == SCALED_PAIRS ||
        shape->scaling == SCALED_CODES)
        count += cost->scaling_pairs;
    if (contraction->b.block_scale.spread)
        count += cost->side_tensor;
    if (shape->scaling == SCALED_FLOATS)
        count += cost->scaling_floats;
    return count + (values[WARPGROUPS] ? 0 : cost->reading_rows * rows * 16 / values[WARP_N]);
}

/* The cycles that a compute unit's tensor cores take for a tile's step. Before sm_90 they have half
 * the speed or, outside data centres, less. */
static double product_cycles(const struct costs *cost, const struct device *device,
                             const int *values, const struct mixed_shape *shape)
{
    const double products_in_a_cycle = device->compute_capability == 90 ? 2048 : 1024;
    /* Three products in tf32, at half the speed. */
    const double mins = shape->run_sums_bytes ? 6.0 / shape->run : 0;
    return (double)values[TILE_N] * STEP * fmax(values[TILE_M], 8) / products_in_a_cycle *
           (1 + mins) * (values[WARPGROUPS] ? cost->group_product : cost->warp_product);
}

double clg_mixed_microseconds(const struct kernel *kernel, const struct device *device,
                              const struct contraction *contraction, const int *values,
                              const struct mixed_shape *shape)
{
    const struct costs *cost = clg_costs(device, &clg_mixed_costs);
    const double rows = (double)min64(values[TILE_M], contraction->m), columns = values[TILE_N];
    const double per_weight = instructions(cost, contraction, values, shape);
    const double products = product_cycles(cost, device, values, shape);
    const bool stalls = values[WARPGROUPS] && shape->scaling == SCALED_SUMS && shape->run <= 32 &&
                        !shape->has_two_sets;
    const double issuing = per_weight * columns * STEP / 128;
    /* The sums of wgmma take the registers' ports, so other instructions add to its time. */
    const double computing = values[WARPGROUPS] ? (products + cost->register_contest * issuing) *
                                                      (stalls ? cost->lone_set : 1)
                                                : overlapped(issuing, products, cost->unit_contest);
    const double bytes = rows * STEP * 2 + columns * shape->line_vectors * 16;
    const double loading = values[TMA] ? bytes / cost->cache_rate + cost->box * (1 + STEP / 64.0)
                                       : bytes / cost->copy_rate;
    const double loading_contest = values[TMA] ? cost->loading_contest : cost->copy_contest;
    const double ending = cost->output * rows * columns * values[TEAMS];

    /* A team's step, if nothing else ran. */
    const double parts = (double)STEP / values[TILE_K];
    const double waits = values[WARPGROUPS] && scales_sums(shape) ? terms_in_a_step(shape) : 0;
    const double own = cost->own_work * per_weight * values[WARP_N] * STEP / 32 +
                       cost->own_product * products * 4 * values[WARP_N] / columns +
                       cost->stage * parts + cost->run_wait * waits;
    /* A warpgroup decodes the next stage before it frees one. */
    const double stages = shape->stages - 0.5 * values[WARPGROUPS];
    const double step = fmax(own, (cost->latency * parts + own) / stages);

    const struct load unit = clg_busiest(kernel, contraction, device->compute_units, 1);
    const struct load place =
        clg_busiest(kernel, contraction, device->compute_units * shape->resident, cost->raggedness);
    const double working =
        unit.steps * overlapped(computing, loading, loading_contest) + unit.tiles * ending;
    const double waiting =
        place.tiles * (ceil(place.steps / place.tiles / values[TEAMS]) * step + ending);
    const double first = (values[LOADERS] ? cost->tile : cost->own_tile) +
                         (values[TMA] ? cost->maps : 0) +
                         (shape->has_one_row_of_tiles ? 0 : cost->finding_tile);
    /* Those that are resident together start while others work. */
    const double later = shape->is_persistent || shape->resident > 1 ? cost->later_tile : first;
    return clg_gpu_microseconds(device, contraction,
                                cost->start + cost->last_step * own + first +
                                    later * fmax(place.tiles - 1, 0),
                                overlapped(working, waiting, cost->contest));
}
