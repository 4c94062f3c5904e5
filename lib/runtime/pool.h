/* A context's temporary memory: slots, each used by one launch at a time. No launch ever waits for
 * a slot, since the launch that has it may itself be waiting for something that comes later.
 *
 * An in-order queue keeps its slot, since its launches cannot overlap and so need no events. A
 * launch on an out-of-order queue holds a slot until its event completes, or hands it to a launch
 * that waits for that event anyway. When all slots are taken, the one that was used longest ago
 * gets new buffers, and the driver frees the old ones once their launch is done. */
#ifndef CLG_POOL_H
#define CLG_POOL_H

#include "runtime/checks.h"

#include <pthread.h>

enum { CLG_POOL_SLOTS = 32 };

struct pool_buffer {
    cl_mem memory;
    int64_t bytes;
};

struct slot {
    struct pool_buffer workspace, persistent;
    cl_command_queue queue; /* the in-order one of the latest launch, retained; or NULL */
    cl_event event;         /* that shows when the latest launch is done; or NULL */
    uint64_t last_use;      /* 0 if it has had none */
};

struct pool {
    cl_context context;
    pthread_mutex_t lock;
    struct slot slots[CLG_POOL_SLOTS];
    uint64_t uses;
};

void clg_pool_init(struct pool *pool, cl_context context);
void clg_pool_free(struct pool *pool);

/* Grows the slots that in-order queues keep, and the first, so that a launch need not. */
clgemm_status clg_pool_reserve(struct pool *pool, int64_t workspace_bytes,
                               int64_t persistent_bytes);

/* Lends a slot and, on success, keeps the pool locked until clg_pool_return(). */
clgemm_status clg_pool_borrow(struct slot **slot, struct pool *pool, const struct destination *to,
                              int64_t workspace_bytes, int64_t persistent_bytes);

/* `after` is where a next launch would go: on an out-of-order queue, its wait list is the event of
 * the last. NULL says that nothing was enqueued. */
void clg_pool_return(struct pool *pool, struct slot *slot, const struct destination *after);

#endif
