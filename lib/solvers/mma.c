/* The tensor cores of NVIDIA's sm_80 and later, through mma.sync, ldmatrix and cp.async. */
#include "solvers/tensor_cores.h"

#include <math.h>

enum { TILE_M = FIRST_OWN_PARAMETER, TILE_N, STEP_BYTES, WARP_M, WARP_N, STAGES, BAND };

static const struct preset presets[] = {
    /* tile_m, tile_n, step_bytes, warp_m, warp_n, stages, band */
    {{128, 64, 64, 64, 32, 3, 8}, GENERAL}, /* the probe's; it and the next four leave some of 48
                                               KiB */
    {{64, 128, 64, 32, 64, 3, 8}, SPECIAL},   {{128, 128, 64, 64, 64, 2, 8}, SPECIAL},
    {{64, 64, 64, 32, 32, 4, 8}, UNIVERSAL},  {{64, 64, 128, 32, 32, 2, 8}, SPECIAL},
    {{128, 128, 64, 64, 64, 3, 8}, SPECIAL},  {{128, 128, 128, 64, 64, 3, 8}, SPECIAL},
    {{128, 256, 128, 64, 64, 3, 8}, SPECIAL}, {{256, 128, 128, 64, 64, 3, 8}, SPECIAL},
    {{128, 256, 64, 64, 64, 4, 8}, SPECIAL},  {{128, 128, 64, 64, 32, 3, 8}, SPECIAL},
    {{128, 128, 128, 64, 32, 3, 8}, SPECIAL}, {{128, 64, 128, 32, 32, 3, 8}, SPECIAL},
    {{128, 64, 64, 64, 32, 4, 8}, SPECIAL},   {{64, 128, 64, 32, 64, 4, 8}, SPECIAL},
    {{64, 64, 128, 32, 32, 3, 8}, SPECIAL},   {{128, 32, 64, 32, 32, 4, 8}, SPECIAL},
    {{32, 64, 128, 16, 32, 4, 8}, SPECIAL},   {{32, 32, 128, 16, 16, 6, 8}, SPECIAL},
    {{32, 32, 128, 16, 16, 4, 8}, GENERAL},
};

struct shape {
    int items, registers, local_bytes;
};

static struct shape shape_of(const struct contraction *contraction, const int *values)
{
    int words = type_bytes(sum_type(contraction)) / 4;
    int stage_bytes = (values[TILE_M] + values[TILE_N]) * values[STEP_BYTES];
    int items = 32 * (values[TILE_M] / values[WARP_M]) * (values[TILE_N] / values[WARP_N]);
    int sums = values[WARP_M] * values[WARP_N] / 32,
        fragments = (values[WARP_M] + values[WARP_N]) / 2;
    return (struct shape){items, (sums + fragments) * words + stage_bytes / 16 / items + 20,
                          values[STAGES] * stage_bytes};
}

/* Cycles of a compute unit to copy an operand's part of one step. */
static double copying(const struct contraction *contraction, const struct operand *operand,
                      const int *values)
{
    bool is_a = operand == &contraction->a;
    double lines = values[is_a ? TILE_M : TILE_N];
    double cycles = lines * (straddles(contraction, operand, CACHE_LINE_BYTES) ? 1.6 : 1) *
                    (is_window(contraction, operand) ? 1.4 : 1) / 120;
    return cycles * values[STEP_BYTES];
}

/* Lines past the edge repeat the last one, for which all of a matrix's work-groups then queue. */
static double queueing(const struct kernel *kernel, const struct contraction *contraction,
                       const int *values)
{
    int64_t repeats = max64(values[TILE_M] - contraction->m, 0) * contraction->a.k_major +
                      max64(values[TILE_N] - contraction->n, 0) * contraction->b.k_major;
    const struct tiling *tiling = &kernel->tiling;
    return (double)repeats * values[STEP_BYTES] * tiling->slice_steps *
           tiling->tiles_per_matrix.value / 490;
}

