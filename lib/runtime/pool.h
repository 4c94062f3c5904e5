/* A context's temporary memory: a few slots, each used by one launch at a time.
 *
 * An in-order queue keeps its slot, since its launches cannot overlap and so need no events. A
 * launch on an out-of-order queue holds a slot until its event completes. When all slots are taken,
 * a launch waits for the one that was used longest ago, so memory stays bounded. */
#ifndef CLG_POOL_H
#define CLG_POOL_H

#include "base/error.h"

#include <pthread.h>
#include <stdbool.h>

enum { CLG_POOL_SLOTS = 8 };

struct pool_buffer {
    cl_mem memory;
    int64_t bytes;
};

struct slot {
    struct pool_buffer workspace, kept; /* `kept` starts as zeros; see schedule.kept_bytes */
    cl_command_queue queue;             /* of the latest launch, retained */
    cl_event event;                     /* of that launch, if the queue is out of order */
    uint64_t last_use;
};

struct pool {
    cl_context context;
    pthread_mutex_t lock;
    struct slot slots[CLG_POOL_SLOTS];
    uint64_t uses;
};

void clg_pool_init(struct pool *pool, cl_context context);
void clg_pool_free(struct pool *pool);

/* Grows the slots in use, or else the first, so that a launch need not. */
clgemm_status clg_pool_reserve(struct pool *pool, int64_t workspace_bytes, int64_t kept_bytes);

/* Lends a slot and, on success, keeps the pool locked until clg_pool_return(). If `*after` is not
 * NULL, the launch must wait for that event, and release it. */
clgemm_status clg_pool_borrow(struct pool *pool, cl_command_queue queue, int64_t workspace_bytes,
                              int64_t kept_bytes, struct slot **slot, cl_event *after);

/* Call it once the launch is enqueued on `queue`. `event` is its last on an out-of-order queue, and
 * NULL on an in-order one. A NULL `queue` says that nothing was enqueued. */
void clg_pool_return(struct pool *pool, struct slot *slot, cl_command_queue queue, cl_event event);

#endif
