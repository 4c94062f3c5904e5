#include "operators/operators.h"

#include <float.h>

static struct value *trace_plain(struct trace *trace, const struct node *node, struct value **in)
{
    return binary(trace, node->op->detail, in[0], in[1]);
}

static struct value *trace_leaky(struct trace *trace, const struct node *node, struct value **in)
{
    return with_number(trace, LEAKY_RELU, in[0], real_attribute(node, "alpha", 0.01));
}

static struct value *trace_gelu(struct trace *trace, const struct node *node, struct value **in)
{
    return unary(trace, attribute_is(node, "approximate", "tanh") ? GELU_TANH : GELU, in[0]);
}

static struct value *trace_biased(struct trace *trace, const struct node *node, struct value **in)
{
    return unary(trace, node->op->detail, in[1] ? binary(trace, ADD, in[0], in[1]) : in[0]);
}

static struct value *trace_quick_gelu(struct trace *trace, const struct node *node,
                                      struct value **in)
{
    struct value *steeper =
        with_number(trace, MULTIPLY, in[0], real_attribute(node, "alpha", 1.702));
    return binary(trace, MULTIPLY, in[0], unary(trace, SIGMOID, steeper));
}

static struct value *trace_elu(struct trace *trace, const struct node *node, struct value **in)
{
    struct value *below = with_number(trace, SUBTRACT, unary(trace, EXPONENTIAL, in[0]), 1);
    below = with_number(trace, MULTIPLY, below, real_attribute(node, "alpha", 1));
    return ternary(trace, CHOOSE, with_number(trace, LESS, in[0], 0), below, in[0]);
}

static struct value *ramp(struct trace *trace, struct value *x, double slope, double offset)
{
    return clamp(trace, with_number(trace, ADD, with_number(trace, MULTIPLY, x, slope), offset), 0,
                 1);
}

static struct value *trace_ramp(struct trace *trace, const struct node *node, struct value **in)
{
    return ramp(trace, in[0], real_attribute(node, "alpha", 0.2),
                real_attribute(node, "beta", 0.5));
}

static struct value *trace_hard_swish(struct trace *trace, const struct node *node,
                                      struct value **in)
{
    return binary(trace, MULTIPLY, in[0], ramp(trace, in[0], 1.0 / 6, 0.5));
}

static struct value *trace_mish(struct trace *trace, const struct node *node, struct value **in)
{
    return binary(trace, MULTIPLY, in[0], unary(trace, TANH, unary(trace, SOFTPLUS, in[0])));
}

/* A missing bound is the type's last finite number. */
static struct value *trace_clip(struct trace *trace, const struct node *node, struct value **in)
{
    struct value *x = in[0], *low = in[1], *high = in[2];
    if (is_real(x->type)) {
        double most = x->type == F16 ? 65504 : FLT_MAX;
        low = low ? low : scalar(trace, F32, real_attribute(node, "min", -most));
        high = high ? high : scalar(trace, F32, real_attribute(node, "max", most));
    }
    low = low ? reshape(trace, low, NO_AXES) : NULL;
    high = high ? reshape(trace, high, NO_AXES) : NULL;
    return low && high ? ternary(trace, CLAMP, x, low, high)
           : low       ? binary(trace, MAXIMUM, x, low)
           : high      ? binary(trace, MINIMUM, x, high)
                       : x;
}

const struct op activation_ops[] = {
    {"Clip", 6, NUMBERS, FOLDS, trace_clip, .attributes = "min max"},
    {"Elu", 6, REALS, FOLDS, trace_elu, .attributes = "alpha"},
    {"Gelu", 20, REALS, FOLDS, trace_gelu, .attributes = "approximate"},
    {"HardSigmoid", 6, REALS, FOLDS, trace_ramp, .attributes = "alpha beta"},
    {"HardSwish", 14, REALS, FOLDS, trace_hard_swish},
    {"LeakyRelu", 6, REALS, FOLDS, trace_leaky, .attributes = "alpha"},
    {"Mish", 18, REALS, FOLDS, trace_mish},
    {"PRelu", 7, REALS, FOLDS, trace_plain, LEAKY_RELU},
    {"Relu", 6, NUMBERS, FOLDS, trace_plain, RELU},
    {"Sigmoid", 6, REALS, FOLDS, trace_plain, SIGMOID},
    {"Softplus", 1, REALS, FOLDS, trace_plain, SOFTPLUS},
    {"Tanh", 6, REALS, FOLDS, trace_plain, TANH},
    {"com.microsoft.BiasGelu", 1, REALS, FOLDS, trace_biased, GELU},
    {"com.microsoft.FastGelu", 1, REALS, FOLDS, trace_biased, GELU_TANH},
    {"com.microsoft.Gelu", 1, REALS, FOLDS, trace_biased, GELU},
    {"com.microsoft.QuickGelu", 1, REALS, FOLDS, trace_quick_gelu, .attributes = "alpha"},
    {0},
};
