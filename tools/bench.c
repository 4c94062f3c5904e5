/* clgemm-bench: checks and times the plan that a program would get for each problem. */
#include "tooling.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 7 };
#define BURST_SECONDS 0.02

enum verdict { WRONG, UNVERIFIED, VERIFIED };
static const char *const verdict_names[] = {"WRONG", "unverified", "ok"};

struct measurement {
    double microseconds;
    enum verdict verdict;
};

static clgemm_status measure(struct measurement *result, struct trial *trial, clgemm_plan *plan)
{
    clgemm_status status = trial_verify(trial, plan);
    result->verdict = status ? WRONG : is_verifiable(&plan->problem) ? VERIFIED : UNVERIFIED;
    if (status == CLGEMM_INVALID)
        complain("%s: wrong result: %s", plan->problem_text, clgemm_error_message());
    else if (status)
        return status;
    if (result->verdict == UNVERIFIED)
        complain("%s: not verified: the host cannot evaluate expressions; without them, the kernel "
                 "is right",
                 plan->problem_text);
    double times[ROUNDS], latest;
    CLG_TRY(trial_time(&latest, trial, plan, trial->sets));
    for (int round = 0; round < ROUNDS; round++) {
        CLG_TRY(trial_time(&latest, trial, plan, launches_in(BURST_SECONDS, latest)));
        times[round] = latest;
    }
    result->microseconds = median(times, ROUNDS);
    return CLGEMM_SUCCESS;
}

static void print_result(const clgemm_plan *plan, const struct measurement *result, bool json)
{
    double gflops = clg_flop_count(&plan->task.contraction) / result->microseconds / 1e3;
    if (json) {
        json_t *line = json_pack(
            "{s:s, s:s, s:s, s:f, s:f, s:b, s:s, s:s}", "problem", plan->problem_text, "kernel",
            plan->kernel_text, "source", plan->source, "microseconds", result->microseconds,
            "gflops", gflops, "verified", result->verdict == VERIFIED, "check",
            verdict_names[result->verdict], "device", plan->context->device.name);
        json_dumpf(line, stdout, JSON_REAL_PRECISION(6));
        json_decref(line);
        putchar('\n');
    } else {
        printf("%12.1f %10.1f  %-10s  %s\n%37s%s (%s)\n", result->microseconds, gflops,
               verdict_names[result->verdict], plan->problem_text, "", plan->kernel_text,
               plan->source);
    }
    fflush(stdout);
}

static bool bench(const struct command *command, const struct job *job, bool json)
{
    struct trial trial;
    struct measurement result = {0};
    clgemm_plan *plan = NULL;
    clgemm_status status = trial_init(&trial, command->context, command->queue, &job->problem);
    if (!status)
        status = clg_plan_create(&plan, command->context, &job->problem);
    if (!status)
        status = measure(&result, &trial, plan);
    if (status)
        complain("%s: %s", job->text, clgemm_error_message());
    else
        print_result(plan, &result, json);
    clgemm_plan_destroy(plan);
    trial_free(&trial);
    return !status && result.verdict != WRONG;
}

int main(int argc, char **argv)
{
    const char *json = NULL, *untuned = NULL;
    const struct own_option options[] = {
        {"json", NULL, "print one JSON object on each line", &json},
        {"untuned", NULL, "ignore every database, the shipped ones too", &untuned},
        {0},
    };
    struct command command;
    command_parse(&command, argc, argv,
                  "clgemm-bench [OPTION]... (PROBLEM | FILE | WORKLOAD)...\n"
                  "Checks and times the kernels that a program would get.",
                  options);
    command_read_workload(&command);
    if (!command.workload.count) {
        complain("name a problem or a workload file; see --help");
        return EXIT_USAGE;
    }
    command_open(&command);
    if (untuned)
        clg_context_forget_tuning(command.context);
    if (!json)
        printf("%s\n\n%12s %10s  %-10s  %s\n", command.context->device.name, "microseconds",
               "GFLOP/s", "check", "problem and kernel");
    bool passed = true;
    for (size_t i = 0; i < command.workload.count; i++)
        passed &= bench(&command, &command.workload.jobs[i], json != NULL);
    command_close(&command);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
