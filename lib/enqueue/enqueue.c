/* Launches a plan's steps, one after the other on any kind of queue. */
#include "context.h"
#include "enqueue/operands.h"

/* A launch under way. */
struct chain {
    cl_command_queue queue;
    bool out_of_order;
    cl_uint wait_count; /* what the next command waits for */
    const cl_event *wait;
    cl_event latest; /* ours to release */
    bool started;
};

static void advance(struct chain *chain, cl_event event)
{
    if (chain->latest)
        clReleaseEvent(chain->latest);
    chain->latest = event;
    chain->wait = event ? &chain->latest : NULL;
    chain->wait_count = event != NULL;
    chain->started = true;
}

/* Adds `event` to what the next command waits for, without a longer list to allocate. */
static clgemm_status also_wait_for(struct chain *chain, cl_event event)
{
    cl_event both[2] = {event}, joined;
    if (chain->wait_count)
        CLG_TRY(CLG_CALL(clEnqueueMarkerWithWaitList, chain->queue, chain->wait_count, chain->wait,
                         &both[1]));
    clgemm_status status =
        CLG_CALL(clEnqueueMarkerWithWaitList, chain->queue, both[1] ? 2 : 1, both, &joined);
    if (both[1])
        clReleaseEvent(both[1]);
    if (!status)
        advance(chain, joined);
    return status;
}

static clgemm_status set_arguments(const clgemm_plan *plan, int index,
                                   const struct bound_operands *bound, cl_mem kept)
{
    const struct step *step = &plan->schedule.steps[index];
    const struct contraction *contraction = &step->contraction;
    bool last = index == plan->schedule.count - 1;
    struct arguments arguments = plan->arguments[index];
    arguments.alpha = last ? bound->alpha : bound->one;
    arguments.beta = last ? bound->beta : 0;
    arguments.a.offset += bound->offsets[contraction->a.buffer];
    arguments.b.offset += bound->offsets[contraction->b.buffer];
    arguments.out.offset += bound->offsets[contraction->out.buffer];
    arguments.c_offset = bound->offsets[CLGEMM_BUFFER_C];
    arguments.bias_offset = bound->offsets[CLGEMM_BUFFER_BIAS];
    if (!bound->reads_inputs && step->role == STEP_MULTIPLY)
        arguments.k = arguments.tiling.steps = arguments.tiling.slice_steps = 0;

    cl_mem scratch = step->launch.keeps_scratch ? kept : bound->buffers[CLGEMM_BUFFER_WORKSPACE];
    const cl_mem buffers[] = {
        bound->buffers[contraction->a.buffer],
        bound->buffers[contraction->b.buffer],
        last ? bound->buffers[CLGEMM_BUFFER_C] : NULL,
        last ? bound->buffers[CLGEMM_BUFFER_BIAS] : NULL,
        bound->buffers[contraction->out.buffer],
        step->launch.scratch_bytes ? scratch : NULL,
    };
    cl_kernel kernel = plan->kernels[index];
    const cl_uint count = sizeof buffers / sizeof(cl_mem);
    for (cl_uint i = 0; i < count; i++)
        CLG_TRY(CLG_CALL(clSetKernelArg, kernel, i, sizeof(cl_mem), &buffers[i]));
    return CLG_CALL(clSetKernelArg, kernel, count, sizeof arguments, &arguments);
}

static clgemm_status enqueue_steps(const clgemm_plan *plan, struct chain *chain,
                                   const struct bound_operands *bound, cl_mem kept,
                                   bool wants_event)
{
    for (int i = 0; i < plan->schedule.count; i++) {
        const struct step *step = &plan->schedule.steps[i];
        if (step->role == STEP_PACK && !bound->reads_inputs)
            continue;
        CLG_TRY(set_arguments(plan, i, bound, kept));
        size_t local = (size_t)step->launch.group_size,
               global = local * (size_t)step->launch.groups;
        /* An event costs microseconds on some drivers, so there is none that nobody needs. */
        bool needs_event = chain->out_of_order || (wants_event && i == plan->schedule.count - 1);
        cl_event event = NULL;
        CLG_TRY(CLG_CALL(clEnqueueNDRangeKernel, chain->queue, plan->kernels[i], 1, NULL, &global,
                         &local, chain->wait_count, chain->wait, needs_event ? &event : NULL));
        advance(chain, event);
    }
    return CLGEMM_SUCCESS;
}

