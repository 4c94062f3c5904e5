#include "operators/operators.h"

#include <inttypes.h>

static const char *refuse_conv(const struct node *node)
{
    const struct tensor *filter = input_of(node, weights_index(node));
    if (!filter->has_shape || filter->shape.rank < 3 || filter->shape.rank > 2 + CLGEMM_MAX_RANK)
        return "its filter is not known to have one to three axes";
    const char *refusal = refuse_window(node);
    return refusal ? refusal : refuse_quantisation(node, true);
}

static const char *refuse_transposed(const struct node *node)
{
    if (pads_to_same(node))
        return "its auto_pad is not served";
    for (int axis = 0; axis < CLGEMM_MAX_RANK; axis++) {
        int64_t more = listed_attribute(node, "output_padding", axis, 0);
        if (more < 0 || more >= listed_attribute(node, "strides", axis, 1))
            return "its output_padding is not less than its stride";
    }
    return refuse_conv(node);
}

static int64_t output_size(const struct product *product, int axis, int64_t input)
{
    const struct window *window = &product->window;
    int64_t overhang = reach_of(window, axis) - window->before[axis] - window->after[axis];
    int64_t stride = window->stride[axis];
    int64_t size = product->is_transposed
                       ? (input - 1) * stride + overhang + window->output_padding[axis]
                       : (input - overhang + stride) / stride;
    if (size < 1)
        fail("an input of size %" PRId64 " is too small for its filter", input);
    return size;
}

static struct value *convolve(struct trace *trace, struct value **in, bool is_transposed)
{
    const struct node *node = trace->node;
    struct value *x = in[0], *w = in[weights_index(node)];
    int rank = w->shape.rank;
    struct value conv = {.kind = CONV, .shape = x->shape};
    conv.product = (struct product){
        .window = read_window(node, x->shape, axes_between(w->shape, 2, rank)),
        .groups = integer_attribute(node, "group", 1),
        .is_transposed = is_transposed,
    };
    int64_t groups = conv.product.groups, whole = w->shape.size[0];
    if (groups < 1 || whole % groups ||
        x->shape.size[1] != (is_transposed ? whole : w->shape.size[1] * groups))
        fail("a filter of %s in %" PRId64 " groups does not go with an input of %s",
             print_shape(w->shape).text, groups, print_shape(x->shape).text);
    conv.shape.size[1] = is_transposed ? w->shape.size[1] * groups : whole;
    for (int axis = 2; axis < rank; axis++)
        conv.shape.size[axis] = output_size(&conv.product, axis - 2, x->shape.size[axis]);
    struct value *y = add_product(trace, conv, x, transpose(trace, w, with_innermost(1, rank)), in);
    bool has_bias = node->op->detail == PLAIN_FORM && in[2];
    return has_bias ? binary(trace, ADD, y, along_axis(trace, in[2], y, 1)) : y;
}

static struct value *trace_conv(struct trace *trace, const struct node *node, struct value **in)
{
    return convolve(trace, in, false);
}

static struct value *trace_transposed(struct trace *trace, const struct node *node,
                                      struct value **in)
{
    return convolve(trace, in, true);
}

#define WINDOW "auto_pad dilations group kernel_shape pads strides"

const struct op conv_ops[] = {
    {"Conv", 1, REALS, MULTIPLIES, trace_conv, PLAIN_FORM, WINDOW, 0, refuse_conv},
    {"ConvInteger", 10, BYTES, MULTIPLIES, trace_conv, INTEGER_FORM, WINDOW, 0, refuse_conv},
    {"ConvTranspose", 1, REALS, MULTIPLIES, trace_transposed, PLAIN_FORM, WINDOW " output_padding",
     0, refuse_transposed},
    {"QLinearConv", 10, BYTES, MULTIPLIES, trace_conv, QLINEAR_FORM, WINDOW, QLINEAR_HOST_INPUTS,
     refuse_conv},
    {0},
};
