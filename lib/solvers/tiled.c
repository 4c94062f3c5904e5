/* Register tiles for any GPU, with or without local memory. */
#include "solvers/matrix_unit.h"
#include "solvers/product.h"

#include <math.h>

enum { TILE_M = FIRST_OWN_PARAMETER, TILE_N, TILE_K, ITEM_M, ITEM_N, BUFFERS, UNROLL, LANES, BAND };

static const struct preset presets[] = {
    /* tile_m, tile_n, tile_k, item_m, item_n, buffers, unroll, lanes, band */
    {{128, 128, 8, 8, 16, 2, 0, 4, 8}, SPECIAL},  {{128, 256, 8, 8, 16, 1, 0, 4, 8}, SPECIAL},
    {{256, 128, 8, 16, 8, 2, 0, 8, 8}, SPECIAL},  {{128, 128, 8, 8, 8, 1, 0, 16, 8}, GENERAL},
    {{128, 128, 16, 8, 8, 1, 0, 16, 8}, SPECIAL}, {{256, 64, 8, 16, 8, 2, 0, 8, 8}, SPECIAL},
    {{128, 64, 8, 16, 8, 2, 0, 8, 8}, SPECIAL},   {{128, 64, 8, 8, 8, 2, 1, 8, 8}, SPECIAL},
    {{128, 64, 16, 8, 8, 2, 0, 8, 8}, SPECIAL},   {{128, 64, 16, 8, 8, 1, 0, 8, 8}, SPECIAL},
    {{64, 128, 16, 8, 8, 2, 0, 8, 8}, GENERAL},   {{64, 64, 16, 8, 4, 2, 1, 8, 8}, SPECIAL},
    {{128, 32, 16, 8, 4, 2, 1, 8, 8}, SPECIAL},   {{32, 128, 16, 4, 8, 2, 1, 2, 8}, GENERAL},
    {{32, 64, 16, 4, 4, 1, 1, 2, 8}, UNIVERSAL},  {{32, 64, 32, 8, 2, 1, 1, 2, 8}, SPECIAL},
    {{32, 32, 16, 4, 4, 2, 1, 8, 8}, SPECIAL},    {{32, 32, 32, 2, 2, 2, 1, 8, 8}, SPECIAL},
    {{32, 16, 32, 2, 2, 2, 1, 2, 8}, SPECIAL},    {{16, 64, 32, 2, 4, 2, 1, 8, 8}, SPECIAL},
    {{16, 64, 32, 4, 4, 2, 1, 2, 8}, UNIVERSAL},  {{16, 16, 16, 2, 2, 1, 1, 8, 8}, GENERAL},
    {{96, 96, 16, 4, 12, 2, 0, 4, 8}, SPECIAL},   {{48, 48, 16, 4, 4, 1, 1, 4, 8}, SPECIAL},
    {{64, 96, 8, 4, 12, 2, 1, 4, 8}, SPECIAL},    {{32, 32, 8, 4, 4, 1, 1, 8, 8}, SPECIAL},
    {{128, 32, 8, 8, 4, 1, 1, 8, 8}, SPECIAL},    {{32, 32, 4, 4, 4, 0, 1, 8, 8}, SPECIAL},
    {{16, 16, 4, 4, 4, 0, 1, 4, 8}, SPECIAL},
};

/* What follows from the parameters. */
struct shape {
    int vector_width, a_width, b_width;
    int items, registers; /* of a work-group; of a work-item, roughly */
    int loaded;           /* the elements that a work-item loads in a step */
    int local_bytes;
};

/* Whether its 16-bit elements are carried as they are stored, and widened a step later. */
static bool is_raw(const struct operand *operand, const int *values)
{
    return (operand->type == CLGEMM_F16 || operand->type == CLGEMM_BF16) && values[BUFFERS] &&
           !is_coded(operand);
}

static int load_width(const struct contraction *contraction, const struct operand *operand,
                      const int *values, const struct shape *shape)
{
    const int lines = values[operand == &contraction->a ? TILE_M : TILE_N];
    if (is_raw(operand, values) && operand->k_major && values[TILE_K] >= 8 &&
        lines * values[TILE_K] >= 8 * shape->items && clg_whole_vectors(contraction, operand, 8))
        return 8;
    int widest =
        operand->k_major ? (int)min64(4, 16 / type_bytes(operand->type)) : shape->vector_width;
    return !operand->ones && clg_whole_vectors(contraction, operand, widest) ? widest : 1;
}

static struct shape shape_of(const struct contraction *contraction, const int *values)
{
    int bytes = type_bytes(sum_type(contraction));
    int lines = values[TILE_M] + values[TILE_N], own_lines = values[ITEM_M] + values[ITEM_N];
    struct shape shape;
    shape.vector_width = (int)min64(16 / bytes, min64(values[ITEM_M], values[ITEM_N]));
    shape.items = values[TILE_M] / values[ITEM_M] * (values[TILE_N] / values[ITEM_N]);
    shape.a_width = load_width(contraction, &contraction->a, values, &shape);
    shape.b_width = load_width(contraction, &contraction->b, values, &shape);
    shape.loaded = values[BUFFERS] ? (int)ceil_div((int64_t)lines * values[TILE_K], shape.items)
                                   : own_lines * values[TILE_K];
    shape.registers =
        (values[ITEM_M] * values[ITEM_N] + 2 * own_lines + shape.loaded) * bytes / 4 + 24;
    shape.local_bytes = values[BUFFERS] * values[TILE_K] * (lines + 2 * shape.vector_width) * bytes;
    return shape;
}

