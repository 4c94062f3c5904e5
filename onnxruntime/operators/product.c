/* What matmuls and convolutions share: their integer and QLinear forms, and constant weights. */
#include "operators/operators.h"

/* Where a form has its inputs. 0 means that it lacks one. */
static const struct signature {
    int b, scale_a, zero_a, scale_b, zero_b, out_scale, out_zero, bias;
} signatures[] = {
    [UNWEIGHTED_FORM] = {0},
    [PLAIN_FORM] = {.b = 1},
    [INTEGER_FORM] = {.b = 1, .zero_a = 2, .zero_b = 3},
    [QLINEAR_FORM] = {.scale_a = 1,
                      .zero_a = 2,
                      .b = 3,
                      .scale_b = 4,
                      .zero_b = 5,
                      .out_scale = 6,
                      .out_zero = 7,
                      .bias = 8},
    [QGEMM_FORM] = {.scale_a = 1,
                    .zero_a = 2,
                    .b = 3,
                    .scale_b = 4,
                    .zero_b = 5,
                    .bias = 6,
                    .out_scale = 7,
                    .out_zero = 8},
};

int weights_index(const struct node *node)
{
    return signatures[node->op->detail].b;
}

static const struct tensor *optional_input(const struct node *node, int index)
{
    return index ? input_of(node, index) : NULL;
}

static bool has_at_most_one_axis(const struct tensor *tensor)
{
    return !tensor || (tensor->has_shape && tensor->shape.rank <= 1);
}

static bool is_single(const struct tensor *tensor)
{
    return !tensor ||
           (has_at_most_one_axis(tensor) && (!tensor->shape.rank || tensor->shape.size[0] == 1));
}

const char *refuse_quantisation(const struct node *node, bool has_columns)
{
    const struct signature *at = &signatures[node->op->detail];
    const int of_a[] = {at->scale_a, at->zero_a, at->out_scale, at->out_zero};
    const int of_b[] = {at->scale_b, at->zero_b};
    for (int i = 0; i < COUNT_OF(of_a); i++)
        if (!is_single(optional_input(node, of_a[i])))
            return "its activations are not quantised per tensor";
    for (int i = 0; i < COUNT_OF(of_b); i++)
        if (!(has_columns ? has_at_most_one_axis : is_single)(optional_input(node, of_b[i])))
            return "its weights are not quantised per tensor or per column";
    return NULL;
}

/* A scale or a zero point, with as few elements as will do. NULL if it changes nothing. */
static struct value *parameter(struct trace *trace, struct value **in, int index, int64_t columns)
{
    struct value *given = index ? in[index] : NULL;
    if (!given)
        return NULL;
    int64_t count = element_count(given->shape), same = 1;
    if (count != 1 && count != columns)
        fail("a scale or zero point of %s does not fit", print_shape(given->shape).text);
    while (given->kind == KNOWN && same < count && known_real(given, same) == known_real(given, 0))
        same++;
    given = reshape(trace, given, SHAPE(count));
    given = same == count ? slice(trace, given, 0, 0, 1, 1) : given;
    if (is_real(given->type))
        return cast(trace, given, F32);
    return is_number(given, 0) ? NULL : given;
}

static bool is_constant_or_absent(const struct node *node, int index)
{
    return !optional_input(node, index) || input_of(node, index)->is_constant;
}

struct value *add_product(struct trace *trace, struct value product, struct value *a,
                          struct value *b, struct value **in)
{
    struct node *node = trace->node;
    const struct signature *at = &signatures[node->op->detail];
    int64_t columns = product.shape.size[column_axis(&product)];
    struct value *inputs[SLOTS] = {
        [A] = a,
        [B] = b,
        [BIAS] = at->bias && in[at->bias] ? reshape(trace, in[at->bias], SHAPE(columns)) : NULL,
        [SCALE_A] = parameter(trace, in, at->scale_a, 1),
        [ZERO_A] = parameter(trace, in, at->zero_a, 1),
        [SCALE_B] = parameter(trace, in, at->scale_b, columns),
        [ZERO_B] = parameter(trace, in, at->zero_b, columns),
    };
    product.type = output_of(node, 0)->type;
    product.input_count = SLOTS;
    product.inputs = inputs;
    product.product.alpha = 1;
    product.product.out_scale =
        optional_input(node, at->out_scale) ? known_real(in[at->out_scale], 0) : 1;
    product.product.out_zero =
        optional_input(node, at->out_zero) ? known_real(in[at->out_zero], 0) : 0;
    if (is_empty(a->shape) && !inputs[BIAS])
        return expand(trace, scalar(trace, product.type, product.product.out_zero), product.shape);
    if (is_empty(a->shape) && element_count(product.shape))
        fail("its input of %s is empty", print_shape(a->shape).text);
    if (at->b && is_constant_or_absent(node, at->b) && is_constant_or_absent(node, at->scale_b) &&
        is_constant_or_absent(node, at->zero_b) && (product.kind == CONV || b->shape.rank == 2))
        product.product.weights = &node->weights;
    return add_value(trace, product);
}