static clgemm_status enqueue_with_pool(const clgemm_plan *plan, struct chain *chain,
                                       struct bound_operands *bound, bool wants_event)
{
    struct pool *pool = &plan->context->pool;
    cl_mem *workspace = &bound->buffers[CLGEMM_BUFFER_WORKSPACE];
    int64_t workspace_bytes = *workspace ? 0 : plan->schedule.workspace_bytes;
    if (!workspace_bytes && !plan->schedule.kept_bytes)
        return enqueue_steps(plan, chain, bound, NULL, wants_event);

    struct slot *slot;
    cl_event after;
    CLG_TRY(clg_pool_borrow(pool, chain->queue, workspace_bytes, plan->schedule.kept_bytes, &slot,
                            &after));
    if (workspace_bytes)
        *workspace = slot->workspace.memory;
    clgemm_status status = after ? also_wait_for(chain, after) : CLGEMM_SUCCESS;
    if (!status)
        status = enqueue_steps(plan, chain, bound, slot->kept.memory, wants_event);
    clg_pool_return(pool, slot, chain->started ? chain->queue : NULL,
                    chain->out_of_order ? chain->latest : NULL);
    if (after)
        clReleaseEvent(after);
    return status;
}

static clgemm_status unaligned_plan(clgemm_plan **out, clgemm_plan *plan)
{
    struct problem problem = plan->problem;
    if (problem.operation == OPERATION_MATMUL)
        problem.matmul.unaligned = 1;
    else
        problem.conv.unaligned = 1;
    pthread_mutex_lock(&plan->lock);
    clgemm_status status = plan->unaligned
                               ? CLGEMM_SUCCESS
                               : clg_plan_create(&plan->unaligned, plan->context, &problem);
    *out = plan->unaligned;
    pthread_mutex_unlock(&plan->lock);
    return status;
}

static clgemm_status start_chain(struct chain *chain, const clgemm_context *context,
                                 cl_command_queue queue, cl_uint num_wait, const cl_event *wait)
{
    if (num_wait && !wait)
        return clg_fail(CLGEMM_INVALID, "num_wait is %u, but wait is NULL", num_wait);
    for (cl_uint i = 0; i < num_wait; i++)
        if (!wait[i])
            return clg_fail(CLGEMM_INVALID, "wait[%u] is NULL", i);
    cl_context owner;
    cl_device_id device;
    cl_command_queue_properties properties;
    CLG_TRY(
        CLG_CALL(clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &owner, NULL));
    if (owner != context->cl)
        return clg_fail(CLGEMM_INVALID, "the queue belongs to another OpenCL context");
    CLG_TRY(CLG_CALL(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device,
                     NULL));
    if (!clg_device_within(device, &context->device.id, 1))
        return clg_fail(CLGEMM_INVALID,
                        "the queue is not for %s; make a clgemm_context for each device",
                        context->device.name);
    CLG_TRY(CLG_CALL(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES, sizeof properties,
                     &properties, NULL));
    *chain = (struct chain){
        .queue = queue,
        .out_of_order = properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
        .wait_count = num_wait,
        .wait = num_wait ? wait : NULL,
    };
    return CLGEMM_SUCCESS;
}

clgemm_status clgemm_plan_enqueue(clgemm_plan *plan, cl_command_queue queue,
                                  const clgemm_operands *operands, cl_uint num_wait,
                                  const cl_event *wait, cl_event *event)
{
    CLG_REQUIRE(plan);
    CLG_REQUIRE(queue);
    struct chain chain;
    struct bound_operands bound;
    CLG_TRY(start_chain(&chain, plan->context, queue, num_wait, wait));
    CLG_TRY(clg_bind_operands(&bound, plan, operands));
    if (!plan->schedule.count)
        return CLG_CALL(clEnqueueMarkerWithWaitList, queue, num_wait, chain.wait, event);
    if (!bound.aligned) {
        CLG_TRY(unaligned_plan(&plan, plan));
        bound.buffers[CLGEMM_BUFFER_WORKSPACE] = NULL; /* it was sized for the other plan */
    }

    pthread_mutex_lock(&plan->lock);
    clgemm_status status = enqueue_with_pool(plan, &chain, &bound, event != NULL);
    pthread_mutex_unlock(&plan->lock);
    if (event && !status)
        *event = chain.latest;
    else if (chain.latest)
        clReleaseEvent(chain.latest);
    return status;
}
