/* math=winograd: a 3x3 convolution at stride 1 as a product for each of (tile + 2)^2 points,
 * between transforms of its input and of its output. A tile of 4x4 outputs takes 36 multiplications
 * in place of 144. The products are one batched child matmul, whose B is the transformed filter. */
#include "solvers/winograd.h"

#include "solvers/estimate.h"
#include "solvers/kernel.h"
#include "winograd/arguments.h"

#include <math.h>

enum { TILE = FIRST_OWN_PARAMETER, WIDTH };
enum { LARGEST_TILE = 4, TAPS = 9, MOST_TRANSFORMED_BYTES = 1 << 30, MOST_CHANNELS = 1 << 20 };
enum { CPU_GROUP = 16, GPU_GROUP = 128 };

static const struct preset presets[] = {
    /* tile, width */
    {{4, 1}, UNIVERSAL},  {{2, 1}, UNIVERSAL},  {{4, 2}, SPECIAL},   {{2, 4}, SPECIAL},
    {{3, 1}, SPECIAL},    {{4, 8}, UNIVERSAL},  {{2, 8}, UNIVERSAL}, {{3, 8}, SPECIAL},
    {{4, 16}, UNIVERSAL}, {{2, 16}, UNIVERSAL}, {{3, 16}, SPECIAL},
};

static int pairs_of(int tile)
{
    return (tile + 2) * (tile + 2);
}

/* Each transform is so many multiply-adds for each of its vectors, and moves its bytes once. */
static double transform_microseconds(const struct device *device, int64_t items, int width,
                                     int tile, double bytes)
{
    double operations = (double)items * pairs_of(tile) * 2 * (tile + 1);
    double memory = clg_memory_microseconds(device, bytes);
    if (device->is_cpu) {
        double pieces = fmax(1, 4.0 * width / device->vector_bytes);
        return operations * pieces / device->compute_units / device->clock_mhz + memory / 2;
    }
    /* Few or wide work-items leave a GPU waiting for their loads. */
    double lanes = 64.0 * device->compute_units;
    double alone = (1500 + 4.0 * pairs_of(tile) * (tile + 1) * width) / device->clock_mhz;
    double spills = pairs_of(tile) * width > 100 ? 3 : 1;
    return alone + spills * fmax(memory, operations * width / lanes / device->clock_mhz);
}

static void start_transform(struct launch *launch, const struct device *device, int64_t items,
                            int tile, int width)
{
    clg_define(launch, "TILE", tile);
    clg_define(launch, "WIDTH", width);
    clg_spread_items(launch, device, items, device->is_cpu ? CPU_GROUP : GPU_GROUP);
}

/* For the two that have no epilogue. */
static void add_plain_sources(struct launch *launch, const struct device *device, const char *name)
{
    clg_add_sources(launch, "winograd/arguments.h", "winograd/points.cl", name);
    clg_define(launch, "HAS_FMA", device->has_fma);
}

/* ---- The products ---------------------------------------------------------------------------- */

/* The products without their rows. Their B is always prepared, if only for one launch. */
static clgemm_matmul products_of(const struct contraction *conv, int tile)
{
    clgemm_matmul matmul;
    clgemm_matmul_init(&matmul, sizeof matmul);
    matmul.m = 1;
    matmul.n = conv->n;
    matmul.k = conv->window.channels;
    matmul.batch[0] = pairs_of(tile) * conv->batch;
    matmul.trans_b = CLGEMM_TRANS;
    matmul.constant_b = 1;
    return matmul;
}

/* ---- The filter ------------------------------------------------------------------------------ */

/* `conv` reads the filter as it is stored. Sets `*bytes` to the size of the result. */
static const char *add_filter(struct schedule *schedule, const struct contraction *conv, int tile,
                              struct address to, int64_t *bytes)
{
    const struct device *device = schedule->device;
    const clgemm_matmul matmul = products_of(conv, tile);
    struct problem products;
    struct task task;
    if (clg_problem_from_matmul(&products, &matmul))
        return "the transformed filter is too large";
    clg_task_init(&task, device, &products);
    const struct operand *b = &task.contraction.b;
    const int64_t channels = matmul.k, outputs = matmul.n;
    const int width = b->in_panels ? PANEL_LINES(sizeof(float)) : 1;
    const int64_t inner = b->in_panels ? channels : b->ld, outer = ceil_div(outputs, width);
    const int64_t items = saturating_mul(inner * outer, conv->batch);
    *bytes = saturating_mul(b->batch_stride[0], matmul.batch[0] * (int64_t)sizeof(float));
    if (items > CLGEMM_MAX_EXTENT)
        return "the transformed filter is too large";

