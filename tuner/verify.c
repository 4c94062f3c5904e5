/* clgemm-tune --verify: the user's entries, on the driver as it is now. */
#include "maintenance.h"
#include "runner.h"
#include "tooling.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static bool is_same_entry(const struct entry *entry, const void *argument)
{
    const struct entry *other = argument;
    return entry && strcmp(entry->problem, other->problem) == 0 &&
           clg_choice_equal(&entry->choice, &other->choice);
}

enum verdict { PASSED, FAILED_TO_RUN, REJECTED, VERDICTS };

/* Whether a launch failed through its kernel, and not for want of time, memory or disk. */
static bool is_kernels_fault(const struct runner *runner, clgemm_status status)
{
    static const cl_int refusals[] = {CL_OUT_OF_RESOURCES, CL_INVALID_WORK_GROUP_SIZE};
    bool found = status == CLGEMM_INVALID || runner->worker.has_faulted;
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        found |= strstr(clgemm_error_message(), clg_opencl_error_name(refusals[i])) != NULL;
    return found;
}

/* A build that fails is no verdict: a full disk looks the same, and programs pass over a kernel
 * that does not build. */
static enum verdict judge(struct runner *runner, const struct problem *problem, struct entry *entry)
{
    struct query query = {.problem = entry->problem, .filter = entry->choice};
    struct choice fitted = entry->choice;
    clg_query_ask(&query, &runner->device, problem);
    if (isinf(clg_fit(&fitted, &query))) {
        clg_set_message("the device cannot run it: %s",
                        clg_refusal_of(entry->choice.solver, &query));
        return REJECTED;
    }
    if (runner_load(runner, problem) || runner_plan(runner, &entry->choice))
        return FAILED_TO_RUN;
    clgemm_status status = runner_verify(runner, &entry->choice);
    if (status)
        return is_kernels_fault(runner, status) ? REJECTED : FAILED_TO_RUN;
    return runner_measure(&entry->microseconds, runner, &entry->choice, INFINITY,
                          entry->microseconds)
               ? FAILED_TO_RUN
               : PASSED;
}

static clgemm_status verify_entry(size_t counts[VERDICTS], struct runner *runner,
                                  struct entry entry)
{
    struct problem problem;
    double before = entry.microseconds;
    CLG_TRY(clg_problem_parse(&problem, entry.problem, CLGEMM_F32));
    enum verdict verdict = judge(runner, &problem, &entry);
    if (interruption())
        return CLGEMM_SUCCESS;
    counts[verdict]++;
    if (verdict == PASSED) {
        printf("ok      %10.1f us, was %10.1f  %s\n", entry.microseconds, before, entry.problem);
        return store_result((struct result){&runner->device, entry, &(struct database){0}, false});
    }
    size_t removed;
    printf("%-7s %s: %s\n", verdict == REJECTED ? "REMOVED" : "not run", entry.problem,
           clgemm_error_message());
    return verdict == REJECTED ? store_remove(&removed, &runner->device, is_same_entry, &entry)
                               : CLGEMM_SUCCESS;
}

int verify_database(double timeout)
{
    static struct runner runner;
    struct database database = {0};
    succeed_or_exit(runner_open(&runner, timeout));
    succeed_or_exit(clg_database_load_all(&database, &runner.device));
    printf("Verifying %zu entries on %s, driver %s\n", database.count, runner.device.name,
           runner.device.driver);
    size_t counts[VERDICTS] = {0};
    for (size_t i = 0; i < database.count && !interruption(); i++) {
        fflush(stdout);
        succeed_or_exit(verify_entry(counts, &runner, database.entries[i]));
    }
    if (counts[REJECTED])
        complain("%zu entries failed; tune their problems again", counts[REJECTED]);
    if (counts[FAILED_TO_RUN])
        complain(
            "%zu entries were not run, and stay as they were; remove the cause and verify again",
            counts[FAILED_TO_RUN]);
    bool failed = counts[PASSED] < database.count;
    if (database.outdated)
        complain("%zu entries are for older kernels and need tuning again; --list shows them",
                 database.outdated);
    process_kill(&runner.worker);
    clg_database_free(&database);
    return interruption() ? 128 + interruption() : failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
