/* The attributes that convolutions and poolings share. */
#include "operators/operators.h"

bool pads_to_same(const struct node *node)
{
    return attribute_is(node, "auto_pad", "SAME_UPPER") ||
           attribute_is(node, "auto_pad", "SAME_LOWER");
}

static bool is_within(const struct node *node, const char *name, int64_t least, int64_t most)
{
    const struct attribute *list = find_attribute(node, name);
    for (int i = 0; list && i < list->count; i++)
        if (list->integers[i] < least || list->integers[i] > most)
            return false;
    return true;
}

const char *refuse_window(const struct node *node)
{
    enum { MOST = 1 << 15 }; /* so that a window's reach has 32 bits */
    if (!is_within(node, "pads", 0, MOST) || !is_within(node, "strides", 1, MOST) ||
        !is_within(node, "dilations", 1, MOST) || !is_within(node, "kernel_shape", 1, MOST))
        return "its window is out of range";
    if (pads_to_same(node) && !is_within(node, "dilations", 1, 1))
        return "auto_pad with dilations is not served";
    return NULL;
}

struct window read_window(const struct node *node, struct shape input, struct shape filter)
{
    struct window window = {.rank = filter.rank};
    if (input.rank != filter.rank + 2)
        fail("a window of %s does not go with an input of %s", print_shape(filter).text,
             print_shape(input).text);
    bool has_pads = !attribute_is(node, "auto_pad", "VALID");
    for (int axis = 0; axis < window.rank; axis++) {
        window.size[axis] = filter.size[axis];
        window.stride[axis] = listed_attribute(node, "strides", axis, 1);
        window.dilation[axis] = listed_attribute(node, "dilations", axis, 1);
        window.output_padding[axis] = listed_attribute(node, "output_padding", axis, 0);
        window.before[axis] = has_pads ? listed_attribute(node, "pads", axis, 0) : 0;
        window.after[axis] = has_pads ? listed_attribute(node, "pads", window.rank + axis, 0) : 0;
        if (pads_to_same(node)) {
            int64_t size = input.size[2 + axis], stride = window.stride[axis];
            int64_t total =
                larger((ceil_div(size, stride) - 1) * stride + reach_of(&window, axis) - size, 0);
            window.before[axis] = (total + attribute_is(node, "auto_pad", "SAME_LOWER")) / 2;
            window.after[axis] = total - window.before[axis];
        }
    }
    return window;
}
