#include "operators/operators.h"

static struct value *trace_gather(struct trace *trace, const struct node *node, struct value **in)
{
    int axis = checked_axis(integer_attribute(node, "axis", 0), in[0]->shape.rank);
    return take(trace, in[0], axis, in[1]);
}

static _Noreturn void refuse_indices(struct value **in)
{
    fail("indices of %s do not go with data of %s", print_shape(in[1]->shape).text,
         print_shape(in[0]->shape).text);
}

static struct value *trace_elements(struct trace *trace, const struct node *node, struct value **in)
{
    struct shape data = in[0]->shape, shape = in[1]->shape;
    struct lookup lookup = {checked_axis(integer_attribute(node, "axis", 0), data.rank)};
    for (int axis = 0; axis < data.rank; axis++) {
        bool is_indexed = axis == lookup.first_axis;
        if (shape.rank != data.rank || (!is_indexed && shape.size[axis] > data.size[axis]))
            refuse_indices(in);
        lookup.data_axis[axis] = is_indexed ? -1 : axis;
    }
    return add_value(trace, (struct value){.kind = GATHER,
                                           .type = in[0]->type,
                                           .shape = shape,
                                           .lookup = lookup,
                                           INPUTS(in[0], in[1])});
}

/* The last axis of the indices holds the coordinates of a point of the data. */
static struct value *trace_points(struct trace *trace, const struct node *node, struct value **in)
{
    struct shape data = in[0]->shape, given = in[1]->shape;
    int last = checked_axis(-1, given.rank);
    int batch = checked_axis(integer_attribute(node, "batch_dims", 0), given.rank);
    if (given.size[last] > data.rank - batch ||
        !same_shape(axes_between(given, 0, batch), axes_between(data, 0, batch)))
        refuse_indices(in);
    int coordinates = (int)given.size[last];
    struct shape points = axes_between(given, 0, last);
    struct shape inner = axes_between(data, batch + coordinates, data.rank);
    struct value *inputs[1 + MAX_RANK] = {in[0]};
    struct value value = {.kind = GATHER,
                          .type = in[0]->type,
                          .shape = joined_shapes(points, inner),
                          .input_count = 1 + coordinates,
                          .inputs = inputs,
                          .lookup = {batch}};
    for (int axis = 0; axis < value.shape.rank; axis++)
        value.lookup.data_axis[axis] = axis < batch  ? axis
                                       : axis < last ? -1
                                                     : axis - last + batch + coordinates;
    for (int i = 0; i < coordinates; i++)
        inputs[1 + i] = reshape(trace, slice(trace, in[1], last, i, 1, 1),
                                joined_shapes(points, with_rank(NO_AXES, inner.rank)));
    return add_value(trace, value);
}

const struct op gather_ops[] = {
    {"Gather", 1, ANY_TYPE, FOLDS, trace_gather, 0, "axis"},
    {"GatherElements", 11, ANY_TYPE, FOLDS, trace_elements, 0, "axis"},
    {"GatherND", 11, ANY_TYPE, FOLDS, trace_points, 0, "batch_dims"},
    {0},
};
