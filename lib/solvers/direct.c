/* The fallback that runs on any device, and the best choice for batches of tiny matrices. */
#include "solvers/product.h"

#include <math.h>

enum { ROWS = FIRST_OWN_PARAMETER, COLUMNS, GROUP };

static const struct preset presets[] = {
    /* rows, columns, group */
    {{4, 4, 64}, SPECIAL}, {{4, 1, 128}, SPECIAL}, {{1, 1, 128}, SPECIAL}, {{9, 1, 128}, SPECIAL},
    {{9, 4, 64}, SPECIAL}, {{4, 4, 16}, SPECIAL},  {{4, 4, 1}, SPECIAL},
};

/* In instructions of a work-item, in cycles, or as instructions in a cycle. Loads cost most, above
 * all where neighbours' are apart. */
/* clang-format off */
#define EACH_COST(apply) \
    apply(start, 1700) apply(row, 4.8) apply(window_row, 19) apply(column_along_k, 32) \
    apply(column, 2.2) apply(column_apart, 1.02) apply(group_sector, 160) apply(tile, 34) \
    apply(output, 13) apply(output_apart, 11) apply(wide, 2) apply(issue_rate, 67) \
    apply(latency, 140) apply(own_work, 1.8) apply(contest, 0.71)
/* clang-format on */
DEFINE_COSTS(direct, EACH_COST);

static double estimate(const struct kernel *kernel, const struct device *device,
                       const struct contraction *contraction, const int *values)
{
    const struct costs *cost = clg_costs(device, &clg_direct_costs);
    double rows = values[ROWS], columns = values[COLUMNS];
    double loads = rows * (contraction->window.rank ? cost->window_row : cost->row) +
                   columns * (contraction->b.k_major ? cost->column_along_k
                                                     : cost->column + cost->column_apart * columns);
    if (!device->is_cpu && contraction->window.rank && contraction->batch > 1)
        loads += rows * cost->group_sector / ceil((double)contraction->window.channels / 4) /
                 ceil((double)contraction->n / columns);
    double steps = kernel->tiling.slice_steps;
    double work =
        steps * (rows * columns + loads) + cost->tile +
        rows * columns * (cost->output + (device->is_cpu ? 0 : cost->output_apart * columns));
    double groups = (double)ceil_div(kernel->launch.groups, device->compute_units);
    if (device->is_cpu)
        return clg_kernel_microseconds(device, contraction, groups * values[GROUP] * work / 6);
    work *= type_bytes(sum_type(contraction)) > 4 ? cost->wide : 1;
    double working = groups * (double)round_up(values[GROUP], 32) * work / cost->issue_rate *
                     clg_phase_share(contraction);
    int64_t resident = clg_resident_groups(device, values[GROUP], 32 + 2 * rows * columns, 0);
    double waiting =
        ceil(groups / (double)resident) * (cost->own_work * work + steps * cost->latency);
    return clg_gpu_microseconds(device, contraction, cost->start,
                                overlapped(working, waiting, cost->contest));
}

static const char *configure(struct kernel *kernel, const struct device *device,
                             const struct contraction *contraction, const int *values)
{
    static const char *const sources[] = {COMMON_SOURCES, "direct/direct.cl", NULL};
    kernel->tile = (struct tile_size){values[ROWS], values[COLUMNS], 1};
    const char *refusal =
        clg_tile_kernel(kernel, contraction, ceil_div(contraction->m, values[ROWS]),
                        ceil_div(contraction->n, values[COLUMNS]), contraction->k, 1);
    if (refusal)
        return refusal;
    kernel->sources = sources;
    kernel->launch.group_size = values[GROUP];
    kernel->launch.groups = ceil_div(kernel->tiling.tiles, values[GROUP]);
    clg_define_vectors(kernel, contraction, values[COLUMNS], false);
    /* A compiler need not unroll the loops over lines, nor those over a window's axes in them. */
    kernel->iterations = (kernel->tiling.slice_steps + INT64_C(100)) *
                         (values[ROWS] + values[COLUMNS] + 2) * (contraction->window.rank + 1);
    kernel->launch.microseconds = estimate(kernel, device, contraction, values);
    return NULL;
}

const struct solver clg_direct_solver = {
    .name = "direct",
    .revision = 1,
    .parameters =
        {
            SPLIT_K_PARAMETER,
            [ROWS] = {"rows", COMPILED, VALUES(1, 2, 3, 4, 5, 6, 8, 9, 12)},
            [COLUMNS] = {"columns", COMPILED, VALUES(1, 2, 4, 8)},
            [GROUP] = {"group", COMPILED, VALUES(1, 16, 32, 64, 128, 256)},
        },
    .presets = presets,
    .preset_count = COUNT_OF(presets),
    .is_last_resort = true,
    .costs = &clg_direct_costs,
    .solve = clg_solve_product,
    .main_loop = &(const struct main_loop){.configure = configure},
};
