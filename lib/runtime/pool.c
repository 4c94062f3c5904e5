#include "runtime/pool.h"

#include <stdlib.h>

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

void clg_pool_free(struct pool *pool)
{
    for (struct slot *slot = pool->slots; slot < pool->slots + CLG_POOL_SLOTS; slot++) {
        set_user(slot, NULL, NULL);
        if (slot->workspace.memory)
            clReleaseMemObject(slot->workspace.memory);
        if (slot->kept.memory)
            clReleaseMemObject(slot->kept.memory);
    }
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
                               int64_t kept_bytes)
{
    CLG_TRY(grow(&slot->workspace, pool->context, workspace_bytes, false));
    return grow(&slot->kept, pool->context, kept_bytes, true);
}

clgemm_status clg_pool_reserve(struct pool *pool, int64_t workspace_bytes, int64_t kept_bytes)
{
    clgemm_status status = CLGEMM_SUCCESS;
    pthread_mutex_lock(&pool->lock);
    for (int i = 0; i < CLG_POOL_SLOTS && !status; i++)
        if (i == 0 || pool->slots[i].queue)
            status = grow_slot(pool, &pool->slots[i], workspace_bytes, kept_bytes);
    pthread_mutex_unlock(&pool->lock);
    return status;
}

static bool is_idle(const struct slot *slot)
{
    cl_int state = CL_QUEUED;
    if (slot->event)
        clGetEventInfo(slot->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    return !slot->queue || state <= CL_COMPLETE;
}

static clgemm_status pick(struct pool *pool, cl_command_queue queue, struct slot **picked,
                          cl_event *after)
{
    struct slot *end = pool->slots + CLG_POOL_SLOTS, *oldest = pool->slots;
    for (*picked = pool->slots; *picked < end; ++*picked)
        if ((*picked)->queue == queue && !(*picked)->event)
            return CLGEMM_SUCCESS;
    for (*picked = pool->slots; *picked < end; ++*picked) {
        if (is_idle(*picked))
            return CLGEMM_SUCCESS;
        if ((*picked)->last_use < oldest->last_use)
            oldest = *picked;
    }
    *picked = oldest;
    if (oldest->event)
        clRetainEvent(*after = oldest->event);
    else
        CLG_TRY(CLG_CALL(clEnqueueMarkerWithWaitList, oldest->queue, 0, NULL, after));
    /* Another queue may wait only for work that has been flushed. */
    return CLG_CALL(clFlush, oldest->queue);
}

clgemm_status clg_pool_borrow(struct pool *pool, cl_command_queue queue, int64_t workspace_bytes,
                              int64_t kept_bytes, struct slot **slot, cl_event *after)
{
    *after = NULL;
    pthread_mutex_lock(&pool->lock);
    clgemm_status status = pick(pool, queue, slot, after);
    if (!status)
        status = grow_slot(pool, *slot, workspace_bytes, kept_bytes);
    if (!status)
        return CLGEMM_SUCCESS;
    if (*after)
        clReleaseEvent(*after);
    pthread_mutex_unlock(&pool->lock);
    return status;
}

void clg_pool_return(struct pool *pool, struct slot *slot, cl_command_queue queue, cl_event event)
{
    if (queue) {
        set_user(slot, queue, event);
        slot->last_use = ++pool->uses;
    }
    pthread_mutex_unlock(&pool->lock);
}
