#include "trace/trace.h"

struct value *add_value(struct trace *trace, struct value given)
{
    struct value *value = NEW(&trace->pool, struct value, 1);
    *value = given;
    value->inputs = NEW(&trace->pool, struct value *, given.input_count);
    for (int i = 0; i < given.input_count; i++)
        value->inputs[i] = given.inputs[i];
    value->node = trace->node;
    value->earlier = trace->last;
    if (trace->last)
        trace->last->later = value;
    else
        trace->first = value;
    trace->last = value;
    fold(trace, value);
    return value;
}

void set_output(struct trace *trace, int index, struct value *value)
{
    const struct tensor *tensor = output_of(trace->node, index);
    if (tensor && tensor->type != value->type)
        fail("its output is %s, where %s is expected", types[value->type].name,
             types[tensor->type].name);
    if (tensor)
        trace->of_tensor[tensor - trace->graph->tensors] = value;
}

static struct value *borrowed(struct trace *trace, struct host_tensor tensor,
                              struct constant *constant)
{
    struct view view = packed_view(tensor.type, tensor.shape, row_major());
    view.buffer = NEW(&trace->pool, struct buffer, 1);
    view.buffer->bytes = (size_t)element_count(tensor.shape) * types[tensor.type].bytes;
    view.buffer->data = tensor.data;
    view.buffer->constant = constant;
    return known(trace, view);
}

static void trace_sources(struct trace *trace, const struct host_tensor *inputs)
{
    const struct graph *graph = trace->graph;
    for (int i = 0; i < graph->inputs.count; i++) {
        const struct tensor *tensor = graph->inputs.at[i];
        const struct value input = {.kind = INPUT, .type = tensor->type, .shape = inputs[i].shape};
        trace->of_tensor[tensor - graph->tensors] =
            tensor->decides_shapes ? borrowed(trace, inputs[i], NULL) : add_value(trace, input);
    }
    for (int i = 0; i < graph->tensor_count; i++) {
        struct tensor *tensor = &graph->tensors[i];
        const struct host_tensor data = {tensor->type, tensor->shape, tensor->constant.data};
        if (tensor->is_constant && tensor->uses)
            trace->of_tensor[i] = borrowed(trace, data, &tensor->constant);
    }
}

static void trace_node(void *argument)
{
    struct trace *trace = argument;
    const struct node *node = trace->node;
    struct value **inputs = NEW(&trace->pool, struct value *, node->inputs.count + MOST_INPUTS);
    for (int i = 0; i < node->inputs.count; i++)
        inputs[i] = value_of(trace, node->inputs.at[i]);
    set_output(trace, 0, node->op->trace(trace, node, inputs));
}

void trace_graph(struct trace *trace, const struct graph *graph, const struct host_tensor *inputs)
{
    trace->graph = graph;
    trace->of_tensor = NEW(&trace->pool, struct value *, graph->tensor_count);
    trace_sources(trace, inputs);
    for (int i = 0; i < graph->node_count; i++) {
        trace->node = &graph->nodes[i];
        if (trace->node->op && !attempt(trace_node, trace))
            fail("%s \"%s\": %s", trace->node->type, trace->node->name, failure_message());
    }
    trace->node = NULL;
    for (int i = 0; i < graph->outputs.count; i++)
        value_of(trace, graph->outputs.at[i])->is_output = true;
}
