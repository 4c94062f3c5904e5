/* Operators that cut tensors and join them. */
#include "operators/operators.h"

#include <inttypes.h>

static int64_t clamped_index(int64_t index, int64_t size, int64_t least, int64_t most)
{
    return smaller(larger(index < 0 ? index + size : index, least), most);
}

static struct value *trace_slice(struct trace *trace, const struct node *node, struct value **in)
{
    struct list starts = list_of(trace, in[1], "starts"), ends = list_of(trace, in[2], "ends");
    struct list axes = list_of(trace, in[3], "axes"), steps = list_of(trace, in[4], NULL);
    if (ends.count != starts.count || (axes.count && axes.count != starts.count) ||
        (steps.count && steps.count != starts.count))
        fail("its starts, ends, axes and steps differ in length");
    struct value *x = in[0];
    for (int i = 0; i < starts.count; i++) {
        int axis = checked_axis(axes.count ? axes.at[i] : i, x->shape.rank);
        int64_t size = x->shape.size[axis];
        int64_t step = steps.count ? smaller(larger(steps.at[i], -size - 1), size + 1) : 1;
        if (!step)
            fail("a step is 0");
        int64_t backwards = step < 0;
        int64_t start = clamped_index(starts.at[i], size, 0, size - backwards);
        int64_t end = clamped_index(ends.at[i], size, -backwards, size - backwards);
        int64_t count = backwards ? ceil_div(start - end, -step) : ceil_div(end - start, step);
        x = slice(trace, x, axis, start, larger(count, 0), step);
    }
    return x;
}

static struct value *cut(struct trace *trace, struct value *x, int axis, struct list sizes)
{
    int count = trace->node->outputs.count;
    int64_t start = 0, whole = x->shape.size[axis];
    struct value *first = NULL;
    if (sizes.count && sizes.count != count)
        fail("it has %d sizes for %d outputs", sizes.count, count);
    for (int i = 0; i < count; i++) {
        int64_t size = sizes.count ? sizes.at[i] : smaller(ceil_div(whole, count), whole - start);
        if (size < 0 || size > whole - start || (i == count - 1 && start + size != whole))
            fail("its sizes do not add up to %" PRId64, whole);
        struct value *part = slice(trace, x, axis, start, size, 1);
        set_output(trace, i, part);
        first = first ? first : part;
        start += size;
    }
    return first;
}

static struct value *trace_split(struct trace *trace, const struct node *node, struct value **in)
{
    int axis = checked_axis(integer_attribute(node, "axis", 0), in[0]->shape.rank);
    return cut(trace, in[0], axis, list_of(trace, in[1], "split"));
}

static struct value *trace_projections(struct trace *trace, const struct node *node,
                                       struct value **in)
{
    struct value *all = find_op("", "MatMul")->trace(trace, node, in);
    all = in[2] ? binary(trace, ADD, all, in[2]) : all;
    return cut(trace, all, all->shape.rank - 1, list_of(trace, NULL, "split"));
}

const struct op projections_op = {"MatMul", 1, REALS, MULTIPLIES, trace_projections, PLAIN_FORM};

static struct value *trace_concat(struct trace *trace, const struct node *node, struct value **in)
{
    int axis = checked_axis(integer_attribute(node, "axis", 0), in[0]->shape.rank);
    return concat(trace, in, node->inputs.count, axis);
}

/* Where an element of padding comes from. */
static int64_t mirrored(const struct node *node, int64_t at, int64_t size)
{
    if (attribute_is(node, "mode", "edge") || size == 1)
        return smaller(larger(at, 0), size - 1);
    int64_t period = attribute_is(node, "mode", "wrap") ? size : 2 * size - 2;
    at = (at % period + period) % period;
    return at < size ? at : period - at;
}

