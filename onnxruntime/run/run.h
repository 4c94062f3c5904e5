/* One run of a program. */
#ifndef PROVIDER_RUN_H
#define PROVIDER_RUN_H

#include "run/subgraph.h"

struct run {
    struct program *program;
    const struct device *device;
    struct lane *lane;
    const struct host_tensor *inputs;
    void *const *outputs;
    const struct threads *threads;
    const struct step *step; /* being enqueued */
    cl_int fault;            /* the number of a step that reports one, counted from 1 */
};

/* The pinned memory that its copies go through. */
size_t staging_bytes(const struct run *run);

void upload_inputs(const struct run *run);

/* Waits for the steps, and reads the fault too. */
void download_outputs(struct run *run);

#endif
