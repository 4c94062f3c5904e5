/* A schedule's launches with their kernels built, ready to be enqueued one after the other. */
#ifndef CLG_SEQUENCE_H
#define CLG_SEQUENCE_H

#include "runtime/checks.h"
#include "solvers/step.h"

#include <pthread.h>

struct sequence {
    struct schedule schedule;
    pthread_mutex_t lock; /* a cl_kernel holds its arguments */
    cl_kernel *kernels;
};

/* What one run of a sequence works on. */
struct bound_operands {
    /* By clgemm_buffer; NULL and 0 for those that it does not touch. Without a workspace, it gets
     * one of the context's. */
    cl_mem buffers[PLAN_BUFFERS];
    cl_long offsets[PLAN_BUFFERS]; /* in bytes */
    struct scalars scalars;
    bool reads_inputs, reads_c, reads_output;
    bool aligned; /* as far as the plan cares */
};

void clg_sequence_init(struct sequence *sequence);

/* Builds the kernels of the sequence's schedule. Those that had to be compiled go into the binary
 * cache if `persist` is set. */
clgemm_status clg_sequence_build(struct sequence *sequence, clgemm_context *context, bool persist);

/* Releases the kernels and frees the schedule's launches. It may then get another schedule. */
void clg_sequence_clear(struct sequence *sequence);
void clg_sequence_free(struct sequence *sequence);

/* `event` may be NULL. */
clgemm_status clg_sequence_enqueue(struct sequence *sequence, clgemm_context *context,
                                   struct bound_operands *bound, struct destination to,
                                   cl_event *event);

#endif
