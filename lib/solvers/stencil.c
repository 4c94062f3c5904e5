/* Convolutions with one channel in each group, and their data gradients. A work-group brings a
 * patch of pixels into local memory, so that all its loads are in flight at once. */
#include "solvers/stencil.h"

#include "stencil/arguments.h"

enum {
    LONGEST_FILTER = 32,
    MOST_REACH = 48,
    MOST_IN_FLIGHT = 24,
    MOST_ITEM_SUMS = 128,
    MOST_UNROLLED_TAPS = 49
};

static const struct preset presets[] = {
    /* width, rows, pixels, block, group, patch */
    {{4, 2, 4, 32, 256, 320}, SPECIAL}, {{4, 2, 4, 32, 128, 192}, SPECIAL},
    {{4, 2, 2, 32, 128, 128}, SPECIAL}, {{4, 2, 2, 64, 256, 160}, SPECIAL},
    {{4, 1, 4, 32, 256, 192}, SPECIAL}, {{4, 1, 4, 32, 128, 128}, SPECIAL},
    {{4, 1, 8, 32, 128, 192}, SPECIAL}, {{4, 1, 2, 32, 256, 192}, SPECIAL},
    {{4, 1, 2, 64, 256, 96}, SPECIAL},  {{4, 1, 4, 16, 256, 320}, SPECIAL},
    {{2, 2, 4, 16, 256, 320}, SPECIAL}, {{1, 2, 4, 16, 256, 256}, SPECIAL},
    {{16, 1, 8, 16, 1, 320}, SPECIAL},  {{8, 1, 8, 16, 1, 320}, SPECIAL},
    {{16, 2, 4, 16, 1, 320}, SPECIAL},  {{8, 2, 4, 16, 1, 320}, SPECIAL},
    {{4, 2, 4, 16, 1, 320}, SPECIAL},   {{1, 2, 4, 16, 1, 320}, SPECIAL},
    {{1, 1, 2, 16, 128, 96}, SPECIAL},  {{1, 2, 2, 16, 128, 96}, SPECIAL},
    {{8, 1, 8, 32, 1, 512}, SPECIAL},   {{16, 1, 8, 32, 1, 512}, SPECIAL},
};

/* A data gradient without phases: its window has the forward convolution's steps. */
static void restate_backward(struct contraction *contraction)
{
    const struct phases phases = contraction->phases;
    struct window *window = &contraction->window;
    contraction->m = window->images;
    for (int axis = 0; axis < CLGEMM_MAX_RANK; axis++) {
        contraction->m *= window->output[axis] = phases.size[axis];
        window->filter[axis] = phases.filter[axis];
        window->stride[axis] = phases.stride[axis];
        window->dilation[axis] = phases.dilation[axis];
        window->padding[axis] = phases.padding[axis];
    }
    contraction->k = contraction->b.ld = contraction->b.batch_stride[0] = tap_count(window);
    contraction->phases = (struct phases){0};
}

/* The most pixels of a tile, in whole `unit`s, whose patch has no more than `room`. */
static int64_t side_within(const struct window *window, bool is_backward, int axis, int64_t room,
                           int64_t unit)
{
    int64_t stride = window->stride[axis], spare = room - reach_of(window, is_backward, axis, 1);
    return spare < 0 ? 0 : (is_backward ? (spare + 1) * stride : spare / stride + 1) / unit * unit;
}

/* Of the tiles that fit, takes those that cover an image with the fewest rounds of work. */
static bool choose_tiles(struct shape *shape, const struct window *window, const int *values)
{
    const bool backward = shape->is_backward;
    const int64_t units[2] = {values[PIXELS], values[ROWS]};
    const int64_t at_once = max64(values[GROUP] / (values[BLOCK] / values[WIDTH]), 1);
    int64_t size[2], least = INT64_MAX;
    for (int axis = 0; axis < 2; axis++)
        size[axis] =
            window->output[axis] + (backward ? window->padding[axis] % window->stride[axis] : 0);
    for (int64_t width = units[0]; width < size[0] + units[0]; width += units[0]) {
        int64_t reach = reach_of(window, backward, 0, width);
        int64_t rows = side_within(window, backward, 1, values[PATCH] / reach, units[1]);
        if (!rows)
            break;
        int64_t across = ceil_div(size[0], width), down = ceil_div(size[1], rows);
        rows = round_up(ceil_div(size[1], down), units[1]);
        int64_t rounds = ceil_div(rows / units[1] * width / units[0], at_once);
        int64_t work = saturating_mul(across * down, 4 * (int64_t)values[PATCH] +
                                                         rounds * at_once * units[0] * units[1]) +
                       reach * reach_of(window, backward, 1, rows);
        if (work >= least)
            continue;
        least = work;
        shape->tiles[0] = across, shape->sides[0] = width, shape->patch[0] = reach;
        shape->tiles[1] = down, shape->sides[1] = rows;
        shape->patch[1] = reach_of(window, backward, 1, rows);
    }
    return least < INT64_MAX;
}

