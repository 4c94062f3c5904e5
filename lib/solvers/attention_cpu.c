/* Attention for CPUs: a work-item for each core, with register tiles as in the `cpu` family. With
 * `dots`, for few rows, vectors lie along the depth instead of across the rows. */
#include "solvers/attention.h"

enum { DOTS = FIRST_OWN_PARAMETER, VECTOR_BYTES, ROWS, VECTORS, BLOCK_KEYS, TILE_ROWS };

static const struct preset presets[] = {
    /* dots, vector_bytes, rows, vectors, block_keys */
    {{0, 64, 6, 4, 96}, UNIVERSAL}, {{0, 64, 12, 1, 96}, UNIVERSAL}, {{0, 32, 6, 2, 96}, UNIVERSAL},
    {{0, 16, 4, 3, 96}, UNIVERSAL}, {{0, 16, 6, 4, 96}, UNIVERSAL},  {{1, 64, 4, 4, 48}, UNIVERSAL},
    {{1, 64, 1, 4, 48}, UNIVERSAL}, {{1, 32, 4, 2, 48}, UNIVERSAL},  {{1, 32, 1, 4, 48}, UNIVERSAL},
    {{1, 16, 4, 2, 48}, UNIVERSAL}, {{1, 16, 1, 4, 48}, UNIVERSAL},
};

enum { CACHE_LINE = 64, CACHED_BYTES = 512 << 10, LEAST_WORKER_CYCLES = 30000 };

static int64_t width_of(const int *values)
{
    return values[VECTOR_BYTES] / (int64_t)sizeof(cl_float);
}

/* The rows that are computed together. */
static int64_t strip_rows(const int *values)
{
    return values[DOTS] ? values[ROWS] : values[VECTORS] * width_of(values);
}

/* Those of struct scratch, in cpu_dots.cl or cpu_panels.cl. */
static int64_t worker_floats(const int *values, int64_t depth, int64_t tile_rows)
{
    const int64_t width = width_of(values), keys = values[BLOCK_KEYS];
    if (values[DOTS])
        return round_up(tile_rows * (2 * round_up(depth, width) + keys + 2 * width), 16);
    return round_up(2 * keys * (ceil_div(depth, 16) | 1) * 16 + (keys + 1) * strip_rows(values) +
                        tile_rows * (2 * depth + 2),
                    16);
}

/* Of one key and a tile. A core starts two multiplications of vectors in a cycle, and two loads. */
static double key_cycles(const struct device *device, const int *values, double depth, double rows)
{
    const double native = fmax(device->vector_bytes, 16), strip = (double)strip_rows(values);
    const double width = fmin(values[VECTOR_BYTES], native) / sizeof(cl_float);
    const double parts = fmax(values[VECTOR_BYTES] / native, 1),
                 sums = values[ROWS] * values[VECTORS];
    const double spills = (sums + values[VECTORS] + 1) * parts > vector_registers(device) ? 2 : 1;
    const double vectors = depth / width * parts;
    if (values[DOTS])
        return spills * rows * (vectors * (1.2 + 1.5 / strip) + 6) + vectors;
    const double loads = fmax((values[ROWS] + values[VECTORS]) / sums, 8 / sums);
    return spills * rows * (vectors * fmax(1 + 0.1 * loads, loads) + 7 / width) + 6 * vectors;
}

static const char *solve(struct schedule *schedule, const struct task *task,
                         const struct choice *choice)
{
    const struct device *device = schedule->device;
    const clgemm_attention *attention = &task->problem->attention;
    const int *values = choice->values;
    if (!device->is_cpu || !clg_can_join(device))
        return "the device is not a CPU with a compiler for its vectors";
    if (values[ROWS] * values[VECTORS] > 28)
        return "the tile needs too many registers";
    /* A matrix's tiles are as equal as can be. */
    const int64_t rows = task->contraction.m;
    const int64_t tile_rows =
        round_up(ceil_div(rows, ceil_div(rows, values[TILE_ROWS])), strip_rows(values));
    struct attention_kernel kernel;
    const char *refusal = clg_start_attention(
        &kernel, schedule, task,
        (struct attention_tiling){tile_rows, values[BLOCK_KEYS], values[SPLIT_K], true, 0, 0});
    if (refusal)
        return refusal;
    struct launch *launch = &kernel.launch;
    clg_add_sources(launch, "attention/cpu_vectors.cl", "cpu/shares.cl",
                    values[DOTS] ? "attention/cpu_dots.cl" : "attention/cpu_panels.cl",
                    "attention/cpu.cl");
    clg_define(launch, "WIDTH", width_of(values));

    const int64_t floats = worker_floats(values, attention->depth, tile_rows);
    const double computed = (double)round_up(rows, strip_rows(values)) / kernel.arguments.row_tiles;
    const double each_key = key_cycles(device, values, (double)attention->depth, computed) *
                            (floats * (int64_t)sizeof(cl_float) > CACHED_BYTES / 2 ? 1.05 : 1);
    /* Starting and finishing a tile count as so many keys, so that no choice of a kernel turns on
     * the length of a cache. */
    const double keys = clg_mean_keys(attention) / (double)kernel.slices + 32;
    const double piece = keys * each_key, cycles = piece * (double)launch->groups;
    const int64_t workers = min64(min64(launch->groups, device->compute_units),
                                  1 + (int64_t)fmin(cycles / LEAST_WORKER_CYCLES, INT32_MAX));
    const double busiest = fmax((double)ceil_div(launch->groups, workers) * piece,
                                cycles / (double)workers + (workers > 1) * piece / 2);
    launch->microseconds =
        busiest / device->clock_mhz + clg_attention_memory_microseconds(device, &kernel) / 2;
    launch->groups = workers;
    launch->group_size = 1;
    kernel.arguments.worker_floats = (cl_int)floats;
    kernel.scratch_bytes = workers * floats * (int64_t)sizeof(cl_float) + CACHE_LINE;
    kernel.persistent_bytes += workers * CACHE_LINE;
    return clg_add_attention(schedule, &kernel, choice);
}

const struct solver clg_attention_cpu_solver = {
    .name = "attention_cpu",
    .revision = 1,
    .parameters =
        {
            KEY_SLICES_PARAMETER,
            [DOTS] = {"dots", COMPILED, VALUES(0, 1)},
            [VECTOR_BYTES] = {"vector_bytes", COMPILED, VALUES(16, 32, 64)},
            [ROWS] = {"rows", COMPILED, VALUES(1, 2, 4, 6, 8, 12)},
            [VECTORS] = {"vectors", COMPILED, VALUES(1, 2, 3, 4)},
            [BLOCK_KEYS] = {"block_keys", COMPILED, VALUES(48, 96, 192)},
            [TILE_ROWS] = {"tile_rows", SWEPT, VALUES(16, 32, 64, 128, 256, 512)},
        },
    .presets = presets,
    .preset_count = COUNT_OF(presets),
    .is_for_attention = true,
    .solve = solve,
};
