#include "solvers/matrix_unit.h"

#include "base/text.h"
#include "problem/types.h"

#define TYPE(name) (UINT64_C(1) << CLGEMM_##name)
#define HALVES (TYPE(F16) | TYPE(BF16))
#define BYTES (TYPE(I8) | TYPE(U8))
#define SM_80_TYPES (HALVES | BYTES | TYPE(F32) | TYPE(F64))

#define FILES(of_filling, of_instructions, of_stand_in)                                            \
    .filling = "units/" of_filling, .instructions = "isa/" of_instructions,                        \
    .stand_in = "stand_ins/" of_stand_in
#define LANES(count, words, rows)                                                                  \
    .warp_size = (count), .fragment_words = (words), .sum_rows = (rows)

#define NVIDIA(file, capability)                                                                   \
    FILES("mma_sync.cl", file, "nvidia.cl"), .generation = (capability), LANES(32, 4, 2),          \
                                             .item_registers = 255
#define AMD(file, number)                                                                          \
    FILES(file, "amd.cl", "amd.cl"), .generation = (number), .item_registers = 256

/* Intel's compiler takes many registers for addresses, and after a spill it starts again without
 * unrolling. Some of its releases declare an extension's functions only if they are given its
 * macro. */
#define INTEL                                                                                      \
    FILES("dpas.cl", "intel.cl", "intel.cl"),                                                      \
        .types = HALVES | BYTES, .item_registers = 256, .spare_registers = 76, .row_padding = 16,  \
        .build_options =                                                                           \
            " -Dcl_intel_subgroup_matrix_multiply_accumulate -Dcl_intel_subgroup_local_block_io"

/* clang-format off */
static const struct matrix_unit units[MATRIX_UNITS] = {
    [UNIT_sm_80] = {NVIDIA("sm_80.cl", 80), .types = SM_80_TYPES,
                    .has_async_copies = true, .has_matrix_loads = true},
    [UNIT_sm_89] = {NVIDIA("sm_80.cl", 89), .types = SM_80_TYPES | TYPE(E4M3) | TYPE(E5M2),
                    .has_async_copies = true, .has_matrix_loads = true},
    [UNIT_plain] = {NVIDIA("sm_80.cl", 80), .types = HALVES | BYTES, .row_padding = 32},
    [UNIT_sm_75] = {NVIDIA("sm_75.cl", 75), .types = TYPE(F16) | BYTES,
                    .has_matrix_loads = true, .spare_registers = 10},
    [UNIT_gfx90a] = {AMD("mfma.cl", 2), LANES(64, 2, 1), .types = HALVES | TYPE(I8),
                     .row_padding = 32, .flushes_f16 = true},
    [UNIT_gfx942] = {AMD("mfma.cl", 3), LANES(64, 2, 1), .types = HALVES | TYPE(I8),
                     .row_padding = 32},
    [UNIT_gfx11] = {AMD("wmma.cl", 11), LANES(32, 8, 1), .types = HALVES | BYTES,
                    .row_padding = 16, .spare_registers = 24, .attention_registers = 204,
                    .adds_inexactly = true},
    [UNIT_gfx12] = {AMD("wmma.cl", 12), LANES(32, 4, 1), .types = HALVES | BYTES,
                    .row_padding = 16, .spare_registers = 10, .attention_registers = 230},
    [UNIT_dg2] = {INTEL, LANES(8, 16, 2), .attention_registers = 200},
    [UNIT_pvc] = {INTEL, LANES(16, 8, 1)},
};
/* clang-format on */

const struct matrix_unit *clg_matrix_unit(const struct device *device)
{
    const enum matrix_unit_id id = matrix_unit_of(device);
    return id ? &units[id] : NULL;
}

void clg_ask_for_registers(struct launch *launch, const struct device *device)
{
    const enum matrix_unit_id unit = matrix_unit_of(device);
    if (launch->is_described && (unit == UNIT_dg2 || unit == UNIT_pvc) && !device->has_stand_ins)
        clg_append(launch->variant.options, CLG_MAX_OPTIONS, " -cl-intel-256-GRF-per-thread");
}

void clg_add_matrix_unit(struct launch *launch, const struct device *device, clgemm_type type,
                         bool may_round)
{
    const struct matrix_unit *unit = clg_matrix_unit(device);
    launch->unit_types = UINT64_C(1) << type;
    if (!launch->is_described)
        return;
    clg_add_sources(launch, "units/registers.cl");
    if (device->has_stand_ins)
        clg_add_sources(launch, "common/small_floats.cl", "units/warp.cl", "stand_ins/warp.cl",
                        unit->stand_in);
    else if (unit->generation >= 75)
        clg_add_sources(launch, "isa/nvidia.cl", "isa/ptx.cl", unit->instructions);
    else
        clg_add_sources(launch, "units/warp.cl", unit->instructions);
    clg_add_sources(launch, unit->filling, "units/slot.cl");
    clg_define(launch, "INPUT_BYTES", type_bytes(type));
    clg_define(launch, "BYTE_PRODUCTS", is_integer(type));
    clg_define(launch, "STAND_INS", device->has_stand_ins);
    clg_define(launch, "UNIT_GENERATION", unit->generation);
    clg_define(launch, "WARP_SIZE", unit->warp_size);
    clg_define(launch, "FRAGMENT_WORDS", unit->fragment_words);
    clg_define(launch, "SUM_ROWS", unit->sum_rows);
    clg_define(launch, "ASYNC_COPIES", unit->has_async_copies);
    clg_define(launch, "MATRIX_LOADS", unit->has_matrix_loads);
    clg_define(launch, "WIDENS_F16", unit_widens(unit, type, may_round));
    clg_ask_for_registers(launch, device);
    if (unit->build_options && !device->has_stand_ins)
        clg_append(launch->variant.options, CLG_MAX_OPTIONS, "%s", unit->build_options);
}
