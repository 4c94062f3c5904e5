#include "operators/operators.h"

static const char *refuse_pool(const struct node *node)
{
    const struct attribute *filter = find_attribute(node, "kernel_shape");
    if (!filter || filter->count < 1 || filter->count > CLGEMM_MAX_RANK)
        return "its window has more than three axes";
    if (output_of(node, 1))
        return "its indices are not served";
    for (int axis = 0; axis < filter->count; axis++) {
        int64_t size = filter->integers[axis];
        if (listed_attribute(node, "pads", axis, 0) >= size ||
            listed_attribute(node, "pads", filter->count + axis, 0) >= size)
            return "its padding is as wide as its window";
        if (pads_to_same(node) && listed_attribute(node, "strides", axis, 1) > size)
            return "auto_pad with a stride beyond the window is not served";
    }
    return refuse_window(node);
}

static struct value *trace_pool(struct trace *trace, const struct node *node, struct value **in)
{
    struct shape filter = {0}, shape = in[0]->shape;
    struct list sizes = list_of(trace, NULL, "kernel_shape");
    for (int axis = 0; axis < sizes.count; axis++)
        append_axis(&filter, sizes.at[axis]);
    const struct pooling pooling = {read_window(node, shape, filter), node->op->detail == MAXIMUM,
                                    integer_attribute(node, "count_include_pad", 0)};
    const struct window *window = &pooling.window;
    for (int axis = 0; axis < window->rank; axis++) {
        int64_t *size = &shape.size[2 + axis], stride = window->stride[axis];
        int64_t end = *size + window->before[axis];
        int64_t slack = end + window->after[axis] - reach_of(window, axis);
        if (!*size)
            fail("its input of %s has no pixels", print_shape(in[0]->shape).text);
        /* One more window may hang over the end, unless it would start in the padding. */
        *size = slack / stride + 1;
        *size += integer_attribute(node, "ceil_mode", 0) && slack > 0 && slack % stride &&
                 *size * stride < end;
    }
    return add_value(
        trace,
        (struct value){
            .kind = POOL, .type = in[0]->type, .shape = shape, .pooling = pooling, INPUTS(in[0])});
}

static struct value *trace_global(struct trace *trace, const struct node *node, struct value **in)
{
    unsigned pixels = ((1U << in[0]->shape.rank) - 1) & ~3U;
    return reduce(trace, in[0],
                  (struct reduction){node->op->detail, pixels, node->op->detail == ADD});
}

#define WINDOW "auto_pad ceil_mode dilations kernel_shape pads strides"

const struct op pool_ops[] = {
    {"AveragePool", 1, REALS, LAUNCHES, trace_pool, ADD, WINDOW " count_include_pad", 0,
     refuse_pool},
    {"GlobalAveragePool", 1, REALS, LAUNCHES, trace_global, ADD},
    {"GlobalMaxPool", 1, REALS, LAUNCHES, trace_global, MAXIMUM},
    {"MaxPool", 1, REALS | BYTES, LAUNCHES, trace_pool, MAXIMUM, WINDOW " storage_order", 0,
     refuse_pool},
    {0},
};
