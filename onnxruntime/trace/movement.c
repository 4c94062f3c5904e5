/* Values that only move elements. */
#include "trace/trace.h"

struct value *reshape(struct trace *trace, struct value *x, struct shape shape)
{
    if (same_shape(x->shape, shape))
        return x;
    if (element_count(shape) != element_count(x->shape))
        fail("%s cannot be reshaped to %s", print_shape(x->shape).text, print_shape(shape).text);
    if (x->kind == RESHAPE)
        x = x->inputs[0];
    if (same_shape(x->shape, shape))
        return x;
    return add_value(trace,
                     (struct value){.kind = RESHAPE, .type = x->type, .shape = shape, INPUTS(x)});
}

/* Of all of x, for the caller to change. */
static struct value whole_selection(const struct value *x)
{
    struct value value = {.kind = SELECT, .type = x->type, .shape = x->shape};
    for (int axis = 0; axis < MAX_RANK; axis++) {
        value.selection.axis[axis] = axis;
        value.selection.step[axis] = 1;
    }
    return value;
}

static struct value *add_selection(struct trace *trace, struct value value, struct value *x)
{
    value.input_count = 1;
    value.inputs = &x;
    return add_value(trace, value);
}

struct value *transpose(struct trace *trace, struct value *x, struct order order)
{
    struct value value = whole_selection(x);
    for (int axis = 0; axis < x->shape.rank; axis++) {
        value.selection.axis[axis] = order.axis[axis];
        value.shape.size[axis] = x->shape.size[order.axis[axis]];
    }
    return add_selection(trace, value, x);
}

struct value *swap_last_axes(struct trace *trace, struct value *x)
{
    return transpose(trace, x, with_innermost(checked_axis(-2, x->shape.rank), x->shape.rank));
}

struct value *slice(struct trace *trace, struct value *x, int axis, int64_t start, int64_t count,
                    int64_t step)
{
    int64_t size = x->shape.size[checked_axis(axis, x->shape.rank)],
            last = start + (count - 1) * step;
    if (count && (smaller(start, last) < 0 || larger(start, last) >= size))
        fail("axis %d of %s is too short", axis, print_shape(x->shape).text);
    if (step == 1 && count == size)
        return x;
    struct value value = whole_selection(x);
    value.shape.size[axis] = count;
    value.selection.start[axis] = start;
    value.selection.step[axis] = step;
    return add_selection(trace, value, x);
}

struct value *expand(struct trace *trace, struct value *x, struct shape shape)
{
    struct value value = whole_selection(x);
    value.shape = broadcast_shapes(x->shape, shape);
    if (same_shape(value.shape, x->shape))
        return x;
    int own = x->shape.rank - value.shape.rank;
    for (int axis = 0; axis < value.shape.rank; axis++, own++) {
        value.selection.axis[axis] = own;
        value.selection.step[axis] = own >= 0 && x->shape.size[own] > 1;
    }
    return add_selection(trace, value, x);
}

struct value *concat(struct trace *trace, struct value **parts, int count, int axis)
{
    struct value **filled = NEW(&trace->pool, struct value *, count);
    int filled_count = 0;
    for (int i = 0; i < count; i++)
        if (element_count(parts[i]->shape))
            filled[filled_count++] = parts[i];
    if (filled_count == 1)
        return filled[0];
    if (filled_count) { /* as in ONNX Runtime, an empty part among others may have any shape */
        parts = filled;
        count = filled_count;
    }
    struct shape shape = with_size(parts[0]->shape, axis, 0);
    for (int i = 0; i < count; i++) {
        if (!same_shape(with_size(parts[i]->shape, axis, 0), with_size(shape, axis, 0)))
            fail("%s and %s cannot be joined along axis %d", print_shape(parts[0]->shape).text,
                 print_shape(parts[i]->shape).text, axis);
        shape.size[axis] += parts[i]->shape.size[axis];
    }
    return add_value(trace, (struct value){.kind = CONCAT,
                                           .type = parts[0]->type,
                                           .shape = shape,
                                           .input_count = filled_count,
                                           .inputs = filled,
                                           .axis = axis});
}

struct value *take(struct trace *trace, struct value *x, int axis, struct value *indices)
{
    struct shape inner = axes_between(x->shape, axis + 1, x->shape.rank);
    struct shape shape =
        joined_shapes(axes_between(x->shape, 0, axis), joined_shapes(indices->shape, inner));
    int64_t size = x->shape.size[axis];
    if (indices->kind == KNOWN && element_count(indices->shape) == 1) {
        int64_t at = known_element(indices, 0).whole;
        if (at >= -size && at < size)
            return reshape(trace, slice(trace, x, axis, at < 0 ? at + size : at, 1, 1), shape);
    }
    struct lookup lookup = {.first_axis = axis};
    for (int i = 0, end = axis + indices->shape.rank; i < shape.rank; i++)
        lookup.data_axis[i] = i < axis ? i : i < end ? -1 : i - end + axis + 1;
    indices =
        reshape(trace, indices, joined_shapes(indices->shape, with_rank(NO_AXES, inner.rank)));
    return add_value(
        trace,
        (struct value){
            .kind = GATHER, .type = x->type, .shape = shape, .lookup = lookup, INPUTS(x, indices)});
}

struct value *along_axis(struct trace *trace, struct value *vector, const struct value *x, int axis)
{
    struct shape ones = with_rank(NO_AXES, x->shape.rank - checked_axis(axis, x->shape.rank));
    int64_t size = element_count(vector->shape);
    if (size != 1 && size != x->shape.size[axis])
        fail("%s does not go with axis %d of %s", print_shape(vector->shape).text, axis,
             print_shape(x->shape).text);
    return reshape(trace, vector, with_size(ones, 0, size));
}
