#include "support/promises.h"

#include "support/problem_facts.h"

#include <math.h>

/* ---- The problems of each family ------------------------------------------------------------- */

static bool any_problem(const struct problem *problem)
{
    (void)problem;
    return true;
}

/* Only the conversions of layouts, which have no descriptor. */
static bool transpose_problem(const struct problem *problem)
{
    return problem->operation == OPERATION_TRANSPOSE;
}

/* With unaligned offsets, only if both inputs lie along k. */
static bool gemv_problem(const struct problem *problem)
{
    const clgemm_matmul *matmul = &problem->matmul;
    if (is_conv(problem))
        return is_pass(problem, CLGEMM_BIAS_GRADIENT) && !problem->formula.unaligned;
    return rows_of(matmul) <= 64 && (!matmul->unaligned || lies_along_k(matmul));
}

static bool depthwise_problem(const struct problem *problem)
{
    const clgemm_conv *conv = &problem->conv;
    bool has_pointwise_groups = is_conv(problem) && conv->pass < CLGEMM_FILTER_GRADIENT &&
                                conv->groups > 1 && terms_of(problem) && steps_at_most(conv, 1, 1);
    return (slides_one_filter(problem) || has_pointwise_groups) && channels_read(conv) <= 16 &&
           terms_of(problem) <= 256 && steps_at_most(conv, 11, 4);
}

static bool stencil_problem(const struct problem *problem)
{
    const clgemm_conv *conv = &problem->conv;
    return is_conv(problem) && conv->pass < CLGEMM_FILTER_GRADIENT && conv->rank <= 2 &&
           taps_of(conv) > 1 && terms_of(problem) && conv->in_channels == conv->groups &&
           conv->out_channels == conv->groups && steps_at_most(conv, 7, 2) &&
           product_of(conv->dilation, conv->rank) == 1;
}

static bool strip_gradient_problem(const struct problem *problem)
{
    const clgemm_conv *conv = &problem->conv;
    return is_pass(problem, CLGEMM_FILTER_GRADIENT) && terms_of(problem) && conv->groups > 1 &&
           conv->in_channels == conv->groups && conv->out_channels == conv->groups &&
           steps_at_most(conv, 64, 8);
}

/* Whatever the layout, since repacking mends it; only the gradients over pixels are not repacked.
 */
static bool tensor_core_problem(const struct problem *problem)
{
    const struct formula *formula = &problem->formula;
    const clgemm_conv *conv = &problem->conv;
    if (!terms_of(problem) || is_pass(problem, CLGEMM_BIAS_GRADIENT))
        return false;
    if (is_pass(problem, CLGEMM_FILTER_GRADIENT))
        return has_plain_halves(formula) && !formula->unaligned && channels_read(conv) % 8 == 0 &&
               channels_written(conv) % 8 == 0 && conv->in_pitch % 8 == 0 &&
               conv->out_pitch % 8 == 0;
    if (is_conv(problem) && formula->zero_b == CLGEMM_PER_COLUMN)
        return false;
    if (formula->type == CLGEMM_F32)
        return formula->math == CLGEMM_MATH_TF32 || formula->math == CLGEMM_MATH_SPLIT;
    if (is_conv(problem) && has_input_expressions(formula) && type_bytes(formula->type) <= 2 &&
        formula->math != CLGEMM_MATH_ROUNDED)
        return false;
    if (is_half(formula->type) && formula->b_type == formula->type)
        return true;
    if (is_half(formula->type) || type_bytes(formula->type) == 1)
        return type_bytes(formula->b_type) == 1;
    return real_type(formula->type) == CLGEMM_F64;
}

static bool mma_problem(const struct problem *problem)
{
    /* It stores a complex number as one vector. */
    if (is_complex(problem->formula.type) && !is_aligned(problem, CLGEMM_BUFFER_OUT, 1))
        return false;
    return tensor_core_problem(problem) && problem->formula.math != CLGEMM_MATH_SPLIT;
}

/* The copy engine has five axes. */
static bool hopper_problem(const struct problem *problem)
{
    const clgemm_conv *conv = &problem->conv;
    if (!tensor_core_problem(problem) || real_type(problem->formula.type) == CLGEMM_F64)
        return false;
    if (!is_conv(problem))
        return problem->matmul.batch[CLGEMM_MAX_BATCH_RANK - 1] == 1;
    return conv->rank < 3 || (conv->groups == 1 && conv->math != CLGEMM_MATH_SPLIT);
}

