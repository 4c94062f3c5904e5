/* Reads ONNX Runtime's graphs into ours. */
#include "operators/operators.h"
#include "plugin/onnx_runtime.h"

#include <stdlib.h>
#include <string.h>

struct descriptions {
    size_t count;
    const OrtValueInfo **at;
};

/* The interface has a pair of functions for each list. */
#define READ_LIST(list, pool, count_function, list_function, owner)                                \
    do {                                                                                           \
        ORT(count_function, owner, &(list).count);                                                 \
        (list).at = allocate(pool, (list).count * sizeof(void *));                                 \
        if ((list).count)                                                                          \
            ORT(list_function, owner, (list).at, (list).count);                                    \
    } while (0)

struct node_lists {
    struct descriptions inputs, outputs, captured;
};

static struct node_lists lists_of(struct pool *pool, const OrtNode *node)
{
    struct node_lists lists;
    READ_LIST(lists.inputs, pool, Node_GetNumInputs, Node_GetInputs, node);
    READ_LIST(lists.outputs, pool, Node_GetNumOutputs, Node_GetOutputs, node);
    READ_LIST(lists.captured, pool, Node_GetNumImplicitInputs, Node_GetImplicitInputs, node);
    return lists;
}

static const char *name_of(const OrtValueInfo *description)
{
    const char *name;
    ORT(GetValueInfoName, description, &name);
    return name;
}

static void read_tensor(struct tensor *tensor, const OrtValueInfo *description, bool with_data)
{
    const OrtTypeInfo *type = NULL;
    const OrtTensorTypeAndShapeInfo *facts = NULL;
    /* This fails for a value of no known type, which is then not ours. */
    ort->ReleaseStatus(ort->GetValueInfoTypeInfo(description, &type));
    if (type)
        ORT(CastTypeInfoToTensorInfo, type, &facts);
    if (!facts)
        return;
    ONNXTensorElementDataType element;
    size_t rank;
    ORT(GetTensorElementType, facts, &element);
    ORT(GetDimensionsCount, facts, &rank);
    ORT(ValueInfo_IsConstantInitializer, description, &tensor->is_constant);
    tensor->type = type_from_onnx(element);
    tensor->has_too_many_axes = rank > MAX_RANK;
    tensor->has_shape = rank <= MAX_RANK && ort->TensorTypeAndShape_HasShape(facts);
    tensor->shape.rank = tensor->has_shape ? (int)rank : 0;
    ORT(GetDimensions, facts, tensor->shape.size, (size_t)tensor->shape.rank);
    if (with_data && tensor->is_constant) {
        const OrtValue *value;
        ORT(ValueInfo_GetInitializerValue, description, &value);
        tensor->shape = read_value(value).shape;
        borrow_constant(tensor, value);
    }
}

static int compare_descriptions(const void *a, const void *b)
{
    const char *first = "", *second = "";
    ort->ReleaseStatus(ort->GetValueInfoName(*(const OrtValueInfo *const *)a, &first));
    ort->ReleaseStatus(ort->GetValueInfoName(*(const OrtValueInfo *const *)b, &second));
    return strcmp(first, second);
}

static void append(struct descriptions *all, struct descriptions more)
{
    for (size_t i = 0; i < more.count; i++)
        if (more.at[i])
            all->at[all->count++] = more.at[i];
}

/* They are sorted by name, for find_tensors(). */
static void read_tensors(struct graph *graph, const struct node_lists *lists, size_t node_count,
                         bool with_data)
{
    size_t most = 0;
    for (size_t i = 0; i < node_count; i++)
        most += lists[i].inputs.count + lists[i].outputs.count + lists[i].captured.count;
    struct descriptions all = {0, NEW(&graph->pool, const OrtValueInfo *, most)};
    for (size_t i = 0; i < node_count; i++) {
        append(&all, lists[i].inputs);
        append(&all, lists[i].outputs);
        append(&all, lists[i].captured);
    }
    qsort(all.at, all.count, sizeof(void *), compare_descriptions);
    graph->tensors = NEW(&graph->pool, struct tensor, all.count + 2 * node_count);
    for (size_t i = 0; i < all.count; i++)
        if (!i || compare_descriptions(&all.at[i - 1], &all.at[i])) {
            struct tensor *tensor = &graph->tensors[graph->tensor_count++];
            tensor->name = format_text(&graph->pool, "%s", name_of(all.at[i]));
            read_tensor(tensor, all.at[i], with_data);
        }
}

static int compare_with_tensor(const void *name, const void *tensor)
{
    return strcmp(name, ((const struct tensor *)tensor)->name);
}

static struct tensors find_tensors(struct graph *graph, struct descriptions list)
{
    struct tensors found = {(int)list.count, NEW(&graph->pool, struct tensor *, list.count)};
    for (size_t i = 0; i < list.count; i++)
        if (list.at[i])
            found.at[i] = bsearch(name_of(list.at[i]), graph->tensors, (size_t)graph->tensor_count,
                                  sizeof *graph->tensors, compare_with_tensor);
    return found;
}

