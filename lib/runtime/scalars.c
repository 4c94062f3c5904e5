/* The caller's numbers for one launch, in the type that the epilogue computes in. */
#include "runtime/operands.h"

#include <inttypes.h>
#include <math.h>

static bool is_zero(double value, clgemm_type type)
{
    return type == CLGEMM_F32 ? (float)value == 0 : value == 0;
}

static clgemm_status check_whole(const char *name, double value, clgemm_type type)
{
    double limit = type == CLGEMM_I32 ? 0x1p31 : 0x1p63;
    if (value == trunc(value) && value >= -limit && value < limit)
        return CLGEMM_SUCCESS;
    return clg_fail(CLGEMM_INVALID, "%s is %g; with out_type=%s it must be a value of that type",
                    name, value, clg_type_name(type));
}

static clgemm_status check_scalars(const struct formula *formula, const clgemm_operands *operands)
{
    clgemm_type type = formula->out_type;
    if (!is_complex(type) && (operands->alpha_imag != 0 || operands->beta_imag != 0))
        return clg_fail(CLGEMM_INVALID, "alpha_imag and beta_imag must be 0 for out_type=%s",
                        clg_type_name(type));
    if (formula->activation == CLGEMM_CLAMP && !(operands->low <= operands->high))
        return clg_fail(CLGEMM_INVALID, "low is %g and high is %g; nothing lies between them",
                        operands->low, operands->high);
    if (is_integer(result_type(type))) {
        CLG_TRY(check_whole("alpha", operands->alpha, type));
        CLG_TRY(check_whole("beta", operands->beta, type));
        for (int i = 0; i < CLGEMM_MAX_SCALARS; i++)
            CLG_TRY(check_whole("a scalar", operands->scalars[i], type));
    }
    if (type_bytes(type) > 1)
        return CLGEMM_SUCCESS;
    if (!(operands->out_scale > 0 && isnormal((float)(1 / operands->out_scale))))
        return clg_fail(CLGEMM_INVALID, "out_scale is %g; it must be a positive f32",
                        operands->out_scale);
    double least = type == CLGEMM_I8 ? -128 : 0, most = is_integer(type) ? least + 255 : 0;
    double zero = operands->out_zero;
    if (zero != trunc(zero) || zero < least || zero > most)
        return clg_fail(CLGEMM_INVALID, "out_zero is %g; for %s it is a whole number from %g to %g",
                        zero, clg_type_name(type), least, most);
    return CLGEMM_SUCCESS;
}

static clgemm_status check_routine_scalars(clgemm_routine routine, const clgemm_operands *operands)
{
    if (routine >= CLGEMM_TRMM && (operands->beta != 0 || operands->beta_imag != 0))
        return clg_fail(CLGEMM_INVALID, "beta must be 0 for trmm and trsm, which have no C");
    if (routine == CLGEMM_HERK && operands->alpha_imag != 0)
        return clg_fail(CLGEMM_INVALID, "alpha_imag must be 0 for herk");
    if ((routine == CLGEMM_HERK || routine == CLGEMM_HER2K) && operands->beta_imag != 0)
        return clg_fail(CLGEMM_INVALID, "beta_imag must be 0 for herk and her2k");
    return CLGEMM_SUCCESS;
}

/* The kernels get the scale of the logits as alpha, and the keys as the first scalar. */
static clgemm_status bind_attention_scalars(struct bound_operands *bound,
                                            const clgemm_attention *attention,
                                            const clgemm_operands *operands)
{
    const int64_t keys = operands->keys == CLGEMM_ALL_KEYS ? attention->keys : operands->keys;
    if (keys < 0 || keys > attention->keys)
        return clg_fail(CLGEMM_INVALID, "keys is %" PRId64 "; this plan takes from 0 to %" PRId64,
                        keys, attention->keys);
    if (operands->beta != 0)
        return clg_fail(CLGEMM_INVALID, "beta must be 0 for attention, whose operand c is V");
    if (!isfinite((float)operands->alpha))
        return clg_fail(CLGEMM_INVALID, "alpha is %g; attention needs a finite scale",
                        operands->alpha);
    bound->reads_inputs = bound->reads_c = true;
    bound->scalars.alpha[0] =
        clg_scalar_bits(operands->alpha / sqrt((double)attention->depth), CLGEMM_F32);
    bound->scalars.given[0] = (cl_ulong)keys;
    return CLGEMM_SUCCESS;
}

clgemm_status clg_bind_scalars(struct bound_operands *bound, const clgemm_plan *plan,
                               const clgemm_operands *operands)
{
    const struct formula *formula = &plan->problem.formula;
    CLG_TRY(check_scalars(formula, operands));
    if (plan->problem.operation == OPERATION_ATTENTION)
        return bind_attention_scalars(bound, &plan->problem.attention, operands);
    if (plan->problem.operation == OPERATION_BLAS)
        CLG_TRY(check_routine_scalars(plan->problem.blas.routine, operands));
    clgemm_type type = result_type(formula->out_type);
    bound->reads_inputs = plan->task.contraction.k &&
                          !(is_zero(operands->alpha, type) && is_zero(operands->alpha_imag, type));
    bound->reads_c = !(is_zero(operands->beta, type) && is_zero(operands->beta_imag, type));
    bound->scalars.alpha[0] = bound->reads_inputs ? clg_scalar_bits(operands->alpha, type) : 0;
    bound->scalars.alpha[1] = bound->reads_inputs ? clg_scalar_bits(operands->alpha_imag, type) : 0;
    bound->scalars.beta[0] = clg_scalar_bits(operands->beta, type);
    bound->scalars.beta[1] = clg_scalar_bits(operands->beta_imag, type);
    for (int i = 0; i < CLGEMM_MAX_SCALARS; i++)
        bound->scalars.given[i] = clg_scalar_bits(operands->scalars[i], type);
    double low = is_integer(type) ? ceil(operands->low) : operands->low;
    bound->scalars.low =
        clg_scalar_bits(formula->activation == CLGEMM_CLAMP ? low : operands->slope, type);
    bound->scalars.high =
        clg_scalar_bits(is_integer(type) ? floor(operands->high) : operands->high, type);
    float out_scale = (float)operands->out_scale;
    bound->scalars.out_factor = (struct reciprocal){1 / out_scale, out_scale};
    bound->scalars.out_zero = (float)operands->out_zero;
    return CLGEMM_SUCCESS;
}
