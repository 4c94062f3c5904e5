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
void release_provider(OrtEp *interface);

/* ---- read.c ---- */

/* Returns ONNX Runtime's node for each of the graph's. */
const OrtNode **read_graph(struct graph *graph, const OrtGraph *source);

/* The same for a subgraph, whose constants it borrows. Returns the fused node's inputs. */
struct tensors read_subgraph(struct graph *graph, const OrtGraph *source, const OrtNode *fused);

/* Its data is borrowed. */
struct host_tensor read_value(const OrtValue *value);

/* ---- constants.c ---- */

/* Whether the options may put other values in the place of some of the graph's constants. A
 * subgraph does not show those, and only a run does. */
bool replaces_constants(const OrtSessionOptions *options, const struct graph *graph);

void borrow_constant(struct tensor *tensor, const OrtValue *value);

/* Makes the rewrites that need their data, and leaves none of them borrowed. */
void settle_constants(struct graph *graph);

/* ---- fused_node.c ---- */

/* Makes what ONNX Runtime runs in place of a subgraph's nodes. `*out` is set, and is to be
 * released, even if this fails. */
void create_fused_node(OrtNodeComputeInfo **out, struct device *device, const OrtGraph *source,
                       const OrtNode *fused);
void release_fused_node(OrtNodeComputeInfo *interface);

#endif
