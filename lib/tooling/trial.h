/* One problem's buffers on the device, with random data, to check and to time plans on. There are
 * several sets of them, used in turn, so that a small problem does not just measure the cache. */
#ifndef CLG_TRIAL_H
#define CLG_TRIAL_H

#include "problem/problem.h"

struct trial {
    struct problem problem;
    clgemm_context *context;
    cl_command_queue queue;
    int sets, next_set;
    /* By clgemm_buffer. The bytes of one set, and from one set to the next. */
    cl_mem buffers[CLG_BUFFERS];
    size_t bytes[CLG_BUFFERS], pitch[CLG_BUFFERS];
    clgemm_operands *operands; /* for each set */
    double *values;            /* one period of each buffer */
    struct sample *samples;
    int64_t sample_count;
    unsigned char *readback;
};

/* C takes part if it has a type or strides of its own. On failure too, the caller calls
 * trial_free(). */
clgemm_status trial_init(struct trial *trial, clgemm_context *context, cl_command_queue queue,
                         const struct problem *problem);
void trial_free(struct trial *trial);

/* Whether the problem is a product of one type and nothing more, as BLAS and its like have them. */
bool is_plain_product(const struct problem *problem);

/* The host cannot judge the user's expressions. For a problem with one, trial_verify() tries the
 * plan's kernel without it, and whoever reports a success must say so. */
bool is_verifiable(const struct problem *problem);

/* Runs the plan on the first set and checks that it wrote every output and nothing else, and that
 * outputs agree with the reference: all of a small problem's, and a sample of a large one's. A
 * wrong result is CLGEMM_INVALID, with a message that says where. */
clgemm_status trial_verify(struct trial *trial, clgemm_plan *plan);

/* The microseconds for each of `count` launches back to back, by the host's clock. */
clgemm_status trial_time(double *microseconds, struct trial *trial, clgemm_plan *plan, int count);

#endif
