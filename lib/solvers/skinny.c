/* Few rows of 16-bit floats times weights of any type, which are decoded straight into the operands
 * of mma.sync. It is one launch that reads each weight once. */
#include "skinny/coding.h"
#include "solvers/tensor_cores.h"

#include <math.h>

enum { ROWS = FIRST_OWN_PARAMETER, COLUMNS, WARPS, DEALS };
enum { MOST_ROWS = 256 };

static const struct preset presets[] = {
    /* rows, columns, warps, deals */
    {{8, 16, 8, 0}, GENERAL},   {{8, 16, 16, 0}, SPECIAL},  {{8, 16, 4, 0}, SPECIAL},
    {{8, 48, 16, 0}, SPECIAL},  {{16, 32, 16, 1}, SPECIAL}, {{16, 48, 12, 1}, SPECIAL},
    {{16, 48, 16, 0}, SPECIAL}, {{16, 32, 8, 1}, SPECIAL},  {{16, 16, 8, 0}, SPECIAL},
    {{16, 112, 4, 0}, SPECIAL}, {{16, 64, 2, 0}, SPECIAL},  {{32, 32, 8, 1}, SPECIAL},
    {{32, 64, 4, 1}, SPECIAL},  {{16, 16, 4, 0}, SPECIAL},
};

static enum coding coding_of(const struct contraction *contraction)
{
    switch (contraction->b.type) {
    case CLGEMM_Q8_0:
        return Q8_0;
    case CLGEMM_Q4_0:
        return Q4_0;
    case CLGEMM_U4:
        return U4;
    case CLGEMM_I4:
        return I4;
    case CLGEMM_E2M1:
        return E2M1;
    default:
        return contraction->b.type == contraction->a.type ? AS_A : THROUGH_FLOATS;
    }
}

static const char *refusal_of(const struct contraction *contraction)
{
    const struct operand *a = &contraction->a, *b = &contraction->b;
    if (contraction->window.rank)
        return "it has no convolution over a window";
    if (contraction->m > MOST_ROWS * max64(contraction->groups, 1))
        return "there are too many rows";
    if (type_bytes(a->type) != 2 || (b->type != a->type && type_bytes(b->type) != 1))
        return "it needs an A of 16 bits, and a B of that type or of 8 bits or fewer";
    if (has_own_scales(b->type) && coding_of(contraction) == THROUGH_FLOATS)
        return "of GGUF's types it has only q4_0 and q8_0";
    if (is_coded(a) || b->expression.text)
        return "it takes no expressions or views of its inputs";
    int b_unit = b->type == CLGEMM_Q4_0 ? STEP : is_packed(b->type) ? PART : 8;
    if (!a->k_major || !b->k_major || !clg_lines_aligned(contraction, a, 8) ||
        !clg_lines_aligned(contraction, b, b_unit))
        return "both inputs must be k-major and aligned";
    if (!contraction->k || contraction->k % STEP ||
        (is_coded_by_block(b) && contraction->block % PART))
        return "k must be a multiple of 128, and a block one of 32";
    return NULL;
}

/* Of a work-item, roughly. */
static int registers_of(const struct contraction *contraction, const int *values)
{
    int lines = values[COLUMNS] / 8, words = (int)bytes_of(contraction->b.type, PART) / 4;
    return values[ROWS] * (2 + values[COLUMNS] / 32) + lines * (4 + words) + 20;
}

/* In cycles, as factors, or as bytes in a cycle. */
/* clang-format off */
#define EACH_COST(apply) \
    apply(start, 580) apply(decoding, 1.4) apply(multiplying, 0.13) apply(row, 2.5) \
    apply(cache_rate, 78) apply(rereading, 0.45) apply(latency, 550) apply(own_work, 4.9) \
    apply(tile_latency, 2800) apply(raggedness, 0.91) apply(contest, 0.78)
/* clang-format on */
DEFINE_COSTS(skinny, EACH_COST);

