#include "run/run.h"

static void enqueue_plan(const struct step *step, const struct lane *lane)
{
    clgemm_operands operands = step->operands;
    for (int slot = 0; step->in_arena >> slot; slot++)
        if (step->in_arena >> slot & 1)
            *fields_of(&operands, slot).memory = lane->arena;
    check_library(clgemm_plan_enqueue(step->plan, lane->queue, &operands, 0, NULL, NULL));
}

static void enqueue_kernel(const struct step *step, const struct lane *lane)
{
    for (cl_uint argument = 0; step->in_arena >> argument; argument++)
        if (step->in_arena >> argument & 1)
            OPENCL(clSetKernelArg, step->kernel, argument, sizeof(cl_mem), &lane->arena);
    OPENCL(clEnqueueNDRangeKernel, lane->queue, step->kernel, 1, NULL, &step->work_items,
           &step->group_size, 0, NULL, NULL);
}

static void enqueue_steps(void *argument)
{
    struct run *run = argument;
    for (run->step = run->program->steps; run->step; run->step = run->step->next)
        if (run->step->plan)
            enqueue_plan(run->step, run->lane);
        else
            enqueue_kernel(run->step, run->lane);
}

static _Noreturn void blame(const struct step *step, const char *cause)
{
    if (!step->node)
        fail("%s", cause);
    fail("%s \"%s\": %s", step->node->type, step->node->name, cause);
}

static void run_in_lane(void *argument)
{
    struct run *run = argument;
    struct program *program = run->program;
    reserve_lane(run->device, run->lane, program->arena_bytes, staging_bytes(run));
    upload_inputs(run);
    pthread_mutex_lock(&program->lock);
    bool succeeded = attempt(enqueue_steps, run);
    pthread_mutex_unlock(&program->lock);
    if (!succeeded)
        blame(run->step, failure_message());
    download_outputs(run);
    if (!run->fault)
        return;
    const struct step *step = program->steps;
    for (int number = 1; number < run->fault; number++)
        step = step->next;
    blame(step, step->fault);
}

void run_program(struct program *program, struct device *device, const struct host_tensor *inputs,
                 void *const *outputs, const struct threads *threads)
{
    struct run run = {program, device, borrow_lane(device), inputs, outputs, threads};
    if (!attempt(run_in_lane, &run)) {
        destroy_lane(run.lane);
        fail_again();
    }
    return_lane(device, run.lane);
}
