/* Hands a run's tensors between ONNX Runtime and a subgraph. */
#include "plugin/onnx_runtime.h"

#include <stdlib.h>

struct call {
    struct subgraph *subgraph;
    OrtKernelContext *context;
    struct pool pool;
    struct program *program;
};

static void in_parallel(void *context, void (*work)(void *, size_t), void *argument, size_t count)
{
    ORT(KernelContext_ParallelFor, context, work, count, 0, argument);
}

static void run_call(void *argument)
{
    struct call *call = argument;
    const struct graph *graph = &call->subgraph->graph;
    struct host_tensor *inputs = NEW(&call->pool, struct host_tensor, graph->inputs.count);
    void **outputs = NEW(&call->pool, void *, graph->outputs.count);
    for (int i = 0; i < graph->inputs.count; i++) {
        const OrtValue *value;
        ORT(KernelContext_GetInput, call->context, (size_t)i, &value);
        inputs[i] = read_value(value);
    }
    call->program = borrow_program(call->subgraph, inputs);
    for (int i = 0; i < graph->outputs.count; i++) {
        const struct shape *shape = &call->program->outputs[i].shape;
        OrtValue *value;
        ORT(KernelContext_GetOutput, call->context, (size_t)i, shape->size, (size_t)shape->rank,
            &value);
        ORT(GetTensorMutableData, value, &outputs[i]);
    }
    const struct threads threads = {in_parallel, call->context};
    run_program(call->program, call->subgraph->device, inputs, outputs, &threads);
}

static OrtStatus *compute(OrtNodeComputeInfo *self, void *state, OrtKernelContext *context)
{
    struct call call = {.subgraph = &((struct fused_node *)self)->subgraph, .context = context};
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

struct fused_node *create_fused_node(struct device *device)
{
    struct fused_node *node = NEW(NULL, struct fused_node, 1);
    node->interface = (OrtNodeComputeInfo){.ort_version_supported = INTERFACE_VERSION,
                                           .CreateState = create_state,
                                           .Compute = compute,
                                           .ReleaseState = release_state};
    open_subgraph(&node->subgraph, device);
    return node;
}

void release_fused_node(struct fused_node *node)
{
    if (node)
        close_subgraph(&node->subgraph);
    free(node);
}
