/* The filter gradient of groups with few input channels, on CPUs. A first layer is one such group.
 */
#include "depthwise_gradient/arguments.h"
#include "solvers/product.h"

#include <math.h>

enum { WIDTH = FIRST_OWN_PARAMETER };
enum { MOST_CHANNELS = 8, MOST_TAPS_AT_ONCE = 8, LONGEST_STEP = 1 << 16 };
/* Whole pixels stream best from memory. A run's gradients and inputs stay in the cache. */
enum { WIDEST_TILE = 256, RUN_BYTES = 64 << 10, LONGEST_RUN = 256 };

static const struct preset presets[] = {
    /* width */ {{16}, SPECIAL}, {{8}, SPECIAL}, {{4}, SPECIAL}, {{2}, SPECIAL}, {{1}, SPECIAL}};

static const char *obstacle(const struct device *device, const struct contraction *contraction)
{
    if (!device->is_cpu)
        return "the device is not a CPU";
    if (is_coded(&contraction->a) || is_coded(&contraction->b))
        return "it takes no zero points or expressions of its inputs";
    return NULL;
}

/* Equal parts of a row of the filter. */
static int64_t taps_at_once(const struct window *window)
{
    return ceil_div(window->filter[0], ceil_div(window->filter[0], MOST_TAPS_AT_ONCE));
}

/* In the half cycles of cpu_estimate.c. */
static double estimate(const struct kernel *kernel, const struct device *device,
                       const struct contraction *contraction, const struct run_arguments *runs,
                       int width)
{
    const struct window *window = &contraction->window;
    const double taps = (double)taps_at_once(window), terms = (double)contraction->n;
    const double pieces =
        fmax(1, (double)width * type_bytes(sum_type(contraction)) / device->vector_bytes);
    const double spills = pieces * (taps + 4) > vector_registers(device) ? 2 : 1;
    const bool is_adjacent = contraction->m == 1 && window->channels == 1;
    const double gathered =
        is_adjacent ? pieces : (double)width / (double)gcd(contraction->m, width);
    const double loads =
        window->dilation[0] > 1 ? taps : fmin(taps, (double)window->stride[0] + taps / 8);
    const double for_a_pixel = 0.7 * pieces * spills * (taps + 1.5) + loads * gathered;
    const double for_a_run = terms / taps * (runs->pixels * for_a_pixel + 40 + 7 * taps);
    const double vectors = (double)runs->channels / width;
    const double rounds = (double)ceil_div(kernel->launch.groups, device->compute_units);
    return clg_kernel_microseconds(
        device, contraction,
        rounds * vectors * (kernel->tiling.slice_steps * for_a_run + 12 * terms * width));
}

static void define_geometry(struct kernel *kernel, const struct contraction *contraction, int width)
{
    const struct window *window = &contraction->window;
    struct launch *launch = &kernel->launch;
    clg_define_vectors(kernel, contraction, 1, false);
    clg_define(launch, "VECTOR_LANES", width);
    clg_define(launch, "GROUP_INS", window->channels);
    /* One group has no use for the number, and so shares its kernel with other widths. */
    clg_define(launch, "GROUP_OUTS", contraction->batch > 1 ? contraction->m : INT64_C(1) << 30);
    clg_define(launch, "FILTER", window->filter[0]);
    clg_define(launch, "TAPS", taps_at_once(window));
    clg_define(launch, "STRIDE", window->stride[0]);
    clg_define(launch, "DILATION", window->dilation[0]);
}

static const char *configure(struct kernel *kernel, const struct device *device,
                             const struct contraction *contraction, const int *values)
{
    static const char *const sources[] = {COMMON_SOURCES, "depthwise_gradient/gradient.cl", NULL};
    const struct window *window = &contraction->window;
    if (!window->on_b || !contraction->k || window->channels > MOST_CHANNELS)
        return "it has only filter gradients with up to 8 input channels in a group";
    const int64_t channels = contraction->m * contraction->batch, width = values[WIDTH];
    const int64_t bytes = type_bytes(sum_type(contraction));
    const int64_t most_channels = TOTAL_BYTES / bytes / contraction->n / width * width;
    if (channels % width || channels > INT64_C(1) << 30)
        return "the channels are not whole vectors";
    if (max64(window->stride[0], window->dilation[0]) > LONGEST_STEP)
        return "a run reaches too far";
    if (!most_channels || device->local_bytes < TOTAL_BYTES)
        return "the filter is too large for local memory";
    const int64_t tiles = ceil_div(channels, min64(most_channels, WIDEST_TILE));
    const int64_t in_a_tile = round_up(ceil_div(channels, tiles), width);
    const int64_t in_a_row =
        ceil_div(window->output[0], min64(RUN_BYTES / bytes / in_a_tile, LONGEST_RUN));
    const struct run_arguments runs = {.in_a_row = clg_divisor(in_a_row),
                                       .pixels = (cl_int)ceil_div(window->output[0], in_a_row),
                                       .channels = (cl_int)in_a_tile};
    const struct contraction one = {.batch = 1, .slices = contraction->slices};
    const char *refusal = clg_tile_kernel(kernel, &one, 1, ceil_div(channels, in_a_tile),
                                          contraction->k / window->output[0] * in_a_row, 1);
    if (refusal)
        return refusal;
    clg_own_arguments(kernel, "depthwise_gradient/arguments.h", &runs, sizeof runs);
    kernel->sources = sources;
    kernel->launch.group_size = 1;
    kernel->launch.local_bytes = TOTAL_BYTES;
    define_geometry(kernel, contraction, values[WIDTH]);
    kernel->launch.microseconds = estimate(kernel, device, contraction, &runs, values[WIDTH]);
    return NULL;
}

const struct solver clg_depthwise_gradient_solver = {
    .name = "depthwise_gradient",
    .revision = 1,
    .parameters = {SPLIT_K_PARAMETER, [WIDTH] = {"width", COMPILED, VALUES(1, 2, 4, 8, 16)}},
    .presets = presets,
    .preset_count = COUNT_OF(presets),
    .obstacle = obstacle,
    .solve = clg_solve_with_window,
    .main_loop = &(const struct main_loop){.configure = configure},
};
