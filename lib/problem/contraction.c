#include "problem/contraction.h"

#include "problem/kinds.h"

static struct aux aux_of(const struct formula *formula, clgemm_buffer buffer)
{
    return (struct aux){clg_buffer_spread(formula, buffer),
                        real_type(clg_buffer_type(formula, buffer)), buffer};
}

static struct operand operand_of(const struct formula *formula, clgemm_buffer buffer)
{
    return (struct operand){.buffer = buffer,
                            .type = real_type(clg_buffer_type(formula, buffer)),
                            .inc = 1,
                            .aligned = !formula->unaligned};
}

static struct expression expression_of(const struct formula *formula, int which)
{
    const char *text = formula->expressions[which];
    return (struct expression){clg_expression_names[which], *text ? text : NULL};
}

/* A permission that cannot apply leaves a problem like any plain one. */
static clgemm_math math_of(const struct problem *problem)
{
    const struct formula *formula = &problem->formula;
    bool applies = formula->math == CLGEMM_MATH_WINOGRAD ? clg_suits_winograd(problem)
                                                         : formula->type == CLGEMM_F32;
    if (formula->math == CLGEMM_MATH_INT8)
        applies = has_own_scales(formula->b_type);
    return applies ? formula->math : CLGEMM_MATH_PLAIN;
}

void clg_lower(struct contraction *contraction, const struct problem *problem)
{
    const struct formula *formula = &problem->formula;
    *contraction = (struct contraction){
        .batch_rank = 1,
        .batch_size = {1, 1, 1, 1},
        .math = math_of(problem),
        .may_round = formula->math == CLGEMM_MATH_ROUNDED,
        .a = operand_of(formula, CLGEMM_BUFFER_A),
        .b = operand_of(formula, CLGEMM_BUFFER_B),
        .c = operand_of(formula, CLGEMM_BUFFER_C),
        .out = operand_of(formula, CLGEMM_BUFFER_OUT),
        .epilogue = {.bias = aux_of(formula, CLGEMM_BUFFER_BIAS),
                     .row_scale = aux_of(formula, CLGEMM_BUFFER_SCALE_A),
                     .activation = formula->activation,
                     .complex = is_complex(formula->type),
                     .expression = expression_of(formula, OF_RESULT)},
        .planes = 1,
        .slices = 1,
    };
    for (int i = 0; i < CLGEMM_MAX_EXTRAS; i++)
        contraction->epilogue.extra[i] = aux_of(formula, CLGEMM_BUFFER_EXTRA_0 + i);
    *(formula->scale_b == CLGEMM_PER_BLOCK ? &contraction->b.block_scale
                                           : &contraction->epilogue.column_scale) =
        aux_of(formula, CLGEMM_BUFFER_SCALE_B);
    contraction->a.zero = aux_of(formula, CLGEMM_BUFFER_ZERO_A);
    contraction->b.zero = aux_of(formula, CLGEMM_BUFFER_ZERO_B);
    contraction->a.expression = expression_of(formula, OF_A);
    contraction->b.expression = expression_of(formula, OF_B);
    clg_kind_of(problem)->lower(contraction, problem);
}

double clg_phase_share(const struct contraction *contraction)
{
    const struct phases *phases = &contraction->phases;
    if (!phases->count)
        return 1;
    return (double)forward_taps(phases) /
           ((double)phases->count * (double)tap_count(&contraction->window));
}

double clg_flop_count(const struct contraction *contraction)
{
    double per_term = has_triangles(contraction) && !contraction->adds_transpose ? 1 : 2;
    return per_term * (double)contraction->batch * (double)contraction->m * (double)contraction->n *
           (double)contraction->k * (double)phase_count(contraction) * clg_phase_share(contraction);
}

void clg_set_flat_stride(const struct contraction *contraction, struct operand *operand,
                         int64_t stride)
{
    for (int axis = 0; axis < CLGEMM_MAX_BATCH_RANK; axis++) {
        operand->batch_stride[axis] = axis < contraction->batch_rank ? stride : 0;
        stride = saturating_mul(stride, contraction->batch_size[axis]);
    }
}

struct contraction clg_groups_side_by_side(const struct contraction *contraction)
{
    struct contraction wide = *contraction;
    wide.n *= wide.batch;
    wide.window.channels *= wide.batch;
    wide.a.batch_stride[0] = wide.c.batch_stride[0] = wide.out.batch_stride[0] = 0;
    return wide;
}

bool clg_is_shared(const struct contraction *contraction, const struct operand *operand)
{
    for (int axis = 0; axis < contraction->batch_rank; axis++)
        if (operand->batch_stride[axis])
            return false;
    return true;
}

bool clg_lines_aligned(const struct contraction *contraction, const struct operand *operand,
                       int width)
{
    const struct window *window = &contraction->window;
    if (window->rank && operand == &contraction->b && window->tap_pitch % width)
        return false;
    if ((has_groups_across(contraction, operand) && width > 1) ||
        (operand->reversed && operand->inc % width))
        return false;
    for (int axis = 0; axis < contraction->batch_rank; axis++)
        if (operand->batch_stride[axis] % width)
            return false;
    return operand->aligned && !operand->strided && operand->ld % width == 0;
}

bool clg_whole_vectors(const struct contraction *contraction, const struct operand *operand,
                       int width)
{
    const struct window *window = &contraction->window;
    int64_t adjacent = operand == &contraction->a ? contraction->m : contraction->n;
    if (operand->k_major)
        adjacent = window->rank && !window->on_b ? window->channels : contraction->k;
    return clg_lines_aligned(contraction, operand, width) && adjacent % width == 0;
}
