/* Filter gradients on NVIDIA's tensor cores, from a patch of the input that all the taps share. It
 * is for narrow layers, where a tile of the im2col matrix would read its input for few outputs. */
#include "patch_gradient/arguments.h"
#include "solvers/patches.h"

enum { TILE_X = FIRST_OWN_PARAMETER, TILE_Y, ROWS, CHANNELS, WARPS, STAGES };
enum { OCTET = 8, OCTET_BYTES = 16, SLICE_PIXELS = 16 };
enum {
    MOST_SUMS = 112,
    MOST_HELD = 32,
    FRAGMENT_REGISTERS = 32,
    OTHER_REGISTERS = 44
}; /* of a work-item */

static const struct preset presets[] = {
    /* tile_x, tile_y, rows, channels, warps, stages */
    {{16, 4, 64, 32, 12, 4}, SPECIAL},  {{16, 8, 64, 32, 12, 3}, SPECIAL},
    {{14, 7, 64, 32, 12, 3}, SPECIAL},  {{14, 7, 32, 32, 8, 3}, SPECIAL},
    {{14, 14, 32, 32, 8, 3}, SPECIAL},  {{28, 4, 64, 64, 8, 4}, SPECIAL},
    {{28, 7, 32, 32, 16, 3}, SPECIAL},  {{7, 7, 32, 32, 8, 4}, SPECIAL},
    {{8, 8, 32, 16, 8, 4}, SPECIAL},    {{32, 8, 64, 16, 16, 3}, SPECIAL},
    {{32, 16, 32, 16, 16, 3}, SPECIAL}, {{16, 16, 64, 16, 8, 3}, SPECIAL},
    {{256, 1, 64, 16, 8, 2}, SPECIAL},  {{16, 4, 16, 8, 4, 2}, SPECIAL},
};

/* A warp's products. Jobs cover a tile, and `shares` warps have each of them. */
struct job {
    int64_t pairs, blocks, count, shares;
};

struct shape {
    int64_t patch[2];
    int64_t groups, rows, channels; /* of a tile; the last two of each group */
    int64_t slices, columns;        /* of 16 pixels in a step; of a tile's sums */
    int64_t copied_octets, held;    /* in a step; the registers that some of them pass through */
    int64_t local_bytes, registers;
    struct job job;
};

/* In cycles of a compute unit. */
/* clang-format off */
#define EACH_COST(apply) \
    apply(start, 650) apply(product, 1.8) apply(fragment, 1.29) apply(slice, 1.9) \
    apply(octet, 0.27) apply(held_octet, 0.4) apply(step, 560) apply(latency, 930) \
    apply(sum, 0.07) apply(few_warps, 2) apply(contest, 0.42) apply(cache_contest, 0.32)
/* clang-format on */
DEFINE_COSTS(patch_gradient, EACH_COST);

static int64_t fragments_of(struct job job)
{
    return job.pairs + ceil_div(job.blocks, 2);
}

/* Of the ways to keep most of the warps busy, the one that loads and multiplies least. */
static struct job choose_job(const struct shape *shape, int64_t octets, int warps)
{
    const int64_t pairs = ceil_div(octets, 2), blocks = shape->rows / OCTET;
    const int64_t most_sums = min64(MOST_SUMS, 2048 / warps - OTHER_REGISTERS - shape->held);
    struct job best = {0};
    double least = INFINITY;
    for (int64_t down = 1; down <= blocks; down *= 2)
        for (int64_t across = 1; across <= pairs && shape->groups * down * across <= warps;
             across++) {
            struct job job = {.pairs = ceil_div(pairs, across), .blocks = ceil_div(blocks, down)};
            job.count = shape->groups * ceil_div(pairs, job.pairs) * ceil_div(blocks, job.blocks);
            job.shares = min64(warps / job.count, shape->slices);
            /* A compute unit has four schedulers, and each share adds a copy of the sums. */
            double cost =
                (double)(ceil_div(job.count * job.shares, 4) * ceil_div(shape->slices, job.shares) *
                             (job.pairs * job.blocks + fragments_of(job) + 2) +
                         job.shares);
            if (4 * (job.pairs * job.blocks + fragments_of(job)) <=
                    most_sums + FRAGMENT_REGISTERS &&
                4 * job.pairs * job.blocks <= most_sums && cost < least) {
                least = cost;
                best = job;
            }
        }
    return best;
}

