/* What the provider knows of an operator. */
#ifndef PROVIDER_OP_H
#define PROVIDER_OP_H

#include "graph/graph.h"

struct trace;
struct value;

/* The inputs that a tracer gets are padded with NULL to at least so many. */
enum { MOST_INPUTS = 11 };

enum work {
    MEASURES, /* its result is always known while tracing */
    FOLDS,    /* it can be, if its inputs are */
    LAUNCHES,
    MULTIPLIES
};

#define ON_HOST(input) (1U << (input))

struct op {
    const char *name; /* with "domain." in front, unless it is ONNX's own */
    int since;        /* the first version that is served */
    unsigned types;   /* of its first input */
    enum work work;
    /* Returns the first output. */
    struct value *(*trace)(struct trace *trace, const struct node *node, struct value **in);
    int detail;             /* for a tracer that several operators share */
    const char *attributes; /* all that are understood, between spaces */
    unsigned host_inputs;   /* those whose elements the tracer reads */
    /* Why a node is not served exactly, or NULL. The node's op is already set. */
    const char *(*refuse)(const struct node *node);
};

/* Whether tracing must know the elements of an output, or of that input. */
bool gives_shapes(const struct node *node);
bool needs_on_host(const struct node *node, int input);

#endif
