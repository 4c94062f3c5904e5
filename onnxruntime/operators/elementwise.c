/* Arithmetic, comparisons, logic and casts. */
#include "operators/operators.h"

#include <math.h>

static struct value *trace_function(struct trace *trace, const struct node *node, struct value **in)
{
    return ternary(trace, node->op->detail, in[0], in[1], in[2]);
}

static struct value *trace_swapped(struct trace *trace, const struct node *node, struct value **in)
{
    return binary(trace, node->op->detail, in[1], in[0]);
}

static struct value *trace_many(struct trace *trace, const struct node *node, struct value **in)
{
    struct value *result = in[0];
    for (int i = 1; i < node->inputs.count; i++)
        result = binary(trace, node->op->detail, result, in[i]);
    return result;
}

static struct value *trace_mean(struct trace *trace, const struct node *node, struct value **in)
{
    return with_number(trace, DIVIDE, trace_many(trace, node, in), node->inputs.count);
}

static struct value *trace_not(struct trace *trace, const struct node *node, struct value **in)
{
    return with_number(trace, EQUAL, in[0], 0);
}

static struct value *trace_inverse(struct trace *trace, const struct node *node, struct value **in)
{
    return binary(trace, DIVIDE, scalar(trace, in[0]->type, 1), in[0]);
}

static struct value *trace_power(struct trace *trace, const struct node *node, struct value **in)
{
    struct value *x = in[0];
    if (!is_number(in[1], 2) && !is_number(in[1], 3))
        return binary(trace, POWER, x, in[1]);
    struct value *square = binary(trace, MULTIPLY, x, x);
    return expand(trace, is_number(in[1], 2) ? square : binary(trace, MULTIPLY, square, x),
                  in[1]->shape);
}

static const char *refuse_modulo(const struct node *node)
{
    bool is_floored = !integer_attribute(node, "fmod", 0);
    return is_floored && is_real(input_of(node, 0)->type) ? "reals need fmod=1" : NULL;
}

/* Without fmod, the result has the sign of the divisor. */
static struct value *trace_modulo(struct trace *trace, const struct node *node, struct value **in)
{
    struct value *rest = binary(trace, REMAINDER, in[0], in[1]);
    if (integer_attribute(node, "fmod", 0) || rest->type == U8)
        return rest;
    struct value *signs =
        binary(trace, MULTIPLY, unary(trace, SIGN, rest), unary(trace, SIGN, in[1]));
    return ternary(trace, CHOOSE, with_number(trace, LESS, signs, 0),
                   binary(trace, ADD, rest, in[1]), rest);
}

static struct value *trace_is_inf(struct trace *trace, const struct node *node, struct value **in)
{
    double positive = integer_attribute(node, "detect_positive", 1) ? INFINITY : NAN;
    double negative = integer_attribute(node, "detect_negative", 1) ? -INFINITY : NAN;
    return binary(trace, OR, with_number(trace, EQUAL, in[0], positive),
                  with_number(trace, EQUAL, in[0], negative));
}

static struct value *trace_cast(struct trace *trace, const struct node *node, struct value **in)
{
    return cast(trace, in[0], output_of(node, 0)->type);
}

const struct op elementwise_ops[] = {
    {"Abs", 6, NUMBERS, FOLDS, trace_function, ABSOLUTE},
    {"Add", 7, NUMBERS, FOLDS, trace_function, ADD},
    {"And", 7, BOOLS, FOLDS, trace_function, AND},
    {"Cast", 6, ANY_TYPE, FOLDS, trace_cast, .attributes = "to saturate round_mode"},
    {"CastLike", 15, ANY_TYPE, FOLDS, trace_cast, .attributes = "saturate round_mode"},
    {"Ceil", 6, REALS, FOLDS, trace_function, CEILING},
    {"Cos", 7, REALS, FOLDS, trace_function, COSINE},
    {"Div", 7, NUMBERS, FOLDS, trace_function, DIVIDE},
    {"Equal", 7, ANY_TYPE, FOLDS, trace_function, EQUAL},
    {"Erf", 9, REALS, FOLDS, trace_function, ERF},
    {"Exp", 6, REALS, FOLDS, trace_function, EXPONENTIAL},
    {"Floor", 6, REALS, FOLDS, trace_function, FLOOR},
    {"Greater", 7, NUMBERS, FOLDS, trace_swapped, LESS},
    {"GreaterOrEqual", 12, NUMBERS, FOLDS, trace_swapped, LESS_OR_EQUAL},
    {"IsInf", 10, REALS, FOLDS, trace_is_inf, .attributes = "detect_negative detect_positive"},
    {"IsNaN", 9, REALS, FOLDS, trace_function, IS_NAN},
    {"Less", 7, NUMBERS, FOLDS, trace_function, LESS},
    {"LessOrEqual", 12, NUMBERS, FOLDS, trace_function, LESS_OR_EQUAL},
    {"Log", 6, REALS, FOLDS, trace_function, LOGARITHM},
    {"Max", 6, NUMBERS, FOLDS, trace_many, MAXIMUM},
    {"Mean", 6, REALS, FOLDS, trace_mean, ADD},
    {"Min", 6, NUMBERS, FOLDS, trace_many, MINIMUM},
    {"Mod", 10, NUMBERS, FOLDS, trace_modulo, .attributes = "fmod", .refuse = refuse_modulo},
    {"Mul", 7, NUMBERS, FOLDS, trace_function, MULTIPLY},
    {"Neg", 6, NUMBERS, FOLDS, trace_function, NEGATE},
    {"Not", 1, BOOLS, FOLDS, trace_not},
    {"Or", 7, BOOLS, FOLDS, trace_function, OR},
    {"Pow", 7, REALS, FOLDS, trace_power},
    {"Reciprocal", 6, REALS, FOLDS, trace_inverse},
    {"Round", 11, REALS, FOLDS, trace_function, ROUND},
    {"Sign", 9, NUMBERS, FOLDS, trace_function, SIGN},
    {"Sin", 7, REALS, FOLDS, trace_function, SINE},
    {"Sqrt", 6, REALS, FOLDS, trace_function, SQUARE_ROOT},
    {"Sub", 7, NUMBERS, FOLDS, trace_function, SUBTRACT},
    {"Sum", 6, REALS, FOLDS, trace_many, ADD},
    {"Where", 9, BOOLS, FOLDS, trace_function, CHOOSE},
    {"Xor", 7, BOOLS, FOLDS, trace_function, XOR},
    {0},
};
