/* An ONNX graph, free of ONNX Runtime's types. */
#ifndef PROVIDER_GRAPH_H
#define PROVIDER_GRAPH_H

#include "core/pool.h"
#include "core/view.h"

struct tensor {
    const char *name;
    enum type type;
    bool has_shape, has_too_many_axes;
    struct shape shape; /* with -1 for a size that only a run tells */
    struct node *producer;
    int uses; /* as an input of a node or an output of the graph */
    bool is_constant;
    struct constant constant;
    bool decides_shapes; /* so tracing must know its elements */
};

struct attribute {
    const char *name;
    int count;
    const int64_t *integers;
    float real;
    const char *text;
    enum type tensor_type; /* of a tensor of one element */
    union number element;
};

/* Optional ones that are left out are NULL. */
struct tensors {
    int count;
    struct tensor **at;
};

struct node {
    const char *name, *domain, *type;
    int version; /* the opset that last changed the operator */
    struct tensors inputs, outputs;
    struct tensors captured; /* by the graphs in its attributes */
    int attribute_count;
    struct attribute *attributes;

    const char *provider;    /* if one has taken it already */
    const struct op *op;     /* NULL if it is not ours */
    const char *refusal;     /* why not */
    int stage;               /* our nodes of one stage are a subgraph */
    bool is_awaited;         /* the next stage of ours cannot start before it has run */
    clgemm_weights *weights; /* its constant B, from the first run on */
};

struct graph {
    struct pool pool;
    int tensor_count, node_count;
    struct tensor *tensors;
    struct node *nodes; /* each after its inputs' producers */
    struct tensors inputs, outputs;
};

static inline struct tensor *input_of(const struct node *node, int index)
{
    return index < node->inputs.count ? node->inputs.at[index] : NULL;
}

static inline struct tensor *output_of(const struct node *node, int index)
{
    return index < node->outputs.count ? node->outputs.at[index] : NULL;
}

/* NULL if the node lacks it. */
const struct attribute *find_attribute(const struct node *node, const char *name);

int64_t integer_attribute(const struct node *node, const char *name, int64_t otherwise);
int64_t listed_attribute(const struct node *node, const char *name, int index, int64_t otherwise);
double real_attribute(const struct node *node, const char *name, double otherwise);
bool attribute_is(const struct node *node, const char *name, const char *text);

/* Sets each tensor's producer and uses. */
void connect_graph(struct graph *graph);

/* Gives the tensor memory of its own, with a copy of any data that it has borrowed. */
void own_constant(struct tensor *tensor);

/* Does so for each constant in use that is still borrowed, and frees those that are not. */
void keep_constants(struct graph *graph);

void release_data(struct constant *constant);
void release_graph(struct graph *graph);

#endif
