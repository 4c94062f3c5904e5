#include "tune.h"

#include "progress.h"
#include "tooling.h"

#include <math.h>
#include <stdlib.h>

enum { SECONDS_PER_PROBLEM = 20, DEFAULT_WORKLOAD_SECONDS = 300 };
#define OVERTIME 0.05             /* of the budget, after which a step is cut short */
#define LONGEST_BY_DEFAULT 0.15e6 /* microseconds of one launch, by the estimate */
#define AS_GOOD_A_SEARCH 0.9      /* of the seconds that a problem would get now */

static bool suits(const struct tuner *tuner, const struct job *job)
{
    struct query query = {.device = &tuner->runner.device, .problem = job->text};
    struct choice choice;
    clg_query_ask(&query, &job->problem);
    return clg_lookup(&choice, &(struct databases){0}, &query) &&
           clg_fit(&choice, &query) < LONGEST_BY_DEFAULT;
}

/* Expressions are not tuned, so two problems may become one. */
static clgemm_status select_jobs(struct workload *workload, const struct tuner *tuner,
                                 const struct settings *settings)
{
    struct workload plain = {0};
    for (struct job *job = workload->jobs; job < workload->jobs + workload->count; job++) {
        struct contraction contraction;
        clg_drop_expressions(&job->problem);
        clg_lower(&contraction, &job->problem);
        if (is_empty(&contraction))
            complain("%s: the output is empty, so there is nothing to tune", job->text);
        else
            CLG_TRY(workload_add_problem(&plain, &job->problem));
    }
    workload->count = 0;
    for (size_t i = 0; i < plain.count; i++)
        if ((int64_t)i % settings->shards == settings->shard &&
            (!settings->is_default_workload || suits(tuner, &plain.jobs[i])))
            workload->jobs[workload->count++] = plain.jobs[i];
    workload_free(&plain);
    return CLGEMM_SUCCESS;
}

static bool is_tuned(const struct tuner *tuner, const struct job *job, double seconds)
{
    const struct database *user = &tuner->databases.user;
    uint32_t hash = clg_text_hash(job->text);
    for (size_t i = 0; i < user->count; i++) {
        const struct entry *entry = &user->entries[i];
        struct choice allowed = entry->choice;
        if (user->keys[i].hash == hash && strcmp(entry->problem, job->text) == 0 &&
            !is_of_other_driver(entry, &tuner->runner.device) &&
            entry->seconds >= AS_GOOD_A_SEARCH * seconds &&
            clg_choice_restrict(&allowed, &tuner->runner.forced) &&
            clg_choice_equal(&allowed, &entry->choice))
            return true;
    }
    return false;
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

struct run {
    struct tuner *tuner;
    double share, end; /* the seconds for each problem; when the last should be done */
    json_t *results;
    bool failed;
};

/* Fails only if nothing can be saved. */
static clgemm_status tune(struct run *run, size_t number, struct job *job,
                          const struct problem *next, double deadline)
{
    struct tuner *tuner = run->tuner;
    struct outcome outcome;
    progress_follow(number, job->text, &outcome);
    clgemm_status status = search(&outcome, tuner, &job->problem, next, deadline),
                  saved = CLGEMM_SUCCESS;
    progress_follow(0, NULL, NULL);
    if (!status && !interruption()) {
        saved = store_result((struct result){
            &tuner->runner.device,
            {job->text, outcome.choice, outcome.after, run->share, 0},
            &tuner->databases.user,
            !tuner->runner.forced.family,
        });
        if (!saved)
            json_array_append_new(run->results, progress_result(number, job, &outcome));
        tuner_note_winner(tuner, &job->problem, &outcome.choice);
    } else if (!interruption() && seconds_now() < tuner->runner.end) {
        complain("%s: %s", job->text, clgemm_error_message());
        run->failed = true;
    }
    json_decref(outcome.trail);
    json_decref(outcome.failures);
    return saved;
}

/* Each problem gets an equal share of the time that is left. However small the budget, the first
 * gets a result, so every run makes progress. */
static clgemm_status tune_all(struct run *run, struct workload *workload,
                              const struct settings *settings)
{
    size_t left = 0, tuned = 0;
    for (size_t i = 0; i < workload->count; i++)
        left += settings->again || !is_tuned(run->tuner, &workload->jobs[i], run->share);
    size_t wanted = left;
    double seconds = settings->seconds ? settings->seconds : (double)left * run->share;
    run->end = settings->start + seconds;
    progress_begin(&run->tuner->runner.device, workload->count, settings->start, run->end,
                   settings->json);
    for (size_t i = 0; i < workload->count && !interruption(); i++) {
        double now = seconds_now();
        if (!settings->again && is_tuned(run->tuner, &workload->jobs[i], run->share)) {
            progress_skipped(i + 1, &workload->jobs[i]);
        } else if (left == wanted || now < run->end) {
            run->tuner->runner.end = left == wanted ? INFINITY : run->end + OVERTIME * seconds;
            const struct problem *next = left > 1 ? &workload->jobs[i + 1].problem : NULL;
            CLG_TRY(tune(run, i + 1, &workload->jobs[i], next,
                         now + (run->end - now) / (double)left--));
        }
    }
    tuned = json_array_size(run->results);
    if (interruption() || (tuned < wanted && seconds_now() >= run->end))
        complain("%s with %zu of %zu problems left; the same command goes on from there",
                 interruption() ? "interrupted" : "the budget is spent", wanted - tuned,
                 workload->count);
    return CLGEMM_SUCCESS;
}

/* It comes first, so that it counts against the budget, and a bad path costs no tuning. */
static clgemm_status begin_report(struct peaks *peaks, struct run *run, const char *path)
{
    struct runner *runner = &run->tuner->runner;
    struct reply reply;
    CLG_TRY(write_report(path, &runner->device, peaks, run->results));
    if (process_ask(&runner->worker, &(struct request){.kind = MEASURE_PEAKS}, &reply, 60))
        complain("the report will have no roofs: %s", clgemm_error_message());
    else
        *peaks = reply.peaks;
    return CLGEMM_SUCCESS;
}

static clgemm_status run_all(struct run *run, struct workload *workload, struct settings settings)
{
    struct peaks peaks = {0};
    CLG_TRY(open_tuner(run->tuner, &settings));
    CLG_TRY(select_jobs(workload, run->tuner, &settings));
    if (!settings.seconds && settings.is_default_workload)
        settings.seconds = DEFAULT_WORKLOAD_SECONDS;
    run->share = settings.seconds ? settings.seconds / (double)max64((int64_t)workload->count, 1)
                                  : SECONDS_PER_PROBLEM;
    if (settings.report)
        CLG_TRY(begin_report(&peaks, run, settings.report));
    CLG_TRY(tune_all(run, workload, &settings));
    progress_end(run->results);
    return settings.report
               ? write_report(settings.report, &run->tuner->runner.device, &peaks, run->results)
               : CLGEMM_SUCCESS;
}

int tune_workload(struct workload *workload, const struct settings *settings)
{
    static struct tuner tuner;
    struct run run = {.tuner = &tuner, .results = json_array()};
    clgemm_status status = run_all(&run, workload, *settings);
    builders_stop(&tuner.builders);
    process_dismiss(&tuner.runner.worker);
    json_decref(run.results);
    if (interruption())
        return 128 + interruption();
    succeed_or_exit(status);
    return run.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
