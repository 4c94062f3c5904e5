/* clgemm-tune: finds the fastest kernel for each problem and stores it in the user's database. */
#include "builds.h"
#include "context.h"
#include "harness/timing.h"
#include "search.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SECONDS_PER_PROBLEM = 20, MOST_SECONDS = 30 * 24 * 3600 };

extern const struct embedded_file default_workloads[];

#define CLEAR_LINE "\r\033[K"

static void show_progress(const struct job *job, const struct outcome *so_far)
{
    if (isatty(STDERR_FILENO))
        fprintf(stderr, CLEAR_LINE "%3d tried, best %.1f us: %.44s", so_far->tried, so_far->after,
                job->text);
}

static clgemm_status tune(struct outcome *outcome, const struct search_request *request)
{
    const clgemm_context *context = request->command->context;
    clgemm_status status = search(outcome, request);
    if (isatty(STDERR_FILENO))
        fputs(CLEAR_LINE, stderr);
    CLG_TRY(status);
    return clg_database_store(&context->device, request->job->text, &outcome->choice,
                              outcome->after, !context->forced.family);
}

static bool has_work(const struct job *job)
{
    struct contraction contraction;
    clg_lower(&contraction, &job->problem);
    return !is_empty(&contraction);
}

/* Each problem gets an equal share of the time that is left. Returns whether all went well. */
static bool tune_all(const struct command *command, struct outcome *outcomes, double end)
{
    const struct workload *workload = &command->workload;
    bool passed = true;
    for (size_t i = 0; i < workload->count; i++) {
        const struct job *job = &workload->jobs[i];
        double now = seconds_now(), share = (end - now) / (double)(workload->count - i);
        if (i && share <= 0) {
            complain("the budget is spent, so %zu problems are not tuned; raise --budget",
                     workload->count - i);
            break;
        }
        if (!has_work(job)) {
            complain("%s: the output is empty, so there is nothing to tune", job->text);
            continue;
        }
        struct search_request request = {command, job, now + share, outcomes, i, show_progress};
        if (tune(&outcomes[i], &request)) {
            complain("%s: %s", job->text, clgemm_error_message());
            outcomes[i].choice.family = NULL;
            passed = false;
            continue;
        }
        char kernel[CLGEMM_MAX_TEXT];
        clg_choice_print(&outcomes[i].choice, kernel);
        printf("[%zu/%zu] %s\n      %.1f us, the best of %d: %s\n", i + 1, workload->count,
               job->text, outcomes[i].after, outcomes[i].tried, kernel);
        fflush(stdout);
    }
    return passed;
}

static void print_table(const struct command *command, const struct outcome *outcomes)
{
    bool saved = false;
    for (size_t i = 0; i < command->workload.count; i++) {
        const struct job *job = &command->workload.jobs[i];
        const struct outcome *outcome = &outcomes[i];
        if (!outcome->choice.family)
            continue;
        if (!saved)
            printf("\n%12s %12s %7s %10s  problem\n", "before, us", "after, us", "gain", "GFLOP/s");
        saved = true;
        struct contraction contraction;
        clg_lower(&contraction, &job->problem);
        if (isfinite(outcome->before))
            printf("%12.1f %12.1f %6.2fx", outcome->before, outcome->after,
                   outcome->before / outcome->after);
        else
            printf("%12s %12.1f %7s", "wrong", outcome->after, "");
        printf(" %10.1f  %s\n", clg_flop_count(&contraction) / outcome->after / 1e3, job->text);
    }
    char path[CLG_MAX_PATH];
    clg_database_path(path, &command->context->device);
    if (saved)
        printf("\nSaved in %s\n", path);
}

static clgemm_status read_budget(double *seconds, const char *text)
{
    char *end;
    *seconds = strtod(text, &end);
    if (*end || !(*seconds > 0 && *seconds <= MOST_SECONDS))
        return clg_fail(CLGEMM_INVALID, "--budget is \"%s\"; give seconds, above 0 and up to %d",
                        text, MOST_SECONDS);
    return CLGEMM_SUCCESS;
}

int main(int argc, char **argv)
{
    double start = seconds_now();
    const char *budget = NULL;
    const struct own_option options[] = {
        {"budget", "SECONDS", "for the whole run (default 20 for each problem)", &budget},
        {0},
    };
    struct command command;
    command_parse(&command, argc, argv,
                  "clgemm-tune [OPTION]... [PROBLEM | FILE]...\n"
                  "Finds the fastest kernel for each problem, or for a spread of common ones,\n"
                  "and stores it in the device's database.",
                  options);
    if (!command.workload.count)
        succeed_or_exit(workload_add_lines(&command.workload, default_workloads->name,
                                           (const char *)default_workloads->text, command.type));
    double seconds = (double)command.workload.count * SECONDS_PER_PROBLEM;
    if (budget)
        succeed_or_exit(read_budget(&seconds, budget));
    builders_start(&command);
    command_open(&command);
    char folder[CLG_MAX_PATH];
    succeed_or_exit(clg_make_database_folder(folder));
    struct outcome *outcomes = calloc(command.workload.count, sizeof *outcomes);
    if (!outcomes) {
        complain("out of memory");
        return EXIT_FAILURE;
    }

    printf("Tuning %zu problem%s on %s, for up to %g seconds\n", command.workload.count,
           command.workload.count == 1 ? "" : "s", command.context->device.name, seconds);
    fflush(stdout);
    bool passed = tune_all(&command, outcomes, start + seconds);
    builders_stop();
    print_table(&command, outcomes);
    free(outcomes);
    command_close(&command);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
