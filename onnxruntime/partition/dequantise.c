/* ONNX Runtime does not fold DequantizeLinear, so the weights of a QDQ model are not constants to
 * it. They become constants here, and are then prepared once like any others. */
#include "partition/partition.h"

static bool is_like_scale(const struct tensor *zero, const struct tensor *scale)
{
    return zero->is_constant && element_count(zero->shape) == element_count(scale->shape);
}

/* How many adjacent elements share a scale, or 0 if the node is left to run. */
static int64_t run_length(const struct node *node)
{
    if (!node->op || node->op != find_op("", "DequantizeLinear"))
        return 0;
    const struct tensor *x = input_of(node, 0), *scale = input_of(node, 1);
    if (!x->is_constant || !scale->is_constant || integer_attribute(node, "block_size", 0) ||
        (input_of(node, 2) && !is_like_scale(input_of(node, 2), scale)))
        return 0;
    if (element_count(scale->shape) == 1)
        return element_count(x->shape);
    int axis = checked_axis(integer_attribute(node, "axis", 1), x->shape.rank);
    return element_count(scale->shape) == x->shape.size[axis]
               ? element_count(axes_between(x->shape, axis + 1, x->shape.rank))
               : 0;
}

static union number element_of(const struct tensor *tensor, int64_t index)
{
    return load_number(tensor->type, tensor->constant.data, index);
}

static void make_constant(struct node *node, int64_t length)
{
    const struct tensor *x = input_of(node, 0), *scale = input_of(node, 1),
                        *zero = input_of(node, 2);
    struct tensor *y = output_of(node, 0);
    int64_t count = element_count(x->shape), scales = element_count(scale->shape);
    y->is_constant = true;
    y->shape = x->shape;
    y->producer = NULL;
    own_constant(y);
    for (int64_t run = 0; run < count / length; run++) {
        double factor = element_of(scale, run % scales).real;
        int64_t offset = zero ? element_of(zero, run % scales).whole : 0;
        for (int64_t i = run * length; i < (run + 1) * length; i++)
            store_number(
                y->type, y->constant.data, i,
                (union number){.real = (double)(element_of(x, i).whole - offset) * factor});
    }
    *node = (struct node){0};
}

void dequantise_constants(struct graph *graph)
{
    for (struct node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        int64_t length = run_length(node);
        if (length)
            make_constant(node, length);
    }
    connect_graph(graph);
}
