#ifndef CLG_CONTEXT_H
#define CLG_CONTEXT_H

#include "runtime/pool.h"
#include "tuning/lookup.h"

#include <pthread.h>
#include <stdatomic.h>

enum { CLG_RECENT_PLANS = 256 };

struct clgemm_context {
    atomic_int references; /* the user's, and one for each plan */
    cl_context cl;
    struct device device;
    struct choice forced; /* from CLGEMM_KERNEL */
    clgemm_status database_status;
    char database_message[CLG_MAX_MESSAGE];
    char record_path[CLG_MAX_PATH]; /* from CLGEMM_RECORD */
    struct pool pool;

    pthread_mutex_t databases_lock;
    struct databases databases;

    pthread_mutex_t programs_lock;
    struct program *programs;

    pthread_mutex_t trust_lock;
    struct verdicts {
        uint64_t probed, trusted;
    } solver_verdicts, type_verdicts; /* by clg_solver_bit(), and for the matrix unit's types */

    pthread_mutex_t recent_lock;
    clgemm_plan *recent[CLG_RECENT_PLANS]; /* of the one-call functions, latest first */
};

/* A context without databases or a forced choice. It makes its own cl_context if `cl` is NULL. */
clgemm_status clg_context_create_bare(clgemm_context **out, cl_context cl,
                                      const struct device *device);

/* Leaves every choice to the cost estimate, as on a device that nobody has tuned. */
void clg_context_forget_tuning(clgemm_context *context);

clgemm_context *clg_context_retain(clgemm_context *context);
void clg_context_release(clgemm_context *context);

#endif
