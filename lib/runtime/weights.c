/* Makes prepared weights. lib/solvers/weights.c says how they lie. */
#include "runtime/weights.h"

#include "runtime/context.h"
#include "runtime/operands.h"

#include <stdlib.h>
#include <string.h>

/* The first pass counts the launches, and the second describes them. */
static clgemm_status describe(struct schedule *schedule, struct weights_layout *layout,
                              const clgemm_plan *plan)
{
    const struct device *device = &plan->context->device;
    *schedule = (struct schedule){.device = device};
    const char *refusal = clg_solve_weights(schedule, layout, &plan->problem);
    if (refusal || (refusal = clg_finish_schedule(schedule)))
        return clg_fail(CLGEMM_UNSUPPORTED, "cannot prepare %s: %s", plan->weights_text, refusal);
    CLG_TRY(clg_restart_described(schedule));
    clg_solve_weights(schedule, layout, &plan->problem);
    return CLGEMM_SUCCESS;
}

static clgemm_status fill(clgemm_weights *weights, struct sequence *sequence,
                          const clgemm_plan *plan, struct bound_operands *bound,
                          struct destination to)
{
    clgemm_context *context = plan->context;
    CLG_TRY(describe(&sequence->schedule, &weights->layout, plan));
    CLG_TRY(clg_sequence_build(sequence, context, true));
    cl_int error;
    weights->memory = clCreateBuffer(context->cl, CL_MEM_READ_WRITE,
                                     (size_t)max64(weights->layout.bytes, 1), NULL, &error);
    CLG_TRY(clg_check(error, "clCreateBuffer for the weights"));
    bound->buffers[CLGEMM_BUFFER_OUT] = weights->memory;
    cl_event done;
    CLG_TRY(clg_sequence_enqueue(sequence, context, bound, to, &done));
    clgemm_status status = CLG_CALL(clWaitForEvents, 1, &done);
    clReleaseEvent(done);
    return status;
}

clgemm_status clgemm_weights_prepare(clgemm_weights **out, clgemm_plan *plan,
                                     cl_command_queue queue, const clgemm_operands *operands,
                                     cl_uint num_wait, const cl_event *wait)
{
    CLG_REQUIRE(out);
    *out = NULL;
    CLG_REQUIRE(plan);
    if (!clg_has_constant_b(&plan->problem))
        return clg_fail(CLGEMM_INVALID,
                        "weights are prepared for a plan with constant_b=1, not for %s",
                        plan->problem_text);
    if (is_empty(&plan->task.contraction))
        return clg_fail(CLGEMM_INVALID, "%s has an empty output, so it has no weights to prepare",
                        plan->problem_text);
    struct destination to;
    struct bound_operands bound;
    CLG_TRY(clg_check_queue(&to, plan->context, queue, num_wait, wait));
    CLG_TRY(clg_bind_constants(&bound, plan, operands));
    clgemm_weights *weights = calloc(1, sizeof *weights);
    if (!weights)
        return clg_out_of_memory();
    weights->context = clg_context_retain(plan->context);
    memcpy(weights->text, plan->weights_text, sizeof weights->text);
    struct sequence sequence;
    clg_sequence_init(&sequence);
    clgemm_status status = fill(weights, &sequence, plan, &bound, to);
    clg_sequence_free(&sequence);
    if (status)
        clgemm_weights_destroy(weights);
    else
        *out = weights;
    return status;
}

size_t clgemm_weights_bytes(const clgemm_weights *weights)
{
    return weights ? (size_t)weights->layout.bytes : 0;
}

void clgemm_weights_destroy(clgemm_weights *weights)
{
    if (!weights)
        return;
    if (weights->memory)
        clReleaseMemObject(weights->memory);
    clg_context_release(weights->context);
    free(weights);
}