static const char *refusal_of(const struct contraction *contraction, bool is_backward,
                              const int *values)
{
    const struct window *window = &contraction->window;
    if (contraction->batch % values[WIDTH] || values[WIDTH] > values[BLOCK])
        return "the channels are not whole vectors";
    if (values[GROUP] > 1 && values[GROUP] < values[BLOCK] / values[WIDTH])
        return "a work-group cannot load a pixel";
    if (max64(window->filter[0], window->filter[1]) > LONGEST_FILTER ||
        reach_of(window, is_backward, 0, values[PIXELS]) > MOST_REACH)
        return "a strip reaches too far";
    if (is_backward && (values[PIXELS] % window->stride[0] || values[ROWS] % window->stride[1]))
        return "a work-item's pixels are not whole strides";
    if (values[ROWS] > 1 && tap_count(window) > MOST_UNROLLED_TAPS)
        return "the filter is too large for several rows";
    if (saturating_mul(window->image_pitch, type_bytes(contraction->a.type)) > INT32_MAX)
        return "an image is too large";
    return NULL;
}

/* cl/isa/nvidia.cl widens them. */
static bool loads_pairs(const struct device *device, const struct contraction *contraction,
                        const int *values)
{
    const struct operand *a = &contraction->a;
    return device->compute_capability >= 80 && values[WIDTH] == 4 && type_bytes(a->type) == 2 &&
           !is_coded(a) && a->aligned && (a->ld | contraction->batch) % 8 == 0;
}

static const char *find_shape(struct shape *shape, const struct device *device,
                              const struct contraction *contraction, const int *values)
{
    const struct window *window = &contraction->window;
    const int64_t vectors = values[BLOCK] / values[WIDTH], group = values[GROUP];
    const int64_t bytes = (int64_t)values[WIDTH] * type_bytes(sum_type(contraction));
    shape->load_vectors = loads_pairs(device, contraction, values) ? 2 : 1;
    const int64_t loaded = round_up(values[PATCH] * vectors, group * shape->load_vectors);
    shape->local_bytes =
        bytes * (loaded + tap_count(window) * (vectors + 1) + ceil_div(group, values[WIDTH]));
    if (shape->local_bytes > device->local_bytes)
        return "the device has too little local memory";
    int64_t sums = window->filter[0] + (int64_t)values[ROWS] * values[PIXELS];
    if (group > 1 && (loaded / group > MOST_IN_FLIGHT || sums * bytes / 4 > MOST_ITEM_SUMS))
        return "the tile needs too many registers";
    if (!choose_tiles(shape, window, values))
        return "the patch cannot hold a strip";
    int64_t in_flight = loaded / group * values[WIDTH] * type_bytes(contraction->a.type);
    shape->registers = 28 + (double)max64(sums * bytes, in_flight) / 4;
    return NULL;
}

static void define_geometry(struct kernel *kernel, const struct contraction *contraction,
                            const struct shape *shape, int width)
{
    static const char *const names[2][3] = {{"FILTER_X", "STRIDE_X", "DILATION_X"},
                                            {"FILTER_Y", "STRIDE_Y", "DILATION_Y"}};
    const struct window *window = &contraction->window;
    struct launch *launch = &kernel->launch;
    for (int axis = 0; axis < 2; axis++) {
        clg_define(launch, names[axis][0], window->filter[axis]);
        clg_define(launch, names[axis][1], window->stride[axis]);
        clg_define(launch, names[axis][2], window->dilation[axis]);
    }
    clg_define(launch, "BACKWARD", shape->is_backward);
    clg_define(launch, "LOAD_VECTORS", shape->load_vectors);
    clg_define(launch, "VECTOR_LANES", width);
    clg_define(launch, "A_ALIGNED", has_aligned_channels(&contraction->a, width));
    const struct contraction wide = clg_groups_side_by_side(contraction);
    clg_define_vectors(kernel, &wide, width, true);
}

