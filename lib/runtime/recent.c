#include "runtime/recent.h"

#include "runtime/context.h"
#include "runtime/plan.h"

#include <string.h>

/* Puts the problem's plan first in the list and returns a new reference to it. If the list has
 * none, that is `fresh`, which may be NULL. */
static clgemm_plan *promote(clgemm_context *context, const struct problem *problem,
                            clgemm_plan *fresh)
{
    clgemm_plan **recent = context->recent, *dropped = NULL;
    size_t place = 0;
    pthread_mutex_lock(&context->recent_lock);
    while (place + 1 < CLG_RECENT_PLANS && recent[place] &&
           !clg_problem_equal(&recent[place]->problem, problem))
        place++;
    clgemm_plan *plan = recent[place];
    if (plan && clg_problem_equal(&plan->problem, problem)) {
        dropped = fresh;
    } else {
        dropped = fresh ? plan : NULL;
        plan = fresh;
    }
    if (plan) {
        memmove(recent + 1, recent, place * sizeof(clgemm_plan *));
        recent[0] = plan;
        atomic_fetch_add(&plan->references, 1);
    }
    pthread_mutex_unlock(&context->recent_lock);
    clgemm_plan_destroy(dropped);
    return plan;
}

clgemm_status clg_enqueue_problem(clgemm_context *context, cl_command_queue queue,
                                  const struct problem *problem, const clgemm_operands *operands,
                                  cl_uint num_wait, const cl_event *wait, cl_event *event)
{
    clgemm_plan *plan = promote(context, problem, NULL);
    if (!plan) {
        CLG_TRY(clg_plan_create(&plan, context, problem));
        plan = promote(context, problem, plan);
    }
    clgemm_status status = clgemm_plan_enqueue(plan, queue, operands, num_wait, wait, event);
    clgemm_plan_destroy(plan);
    return status;
}

void clg_forget_recent_plans(clgemm_context *context)
{
    pthread_mutex_lock(&context->recent_lock);
    for (int i = 0; i < CLG_RECENT_PLANS; i++) {
        clgemm_plan_destroy(context->recent[i]);
        context->recent[i] = NULL;
    }
    pthread_mutex_unlock(&context->recent_lock);
}

clgemm_status clgemm_enqueue_matmul(clgemm_context *context, cl_command_queue queue,
                                    const clgemm_matmul *matmul, const clgemm_operands *operands,
                                    cl_uint num_wait, const cl_event *wait, cl_event *event)
{
    struct problem problem;
    CLG_REQUIRE(context);
    CLG_REQUIRE(queue);
    CLG_TRY(clg_problem_from_matmul(&problem, matmul));
    return clg_enqueue_problem(context, queue, &problem, operands, num_wait, wait, event);
}

clgemm_status clgemm_enqueue_conv(clgemm_context *context, cl_command_queue queue,
                                  const clgemm_conv *conv, const clgemm_operands *operands,
                                  cl_uint num_wait, const cl_event *wait, cl_event *event)
{
    struct problem problem;
    CLG_REQUIRE(context);
    CLG_REQUIRE(queue);
    CLG_TRY(clg_problem_from_conv(&problem, conv));
    return clg_enqueue_problem(context, queue, &problem, operands, num_wait, wait, event);
}

clgemm_status clgemm_enqueue_blas(clgemm_context *context, cl_command_queue queue,
                                  const clgemm_blas *blas, const clgemm_operands *operands,
                                  cl_uint num_wait, const cl_event *wait, cl_event *event)
{
    struct problem problem;
    CLG_REQUIRE(context);
    CLG_REQUIRE(queue);
    CLG_TRY(clg_problem_from_blas(&problem, blas));
    return clg_enqueue_problem(context, queue, &problem, operands, num_wait, wait, event);
}

clgemm_status clgemm_enqueue_attention(clgemm_context *context, cl_command_queue queue,
                                       const clgemm_attention *attention,
                                       const clgemm_operands *operands, cl_uint num_wait,
                                       const cl_event *wait, cl_event *event)
{
    struct problem problem;
    CLG_REQUIRE(context);
    CLG_REQUIRE(queue);
    CLG_TRY(clg_problem_from_attention(&problem, attention));
    return clg_enqueue_problem(context, queue, &problem, operands, num_wait, wait, event);
}
