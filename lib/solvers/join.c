/* Slices of k that are added within their launch, by cl/common/join.cl. Only the tiles that would
 * leave the device partly idle are split: those after the last full round. */
#include "solvers/estimate.h"
#include "solvers/kernel.h"

#include <math.h>

enum { MOST_PARTIAL_BYTES = 32 << 20, LEAST_PATIENCE_MICROSECONDS = 5 };

bool clg_can_join(const struct device *device)
{
    return device->compute_capability >= 70 ||
           (device->is_cpu && !device->is_gpu && !device->is_llvmpipe);
}

const char *clg_join_slices(struct kernel *kernel, const struct device *device,
                            const struct contraction *contraction, struct join_tile tile)
{
    struct tiling *tiling = &kernel->tiling;
    const int64_t slices = contraction->joined_slices;
    kernel->join_tile = tile;
    if (!slices)
        return NULL;
    if (!clg_can_join(device))
        return "this device cannot add slices within a launch";
    if (contraction->groups)
        return "split_k needs products of one size";
    if (slices > max64(tiling->steps, 1))
        return "k is too short for split_k";
    const int64_t at_once = device->compute_units * tile.resident;
    const int64_t split = slices > 1 ? tiling->tiles % at_once : 0;
    const int64_t parts = split * slices, whole = tiling->tiles - split;
    const int64_t bytes = tile.rows * tile.columns * type_bytes(sum_type(contraction));
    if (split > JOIN_COUNTERS || parts * bytes > MOST_PARTIAL_BYTES ||
        whole + parts > CLGEMM_MAX_EXTENT)
        return "the output is too large for split_k";
    tiling->slice_steps = (cl_int)ceil_div(tiling->steps, slices);
    kernel->launch.groups = tiling->tiles = (cl_int)(whole + parts);
    kernel->join = (struct join_arguments){
        .slices = clg_divisor(slices),
        .whole_tiles = (cl_int)whole,
        .longer_slices = (cl_int)((tiling->steps + slices - 1) % slices + 1),
        .patience = parts <= at_once,
    };
    kernel->scratch_bytes = parts * bytes;
    kernel->persistent_bytes = parts ? (int64_t)JOIN_COUNTERS * JOIN_COUNTER_BYTES : 0;
    clg_add_sources(&kernel->launch, "common/arrivals.cl");
    clg_define(&kernel->launch, "JOIN_ROWS", tile.rows);
    clg_define(&kernel->launch, "JOIN_COLUMNS", tile.columns);
    return NULL;
}

void clg_finish_join(struct kernel *kernel, const struct device *device,
                     const struct contraction *contraction)
{
    /* Slices that do not run together after all then cost no more than half as much again. */
    double patience = kernel->launch.microseconds / 2 + LEAST_PATIENCE_MICROSECONDS;
    double polls_in_a_microsecond = device->is_cpu ? 500 : 3;
    kernel->launch.microseconds += clg_join_microseconds(kernel, device, contraction);
    kernel->join.patience *= (cl_int)fmin(patience * polls_in_a_microsecond, 1 << 24);
}
