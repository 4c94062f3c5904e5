#include "steps/steps.h"

#include <math.h>

/* Sets the strides of a view of four axes. The library wants no gaps along the last. */
static struct view with_strides(struct builder *builder, struct view view, int64_t strides[3])
{
    bool fits = view.shape.size[3] == 1 || view.stride[3] == 1;
    for (int axis = 0; axis < 3; axis++)
        fits &= view.stride[axis] >= 0;
    if (!fits) {
        struct shape whole = view.shape;
        view.shape = with_size(varying_shape(&view, 1), 3, whole.size[3]);
        view = packed(builder, view, row_major());
        view.shape = whole;
    }
    for (int axis = 0; axis < 3; axis++)
        strides[axis] = view.shape.size[axis] > 1 ? view.stride[axis] : CLGEMM_PACKED;
    return view;
}

/* Whether each of `kv_heads` matrices is just repeated for adjacent heads. It drops the repeats. */
static bool drop_repeats(struct view *view, struct shape shape, int64_t kv_heads)
{
    const int64_t *size = shape.size;
    if (size[1] % kv_heads ||
        !try_reshape(view, SHAPE(size[0], kv_heads, size[1] / kv_heads, size[2], size[3])) ||
        view->stride[2])
        return false;
    view->shape.size[2] = 1;
    return try_reshape(view, with_size(shape, 1, kv_heads));
}

/* With four axes, and `outer` as its first two. */
static struct view in_heads(struct builder *builder, struct value *input, struct shape outer)
{
    struct shape own = with_rank(input->shape, 4);
    struct view view = reshaped(builder, input->view, own);
    return broadcast_view(&view, joined_shapes(outer, axes_between(own, 2, 4)));
}

/* Exporters repeat the keys and values of grouped heads, which the library can read in place. */
static void read_keys_and_values(struct builder *builder, const struct value *value,
                                 struct view *views, struct shape outer)
{
    struct value *keys = value->inputs[KEYS], *values = value->inputs[VALUES];
    bool have_all_heads = keys->shape.rank == 4 && values->shape.rank == 4 &&
                          same_shape(axes_between(keys->shape, 0, 2), outer) &&
                          same_shape(axes_between(values->shape, 0, 2), outer);
    for (int64_t kv_heads = 1; have_all_heads && kv_heads < outer.size[1]; kv_heads++) {
        views[KEYS] = keys->view;
        views[VALUES] = values->view;
        if (drop_repeats(&views[KEYS], keys->shape, kv_heads) &&
            drop_repeats(&views[VALUES], values->shape, kv_heads))
            return;
    }
    views[KEYS] = in_heads(builder, keys, outer);
    views[VALUES] = in_heads(builder, values, outer);
}

struct view emit_attention(struct builder *builder, const struct value *value)
{
    struct shape shape = with_rank(value->shape, 4), outer = axes_between(shape, 0, 2);
    struct view views[MOST_OPERANDS] = {[QUERIES] =
                                            in_heads(builder, value->inputs[QUERIES], outer)};
    read_keys_and_values(builder, value, views, outer);
    views[KEYS] = permuted_view(&views[KEYS], with_innermost(2, 4));

    clgemm_attention attention;
    clgemm_attention_init(&attention, sizeof attention);
    attention.type = types[value->type].in_library;
    attention.batch = shape.size[0];
    attention.heads = shape.size[1];
    attention.queries = shape.size[2];
    attention.depth = shape.size[3];
    attention.kv_heads = views[KEYS].shape.size[1];
    attention.keys = views[KEYS].shape.size[2];
    views[QUERIES] = with_strides(builder, views[QUERIES], attention.stride_q);
    views[KEYS] = with_strides(builder, views[KEYS], attention.stride_k);
    views[VALUES] = with_strides(builder, views[VALUES], attention.stride_v);
    if (value->inputs[MASK]) {
        struct view mask = view_of(builder, value->inputs[MASK]);
        mask = broadcast_view(&mask, with_size(shape, 3, attention.keys));
        views[MASK] = with_strides(builder, mask, attention.stride_mask);
        attention.mask_type = types[mask.type].in_library;
    }
    /* With each query's heads side by side, as the next projection reads them. */
    struct order order = value->is_output ? row_major() : (struct order){{0, 2, 1, 3}};
    struct view result = new_tensor(builder, value->type, shape, order);
    views[OUT_SLOT] = with_strides(builder, result, attention.stride_out);

    clgemm_operands operands;
    clgemm_operands_init(&operands, sizeof operands);
    operands.alpha = value->scale * sqrt((double)attention.depth);
    char problem[CLGEMM_MAX_TEXT];
    check_library(clgemm_attention_print(&attention, problem, sizeof problem));
    add_plan(builder, problem, views, operands);
    return result;
}
