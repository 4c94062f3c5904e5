/* Convolutions with few channels in a group, on CPUs and GPUs. A first layer is one such group. */
#include "depthwise/arguments.h"
#include "solvers/product.h"

#include <math.h>

enum { WIDTH = FIRST_OWN_PARAMETER, PIXELS, BLOCK, GROUP, ROUNDS };
enum { TAPS_IN_A_PART = 6, MOST_STAGED_VALUES = 4096 };
enum { MOST_CHANNELS = 16, MOST_TAPS_IN_A_ROW = 16, MOST_REACH = 64, MOST_LOCAL_BYTES = 64 << 10 };

static const struct preset presets[] = {
    /* width, pixels, block, group, rounds */
    {{4, 4, 32, 128, 2}, SPECIAL},    {{8, 2, 32, 128, 2}, SPECIAL},
    {{8, 4, 32, 128, 1}, SPECIAL},    {{4, 7, 64, 256, 1}, SPECIAL},
    {{4, 14, 32, 64, 1}, SPECIAL},    {{8, 4, 64, 128, 2}, SPECIAL},
    {{4, 7, 32, 128, 1}, SPECIAL},    {{4, 2, 32, 256, 4}, SPECIAL},
    {{2, 4, 32, 128, 2}, SPECIAL},    {{1, 4, 32, 128, 2}, SPECIAL},
    {{16, 7, 128, 1, 64}, SPECIAL},   {{8, 7, 128, 1, 64}, SPECIAL},
    {{8, 8, 64, 1, 256}, SPECIAL},    {{16, 8, 64, 1, 256}, SPECIAL},
    {{4, 7, 32, 1, 64}, SPECIAL},     {{1, 4, 16, 1, 64}, SPECIAL},
    {{16, 4, 128, 1, 1024}, SPECIAL}, {{16, 2, 128, 1, 1024}, SPECIAL},
    {{8, 7, 256, 1, 1024}, SPECIAL},  {{16, 14, 64, 1, 64}, SPECIAL},
};

static int64_t reach_of(const struct window *window, int pixels, int64_t taps)
{
    return (pixels - 1) * window->stride[0] + (taps - 1) * window->dilation[0] + 1;
}

static bool is_within_reach(const struct window *window, int pixels, int64_t taps)
{
    return taps <= MOST_TAPS_IN_A_ROW && reach_of(window, pixels, taps) <= MOST_REACH;
}

/* Of a row of the filter: all, unless a CPU cuts it into parts. */
static int64_t taps_at_once(const struct device *device, const struct window *window, int pixels)
{
    if (!device->is_cpu || is_within_reach(window, pixels, window->filter[0]))
        return window->filter[0];
    int64_t taps = min64(window->filter[0], TAPS_IN_A_PART);
    while (taps > 1 && !is_within_reach(window, pixels, taps))
        taps--;
    return taps;
}

/* See cl/depthwise/staged.cl. */
static bool stages_input(const struct device *device, const struct contraction *contraction,
                         const int *values)
{
    const struct window *window = &contraction->window;
    const int64_t taps = window->filter[0];
    const bool has_whole_vectors =
        values[WIDTH] > 1 && (contraction->n | window->channels) % values[WIDTH] == 0;
    return device->is_cpu && !device->is_llvmpipe && values[GROUP] == 1 &&
           (contraction->batch == 1 || has_whole_vectors) && phase_count(contraction) == 1 &&
           is_within_reach(window, values[PIXELS], taps) &&
           contraction->k / taps * reach_of(window, values[PIXELS], taps) <= MOST_STAGED_VALUES;
}

/* In instructions of a work-item, in cycles, or as instructions in a cycle. */
/* clang-format off */
#define EACH_COST(apply) \
    apply(start, 2100) apply(load, 3.1) apply(loaded_element, 0.41) apply(tap, 2) \
    apply(output, 20) apply(strip, 63) apply(filter_element, 16) apply(issue_rate, 52) \
    apply(tile_latency, 4200) apply(latency, 220) apply(own_work, 1.4) apply(wide_vector, 1.9) \
    apply(reversed, 1.19) apply(split_lines, 0.99) apply(strided, 2) apply(contest, 0.31) \
    apply(adjacent_channels, 1.15)
/* clang-format on */
DEFINE_COSTS(depthwise, EACH_COST);

/* A work-group's strips, a strip's vectors, and a filter's rows or their parts. Each of those has
 * so many taps and loads. */
struct counts {
    double strips, vectors, rows, taps, loads;
};