static bool skinny_problem(const struct problem *problem)
{
    const clgemm_matmul *matmul = &problem->matmul;
    if (is_conv(problem) || matmul->layout != CLGEMM_ROW_MAJOR || matmul->n == 1 ||
        !lies_along_k(matmul) || matmul->b_type > CLGEMM_Q8_0)
        return false;
    int64_t b_unit = matmul->b_type == CLGEMM_Q4_0 ? 128 : is_packed(matmul->b_type) ? 32 : 8;
    return rows_of(matmul) <= 256 && matmul->k && matmul->k % 128 == 0 && matmul->block % 32 == 0 &&
           is_half(matmul->type) &&
           (matmul->b_type == matmul->type || type_bytes(matmul->b_type) == 1) &&
           !has_input_expressions(&problem->formula) && is_aligned(problem, CLGEMM_BUFFER_A, 8) &&
           is_aligned(problem, CLGEMM_BUFFER_B, b_unit);
}

static bool mixed_problem(const struct problem *problem)
{
    const clgemm_matmul *matmul = &problem->matmul;
    const clgemm_type b_type = problem->formula.b_type;
    const int in_a_byte = clg_types[b_type].elements;
    if (is_conv(problem) || matmul->layout != CLGEMM_ROW_MAJOR || matmul->n == 1 ||
        !lies_along_k(matmul) ||
        !(has_own_scales(b_type) || (is_integer(b_type) && in_a_byte <= 2)))
        return false;
    const int b_unit = has_own_scales(b_type) ? 1 : 16 * in_a_byte;
    if (matmul->constant_b && matmul->k % b_unit)
        return false;
    return matmul->k && matmul->k % 8 == 0 && is_half(matmul->type) &&
           !has_input_expressions(&problem->formula) && is_aligned(problem, CLGEMM_BUFFER_A, 8) &&
           is_aligned(problem, CLGEMM_BUFFER_B, b_unit);
}

static bool int8_problem(const struct problem *problem)
{
    return problem->formula.math == CLGEMM_MATH_INT8 && has_own_scales(problem->formula.b_type) &&
           lies_along_k(&problem->matmul) && !*problem->formula.expressions[OF_B];
}

static bool patch_problem(const struct problem *problem)
{
    const clgemm_conv *conv = &problem->conv;
    if (!slides_one_filter(problem) || conv->rank > 2 || !has_plain_halves(&problem->formula))
        return false;
    int64_t outputs = channels_written(conv);
    return channels_read(conv) <= 32 && taps_of(conv) * round_up(channels_read(conv), 4) <= 288 &&
           steps_at_most(conv, 11, 2) &&
           (conv->groups == 1 || outputs == 8 || outputs == 16 || outputs == 32);
}

static bool patch_gradient_problem(const struct problem *problem)
{
    const clgemm_conv *conv = &problem->conv;
    if (!is_pass(problem, CLGEMM_FILTER_GRADIENT) || conv->rank > 2 || taps_of(conv) < 2 ||
        !terms_of(problem) || !has_plain_halves(&problem->formula))
        return false;
    const int64_t inputs = channels_read(conv);
    return steps_at_most(conv, 7, 2) && channels_written(conv) % 8 == 0 &&
           is_aligned(problem, CLGEMM_BUFFER_A, 8) &&
           (inputs <= 4 || (inputs % 8 == 0 && is_aligned(problem, CLGEMM_BUFFER_B, 8)));
}

static bool overlap_add_problem(const struct problem *problem)
{
    const clgemm_conv *conv = &problem->conv;
    const struct formula *formula = &problem->formula;
    if (!is_pass(problem, CLGEMM_TRANSPOSED) && !is_pass(problem, CLGEMM_DATA_GRADIENT))
        return false;
    int64_t contributions = clg_stored_matrix(problem, CLGEMM_BUFFER_A).lines * taps_of(conv) *
                            channels_written(conv) * conv->groups;
    return product_of(conv->stride, conv->rank) > 1 && terms_of(problem) && contributions &&
           contributions <= 32 << 20 && taps_of(conv) <= 4096 &&
           channels_written(conv) <= (conv->constant_b ? 15 : 32) && !formula->zero_a &&
           !formula->zero_b && !has_input_expressions(formula);
}

/* A matrix times a vector is computed as its transpose, in which A's zero point is B's. */
static bool has_stored_inputs(const struct problem *problem)
{
    const struct formula *formula = &problem->formula;
    const clgemm_matmul *matmul = &problem->matmul;
    if (has_input_expressions(formula) || formula->zero_b)
        return false;
    return is_conv(problem)
               ? !is_pass(problem, CLGEMM_BIAS_GRADIENT)
               : matmul->inc_a == CLGEMM_PACKED && matmul->inc_b == CLGEMM_PACKED &&
                     (!formula->zero_a ||
                      (matmul->layout == CLGEMM_ROW_MAJOR && matmul->n > 1 &&
                       (matmul->trans_a == CLGEMM_NO_TRANS || formula->zero_a != CLGEMM_PER_ROW)));
}

