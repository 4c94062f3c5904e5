#include "runtime/operands.h"

static clgemm_status unaligned_plan(clgemm_plan **out, clgemm_plan *plan)
{
    struct problem problem = plan->problem;
    problem.formula.unaligned = 1;
    pthread_mutex_lock(&plan->unaligned_lock);
    clgemm_status status = plan->unaligned
                               ? CLGEMM_SUCCESS
                               : clg_plan_create(&plan->unaligned, plan->context, &problem);
    *out = plan->unaligned;
    pthread_mutex_unlock(&plan->unaligned_lock);
    return status;
}

clgemm_status clgemm_plan_enqueue(clgemm_plan *plan, cl_command_queue queue,
                                  const clgemm_operands *operands, cl_uint num_wait,
                                  const cl_event *wait, cl_event *event)
{
    CLG_REQUIRE(plan);
    struct destination to;
    struct bound_operands bound;
    CLG_TRY(clg_check_queue(&to, plan->context, queue, num_wait, wait));
    CLG_TRY(clg_bind_operands(&bound, plan, operands));
    if (!bound.aligned) {
        CLG_TRY(unaligned_plan(&plan, plan));
        bound.buffers[CLGEMM_BUFFER_WORKSPACE] = NULL; /* it was sized for the other plan */
    }
    return clg_sequence_enqueue(&plan->sequence, plan->context, &bound, to, event);
}