/* The first call fails, and says how much room it needs. Text gets a NUL from the pool. */
static void *read_bytes(struct pool *pool, const OrtOpAttr *source, OrtOpAttrType type,
                        size_t *bytes)
{
    *bytes = 0;
    ort->ReleaseStatus(ort->ReadOpAttr(source, type, NULL, 0, bytes));
    void *data = allocate(pool, *bytes + sizeof(int64_t));
    if (*bytes)
        ORT(ReadOpAttr, source, type, data, *bytes, bytes);
    return data;
}

static void read_element(struct attribute *attribute, const OrtOpAttr *source)
{
    OrtValue *value;
    ORT(OpAttr_GetTensorAttributeAsOrtValue, source, &value);
    struct host_tensor given = read_value(value);
    if (given.type && element_count(given.shape) == 1) {
        attribute->tensor_type = given.type;
        attribute->element = load_number(given.type, given.data, 0);
    }
    ort->ReleaseValue(value);
}

static void read_attribute(struct attribute *attribute, struct pool *pool, const OrtOpAttr *source)
{
    const char *name;
    OrtOpAttrType type;
    size_t bytes;
    ORT(OpAttr_GetName, source, &name);
    ORT(OpAttr_GetType, source, &type);
    attribute->name = format_text(pool, "%s", name);
    if (type == ORT_OP_ATTR_INT || type == ORT_OP_ATTR_INTS) {
        attribute->integers = read_bytes(pool, source, type, &bytes);
        attribute->count = (int)(bytes / sizeof(int64_t));
    } else if (type == ORT_OP_ATTR_FLOAT) {
        attribute->real = *(float *)read_bytes(pool, source, type, &bytes);
    } else if (type == ORT_OP_ATTR_STRING) {
        attribute->text = read_bytes(pool, source, type, &bytes);
    } else if (type == ORT_OP_ATTR_TENSOR) {
        read_element(attribute, source);
    }
}

static void read_node(struct node *node, struct pool *pool, const OrtNode *source)
{
    ORT(Node_GetName, source, &node->name);
    ORT(Node_GetDomain, source, &node->domain);
    ORT(Node_GetOperatorType, source, &node->type);
    ORT(Node_GetSinceVersion, source, &node->version);
    node->name = format_text(pool, "%s", node->name);
    node->domain = format_text(pool, "%s", node->domain);
    node->type = format_text(pool, "%s", node->type);
    if (!find_op(node->domain, node->type))
        return;
    struct {
        size_t count;
        const OrtOpAttr **at;
    } attributes;
    READ_LIST(attributes, pool, Node_GetNumAttributes, Node_GetAttributes, source);
    node->attributes = NEW(pool, struct attribute, attributes.count);
    for (size_t i = 0; i < attributes.count; i++)
        read_attribute(&node->attributes[node->attribute_count++], pool, attributes.at[i]);
}

static const OrtNode **read_nodes(struct graph *graph, const OrtGraph *source, bool with_data)
{
    struct pool *pool = &graph->pool;
    struct {
        size_t count;
        const OrtNode **at;
    } nodes;
    READ_LIST(nodes, pool, Graph_GetNumNodes, Graph_GetNodes, source);
    struct node_lists *lists = NEW(pool, struct node_lists, nodes.count);
    for (size_t i = 0; i < nodes.count; i++)
        lists[i] = lists_of(pool, nodes.at[i]);
    read_tensors(graph, lists, nodes.count, with_data);
    graph->nodes = NEW(pool, struct node, nodes.count);
    for (size_t i = 0; i < nodes.count; i++) {
        struct node *node = &graph->nodes[graph->node_count++];
        read_node(node, pool, nodes.at[i]);
        node->inputs = find_tensors(graph, lists[i].inputs);
        node->outputs = find_tensors(graph, lists[i].outputs);
        node->captured = find_tensors(graph, lists[i].captured);
    }
    return nodes.at;
}

const OrtNode **read_graph(struct graph *graph, const OrtGraph *source)
{
    const OrtNode **nodes = read_nodes(graph, source, false);
    for (int i = 0; i < graph->node_count; i++) {
        const char *provider;
        ORT(Node_GetEpName, nodes[i], &provider);
        graph->nodes[i].provider = provider && *provider ? provider : NULL;
    }
    connect_graph(graph);
    return nodes;
}

struct tensors read_subgraph(struct graph *graph, const OrtGraph *source, const OrtNode *fused)
{
    read_nodes(graph, source, true);
    struct node_lists lists = lists_of(&graph->pool, fused);
    struct tensors arguments = find_tensors(graph, lists.inputs);
    graph->inputs.at = NEW(&graph->pool, struct tensor *, arguments.count);
    for (int i = 0; i < arguments.count; i++)
        if (!arguments.at[i]->is_constant)
            graph->inputs.at[graph->inputs.count++] = arguments.at[i];
    graph->outputs = find_tensors(graph, lists.outputs);
    connect_graph(graph);
    return arguments;
}

struct host_tensor read_value(const OrtValue *value)
{
    ONNXTensorElementDataType element;
    const int64_t *sizes;
    const void *data;
    size_t rank;
    ORT(GetTensorElementTypeAndShapeDataReference, value, &element, &sizes, &rank);
    ORT(GetTensorData, value, &data);
    struct host_tensor tensor = {.type = type_from_onnx(element), .data = (void *)data};
    for (size_t axis = 0; axis < rank; axis++)
        append_axis(&tensor.shape, sizes[axis]);
    return tensor;
}
