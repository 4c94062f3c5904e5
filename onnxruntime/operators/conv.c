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

/* Windows that lie side by side, over channels that are too few for a vector. The channels-last
 * copy that such an input needs can just as well make a row of each window. */
static bool cuts_patches(const struct product *product, const struct value *w)
{
    const struct window *window = &product->window;
    for (int axis = 0; axis < window->rank; axis++)
        if (window->stride[axis] != window->size[axis] || window->size[axis] == 1 ||
            window->dilation[axis] != 1 || window->before[axis] || window->after[axis])
            return false;
    return product->groups == 1 && !product->is_transposed && w->shape.size[1] < WIDTH;
}

static struct value *multiply_patches(struct trace *trace, struct value **in, struct shape result)
{
    struct value *x = in[0], *w = in[1];
    int rank = result.rank, pixel_axes = rank - 2;
    struct shape cut = axes_between(x->shape, 0, 2), rows = SHAPE(result.size[0]);
    struct order order = row_major(), channels_first = row_major();
    order.axis[1 + pixel_axes] = 1;
    channels_first.axis[1] = rank - 1;
    for (int axis = 2; axis < rank; axis++) {
        x = slice(trace, x, axis, 0, result.size[axis] * w->shape.size[axis], 1);
        order.axis[axis - 1] = cut.rank;
        order.axis[axis + pixel_axes] = cut.rank + 1;
        channels_first.axis[axis] = axis - 1;
        cut = joined_shapes(cut, SHAPE(result.size[axis], w->shape.size[axis]));
        append_axis(&rows, result.size[axis]);
    }
    int64_t channels = result.size[1], depth = element_count(axes_between(w->shape, 1, rank));
    x = reshape(trace, transpose(trace, reshape(trace, x, cut), order),
                joined_shapes(rows, SHAPE(depth)));
    w = swap_last_axes(trace, reshape(trace, w, SHAPE(channels, depth)));
    const struct value product = {.kind = MATMUL, .shape = joined_shapes(rows, SHAPE(channels))};
    struct value *y = add_product(trace, product, x, w, in);
    y = in[2] ? binary(trace, ADD, y, along_axis(trace, in[2], y, rank - 1)) : y;
    return transpose(trace, y, channels_first);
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
    if (node->op->detail == PLAIN_FORM && cuts_patches(&conv.product, w))
        return multiply_patches(trace, in, conv.shape);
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
