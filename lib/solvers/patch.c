/* First layers and narrow groups on NVIDIA's tensor cores, in one launch. */
#include "patch/arguments.h"
#include "solvers/patches.h"

#include <math.h>

enum { TILE_X = FIRST_OWN_PARAMETER, TILE_Y, COLUMNS, WARPS, GROUPS, BUFFERS };
enum { WARP_COLUMNS = 32, BLOCK_COLUMNS = 8, QUAD_BYTES = 8 };
enum { MOST_FILTER_REGISTERS = 162, MOST_HELD = 36 }; /* of a work-item */

static const struct preset presets[] = {
    /* tile_x, tile_y, columns, warps, groups for each compute unit, buffers */
    {{16, 16, 64, 4, 3, 2}, SPECIAL}, {{28, 8, 64, 4, 3, 2}, SPECIAL},
    {{28, 7, 64, 8, 2, 2}, SPECIAL},  {{28, 7, 32, 4, 4, 2}, SPECIAL},
    {{28, 4, 64, 4, 4, 2}, SPECIAL},  {{14, 7, 64, 8, 1, 2}, SPECIAL},
    {{32, 8, 32, 4, 6, 2}, SPECIAL},  {{14, 14, 32, 4, 3, 2}, SPECIAL},
    {{14, 4, 64, 8, 2, 2}, SPECIAL},  {{28, 2, 128, 8, 2, 2}, SPECIAL},
    {{14, 7, 32, 4, 6, 2}, SPECIAL},  {{28, 7, 32, 8, 1, 1}, SPECIAL},
    {{14, 14, 64, 4, 4, 1}, SPECIAL}, {{64, 1, 64, 4, 4, 1}, SPECIAL},
    {{32, 8, 8, 8, 2, 2}, SPECIAL},   {{16, 8, 8, 4, 3, 2}, SPECIAL},
    {{8, 8, 32, 4, 4, 1}, SPECIAL},
};

struct shape {
    int64_t patch[2], tile_groups, steps;
    int64_t blocks;      /* of a warp's columns */
    int64_t pixel_pitch; /* in quads */
    int64_t held;        /* the registers that the next patch passes through */
    int64_t local_bytes, registers;
    bool copies_vectors;
};

static struct shape shape_of(const struct contraction *contraction, const int *values)
{
    const struct window *window = &contraction->window;
    struct shape shape;
    find_patch(shape.patch, window, &values[TILE_X]);
    shape.blocks = min64(values[COLUMNS], WARP_COLUMNS) / BLOCK_COLUMNS;
    int64_t tap_quads = ceil_div(window->channels, 4);
    shape.tile_groups = contraction->batch > 1 ? values[COLUMNS] / contraction->n : 1;
    shape.steps = ceil_div(tap_count(window) * tap_quads, 4);
    /* So that what adjacent pixels have of one group lies in adjacent banks. */
    shape.pixel_pitch = shape.tile_groups * tap_quads;
    shape.pixel_pitch += shape.pixel_pitch % 8 ? 0 : min64(round_up(tap_quads, 2), 4);
    const int64_t pixels = min64(saturating_mul(shape.patch[0], shape.patch[1]), INT32_MAX);
    shape.local_bytes = saturating_add(
        saturating_mul(round_up(pixels, 2), values[BUFFERS] * shape.pixel_pitch * QUAD_BYTES),
        values[COLUMNS] * (shape.steps | 1) * 4 * QUAD_BYTES);
    shape.copies_vectors = clg_whole_vectors(contraction, &contraction->a, 8);
    shape.held =
        shape.copies_vectors || values[BUFFERS] == 1
            ? 0
            : ceil_div(pixels * shape.tile_groups * tap_quads, 32 * (int64_t)values[WARPS]) *
                  min64(window->channels, 4);
    shape.registers = (2 * shape.blocks + 1) * shape.steps + shape.held + 52;
    return shape;
}

