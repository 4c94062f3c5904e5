/* Values that compute, other than products. */
#include "trace/trace.h"

#include <math.h>

struct value *ternary(struct trace *trace, enum function function, struct value *a, struct value *b,
                      struct value *c)
{
    struct value value = {.kind = MAP, .function = function, .shape = a->shape, INPUTS(a, b, c)};
    value.type = gives_truth(function) ? BOOL : function == CHOOSE ? b->type : a->type;
    value.input_count = c ? 3 : b ? 2 : 1;
    for (int i = 1; i < value.input_count; i++)
        value.shape = broadcast_shapes(value.shape, value.inputs[i]->shape);
    return add_value(trace, value);
}

struct value *binary(struct trace *trace, enum function function, struct value *a, struct value *b)
{
    return ternary(trace, function, a, b, NULL);
}

struct value *unary(struct trace *trace, enum function function, struct value *a)
{
    return ternary(trace, function, a, NULL, NULL);
}

/* In f32, so that an operator's own constants are not rounded to f16. */
struct value *with_number(struct trace *trace, enum function function, struct value *a, double b)
{
    if ((function == MULTIPLY || function == DIVIDE) && b == 1)
        return a;
    return binary(trace, function, a, scalar(trace, is_real(a->type) ? F32 : a->type, b));
}

struct value *clamp(struct trace *trace, struct value *x, double low, double high)
{
    return ternary(trace, CLAMP, x, scalar(trace, F32, low), scalar(trace, F32, high));
}

struct value *cast(struct trace *trace, struct value *x, enum type type)
{
    if (x->type == type)
        return x;
    if (type == BOOL)
        return with_number(trace, EQUAL, with_number(trace, EQUAL, x, 0), 0);
    return add_value(
        trace,
        (struct value){.kind = MAP, .function = COPY, .type = type, .shape = x->shape, INPUTS(x)});
}

union number neutral_element(enum function function, enum type type)
{
    if (function == ADD || function == MULTIPLY)
        return convert_number((union number){.whole = function == MULTIPLY}, I64, type);
    if (is_real(type))
        return (union number){.real = function == MINIMUM ? INFINITY : -INFINITY};
    int64_t most = type == U8 ? UINT8_MAX : INT64_MAX >> (64 - 8 * types[type].bytes);
    return (union number){.whole = function == MINIMUM ? most : type == U8 ? 0 : -most - 1};
}

struct value *reduce(struct trace *trace, struct value *x, struct reduction reduction)
{
    struct shape shape = x->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        if (reduction.axes >> axis & 1)
            shape.size[axis] = 1;
    if (is_empty(x->shape)) {
        void *data;
        struct view view = host_view(&trace->pool, x->type, NO_AXES, &data);
        store_number(x->type, data, 0, neutral_element(reduction.function, x->type));
        return known(trace, broadcast_view(&view, shape));
    }
    if (!reduction.axes)
        return x;
    return add_value(trace, (struct value){.kind = REDUCE,
                                           .type = x->type,
                                           .shape = shape,
                                           .reduction = reduction,
                                           INPUTS(unwidened(x))});
}

struct value *softmax(struct trace *trace, struct value *x, struct normalisation how)
{
    return add_value(
        trace,
        (struct value){
            .kind = SOFTMAX, .type = x->type, .shape = x->shape, .normalisation = how, INPUTS(x)});
}

struct value *norm(struct trace *trace, struct value *x, struct normalisation how)
{
    return add_value(trace, (struct value){.kind = NORM,
                                           .type = x->type,
                                           .shape = x->shape,
                                           .normalisation = how,
                                           INPUTS(x, NULL, NULL)});
}
