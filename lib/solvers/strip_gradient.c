/* The filter gradient of depthwise convolutions, on GPUs. Work-items read strips of pixels in
 * place, and meet only at the end, so that no barrier keeps loads and products apart. */
#include "solvers/product.h"
#include "strip_gradient/arguments.h"

#include <math.h>

enum { WIDTH = FIRST_OWN_PARAMETER, ROWS, PIXELS, BLOCK, GROUP };
enum { MOST_TAPS_AT_ONCE = 8, LONGEST_STEP = 1 << 16 };
enum { OTHER_REGISTERS = 32, MOST_REGISTERS = 255, UNIT_REGISTERS = 1 << 16 };
enum { LINE_BYTES = 128, WIDEST_ELEMENT_BYTES = 8 };

static const struct preset presets[] = {
    /* width, rows, pixels, block, group */
    {{4, 1, 5, 32, 512}, SPECIAL}, {{4, 1, 7, 32, 512}, SPECIAL}, {{4, 1, 8, 32, 384}, SPECIAL},
    {{4, 1, 4, 64, 512}, SPECIAL}, {{4, 1, 7, 64, 384}, SPECIAL}, {{4, 1, 7, 32, 384}, SPECIAL},
    {{4, 1, 7, 16, 384}, SPECIAL}, {{4, 3, 4, 32, 384}, SPECIAL}, {{4, 3, 4, 64, 384}, SPECIAL},
    {{2, 3, 7, 32, 512}, SPECIAL}, {{2, 1, 7, 32, 512}, SPECIAL}, {{4, 1, 4, 32, 256}, SPECIAL},
    {{4, 1, 7, 32, 256}, SPECIAL}, {{4, 3, 4, 32, 256}, SPECIAL}, {{2, 1, 4, 16, 256}, SPECIAL},
    {{1, 3, 4, 32, 256}, SPECIAL}, {{1, 1, 4, 16, 128}, SPECIAL},
};

/* See cl/strip_gradient/gradient.cl. */
struct shape {
    int64_t taps, tile_rows, shares;
    int64_t loads; /* of a work-item, for a strip */
    int64_t registers, local_bytes;
    bool is_ragged, loads_pairs;
};

static const char *find_shape(struct shape *shape, const struct device *device,
                              const struct contraction *contraction, const int *values)
{
    const struct window *window = &contraction->window;
    const int64_t rows = tap_count(window) / window->filter[0], pixels = values[PIXELS];
    const int64_t vectors = values[BLOCK] / values[WIDTH];
    const int64_t parts = ceil_div(window->filter[0], MOST_TAPS_AT_ONCE);
    const int64_t bytes = (int64_t)values[WIDTH] * type_bytes(sum_type(contraction));
    if (rows % values[ROWS])
        return "the filter's rows are no multiple of a work-item's";
    int64_t jobs = min64(values[GROUP] / (vectors * parts), rows / values[ROWS]);
    if (!jobs)
        return "a work-group cannot hold a row of the filter";
    while (rows / values[ROWS] % jobs)
        jobs--;
    shape->taps = ceil_div(window->filter[0], parts);
    shape->tile_rows = jobs * values[ROWS];
    shape->shares = values[GROUP] / (vectors * parts * jobs);
    shape->is_ragged = window->output[0] % pixels;
    const int64_t reach =
        (pixels - 1) * window->stride[0] + (shape->taps - 1) * window->dilation[0] + 1;
    shape->loads = pixels + values[ROWS] * min64(reach, pixels * shape->taps);
    shape->loads_pairs = device->compute_capability && values[WIDTH] > 1 &&
                         multiplies_plain_halves(contraction) &&
                         has_aligned_channels(&contraction->a, values[WIDTH]) &&
                         has_aligned_channels(&contraction->b, values[WIDTH]);
    const int64_t loaded = shape->loads_pairs ? bytes / 2 : bytes;
    const int64_t needed =
        OTHER_REGISTERS + (values[ROWS] * shape->taps * bytes + shape->loads * loaded) / 4;
    const int64_t available = min64(MOST_REGISTERS, UNIT_REGISTERS / values[GROUP]);
    if (needed > available)
        return "the strip needs too many registers";
    /* Given the room, the assembler holds one strip as floats while it loads the next. */
    shape->registers = min64(needed + shape->loads * bytes / 4, available);
    shape->local_bytes =
        shape->shares * shape->tile_rows * window->filter[0] * (vectors + 1) * bytes;
    const int64_t room = device->compute_capability >= 80
                             ? local_limit(device) - COMPILERS_LOCAL_BYTES
                             : device->local_bytes;
    return shape->local_bytes > room ? "the device has too little local memory" : NULL;
}