static const char *refusal_of(const struct contraction *contraction, int columns)
{
    const struct window *window = &contraction->window;
    if (!window->rank || window->rank > 2 || window->on_b || phase_count(contraction) > 1 ||
        !contraction->k)
        return "it has only forward convolutions and data gradients at stride 1, over one or two "
               "axes";
    if (!multiplies_plain_halves(contraction))
        return "it needs plain inputs of one 16-bit type";
    const int64_t step_registers = 2 * min64(columns, WARP_COLUMNS) / BLOCK_COLUMNS + 1;
    if (tap_count(window) * ceil_div(window->channels, 4) >
        4 * (MOST_FILTER_REGISTERS / step_registers))
        return "a filter does not fit the registers";
    if (contraction->batch > 1 && (contraction->n % 8 || WARP_COLUMNS % contraction->n))
        return "groups must have 8, 16 or 32 outputs";
    if (contraction->batch > 1 && contraction->n > columns)
        return "a group has more outputs than columns";
    return contraction->n * contraction->batch > INT64_C(1) << 30 ? "there are too many channels"
                                                                  : NULL;
}

/* In cycles of a compute unit. */
/* clang-format off */
#define EACH_COST(apply) \
    apply(start, 2200) apply(step, 9.4) apply(gather, 6.1) apply(fragment, 18) \
    apply(single_outputs, 1.9) apply(vector_quad, 0.28) apply(quad, 0.44) apply(filter_quad, 4.9) \
    apply(tile_latency, 1500) apply(latency, 1700) apply(own_work, 1.08) apply(contest, 0.21) \
    apply(hiding, 0.19) apply(shared_lines, 1.02) apply(shared_sectors, 1.06)
/* clang-format on */
DEFINE_COSTS(patch, EACH_COST);

static double estimate(const struct kernel *kernel, const struct device *device,
                       const struct contraction *contraction, const int *values,
                       const struct shape *shape, double patches)
{
    const struct costs *cost = clg_costs(device, &clg_patch_costs);
    double fragments = (double)ceil_div((int64_t)values[TILE_X] * values[TILE_Y], 16) *
                       (double)ceil_div(values[COLUMNS], WARP_COLUMNS);
    double gathers = (double)ceil_div(shape->tile_groups, ceil_div(values[COLUMNS], WARP_COLUMNS));
    double multiplying =
        fragments * ((double)shape->steps *
                         fmax(cost->step * (double)shape->blocks / 4, cost->gather * gathers) +
                     cost->fragment * (kernel->whole_vectors ? 1 : cost->single_outputs));
    double loading = (double)(shape->patch[0] * shape->patch[1] * shape->pixel_pitch) *
                     (shape->copies_vectors ? cost->vector_quad : cost->quad);
    double filters = values[COLUMNS] * (double)shape->steps * cost->filter_quad;
    double groups = (double)ceil_div(kernel->launch.groups, device->compute_units);
    int64_t resident = clg_resident_groups(device, kernel->launch.group_size,
                                           (double)shape->registers, shape->local_bytes);
    double working = loading + cost->own_work * multiplying * fmax(1, 8.0 / values[WARPS]);
    double later = values[BUFFERS] > 1 ? overlapped(working, cost->latency, cost->hiding)
                                       : working + cost->latency;
    double alone = cost->tile_latency + filters + working + (patches - 1) * later;
    /* Work-groups that divide a pixel's outputs may share its lines in the cache. */
    const int64_t piece = values[COLUMNS] * (int64_t)type_bytes(contraction->out.type);
    const int64_t whole = contraction->n * contraction->batch * type_bytes(contraction->out.type);
    double sharing = piece < whole && (piece | whole) % CACHE_LINE_BYTES ? cost->shared_lines : 1;
    sharing *= piece < whole && (piece | whole) % SECTOR_BYTES ? cost->shared_sectors : 1;
    return sharing *
           clg_gpu_microseconds(device, contraction, cost->start,
                                overlapped(groups * (filters + patches * (loading + multiplying)),
                                           ceil(groups / (double)resident) * alone, cost->contest));
}

