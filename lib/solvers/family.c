/* The list of families, and the arithmetic that they share. */
#include "solvers/family.h"

#include <math.h>

extern const struct family clg_cpu_family, clg_depthwise_family, clg_gemv_family, clg_hopper_family,
    clg_mma_family, clg_patch_family, clg_skinny_family, clg_tiled_family;

const struct family *const clg_families[] = {
    &clg_hopper_family,    &clg_mma_family,
    &clg_skinny_family,    &clg_patch_family,
    &clg_tiled_family,     &clg_gemv_family,
    &clg_depthwise_family, &clg_cpu_family,
    &clg_direct_family,    NULL,
};

const char clg_needs_slices[] = "k is too long for one launch of this kernel on this driver";

void clg_define(struct launch *launch, const char *name, int64_t value)
{
    launch->defines[launch->define_count].name = name;
    launch->defines[launch->define_count++].value = value;
}

void clg_define_run(struct launch *launch, const struct contraction *contraction, int width,
                    bool aligns)
{
    launch->run = width;
    launch->whole_runs = aligns && width > 1 && width * type_bytes(contraction->out.type) <= 16 &&
                         clg_whole_vectors(contraction, &contraction->out, width) &&
                         clg_whole_vectors(contraction, &contraction->c, width);
    clg_define(launch, "RUN", width);
    clg_define(launch, "WHOLE_RUNS", launch->whole_runs);
}

/* Granlund and Montgomery's method, with the multiplier's 33rd bit implied. */
struct divisor clg_divisor(int64_t value)
{
    uint64_t divisor = (uint64_t)max64(value, 1);
    cl_uint shift = 0;
    while ((UINT64_C(1) << shift) < divisor)
        shift++;
    uint64_t multiplier = (((UINT64_C(1) << shift) - divisor) << 32) / divisor + 1;
    return (struct divisor){(cl_uint)divisor, (cl_uint)multiplier, shift};
}

const char *clg_tile(struct launch *launch, const struct contraction *contraction, int64_t tiles_m,
                     int64_t tiles_n, int64_t steps, int64_t band)
{
    int64_t slices = contraction->slices, slice_steps = ceil_div(steps, slices);
    int64_t group_band = band;
    if (contraction->groups) { /* so the tiles that turn out empty are the last */
        tiles_m += contraction->groups - 1;
        band = 1;
    }
    int64_t tiles = saturating_mul(saturating_mul(tiles_m, tiles_n),
                                   contraction->batch * slices * phase_count(contraction));
    if (tiles > CLGEMM_MAX_EXTENT)
        return "the output has more than two billion tiles";
    if (slices > 1 && (slices - 1) * slice_steps >= steps)
        return "k is too short for split_k";
    band = max64(min64(band, tiles_m), 1);
    launch->groups = tiles;
    launch->arguments.tiling = (struct tiling){
        .tiles = (cl_int)tiles,
        .steps = (cl_int)steps,
        .slice_steps = (cl_int)slice_steps,
        .full_bands = (cl_int)(tiles_m / band),
        .slices = clg_divisor(slices),
        .tiles_per_matrix = clg_divisor(tiles_m * tiles_n),
        .tiles_per_band = clg_divisor(band * tiles_n),
        .band = clg_divisor(band),
        .last_band = clg_divisor(tiles_m % band),
        .group_band = (cl_int)max64(min64(group_band, tiles_m), 1),
    };
    return NULL;
}

void clg_tile_per_item(struct launch *launch, int64_t group_size)
{
    launch->group_size = group_size;
    launch->groups = ceil_div(launch->arguments.tiling.tiles, group_size);
}

/* OpenCL reports no bandwidth, but makers balance it against their compute units. */
double clg_memory_microseconds(const struct device *device, double bytes)
{
    double bytes_per_cycle = device->is_cpu ? 6 : 12;
    return bytes / (bytes_per_cycle * device->compute_units * device->clock_mhz);
}

double clg_kernel_microseconds(const struct device *device, const struct contraction *contraction,
                               double cycles)
{
    double m = (double)contraction->m, n = (double)contraction->n, k = (double)contraction->k;
    const struct window *window = &contraction->window;
    double phases = (double)phase_count(contraction);
    double input = (double)window->images * (double)window->channels * (double)window->input[0] *
                   (double)window->input[1] * (double)window->input[2];
    const struct type_facts *b = &clg_types[contraction->b.type];
    double a_bytes = fmin(m * k, is_window(contraction, &contraction->a) ? input : INFINITY) *
                     type_bytes(contraction->a.type);
    double b_bytes = fmin(n * k, window->on_b ? input : INFINITY) * b->bytes / b->elements *
                     (double)max64(contraction->groups, 1);
    double bytes = (a_bytes + b_bytes) * contraction->planes +
                   m * n * phases * contraction->slices * type_bytes(contraction->out.type);
    double memory = clg_memory_microseconds(device, bytes * (double)contraction->batch);
    double compute = cycles * clg_phase_share(contraction) / device->clock_mhz;
    /* The two overlap, but never perfectly. */
    return fmax(memory, compute) + 0.2 * fmin(memory, compute);
}

double clg_gpu_microseconds(const struct device *device, const struct contraction *contraction,
                            double working, double waiting)
{
    return clg_kernel_microseconds(device, contraction, hypot(working, waiting));
}