    const bool backwards = conv->phases.count;
    const struct filter_transform own = {
        .first_tap = backwards ? (TAPS - 1) * outputs : 0,
        .tap_pitch = backwards ? -outputs : channels,
        .channel_pitch = backwards ? TAPS * outputs : 1,
        .output_pitch = backwards ? 1 : TAPS * channels,
        .to_ld = b->in_panels ? b->inc : b->ld,
        .to_matrix = b->batch_stride[0],
        .inner = clg_divisor(inner),
        .outer = clg_divisor(outer),
        .items = (cl_int)items,
        .channels = (cl_int)channels,
        .outputs = (cl_int)outputs,
        .groups = (cl_int)conv->batch,
    };
    struct launch launch;
    clg_launch_init(&launch, schedule);
    add_plain_sources(&launch, device, "winograd/filter.cl");
    start_transform(&launch, device, items, tile, width);
    clg_define(&launch, "IN_PANELS", b->in_panels);
    clg_add_input(&launch, address_of(&conv->b), offsetof(struct filter_transform, from_offset));
    clg_add_output(&launch, to, offsetof(struct filter_transform, to_offset));
    clg_add_arguments(&launch, &own, sizeof own);
    launch.microseconds = transform_microseconds(device, items, width, tile,
                                                 (double)*bytes * (device->is_cpu ? 4 : 1.5));
    return clg_add_launch(schedule, &launch);
}

const char *clg_prepare_winograd(struct schedule *schedule, struct weights_layout *layout,
                                 const struct problem *problem)
{
    struct contraction conv;
    int64_t bytes = 0, offset = clg_after_weights(schedule->device, problem);
    clg_lower(&conv, problem);
    const char *refusal = add_filter(schedule, &conv, LARGEST_TILE,
                                     (struct address){CLGEMM_BUFFER_OUT, offset}, &bytes);
    layout->bytes = offset + min64(bytes, INT64_MAX / 4);
    return refusal;
}

static const char *find_filter(struct address *address, struct schedule *schedule,
                               const struct task *task, int tile)
{
    if (clg_has_constant_b(task->problem)) {
        *address =
            (struct address){CLGEMM_BUFFER_B, clg_after_weights(schedule->device, task->problem)};
        return NULL;
    }
    int64_t bytes = 0;
    *address = clg_take_workspace(schedule, 0);
    const char *refusal = add_filter(schedule, &task->contraction, tile, *address, &bytes);
    clg_take_workspace(schedule, bytes);
    return refusal;
}

/* ---- The input and the output ---------------------------------------------------------------- */

/* One side's transformed tiles, in the workspace. */
struct tiles {
    struct tile_grid grid;
    struct operand values;
    int64_t count, bytes;
};

static const char *lay_out_tiles(struct tiles *tiles, struct schedule *schedule,
                                 const struct contraction *conv, const int *values,
                                 int64_t channels, const int64_t *size)
{
    const struct window *window = &conv->window;
    const int64_t across = ceil_div(window->output[0], values[TILE]);
    const int64_t down = ceil_div(window->output[1], values[TILE]);
    const int64_t vectors = ceil_div(channels, values[WIDTH]), padded = vectors * values[WIDTH];
    /* An odd number of cache lines, so that a product's rows fall into different sets. */
    int64_t pitch = pairs_of(values[TILE]) * conv->batch * padded;
    pitch = schedule->device->is_cpu ? (ceil_div(pitch, 16) | 1) * 16 : pitch;
    tiles->count = window->images * across * down;
    tiles->bytes = saturating_mul(tiles->count, pitch * (int64_t)sizeof(float));
    if (tiles->bytes > MOST_TRANSFORMED_BYTES)
        return "the transformed tiles are too large for the workspace";
    tiles->values = (struct operand){.type = CLGEMM_F32, .ld = pitch, .batch_stride = {padded}};
    move_to_workspace(schedule, &tiles->values, tiles->bytes);
    tiles->grid = (struct tile_grid){
        .vectors = clg_divisor(vectors),
        .groups = clg_divisor(conv->batch),
        .across = clg_divisor(across),
        .down = clg_divisor(down),
        .items = (cl_int)(tiles->count * conv->batch * vectors),
        .width = (cl_int)size[0],
        .height = (cl_int)size[1],
        .pitch = (cl_int)pitch,
    };
    return NULL;
}

static double tiles_microseconds(const struct device *device, const struct tiles *tiles,
                                 const int *values)
{
    double pixels = (double)values[TILE] * values[TILE] / pairs_of(values[TILE]);
    return transform_microseconds(device, tiles->grid.items, values[WIDTH], values[TILE],
                                  (double)tiles->bytes * (1 + pixels));
}

