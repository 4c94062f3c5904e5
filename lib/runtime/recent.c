#include "runtime/recent.h"

#include "runtime/context.h"
#include "runtime/plan.h"

#include <string.h>

static bool is_same(const struct problem *first, const struct problem *second)
{
    if (first->operation != second->operation || first->formula.type != second->formula.type)
        return false;
    if (first->operation == OPERATION_TRANSPOSE) {
        const struct transposition *a = &first->transposition, *b = &second->transposition;
        return a->count == b->count && a->rows == b->rows && a->columns == b->columns;
    }
    const clgemm_matmul *a = &first->matmul, *b = &second->matmul;
    return a->m == b->m && a->n == b->n && a->k == b->k && a->lda == b->lda && a->ldb == b->ldb &&
           a->ldc == b->ldc && a->layout == b->layout && a->trans_a == b->trans_a &&
           a->trans_b == b->trans_b;
}

/* Puts the problem's plan first in the list and returns a new reference to it. If the list has
 * none, that is `fresh`, which may be NULL. */
static clgemm_plan *promote(clgemm_context *context, const struct problem *problem,
                            clgemm_plan *fresh)
{
    clgemm_plan **recent = context->recent, *dropped = NULL;
    size_t place = 0;
    pthread_mutex_lock(&context->recent_lock);
    while (place + 1 < CLG_RECENT_PLANS && recent[place] &&
           !is_same(&recent[place]->problem, problem))
        place++;
    clgemm_plan *plan = recent[place];
    if (plan && is_same(&plan->problem, problem)) {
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
