/* Attention on NVIDIA's sm_90: the copy engine feeds asynchronous tensor cores. */
#include "solvers/attention.h"
#include "solvers/matrix_unit.h"
#include "solvers/sm_90a.h"

enum { CONSUMERS = FIRST_OWN_PARAMETER, TILE_KEYS, STAGES, PING_PONG };

static const struct preset presets[] = {
    /* consumers, tile_keys, stages, ping_pong */
    {{2, 128, 2, 1}, UNIVERSAL}, {{3, 128, 3, 1}, UNIVERSAL}, {{2, 112, 2, 1}, UNIVERSAL},
    {{2, 80, 2, 1}, UNIVERSAL},  {{2, 64, 2, 1}, UNIVERSAL},  {{1, 128, 2, 0}, UNIVERSAL},
};

enum {
    LOCAL_BYTES = 225 << 10, /* and 1 KiB each for the driver and for barriers and staged maps */
    CACHED_BYTES = 16 << 20,
    OTHER_REGISTERS = 28, /* than scores, weights and sums */
    MASK_REGISTERS = 12,
};

extern const struct solver clg_hopper_solver;

static const char *refusal_of(const struct device *device, const clgemm_attention *attention)
{
    const struct matrix_unit *unit = clg_matrix_unit(device);
    if (device->compute_capability != 90 || !unit || !unit->has_async_copies ||
        device->has_stand_ins)
        return "it needs an NVIDIA GPU of compute capability 9.0";
    if (attention->type == CLGEMM_F32)
        return "it has only f16 and bf16";
    if (!attention->keys)
        return "there are no keys";
    for (clgemm_buffer buffer = CLGEMM_BUFFER_A; buffer <= CLGEMM_BUFFER_C; buffer++) {
        const int64_t *strides = clg_attention_strides(attention, buffer);
        if (!strides[ALONG_ROWS] || (strides[0] | strides[1] | strides[2]) >> 39)
            return "the copy engine cannot take these strides";
    }
    return NULL;
}

/* Of all that goes into a tensor map besides its address. */
static uint64_t fingerprint_of(const clgemm_attention *attention, const int *values)
{
    return hash_bytes(hash_bytes(HASH_START, values + CONSUMERS, 2 * sizeof *values), attention,
                      sizeof *attention);
}

static const char *solve(struct schedule *schedule, const struct task *task,
                         const struct choice *choice)
{
    const struct device *device = schedule->device;
    const clgemm_attention *attention = &task->problem->attention;
    const int *values = choice->values;
    const int64_t consumers = values[CONSUMERS], rows = 64 * consumers, keys = values[TILE_KEYS];
    const int64_t depth = round_up(attention->depth, 16);
    const int64_t panel = round_up(depth, 32) % 64 ? 32 : 64,
                  row_bytes = 2 * round_up(depth, panel);
    const int64_t spare = LOCAL_BYTES - row_bytes * 2 * values[STAGES] * keys;
    const char *refusal = refusal_of(device, attention);
    if (refusal)
        return refusal;
    if (spare < rows * row_bytes)
        return "the device has too little local memory";
    if (depth / 2 + keys * 3 / 4 + OTHER_REGISTERS + (attention->mask_type ? MASK_REGISTERS : 0) >
        (consumers == 3 ? 160 : 232))
        return "the tile needs too many registers";
    if (values[PING_PONG] && consumers == 1)
        return "ping_pong needs several consumers";
    struct attention_kernel kernel;
    refusal = clg_start_attention(
        &kernel, schedule, task,
        (struct attention_tiling){rows, keys, values[SPLIT_K], false, CACHED_BYTES, panel});
    if (refusal)
        return refusal;
    if (!kernel.is_aligned)
        return "the copy engine needs rows of whole, aligned vectors of 16 bytes";

    struct launch *launch = &kernel.launch;
    clg_add_sources(launch, "hopper/arguments.h", "isa/sm_90a.cl", "isa/wgmma.cl",
                    "isa/tensor_map.cl", "attention/hopper_load.cl", "attention/hopper.cl");
    clg_define(launch, "Q_STAGES", min64(spare / (rows * row_bytes), 2));
    clg_define(launch, "WARP_KEYS", keys);
    clg_define(launch, "COLUMN_WARPS", 1);
    clg_define(launch, "PADDED_DEPTH", depth);
    clg_define(launch, "MAP_ENTRIES", MAP_ENTRIES);
    /* The scores are the product of isa/wgmma.cl. */
    clg_define(launch, "TILE_N", keys);
    clg_define(launch, "SLICES", panel / 16);
    clg_define(launch, "A_K_MAJOR", 1);
    clg_define(launch, "B_K_MAJOR", 1);
    launch->variant.rewrite = clg_uncover_sm_90a;
    launch->groups = min64(launch->groups, device->compute_units);
    launch->group_size = 128 * (1 + consumers);
    kernel.persistent_bytes = JOIN_COUNTERS * JOIN_COUNTER_BYTES + MAP_CACHE_BYTES;
    if (launch->is_described)
        kernel.arguments.fingerprint = fingerprint_of(attention, values);

    /* A compute unit has 2,048 multiplications in a cycle. One consumer's softmax is a long chain,
     * which at a small depth takes longer than all the products do. */
    const double products = (double)(keys * depth) / 16,
                 softmax = (double)keys * (attention->mask_type ? 1.4 : 1);
    const double cycles = (double)consumers * overlapped(1.15 * products, 6 * softmax, 0.15);
    const double latency = 270 + 11 * softmax + 0.9 * products;
    const struct attention_pace pace = {
        1, cycles, latency, .extra_steps = 1000 * (double)consumers / fmax(cycles, latency)};
    launch->microseconds = 2 + clg_attention_microseconds(device, &kernel, pace);
    return clg_add_attention(schedule, &kernel, choice);
}

const struct solver clg_attention_hopper_solver = {
    .name = "attention_hopper",
    .revision = 1,
    .parameters =
        {
            KEY_SLICES_PARAMETER,
            [CONSUMERS] = {"consumers", COMPILED, VALUES(1, 2, 3)},
            [TILE_KEYS] = {"tile_keys", COMPILED,
                           VALUES(48, 64, 80, 96, 112, 128, 144, 160, 176, 192, 208)},
            [STAGES] = {"stages", COMPILED, VALUES(2, 3, 4)},
            [PING_PONG] = {"ping_pong", COMPILED, VALUES(0, 1)},
        },
    .presets = presets,
    .preset_count = COUNT_OF(presets),
    .trusted_with = &clg_hopper_solver,
    .is_for_attention = true,
    .solve = solve,
};