static double estimate(const struct kernel *kernel, const struct device *device,
                       const struct contraction *contraction, const int *values)
{
    static const double per_weight[] = {[AS_A] = 0.3, [THROUGH_FLOATS] = 6, [Q8_0] = 7,  [Q4_0] = 3,
                                        [U4] = 2.2,   [I4] = 2.2,           [E2M1] = 3.5};
    const struct costs *cost = clg_costs(device, &clg_skinny_costs);
    /* Cycles of a compute unit for a warp's step: to issue it, and to bring it from the L2 cache.
     */
    double rows = values[ROWS], columns = values[COLUMNS];
    double issuing =
        columns * (cost->decoding * per_weight[coding_of(contraction)] + rows * cost->multiplying) +
        cost->row * rows;
    double loading = (fmin(rows, (double)contraction->m) * 2 * STEP +
                      columns * (double)bytes_of(contraction->b.type, STEP)) /
                     cost->cache_rate;
    double per_step = fmax(issuing, loading) + cost->rereading * fmin(issuing, loading);
    int64_t resident =
        clg_resident_groups(device, kernel->launch.group_size, registers_of(contraction, values),
                            kernel->launch.local_bytes);
    double alone = (double)ceil_div(kernel->tiling.slice_steps, values[WARPS]) *
                       (cost->latency + cost->own_work * issuing) +
                   cost->tile_latency;
    double working = clg_busiest(kernel, contraction, device->compute_units, 1).steps * per_step;
    double waiting =
        clg_busiest(kernel, contraction, device->compute_units * resident, cost->raggedness).tiles *
        alone;
    return clg_gpu_microseconds(device, contraction, cost->start,
                                overlapped(working, waiting, cost->contest));
}

static const char *configure(struct kernel *kernel, const struct device *device,
                             const struct contraction *contraction, const int *values)
{
    static const char *const sources[] = {
        COMMON_SOURCES,    "common/join.cl",    "isa/ptx.cl",       "isa/sm_80.cl",
        "skinny/coding.h", "skinny/weights.cl", "skinny/skinny.cl", NULL};
    const struct operand *b = &contraction->b;
    if (device->compute_capability < 80)
        return "it needs an NVIDIA GPU of compute capability 8.0 or later";
    const char *refusal = refusal_of(contraction);
    if (refusal)
        return refusal;
    kernel->launch.local_bytes = (int64_t)values[WARPS] * values[ROWS] * values[COLUMNS] * 4;
    if (kernel->launch.local_bytes > device->local_bytes)
        return "the device has too little local memory";
    if (registers_of(contraction, values) > min64(2048 / values[WARPS], 255))
        return "the tile needs too many registers";
    refusal = clg_tile_kernel(kernel, contraction, ceil_div(contraction->m, values[ROWS]),
                              ceil_div(contraction->n, values[COLUMNS]), contraction->k / STEP,
                              MOST_ROWS);
    kernel->launch.group_size = 32 * (int64_t)values[WARPS];
    int64_t resident = clg_resident_groups(device, kernel->launch.group_size,
                                           SPARE_REGISTERS * registers_of(contraction, values),
                                           kernel->launch.local_bytes);
    if (!refusal)
        refusal = clg_join_slices(kernel, device, contraction,
                                  (struct join_tile){values[ROWS], values[COLUMNS], resident});
    if (refusal)
        return refusal;
    kernel->sources = sources;
    clg_define_vectors(kernel, contraction, 1, false);
    define_products(kernel, contraction);
    clg_define(&kernel->launch, "CODING", coding_of(contraction));
    clg_define(&kernel->launch, "STEP_BYTES", bytes_of(b->type, STEP));
    clg_define(&kernel->launch, "CODED_BY_PART",
               has_own_scales(b->type) || (is_coded_by_block(b) && contraction->block % STEP));
    kernel->launch.microseconds = estimate(kernel, device, contraction, values);
    return NULL;
}

const struct solver clg_skinny_solver = {
    .name = "skinny",
    .revision = 1,
    .parameters =
        {
            SPLIT_K_PARAMETER,
            FUSED_PARAMETER,
            [ROWS] = {"rows", COMPILED, VALUES(8, 16, 32)},
            [COLUMNS] = {"columns", COMPILED, VALUES(16, 32, 48, 64, 80, 112)},
            [WARPS] = {"warps", COMPILED, VALUES(2, 4, 8, 12, 16, 32)},
            [DEALS] = {"deals", COMPILED, VALUES(0, 1)},
        },
    .presets = presets,
    .preset_count = COUNT_OF(presets),
    .probe = "matmul m=19 n=72 k=256 trans_b=1",
    .costs = &clg_skinny_costs,
    .solve = clg_solve_product,
    .main_loop = &(const struct main_loop){.configure = configure},
};
