/* Layer and RMS norm, as exporters spell them out: x / sqrt(mean(x * x) + epsilon), where x may
 * have had its own mean subtracted. */
#include "fusion/fusion.h"

/* If the value is the mean of something along one axis, that something. */
static struct value *averaged(const struct value *value, int *axis)
{
    if (value->kind != REDUCE || !value->reduction.is_mean ||
        __builtin_popcount(value->reduction.axes) != 1)
        return NULL;
    *axis = __builtin_ctz(value->reduction.axes);
    return value->inputs[0];
}

static bool is_deviation(const struct value *root, const struct value *x, struct normalisation *how)
{
    const struct value *mean =
        is_map(root, SQUARE_ROOT) ? beside_number(root->inputs[0], ADD, &how->epsilon) : NULL;
    const struct value *square = mean ? averaged(mean, &how->axis) : NULL;
    return square && is_map(square, MULTIPLY) && square->inputs[0] == x && square->inputs[1] == x;
}

/* The x of the formula, or NULL. */
static struct value *normalised(const struct value *value, struct normalisation *how)
{
    if (is_map(value, DIVIDE) && is_deviation(value->inputs[1], value->inputs[0], how))
        return value->inputs[0];
    for (int i = 0; is_map(value, MULTIPLY) && i < 2; i++) {
        const struct value *inverse = value->inputs[!i];
        if (is_map(inverse, DIVIDE) && is_number(inverse->inputs[0], 1) &&
            is_deviation(inverse->inputs[1], value->inputs[i], how))
            return value->inputs[i];
    }
    return NULL;
}

void find_norm(struct trace *trace, struct value *value)
{
    struct normalisation how = {0};
    struct value *x = normalised(value, &how);
    if (!x || !same_shape(x->shape, value->shape))
        return;
    int axis = -1;
    how.is_centred = is_map(x, SUBTRACT) &&
                     averaged(x->inputs[1], &axis) == unwidened(x->inputs[0]) && axis == how.axis;
    x = unwidened(how.is_centred ? x->inputs[0] : x);
    value->kind = NORM;
    value->normalisation = how;
    value->input_count = NORM_INPUTS;
    value->inputs = NEW(&trace->pool, struct value *, NORM_INPUTS);
    value->inputs[0] = x;
}
