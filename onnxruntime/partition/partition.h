/* What is settled about a graph before any shape is known. */
#ifndef PROVIDER_PARTITION_H
#define PROVIDER_PARTITION_H

#include "operators/operators.h"

/* Sets the op or the refusal of each node, and which tensors decide shapes. */
void claim_nodes(struct graph *graph);

/* Sets the stage of each node, and returns the last. It may refuse more nodes. */
int partition(struct graph *graph);

/* Makes constants of the dequantised ones. */
void dequantise_constants(struct graph *graph);

/* Makes one product of the projections to queries, keys and values. */
void merge_projections(struct graph *graph);

#endif