static double estimate(const struct kernel *kernel, const struct device *device,
                       const struct contraction *contraction, const int *values,
                       const struct shape *shape)
{
    /* Cycles of a compute unit for one step. Only data-centre cards have fast f64. */
    int capability = device->compute_capability;
    double outputs = (double)values[TILE_M] * values[TILE_N], step = values[STEP_BYTES];
    double rate = capability == 90 ? 2600 : capability == 80 ? 2048 : 1024;
    if (contraction->a.type == CLGEMM_F64)
        rate = capability == 90 ? 1024 : capability == 80 ? 512 : 16;
    double copied = (values[TILE_M] + values[TILE_N]) * step;
    double read = outputs * step * (1.0 / values[WARP_M] + 1.0 / values[WARP_N]);
    double per_step = fmax(outputs * step / rate, (read + copied) / 150) +
                      copying(contraction, &contraction->a, values) +
                      copying(contraction, &contraction->b, values);
    double ends =
        450 + outputs * type_bytes(contraction->out.type) / (kernel->whole_vectors ? 13 : 5.1);

    double groups = (double)ceil_div(kernel->launch.groups, device->compute_units);
    int64_t resident =
        min64(local_limit(device) / shape->local_bytes, 65536 / (shape->items * shape->registers));
    double steps = kernel->tiling.slice_steps;
    double throughput = groups * (steps * per_step + ends) + queueing(kernel, contraction, values);
    double waiting = 740.0 / (values[STAGES] - 1) + per_step * 33 / shape->items;
    double latency = ceil(groups / (double)resident) * (steps * waiting + 570 + ends);
    return clg_gpu_microseconds(device, contraction, throughput, latency);
}

static const char *configure(struct kernel *kernel, const struct device *device,
                             const struct contraction *contraction, const int *values)
{
    static const char *const sources[] = {COMMON_SOURCES, "isa/ptx.cl", "isa/sm_80.cl",
                                          "mma/mma.cl", NULL};
    int bytes = type_bytes(contraction->a.type);
    if (device->compute_capability < 80)
        return "it needs an NVIDIA GPU of compute capability 8.0 or later";
    if (contraction->planes > 1)
        return "it has no math=split";
    const char *refusal = tensor_core_refusal(contraction);
    if (refusal)
        return refusal;
    if (has_byte_floats(contraction))
        return "8-bit floats need pack_a and pack_b";
    if (bytes == 8 && values[STEP_BYTES] != 128)
        return "f64 needs step_bytes=128";
    if (values[WARP_M] > values[TILE_M] || values[WARP_N] > values[TILE_N])
        return "a warp's share is larger than the tile";
    struct shape shape = shape_of(contraction, values);
    if (min64(values[TILE_M], values[TILE_N]) * values[STEP_BYTES] < 16 * (int64_t)shape.items)
        return "a step has fewer vectors than the tile has work-items";
    if (shape.local_bytes > local_limit(device))
        return "the device has too little local memory";
    if (shape.registers > 255 || shape.registers * shape.items > 65536)
        return "the tile needs too many registers";
    kernel->tile = (struct tile_size){values[TILE_M], values[TILE_N], values[STEP_BYTES] / bytes};
    refusal = clg_tile_kernel(kernel, contraction, ceil_div(contraction->m, values[TILE_M]),
                              ceil_div(contraction->n, values[TILE_N]),
                              ceil_div(contraction->k, values[STEP_BYTES] / bytes), values[BAND]);
    if (refusal)
        return refusal;
    kernel->sources = sources;
    kernel->launch.group_size = shape.items;
    kernel->launch.local_bytes = shape.local_bytes;
    clg_define_vectors(kernel, contraction, widest_vector(contraction), true);
    define_products(kernel, contraction);
    clg_define(&kernel->launch, "WHOLE_COPIES",
               clg_whole_vectors(contraction, &contraction->a, 16 / bytes) &&
                   clg_whole_vectors(contraction, &contraction->b, 16 / bytes));
    kernel->launch.microseconds = estimate(kernel, device, contraction, values, &shape);
    return NULL;
}

/* Where there is hopper, this solver is for what that one lacks. */
static bool is_native(const struct device *device, const struct contraction *contraction,
                      const int *values)
{
    (void)values;
    return device->compute_capability != 90 || contraction->a.type == CLGEMM_F64;
}

const struct solver clg_mma_solver = {
    .name = "mma",
    .revision = 1,
    .parameters =
        {
            SPLIT_K_PARAMETER,
            PACK_PARAMETERS,
            [TILE_M] = {"tile_m", COMPILED, VALUES(32, 64, 128, 256)},
            [TILE_N] = {"tile_n", COMPILED, VALUES(32, 64, 128, 256)},
            [STEP_BYTES] = {"step_bytes", COMPILED, VALUES(64, 128)},
            [WARP_M] = {"warp_m", COMPILED, VALUES(16, 32, 64)},
            [WARP_N] = {"warp_n", COMPILED, VALUES(16, 32, 64)},
            [STAGES] = {"stages", COMPILED, VALUES(2, 3, 4, 5, 6)},
            [BAND] = {"band", RUN_TIME, VALUES(1, 4, 8, 16, 32)},
        },
    .presets = presets,
    .preset_count = COUNT_OF(presets),
    .probe = TENSOR_CORE_PROBE,
    .is_native = is_native,
    .solve = clg_solve_product,
    .main_loop = &(const struct main_loop){.configure = configure},
};
