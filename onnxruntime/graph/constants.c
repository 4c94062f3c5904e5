/* ONNX Runtime lets go of its constants once a subgraph is compiled, so each needs an owner. */
#include "graph/graph.h"

#include <stdlib.h>
#include <string.h>

/* At which a CPU's driver reads host memory in place. */
enum { ALIGNMENT = 128 };

void own_constant(struct tensor *tensor)
{
    size_t bytes = (size_t)element_count(tensor->shape) * types[tensor->type].bytes;
    void *copy = aligned_alloc(ALIGNMENT, (bytes / ALIGNMENT + 1) * ALIGNMENT);
    if (!copy)
        fail("the host has no memory for the %zu bytes of %s", bytes, tensor->name);
    if (bytes && tensor->constant.data)
        memcpy(copy, tensor->constant.data, bytes);
    tensor->constant = (struct constant){.data = copy, .owner = copy, .release = free};
}

void release_data(struct constant *constant)
{
    if (constant->release)
        constant->release(constant->owner);
    constant->release = NULL;
}

void keep_constants(struct graph *graph)
{
    for (struct tensor *each = graph->tensors; each < graph->tensors + graph->tensor_count;
         each++) {
        if (each->is_constant && each->uses && !each->constant.release)
            own_constant(each);
        if (!each->uses)
            release_data(&each->constant);
        each->constant.readers = each->is_constant ? each->uses : 0;
    }
}

void release_graph(struct graph *graph)
{
    for (int i = 0; i < graph->node_count; i++)
        clgemm_weights_destroy(graph->nodes[i].weights);
    for (int i = 0; i < graph->tensor_count; i++) {
        struct constant *constant = &graph->tensors[i].constant;
        if (constant->memory)
            clReleaseMemObject(constant->memory);
        release_data(constant);
    }
    empty_pool(&graph->pool);
}
