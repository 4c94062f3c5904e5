/* What the estimates know of a GPU that nobody has timed: its maker's figures. */
#ifndef CLG_GPU_CORE_H
#define CLG_GPU_CORE_H

#include "base/device.h"
#include "base/numbers.h"

/* A compute unit. Rates are for one cycle, and registers have 32 bits. */
struct gpu_core {
    int lanes;                         /* of f32 */
    int schedulers, warp_size;         /* each issues for one warp at a time */
    int items, registers, local_bytes; /* that all resident work-groups share */
    int register_step;                 /* a work-item gets a multiple of so many */
    int local_rate;                    /* bytes */
    int products, byte_products;       /* of the matrix unit, with sums of 32 bits */
    struct {
        int compute_units, clock_mhz, gigabytes_per_second;
    } card; /* a typical one, since OpenCL reports no bandwidth */
};

/* NULL for a CPU, for the GPUs that the default costs were fitted to, and for unknown ones. */
const struct gpu_core *clg_gpu_core(const struct device *device);

/* The default costs, converted to one of those compute units. */
const struct fitted_costs *clg_costs_of_core(const struct gpu_core *core);

/* How many times as long its ordinary instructions take as on the 128 lanes of the fitted GPUs. */
static inline double clg_lane_shortage(const struct device *device)
{
    const struct gpu_core *core = clg_gpu_core(device);
    return core ? 128.0 / core->lanes : 1;
}

/* A work-group's items and the idle lanes of its last warp. */
static inline int64_t clg_occupied_lanes(const struct device *device, int64_t items)
{
    const struct gpu_core *core = clg_gpu_core(device);
    return round_up(items, core ? core->warp_size : 32);
}

#endif
