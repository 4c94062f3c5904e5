/* 16-bit floats times quantised weights on tensor cores, for any number of rows. The weights reach
 * local memory as they are stored, and are decoded into the registers of mma.sync or wgmma. */
#include "solvers/mixed.h"

#include "hopper/arguments.h"
#include "solvers/sm_90a.h"

static const struct preset presets[] = {
    /* tile_m, tile_n, tile_k, warp_n, teams, stages, warpgroups, band, loaders. With few rows, a
     * deeper ring only delays its first stages, which then arrive no sooner than its last. */
    {{1, 16, 256, 16, 4, 2, 0, 8, 0}, GENERAL},
    {{1, 16, 256, 16, 4, 1, 0, 8, 0}, GENERAL},
    {{1, 16, 256, 16, 8, 2, 0, 8, 0}, GENERAL},
    {{8, 16, 256, 16, 4, 2, 0, 8, 0}, GENERAL},
    {{8, 32, 256, 16, 4, 2, 0, 8, 0}, GENERAL},
    {{8, 64, 256, 16, 4, 2, 0, 8, 128}, GENERAL},
    {{8, 32, 256, 16, 4, 4, 0, 8, 128}, GENERAL},
    {{8, 80, 256, 16, 4, 2, 0, 8, 128}, GENERAL},
    {{16, 64, 256, 32, 4, 2, 0, 8, 128}, GENERAL},
    {{16, 32, 256, 16, 4, 4, 0, 8, 128}, GENERAL},
    {{16, 80, 256, 16, 4, 2, 0, 8, 128}, GENERAL},
    {{16, 128, 256, 16, 2, 4, 1, 8, 128}, GENERAL},
    {{32, 64, 256, 16, 2, 4, 1, 8, 128}, GENERAL},
    {{32, 128, 256, 16, 2, 3, 1, 8, 128}, GENERAL},
    {{64, 64, 128, 16, 2, 5, 1, 8, 128}, GENERAL},
    {{64, 128, 128, 16, 2, 3, 1, 8, 128}, GENERAL},
    {{96, 64, 128, 16, 2, 3, 1, 8, 128}, GENERAL},
    {{96, 128, 128, 16, 1, 5, 1, 8, 128}, GENERAL},
    {{128, 64, 64, 16, 2, 5, 1, 8, 128}, GENERAL},
    {{128, 128, 128, 16, 1, 4, 1, 8, 128}, GENERAL},
    {{160, 128, 64, 16, 1, 6, 1, 8, 128}, GENERAL},
    {{192, 128, 64, 16, 1, 6, 1, 8, 128}, GENERAL},
    {{256, 128, 64, 16, 1, 5, 1, 8, 128}, GENERAL},
    {{192, 192, 64, 16, 1, 5, 1, 8, 128}, SPECIAL},
    /* These fit the 48 KiB that other cards report. */
    {{8, 32, 256, 32, 2, 2, 0, 8, 0}, GENERAL},
    {{16, 64, 128, 16, 1, 3, 0, 8, 128}, GENERAL},
    {{32, 64, 128, 16, 1, 3, 0, 8, 128}, GENERAL},
    {{64, 64, 64, 16, 1, 3, 0, 8, 128}, GENERAL},
    {{32, 32, 128, 16, 1, 3, 0, 8, 128}, GENERAL},
};

enum { PANEL_DEPTH = 64 };

