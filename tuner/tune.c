#include "tune.h"

#include "budget.h"
#include "progress.h"
#include "report.h"
#include "result.h"

#include <math.h>
#include <stdlib.h>

#define OVERTIME 0.05             /* of the budget, after which a step is cut short */
#define LONGEST_BY_DEFAULT 0.15e6 /* microseconds of one launch, by the estimate */

struct run {
    const struct settings *settings;
    struct tuner tuner;
    struct workload workload; /* what there is to tune, in all shards */
    struct budget budget;
    struct peaks peaks;
    struct report report;
    json_t *results;
    bool failed;
};

static bool suits(const struct tuner *tuner, const struct job *job)
{
    struct query query = {.problem = job->text};
    struct choice choice;
    clg_query_ask(&query, &tuner->runner.device, &job->problem);
    return clg_lookup(&choice, &query) && clg_fit(&choice, &query) < LONGEST_BY_DEFAULT;
}

static const char *add_child(struct schedule *schedule, const struct problem *problem)
{
    return workload_add_problem((struct workload *)schedule->planner, problem) ? "it is full"
                                                                               : NULL;
}

/* Most of the time of trsm goes into products that are looked up as problems of their own. */
static void add_products_of_solve(struct run *run, const struct job *job)
{
    struct query query = {.problem = job->text};
    struct schedule schedule = {&run->tuner.runner.device, .solve_child = add_child,
                                .planner = &run->workload};
    struct choice choice;
    clg_query_ask(&query, schedule.device, &job->problem);
    if (clg_lookup(&choice, &query))
        clg_solve(&schedule, &query.task, &choice);
}

static clgemm_status select_jobs(struct run *run, const struct workload *given)
{
    for (const struct job *job = given->jobs; job < given->jobs + given->count; job++) {
        struct contraction contraction;
        clg_lower(&contraction, &job->problem);
        if (is_empty(&contraction))
            complain("%s: the output is empty, so there is nothing to tune", job->text);
        else if (!run->settings->is_default_workload || suits(&run->tuner, job))
            CLG_TRY(workload_add_problem(&run->workload, &job->problem));
        if (contraction.is_solve && !is_empty(&contraction))
            add_products_of_solve(run, job);
    }
    return CLGEMM_SUCCESS;
}

static clgemm_status open_tuner(struct tuner *tuner, const struct settings *settings)
{
    const struct device *device = &tuner->runner.device;
    struct databases *databases = &tuner->databases;
    char folder[CLG_MAX_PATH];
    CLG_TRY(runner_open(&tuner->runner, settings->timeout));
    CLG_TRY(clg_make_database_folder(folder));
    CLG_TRY(runner_read_databases(databases, &tuner->runner));
    builders_start(&tuner->builders, device, settings->timeout);
    tuner->runner.builders = &tuner->builders;
    tuner->seed = settings->seed;
    tuner->is_random = settings->is_random;
    for (size_t i = 0; i < databases->user.count && i < MOST_WINNERS; i++) {
        struct problem problem;
        CLG_TRY(clg_problem_parse(&problem, databases->user.entries[i].problem, CLGEMM_F32));
        tuner_note_winner(tuner, &problem, &databases->user.entries[i].choice);
    }
    return CLGEMM_SUCCESS;
}

static clgemm_status save(struct run *run, size_t number, struct job *job,
                          const struct outcome *outcome, double seconds)
{
    struct tuner *tuner = &run->tuner;
    CLG_TRY(store_result((struct result){
        &tuner->runner.device,
        {job->text, outcome->choice, outcome->after, seconds, 0},
        &tuner->databases.user,
        !tuner->runner.forced.solver,
    }));
    tuner_note_winner(tuner, &job->problem, &outcome->choice);
    json_t *result = result_new(job, &tuner->runner.device, &run->peaks);
    result_set_outcome(result, outcome);
    if (json_array_append_new(run->results, result))
        return clg_out_of_memory();
    progress_result(number, result);
    return run->report.path ? report_add(&run->report, result) : CLGEMM_SUCCESS;
}

