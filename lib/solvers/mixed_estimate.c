#include "solvers/mixed.h"

/* In instructions for each weight, in cycles, as factors, or as bytes in a cycle. */
/* clang-format off */
#define EACH_COST(apply) \
    apply(start, 550) apply(decoding, 1.6) apply(wide_code, 0.74) apply(coefficient, 22) \
    apply(scaling_floats, 1.4) apply(scaling_sums, 0.49) apply(reading_rows, 0.1) \
    apply(warp_product, 1.3) apply(group_product, 1.2) apply(unit_contest, 1.7) \
    apply(cache_rate, 330) apply(loading_contest, 0.11) apply(own_work, 1.5) apply(stage, 96) \
    apply(run_wait, 33) apply(own_product, 1.5) apply(latency, 1000) apply(tile, 3200) \
    apply(output, 0.13) apply(raggedness, 1) apply(contest, 0.082) apply(last_step, 0.069) \
    apply(copy_rate, 35) apply(copy_contest, 0.43) apply(box, 17) apply(maps, 440) \
    apply(scaling_pairs, 0.44) apply(lone_set, 1.1) apply(side_tensor, 1.1)
/* clang-format on */
DEFINE_COSTS(mixed, EACH_COST);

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
    if (shape->scaling == SCALED_SUMS)
        count += cost->scaling_sums * terms * rows / shape->run;
    if (shape->scaling == SCALED_TWICE || shape->scaling == SCALED_PAIRS)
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
    const double mins = shape->has_min && shape->scaling == SCALED_SUMS && values[TILE_M] > 1;
    return (double)values[TILE_N] * STEP * fmax(values[TILE_M], 8) / products_in_a_cycle *
           (1 + mins * 16 / values[WARP_N]) *
           (values[WARPGROUPS] ? cost->group_product : cost->warp_product);
}

double clg_mixed_microseconds(const struct kernel *kernel, const struct device *device,
                              const struct contraction *contraction, const int *values,
                              const struct mixed_shape *shape)
{
    const struct costs *cost = clg_costs(device, &clg_mixed_costs);
    const double rows = (double)min64(values[TILE_M], contraction->m), columns = values[TILE_N];
    const double per_weight = instructions(cost, contraction, values, shape);
    const double products = product_cycles(cost, device, values, shape);
    const bool stalls = values[WARPGROUPS] && shape->scaling == SCALED_SUMS && !shape->has_two_sets;
    const double computing =
        overlapped(per_weight * columns * STEP / 128, products, cost->unit_contest) *
        (stalls && values[TILE_M] > 64 ? cost->lone_set : 1);
    const double bytes = rows * STEP * 2 + columns * shape->line_vectors * 16;
    const double loading = values[TMA]
                               ? bytes / cost->cache_rate + cost->box * (rows > 1 ? 5.0 : 2.0)
                               : bytes / cost->copy_rate;
    const double loading_contest = values[TMA] ? cost->loading_contest : cost->copy_contest;
    const double ending = cost->output * rows * columns * values[TEAMS];

    /* A team's step, if nothing else ran. */
    const double parts = (double)STEP / values[TILE_K];
    const double waits = shape->scaling == SCALED_SUMS && values[WARPGROUPS]
                             ? (1 + shape->has_min) * STEP / shape->run
                             : 0;
    const double own = cost->own_work * per_weight * values[WARP_N] * STEP / 32 +
                       cost->own_product * products * 4 * values[WARP_N] / columns +
                       cost->stage * parts + cost->run_wait * waits;
    /* Products that are still in flight hold on to a stage. */
    const double stages = shape->stages - (values[WARPGROUPS] && shape->scaling != SCALED_SUMS);
    const double step = fmax(own, (cost->latency * parts + own) / stages);

    const struct load unit = clg_busiest(kernel, contraction, device->compute_units, 1);
    const struct load place =
        clg_busiest(kernel, contraction, device->compute_units * shape->resident, cost->raggedness);
    const double working =
        unit.steps * overlapped(computing, loading, loading_contest) + unit.tiles * ending;
    const double waiting =
        place.tiles * (ceil(place.steps / place.tiles / values[TEAMS]) * step + ending);
    return clg_gpu_microseconds(device, contraction,
                                cost->start + cost->last_step * own +
                                    (cost->tile + (values[TMA] ? cost->maps : 0)) * place.tiles,
                                overlapped(working, waiting, cost->contest));
}
