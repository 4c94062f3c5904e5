#include "runtime/sequence.h"

#include "base/processor.h"
#include "runtime/context.h"
#include "runtime/program.h"

#include <stdlib.h>
#include <string.h>

void clg_sequence_init(struct sequence *sequence)
{
    *sequence = (struct sequence){0};
    pthread_mutex_init(&sequence->lock, NULL);
}

void clg_sequence_clear(struct sequence *sequence)
{
    for (int i = 0; sequence->kernels && i < sequence->schedule.count; i++)
        if (sequence->kernels[i])
            clReleaseKernel(sequence->kernels[i]);
    free(sequence->kernels);
    free(sequence->schedule.launches);
    sequence->kernels = NULL;
    sequence->schedule = (struct schedule){0};
}

void clg_sequence_free(struct sequence *sequence)
{
    clg_sequence_clear(sequence);
    pthread_mutex_destroy(&sequence->lock);
}

static clgemm_status build_kernel(cl_kernel *kernel, clgemm_context *context,
                                  const struct launch *launch, bool persist)
{
    const struct device *device = &context->device;
    size_t limit;
    const char *denial = launch->needs_tile_state ? clg_request_tile_state() : NULL;
    if (denial)
        return clg_fail(CLGEMM_BUILD_FAILED, "the system denies AMX's tile state: %s", denial);
    CLG_TRY(clg_kernel_create(kernel, context, &launch->variant, persist));
    CLG_TRY(CLG_CALL(clGetKernelWorkGroupInfo, *kernel, device->id, CL_KERNEL_WORK_GROUP_SIZE,
                     sizeof limit, &limit, NULL));
    /* NVIDIA's driver says 256 of every kernel, and fits its registers to the required size. */
    if ((size_t)launch->group_size > limit && !device->compute_capability)
        return clg_fail(CLGEMM_BUILD_FAILED, "the compiled kernel allows only %zu work-items",
                        limit);
    return CLGEMM_SUCCESS;
}

clgemm_status clg_sequence_build(struct sequence *sequence, clgemm_context *context, bool persist)
{
    const struct schedule *schedule = &sequence->schedule;
    sequence->kernels = calloc((size_t)schedule->count + 1, sizeof(cl_kernel));
    if (!sequence->kernels)
        return clg_out_of_memory();
    for (int i = 0; i < schedule->count; i++)
        CLG_TRY(build_kernel(&sequence->kernels[i], context, &schedule->launches[i], persist));
    return clg_pool_reserve(&context->pool, schedule->workspace_bytes, schedule->persistent_bytes);
}

static clgemm_status set_arguments(cl_kernel kernel, const struct launch *launch,
                                   const struct bound_operands *bound)
{
    _Alignas(cl_ulong) unsigned char arguments[CLG_MAX_ARGUMENT_BYTES];
    memcpy(arguments, launch->arguments, launch->argument_bytes);
    const struct scalars scalars = clg_apply_rule(&launch->rule, bound->scalars);
    if (launch->set_scalars)
        launch->set_scalars(arguments + launch->scalars_at, &scalars, bound->reads_inputs);
    for (int i = 0; i < launch->binding_count; i++) {
        const struct binding *binding = &launch->bindings[i];
        const cl_long offset = bound->offsets[binding->address.buffer] + binding->address.offset;
        if (binding->offset_at != NO_OFFSET)
            memcpy(arguments + binding->offset_at, &offset, sizeof offset);
        CLG_TRY(CLG_CALL(clSetKernelArg, kernel, (cl_uint)i, sizeof(cl_mem),
                         &bound->buffers[binding->address.buffer]));
    }
    return CLG_CALL(clSetKernelArg, kernel, (cl_uint)launch->binding_count, launch->argument_bytes,
                    arguments);
}

/* A run under way. */
struct chain {
    struct destination to; /* its wait list is that of the next launch */
    cl_event latest;       /* ours to release */
    bool started;
};

static void advance(struct chain *chain, cl_event event)
{
    if (chain->latest)
        clReleaseEvent(chain->latest);
    chain->latest = event;
    chain->to.wait = event ? &chain->latest : NULL;
    chain->to.wait_count = event != NULL;
    chain->started = true;
}

static clgemm_status enqueue_launches(const struct sequence *sequence, struct chain *chain,
                                      const struct bound_operands *bound, bool wants_event)
{
    const struct schedule *schedule = &sequence->schedule;
    for (int i = 0; i < schedule->count; i++) {
        const struct launch *launch = &schedule->launches[i];
        if (!bound->reads_inputs && !clg_writes_output(launch))
            continue;
        CLG_TRY(set_arguments(sequence->kernels[i], launch, bound));
        size_t local = (size_t)launch->group_size, global = local * (size_t)launch->groups;
        /* An event costs microseconds on some drivers, so there is none that nobody needs. */
        bool needs_event = chain->to.out_of_order || (wants_event && i == schedule->count - 1);
        cl_event event = NULL;
        CLG_TRY(CLG_CALL(clEnqueueNDRangeKernel, chain->to.queue, sequence->kernels[i], 1, NULL,
                         &global, &local, chain->to.wait_count, chain->to.wait,
                         needs_event ? &event : NULL));
        advance(chain, event);
    }
    return CLGEMM_SUCCESS;
}

static clgemm_status enqueue_with_pool(const struct sequence *sequence, struct pool *pool,
                                       struct chain *chain, struct bound_operands *bound,
                                       bool wants_event)
{
    cl_mem *workspace = &bound->buffers[CLGEMM_BUFFER_WORKSPACE];
    int64_t workspace_bytes = *workspace ? 0 : sequence->schedule.workspace_bytes;
    int64_t persistent_bytes = sequence->schedule.persistent_bytes;
    if (!workspace_bytes && !persistent_bytes)
        return enqueue_launches(sequence, chain, bound, wants_event);

    struct slot *slot;
    CLG_TRY(clg_pool_borrow(&slot, pool, &chain->to, workspace_bytes, persistent_bytes));
    if (workspace_bytes)
        *workspace = slot->workspace.memory;
    bound->buffers[PERSISTENT_BUFFER] = slot->persistent.memory;
    clgemm_status status = enqueue_launches(sequence, chain, bound, wants_event);
    clg_pool_return(pool, slot, chain->started ? &chain->to : NULL);
    return status;
}

clgemm_status clg_sequence_enqueue(struct sequence *sequence, clgemm_context *context,
                                   struct bound_operands *bound, struct destination to,
                                   cl_event *event)
{
    if (!sequence->schedule.count)
        return CLG_CALL(clEnqueueMarkerWithWaitList, to.queue, to.wait_count, to.wait, event);
    struct chain chain = {.to = to};
    pthread_mutex_lock(&sequence->lock);
    clgemm_status status =
        enqueue_with_pool(sequence, &context->pool, &chain, bound, event != NULL);
    pthread_mutex_unlock(&sequence->lock);
    if (event && !status)
        *event = chain.latest;
    else if (chain.latest)
        clReleaseEvent(chain.latest);
    return status;
}