static const char *obstacle(const struct device *device, const struct contraction *contraction)
{
    const struct operand *a = &contraction->a, *b = &contraction->b;
    if (device->compute_capability < 80)
        return "it needs an NVIDIA GPU of compute capability 8.0 or later";
    if (contraction->window.rank)
        return "it has no convolution over a window";
    if (type_bytes(a->type) != 2 ||
        !(has_own_scales(b->type) || (is_integer(b->type) && clg_types[b->type].elements <= 2)))
        return "it needs an A of 16 bits, and GGUF's blocks or integers of 4 or 8 bits";
    if (is_coded(a) || b->expression.text)
        return "it takes no expressions or views of its inputs";
    if (b->block_scale.spread &&
        (is_integer(b->block_scale.type) || type_bytes(b->block_scale.type) < 2))
        return "the scales of blocks must be floats of 16 or 32 bits";
    int b_unit = has_own_scales(b->type) ? 1 : 16 * clg_types[b->type].elements;
    if (!a->k_major || !b->k_major || !contraction->k || !clg_whole_vectors(contraction, a, 8) ||
        !clg_lines_aligned(contraction, b, b_unit))
        return "both inputs must be k-major and aligned, and k a multiple of 8";
    if (bytes_of(a->type, a->ld) > UINT32_MAX || bytes_of(b->type, b->ld) > UINT32_MAX)
        return "lines must be less than 4 GiB apart";
    return NULL;
}

static void define_shape(struct launch *launch, const struct mixed_shape *shape, clgemm_type type)
{
    clg_define(launch, "SCALING", shape->scaling);
    clg_define(launch, "SHARES_RUN_SUMS", shape->run_sums_bytes > 0);
    clg_define(launch, "RUN_SUMS_BYTES", shape->run_sums_bytes);
    clg_define(launch, "PERSISTENT", shape->is_persistent);
    clg_define(launch, "ONE_ROW_OF_TILES", shape->has_one_row_of_tiles);
    clg_define(launch, "PASS_ROWS", shape->pass_rows);
    clg_define(launch, "TOTALS_AT", shape->totals_at);
    clg_define(launch, "TWO_SETS", shape->has_two_sets);
    clg_define(launch, "HAS_MIN", shape->has_min);
    clg_define(launch, "RUN", shape->run);
    clg_define(launch, "B_IS_SIGNED", clg_types[type].kind == SIGNED);
    clg_define(launch, "BLOCK_BYTES_OF_B", clg_types[type].bytes);
    clg_define(launch, "STEP_BYTES_OF_B", shape->step_bytes);
    clg_define(launch, "LINES_ALIGNED", shape->lines_aligned);
    clg_define(launch, "LINE_VECTORS", shape->line_vectors);
    clg_define(launch, "LINE_PITCH", shape->line_pitch);
    clg_define(launch, "RING_STAGES", shape->stages);
    clg_define(launch, "SLOTS", shape->slots);
    clg_define(launch, "SLICES", 4);
    clg_define(launch, "BARRIERS_AT", shape->barriers_at);
    clg_define(launch, "STAGED_MAPS_AT", shape->staged_maps_at);
    clg_define(launch, "ALIGNMENT", shape->alignment);
    clg_define(launch, "LOCAL_BYTES", shape->local_bytes);
    clg_define(launch, "TRADED_REGISTERS", shape->traded_registers);
    clg_define(launch, "LOADER_REGISTERS", shape->loader_registers);
}

/* Lines of `length` elements, in boxes of `width` by `lines`. Returns false if it cannot be. */
static bool shape_tensor(struct tensor_shape *tensor, const struct contraction *contraction,
                         const struct operand *operand, int64_t length, int width, int64_t lines)
{
    const int64_t count = operand == &contraction->a ? contraction->m : contraction->n;
    const int64_t line_bytes = bytes_of(operand->type, operand->ld);
    const int64_t matrix_bytes = bytes_of(operand->type, operand->batch_stride[0]);
    const int64_t matrices = matrix_bytes ? matrix_count(contraction, operand) : 1;
    *tensor = (struct tensor_shape){
        {(cl_ulong)max64(line_bytes, 16), (cl_ulong)max64(matrix_bytes, 16), 16, 16},
        {(cl_uint)length, (cl_uint)count, (cl_uint)matrices, 1, 1},
        {(cl_ushort)width, (cl_ushort)min64(lines, count), 1, 1, 1},
        {1, 1, 1, 1, 1}};
    return line_bytes && line_bytes % 16 == 0 && matrix_bytes % 16 == 0 &&
           matrix_bytes < INT64_C(1) << 40 && matrices <= INT32_MAX;
}

