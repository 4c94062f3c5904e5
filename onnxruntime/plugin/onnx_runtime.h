/* All that touches ONNX Runtime's C interface is in this folder. */
#ifndef PROVIDER_ONNX_RUNTIME_H
#define PROVIDER_ONNX_RUNTIME_H

#include "run/subgraph.h"

#include <onnxruntime_c_api.h>

#define PROVIDER_NAME "clgemm"

/* ONNX Runtime 1.24, whatever headers this is built with. */
enum { INTERFACE_VERSION = 24 };

extern const OrtApi *ort;

void check_ort(OrtStatus *status);
#define ORT(function, ...) check_ort(ort->function(__VA_ARGS__))

/* An attempt(), whose failure is a status. */
OrtStatus *status_of(void (*work)(void *), void *argument);

OrtStatus *create_provider(OrtEp **out, const OrtSessionOptions *options);
void release_provider(OrtEp *provider);

/* Returns ONNX Runtime's node for each of the graph's. */
const OrtNode **read_graph(struct graph *graph, const OrtGraph *source);

/* The same for a subgraph, with its constants' data and in the fused node's order of tensors. */
void read_subgraph(struct graph *graph, const OrtGraph *source, const OrtNode *fused);

/* Keeps the large ones where they are, as a copy would have the model in memory twice. */
void share_constants(struct graph *graph);

/* Its data is borrowed. */
struct host_tensor read_value(const OrtValue *value);

/* What ONNX Runtime runs in place of a subgraph's nodes. */
struct fused_node {
    OrtNodeComputeInfo interface;
    struct subgraph subgraph;
};

struct fused_node *create_fused_node(struct device *device);
void release_fused_node(struct fused_node *node);

#endif
