/* Launches a plan's steps, one after the other on any kind of queue. */
#include "runtime/checks.h"
#include "runtime/context.h"
#include "runtime/operands.h"
#include "solvers/arguments_of.h"

#include <string.h>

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

/* Only the last step has the epilogue. */
static void set_scalars(struct arguments *arguments, const struct bound_operands *bound,
                        const struct step *step, bool last)
{
    memcpy(arguments->scalars, bound->scalars, sizeof bound->scalars);
    if (!last) {
        arguments->alpha[0] = clg_scalar_bits(1, result_type(step->contraction.out.type));
        return;
    }
    memcpy(arguments->alpha, bound->alpha, sizeof bound->alpha);
    memcpy(arguments->beta, bound->beta, sizeof bound->beta);
    arguments->low = bound->low;
    arguments->high = bound->high;
    arguments->out_factor = bound->out_factor;
    arguments->out_zero = bound->out_zero;
}

static clgemm_status set_arguments(const clgemm_plan *plan, int index,
                                   const struct bound_operands *bound, cl_mem kept)
{
    enum { A, B, C, BIAS, OUT, SCRATCH, ARGUMENTS };
    const struct step *step = &plan->schedule.steps[index];
    const struct contraction *contraction = &step->contraction;
    bool last = index == plan->schedule.count - 1;
    struct arguments arguments = plan->arguments[index];
    set_scalars(&arguments, bound, step, last);
    arguments.a.offset += bound->offsets[contraction->a.buffer];
    arguments.b.offset += bound->offsets[contraction->b.buffer];
    arguments.c.offset = bound->offsets[CLGEMM_BUFFER_C];
    arguments.out.offset += bound->offsets[contraction->out.buffer];
    if (!bound->reads_inputs && step->role == STEP_MULTIPLY)
        arguments.k = arguments.tiling.steps = arguments.tiling.slice_steps = 0;

    cl_mem scratch = step->launch.keeps_scratch ? kept : bound->buffers[CLGEMM_BUFFER_WORKSPACE];
    cl_mem buffers[ARGUMENTS + AUX_SLOTS] = {
        [A] = bound->buffers[contraction->a.buffer],
        [B] = bound->buffers[contraction->b.buffer],
        [C] = last ? bound->buffers[CLGEMM_BUFFER_C] : NULL,
        [OUT] = bound->buffers[contraction->out.buffer],
        [SCRATCH] = step->launch.scratch_bytes ? scratch : NULL,
    };
    struct aux slots[AUX_SLOTS];
    int slot_count = clg_aux_slots(slots, contraction);
    for (int slot = 0; slot < slot_count; slot++)
        if (slots[slot].spread) {
            buffers[slot == SLOT_BIAS ? BIAS : ARGUMENTS + slot] =
                bound->buffers[slots[slot].buffer];
            arguments.aux_offset[slot] = bound->offsets[slots[slot].buffer];
        }
    cl_kernel kernel = plan->kernels[index];
    for (cl_uint i = 0; i < ARGUMENTS + (cl_uint)slot_count; i++)
        if (i != ARGUMENTS)
            CLG_TRY(CLG_CALL(clSetKernelArg, kernel, i, sizeof(cl_mem), &buffers[i]));
    if (step->launch.counter_bytes)
        CLG_TRY(CLG_CALL(clSetKernelArg, kernel, ARGUMENTS + (cl_uint)slot_count, sizeof(cl_mem),
                         &kept));
    return CLG_CALL(clSetKernelArg, kernel, ARGUMENTS, argument_bytes(step), &arguments);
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
    problem.formula.unaligned = 1;
    pthread_mutex_lock(&plan->lock);
    clgemm_status status = plan->unaligned
                               ? CLGEMM_SUCCESS
                               : clg_plan_create(&plan->unaligned, plan->context, &problem);
    *out = plan->unaligned;
    pthread_mutex_unlock(&plan->lock);
    return status;
}

clgemm_status clgemm_plan_enqueue(clgemm_plan *plan, cl_command_queue queue,
                                  const clgemm_operands *operands, cl_uint num_wait,
                                  const cl_event *wait, cl_event *event)
{
    CLG_REQUIRE(plan);
    struct chain chain = {.queue = queue, .wait_count = num_wait, .wait = num_wait ? wait : NULL};
    struct bound_operands bound;
    CLG_TRY(clg_check_queue(&chain.out_of_order, plan->context, queue, num_wait, wait));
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