static const char *add_boxes(struct kernel *kernel, const struct contraction *contraction,
                             const int *values, const struct mixed_shape *shape)
{
    const struct operand *a = &contraction->a, *b = &contraction->b;
    const int64_t line_bytes = bytes_of(b->type, contraction->k);
    struct box_arguments box = {0};
    if (contraction->batch_rank > 1 || line_bytes % 4 ||
        !shape_tensor(&box.a, contraction, a, contraction->k, PANEL_DEPTH, values[TILE_M]) ||
        !shape_tensor(&box.b, contraction, b, line_bytes / 4, shape->line_pitch / 4,
                      values[TILE_N]))
        return "the copy engine needs aligned lines, and at most one axis of a batch";
    box.a_bytes = (cl_uint)(box.a.box[1] * values[TILE_K] * 2);
    box.b_bytes = (cl_uint)(box.b.box[1] * shape->line_pitch);
    box.b_passes = contraction->m <= values[TILE_M] && contraction->batch == 1;
    /* The seed keeps these maps apart from those of other families. */
    if (kernel->launch.is_described)
        box.fingerprint = hash_bytes(~HASH_START + a->type, &box, sizeof box);
    kernel->persistent_bytes = JOIN_COUNTERS * JOIN_COUNTER_BYTES + MAP_CACHE_BYTES;
    clg_own_arguments(kernel, "hopper/arguments.h", &box, sizeof box);
    clg_define(&kernel->launch, "MAP_ENTRIES", MAP_ENTRIES);
    return NULL;
}

static const char *refuse_tile(const struct device *device, const int *values)
{
    if ((values[WARPGROUPS] || values[TMA]) && device->compute_capability != 90)
        return "wgmma and the copy engine need an NVIDIA GPU of compute capability 9.0";
    if (values[WARPGROUPS] && (values[TILE_M] < 16 || values[TILE_N] % (4 * values[WARP_N])))
        return "wgmma needs 16 rows, and whole warpgroups in a team";
    if (values[LOADERS] && (values[TEAMS] > values[LOADERS] / 32 || values[STAGES] < 2))
        return "loaders need two stages, and a warp for each team";
    if (!values[LOADERS] && (values[WARPGROUPS] || values[TMA] || values[TILE_K] != STEP))
        return "wgmma, the copy engine and stages shorter than a step need loaders";
    if (values[TILE_M] == 1 && values[LOADERS])
        return "a single row needs no loaders";
    if (values[TILE_N] % values[WARP_N])
        return "the tile does not divide among the warps";
    return NULL;
}

