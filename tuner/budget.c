#include "budget.h"

#include "result.h"

#include <math.h>
#include <stdlib.h>

enum { SECONDS_PER_PROBLEM = 20, DEFAULT_WORKLOAD_SECONDS = 300 };
#define LEAST_SECONDS 2.0    /* for a search: a kernel takes one or two to compile */
#define AS_GOOD_A_SEARCH 0.9 /* of the seconds that a problem would get now */
#define FLOP_PER_BYTE 16     /* about where the rooflines of CPUs and GPUs bend */

static bool is_allowed(const struct choice *choice, const struct choice *filter)
{
    struct choice restricted = *choice;
    return clg_choice_restrict(&restricted, filter) && clg_choice_equal(&restricted, choice);
}

static void mark_tuned(struct budget *budget, const struct workload *workload,
                       const struct tuner *tuner, const struct settings *settings)
{
    const struct database *user = &tuner->databases.user;
    for (const struct entry *entry = user->entries; entry < user->entries + user->count; entry++) {
        const struct job *job = workload_find(workload, entry->problem);
        if (!job || (job - workload->jobs) % settings->shards != settings->shard)
            continue;
        struct assignment *task = &budget->tasks[(job - workload->jobs) / settings->shards];
        if (!task->is_tuned && !is_of_other_driver(entry, &tuner->runner.device) &&
            entry->seconds >= AS_GOOD_A_SEARCH * budget->share &&
            is_allowed(&entry->choice, &tuner->runner.forced)) {
            task->is_tuned = true;
            budget->untuned--;
        }
    }
}

static int costliest_first(const void *left, const void *right)
{
    const struct assignment *a = left, *b = right;
    return a->cost != b->cost ? (a->cost < b->cost) - (a->cost > b->cost)
                              : (a->job > b->job) - (a->job < b->job);
}

clgemm_status budget_divide(struct budget *budget, const struct workload *workload,
                            const struct tuner *tuner, const struct settings *settings)
{
    *budget = (struct budget){.tasks = calloc(workload->count + 1, sizeof *budget->tasks)};
    if (!budget->tasks)
        return clg_out_of_memory();
    for (size_t i = (size_t)settings->shard; i < workload->count; i += (size_t)settings->shards) {
        const struct work work = work_of(&workload->jobs[i].problem);
        budget->tasks[budget->count++] = (struct assignment){
            &workload->jobs[i], fmax(work.flop, FLOP_PER_BYTE * work.bytes), false};
    }
    double seconds = settings->seconds;
    if (!seconds && settings->is_default_workload)
        seconds = DEFAULT_WORKLOAD_SECONDS;
    budget->share =
        seconds ? fmax(seconds / fmax((double)budget->count, 1), fmin(seconds, LEAST_SECONDS))
                : SECONDS_PER_PROBLEM;
    budget->untuned = budget->count;
    if (!settings->again)
        mark_tuned(budget, workload, tuner, settings);
    budget->end = settings->start + (seconds ? seconds : (double)budget->untuned * budget->share);
    /* The time may then run out before the problems do. */
    if (budget->share < SECONDS_PER_PROBLEM)
        qsort(budget->tasks, budget->count, sizeof *budget->tasks, costliest_first);
    return CLGEMM_SUCCESS;
}

double budget_deadline(const struct budget *budget, size_t left)
{
    double now = seconds_now();
    return fmin(budget->end, now + fmax((budget->end - now) / (double)left, LEAST_SECONDS));
}

/* Starting up and overruns take a little from every share, which is no reason to search again. */
double budget_credit(const struct budget *budget, double seconds)
{
    return seconds < budget->share / 2 ? seconds : budget->share;
}
