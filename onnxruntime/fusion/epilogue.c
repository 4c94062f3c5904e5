/* A product or a norm takes in the map that is its only user, if its epilogue can do the same. */
#include "fusion/fusion.h"

#include <math.h>

/* It has a number for each column of the host. */
static bool is_per_column(const struct value *operand, const struct value *host)
{
    struct shape ones = with_rank(NO_AXES, host->shape.rank);
    struct shape shape = with_rank(operand->shape, host->shape.rank);
    return same_shape(with_size(shape, column_axis(host), 1), ones);
}

static bool is_linear(const struct product *product)
{
    return !product->activation && !product->expression;
}

static bool take_activation(struct product *product, const struct value *map)
{
    static const clgemm_activation activations[] = {
        [RELU] = CLGEMM_RELU, [LEAKY_RELU] = CLGEMM_LEAKY_RELU, [CLAMP] = CLGEMM_CLAMP,
        [TANH] = CLGEMM_TANH, [SIGMOID] = CLGEMM_SIGMOID,       [SILU] = CLGEMM_SILU,
        [GELU] = CLGEMM_GELU, [GELU_TANH] = CLGEMM_GELU_TANH};
    if (map->function >= COUNT_OF(activations) || !activations[map->function] ||
        (map->input_count > 1 && !is_scalar(map->inputs[1], &product->low)) ||
        (map->input_count > 2 && !is_scalar(map->inputs[2], &product->high)))
        return false;
    if (!isfinite(product->low) || (map->function == CLAMP && !(product->low <= product->high)))
        return false;
    product->activation = activations[map->function];
    return true;
}

/* The parts of activation(alpha * A * B + C + bias). */
static bool take_built_in(struct value *host, const struct value *map, int position)
{
    struct product *product = &host->product;
    struct value *other = map->input_count == 2 ? map->inputs[!position] : NULL;
    if (host->type == I32) /* exact sums of bytes, which the epilogue can convert */
        return is_map(map, COPY) && map->type == F32 && types[host->inputs[A]->type].bytes == 1;
    if (!is_real(host->type) || map->type != host->type || !is_linear(product))
        return false;
    double number;
    bool is_bare = !host->inputs[BIAS] && !host->inputs[RESIDUAL];
    bool scales = is_map(map, MULTIPLY) || (is_map(map, DIVIDE) && position == 0);
    if (scales && other && is_bare && is_scalar(other, &number)) {
        double alpha = is_map(map, DIVIDE) ? product->alpha / number : product->alpha * number;
        if (!isnormal((float)alpha))
            return false;
        product->alpha = alpha;
        return true;
    }
    if (is_map(map, ADD) && other) {
        enum slot slot = is_per_column(other, host) && !host->inputs[BIAS] ? BIAS : RESIDUAL;
        if (host->inputs[slot] || (slot == RESIDUAL && !same_shape(other->shape, host->shape)))
            return false;
        host->inputs[slot] = other;
        return true;
    }
    return position == 0 && take_activation(product, map);
}

/* A hard swish, and sums and products that come after those, such as a gate or a layer's scale. */
static bool take_expression(struct trace *trace, struct value *host, const struct value *map,
                            int position)
{
    const char *earlier = host->product.expression;
    if (!is_real(host->type) || map->type != host->type)
        return false;
    if (is_map(map, HARD_SWISH) && !earlier) {
        host->product.expression = "(x * clamp(x * (1.0f / 6) + 0.5f, 0.0f, 1.0f))";
        return true;
    }
    if (!is_map(map, ADD) && !is_map(map, MULTIPLY))
        return false;
    struct value *other = map->inputs[!position];
    int extra = 0;
    while (extra < CLGEMM_MAX_EXTRAS && host->inputs[EXTRA + extra])
        extra++;
    if (extra == CLGEMM_MAX_EXTRAS ||
        !(is_per_column(other, host) || same_shape(other->shape, host->shape)))
        return false;
    host->inputs[EXTRA + extra] = other;
    host->product.expression = format_text(&trace->pool, "(%s %c t%d)", earlier ? earlier : "x",
                                           is_map(map, ADD) ? '+' : '*', extra);
    return true;
}

static bool take_into_norm(struct value *host, const struct value *map, int position)
{
    if (is_map(map, COPY))
        return is_real(map->type) && host->type == F32;
    int slot = is_map(map, MULTIPLY) ? NORM_SCALE : is_map(map, ADD) ? NORM_SHIFT : 0;
    if (!slot || host->inputs[slot] || host->inputs[NORM_SHIFT] ||
        !is_per_column(map->inputs[!position], host))
        return false;
    host->inputs[slot] = map->inputs[!position];
    return true;
}

/* The value becomes the host, with its own type and shape. */
static void become(struct value *value, const struct value *host)
{
    struct value own = *value;
    *value = *host;
    value->type = own.type;
    value->shape = own.shape;
    value->earlier = own.earlier;
    value->later = own.later;
    value->uses = own.uses;
    value->is_output = own.is_output;
}

/* A matmul by one matrix does not mind how its rows are counted. */
static bool only_regroups_rows(const struct value *reshaped)
{
    const struct value *host = reshaped->inputs[0];
    return host->kind == MATMUL && host->uses == 1 && host->inputs[B]->shape.rank == 2 &&
           reshaped->shape.rank > 0 &&
           reshaped->shape.size[reshaped->shape.rank - 1] == host->shape.size[column_axis(host)];
}

static bool take_map(struct trace *trace, struct value *host, const struct value *map, int position,
                     bool by_expression)
{
    if (host->uses != 1 || !same_shape(host->shape, map->shape))
        return false;
    if (host->kind == NORM)
        return take_into_norm(host, map, position);
    if (!is_product(host))
        return false;
    return by_expression ? take_expression(trace, host, map, position)
                         : take_built_in(host, map, position);
}

void join_epilogue(struct trace *trace, struct value *value)
{
    if (value->kind == RESHAPE && only_regroups_rows(value))
        become(value, value->inputs[0]);
    /* An expression takes a program of its own, so it is the last resort. */
    for (int by_expression = 0; by_expression < 2; by_expression++)
        for (int i = 0; value->kind == MAP && i < value->input_count; i++)
            if (take_map(trace, value->inputs[i], value, i, by_expression))
                become(value, value->inputs[i]);
}
