#include "operators/operators.h"

enum { SUM, MEAN, PRODUCT, LARGEST, LEAST, L1, L2, SUM_OF_SQUARES };
static const enum function combinations[] = {
    [SUM] = ADD,       [MEAN] = ADD, [PRODUCT] = MULTIPLY, [LARGEST] = MAXIMUM,
    [LEAST] = MINIMUM, [L1] = ADD,   [L2] = ADD,           [SUM_OF_SQUARES] = ADD};

/* Unless the node keeps them. */
static struct value *without_reduced(struct trace *trace, struct value *x, unsigned axes)
{
    struct shape shape = {0};
    for (int axis = 0; axis < x->shape.rank; axis++)
        if (integer_attribute(trace->node, "keepdims", 1) || !(axes >> axis & 1))
            append_axis(&shape, x->shape.size[axis]);
    return reshape(trace, x, shape);
}

static struct value *trace_reduce(struct trace *trace, const struct node *node, struct value **in)
{
    struct value *x = in[0];
    int kind = node->op->detail, rank = x->shape.rank;
    struct reduction reduction = {.function = combinations[kind],
                                  .axes = set_of_axes(list_of(trace, in[1], "axes"), rank),
                                  .is_mean = kind == MEAN};
    if (!reduction.axes && !integer_attribute(node, "noop_with_empty_axes", 0))
        reduction.axes = (1U << rank) - 1;
    if (kind == L1)
        x = unary(trace, ABSOLUTE, x);
    if (kind == L2 || kind == SUM_OF_SQUARES) {
        x = is_real(x->type) ? cast(trace, x, F32) : x; /* squares soon leave the range of f16 */
        x = binary(trace, MULTIPLY, x, x);
    }
    x = reduce(trace, x, reduction);
    x = cast(trace, kind == L2 ? unary(trace, SQUARE_ROOT, x) : x, in[0]->type);
    return without_reduced(trace, x, reduction.axes);
}

/* The first or the last place of the extreme, which a NaN is. */
static struct value *trace_place(struct trace *trace, const struct node *node, struct value **in)
{
    struct value *x = in[0];
    int axis = checked_axis(integer_attribute(node, "axis", 0), x->shape.rank);
    int64_t size = x->shape.size[axis];
    if (!size)
        fail("axis %d of %s is empty", axis, print_shape(x->shape).text);
    bool is_last = integer_attribute(node, "select_last_index", 0);
    struct value *extreme = reduce(trace, x, (struct reduction){node->op->detail, 1U << axis});
    struct value *is_extreme = binary(trace, EQUAL, x, extreme);
    if (is_real(x->type))
        is_extreme = binary(trace, OR, is_extreme, unary(trace, IS_NAN, x));
    struct value *places = along_axis(trace, counting(trace, 0, SHAPE(size)), x, axis);
    places =
        ternary(trace, CHOOSE, is_extreme, places, scalar(trace, I64, is_last ? 0 : (double)size));
    places = reduce(trace, places, (struct reduction){is_last ? MAXIMUM : MINIMUM, 1U << axis});
    return without_reduced(trace, places, 1U << axis);
}

static struct value *trace_scan(struct trace *trace, const struct node *node, struct value **in)
{
    struct value *x = is_real(in[0]->type) ? cast(trace, in[0], F32) : in[0];
    int axis = checked_axis(known_element(in[1], 0).whole, x->shape.rank);
    int64_t size = x->shape.size[axis], step = integer_attribute(node, "reverse", 0) ? -1 : 1;
    int64_t start = step < 0 ? size - 1 : 0;
    x = slice(trace, x, axis, start, size, step);
    if (size && integer_attribute(node, "exclusive", 0)) {
        struct value *parts[] = {
            expand(trace, scalar(trace, x->type, 0), with_size(x->shape, axis, 1)),
            slice(trace, x, axis, 0, size - 1, 1)};
        x = concat(trace, parts, COUNT_OF(parts), axis);
    }
    x = add_value(
        trace,
        (struct value){.kind = SCAN, .type = x->type, .shape = x->shape, .axis = axis, INPUTS(x)});
    return cast(trace, slice(trace, x, axis, start, size, step), in[0]->type);
}

#define ATTRIBUTES "axes keepdims noop_with_empty_axes"

const struct op reduction_ops[] = {
    {"ArgMax", 1, NUMBERS, LAUNCHES, trace_place, MAXIMUM, "axis keepdims select_last_index"},
    {"ArgMin", 1, NUMBERS, LAUNCHES, trace_place, MINIMUM, "axis keepdims select_last_index"},
    {"CumSum", 11, NUMBERS, FOLDS, trace_scan, 0, "exclusive reverse", ON_HOST(1)},
    {"ReduceL1", 1, REALS, LAUNCHES, trace_reduce, L1, ATTRIBUTES, ON_HOST(1)},
    {"ReduceL2", 1, REALS, LAUNCHES, trace_reduce, L2, ATTRIBUTES, ON_HOST(1)},
    {"ReduceMax", 1, NUMBERS, LAUNCHES, trace_reduce, LARGEST, ATTRIBUTES, ON_HOST(1)},
    {"ReduceMean", 1, REALS, LAUNCHES, trace_reduce, MEAN, ATTRIBUTES, ON_HOST(1)},
    {"ReduceMin", 1, NUMBERS, LAUNCHES, trace_reduce, LEAST, ATTRIBUTES, ON_HOST(1)},
    {"ReduceProd", 1, NUMBERS, LAUNCHES, trace_reduce, PRODUCT, ATTRIBUTES, ON_HOST(1)},
    {"ReduceSum", 1, NUMBERS, LAUNCHES, trace_reduce, SUM, ATTRIBUTES, ON_HOST(1)},
    {"ReduceSumSquare", 1, REALS, LAUNCHES, trace_reduce, SUM_OF_SQUARES, ATTRIBUTES, ON_HOST(1)},
    {0},
};
