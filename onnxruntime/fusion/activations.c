/* GELU, SiLU and hard swish, as exporters spell them out. */
#include "fusion/fusion.h"

#include <math.h>

/* A model's constants are rounded to its type. */
static bool is_near(double number, double wanted, enum type type)
{
    return fabs(number / wanted - 1) < (type == F16 ? 0x1p-10 : 0x1p-21);
}

static bool is_multiple(struct value *value, const struct value *x, double wanted)
{
    double factor = 1;
    return unscaled(value, &factor) == x && is_near(factor, wanted, x->type);
}

/* The power of x that a product of it is, or 0. */
static int degree(struct value *value, const struct value *x, double *factor, int depth)
{
    value = unscaled(value, factor);
    if (value == x || !depth || !is_map(value, MULTIPLY))
        return value == x;
    int left = degree(value->inputs[0], x, factor, depth - 1);
    int right = degree(value->inputs[1], x, factor, depth - 1);
    return left && right ? left + right : 0;
}

/* sqrt(2 / pi) * (x + 0.044715 * x^3) */
static bool is_cubic(struct value *value, const struct value *x)
{
    double factor = 1;
    const struct value *sum = unscaled(value, &factor);
    for (int i = 0; is_map(sum, ADD) && i < 2; i++) {
        double weight = 1;
        if (sum->inputs[i] == x && degree(sum->inputs[!i], x, &weight, 2) == 3)
            return is_near(weight, 0.044715, x->type) && is_near(factor, sqrt(M_2_PI), x->type);
    }
    return false;
}

/* factor * gate is clamp(x / 6 + 1 / 2, 0, 1), whether it is scaled inside or outside. */
static bool is_hard_gate(const struct value *gate, const struct value *x, double factor)
{
    double low, high, offset;
    if (!is_map(gate, CLAMP) || !is_real(x->type) || !is_scalar(gate->inputs[1], &low) ||
        !is_scalar(gate->inputs[2], &high))
        return false;
    struct value *slope = beside_number(gate->inputs[0], ADD, &offset);
    return slope && low == 0 && high > 0 && offset == high / 2 && is_multiple(slope, x, high / 6) &&
           is_near(factor * high, 1, x->type);
}

/* Which activation factor * x * gate is, or COPY. */
static enum function gated_function(const struct value *x, struct value *gate, double factor)
{
    if (is_map(gate, SIGMOID) && gate->inputs[0] == x && factor == 1)
        return SILU;
    if (is_hard_gate(gate, x, factor))
        return HARD_SWISH;
    double one;
    const struct value *curve = beside_number(gate, ADD, &one);
    if (!curve || one != 1 || factor != 0.5)
        return COPY;
    if (is_map(curve, ERF) && is_multiple(curve->inputs[0], x, M_SQRT1_2))
        return GELU;
    return is_map(curve, TANH) && is_cubic(curve->inputs[0], x) ? GELU_TANH : COPY;
}

void find_activation(struct value *value)
{
    double outer = 1;
    const struct value *product = unscaled(value, &outer);
    for (int i = 0; is_map(product, MULTIPLY) && i < 2; i++) {
        double factor = outer;
        struct value *x = unscaled(product->inputs[i], &factor);
        struct value *gate = unscaled(product->inputs[!i], &factor);
        enum function function = gated_function(x, gate, factor);
        if (function != COPY && x->type == value->type) {
            value->function = function;
            value->input_count = 1;
            value->inputs[0] = x;
            return;
        }
    }
}