static void define_shape(struct kernel *kernel, const struct contraction *contraction,
                         const struct shape *shape)
{
    const struct window *window = &contraction->window;
    define_patch(&kernel->launch, window, shape->patch);
    const struct contraction wide = clg_groups_side_by_side(contraction);
    clg_define_vectors(kernel, &wide, 2 * (int)shape->blocks, true);
    define_products(kernel, contraction);
    clg_define(&kernel->launch, "CHANNELS", window->channels);
    clg_define(&kernel->launch, "GROUP_OUTS", group_outputs(contraction));
    clg_define(&kernel->launch, "TILE_GROUPS", shape->tile_groups);
    clg_define(&kernel->launch, "PIXEL_PITCH", shape->pixel_pitch);
    clg_define(&kernel->launch, "COPIES_VECTORS", shape->copies_vectors);
}

static const char *configure(struct kernel *kernel, const struct device *device,
                             const struct contraction *contraction, const int *values)
{
    static const char *const sources[] = {COMMON_SOURCES, "isa/ptx.cl", "isa/sm_80.cl",
                                          "patch/patch.cl", NULL};
    const struct window *window = &contraction->window;
    if (device->compute_capability < 80)
        return "it needs an NVIDIA GPU of compute capability 8.0 or later";
    const char *refusal = refusal_of(contraction, values[COLUMNS]);
    if (refusal)
        return refusal;
    const struct shape shape = shape_of(contraction, values);
    if (values[WARPS] * WARP_COLUMNS < values[COLUMNS] || values[WARPS] * shape.registers > 2048)
        return "the warps cannot hold the filters";
    if (shape.held > MOST_HELD)
        return "the next patch needs too many registers";
    if (shape.local_bytes > local_limit(device))
        return "the device has too little local memory";
    if (!is_compact(window, shape.patch))
        return "the rows of a patch are too far apart";

    int64_t across = ceil_div(window->output[0], values[TILE_X]),
            down = ceil_div(window->output[1], values[TILE_Y]);
    int64_t count = across * down * window->images,
            tiles_n = ceil_div(contraction->n * contraction->batch, values[COLUMNS]);
    int64_t in_a_tile = max64(
        ceil_div(count,
                 max64(values[GROUPS] * (int64_t)device->compute_units / max64(tiles_n, 1), 1)),
        1);
    const struct contraction whole = {.batch = 1, .slices = 1};
    refusal = clg_tile_kernel(kernel, &whole, ceil_div(count, in_a_tile), tiles_n, 0, 1);
    if (refusal)
        return refusal;
    const struct patch_arguments own = {clg_divisor(across), clg_divisor(down), (cl_int)count,
                                        (cl_int)in_a_tile};
    clg_own_arguments(kernel, "patch/arguments.h", &own, sizeof own);
    kernel->sources = sources;
    kernel->launch.local_bytes = shape.local_bytes;
    kernel->launch.group_size = 32 * (int64_t)values[WARPS];
    define_shape(kernel, contraction, &shape);
    kernel->launch.microseconds =
        estimate(kernel, device, contraction, values, &shape, (double)in_a_tile);
    return NULL;
}

extern const struct solver clg_mma_solver;

const struct solver clg_patch_solver =
    {
        .name = "patch",
        .revision = 1,
        .parameters =
            {
                FUSED_PARAMETER,
                [TILE_X] = {"tile_x", COMPILED, VALUES(7, 8, 14, 16, 28, 32, 56, 64, 256)},
                [TILE_Y] = {"tile_y", COMPILED, VALUES(1, 2, 4, 7, 8, 14, 16)},
                [COLUMNS] = {"columns", COMPILED, VALUES(8, 32, 64, 128)},
                [WARPS] = {"warps", COMPILED, VALUES(2, 4, 8, 16)},
                [GROUPS] = {"groups", RUN_TIME, VALUES(1, 2, 3, 4, 6, 8, 16)},
                [BUFFERS] = {"buffers", COMPILED, VALUES(1, 2), .is_optional = true},
            },
        .presets = presets,
        .preset_count = COUNT_OF(presets),
        .trusted_with = &clg_mma_solver,
        .costs = &clg_patch_costs,
        .solve = clg_solve_product,
        .main_loop = &(const struct main_loop){.configure = configure},
};