/* In instructions of a work-item, in cycles, or as what a compute unit does in a cycle. */
/* clang-format off */
#define EACH_COST(apply) \
    apply(start, 610) apply(product, 0.44) apply(ragged_product, 0.54) apply(load, 5.2) \
    apply(loaded_element, 1.4) apply(strip, 31) apply(total, 8.1) apply(issue_rate, 83) \
    apply(line_rate, 2) apply(issue_contest, 0.31) apply(narrow_block, 1.07) apply(latency, 190) \
    apply(own_work, 2.2) apply(tile_latency, 3700) apply(own_total, 18) apply(raggedness, 0.58) \
    apply(contest, 0.71)
/* clang-format on */
DEFINE_COSTS(strip_gradient, EACH_COST);

static double estimate(const struct kernel *kernel, const struct device *device,
                       const struct contraction *contraction, const int *values,
                       const struct shape *shape)
{
    const struct costs *cost = clg_costs(device, &clg_strip_gradient_costs);
    const double width = values[WIDTH], items = values[GROUP],
                 loads = (double)shape->loads *
                         (has_aligned_channels(&contraction->b, values[WIDTH]) ? 1 : width);
    const double products = (double)shape->taps * values[ROWS] * values[PIXELS] * width;
    const double strip =
        products * (cost->product + (shape->is_ragged ? cost->ragged_product : 0)) +
        loads * cost->load + (double)shape->loads * width * cost->loaded_element + cost->strip;
    const struct load busiest = clg_busiest(kernel, contraction, device->compute_units, 1);
    if (device->is_cpu)
        return clg_kernel_microseconds(device, contraction, busiest.steps * items * strip);
    const int64_t bytes = type_bytes(contraction->b.type), piece = values[BLOCK] * bytes;
    const double lines =
        loads * items * width / values[BLOCK] *
        (double)(ceil_div(piece, LINE_BYTES) + (contraction->b.ld * bytes % piece > 0));
    const double step =
        overlapped(items * strip / cost->issue_rate, lines / cost->line_rate, cost->issue_contest);
    const double totals =
        (double)(shape->tile_rows * contraction->window.filter[0]) * values[BLOCK];
    const double ends = totals * ((double)shape->shares + cost->total) / cost->issue_rate;
    const struct load deepest = clg_busiest(
        kernel, contraction, device->compute_units * kernel->join_tile.resident, cost->raggedness);
    const double waiting =
        deepest.steps * (cost->latency + cost->own_work * strip) +
        deepest.tiles * (cost->tile_latency + ceil(totals / items) * cost->own_total);
    return (piece < 64 ? cost->narrow_block : 1) *
           clg_gpu_microseconds(
               device, contraction, cost->start,
               overlapped(busiest.steps * step + busiest.tiles * ends, waiting, cost->contest));
}

