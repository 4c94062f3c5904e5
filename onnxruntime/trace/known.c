/* Values whose elements are on the host. */
#include "trace/trace.h"

struct view host_view(struct pool *pool, enum type type, struct shape shape, void **data)
{
    struct view view = packed_view(type, shape, row_major());
    view.buffer = NEW(pool, struct buffer, 1);
    view.buffer->bytes = (size_t)element_count(shape) * types[type].bytes;
    view.buffer->data = *data = allocate(pool, view.buffer->bytes);
    return view;
}

struct view copy_on_host(struct pool *pool, const struct view *view)
{
    void *data;
    struct view copy = host_view(pool, view->type, view->shape, &data);
    copy_elements(data, &copy, view->buffer->data, view);
    return copy;
}

struct value *known(struct trace *trace, struct view view)
{
    return add_value(
        trace, (struct value){.kind = KNOWN, .type = view.type, .shape = view.shape, .view = view});
}

struct value *scalar(struct trace *trace, enum type type, double number)
{
    void *data;
    struct view view = host_view(&trace->pool, type, NO_AXES, &data);
    store_number(type, data, 0, convert_number((union number){.real = number}, F32, type));
    return known(trace, view);
}

struct value *integers(struct trace *trace, struct shape shape, const int64_t *elements)
{
    void *data;
    struct view view = host_view(&trace->pool, I64, shape, &data);
    copy_elements(data, &view, elements, &view);
    return known(trace, view);
}

union number known_element(const struct value *value, int64_t index)
{
    if (value->kind != KNOWN || index >= element_count(value->shape))
        fail("an input of the shape %s lacks an element that it needs",
             print_shape(value->shape).text);
    return load_number(value->type, value->view.buffer->data, element_offset(&value->view, index));
}

double known_real(const struct value *value, int64_t index)
{
    return convert_number(known_element(value, index), value->type, F32).real;
}

bool is_scalar(const struct value *value, double *number)
{
    if (value->kind != KNOWN || !is_uniform(&value->view) || !element_count(value->shape))
        return false;
    *number = known_real(value, 0);
    return true;
}

bool is_number(const struct value *value, double number)
{
    double found;
    return is_scalar(value, &found) && found == number;
}
