/* Operators that read shapes, make tensors from them, or give elements other axes. */
#include "operators/operators.h"

#include <math.h>

static struct shape shape_of_list(struct list sizes)
{
    struct shape shape = {0};
    for (int i = 0; i < sizes.count; i++)
        append_axis(&shape, sizes.at[i]);
    return shape;
}

static int clamped_axis(int64_t axis, int rank)
{
    return (int)smaller(larger(axis < 0 ? axis + rank : axis, 0), rank);
}

static struct value *trace_shape(struct trace *trace, const struct node *node, struct value **in)
{
    int rank = in[0]->shape.rank;
    struct shape part =
        axes_between(in[0]->shape, clamped_axis(integer_attribute(node, "start", 0), rank),
                     clamped_axis(integer_attribute(node, "end", rank), rank));
    return integers(trace, SHAPE(part.rank), part.size);
}

static struct value *trace_size(struct trace *trace, const struct node *node, struct value **in)
{
    return scalar(trace, I64, (double)element_count(in[0]->shape));
}

static struct value *trace_identity(struct trace *trace, const struct node *node, struct value **in)
{
    return in[0];
}

static struct value *trace_reshape(struct trace *trace, const struct node *node, struct value **in)
{
    struct shape from = in[0]->shape, shape = shape_of_list(list_of(trace, in[1], NULL));
    int inferred = -1;
    for (int axis = 0; axis < shape.rank; axis++)
        if (!shape.size[axis] && !integer_attribute(node, "allowzero", 0))
            shape.size[axis] = from.size[checked_axis(axis, from.rank)];
        else if (shape.size[axis] == -1)
            inferred = axis;
    if (inferred >= 0) {
        /* An empty batch that is kept still leaves one answer. */
        struct shape rest = with_size(shape, inferred, 1);
        for (int axis = 0; axis < smaller(rest.rank, from.rank); axis++)
            if (!rest.size[axis] && !from.size[axis])
                rest.size[axis] = from.size[axis] = 1;
        shape.size[inferred] = element_count(from) / larger(element_count(rest), 1);
    }
    return reshape(trace, in[0], shape);
}

static struct value *trace_flatten(struct trace *trace, const struct node *node, struct value **in)
{
    struct shape shape = in[0]->shape;
    int64_t given = integer_attribute(node, "axis", 1);
    int axis = given == shape.rank ? shape.rank : checked_axis(given, shape.rank);
    return reshape(trace, in[0],
                   SHAPE(element_count(axes_between(shape, 0, axis)),
                         element_count(axes_between(shape, axis, shape.rank))));
}

static struct value *trace_squeeze(struct trace *trace, const struct node *node, struct value **in)
{
    struct shape from = in[0]->shape, shape = {0};
    struct list axes = list_of(trace, in[1], "axes");
    unsigned dropped = set_of_axes(axes, from.rank);
    for (int axis = 0; axis < from.rank; axis++)
        if (axes.count ? !(dropped >> axis & 1) : from.size[axis] != 1)
            append_axis(&shape, from.size[axis]);
    return reshape(trace, in[0], shape);
}

static struct value *trace_unsqueeze(struct trace *trace, const struct node *node,
                                     struct value **in)
{
    struct list axes = list_of(trace, in[1], "axes");
    struct shape shape = with_rank(NO_AXES, in[0]->shape.rank + axes.count);
    unsigned added = set_of_axes(axes, shape.rank);
    if (__builtin_popcount(added) != axes.count)
        fail("an axis is named twice");
    for (int axis = 0, own = 0; axis < shape.rank; axis++)
        if (!(added >> axis & 1))
            shape.size[axis] = in[0]->shape.size[own++];
    return reshape(trace, in[0], shape);
}

static struct value *trace_transpose(struct trace *trace, const struct node *node,
                                     struct value **in)
{
    int rank = in[0]->shape.rank;
    struct list given = list_of(trace, NULL, "perm");
    if (given.is_given && (given.count != rank || set_of_axes(given, rank) != (1U << rank) - 1))
        fail("perm is not an order of %d axes", rank);
    struct order order = row_major();
    for (int axis = 0; axis < rank; axis++)
        order.axis[axis] = checked_axis(listed_attribute(node, "perm", axis, -1 - axis), rank);
    return transpose(trace, in[0], order);
}