static void define_shape(struct kernel *kernel, const struct contraction *contraction,
                         const struct shape *shape, int width)
{
    const struct window *window = &contraction->window;
    struct launch *launch = &kernel->launch;
    const struct contraction wide = clg_groups_side_by_side(contraction);
    clg_define_vectors(kernel, &wide, 1, true);
    clg_define(launch, "VECTOR_LANES", width);
    clg_define(launch, "A_ALIGNED", has_aligned_channels(&contraction->a, width));
    clg_define(launch, "B_ALIGNED", has_aligned_channels(&contraction->b, width));
    clg_define(launch, "FILTER", window->filter[0]);
    clg_define(launch, "STRIDE", window->stride[0]);
    clg_define(launch, "DILATION", window->dilation[0]);
    clg_define(launch, "TAPS", shape->taps);
    clg_define(launch, "TILE_ROWS", shape->tile_rows);
    clg_define(launch, "LOADED_PAIRS", shape->loads_pairs ? width / 2 : 0);
    clg_define(launch, "RAGGED", shape->is_ragged);
}

static const char *configure(struct kernel *kernel, const struct device *device,
                             const struct contraction *contraction, const int *values)
{
    static const char *const sources[] = {COMMON_SOURCES, "common/join.cl",
                                          "strip_gradient/strip.cl", "strip_gradient/gradient.cl",
                                          NULL};
    const struct window *window = &contraction->window;
    if (!window->on_b || window->channels != 1 || contraction->m != 1 || !contraction->k)
        return "it has only filter gradients with one channel in a group";
    if (contraction->batch % values[WIDTH])
        return "the channels are not whole vectors";
    if (max64(window->stride[0], window->dilation[0]) > LONGEST_STEP)
        return "a strip reaches too far";
    if (max64(contraction->a.ld, contraction->b.ld) > INT32_MAX / WIDEST_ELEMENT_BYTES)
        return "the pixels are too far apart";
    struct shape shape;
    const char *refusal = find_shape(&shape, device, contraction, values);
    if (refusal)
        return refusal;
    const int64_t in_a_row = ceil_div(window->output[0], values[PIXELS]);
    const int64_t strips = contraction->k / window->output[0] * in_a_row;
    const int64_t tile_taps = shape.tile_rows * window->filter[0];
    const struct contraction one = {.batch = 1, .slices = contraction->slices};
    refusal = clg_tile_kernel(kernel, &one, contraction->n / tile_taps,
                              ceil_div(contraction->batch, values[BLOCK]),
                              ceil_div(strips, shape.shares), 1);
    if (!refusal)
        refusal = clg_join_slices(
            kernel, device, contraction,
            (struct join_tile){values[BLOCK], tile_taps,
                               clg_resident_groups(device, values[GROUP], (double)shape.registers,
                                                   shape.local_bytes)});
    if (refusal)
        return refusal;
    const struct gradient_strips own = {clg_divisor(in_a_row), (cl_uint)strips};
    clg_own_arguments(kernel, "strip_gradient/arguments.h", &own, sizeof own);
    kernel->sources = sources;
    kernel->launch.group_size = values[GROUP];
    kernel->launch.local_bytes = shape.local_bytes;
    define_shape(kernel, contraction, &shape, values[WIDTH]);
    kernel->launch.microseconds = estimate(kernel, device, contraction, values, &shape);
    return NULL;
}

const struct solver clg_strip_gradient_solver = {
    .name = "strip_gradient",
    .revision = 1,
    .parameters =
        {
            SPLIT_K_PARAMETER,
            FUSED_PARAMETER,
            [WIDTH] = {"width", COMPILED, VALUES(1, 2, 4)},
            [ROWS] = {"rows", COMPILED, VALUES(1, 3)},
            [PIXELS] = {"pixels", COMPILED, VALUES(4, 5, 7, 8)},
            [BLOCK] = {"block", COMPILED, VALUES(16, 32, 64)},
            [GROUP] = {"group", COMPILED, VALUES(64, 128, 256, 384, 512)},
        },
    .presets = presets,
    .preset_count = COUNT_OF(presets),
    .costs = &clg_strip_gradient_costs,
    .solve = clg_solve_with_window,
    .main_loop = &(const struct main_loop){.configure = configure},
};
