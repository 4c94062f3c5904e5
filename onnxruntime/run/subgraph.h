/* A subgraph, and its programs for the shapes that it has seen. Any thread may run it. */
#ifndef PROVIDER_SUBGRAPH_H
#define PROVIDER_SUBGRAPH_H

#include "steps/program.h"

struct subgraph {
    struct graph graph;
    struct device *device;
    struct compiled compiled;
    pthread_mutex_t building, lock; /* the second is for the list, and is never held for long */
    struct program *programs;       /* the latest to run first */
};

/* The subgraph starts out zeroed. */
void open_subgraph(struct subgraph *subgraph, struct device *device);
void close_subgraph(struct subgraph *subgraph);

/* Finds or builds the one for these inputs. The caller releases it. */
struct program *borrow_program(struct subgraph *subgraph, const struct host_tensor *inputs);

/* The host's threads, which share large copies. */
struct threads {
    void (*in_parallel)(void *context, void (*work)(void *, size_t), void *argument, size_t count);
    void *context;
};

/* Returns when the outputs are written. */
void run_program(struct program *program, struct device *device, const struct host_tensor *inputs,
                 void *const *outputs, const struct threads *threads);

#endif
