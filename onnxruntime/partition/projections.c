/* Queries, keys and values are products of one input that are each reshaped into heads. Side by
 * side, their weights make one wider product. This is settled on the graph, and not for each shape,
 * so that one prepared copy of the weights serves every run. */
#include "partition/partition.h"

#include <string.h>

enum { MOST_MERGED = 3 };

struct projection {
    struct node *product, *addition;
    struct tensor *input, *weights, *bias, *result;
};

static bool is_type(const struct node *node, const char *type)
{
    return node && node->op && strcmp(node->type, type) == 0;
}

static struct node *only_reader(const struct graph *graph, const struct tensor *tensor)
{
    struct node *end = graph->nodes + graph->node_count;
    for (struct node *node = tensor->producer; tensor->uses == 1 && node < end; node++)
        if (input_of(node, 0) == tensor || input_of(node, 1) == tensor)
            return node;
    return NULL;
}

static bool is_plain_gemm(const struct node *node)
{
    return is_type(node, "Gemm") && !integer_attribute(node, "transA", 0) &&
           !integer_attribute(node, "transB", 0) && real_attribute(node, "alpha", 1) == 1 &&
           real_attribute(node, "beta", 1) == 1;
}

static bool find_projection(struct projection *found, const struct graph *graph, struct node *node)
{
    if (!is_type(node, "MatMul") && !is_plain_gemm(node))
        return false;
    *found = (struct projection){.product = node,
                                 .input = input_of(node, 0),
                                 .weights = input_of(node, 1),
                                 .bias = input_of(node, 2),
                                 .result = output_of(node, 0)};
    const struct tensor *weights = found->weights;
    if (!weights->is_constant || weights->shape.rank != 2 || !is_real(weights->type))
        return false;
    /* ONNX Runtime gives each Gemm that it makes of a MatMul a Reshape of its own. */
    if (is_plain_gemm(node) && is_type(found->input->producer, "Reshape"))
        found->input = input_of(found->input->producer, 0);
    struct node *reader = only_reader(graph, found->result);
    if (!found->bias && is_type(reader, "Add")) {
        found->addition = reader;
        found->bias = input_of(reader, input_of(reader, 0) == found->result);
        found->result = output_of(reader, 0);
        reader = only_reader(graph, found->result);
    }
    const struct tensor *bias = found->bias;
    if (bias && !(bias->is_constant && same_shape(bias->shape, SHAPE(weights->shape.size[1]))))
        return false;
    return is_type(reader, "Reshape");
}

static bool go_together(const struct projection *a, const struct projection *b)
{
    return a->input == b->input && a->product->op == b->product->op && !a->bias == !b->bias &&
           a->weights->shape.size[0] == b->weights->shape.size[0];
}

/* The graph has room for two more tensors for each node. */
static struct tensor *side_by_side(struct graph *graph, struct tensor **parts, int count)
{
    struct tensor *whole = &graph->tensors[graph->tensor_count++];
    int axis = parts[0]->shape.rank - 1;
    *whole = *parts[0];
    for (int i = 1; i < count; i++)
        whole->shape.size[axis] += parts[i]->shape.size[axis];
    struct view to = packed_view(whole->type, whole->shape, row_major());
    whole->constant = (struct constant){0};
    own_constant(whole);
    for (int i = 0; i < count; i++) {
        struct view from = packed_view(whole->type, parts[i]->shape, row_major());
        to.shape = from.shape;
        copy_elements(whole->constant.data, &to, parts[i]->constant.data, &from);
        to.offset += from.shape.size[axis];
    }
    return whole;
}

static void merge(struct graph *graph, const struct projection *group, int count)
{
    struct pool *pool = &graph->pool;
    struct tensor **inputs = NEW(pool, struct tensor *, 3);
    struct tensor **results = NEW(pool, struct tensor *, count);
    struct tensor *weights[MOST_MERGED], *biases[MOST_MERGED];
    int64_t *widths = NEW(pool, int64_t, count);
    struct node *first = group->product, merged = *first;
    for (int i = 0; i < count; i++) {
        weights[i] = group[i].weights;
        biases[i] = group[i].bias;
        results[i] = group[i].result;
        widths[i] = weights[i]->shape.size[1];
        *group[i].product = (struct node){0};
        if (group[i].addition)
            *group[i].addition = (struct node){0};
    }
    inputs[0] = input_of(&merged, 0);
    inputs[1] = side_by_side(graph, weights, count);
    inputs[2] = group->bias ? side_by_side(graph, biases, count) : NULL;
    merged.op = &projections_op;
    merged.type = projections_op.name;
    merged.inputs = (struct tensors){3, inputs};
    merged.outputs = (struct tensors){count, results};
    merged.attribute_count = 1;
    merged.attributes = NEW(pool, struct attribute, 1);
    *merged.attributes = (struct attribute){.name = "split", .count = count, .integers = widths};
    *first = merged;
}

void merge_projections(struct graph *graph)
{
    struct projection *all = NEW(&graph->pool, struct projection, graph->node_count);
    int found = 0;
    for (int i = 0; i < graph->node_count; i++)
        found += find_projection(&all[found], graph, &graph->nodes[i]);
    for (int first = 0; first < found; first++) {
        struct projection group[MOST_MERGED] = {all[first]};
        int count = 1;
        for (int i = first + 1; group->product->op && i < found && count < MOST_MERGED; i++)
            if (go_together(group, &all[i]))
                group[count++] = all[i];
        if (count > 1)
            merge(graph, group, count);
    }
    connect_graph(graph);
}