static const char *add_patches(struct schedule *schedule, const struct contraction *contraction,
                               bool is_backward, const struct choice *choice)
{
    static const char *const sources[] = {COMMON_SOURCES, "stencil/patch.cl", "stencil/slide.cl",
                                          NULL};
    const struct device *device = schedule->device;
    const struct window *window = &contraction->window;
    const int *values = choice->values;
    struct shape shape = {.is_backward = is_backward};
    const char *refusal = find_shape(&shape, device, contraction, values);
    if (refusal)
        return refusal;
    struct kernel kernel;
    clg_kernel_init(&kernel, schedule);
    const struct contraction one = {.batch = 1, .slices = 1};
    refusal = clg_tile_kernel(&kernel, &one, shape.tiles[0] * shape.tiles[1] * window->images,
                              ceil_div(contraction->batch, values[BLOCK]), 1, 1);
    if (refusal)
        return refusal;
    const struct stencil_arguments own = {
        .across = clg_divisor(shape.tiles[0]),
        .down = clg_divisor(shape.tiles[1]),
        .strips = clg_divisor(shape.sides[0] / values[PIXELS]),
        .patch_width = clg_divisor(shape.patch[0]),
        .rows = (cl_int)shape.sides[1],
        .patch_pixels = (cl_int)(shape.patch[0] * shape.patch[1]),
    };
    clg_own_arguments(&kernel, "stencil/arguments.h", &own, sizeof own);
    kernel.sources = sources;
    kernel.launch.group_size = values[GROUP];
    kernel.launch.local_bytes = shape.local_bytes;
    define_geometry(&kernel, contraction, &shape, values[WIDTH]);
    clg_define_parameters(&kernel.launch, choice);
    kernel.launch.microseconds =
        clg_stencil_microseconds(&kernel, device, contraction, values, &shape);
    return clg_add_kernel(schedule, &kernel, contraction);
}

static const char *solve(struct schedule *schedule, const struct task *task,
                         const struct choice *choice)
{
    const struct contraction *whole = &task->contraction;
    const struct window *window = &whole->window;
    if (!window->rank || window->rank > 2 || window->on_b || window->channels != 1 ||
        whole->n != 1 || !whole->k)
        return "it has only forward convolutions and data gradients, over one or two axes, with "
               "one channel in a group";
    if (whole->a.type == CLGEMM_F64 && !schedule->device->has_f64)
        return "the device has no f64";
    if (schedule->device->is_llvmpipe)
        return "this driver silently cuts long loops short";
    struct contraction product = *whole;
    bool is_backward = whole->phases.count && !whole->phases.is_flipped;
    if (is_backward)
        restate_backward(&product);
    const char *refusal = refusal_of(&product, is_backward, choice->values);
    return refusal ? refusal : add_patches(schedule, &product, is_backward, choice);
}

const struct solver clg_stencil_solver = {
    .name = "stencil",
    .revision = 1,
    .parameters =
        {
            [WIDTH] = {"width", COMPILED, VALUES(1, 2, 4, 8, 16)},
            [ROWS] = {"rows", COMPILED, VALUES(1, 2, 3, 4)},
            [PIXELS] = {"pixels", COMPILED, VALUES(2, 4, 6, 8)},
            [BLOCK] = {"block", COMPILED, VALUES(16, 32, 64)},
            [GROUP] = {"group", COMPILED, VALUES(1, 64, 128, 256)},
            [PATCH] = {"patch", COMPILED, VALUES(96, 128, 160, 192, 256, 320, 512)},
        },
    .presets = presets,
    .preset_count = COUNT_OF(presets),
    .costs = &clg_stencil_costs,
    .solve = solve,
};
