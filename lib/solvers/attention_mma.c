/* Attention on a warp's matrix instruction, of any maker. It also decodes on sm_90. */
#include "solvers/attention.h"
#include "solvers/matrix_unit.h"

enum { WARP_ROWS = FIRST_OWN_PARAMETER, ROW_WARPS, WARP_KEYS, KEY_WARPS, STAGES, COLUMN_WARPS };

static const struct preset presets[] = {
    /* warp_rows, row_warps, warp_keys, key_warps, stages, column_warps */
    {{16, 4, 64, 1, 2, 1}, UNIVERSAL}, {{16, 8, 64, 1, 3, 1}, UNIVERSAL},
    {{32, 4, 64, 1, 2, 1}, UNIVERSAL}, {{16, 4, 32, 1, 2, 1}, UNIVERSAL},
    {{16, 8, 16, 1, 2, 1}, UNIVERSAL}, {{16, 2, 16, 2, 4, 1}, UNIVERSAL},
    {{16, 1, 16, 4, 4, 1}, UNIVERSAL}, {{16, 1, 16, 4, 2, 1}, UNIVERSAL},
    {{16, 1, 16, 2, 4, 1}, UNIVERSAL}, {{16, 4, 16, 1, 2, 1}, UNIVERSAL},
    {{16, 2, 16, 1, 2, 1}, UNIVERSAL}, {{16, 1, 16, 1, 2, 1}, UNIVERSAL},
    {{16, 8, 16, 1, 2, 2}, UNIVERSAL}, {{16, 4, 16, 1, 2, 4}, UNIVERSAL},
    {{16, 8, 16, 1, 2, 4}, UNIVERSAL}, {{16, 1, 16, 1, 2, 4}, UNIVERSAL},
    {{16, 4, 16, 1, 2, 8}, UNIVERSAL}, {{16, 1, 16, 1, 2, 8}, UNIVERSAL},
    {{16, 2, 16, 1, 2, 4}, UNIVERSAL},
};

enum {
    CACHED_BYTES = 4 << 20,
    REGISTERS = 65536,
    OTHER_REGISTERS = 32,
    CACHE_RATE = 40 /* bytes in a cycle */
};

extern const struct solver clg_mma_solver;

