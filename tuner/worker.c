#include "worker.h"

#include "tooling.h"

#include <stdio.h>
#include <stdlib.h>

enum { KEPT_PLANS = 8 };

struct worker {
    struct command command;
    char problem[CLGEMM_MAX_TEXT]; /* of the trial */
    struct trial trial;
    clgemm_plan *plans[KEPT_PLANS]; /* latest first */
};

/* With sizes of zero, a portable kernel touches nothing. */
static clgemm_status launch_idle(cl_kernel kernel, cl_command_queue queue,
                                 const struct launch *launch)
{
    static const unsigned char zeros[CLG_MAX_ARGUMENT_BYTES];
    cl_uint buffers = (cl_uint)launch->binding_count;
    for (cl_uint i = 0; i < buffers; i++)
        CLG_TRY(CLG_CALL(clSetKernelArg, kernel, i, sizeof(cl_mem), NULL));
    CLG_TRY(CLG_CALL(clSetKernelArg, kernel, buffers, launch->argument_bytes, zeros));
    size_t local = (size_t)launch->group_size, global = local * (size_t)launch->groups;
    CLG_TRY(
        CLG_CALL(clEnqueueNDRangeKernel, queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    return CLG_CALL(clFinish, queue);
}

/* PoCL makes machine code at the first launch, and has a cache of its own. Asking it for a binary
 * would make it do that work twice. */
static clgemm_status compile(const struct command *command, const struct launch *launch)
{
    if (!command->context->device.is_cpu)
        return clg_precompile(command->context, &launch->variant);
    cl_kernel kernel;
    CLG_TRY(clg_kernel_create(&kernel, command->context, &launch->variant, false));
    clgemm_status status = launch_idle(kernel, command->queue, launch);
    clReleaseKernel(kernel);
    return status;
}

static clgemm_status prepare(struct worker *worker, const struct problem *problem)
{
    char text[CLGEMM_MAX_TEXT];
    clg_problem_print(problem, text);
    if (strcmp(text, worker->problem) == 0)
        return CLGEMM_SUCCESS;
    *worker->problem = '\0';
    trial_free(&worker->trial);
    for (int i = 0; i < KEPT_PLANS; i++)
        clgemm_plan_destroy(worker->plans[i]);
    memset(worker->plans, 0, sizeof worker->plans);
    CLG_TRY(trial_init(&worker->trial, worker->command.context, worker->command.queue, problem));
    memcpy(worker->problem, text, sizeof text);
    return CLGEMM_SUCCESS;
}

static clgemm_status probe(clgemm_context *context, const struct choice *choice)
{
    return clg_solver_trusted(context, choice->solver)
               ? CLGEMM_SUCCESS
               : clg_fail(CLGEMM_UNSUPPORTED, "%s failed on this driver", choice->solver->name);
}

static clgemm_status make_plan(clgemm_plan **plan, const struct worker *worker,
                               const struct choice *choice)
{
    clgemm_context *context = worker->command.context;
    CLG_TRY(probe(context, choice));
    CLG_TRY(clg_plan_with(plan, context, &worker->trial.problem, choice));
    clgemm_status status = CLGEMM_SUCCESS;
    const struct schedule *schedule = &(*plan)->sequence.schedule;
    for (int i = 0; context->device.is_cpu && i < schedule->count && !status; i++)
        status = compile(&worker->command, &schedule->launches[i]);
    if (status)
        clgemm_plan_destroy(*plan);
    return status;
}

/* Leaves the choice's plan first in the list. */
static clgemm_status move_plan_to_front(struct worker *worker, const struct choice *choice)
{
    size_t place = 0;
    while (place + 1 < KEPT_PLANS && worker->plans[place] &&
           !clg_choice_equal(&worker->plans[place]->choice, choice))
        place++;
    clgemm_plan *plan = worker->plans[place];
    if (!plan || !clg_choice_equal(&plan->choice, choice)) {
        CLG_TRY(make_plan(&plan, worker, choice));
        clgemm_plan_destroy(worker->plans[place]);
    }
    memmove(worker->plans + 1, worker->plans, place * sizeof(clgemm_plan *));
    worker->plans[0] = plan;
    return CLGEMM_SUCCESS;
}

static clgemm_status answer(struct reply *reply, struct worker *worker,
                            const struct request *request)
{
    struct command *command = &worker->command;
    if (!command->queue)
        CLG_TRY(command_connect(command));
    reply->device = command->context->device;
    reply->forced = command->context->forced;
    if (request->kind == DESCRIBE)
        return clgemm_context_database_status(command->context);
    if (request->kind == MEASURE_PEAKS)
        return measure_peaks(&reply->peaks, command->context, command->queue);
    if (request->kind == COMPILE)
        return compile(command, &request->launch);
    if (request->kind == PROBE)
        return probe(command->context, &request->choice);
    if (request->kind == PROBE_TYPE)
        return clg_probe(command->context, request->choice.solver, request->probe_type);
    CLG_TRY(prepare(worker, &request->problem));
    reply->sets = worker->trial.sets;
    if (request->kind >= PLAN)
        CLG_TRY(move_plan_to_front(worker, &request->choice));
    if (request->kind == TIME)
        return trial_time(&reply->microseconds, &worker->trial, worker->plans[0],
                          request->launches);
    return request->kind == VERIFY ? trial_verify(&worker->trial, worker->plans[0])
                                   : CLGEMM_SUCCESS;
}

void worker_serve(const struct channel *tuner, const char *device_selector)
{
    static struct worker worker;
    static struct request request;
    static struct reply reply;
    worker.command.device = device_selector;
    while (clg_channel_receive(tuner, &request, sizeof request)) {
        reply.status = answer(&reply, &worker, &request);
        snprintf(reply.message, sizeof reply.message, "%s", clgemm_error_message());
        clg_channel_send(tuner, &reply, sizeof reply);
    }
}
