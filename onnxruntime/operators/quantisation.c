/* To and from 8-bit integers. */
#include "operators/operators.h"

/* A scale or a zero point in f32, as it broadcasts over x: per tensor, per axis or per block. */
static struct value *spread(struct trace *trace, struct value *given, const struct value *x)
{
    given = cast(trace, given, F32);
    if (element_count(given->shape) == 1)
        return reshape(trace, given, NO_AXES);
    int axis = checked_axis(integer_attribute(trace->node, "axis", 1), x->shape.rank);
    int64_t block = integer_attribute(trace->node, "block_size", 0), size = x->shape.size[axis];
    if (block < 1)
        return along_axis(trace, given, x, axis);
    given = reshape(trace, given, with_size(x->shape, axis, ceil_div(size, block)));
    int64_t *blocks = NEW(&trace->pool, int64_t, size);
    for (int64_t i = 0; i < size; i++)
        blocks[i] = i / block;
    return take(trace, given, axis, integers(trace, SHAPE(size), blocks));
}

struct value *quantise(struct trace *trace, struct value *x, struct value *scale,
                       struct value *zero, enum type type)
{
    x = unary(trace, ROUND, binary(trace, DIVIDE, cast(trace, x, F32), spread(trace, scale, x)));
    x = zero ? binary(trace, ADD, x, spread(trace, zero, x)) : x;
    return cast(trace, type == U8 ? clamp(trace, x, 0, 255) : clamp(trace, x, -128, 127), type);
}

struct value *dequantise(struct trace *trace, struct value *x, struct value *scale,
                         struct value *zero)
{
    x = cast(trace, x, F32);
    x = zero ? binary(trace, SUBTRACT, x, spread(trace, zero, x)) : x;
    return binary(trace, MULTIPLY, x, spread(trace, scale, x));
}

static struct value *trace_quantise(struct trace *trace, const struct node *node, struct value **in)
{
    return quantise(trace, in[0], in[1], in[2], output_of(node, 0)->type);
}

static const char *refuse_quantise(const struct node *node)
{
    return integer_attribute(node, "precision", 0) > 1 ? "its precision is not f32" : NULL;
}

static struct value *trace_dequantise(struct trace *trace, const struct node *node,
                                      struct value **in)
{
    return cast(trace, dequantise(trace, in[0], in[1], in[2]), output_of(node, 0)->type);
}

/* With 0 among the candidates. Rows go first, so that the whole device has work. */
static struct value *extreme(struct trace *trace, struct value *x, enum function function)
{
    unsigned all = (1U << x->shape.rank) - 1, last = all - all / 2;
    x = reduce(trace, x, (struct reduction){function, last});
    x = reduce(trace, x, (struct reduction){function, all - last});
    return with_number(trace, function, reshape(trace, x, NO_AXES), 0);
}

static struct value *trace_dynamic(struct trace *trace, const struct node *node, struct value **in)
{
    struct value *least = extreme(trace, in[0], MINIMUM), *most = extreme(trace, in[0], MAXIMUM);
    struct value *scale = with_number(trace, DIVIDE, binary(trace, SUBTRACT, most, least), 255);
    scale = ternary(trace, CHOOSE, binary(trace, EQUAL, most, least), scalar(trace, F32, 1), scale);
    struct value *zero = quantise(trace, unary(trace, NEGATE, least), scale, NULL, U8);
    set_output(trace, 1, scale);
    set_output(trace, 2, zero);
    return quantise(trace, in[0], scale, zero, U8);
}

const struct op quantisation_ops[] = {
    {"DequantizeLinear", 10, BYTES | 1 << I32, FOLDS, trace_dequantise, 0,
     "axis block_size output_dtype"},
    {"DynamicQuantizeLinear", 11, 1 << F32, LAUNCHES, trace_dynamic},
    {"QuantizeLinear", 10, REALS, FOLDS, trace_quantise, 0,
     "axis block_size output_dtype precision saturate", 0, refuse_quantise},
    {0},
};