static struct value *trace_expand(struct trace *trace, const struct node *node, struct value **in)
{
    return expand(trace, in[0], shape_of_list(list_of(trace, in[1], NULL)));
}

static struct value *trace_tile(struct trace *trace, const struct node *node, struct value **in)
{
    struct value *x = in[0];
    for (int axis = 0; axis < x->shape.rank; axis++) {
        struct shape shape = x->shape;
        int64_t times = known_element(in[1], axis).whole;
        int64_t outer = element_count(axes_between(shape, 0, axis));
        int64_t inner = element_count(axes_between(shape, axis, shape.rank));
        x = expand(trace, reshape(trace, x, SHAPE(outer, 1, inner)), SHAPE(times, 1));
        x = reshape(trace, x, with_size(shape, axis, shape.size[axis] * times));
    }
    return x;
}

static struct value *trace_fill(struct trace *trace, const struct node *node, struct value **in)
{
    const struct attribute *given = find_attribute(node, "value");
    void *data;
    struct view view = host_view(&trace->pool, output_of(node, 0)->type, NO_AXES, &data);
    if (given)
        store_number(view.type, data, 0, given->element);
    return known(trace, broadcast_view(&view, shape_of_list(list_of(trace, in[0], NULL))));
}

/* As ONNX Runtime does, it adds the step again and again. */
static struct value *trace_range(struct trace *trace, const struct node *node, struct value **in)
{
    enum type type = in[0]->type;
    union number terms[3] = {known_element(in[0], 0), known_element(in[2], 0)};
    const union number ends[3] = {known_element(in[1], 0), terms[0]};
    double distance = convert_number(evaluate(SUBTRACT, type, ends), type, F32).real;
    double count = ceil(distance / known_real(in[2], 0));
    if (!isfinite(count) || count > MOST_ELEMENTS)
        fail("a range of %g in steps of %g is too long", distance, known_real(in[2], 0));
    void *data;
    struct view view = host_view(&trace->pool, type, SHAPE((int64_t)fmax(count, 0)), &data);
    for (int64_t i = 0; i < view.shape.size[0]; i++) {
        store_number(type, data, i, terms[0]);
        terms[0] = load_number(type, data, i);
        terms[0] = evaluate(ADD, type, terms);
    }
    return known(trace, view);
}

const struct op shape_ops[] = {
    {"ConstantOfShape", 9, INTEGERS, MEASURES, trace_fill, 0, "value", ON_HOST(0)},
    {"Expand", 8, ANY_TYPE, FOLDS, trace_expand, 0, "", ON_HOST(1)},
    {"Flatten", 1, ANY_TYPE, FOLDS, trace_flatten, 0, "axis"},
    {"Identity", 1, ANY_TYPE, FOLDS, trace_identity},
    {"Range", 11, NUMBERS, MEASURES, trace_range, 0, "", ON_HOST(0) | ON_HOST(1) | ON_HOST(2)},
    {"Reshape", 5, ANY_TYPE, FOLDS, trace_reshape, 0, "allowzero", ON_HOST(1)},
    {"Shape", 1, ANY_TYPE, MEASURES, trace_shape, 0, "start end"},
    {"Size", 1, ANY_TYPE, MEASURES, trace_size},
    {"Squeeze", 1, ANY_TYPE, FOLDS, trace_squeeze, 0, "axes", ON_HOST(1)},
    {"Tile", 6, ANY_TYPE, FOLDS, trace_tile, 0, "", ON_HOST(1)},
    {"Transpose", 1, ANY_TYPE, FOLDS, trace_transpose, 0, "perm"},
    {"Unsqueeze", 1, ANY_TYPE, FOLDS, trace_unsqueeze, 0, "axes", ON_HOST(1)},
    {0},
};
