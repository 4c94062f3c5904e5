/* Attention for any GPU: register tiles in f32, through local memory. */
#include "solvers/attention.h"
#include "solvers/matrix_unit.h"

enum { TILE_ROWS = FIRST_OWN_PARAMETER, TILE_KEYS, ITEM_ROWS, LANES };

static const struct preset presets[] = {
    /* tile_rows, tile_keys, item_rows, lanes */
    {{64, 64, 4, 8}, UNIVERSAL},  {{64, 32, 4, 8}, UNIVERSAL}, {{32, 64, 2, 8}, UNIVERSAL},
    {{16, 64, 2, 16}, UNIVERSAL}, {{8, 32, 2, 32}, UNIVERSAL}, {{4, 32, 1, 32}, UNIVERSAL},
    {{4, 64, 1, 16}, UNIVERSAL},  {{4, 32, 1, 8}, UNIVERSAL},
};

enum { CACHED_BYTES = 2 << 20 };

static const char *solve(struct schedule *schedule, const struct task *task,
                         const struct choice *choice)
{
    const struct device *device = schedule->device;
    const int *values = choice->values;
    const int64_t rows = values[TILE_ROWS], keys = values[TILE_KEYS], item_rows = values[ITEM_ROWS];
    const int64_t lanes = values[LANES], chunk = 4 * lanes;
    const int64_t depth = round_up(task->problem->attention.depth, chunk);
    if (device->is_llvmpipe)
        return "this driver silently cuts long loops short";
    if (rows < 4 * item_rows)
        return "the tile has too few rows for item_rows";
    struct attention_kernel kernel;
    const char *refusal = clg_start_attention(
        &kernel, schedule, task,
        (struct attention_tiling){rows, keys, values[SPLIT_K], true, CACHED_BYTES, 0});
    if (refusal)
        return refusal;
    struct launch *launch = &kernel.launch;
    clg_add_sources(launch, "attention/tiled.cl");
    clg_ask_for_registers(launch, device);
    launch->group_size = rows / item_rows * lanes;
    launch->local_bytes = 4 * ((rows + keys) * (chunk + 4) + rows * (keys + 4 + lanes) + 4);

    /* A vector from local memory costs as much as eight multiplications. */
    const int64_t entries = task->problem->attention.mask_type ? keys : 0;
    const double registers =
        (double)item_rows * ((double)(depth + keys + entries) / (double)lanes + 8) + 40;
    const struct matrix_unit *unit = clg_matrix_unit(device);
    const bool spills = registers > 230 - (unit ? unit->spare_registers : 0);
    const double products = 2.0 * (double)(rows * keys * depth) * (spills ? 3 : 1);
    const double cycles = products *
                          (0.9 + 2.0 / (double)item_rows + 4.0 * (double)lanes / (double)keys) /
                          (device->is_cpu ? 1 : 128 / clg_lane_shortage(device));
    const struct attention_pace pace = {
        .resident = clg_resident_groups(device, launch->group_size, registers, launch->local_bytes),
        .cycles = cycles,
        .latency = (double)depth / (double)chunk * 3000 + 3 * products / (double)launch->group_size,
        .extra_steps = 0.5};
    kernel.slices_at_once = 8;
    launch->microseconds = clg_attention_microseconds(device, &kernel, pace);
    return clg_add_attention(schedule, &kernel, choice);
}

const struct solver clg_attention_tiled_solver = {
    .name = "attention_tiled",
    .revision = 1,
    .parameters =
        {
            KEY_SLICES_PARAMETER,
            [TILE_ROWS] = {"tile_rows", COMPILED, VALUES(4, 8, 16, 32, 64, 128)},
            [TILE_KEYS] = {"tile_keys", COMPILED, VALUES(32, 64)},
            [ITEM_ROWS] = {"item_rows", COMPILED, VALUES(1, 2, 4)},
            [LANES] = {"lanes", COMPILED, VALUES(8, 16, 32)},
        },
    .presets = presets,
    .preset_count = COUNT_OF(presets),
    .is_last_resort = true,
    .is_for_attention = true,
    .solve = solve,
};