/* Fails only if nothing can be saved. */
static clgemm_status tune(struct run *run, const struct assignment *task, size_t left)
{
    const struct budget *budget = &run->budget;
    const struct assignment *next = task + 1;
    while (left > 1 && next->is_tuned)
        next++;
    size_t number = (size_t)(task - budget->tasks) + 1;
    double start = seconds_now(), deadline = budget_deadline(budget, left);
    struct outcome outcome;
    progress_follow(number, task->job->text, &outcome);
    clgemm_status status = search(&outcome, &run->tuner, &task->job->problem,
                                  left > 1 ? &next->job->problem : NULL, deadline);
    clgemm_status saved = CLGEMM_SUCCESS;
    progress_follow(0, NULL, NULL);
    if (!status && !interruption()) {
        /* The first would get no more in a rerun, which must go on to the others. */
        bool is_complete = outcome.is_exhaustive || left == budget->untuned;
        double had = is_complete ? budget->share : fmax(deadline, seconds_now()) - start;
        saved = save(run, number, task->job, &outcome, budget_credit(budget, had));
    } else if (!interruption() && seconds_now() < run->tuner.runner.end) {
        complain("%s: %s", task->job->text, clgemm_error_message());
        run->failed = true;
    }
    json_decref(outcome.trail);
    json_decref(outcome.failures);
    return saved;
}

/* However small the budget, the first problem gets its search, so every run makes progress. */
static clgemm_status tune_all(struct run *run)
{
    const struct budget *budget = &run->budget;
    double start = run->settings->start;
    size_t left = budget->untuned;
    progress_begin(&run->tuner.runner.device, budget->count, start, budget->end,
                   run->settings->json);
    for (size_t i = 0; i < budget->count && !interruption(); i++) {
        bool is_first = left == budget->untuned;
        if (budget->tasks[i].is_tuned) {
            progress_skipped(i + 1, budget->tasks[i].job);
        } else if (is_first || seconds_now() < budget->end) {
            run->tuner.runner.end =
                is_first ? INFINITY : budget->end + OVERTIME * (budget->end - start);
            CLG_TRY(tune(run, &budget->tasks[i], left--));
        }
    }
    left = budget->untuned - json_array_size(run->results);
    if (interruption() || (left && seconds_now() >= budget->end))
        complain("%s with %zu of %zu problems left; the same command goes on from there",
                 interruption() ? "interrupted" : "the budget is spent", left, budget->count);
    progress_end(run->results, &run->peaks, left);
    return CLGEMM_SUCCESS;
}

/* It comes first, so that it counts against the budget, and a bad path costs no tuning. */
static clgemm_status begin_report(struct run *run)
{
    struct reply reply;
    if (!process_ask(&run->tuner.runner.worker, &(struct request){.kind = MEASURE_PEAKS}, &reply,
                     60))
        run->peaks = reply.peaks;
    else if (interruption())
        return CLGEMM_SUCCESS; /* an earlier page keeps its roofs */
    else
        complain("the report will have no roofs: %s", clgemm_error_message());
    return report_begin(&run->report, &run->workload, &run->tuner, &run->peaks);
}

static clgemm_status run_all(struct run *run, const struct workload *workload)
{
    const struct settings *settings = run->settings;
    if (settings->report)
        CLG_TRY(report_open(&run->report, settings->report));
    CLG_TRY(open_tuner(&run->tuner, settings));
    CLG_TRY(select_jobs(run, workload));
    CLG_TRY(budget_divide(&run->budget, &run->workload, &run->tuner, settings));
    if (settings->report)
        CLG_TRY(begin_report(run));
    return tune_all(run);
}

int tune_workload(const struct workload *workload, const struct settings *settings)
{
    static struct run run;
    run.settings = settings;
    run.results = json_array();
    clgemm_status status = run_all(&run, workload);
    builders_stop(&run.tuner.builders);
    process_dismiss(&run.tuner.runner.worker);
    report_close(&run.report);
    json_decref(run.results);
    free(run.budget.tasks);
    workload_free(&run.workload);
    if (interruption())
        return 128 + interruption();
    succeed_or_exit(status);
    return run.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