static const char *find_shape(struct shape *shape, const struct device *device,
                              const struct contraction *contraction, const int *values)
{
    const struct window *window = &contraction->window;
    const bool has_few_channels = window->channels < OCTET;
    find_patch(shape->patch, window, &values[TILE_X]);
    if (saturating_mul(shape->patch[0], shape->patch[1]) > local_limit(device) / OCTET_BYTES)
        return "the device has too little local memory";
    shape->rows = min64(values[ROWS], contraction->m);
    shape->channels = min64(values[CHANNELS], window->channels);
    shape->groups = min64(min64(values[ROWS] / contraction->m, values[CHANNELS] / window->channels),
                          contraction->batch);
    shape->groups = has_few_channels ? 1 : max64(shape->groups, 1);
    shape->slices = ceil_div((int64_t)values[TILE_X] * values[TILE_Y], SLICE_PIXELS);
    shape->columns = round_up(tap_count(window) * shape->channels, 4);

    const int64_t pixels = shape->patch[0] * shape->patch[1];
    const int64_t tap_octets = ceil_div(shape->channels, OCTET);
    const int64_t row_octets = shape->groups * shape->rows / OCTET;
    shape->held =
        has_few_channels ? ceil_div(pixels, 32 * (int64_t)values[WARPS]) * shape->channels : 0;
    shape->job = choose_job(shape, tap_count(window) * tap_octets, values[WARPS]);
    if (!shape->job.count)
        return "the tile needs too many registers";
    const int64_t items = 32 * shape->job.count * shape->job.shares;
    shape->held = has_few_channels ? ceil_div(pixels, items) * shape->channels : 0;
    if (shape->held > MOST_HELD)
        return "the patch needs too many registers";
    shape->registers = OTHER_REGISTERS + shape->held + 4 * shape->job.pairs * shape->job.blocks;
    shape->copied_octets =
        pixels * shape->groups * tap_octets + SLICE_PIXELS * shape->slices * row_octets;
    int64_t stage = round_up(shape->patch[0], window->stride[0]) * shape->patch[1] *
                        (shape->groups * tap_octets | 1) +
                    SLICE_PIXELS * shape->slices * (row_octets | 1);
    int64_t sums = shape->job.shares * shape->groups * shape->rows * (shape->columns / 4 | 1);
    shape->local_bytes = max64(values[STAGES] * stage, sums) * OCTET_BYTES;
    return shape->local_bytes > local_limit(device) - COMPILERS_LOCAL_BYTES
               ? "the device has too little local memory"
               : NULL;
}

static const char *refusal_of(const struct device *device, const struct contraction *contraction)
{
    const struct window *window = &contraction->window;
    if (device->compute_capability < 80)
        return "it needs an NVIDIA GPU of compute capability 8.0 or later";
    if (!window->on_b || window->rank > 2 || tap_count(window) < 2 || !contraction->k)
        return "it has only the gradients of filters of several taps, over one or two axes";
    if (!multiplies_plain_halves(contraction))
        return "it needs plain inputs of one 16-bit type";
    if (!clg_whole_vectors(contraction, &contraction->a, OCTET))
        return "a group's outputs must be whole aligned vectors of 8";
    if (window->channels >= OCTET && !clg_whole_vectors(contraction, &contraction->b, OCTET))
        return "a group's inputs must be fewer than 8, or whole aligned vectors of 8";
    return NULL;
}

static double estimate(const struct kernel *kernel, const struct device *device,
                       const struct contraction *contraction, const int *values,
                       const struct shape *shape)
{
    const struct costs *cost = clg_costs(device, &clg_patch_gradient_costs);
    const struct job job = shape->job;
    const double warps = (double)(job.count * job.shares), octets = (double)shape->copied_octets;
    double multiplying =
        (double)ceil_div(shape->slices, job.shares) * warps *
        (cost->slice + overlapped((double)(job.pairs * job.blocks) * cost->product,
                                  (double)fragments_of(job) * cost->fragment, cost->contest));
    double working = multiplying + octets * (shape->held ? cost->held_octet : cost->octet);
    double waiting =
        overlapped(cost->step + working * (1 + cost->few_warps / warps),
                   cost->latency / (shape->held ? 1.0 : values[STAGES] - 1), cost->contest);
    double sums = (double)(job.shares * shape->groups * shape->rows * shape->columns) * cost->sum;
    const struct load all = clg_busiest(kernel, contraction, device->compute_units, 1);
    const struct load one =
        clg_busiest(kernel, contraction, device->compute_units * kernel->join_tile.resident, 1);
    double cycles =
        overlapped(all.steps * working + all.tiles * sums,
                   one.steps * waiting + one.tiles * (sums + cost->latency), cost->contest);
    double cached = clg_cache_cycles(kernel, device, contraction, octets * OCTET_BYTES);
    return clg_gpu_microseconds(device, contraction, cost->start,
                                overlapped(cycles, cached, cost->cache_contest));
}

