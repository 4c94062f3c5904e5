/* clgemm-tune --verify: the user's entries, on the driver as it is now. */
#include "runner.h"
#include "tooling.h"
#include "upkeep.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static bool is_same_entry(const struct entry *entry, const void *argument)
{
    const struct entry *other = argument;
    return entry && strcmp(entry->problem, other->problem) == 0 &&
           clg_choice_equal(&entry->choice, &other->choice);
}

/* An entry stays if its problem cannot be set up just now, as when memory is short. */
static clgemm_status verify_entry(bool *passed, struct runner *runner, struct entry entry)
{
    struct problem problem;
    double before = entry.microseconds;
    CLG_TRY(clg_problem_parse(&problem, entry.problem, CLGEMM_F32));
    bool loaded = !runner_load(runner, &problem);
    *passed = loaded && !runner_verify(runner, &entry.choice) &&
              !runner_measure(&entry.microseconds, runner, &entry.choice, INFINITY, before);
    if (interruption())
        return CLGEMM_SUCCESS;
    if (*passed) {
        printf("ok      %10.1f us, was %10.1f  %s\n", entry.microseconds, before, entry.problem);
        return store_result((struct result){&runner->device, entry, &(struct database){0}, false});
    }
    size_t removed;
    printf("%-7s %s: %s\n", loaded ? "REMOVED" : "not run", entry.problem, clgemm_error_message());
    return loaded ? store_remove(&removed, &runner->device, is_same_entry, &entry) : CLGEMM_SUCCESS;
}

int verify_database(double timeout)
{
    static struct runner runner;
    struct database database = {0};
    succeed_or_exit(runner_open(&runner, timeout));
    succeed_or_exit(clg_database_load(&database, &runner.device));
    printf("Verifying %zu entries on %s, driver %s\n", database.count, runner.device.name,
           runner.device.driver);
    size_t failed = 0;
    for (size_t i = 0; i < database.count && !interruption(); i++) {
        bool passed = false;
        fflush(stdout);
        succeed_or_exit(verify_entry(&passed, &runner, database.entries[i]));
        failed += !passed && !interruption();
    }
    if (failed)
        complain("%zu entries failed; tune their problems again", failed);
    if (database.outdated)
        complain("%zu entries are for older kernels and need tuning again; --list shows them",
                 database.outdated);
    process_kill(&runner.worker);
    clg_database_free(&database);
    return interruption() ? 128 + interruption() : failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
