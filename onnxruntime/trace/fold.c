/* Computes values on the host: arithmetic on shapes, and the indices and masks that follow. */
#include "trace/trace.h"

#include <inttypes.h>
#include <string.h>

/* Past this, the host would take longer for each new shape than the device does for many runs. */
enum { MOST_FOLDED = 1 << 15 };

static bool is_worth_folding(const struct trace *trace, struct shape shape)
{
    return element_count(shape) <= MOST_FOLDED || gives_shapes(trace->node);
}

static void become_known(struct value *value, struct view view)
{
    value->kind = KNOWN;
    value->input_count = 0;
    value->view = view;
}

/* A mask that hides nothing then broadcasts, and so does what is made from it. */
static void notice_uniform(struct view *view)
{
    const char *data = view->buffer->data;
    size_t element = types[view->type].bytes;
    if (memcmp(data, data + element, view->buffer->bytes - element) == 0)
        memset(view->stride, 0, sizeof view->stride);
}

static void fold_movement(struct trace *trace, struct value *value)
{
    const struct value *input = value->inputs[0];
    struct view view = input->view;
    if (value->kind == SELECT)
        try_select(&view, input->shape, &value->selection, value->shape);
    if (!try_reshape(&view, value->shape)) {
        view = copy_on_host(&trace->pool, &view);
        try_reshape(&view, value->shape);
    }
    become_known(value, view);
}

static void fold_map(struct trace *trace, struct value *value)
{
    struct view operands[3];
    for (int i = 0; i < value->input_count; i++)
        operands[i] = broadcast_view(&value->inputs[i]->view, value->shape);
    struct shape shape = varying_shape(operands, value->input_count);
    if (!is_worth_folding(trace, shape))
        return;
    void *data;
    struct view result = host_view(&trace->pool, value->type, shape, &data);
    enum type type = operand_type(value);
    for (int64_t index = 0, count = element_count(shape); index < count; index++) {
        union number numbers[3] = {0};
        for (int i = 0; i < value->input_count; i++) {
            struct view *from = &operands[i];
            from->shape = shape;
            numbers[i] = load_number(from->type, from->buffer->data, element_offset(from, index));
            numbers[i] = convert_number(numbers[i], from->type, type);
        }
        store_number(value->type, data, index, evaluate(value->function, type, numbers));
    }
    notice_uniform(&result);
    become_known(value, broadcast_view(&result, value->shape));
}

static void fold_concat(struct trace *trace, struct value *value)
{
    void *data;
    struct view result = host_view(&trace->pool, value->type, value->shape, &data), part = result;
    for (int i = 0; i < value->input_count; i++) {
        const struct view *from = &value->inputs[i]->view;
        part.shape = from->shape;
        copy_elements(data, &part, from->buffer->data, from);
        part.offset += from->shape.size[value->axis] * result.stride[value->axis];
    }
    become_known(value, result);
}

static void fold_scan(struct trace *trace, struct value *value)
{
    struct view sums = copy_on_host(&trace->pool, &value->inputs[0]->view);
    void *data = (void *)sums.buffer->data;
    int64_t stride = sums.stride[value->axis], length = value->shape.size[value->axis];
    for (int64_t index = 0, count = element_count(value->shape); stride && index < count; index++)
        if (index / stride % length) {
            const union number terms[3] = {load_number(value->type, data, index - stride),
                                           load_number(value->type, data, index)};
            store_number(value->type, data, index, evaluate(ADD, value->type, terms));
        }
    become_known(value, sums);
}

struct view gathered_view(const struct value *gather, const struct view *data)
{
    struct view view = *data;
    view.shape = gather->shape;
    for (int axis = 0; axis < view.shape.rank; axis++) {
        int own = gather->lookup.data_axis[axis];
        view.stride[axis] = own < 0 || view.shape.size[axis] == 1 ? 0 : data->stride[own];
    }
    return view;
}

static void fold_gather(struct trace *trace, struct value *value)
{
    void *data;
    const struct view *source = &value->inputs[0]->view, walked = gathered_view(value, source);
    struct view result = host_view(&trace->pool, value->type, value->shape, &data);
    for (int64_t index = 0, count = element_count(value->shape); index < count; index++) {
        int64_t offset = element_offset(&walked, index);
        for (int i = 1, axis = value->lookup.first_axis; i < value->input_count; i++, axis++) {
            struct view list = broadcast_view(&value->inputs[i]->view, value->shape);
            int64_t size = source->shape.size[axis];
            int64_t at =
                load_number(list.type, list.buffer->data, element_offset(&list, index)).whole;
            if (at < -size || at >= size)
                fail("the index %" PRId64 " is out of range for a size of %" PRId64, at, size);
            offset += (at < 0 ? at + size : at) * source->stride[axis];
        }
        store_number(value->type, data, index,
                     load_number(value->type, source->buffer->data, offset));
    }
    become_known(value, result);
}

/* Attention's scores are never stored, so the limit on elements waits until these get a tensor. */
static bool may_be_scores(const struct value *value)
{
    return value->kind == MATMUL || value->kind == MAP || value->kind == SOFTMAX;
}

void fold(struct trace *trace, struct value *value)
{
    void *nothing;
    if (may_be_scores(value) ? is_empty(value->shape) : !element_count(value->shape))
        become_known(value, host_view(&trace->pool, value->type, value->shape, &nothing));
    for (int i = 0; i < value->input_count; i++)
        if (value->inputs[i] && value->inputs[i]->kind != KNOWN)
            return;
    if (value->kind == RESHAPE || value->kind == SELECT)
        fold_movement(trace, value);
    else if (value->kind == MAP)
        fold_map(trace, value);
    else if (value->kind == CONCAT && is_worth_folding(trace, value->shape))
        fold_concat(trace, value);
    else if (value->kind == SCAN && is_worth_folding(trace, value->shape))
        fold_scan(trace, value);
    else if (value->kind == GATHER && is_worth_folding(trace, value->shape))
        fold_gather(trace, value);
}