/* Only NVIDIA's work-items are known to hold so many registers without spilling. LLVM for AMD reads
 * all of an unrolled step ahead. */
static bool is_register_hungry(const struct shape *shape, const int *values, int sum_bytes)
{
    int read_ahead = values[UNROLL] * values[TILE_K] * (values[ITEM_M] + values[ITEM_N]);
    return shape->registers > 128 || read_ahead * sum_bytes / 4 > 128;
}

/* Of a work-item in one step, from global memory. */
static double loads_of(const struct shape *shape, const int *values, int tile_side)
{
    int lines = values[TILE_M] + values[TILE_N];
    return (double)shape->loaded * values[tile_side] / lines /
           (tile_side == TILE_M ? shape->a_width : shape->b_width);
}

static double registers_with_loads(const struct shape *shape, const int *values)
{
    return shape->registers +
           1.5 * (loads_of(shape, values, TILE_M) + loads_of(shape, values, TILE_N)) + 8;
}

/* In instructions of a work-item, in cycles, or as factors. */
/* clang-format off */
#define EACH_COST(apply) \
    apply(start, 1100) apply(product, 1.07) apply(wide_product, 2.7) apply(read, 2) \
    apply(large_unrolled, 1.12) apply(loop, 3.2) apply(load, 5.1) apply(gather, 33) \
    apply(element, 1.3) apply(buffer, 18) apply(joining, 1.04) apply(shared_line, 2.4) \
    apply(shared_element, 15) apply(sharing_contest, 0.081) apply(tile, 170) \
    apply(phase_tile, 400) apply(output, 11) apply(single_output, 17) apply(narrow_strip, 0.95) \
    apply(latency, 710) apply(own_work, 0.35) apply(load_latency, 36) apply(widening_latency, 70) \
    apply(tile_latency, 470) apply(own_ends, 0.54) apply(registers, 1.04) apply(raggedness, 1) \
    apply(contest, 0.22) apply(wide_sharing, 2.1) apply(few_warps, 0.034)
/* clang-format on */
DEFINE_COSTS(tiled, EACH_COST);

static double estimate(const struct kernel *kernel, const struct device *device,
                       const struct contraction *contraction, const int *values,
                       const struct shape *shape)
{
    const struct costs *cost = clg_costs(device, &clg_tiled_costs);
    double sums = values[ITEM_M] * values[ITEM_N], own_lines = values[ITEM_M] + values[ITEM_N];
    double loads = loads_of(shape, values, TILE_M) + loads_of(shape, values, TILE_N);
    const struct window *window = &contraction->window;
    double gathers = window->rank ? loads_of(shape, values, window->on_b ? TILE_N : TILE_M) : 0;
    gathers += contraction->b.reversed ? loads_of(shape, values, TILE_N) : 0;
    double per_k =
        sums * (sum_type(contraction) == CLGEMM_F32 ? cost->product : cost->wide_product) +
        own_lines * cost->read / shape->vector_width;
    /* Unrolled, the largest shares run out of registers to read ahead into. */
    per_k = values[UNROLL] ? per_k * (sums > 64 ? cost->large_unrolled : 1) : per_k + cost->loop;
    double issuing = values[TILE_K] * per_k + cost->load * loads + cost->gather * gathers +
                     cost->element * (double)shape->loaded + cost->buffer * (double)values[BUFFERS];
    issuing *= contraction->joined_slices ? cost->joining : 1;
    double sharing = (cost->shared_line * own_lines * values[TILE_K] +
                      cost->shared_element * (double)shape->loaded) *
                     (type_bytes(sum_type(contraction)) > 4 ? cost->wide_sharing : 1);
    double ends = cost->tile + (phase_count(contraction) > 1 ? cost->phase_tile : 0) +
                  sums * (kernel->whole_vectors ? cost->output : cost->single_output) *
                      (1 + (double)cost->narrow_strip / values[LANES]);
    const struct load busiest = clg_busiest(kernel, contraction, device->compute_units, 1);
    double work =
        busiest.steps * overlapped(issuing, sharing, cost->sharing_contest) + busiest.tiles * ends;
    if (device->is_cpu)
        return clg_kernel_microseconds(device, contraction,
                                       shape->items * work / clg_phase_share(contraction));
    if (!device->compute_capability &&
        is_register_hungry(shape, values, type_bytes(sum_type(contraction))))
        work *= 2;

    work *= clg_lane_shortage(device);

    /* Four warps issue at once. Elements that must be widened are waited for as they load. */
    double warps = (double)clg_occupied_lanes(device, shape->items) / 32;
    int64_t resident = clg_resident_groups(device, shape->items,
                                           cost->registers * registers_with_loads(shape, values),
                                           shape->local_bytes);
    work *= ceil(busiest.tiles * warps / 4) / busiest.tiles *
            (1 + cost->few_warps * 8 / (warps * fmin(busiest.tiles, (double)resident)));
    const struct load deepest =
        clg_busiest(kernel, contraction, device->compute_units * resident, cost->raggedness);
    double alone = cost->latency + cost->own_work * issuing +
                   loads * (type_bytes(contraction->b.type) < 4 && !is_raw(&contraction->b, values)
                                ? cost->widening_latency
                                : cost->load_latency);
    double waiting =
        deepest.steps * alone + deepest.tiles * (cost->tile_latency + cost->own_ends * ends);
    return clg_gpu_microseconds(device, contraction, cost->start,
                                overlapped(work, waiting, cost->contest));
}