static bool avx512_bf16_problem(const struct problem *problem)
{
    return problem->formula.type == CLGEMM_BF16 && problem->formula.b_type == CLGEMM_BF16 &&
           problem->formula.scale_b != CLGEMM_PER_BLOCK && has_stored_inputs(problem);
}

static bool amx_problem(const struct problem *problem)
{
    clgemm_type type = problem->formula.type;
    return avx512_bf16_problem(problem) ||
           ((type == CLGEMM_I8 || type == CLGEMM_U8) && has_stored_inputs(problem));
}

static bool merged_groups_problem(const struct problem *problem)
{
    const clgemm_conv *conv = &problem->conv;
    return is_pass(problem, CLGEMM_FILTER_GRADIENT) && taps_of(conv) > 1 && terms_of(problem) &&
           channels_read(conv) <= 8 && conv->groups % 2 == 0 &&
           conv->out_channels * taps_of(conv) <= 1 << 18;
}

static bool depthwise_gradient_problem(const struct problem *problem)
{
    const clgemm_conv *conv = &problem->conv;
    return is_pass(problem, CLGEMM_FILTER_GRADIENT) && (taps_of(conv) > 1 || conv->groups > 1) &&
           terms_of(problem) && channels_read(conv) <= 8 && taps_of(conv) <= 1024 &&
           conv->type == CLGEMM_F32 && conv->b_type == CLGEMM_F32 && !*conv->a_expression &&
           !*conv->b_expression;
}

static bool winograd_problem(const struct problem *problem)
{
    const clgemm_conv *conv = &problem->conv;
    return slides_one_filter(problem) && conv->math == CLGEMM_MATH_WINOGRAD && conv->rank == 2 &&
           taps_of(conv) == 9 && steps_at_most(conv, 3, 1) && conv->b_type == CLGEMM_F32 &&
           !has_input_expressions(&problem->formula) && channels_read(conv) >= 8 &&
           channels_written(conv) >= 8;
}

static bool half_problem(const struct problem *problem)
{
    return is_half(problem->formula.type);
}

static bool attention_hopper_problem(const struct problem *problem)
{
    for (clgemm_buffer role = CLGEMM_BUFFER_A; role <= CLGEMM_BUFFER_OUT; role++)
        if (role != CLGEMM_BUFFER_BIAS &&
            !(is_aligned(problem, role, 8) && clg_stored_matrix(problem, role).ld))
            return false;
    return half_problem(problem) && problem->attention.keys && problem->attention.depth % 8 == 0;
}

static bool no_problem(const struct problem *problem)
{
    (void)problem;
    return false;
}

/* The routines of BLAS have promises apart from the other problems. */
static bool serves_routine(const char *solver, const struct problem *problem)
{
    if (problem->blas.routine == CLGEMM_TRSM)
        return strcmp(solver, "substitution") == 0;
    if (strcmp(solver, "mma") == 0)
        return problem->formula.type == CLGEMM_F64 && terms_of(problem);
    return !strcmp(solver, "direct") || !strcmp(solver, "cpu") || !strcmp(solver, "tiled");
}

bool has_only_routines(const struct solver *solver)
{
    return strcmp(solver->name, "substitution") == 0;
}

/* ---- The devices of each family -------------------------------------------------------------- */

static bool any_device(const struct device *device)
{
    (void)device;
    return true;
}

static bool cpu_device(const struct device *device)
{
    return device->is_cpu && !device->is_llvmpipe;
}

static bool amx_device(const struct device *device)
{
    return device->has_amx;
}

static bool avx512_bf16_device(const struct device *device)
{
    return device->has_avx512_bf16;
}

/* Every desktop GPU has this much. */
static bool work_group_device(const struct device *device)
{
    return device->max_group_size >= 256 && device->local_bytes >= 32 << 10 && !device->is_llvmpipe;
}

static bool matrix_unit_device(const struct device *device)
{
    return device->compute_capability >= 75 || device->matrix_unit;
}

static bool sm_80_device(const struct device *device)
{
    return device->compute_capability >= 80;
}

static bool sm_90_device(const struct device *device)
{
    return device->compute_capability == 90;
}

/* The warps of Arc have eight lanes, and too few registers for the largest depths. */
static bool matrix_unit_attends(const struct device *device, const struct problem *problem)
{
    const enum matrix_unit_id unit = matrix_unit_of(device);
    return (unit != UNIT_sm_75 || problem->formula.type == CLGEMM_F16) &&
           (unit != UNIT_dg2 || problem->attention.depth <= 128);
}

