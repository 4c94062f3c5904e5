#ifndef CLG_PLAN_H
#define CLG_PLAN_H

#include "runtime/sequence.h"
#include "tuning/lookup.h"

#include <pthread.h>
#include <stdatomic.h>

struct clgemm_plan {
    atomic_int references;
    clgemm_context *context;
    struct problem problem;
    struct choice choice;
    char problem_text[CLGEMM_MAX_TEXT], kernel_text[CLGEMM_MAX_TEXT];
    const char *source;
    size_t bytes[CLG_BUFFERS];
    char weights_text[CLG_MAX_WEIGHTS_TEXT]; /* empty without constant_b */
    struct task task;
    struct sequence sequence; /* no launches if the output is empty */
    bool needs_alignment, c_is_like_output;

    pthread_mutex_t unaligned_lock;
    clgemm_plan *unaligned; /* made when offsets first call for it */
};

/* The plan that a user gets. */
clgemm_status clg_plan_create(clgemm_plan **out, clgemm_context *context,
                              const struct problem *problem);

/* A plan with exactly this choice, for the tuner and the tests; CLGEMM_UNSUPPORTED if its solver
 * declines. Its binaries stay out of the cache. */
clgemm_status clg_plan_with(clgemm_plan **out, clgemm_context *context,
                            const struct problem *problem, const struct choice *choice);

/* What the lookup is asked for a problem. `text` must outlive `query`. */
void clg_query_init(struct query *query, const clgemm_context *context,
                    const struct problem *problem, const char *text);

#endif