static struct value *pad_axis(struct trace *trace, struct value *x, int axis, int64_t before,
                              int64_t after, struct value *filler)
{
    int64_t size = x->shape.size[axis];
    if (before < -size || after < -size || smaller(before, 0) + smaller(after, 0) < -size)
        fail("its negative pads remove more than %" PRId64 " elements", size);
    size += smaller(before, 0) + smaller(after, 0);
    x = slice(trace, x, axis, larger(-before, 0), size, 1);
    before = element_count(SHAPE(larger(before, 0)));
    after = element_count(SHAPE(larger(after, 0)));
    if (filler) {
        struct value *parts[] = {expand(trace, filler, with_size(x->shape, axis, before)), x,
                                 expand(trace, filler, with_size(x->shape, axis, after))};
        return concat(trace, parts, COUNT_OF(parts), axis);
    }
    if (!before && !after)
        return x;
    if (!size)
        fail("an empty axis has nothing to pad with");
    int64_t *indices = NEW(&trace->pool, int64_t, before + size + after);
    for (int64_t at = -before; at < size + after; at++)
        indices[before + at] = mirrored(trace->node, at, size);
    return take(trace, x, axis, integers(trace, SHAPE(before + size + after), indices));
}

static struct value *trace_pad(struct trace *trace, const struct node *node, struct value **in)
{
    struct value *x = in[0], *filler = NULL;
    struct list pads = list_of(trace, in[1], "pads"), axes = list_of(trace, in[3], NULL);
    int count = axes.is_given ? axes.count : x->shape.rank;
    if (pads.count != 2 * count)
        fail("it has %d pads for %d axes", pads.count, count);
    if (!find_attribute(node, "mode") || attribute_is(node, "mode", "constant"))
        filler = in[2] ? reshape(trace, in[2], NO_AXES)
                       : scalar(trace, x->type, real_attribute(node, "value", 0));
    for (int i = 0; i < count; i++)
        x = pad_axis(trace, x, axes.is_given ? checked_axis(axes.at[i], x->shape.rank) : i,
                     pads.at[i], pads.at[count + i], filler);
    return x;
}

static const char *refuse_pad(const struct node *node)
{
    static const char *const modes[] = {"constant", "edge", "reflect", "wrap"};
    for (int i = 0; i < COUNT_OF(modes); i++)
        if (!find_attribute(node, "mode") || attribute_is(node, "mode", modes[i]))
            return NULL;
    return "its mode is not served";
}

static struct value *trace_triangle(struct trace *trace, const struct node *node, struct value **in)
{
    struct value *x = in[0];
    const int64_t *sizes = &x->shape.size[checked_axis(-2, x->shape.rank)];
    int64_t shift = in[1] ? known_element(in[1], 0).whole : 0;
    shift = smaller(larger(shift, -sizes[0]), sizes[1]);
    struct value *diagonal = counting(trace, shift, SHAPE(sizes[0], 1));
    struct value *column = counting(trace, 0, SHAPE(sizes[1]));
    struct value *is_kept = integer_attribute(node, "upper", 1)
                                ? binary(trace, LESS_OR_EQUAL, diagonal, column)
                                : binary(trace, LESS_OR_EQUAL, column, diagonal);
    return ternary(trace, CHOOSE, is_kept, x, scalar(trace, x->type, 0));
}

const struct op slice_ops[] = {
    {"Concat", 4, ANY_TYPE, FOLDS, trace_concat, 0, "axis"},
    {"Pad", 2, ANY_TYPE, FOLDS, trace_pad, 0, "mode pads value", ON_HOST(1) | ON_HOST(3),
     refuse_pad},
    {"Slice", 1, ANY_TYPE, FOLDS, trace_slice, 0, "starts ends axes", ~ON_HOST(0)},
    {"Split", 2, ANY_TYPE, FOLDS, trace_split, 0, "axis split num_outputs", ON_HOST(1)},
    {"Trilu", 14, ANY_TYPE, FOLDS, trace_triangle, 0, "upper", ON_HOST(1)},
    {0},
};