static const char *configure(struct kernel *kernel, const struct device *device,
                             const struct contraction *contraction, const int *values)
{
    static const char *const sources[][CLG_MAX_SOURCES] = {
        {COMMON_SOURCES, "common/join.cl", "tiled/item.cl", "tiled/global.cl", "tiled/tiled.cl"},
        {COMMON_SOURCES, "common/join.cl", "tiled/item.cl", "tiled/local.cl", "tiled/tiled.cl"},
    };
    if (values[TILE_N] % (values[ITEM_N] * values[LANES]) || values[TILE_M] % values[ITEM_M])
        return "the work-items do not fill the tile";
    struct shape shape = shape_of(contraction, values);
    if (shape.local_bytes > device->local_bytes)
        return "the device has too little local memory";
    if (shape.registers > 255 || shape.registers * shape.items > 65536 || shape.loaded > 64)
        return "the tile needs too many registers";
    kernel->tile = (struct tile_size){values[TILE_M], values[TILE_N], values[TILE_K]};
    const char *refusal =
        clg_tile_kernel(kernel, contraction, ceil_div(contraction->m, values[TILE_M]),
                        ceil_div(contraction->n, values[TILE_N]),
                        ceil_div(contraction->k, values[TILE_K]), values[BAND]);
    if (!refusal)
        refusal = clg_join_slices(
            kernel, device, contraction,
            (struct join_tile){values[TILE_M], values[TILE_N],
                               clg_resident_groups(device, shape.items,
                                                   registers_with_loads(&shape, values),
                                                   shape.local_bytes)});
    if (refusal)
        return refusal;
    kernel->sources = sources[values[BUFFERS] > 0];
    kernel->launch.group_size = shape.items;
    kernel->launch.local_bytes = shape.local_bytes;
    clg_define_vectors(kernel, contraction, shape.vector_width, true);
    clg_define(&kernel->launch, "A_WIDTH", shape.a_width);
    clg_define(&kernel->launch, "B_WIDTH", shape.b_width);
    clg_define(&kernel->launch, "A_RAW", is_raw(&contraction->a, values));
    clg_define(&kernel->launch, "B_RAW", is_raw(&contraction->b, values));
    clg_define(&kernel->launch, "A_IS_F16", contraction->a.type == CLGEMM_F16);
    clg_define(&kernel->launch, "B_IS_F16", contraction->b.type == CLGEMM_F16);
    if (shape.registers > 64)
        clg_ask_for_registers(&kernel->launch, device);
    kernel->launch.microseconds = estimate(kernel, device, contraction, values, &shape);
    return NULL;
}

static bool is_native(const struct device *device, const struct contraction *contraction,
                      const int *values)
{
    const struct shape shape = shape_of(contraction, values);
    return is_register_hungry(&shape, values, type_bytes(sum_type(contraction))) ==
           (device->compute_capability > 0);
}

const struct solver clg_tiled_solver =
    {
        .name = "tiled",
        .revision = 1,
        .parameters =
            {
                SPLIT_K_PARAMETER,
                FUSED_PARAMETER,
                [TILE_M] = {"tile_m", COMPILED, VALUES(16, 32, 48, 64, 96, 128, 160, 256)},
                [TILE_N] = {"tile_n", COMPILED, VALUES(16, 32, 48, 64, 80, 96, 128, 256)},
                [TILE_K] = {"tile_k", COMPILED, VALUES(4, 8, 16, 32)},
                [ITEM_M] = {"item_m", COMPILED, VALUES(2, 4, 8, 16)},
                [ITEM_N] = {"item_n", COMPILED, VALUES(2, 4, 8, 12, 16)},
                [BUFFERS] = {"buffers", COMPILED, VALUES(0, 1, 2)},
                [UNROLL] = {"unroll", COMPILED, VALUES(0, 1)},
                [LANES] = {"lanes", COMPILED, VALUES(2, 4, 8, 16)},
                [BAND] = {"band", RUN_TIME, VALUES(1, 4, 8, 16)},
            },
        .presets = presets,
        .preset_count = COUNT_OF(presets),
        .is_native = is_native,
        .costs = &clg_tiled_costs,
        .solve = clg_solve_product,
        .main_loop = &(const struct main_loop){.configure = configure},
};
