#include "runtime/pool.h"

#include <stdlib.h>

/* So many queues keep their slots before any is asked whether it still needs its own. */
enum { UNQUESTIONED_QUEUES = 8 };

void clg_pool_init(struct pool *pool, cl_context context)
{
    *pool = (struct pool){.context = context};
    pthread_mutex_init(&pool->lock, NULL);
}

static void set_user(struct slot *slot, cl_command_queue queue, cl_event event)
{
    if (event)
        clRetainEvent(event);
    if (slot->event)
        clReleaseEvent(slot->event);
    if (queue && queue != slot->queue)
        clRetainCommandQueue(queue);
    if (slot->queue && queue != slot->queue)
        clReleaseCommandQueue(slot->queue);
    slot->queue = queue;
    slot->event = event;
}

static void empty(struct slot *slot)
{
    set_user(slot, NULL, NULL);
    if (slot->workspace.memory)
        clReleaseMemObject(slot->workspace.memory);
    if (slot->persistent.memory)
        clReleaseMemObject(slot->persistent.memory);
    *slot = (struct slot){0};
}

void clg_pool_free(struct pool *pool)
{
    for (int i = 0; i < CLG_POOL_SLOTS; i++)
        empty(&pool->slots[i]);
    pthread_mutex_destroy(&pool->lock);
}

/* The driver keeps the old buffer until the launches that use it are done. */
static clgemm_status grow(struct pool_buffer *buffer, cl_context context, int64_t bytes,
                          bool zeroed)
{
    if (bytes <= buffer->bytes)
        return CLGEMM_SUCCESS;
    void *zeros = zeroed ? calloc((size_t)bytes, 1) : NULL;
    if (zeroed && !zeros)
        return clg_out_of_memory();
    cl_int error;
    cl_mem memory = clCreateBuffer(context, CL_MEM_READ_WRITE | (zeroed ? CL_MEM_COPY_HOST_PTR : 0),
                                   (size_t)bytes, zeros, &error);
    free(zeros);
    CLG_TRY(clg_check(error, "clCreateBuffer for the workspace"));
    if (buffer->memory)
        clReleaseMemObject(buffer->memory);
    *buffer = (struct pool_buffer){memory, bytes};
    return CLGEMM_SUCCESS;
}

static clgemm_status grow_slot(const struct pool *pool, struct slot *slot, int64_t workspace_bytes,
                               int64_t persistent_bytes)
{
    CLG_TRY(grow(&slot->workspace, pool->context, workspace_bytes, false));
    return grow(&slot->persistent, pool->context, persistent_bytes, true);
}

clgemm_status clg_pool_reserve(struct pool *pool, int64_t workspace_bytes, int64_t persistent_bytes)
{
    clgemm_status status = CLGEMM_SUCCESS;
    pthread_mutex_lock(&pool->lock);
    for (int i = 0; i < CLG_POOL_SLOTS && !status; i++)
        if (i == 0 || pool->slots[i].queue)
            status = grow_slot(pool, &pool->slots[i], workspace_bytes, persistent_bytes);
    pthread_mutex_unlock(&pool->lock);
    return status;
}

static bool is_free_for(const struct slot *slot, const struct destination *to)
{
    if (!slot->event)
        return !slot->queue;
    for (cl_uint i = 0; i < to->wait_count; i++)
        if (to->wait[i] == slot->event)
            return true;
    cl_int state = CL_QUEUED;
    clGetEventInfo(slot->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    return state <= CL_COMPLETE;
}

/* A program may have dropped a queue long ago. A marker shows later launches when it is done. */
static void question_queues(struct pool *pool)
{
    for (struct slot *slot = pool->slots; slot < pool->slots + CLG_POOL_SLOTS; slot++)
        if (slot->queue && !slot->event &&
            clEnqueueMarkerWithWaitList(slot->queue, 0, NULL, &slot->event) == CL_SUCCESS)
            clFlush(slot->queue);
}

static struct slot *pick(struct pool *pool, const struct destination *to)
{
    struct slot *end = pool->slots + CLG_POOL_SLOTS, *oldest = pool->slots;
    for (struct slot *slot = pool->slots; slot < end && slot->last_use; slot++)
        if (slot->queue == to->queue)
            return slot;
    for (struct slot *slot = pool->slots; slot < end; slot++) {
        if (!slot->last_use && slot - pool->slots >= UNQUESTIONED_QUEUES)
            question_queues(pool);
        if (is_free_for(slot, to))
            return slot;
        oldest = slot->last_use < oldest->last_use ? slot : oldest;
    }
    empty(oldest);
    oldest->last_use = pool->uses;
    return oldest;
}

clgemm_status clg_pool_borrow(struct slot **slot, struct pool *pool, const struct destination *to,
                              int64_t workspace_bytes, int64_t persistent_bytes)
{
    pthread_mutex_lock(&pool->lock);
    *slot = pick(pool, to);
    clgemm_status status = grow_slot(pool, *slot, workspace_bytes, persistent_bytes);
    if (status)
        pthread_mutex_unlock(&pool->lock);
    return status;
}

void clg_pool_return(struct pool *pool, struct slot *slot, const struct destination *after)
{
    if (after) {
        set_user(slot, after->out_of_order ? NULL : after->queue,
                 after->out_of_order ? *after->wait : NULL);
        slot->last_use = ++pool->uses;
    }
    pthread_mutex_unlock(&pool->lock);
}