static double cycles_on_cpu(const struct device *device, const struct contraction *contraction,
                            const int *values, struct counts count)
{
    enum { ADDRESS_REGISTERS = 12 };
    const double pixels = values[PIXELS], width = values[WIDTH], products = pixels * count.taps;
    const double pieces = fmax(1, width * type_bytes(sum_type(contraction)) / device->vector_bytes);
    /* Only the sums must stay in registers, with a few to work in. */
    const double spills = pieces * (pixels + 3) > vector_registers(device) ? 2 : 1;
    double per_row = products + (count.loads + count.taps) / 2;
    double per_output = 6, per_strip = 0, slow = 1;
    if (stages_input(device, contraction, values)) {
        per_row = 0.75 * products + count.taps;
        per_output = 2;
        per_strip = 150 + 6 * count.rows * count.loads / width;
        per_strip *= fmax(count.vectors * width / (double)contraction->n, 1); /* for each group */
    } else {
        slow *= pixels > ADDRESS_REGISTERS ? 1.2 : 1;
        /* Short pieces of each pixel come slowly from memory. */
        if (contraction->n * contraction->batch > values[BLOCK])
            slow *= 1 + 24.0 / values[BLOCK] / type_bytes(contraction->a.type);
    }
    per_strip +=
        count.vectors * (count.rows * (pieces * spills * per_row + 6) + per_output * pixels);
    /* A phase has few taps for each output, whose place takes divisions to find. */
    slow *= (values[GROUP] > 1 ? 4 : 1) * (phase_count(contraction) > 1 ? 2 : 1);
    const bool shares_vectors = contraction->b.in_panels && contraction->n % values[WIDTH] == 0;
    const double sharing = (double)contraction->k * count.vectors * (shares_vectors ? 1 : width);
    return slow * (count.strips * per_strip + 3 * sharing + 500);
}

static double estimate(const struct kernel *kernel, const struct device *device,
                       const struct contraction *contraction, const int *values, double strips)
{
    const struct window *window = &contraction->window;
    const int64_t at_once = taps_at_once(device, window, values[PIXELS]);
    double taps = (double)at_once, width = values[WIDTH], pixels = values[PIXELS];
    bool adjacent = contraction->n == 1 && window->channels == 1;
    double loads = fmin((double)reach_of(window, values[PIXELS], at_once), pixels * taps) *
                   (adjacent ? 1 : width / (double)gcd(contraction->n, values[WIDTH]));
    const int64_t channels = contraction->n * contraction->batch;
    double rows = (double)contraction->k / taps,
           vectors = ceil(fmin(values[BLOCK], (double)channels) / width);
    double groups = (double)ceil_div(kernel->launch.groups, device->compute_units);
    if (device->is_cpu) {
        /* Each core has a share of the last block, which may be short. */
        const double blocks = (double)ceil_div(channels, values[BLOCK]);
        const struct counts count = {strips, (double)channels / width / blocks, rows, taps, loads};
        groups += device->compute_units > 4 ? 0.5 : 0; /* among so many, some end late */
        return clg_kernel_microseconds(device, contraction,
                                       groups * cycles_on_cpu(device, contraction, values, count));
    }
    double sharing = (double)contraction->k * vectors * width;
    const struct costs *cost = clg_costs(device, &clg_depthwise_costs);
    double per_vector =
        rows * (pixels * taps * width + loads * (cost->load + width * cost->loaded_element) +
                cost->tap * taps) +
        cost->output * pixels + cost->strip;
    per_vector *= width * type_bytes(contraction->a.type) > 16 ? cost->wide_vector : 1;
    per_vector *= contraction->a.ld * type_bytes(contraction->a.type) % 128 ? cost->split_lines : 1;
    per_vector *= window->stride[0] > 1 ? cost->strided : 1;
    sharing *= cost->filter_element * (contraction->b.reversed ? cost->reversed : 1);
    double idle = (double)round_up(values[GROUP], 32) / values[GROUP];
    double working = groups * idle * (strips * vectors * per_vector + sharing) / cost->issue_rate;
    int64_t resident = clg_resident_groups(device, values[GROUP], 40 + (pixels + taps) * width,
                                           kernel->launch.local_bytes);
    double waiting = ceil(groups / (double)resident) *
                     (cost->tile_latency +
                      values[ROUNDS] * (rows * cost->latency + cost->own_work * per_vector));
    /* With one channel in a group, it is slower than its counts say, even where memory limits. */
    double excess = adjacent && window->rank <= 2 ? cost->adjacent_channels : 1;
    return excess * clg_gpu_microseconds(device, contraction, cost->start,
                                         overlapped(working, waiting, cost->contest));
}

