#include "operators/operators.h"

struct value *multiply(struct trace *trace, struct value *a, struct value *b, struct value **in)
{
    int a_rank = a->shape.rank, b_rank = b->shape.rank;
    if (a->shape.size[a_rank - 1] != b->shape.size[b_rank - 2])
        fail("%s cannot be multiplied by %s", print_shape(a->shape).text,
             print_shape(b->shape).text);
    struct shape batch = broadcast_shapes(axes_between(a->shape, 0, a_rank - 2),
                                          axes_between(b->shape, 0, b_rank - 2));
    struct shape matrix = SHAPE(a->shape.size[a_rank - 2], b->shape.size[b_rank - 1]);
    const struct value product = {.kind = MATMUL, .shape = joined_shapes(batch, matrix)};
    return add_product(trace, product, a, b, in);
}

/* As NumPy's: a vector is a row on the left and a column on the right. */
static struct value *trace_matmul(struct trace *trace, const struct node *node, struct value **in)
{
    struct value *a = in[0], *b = in[weights_index(node)];
    bool is_row = checked_axis(-1, a->shape.rank) == 0;
    bool is_column = checked_axis(-1, b->shape.rank) == 0;
    struct value *result =
        multiply(trace, is_row ? reshape(trace, a, with_rank(a->shape, 2)) : a,
                 is_column ? reshape(trace, b, SHAPE(b->shape.size[0], 1)) : b, in);
    int rank = result->shape.rank;
    return reshape(trace, result,
                   joined_shapes(axes_between(result->shape, 0, rank - 1 - is_row),
                                 axes_between(result->shape, rank - 1, rank - is_column)));
}

static struct value *multiply_matrices(struct trace *trace, const struct node *node,
                                       struct value **in)
{
    struct value *a = in[0], *b = in[weights_index(node)];
    if (a->shape.rank != 2 || b->shape.rank != 2)
        fail("%s and %s are not both matrices", print_shape(a->shape).text,
             print_shape(b->shape).text);
    a = integer_attribute(node, "transA", 0) ? swap_last_axes(trace, a) : a;
    b = integer_attribute(node, "transB", 0) ? swap_last_axes(trace, b) : b;
    return with_number(trace, MULTIPLY, multiply(trace, a, b, in),
                       real_attribute(node, "alpha", 1));
}

static struct value *trace_gemm(struct trace *trace, const struct node *node, struct value **in)
{
    struct value *result = multiply_matrices(trace, node, in);
    double beta = real_attribute(node, "beta", 1);
    if (!in[2] || beta == 0)
        return result;
    struct value *sum = binary(trace, ADD, result, with_number(trace, MULTIPLY, in[2], beta));
    return reshape(trace, sum, result->shape);
}

static const char *refuse_quantised(const struct node *node)
{
    const struct tensor *b = input_of(node, weights_index(node));
    return refuse_quantisation(node, b->has_shape && b->shape.rank == 2);
}

static const char *refuse_quantised_gemm(const struct node *node)
{
    const struct tensor *b = input_of(node, weights_index(node)), *bias = input_of(node, 6);
    int64_t columns = b->shape.size[!integer_attribute(node, "transB", 0)];
    if (real_attribute(node, "alpha", 1) != 1)
        return "its alpha is not served";
    if (bias && !same_shape(bias->shape, SHAPE(columns)))
        return "its bias is not known to be one for each column";
    return refuse_quantised(node);
}

const struct op matmul_ops[] = {
    {"Gemm", 7, REALS, MULTIPLIES, trace_gemm, PLAIN_FORM, "alpha beta transA transB"},
    {"MatMul", 1, REALS | 1 << I32 | 1 << I64, MULTIPLIES, trace_matmul, PLAIN_FORM},
    {"MatMulInteger", 10, BYTES, MULTIPLIES, trace_matmul, INTEGER_FORM, "", 0, refuse_quantised},
    {"QLinearMatMul", 10, BYTES, MULTIPLIES, trace_matmul, QLINEAR_FORM, "", QLINEAR_HOST_INPUTS,
     refuse_quantised},
    {"com.microsoft.QGemm", 1, BYTES, MULTIPLIES, multiply_matrices, QGEMM_FORM,
     "alpha transA transB", ON_HOST(7) | ON_HOST(8), refuse_quantised_gemm},
    {0},
};