static void define_shape(struct kernel *kernel, const struct contraction *contraction,
                         const struct shape *shape)
{
    struct launch *launch = &kernel->launch;
    define_patch(launch, &contraction->window, shape->patch);
    clg_define_vectors(kernel, contraction, 4, true);
    define_products(kernel, contraction);
    clg_define(launch, "TILE_GROUPS", shape->groups);
    clg_define(launch, "TILE_ROWS", shape->rows);
    clg_define(launch, "TILE_CHANNELS", shape->channels);
    clg_define(launch, "WARP_PAIRS", shape->job.pairs);
    clg_define(launch, "WARP_BLOCKS", shape->job.blocks);
}

static const char *configure(struct kernel *kernel, const struct device *device,
                             const struct contraction *contraction, const int *values)
{
    static const char *const sources[] = {COMMON_SOURCES,
                                          "common/join.cl",
                                          "isa/ptx.cl",
                                          "isa/sm_80.cl",
                                          "patch_gradient/steps.cl",
                                          "patch_gradient/gradient.cl",
                                          NULL};
    const struct window *window = &contraction->window;
    struct shape shape;
    const char *refusal = refusal_of(device, contraction);
    if (!refusal)
        refusal = find_shape(&shape, device, contraction, values);
    if (refusal)
        return refusal;
    if (!is_compact(window, shape.patch) ||
        saturating_mul((values[TILE_Y] + SLICE_PIXELS) * window->output[0] + values[TILE_X],
                       contraction->a.ld) > INT32_MAX)
        return "the rows of a patch are too far apart";

    const int64_t across = ceil_div(window->output[0], values[TILE_X]),
                  down = ceil_div(window->output[1], values[TILE_Y]);
    const struct contraction sets = {.batch = ceil_div(contraction->batch, shape.groups),
                                     .slices = contraction->slices};
    kernel->launch.group_size = 32 * shape.job.count * shape.job.shares;
    kernel->launch.local_bytes = shape.local_bytes;
    const struct join_tile tile = {
        shape.groups * shape.rows, shape.columns,
        clg_resident_groups(device, kernel->launch.group_size,
                            SPARE_REGISTERS * (double)(shape.registers + FRAGMENT_REGISTERS),
                            shape.local_bytes)};
    refusal = clg_tile_kernel(kernel, &sets, ceil_div(contraction->m, shape.rows),
                              ceil_div(window->channels, shape.channels),
                              across * down * window->images, 1);
    if (!refusal)
        refusal = clg_join_slices(kernel, device, contraction, tile);
    if (refusal)
        return refusal;
    const struct rectangle_arguments own = {clg_divisor(across), clg_divisor(down)};
    clg_own_arguments(kernel, "patch_gradient/arguments.h", &own, sizeof own);
    kernel->sources = sources;
    define_shape(kernel, contraction, &shape);
    kernel->launch.microseconds = estimate(kernel, device, contraction, values, &shape);
    return NULL;
}

extern const struct solver clg_mma_solver;

const struct solver clg_patch_gradient_solver = {
    .name = "patch_gradient",
    .revision = 1,
    .parameters =
        {
            SPLIT_K_PARAMETER,
            FUSED_PARAMETER,
            [TILE_X] = {"tile_x", COMPILED, VALUES(7, 8, 14, 16, 28, 32, 256)},
            [TILE_Y] = {"tile_y", COMPILED, VALUES(1, 4, 7, 8, 14, 16)},
            [ROWS] = {"rows", COMPILED, VALUES(16, 32, 64, 128)},
            [CHANNELS] = {"channels", COMPILED, VALUES(8, 16, 32, 64)},
            [WARPS] = {"warps", COMPILED, VALUES(4, 8, 12, 16)},
            [STAGES] = {"stages", COMPILED, VALUES(2, 3, 4)},
        },
    .presets = presets,
    .preset_count = COUNT_OF(presets),
    .trusted_with = &clg_mma_solver,
    .costs = &clg_patch_gradient_costs,
    .solve = clg_solve_product,
    .main_loop = &(const struct main_loop){.configure = configure},
};
