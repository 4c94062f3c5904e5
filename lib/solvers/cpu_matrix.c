/* The main loop for CPUs with x86's instructions for products of bf16 and of bytes. They are
 * families of their own, so that a probe, a refusal or a stored entry concerns them alone. */
#include "solvers/cpu_loop.h"

enum { BLOCK_K = FIRST_OWN_PARAMETER, BLOCK_KIB, SPLIT_M };
enum { STRIP_K = SPLIT_M + 1 };
enum { ROWS = SPLIT_M + 1, VECTORS, SHARE, DOTS };
enum { VECTOR_BYTES = 64, AMX_ROWS = 32, AMX_VECTORS = 2 };

#define PROBE "matmul m=50 n=70 k=200 trans_b=1"

/* But for A's zero point, nothing is decoded. */
static const char *check_operands(const struct contraction *contraction)
{
    struct operand a = contraction->a;
    a.zero.spread = CLGEMM_NONE;
    if (is_coded(&a) || is_coded(&contraction->b))
        return "it takes no strided inputs, expressions of inputs, or weights that need decoding";
    return NULL;
}

static bool is_bf16(const struct contraction *contraction)
{
    return contraction->a.type == CLGEMM_BF16 && contraction->b.type == CLGEMM_BF16;
}

static bool is_byte(clgemm_type type)
{
    return type == CLGEMM_I8 || type == CLGEMM_U8;
}

static struct cpu_design design_of(enum micro_kernel micro_kernel, const int *values)
{
    return (struct cpu_design){.loop = PANELS,
                               .micro_kernel = micro_kernel,
                               .packs_b = true,
                               .vector_bytes = VECTOR_BYTES,
                               .block_k = values[BLOCK_K],
                               .block_kib = values[BLOCK_KIB],
                               .split_m = values[SPLIT_M],
                               .shares = values[SHARE]};
}

static bool wants_window(const struct contraction *contraction, const int *values)
{
    (void)values;
    return clg_cpu_wants_window(contraction);
}

static bool reverses_filter(const struct contraction *contraction, const int *values)
{
    (void)values;
    return packs_stored_filter(contraction);
}

/* ---- AMX ------------------------------------------------------------------------------------- */

static const struct preset amx_presets[] = {
    /* block_k, block_kib, split_m, strip_k */
    {{4096, 1024, 1, 256}, UNIVERSAL},
    {{4096, 1024, 1, 4096}, UNIVERSAL},
    {{4096, 128, 1, 256}, UNIVERSAL},
    {{512, 512, 1, 512}, UNIVERSAL},
};

static const char *amx_obstacle(const struct device *device, const struct contraction *contraction)
{
    (void)contraction;
    return device->has_amx ? NULL : "the device has no AMX";
}

static const char *configure_amx(struct kernel *kernel, const struct device *device,
                                 const struct contraction *contraction, const int *values)
{
    if (!is_bf16(contraction) && !(is_byte(contraction->a.type) && is_byte(contraction->b.type)))
        return "A and B must both be bf16, or both 8-bit integers";
    struct cpu_design design = design_of(AMX_TILES, values);
    design.rows = AMX_ROWS;
    design.vectors = AMX_VECTORS;
    design.strip_k = values[STRIP_K];
    kernel->launch.needs_tile_state = !device->has_stand_ins;
    clg_define(&kernel->launch, "VECTOR_BYTES", VECTOR_BYTES);
    clg_define(&kernel->launch, "ROWS", AMX_ROWS);
    clg_define(&kernel->launch, "VECTORS", AMX_VECTORS);
    const char *refusal = check_operands(contraction);
    return refusal ? refusal : clg_configure_cpu_loop(kernel, device, contraction, &design);
}

const struct solver clg_amx_solver = {
    .name = "amx",
    .revision = 1,
    .parameters =
        {
            CPU_LOOP_PARAMETERS,
            [STRIP_K] = {"strip_k", RUN_TIME, VALUES(128, 192, 256, 512, 4096)},
        },
    .presets = amx_presets,
    .preset_count = COUNT_OF(amx_presets),
    .obstacle = amx_obstacle,
    .probe = PROBE,
    .solve = clg_solve_product,
    .main_loop = &(const struct main_loop){.configure = configure_amx,
                                           .wants_window = wants_window,
                                           .reverses_filter = reverses_filter,
                                           .adds_slices = true},
};

/* ---- vdpbf16ps ------------------------------------------------------------------------------- */

static const struct preset bf16_presets[] = {
    /* block_k, block_kib, split_m, rows, vectors, share, dots */
    {{512, 512, 1, 6, 4}, UNIVERSAL},      {{2048, 512, 1, 6, 4}, UNIVERSAL},
    {{384, 256, 1, 12, 2}, SPECIAL},       {{768, 512, 1, 8, 3}, SPECIAL},
    {{4096, 256, 1, 4, 4, 0, 1}, GENERAL}, {{4096, 256, 1, 6, 4, 0, 1}, SPECIAL},
    {{384, 256, 1, 12, 1}, SPECIAL},
};

static const char *bf16_obstacle(const struct device *device, const struct contraction *contraction)
{
    (void)contraction;
    return device->has_avx512_bf16 ? NULL : "the device has no AVX512_BF16";
}

static const char *configure_bf16(struct kernel *kernel, const struct device *device,
                                  const struct contraction *contraction, const int *values)
{
    if (!is_bf16(contraction))
        return "A and B must both be bf16";
    if (values[DOTS] && (!contraction->a.k_major || !contraction->b.k_major ||
                         contraction->window.rank || has_structured_input(contraction)))
        return "dots need two plain matrices that are contiguous along k";
    struct cpu_design design = design_of(BF16_VECTORS, values);
    design.loop = values[DOTS] ? DOT_PRODUCTS : PANELS;
    design.packs_b = !values[DOTS];
    design.rows = values[ROWS];
    design.vectors = values[VECTORS];
    clg_define(&kernel->launch, "VECTOR_BYTES", VECTOR_BYTES);
    const char *refusal = check_operands(contraction);
    return refusal ? refusal : clg_configure_cpu_loop(kernel, device, contraction, &design);
}

static bool bf16_wants_window(const struct contraction *contraction, const int *values)
{
    return !values[DOTS] && wants_window(contraction, values);
}

const struct solver clg_avx512_bf16_solver = {
    .name = "avx512_bf16",
    .revision = 1,
    .parameters =
        {
            CPU_LOOP_PARAMETERS,
            [ROWS] = {"rows", COMPILED, VALUES(1, 2, 4, 6, 8, 12)},
            [VECTORS] = {"vectors", COMPILED, VALUES(1, 2, 3, 4)},
            [DOTS] = {"dots", COMPILED, VALUES(0, 1), .is_optional = true},
        },
    .presets = bf16_presets,
    .preset_count = COUNT_OF(bf16_presets),
    .obstacle = bf16_obstacle,
    .probe = PROBE,
    .solve = clg_solve_product,
    .main_loop = &(const struct main_loop){.configure = configure_bf16,
                                           .wants_window = bf16_wants_window,
                                           .reverses_filter = reverses_filter,
                                           .adds_slices = true},
};
