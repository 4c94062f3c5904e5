/* Facts about a problem, worked out apart from the library's lowering. */
#ifndef CLG_PROBLEM_FACTS_H
#define CLG_PROBLEM_FACTS_H

#include "support/suite.h"

static inline bool is_conv(const struct problem *problem)
{
    return problem->operation == OPERATION_CONV;
}

static inline bool is_pass(const struct problem *problem, clgemm_pass pass)
{
    return is_conv(problem) && problem->conv.pass == pass;
}

static inline int64_t product_of(const int64_t *values, int64_t count)
{
    int64_t product = 1;
    while (count--)
        product = saturating_mul(product, values[count]);
    return product;
}

static inline int64_t taps_of(const clgemm_conv *conv)
{
    return product_of(conv->filter, conv->rank);
}

/* Of one group, in the tensor that the filter slides over. */
static inline int64_t channels_read(const clgemm_conv *conv)
{
    return (conv->pass == CLGEMM_DATA_GRADIENT ? conv->out_channels : conv->in_channels) /
           conv->groups;
}

static inline int64_t channels_written(const clgemm_conv *conv)
{
    return (conv->pass == CLGEMM_DATA_GRADIENT ? conv->in_channels : conv->out_channels) /
           conv->groups;
}

/* The most products in one output's sum. */
static inline int64_t terms_of(const struct problem *problem)
{
    const clgemm_conv *conv = &problem->conv;
    if (problem->operation == OPERATION_ATTENTION)
        return problem->attention.keys;
    if (problem->operation == OPERATION_BLAS)
        return is_rank_update(&problem->blas) ? problem->blas.k
                                              : max64(problem->blas.m, problem->blas.n);
    if (!is_conv(problem))
        return problem->matmul.k;
    if (conv->pass < CLGEMM_FILTER_GRADIENT)
        return taps_of(conv) * channels_read(conv);
    int64_t output[CLGEMM_MAX_RANK];
    assert_ok(clgemm_conv_output(conv, output));
    return conv->batch * product_of(output, conv->rank);
}

/* Matrices that share their other operand may be stacked, so all of their rows count. */
static inline int64_t rows_of(const clgemm_matmul *matmul)
{
    bool row_major = matmul->layout == CLGEMM_ROW_MAJOR;
    int64_t rows = row_major ? matmul->m : matmul->n;
    for (int axis = 0; axis < CLGEMM_MAX_BATCH_RANK; axis++)
        if (!(row_major ? matmul->stride_b : matmul->stride_a)[axis])
            rows = saturating_mul(rows, matmul->batch[axis]);
    return rows;
}

static inline bool lies_along_k(const clgemm_matmul *matmul)
{
    bool row_major = matmul->layout == CLGEMM_ROW_MAJOR;
    return (matmul->trans_a == CLGEMM_NO_TRANS) == row_major && matmul->inc_a == CLGEMM_PACKED &&
           (matmul->trans_b == CLGEMM_NO_TRANS) != row_major && matmul->inc_b == CLGEMM_PACKED;
}

static inline bool is_half(clgemm_type type)
{
    return type == CLGEMM_F16 || type == CLGEMM_BF16;
}

static inline bool has_input_expressions(const struct formula *formula)
{
    return *formula->expressions[OF_A] || *formula->expressions[OF_B];
}

static inline bool has_plain_halves(const struct formula *formula)
{
    return is_half(formula->type) && formula->b_type == formula->type &&
           !has_input_expressions(formula);
}

/* Every line starts at a multiple of so many elements, and its elements are adjacent. */
static inline bool is_aligned(const struct problem *problem, clgemm_buffer buffer, int64_t elements)
{
    const struct stored_matrix matrix = clg_stored_matrix(problem, buffer);
    for (int axis = 0; axis < CLGEMM_MAX_BATCH_RANK; axis++)
        if (matrix.stride[axis] % elements)
            return false;
    return !problem->formula.unaligned && matrix.inc == 1 && matrix.ld % elements == 0;
}

/* A forward convolution, or a backward one at stride 1, whose filter is more than a pixel. */
static inline bool slides_one_filter(const struct problem *problem)
{
    const clgemm_conv *conv = &problem->conv;
    return is_conv(problem) && conv->pass < CLGEMM_FILTER_GRADIENT && taps_of(conv) > 1 &&
           terms_of(problem) &&
           (conv->pass == CLGEMM_FORWARD || product_of(conv->stride, conv->rank) == 1);
}

static inline bool steps_at_most(const clgemm_conv *conv, int64_t filter, int64_t step)
{
    for (int axis = 0; axis < conv->rank; axis++)
        if (conv->filter[axis] > filter || conv->stride[axis] > step || conv->dilation[axis] > step)
            return false;
    return true;
}

#endif
