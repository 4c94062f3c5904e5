/* A classifier reads one token of its last layer, and a decoder the last. Values of which only a
 * range of one axis is ever read are computed for that range alone. */
#include "fusion/fusion.h"

static const struct range everything = {.is_set = true};

/* What a selection reads, if it is a plain slice of one axis. */
static struct range sliced_range(const struct value *value)
{
    const struct selection *selection = &value->selection;
    struct shape source = value->inputs[0]->shape;
    struct range range = everything;
    for (int axis = 0; axis < value->shape.rank; axis++) {
        bool is_cut = source.size[axis] != value->shape.size[axis];
        if (source.rank != value->shape.rank || selection->axis[axis] != axis ||
            selection->step[axis] != 1 || (is_cut && range.count))
            return everything;
        if (is_cut)
            range = (struct range){true, axis, selection->start[axis], value->shape.size[axis]};
    }
    return range;
}

static bool is_of_weights(const struct value *value, int slot)
{
    return value->kind == MATMUL && (slot == B || slot == SCALE_B || slot == ZERO_B);
}

/* Whether each place along the axis depends only on the same place in the inputs. */
static bool is_separable(const struct value *value, int axis)
{
    if (value->kind != MATMUL)
        return value->kind == MAP || (value->kind == NORM && axis != column_axis(value));
    /* A reshape that the product has taken in leaves its inputs with rows of another shape. */
    int last = column_axis(value);
    for (int slot = 0; slot < SLOTS; slot++) {
        const struct value *input = value->inputs[slot];
        bool has_rows = input && !is_of_weights(value, slot) &&
                        (slot == A || element_count(input->shape) > value->shape.size[last]);
        if (has_rows &&
            !same_shape(with_size(input->shape, last, 0), with_size(value->shape, last, 0)))
            return false;
    }
    return axis != last && value->inputs[B]->shape.rank == 2;
}

static struct range range_of_input(const struct value *value, int index)
{
    if (value->kind == SELECT)
        return sliced_range(value);
    const struct value *input = value->inputs[index];
    struct range range = value->needed;
    range.axis += input->shape.rank - value->shape.rank;
    return !range.count || is_of_weights(value, index) || range.axis < 0 ||
                   input->shape.size[range.axis] == 1
               ? everything
               : range;
}

static void also_need(struct value *value, struct range range)
{
    const struct range *old = &value->needed;
    bool is_same =
        old->axis == range.axis && old->start == range.start && old->count == range.count;
    value->needed = !old->is_set || is_same ? range : everything;
}

static struct value *slice_before(struct trace *trace, struct value *user, struct value *x,
                                  struct range range)
{
    struct value *last = begin_insertion(trace, user);
    struct value *part = slice(trace, x, range.axis, range.start, range.count, 1);
    end_insertion(trace, user, last);
    return part;
}

/* Its users are narrowed already, and its inputs not yet. */
static void narrow(struct trace *trace, struct value *value)
{
    for (int i = 0; i < value->input_count; i++) {
        struct value *input = value->inputs[i];
        struct range range = input ? range_of_input(value, i) : everything;
        if (range.count && value->kind == SELECT && input->needed.count)
            value->kind = RESHAPE;
        else if (range.count && value->kind != SELECT && !input->needed.count)
            value->inputs[i] = slice_before(trace, value, input, range);
    }
    if (value->needed.count)
        value->shape.size[value->needed.axis] = value->needed.count;
}

void narrow_to_needs(struct trace *trace)
{
    for (struct value *value = trace->last; value; value = value->earlier) {
        if (value->is_output || !is_separable(value, value->needed.axis))
            value->needed = everything;
        for (int i = 0; value->uses && i < value->input_count; i++)
            if (value->inputs[i])
                also_need(value->inputs[i], range_of_input(value, i));
    }
    for (struct value *value = trace->last; value; value = value->earlier)
        if (value->uses)
            narrow(trace, value);
}