static const struct promise {
    const char *solver;
    bool (*runs_on)(const struct device *device);
    bool (*serves)(const struct problem *problem);
} promises[] = {
    {"direct", any_device, any_problem},
    {"cpu", cpu_device, any_problem},
    {"int8", cpu_device, int8_problem},
    {"amx", amx_device, amx_problem},
    {"avx512_bf16", avx512_bf16_device, avx512_bf16_problem},
    {"tiled", work_group_device, any_problem},
    {"gemv", work_group_device, gemv_problem},
    {"depthwise", work_group_device, depthwise_problem},
    {"depthwise_gradient", cpu_device, depthwise_gradient_problem},
    {"stencil", work_group_device, stencil_problem},
    {"strip_gradient", work_group_device, strip_gradient_problem},
    {"overlap_add", any_device, overlap_add_problem},
    {"substitution", any_device, no_problem},
    {"merged_groups", work_group_device, merged_groups_problem},
    {"winograd", work_group_device, winograd_problem},
    {"transpose", any_device, transpose_problem},
    {"attention_tiled", work_group_device, any_problem},
    {"attention_mma", matrix_unit_device, half_problem},
    {"attention_hopper", sm_90_device, attention_hopper_problem},
    {"attention_cpu", cpu_device, any_problem},
    {"mma", matrix_unit_device, mma_problem},
    {"hopper", sm_90_device, hopper_problem},
    {"skinny", sm_80_device, skinny_problem},
    {"mixed", sm_80_device, mixed_problem},
    {"patch", sm_80_device, patch_problem},
    {"patch_gradient", sm_80_device, patch_gradient_problem},
};

static const struct promise *promise_of(const struct solver *solver)
{
    for (size_t i = 0; i < COUNT_OF(promises); i++)
        if (strcmp(promises[i].solver, solver->name) == 0)
            return &promises[i];
    ck_abort_msg("%s does not say what the %s family must serve", __FILE__, solver->name);
    abort();
}

/* Only NVIDIA's from sm_80 on have f32 and f64. Turing lacks bf16, and so the terms into which
 * scaled weights and the results of expressions are split. gfx11 would not keep integers exact
 * that are widened to floats. */
static bool matrix_unit_has_types(const struct device *device, const struct formula *formula)
{
    const enum matrix_unit_id unit = matrix_unit_of(device);
    const bool needs_terms = has_input_expressions(formula) ||
                             formula->scale_b == CLGEMM_PER_BLOCK ||
                             has_own_scales(formula->b_type);
    if (unit == UNIT_sm_80 || unit == UNIT_sm_89)
        return true;
    if (unit == UNIT_gfx11 && is_integer(formula->type) &&
        (formula->zero_a || formula->zero_b || is_packed(formula->b_type)))
        return false;
    if (unit == UNIT_sm_75 && needs_terms)
        return formula->type == CLGEMM_F16 && formula->math == CLGEMM_MATH_ROUNDED;
    return type_bytes(formula->type) <= 2 && (unit != UNIT_sm_75 || formula->type != CLGEMM_BF16);
}

bool must_run_on(const struct solver *solver, const struct device *device)
{
    return promise_of(solver)->runs_on(device);
}

bool must_serve(const struct solver *solver, const struct device *device,
                const struct problem *problem)
{
    enum { LLVMPIPE_TERMS = 512 }; /* it cuts loops short, and not every sum can be split */
    if (solver->is_for_attention != (problem->operation == OPERATION_ATTENTION))
        return false;
    if (!must_run_on(solver, device) ||
        (real_type(problem->formula.type) == CLGEMM_F64 && !device->has_f64) ||
        (device->is_llvmpipe && terms_of(problem) > LLVMPIPE_TERMS))
        return false;
    if (strcmp(solver->name, "mma") == 0 && !matrix_unit_has_types(device, &problem->formula))
        return false;
    if (strcmp(solver->name, "attention_mma") == 0 && !matrix_unit_attends(device, problem))
        return false;
    if (!clg_problem_bytes(problem, CLGEMM_BUFFER_OUT))
        return strcmp(solver->name, "direct") == 0;
    if (problem->operation == OPERATION_BLAS)
        return serves_routine(solver->name, problem);
    return promise_of(solver)->serves(problem);
}

clgemm_status check_promise(const struct solver *solver, const struct device *device,
                            const struct problem *problem)
{
    if (!must_serve(solver, device, problem))
        return CLGEMM_SUCCESS;
    char text[CLGEMM_MAX_TEXT];
    struct query query = {.problem = text};
    clg_problem_print(problem, text);
    clg_query_ask(&query, device, problem);
    for (int i = 0; i < solver->preset_count; i++) {
        struct choice choice = clg_choice_preset(solver, i);
        if (isfinite(clg_fit(&choice, &query)))
            return CLGEMM_SUCCESS;
    }
    return clg_fail(CLGEMM_UNSUPPORTED, "%s must serve %s, but declines: %s", solver->name, text,
                    clg_refusal_of(solver, &query));
}