static const char *solve(struct schedule *schedule, const struct task *task,
                         const struct choice *choice)
{
    const struct device *device = schedule->device;
    const struct matrix_unit *unit = clg_matrix_unit(device);
    const clgemm_attention *attention = &task->problem->attention;
    const int *values = choice->values;
    if (!unit)
        return "the device has no matrix unit that the library knows";
    if (attention->type == CLGEMM_F32 || !unit_takes(unit, attention->type))
        return "it has only those of f16 and bf16 that the matrix unit has";
    const int64_t rows = (int64_t)values[WARP_ROWS] * values[ROW_WARPS];
    const int64_t keys = (int64_t)values[WARP_KEYS] * values[KEY_WARPS];
    const int64_t depth = round_up(attention->depth, 16), panel = min64(depth & -depth, 64);
    const int64_t warps = (int64_t)values[ROW_WARPS] * values[KEY_WARPS] * values[COLUMN_WARPS];
    const int64_t columns = round_up(ceil_div(depth, values[COLUMN_WARPS]), 16);
    struct attention_kernel kernel;
    const char *refusal = clg_start_attention(
        &kernel, schedule, task,
        (struct attention_tiling){rows, keys, values[SPLIT_K], true, CACHED_BYTES, panel});
    if (refusal)
        return refusal;
    struct launch *launch = &kernel.launch;
    launch->group_size = warps * unit->warp_size;
    const bool copies_ahead = unit->has_async_copies && kernel.is_aligned;
    const int64_t most =
        min64(unit->item_registers - unit->spare_registers, REGISTERS / launch->group_size);
    const int64_t of_queries = values[WARP_ROWS] * depth / 256 * unit->fragment_words;
    const int64_t held_vectors = ceil_div(keys * panel / 8, launch->group_size) * (depth / panel);
    int64_t registers = values[WARP_ROWS] * (columns + values[WARP_KEYS]) / unit->warp_size +
                        (copies_ahead ? 0 : 4 * held_vectors) + 3 * (int64_t)unit->fragment_words +
                        OTHER_REGISTERS;
    if (!unit->has_matrix_loads) /* a second block of rows has addresses and pieces of its own */
        registers += 4 * ((int64_t)values[WARP_ROWS] - 16);
    if (!unit->has_matrix_loads && attention->mask_type) /* its entries are loaded all at once */
        registers += values[WARP_ROWS] * values[WARP_KEYS] / unit->warp_size / 2;
    if (registers > (unit->attention_registers ? unit->attention_registers : most))
        return "the tile needs too many registers";
    const bool holds_queries = registers + of_queries <= most;
    registers += holds_queries ? of_queries : 0;
    if (values[STAGES] > 2 && !copies_ahead)
        return "more stages need asynchronous copies";
    launch->local_bytes =
        max64(2 * depth *
                  ((values[STAGES] - 1) * keys + (holds_queries ? max64(keys, rows) : keys + rows)),
              values[KEY_WARPS] > 1 ? 4 * (depth + 8) * rows * values[KEY_WARPS] : 0);
    clg_add_sources(launch, "attention/mma.cl");
    clg_define(launch, "LOCAL_BYTES", launch->local_bytes);
    clg_define(launch, "HOLDS_QUERIES", holds_queries);
    kernel.slices_at_once = (int)min64(registers / 6, 16);

    /* A warp reads the keys from local memory for its own rows. */
    const struct gpu_core *core = clg_gpu_core(device);
    const double terms = (double)(keys * values[COLUMN_WARPS] * (depth + columns)); /* of a row */
    const double products = (double)rows * terms / (core && core->products ? core->products : 1024);
    const int64_t copied = depth * (2 * keys + (holds_queries ? 0 : warps * values[WARP_ROWS]));
    const double reading =
        2 * (terms * values[ROW_WARPS] + (double)copied) / (core ? core->local_rate : 128);
    const double staging = unit->has_async_copies ? 0 : (double)(keys * depth) / 16;
    const double computing =
        staging + overlapped(1.1 * products, 0.6 * reading, 0.2) +
        (double)(rows * keys * values[COLUMN_WARPS]) / 14 * clg_lane_shortage(device);
    const double cycles = overlapped(computing, 4.0 * (double)(keys * depth) / CACHE_RATE, 0.2);
    const double in_flight = (values[STAGES] - 1) / 2.0;
    const struct attention_pace pace = {
        .resident =
            clg_resident_groups(device, launch->group_size, (double)registers, launch->local_bytes),
        .cycles = cycles * (device->is_cpu ? 10000 : 1),
        .latency = fmax(300 + computing * fmax(4.0 / (double)warps, 1), 1400 / in_flight),
        .extra_steps = 2};
    launch->microseconds = 1 + clg_attention_microseconds(device, &kernel, pace);
    return clg_add_attention(schedule, &kernel, choice);
}

const struct solver clg_attention_mma_solver = {
    .name = "attention_mma",
    .revision = 1,
    .parameters =
        {
            KEY_SLICES_PARAMETER,
            [WARP_ROWS] = {"warp_rows", COMPILED, VALUES(16, 32)},
            [ROW_WARPS] = {"row_warps", COMPILED, VALUES(1, 2, 4, 8)},
            [WARP_KEYS] = {"warp_keys", COMPILED, VALUES(16, 32, 64, 128)},
            [KEY_WARPS] = {"key_warps", COMPILED, VALUES(1, 2, 4, 8)},
            [STAGES] = {"stages", COMPILED, VALUES(2, 3, 4, 6, 8)},
            [COLUMN_WARPS] = {"column_warps", COMPILED, VALUES(1, 2, 4, 8)},
        },
    .presets = presets,
    .preset_count = COUNT_OF(presets),
    .trusted_with = &clg_mma_solver,
    .is_for_attention = true,
    .solve = solve,
};
