/* A subgraph as a node of ONNX Runtime's, and the tensors that a run hands between them. */
#include "partition/partition.h"
#include "plugin/onnx_runtime.h"

#include <stdlib.h>

struct fused_node {
    OrtNodeComputeInfo interface;
    struct subgraph subgraph;
    struct tensors arguments; /* the graph's inputs, and its constants if they may be replaced */
    atomic_bool is_settled;
};

struct call {
    struct fused_node *node;
    OrtKernelContext *context;
    struct pool pool;
    struct program *program;
};

static void in_parallel(void *context, void (*work)(void *, size_t), void *argument, size_t count)
{
    ORT(KernelContext_ParallelFor, context, work, count, 0, argument);
}

static const OrtValue *argument_of(const struct call *call, int index)
{
    const OrtValue *value;
    ORT(KernelContext_GetInput, call->context, (size_t)index, &value);
    return value;
}

static void take_constants(void *argument)
{
    const struct call *call = argument;
    struct fused_node *node = call->node;
    if (node->is_settled) /* by another thread, while this one waited */
        return;
    for (int i = 0; i < node->arguments.count; i++)
        if (node->arguments.at[i]->is_constant)
            borrow_constant(node->arguments.at[i], argument_of(call, i));
    settle_constants(&node->subgraph.graph);
    node->is_settled = true;
}

static void run_call(void *argument)
{
    struct call *call = argument;
    struct fused_node *node = call->node;
    struct subgraph *subgraph = &node->subgraph;
    const struct graph *graph = &subgraph->graph;
    if (!node->is_settled)
        with_lock(&subgraph->building, take_constants, call);
    struct host_tensor *inputs = NEW(&call->pool, struct host_tensor, graph->inputs.count);
    void **outputs = NEW(&call->pool, void *, graph->outputs.count);
    for (int i = 0, count = 0; i < node->arguments.count; i++)
        if (!node->arguments.at[i]->is_constant)
            inputs[count++] = read_value(argument_of(call, i));
    call->program = borrow_program(subgraph, inputs);
    for (int i = 0; i < graph->outputs.count; i++) {
        const struct shape *shape = &call->program->outputs[i].shape;
        OrtValue *value;
        ORT(KernelContext_GetOutput, call->context, (size_t)i, shape->size, (size_t)shape->rank,
            &value);
        ORT(GetTensorMutableData, value, &outputs[i]);
    }
    const struct threads threads = {in_parallel, call->context};
    run_program(call->program, subgraph->device, inputs, outputs, &threads);
}

static OrtStatus *compute(OrtNodeComputeInfo *self, void *state, OrtKernelContext *context)
{
    struct call call = {.node = (struct fused_node *)self, .context = context};
    OrtStatus *status = status_of(run_call, &call);
    release_program(call.program);
    empty_pool(&call.pool);
    return status;
}

static OrtStatus *create_state(OrtNodeComputeInfo *self, OrtNodeComputeContext *context, void **out)
{
    *out = NULL;
    return NULL;
}

static void release_state(OrtNodeComputeInfo *self, void *state)
{
}

void create_fused_node(OrtNodeComputeInfo **out, struct device *device, const OrtGraph *source,
                       const OrtNode *fused)
{
    struct fused_node *node = NEW(NULL, struct fused_node, 1);
    node->interface = (OrtNodeComputeInfo){.ort_version_supported = INTERFACE_VERSION,
                                           .CreateState = create_state,
                                           .Compute = compute,
                                           .ReleaseState = release_state};
    open_subgraph(&node->subgraph, device);
    *out = &node->interface;
    struct graph *graph = &node->subgraph.graph;
    node->arguments = read_subgraph(graph, source, fused);
    claim_nodes(graph);
    for (int i = 0; i < graph->node_count; i++)
        if (!graph->nodes[i].op)
            fail("%s \"%s\" changed after it was taken: %s", graph->nodes[i].type,
                 graph->nodes[i].name, graph->nodes[i].refusal);
    node->is_settled = node->arguments.count == graph->inputs.count;
    if (node->is_settled)
        settle_constants(graph);
}

void release_fused_node(OrtNodeComputeInfo *interface)
{
    struct fused_node *node = (struct fused_node *)interface;
    if (node)
        close_subgraph(&node->subgraph);
    free(node);
}
