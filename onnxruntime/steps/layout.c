/* Where a view will not do, a copy. */
#include "steps/steps.h"

struct view packed(struct builder *builder, struct view view, struct order order)
{
    struct view in_order = permuted_view(&view, order);
    if (is_row_major(&in_order))
        return view;
    if (view.buffer->data) {
        struct view copy = packed_view(view.type, view.shape, order);
        copy.buffer = copy_on_host(&builder->trace.pool, &in_order).buffer;
        return copy;
    }
    struct view copy = new_tensor(builder, view.type, view.shape, order);
    emit_copy(builder, copy, view);
    return copy;
}

struct view reshaped(struct builder *builder, struct view view, struct shape shape)
{
    if (!element_count(shape)) {
        view.shape = shape;
    } else if (!try_reshape(&view, shape)) {
        view = packed(builder, view, row_major());
        try_reshape(&view, shape);
    }
    return view;
}

struct view view_of(struct builder *builder, struct value *value)
{
    return value->view = reshaped(builder, value->view, value->shape);
}

struct order order_for(const struct value *value, const struct view *like)
{
    return value->is_output ? row_major() : order_of(like);
}

struct view emit_selection(struct builder *builder, const struct value *value)
{
    struct value *input = value->inputs[0];
    struct view view = input->view;
    if (!try_select(&view, input->shape, &value->selection, value->shape)) {
        view = input->view = packed(builder, view, row_major());
        try_select(&view, input->shape, &value->selection, value->shape);
    }
    return view;
}

struct view emit_concat(struct builder *builder, const struct value *value)
{
    const struct view *largest = NULL;
    for (int i = 0; i < value->input_count; i++) {
        view_of(builder, value->inputs[i]);
        const struct view *part = &value->inputs[i]->view;
        if (!largest ||
            element_count(varying_shape(part, 1)) > element_count(varying_shape(largest, 1)))
            largest = part;
    }
    struct view result = new_tensor(builder, value->type, value->shape, order_for(value, largest));
    struct view part = result;
    for (int i = 0; i < value->input_count; i++) {
        part.shape = value->inputs[i]->shape;
        emit_copy(builder, part, value->inputs[i]->view);
        part.offset += part.shape.size[value->axis] * result.stride[value->axis];
    }
    return result;
}
