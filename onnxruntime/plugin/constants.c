/* Taking a subgraph's constants over from ONNX Runtime. */
#include "partition/partition.h"
#include "plugin/onnx_runtime.h"

/* No function lists what AddInitializer() was given, but it refuses a name that it has. */
bool replaces_constants(const OrtSessionOptions *options, const struct graph *graph)
{
    static float element;
    OrtMemoryInfo *memory = NULL;
    OrtValue *value = NULL;
    OrtSessionOptions *copy = NULL;
    OrtStatus *status = ort->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &memory);
    if (!status)
        status = ort->CreateTensorWithDataAsOrtValue(memory, &element, sizeof element, NULL, 0,
                                                     ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &value);
    if (!status)
        status = ort->CloneSessionOptions(options, &copy);
    for (int i = 0; !status && i < graph->tensor_count; i++)
        if (graph->tensors[i].is_constant)
            status = ort->AddInitializer(copy, graph->tensors[i].name, value);
    bool may_replace = status != NULL;
    ort->ReleaseStatus(status);
    ort->ReleaseSessionOptions(copy);
    ort->ReleaseValue(value);
    ort->ReleaseMemoryInfo(memory);
    return may_replace;
}

void borrow_constant(struct tensor *tensor, const OrtValue *value)
{
    struct host_tensor given = read_value(value);
    if (given.type != tensor->type || !same_shape(given.shape, tensor->shape))
        fail("%s is given as %s %s, where the model has %s %s", tensor->name,
             types[given.type].name, print_shape(given.shape).text, types[tensor->type].name,
             print_shape(tensor->shape).text);
    release_data(&tensor->constant);
    tensor->constant = (struct constant){.data = given.data, .owner = (void *)value};
}

static void release_value(void *value)
{
    ort->ReleaseValue(value);
}

/* A large one stays where it is, as a copy would have the model in memory twice. The interface has
 * no way to retain a tensor, but a sequence counts as a reference to its tensors. */
static void share_constant(struct tensor *tensor)
{
    enum { LEAST_BYTES = 4096, ALIGNMENT = 16 };
    struct constant *constant = &tensor->constant;
    bool is_borrowed = constant->owner && !constant->release;
    if (!tensor->uses || !is_borrowed || (uintptr_t)constant->data % ALIGNMENT ||
        element_count(tensor->shape) * types[tensor->type].bytes < LEAST_BYTES)
        return;
    const OrtValue *value = constant->owner;
    OrtValue *sequence;
    ORT(CreateValue, &value, 1, ONNX_TYPE_SEQUENCE, &sequence);
    constant->owner = sequence;
    constant->release = release_value;
}

void settle_constants(struct graph *graph)
{
    dequantise_constants(graph);
    merge_projections(graph);
    for (int i = 0; i < graph->tensor_count; i++)
        share_constant(&graph->tensors[i]);
    keep_constants(graph);
}