static const char *configure(struct kernel *kernel, const struct device *device,
                             const struct contraction *contraction, const int *values)
{
#define SOURCES(...)                                                                               \
    {                                                                                              \
        COMMON_SOURCES, "common/join.cl", "isa/ptx.cl", "isa/sm_80.cl", "isa/sm_90a.cl",           \
            "mixed/shape.h", "mixed/ring.cl", __VA_ARGS__, "mixed/mixed.cl"                        \
    }
#define DECODING "mixed/codes.cl", "mixed/runs.cl", "mixed/reader.cl", "mixed/mins.cl"
#define WITH_EACH_LOOP(...)                                                                        \
    {                                                                                              \
        SOURCES(__VA_ARGS__, DECODING, "mixed/row.cl"),                                            \
            SOURCES(__VA_ARGS__, DECODING, "mixed/warp.cl"),                                       \
            SOURCES(__VA_ARGS__, DECODING, "isa/wgmma.cl", "mixed/warpgroup.cl")                   \
    }
    static const char *const sources[2][3][CLG_MAX_SOURCES] = {
        WITH_EACH_LOOP("mixed/copies.cl"), WITH_EACH_LOOP("isa/tensor_map.cl", "mixed/boxes.cl")};
    struct mixed_shape shape;
    const char *refusal = refuse_tile(device, values);
    if (refusal || (refusal = obstacle(device, contraction)) ||
        (refusal = clg_mixed_shape(&shape, device, contraction, values)))
        return refusal;
    refusal = clg_tile_kernel(kernel, contraction, ceil_div(contraction->m, values[TILE_M]),
                              ceil_div(contraction->n, values[TILE_N]),
                              ceil_div(contraction->k, STEP), values[BAND]);
    if (!refusal)
        refusal =
            clg_join_slices(kernel, device, contraction,
                            (struct join_tile){values[TILE_M], values[TILE_N], shape.resident});
    if (refusal)
        return refusal;
    /* Several resident work-groups hide each other's start. */
    if (values[TMA] && shape.resident == 1 && kernel->launch.groups > device->compute_units)
        clg_mixed_persist(&shape, device, values);
    if (shape.is_persistent)
        kernel->launch.groups = device->compute_units;
    shape.has_one_row_of_tiles = contraction->m <= values[TILE_M] && contraction->batch == 1 &&
                                 !contraction->groups && contraction->slices == 1 &&
                                 contraction->joined_slices <= 1;
    if (values[TMA] && (refusal = add_boxes(kernel, contraction, values, &shape)))
        return refusal;
    clg_define(&kernel->launch, "TMA", values[TMA]);
    kernel->sources = sources[values[TMA]][values[WARPGROUPS] ? 2 : values[TILE_M] > 1];
    kernel->launch.variant.rewrite = values[WARPGROUPS] || values[TMA] ? clg_uncover_sm_90a : NULL;
    kernel->launch.group_size = shape.items;
    kernel->launch.local_bytes = shape.local_bytes;
    clg_define_vectors(kernel, contraction, (int)min64(widest_vector(contraction), 4), true);
    define_products(kernel, contraction);
    define_shape(&kernel->launch, &shape, contraction->b.type);
    kernel->launch.microseconds =
        clg_mixed_microseconds(kernel, device, contraction, values, &shape);
    return NULL;
}

/* Of the tiles for a few rows, only the smallest that holds them is worth a program. */
static bool is_native(const struct device *device, const struct contraction *contraction,
                      const int *values)
{
    const int64_t rows = ceil_div(contraction->m, max64(contraction->groups, 1));
    const int tile = values[TILE_M];
    if (device->compute_capability != 90)
        return tile >= min64(rows, 32) && tile < 8 * rows;
    return rows > 64 ? tile > 64 : tile >= rows && tile < (tile == 8 ? 8 : 2) * rows;
}

extern const struct solver clg_hopper_solver, clg_mma_solver;

const struct solver clg_mixed_solver =
    {
        .name = "mixed",
        .revision = 1,
        .parameters =
            {
                SPLIT_K_PARAMETER,
                FUSED_PARAMETER,
                [TILE_M] = {"tile_m", COMPILED,
                            VALUES(1, 8, 16, 32, 48, 64, 96, 128, 160, 192, 256)},
                [TILE_N] = {"tile_n", COMPILED, VALUES(16, 32, 48, 64, 80, 96, 128, 192, 256)},
                [TILE_K] = {"tile_k", COMPILED, VALUES(64, 128, 256)},
                [WARP_N] = {"warp_n", COMPILED, VALUES(16, 32)},
                [TEAMS] = {"teams", COMPILED, VALUES(1, 2, 4, 8)},
                [STAGES] = {"stages", COMPILED, VALUES(1, 2, 3, 4, 5, 6, 8)},
                [WARPGROUPS] = {"warpgroups", COMPILED, VALUES(0, 1)},
                [BAND] = {"band", RUN_TIME, VALUES(1, 2, 4, 8, 16)},
                [LOADERS] = {"loaders", COMPILED, VALUES(0, 128)},
                [TMA] = {"tma", SWEPT, VALUES(0, 1)},
            },
        .presets = presets,
        .preset_count = COUNT_OF(presets),
        .trusted_with = &clg_mma_solver,
        .trusted_on_sm_90_with = &clg_hopper_solver,
        .obstacle = obstacle,
        .is_native = is_native,
        .costs = &clg_mixed_costs,
        .solve = clg_solve_product,
        .main_loop = &(const struct main_loop){.configure = configure},
};