static void define_geometry(struct kernel *kernel, const struct device *device,
                            const struct contraction *contraction, const int *values)
{
    const struct window *window = &contraction->window;
    const int width = values[WIDTH];
    const int64_t taps = taps_at_once(device, window, values[PIXELS]);
    const struct contraction wide = clg_groups_side_by_side(contraction);
    clg_define_vectors(kernel, &wide, width, true);
    clg_define(&kernel->launch, "VECTOR_LANES", width);
    clg_define(&kernel->launch, "ALIGNED_INPUT",
               width * type_bytes(wide.a.type) <= 16 && clg_whole_vectors(&wide, &wide.a, width));
    clg_define(&kernel->launch, "GROUP_INS", window->channels);
    clg_define(&kernel->launch, "GROUP_OUTS", group_outputs(contraction));
    clg_define(&kernel->launch, "FILTER", taps);
    clg_define(&kernel->launch, "EARLIER_PARTS", (window->filter[0] - 1) / taps);
    clg_define(&kernel->launch, "LAST_TAPS", (window->filter[0] - 1) % taps + 1);
    clg_define(&kernel->launch, "STRIDE", window->stride[0]);
    clg_define(&kernel->launch, "DILATION", window->dilation[0]);
    clg_define(&kernel->launch, "TERM_COUNT", contraction->k);
    clg_define(&kernel->launch, "STAGES_INPUT", stages_input(device, contraction, values));
    /* A GPU's warp would mostly run both versions of a row. */
    clg_define(&kernel->launch, "SPECIALISES", device->is_cpu);
}

#define SOURCES(inputs)                                                                            \
    {                                                                                              \
        COMMON_SOURCES, "depthwise/strip.cl", inputs, "depthwise/filters.cl",                      \
            "depthwise/depthwise.cl", NULL                                                         \
    }

static const char *configure(struct kernel *kernel, const struct device *device,
                             const struct contraction *contraction, const int *values)
{
    static const char *const in_place[] = SOURCES("depthwise/in_place.cl");
    static const char *const staged[] = SOURCES("depthwise/staged.cl");
    const struct window *window = &contraction->window;
    int64_t channels = contraction->n * contraction->batch;
    if (!window->rank || window->on_b || !contraction->k)
        return "it has only forward convolutions and data gradients";
    if (phase_count(contraction) > 1 && !device->is_cpu)
        return "only a CPU has its strided data gradients";
    if (window->channels > MOST_CHANNELS || channels > INT64_C(1) << 30)
        return "a group has too many channels";
    if (!is_within_reach(window, values[PIXELS], taps_at_once(device, window, values[PIXELS])))
        return "a strip reaches too far";
    if (saturating_mul(window->input_pitch[1], type_bytes(contraction->a.type)) > INT32_MAX)
        return "a row of the input is too long";
    if (channels % values[WIDTH] || values[WIDTH] > values[BLOCK])
        return "the channels are not whole vectors";
    kernel->launch.local_bytes = contraction->k * values[BLOCK] * type_bytes(sum_type(contraction));
    if (kernel->launch.local_bytes > min64(device->local_bytes, MOST_LOCAL_BYTES))
        return "the device has too little local memory";
    int64_t in_a_row = ceil_div(window->output[0], values[PIXELS]);
    int64_t strips = contraction->m / window->output[0] * in_a_row;
    int64_t at_once = max64(values[GROUP] / (values[BLOCK] / values[WIDTH]), 1);
    int64_t tiles_m = max64(ceil_div(strips, at_once * values[ROUNDS]), 1);
    if (device->is_cpu) /* so that the cores end together */
        tiles_m = round_up(tiles_m, device->compute_units);
    int64_t in_a_tile = max64(round_up(ceil_div(strips, tiles_m), at_once), 1);
    const struct contraction whole = {.batch = 1, .slices = 1};
    const char *refusal = clg_tile_kernel(
        kernel, &whole, ceil_div(strips, in_a_tile),
        saturating_mul(ceil_div(channels, values[BLOCK]), phase_count(contraction)), 0, 1);
    if (refusal)
        return refusal;
    const struct strip_arguments own = {clg_divisor(in_a_row), (cl_int)strips, (cl_int)in_a_tile};
    clg_own_arguments(kernel, "depthwise/arguments.h", &own, sizeof own);
    kernel->sources = stages_input(device, contraction, values) ? staged : in_place;
    kernel->launch.group_size = values[GROUP];
    define_geometry(kernel, device, contraction, values);
    kernel->launch.microseconds = estimate(kernel, device, contraction, values, (double)in_a_tile);
    return NULL;
}

const struct solver clg_depthwise_solver = {
    .name = "depthwise",
    .revision = 1,
    .parameters =
        {
            FUSED_PARAMETER,
            [WIDTH] = {"width", COMPILED, VALUES(1, 2, 4, 8, 16)},
            [PIXELS] = {"pixels", COMPILED, VALUES(1, 2, 4, 6, 7, 8, 12, 14)},
            [BLOCK] = {"block", COMPILED, VALUES(16, 32, 64, 128, 256)},
            [GROUP] = {"group", COMPILED, VALUES(1, 32, 64, 128, 256)},
            [ROUNDS] = {"rounds", RUN_TIME, VALUES(1, 2, 4, 8, 16, 64, 256, 1024)},
        },
    .presets = presets,
    .preset_count = COUNT_OF(presets),
    .costs = &clg_depthwise_costs,
    .solve = clg_solve_with_window,
    .main_loop = &(const struct main_loop){.configure = configure},
};
