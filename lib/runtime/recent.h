/* The plans that a context keeps for the functions that take no plan. */
#ifndef CLG_RECENT_H
#define CLG_RECENT_H

#include "problem/problem.h"

/* Enqueues the problem's plan, which it makes if the context has none. The problem has no more than
 * what those functions can ask for. */
clgemm_status clg_enqueue_problem(clgemm_context *context, cl_command_queue queue,
                                  const struct problem *problem, const clgemm_operands *operands,
                                  cl_uint num_wait, const cl_event *wait, cl_event *event);

void clg_forget_recent_plans(clgemm_context *context);

#endif
