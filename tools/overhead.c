/* clgemm-overhead: what the library costs on the host, beyond the driver's own work. */
#include "spy.h"
#include "tooling.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STARTS = 7, ROUNDS = 9, DROPPED_CALLS = 20000, REAL_CALLS = 20 };

static const char default_problems[] =
    "matmul m=64 n=64 k=64\n"
    "matmul m=16 n=16 k=16384 trans_b=1 type=bf16\n"
    "conv batch=1 input=14x14 in_channels=64 out_channels=64 filter=3x3 padding=1x1 bias=1\n";

struct caller {
    clgemm_context *context;
    clgemm_plan *plan;
    cl_command_queue queue;
    clgemm_operands operands;
};

static cl_mem zeros_for(const struct command *command, const struct job *job, clgemm_buffer role)
{
    const char zero = 0;
    size_t bytes = (size_t)clg_problem_bytes(&job->problem, role) + 1;
    cl_int error;
    cl_mem buffer = clCreateBuffer(command->context->cl, CL_MEM_READ_WRITE, bytes, NULL, &error);
    succeed_or_exit(clg_check(error, "clCreateBuffer"));
    succeed_or_exit(
        CLG_CALL(clEnqueueFillBuffer, command->queue, buffer, &zero, 1, 0, bytes, 0, NULL, NULL));
    return buffer;
}

static clgemm_status enqueue_plan(const struct caller *caller)
{
    return clgemm_plan_enqueue(caller->plan, caller->queue, &caller->operands, 0, NULL, NULL);
}

static clgemm_status call_sgemm(const struct caller *caller)
{
    const clgemm_matmul *matmul = &caller->plan->problem.matmul;
    const clgemm_operands *operands = &caller->operands;
    return clgemm_sgemm(caller->context, caller->queue, matmul->layout, matmul->trans_a,
                        matmul->trans_b, (size_t)matmul->m, (size_t)matmul->n, (size_t)matmul->k, 1,
                        operands->a, 0, (size_t)matmul->lda, operands->b, 0, (size_t)matmul->ldb, 0,
                        operands->out, 0, (size_t)matmul->ldc, 0, NULL, NULL);
}

static bool suits_sgemm(const struct problem *problem)
{
    const clgemm_matmul *matmul = &problem->matmul;
    return problem->operation == OPERATION_MATMUL && matmul->type == CLGEMM_F32 &&
           is_plain_product(problem) && matmul->batch[0] == 1 && !matmul->math;
}

/* The driver has started, and the data is on the device, before the clock runs. */
static double milliseconds_to_first_result(struct caller *caller, struct command *command,
                                           const struct job *job)
{
    command_open(command);
    *caller = (struct caller){.queue = command->queue};
    clgemm_operands_init(&caller->operands, sizeof caller->operands);
    caller->operands.a = zeros_for(command, job, CLGEMM_BUFFER_A);
    caller->operands.b = zeros_for(command, job, CLGEMM_BUFFER_B);
    caller->operands.bias = zeros_for(command, job, CLGEMM_BUFFER_BIAS);
    caller->operands.out = zeros_for(command, job, CLGEMM_BUFFER_OUT);
    succeed_or_exit(CLG_CALL(clFinish, caller->queue));

    double start = seconds_now();
    succeed_or_exit(
        clgemm_context_create(&caller->context, command->context->cl, command->context->device.id));
    succeed_or_exit(clgemm_plan_text(&caller->plan, caller->context, job->text));
    succeed_or_exit(enqueue_plan(caller));
    succeed_or_exit(CLG_CALL(clFinish, caller->queue));
    return (seconds_now() - start) * 1e3;
}

static double microseconds_per_call(clgemm_status (*call)(const struct caller *),
                                    const struct caller *caller, int calls)
{
    double times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = seconds_now();
        for (int i = 0; i < calls; i++)
            succeed_or_exit(call(caller));
        times[round] = (seconds_now() - start) * 1e6 / calls;
        succeed_or_exit(CLG_CALL(clFinish, caller->queue));
    }
    return median(times, ROUNDS);
}

/* A bare launch sets arguments and enqueues, and varies by more than the library adds. So those two
 * calls are dropped, and what remains is the addition, with its queries to the driver. */
static void report_calls(const char *name, clgemm_status (*call)(const struct caller *),
                         const struct caller *caller)
{
    succeed_or_exit(call(caller));
    spy = (struct spy){0};
    double whole = microseconds_per_call(call, caller, REAL_CALLS);
    double launches = (double)spy.launches / (ROUNDS * REAL_CALLS);
    spy.drops_launches = true;
    double own = microseconds_per_call(call, caller, DROPPED_CALLS);
    spy.drops_launches = false;
    printf("  %-21s adds %.3f us, of %.1f us with its %g launch%s; %lld allocations\n", name, own,
           whole, launches, launches == 1 ? "" : "es", (long long)spy.allocations);
}

/* Each start is a new process, and this one never calls OpenCL, which may not survive fork(). */
static double start_a_process(struct command *command, const struct job *job, bool times_calls)
{
    double milliseconds;
    int ends[2], status;
    flush_or_exit();
    pid_t child = pipe(ends) == 0 ? fork() : -1;
    if (child < 0)
        err(EXIT_FAILURE, "cannot start a process");
    if (child == 0) {
        struct caller caller;
        milliseconds = milliseconds_to_first_result(&caller, command, job);
        if (times_calls) {
            printf("%s on %s\n  %s\n", job->text, caller.context->device.name,
                   caller.plan->kernel_text);
            report_calls("clgemm_plan_enqueue", enqueue_plan, &caller);
            if (suits_sgemm(&job->problem))
                report_calls("clgemm_sgemm", call_sgemm, &caller);
        }
        exit(write(ends[1], &milliseconds, sizeof milliseconds) < 0);
    }
    close(ends[1]);
    if (waitpid(child, &status, 0) < 0 || status != 0 ||
        read(ends[0], &milliseconds, sizeof milliseconds) <= 0)
        errx(EXIT_FAILURE, "%s: the measurement failed", job->text);
    close(ends[0]);
    return milliseconds;
}

int main(int argc, char **argv)
{
    struct command command;
    command_parse(&command, argc, argv,
                  "clgemm-overhead [OPTION]... [PROBLEM | FILE]...\n"
                  "Measures the host time that the library adds to a launch, and the time from\n"
                  "clgemm_context_create to the first result in a new process.",
                  &(struct own_option){0});
    command_read_workload(&command);
    if (!command.workload.count)
        succeed_or_exit(workload_add_lines(&command.workload, "", default_problems, command.type));
    for (size_t i = 0; i < command.workload.count; i++) {
        const struct job *job = &command.workload.jobs[i];
        double first = start_a_process(&command, job, true), warm[STARTS];
        for (int start = 0; start < STARTS; start++)
            warm[start] = start_a_process(&command, job, false);
        double typical = median(warm, STARTS);
        printf("  %-21s %.1f ms with a warm cache (slowest of %d: %.1f); %.0f ms the first time\n",
               "first result", typical, STARTS, warm[STARTS - 1], first);
    }
    command_close(&command);
    return EXIT_SUCCESS;
}