static const char *add_input(struct schedule *schedule, const struct contraction *conv,
                             const struct tiles *tiles, const int *values)
{
    const struct device *device = schedule->device;
    const struct window *window = &conv->window;
    const struct input_transform own = {.pixel_pitch = window->input_pitch[0],
                                        .grid = tiles->grid,
                                        .channels = (cl_int)window->channels,
                                        .padding_x = (cl_int)window->padding[0],
                                        .padding_y = (cl_int)window->padding[1]};
    struct launch launch;
    clg_launch_init(&launch, schedule);
    add_plain_sources(&launch, device, "winograd/input.cl");
    start_transform(&launch, device, own.grid.items, values[TILE], values[WIDTH]);
    clg_define(&launch, "WHOLE_CHANNELS", window->channels % values[WIDTH] == 0);
    clg_add_input(&launch, address_of(&conv->a), offsetof(struct input_transform, from_offset));
    clg_add_output(&launch, address_of(&tiles->values),
                   offsetof(struct input_transform, to_offset));
    clg_add_arguments(&launch, &own, sizeof own);
    launch.microseconds = tiles_microseconds(device, tiles, values);
    return clg_add_launch(schedule, &launch);
}

static const char *add_products(struct schedule *schedule, const struct contraction *conv, int tile,
                                const struct tiles *in, struct address filter,
                                const struct tiles *out)
{
    clgemm_matmul matmul = products_of(conv, tile);
    matmul.m = in->count;
    matmul.lda = in->values.ld;
    matmul.stride_a[0] = in->values.batch_stride[0];
    matmul.ldc = out->values.ld;
    matmul.stride_c[0] = out->values.batch_stride[0];
    struct child child = {.scalars.alpha = {clg_scalar_bits(1, CLGEMM_F32)}};
    if (clg_problem_from_matmul(&child.problem, &matmul))
        return "the transformed tiles are too large for the workspace";
    child.addresses[CLGEMM_BUFFER_A] = address_of(&in->values);
    child.addresses[CLGEMM_BUFFER_B] = filter;
    child.addresses[CLGEMM_BUFFER_C] = (struct address){NO_BUFFER, 0};
    child.addresses[CLGEMM_BUFFER_OUT] = address_of(&out->values);
    return clg_add_child(schedule, &child);
}

static const char *add_output(struct schedule *schedule, const struct contraction *conv,
                              const struct tiles *tiles, const int *values)
{
    static const char *const sources[] = {EPILOGUE_SOURCES, "winograd/points.cl",
                                          "winograd/output.cl", NULL};
    const struct contraction sum = clg_finishing(conv, &tiles->values);
    struct kernel kernel;
    clg_kernel_init(&kernel, schedule);
    kernel.sources = sources;
    clg_own_arguments(&kernel, "winograd/arguments.h", &tiles->grid, sizeof tiles->grid);
    start_transform(&kernel.launch, schedule->device, tiles->grid.items, values[TILE],
                    values[WIDTH]);
    clg_define_vectors(&kernel, &sum, values[WIDTH], true);
    kernel.launch.microseconds = tiles_microseconds(schedule->device, tiles, values);
    return clg_add_kernel(schedule, &kernel, &sum);
}

static const char *solve(struct schedule *schedule, const struct task *task,
                         const struct choice *choice)
{
    const struct contraction *conv = &task->contraction;
    const struct window *window = &conv->window;
    const int *values = choice->values;
    if (conv->math != CLGEMM_MATH_WINOGRAD)
        return "it needs math=winograd, a 3x3 filter of f32 at stride 1 without dilation or input "
               "expressions, and 8 or more channels in and out of a group";
    if (schedule->device->is_llvmpipe)
        return "this driver crashes on long kernels";
    if (conv->batch * max64(conv->n, window->channels) > MOST_CHANNELS)
        return "there are too many channels";
    struct tiles in, out;
    struct address filter;
    const char *refusal =
        lay_out_tiles(&in, schedule, conv, values, window->channels, window->input);
    if (!refusal)
        refusal = lay_out_tiles(&out, schedule, conv, values, conv->n, window->output);
    if (!refusal)
        refusal = find_filter(&filter, schedule, task, values[TILE]);
    if (!refusal)
        refusal = add_input(schedule, conv, &in, values);
    if (!refusal)
        refusal = add_products(schedule, conv, values[TILE], &in, filter, &out);
    return refusal ? refusal : add_output(schedule, conv, &out, values);
}

static bool is_native(const struct device *device, const struct contraction *contraction,
                      const int *values)
{
    (void)contraction;
    return values[WIDTH] == (!device->is_cpu ? 1 : device->vector_bytes == 64 ? 16 : 8);
}

const struct solver clg_winograd_solver = {
    .name = "winograd",
    .revision = 1,
    .parameters = {[TILE] = {"tile", COMPILED, VALUES(2, 3, 4)},
                   [WIDTH] = {"width", COMPILED, VALUES(1, 2, 4, 8, 16)}},
    .presets = presets,
    .preset_count = COUNT_OF(presets),
    .is_native = is_native,
    .solve = solve,
};
