#include "steps/steps.h"

#include <string.h>

_Static_assert(offsetof(clgemm_conv, expression) == offsetof(clgemm_matmul, expression),
               "both descriptors start alike");

/* Channels-last, which may be a slice of a wider tensor's channels. Returns its pitch. */
static int64_t arrange_input(struct builder *builder, struct value *x)
{
    struct order order = with_innermost(1, x->shape.rank);
    struct view view = view_of(builder, x), pixels = permuted_view(&view, order);
    int64_t channels = x->shape.size[1];
    if (try_reshape(&pixels, SHAPE(element_count(x->shape) / channels, channels)) &&
        pixels.stride[1] == (channels > 1) && pixels.stride[0] > channels)
        return pixels.stride[0];
    x->view = packed(builder, view, order);
    return CLGEMM_PACKED;
}

struct view emit_conv(struct builder *builder, const struct value *value)
{
    const struct product *product = &value->product;
    const struct window *window = &product->window;
    struct value *x = value->inputs[A], *w = value->inputs[B];
    struct formula formula = formula_of(builder, value, with_innermost(1, value->shape.rank));
    clgemm_conv conv;
    clgemm_conv_init(&conv, sizeof conv);
    memcpy(&conv, &formula.descriptor, offsetof(clgemm_conv, a_expression));
    conv.struct_size = sizeof conv;
    conv.pass = product->is_transposed ? CLGEMM_TRANSPOSED : CLGEMM_FORWARD;
    conv.rank = window->rank;
    conv.batch = x->shape.size[0];
    conv.in_channels = x->shape.size[1];
    conv.out_channels = value->shape.size[1];
    conv.groups = product->groups;
    for (int axis = 0; axis < window->rank; axis++) {
        conv.input[axis] = x->shape.size[2 + axis];
        conv.filter[axis] = window->size[axis];
        conv.stride[axis] = window->stride[axis];
        conv.dilation[axis] = window->dilation[axis];
        conv.padding[axis] = window->before[axis];
        conv.padding_after[axis] = window->after[axis];
        conv.output_padding[axis] = window->output_padding[axis];
    }
    conv.in_pitch = arrange_input(builder, x);
    conv.constant_b = product->weights != NULL;
    formula.views[A] = x->view;
    formula.views[B] = product->weights ? w->view : packed(builder, w->view, row_major());
    char problem[CLGEMM_MAX_TEXT];
    check_library(clgemm_conv_print(&conv, problem, sizeof problem));
    add_plan(builder, problem, formula.views, formula.operands);
    return formula.views[OUT_SLOT];
}
