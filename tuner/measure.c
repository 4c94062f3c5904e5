#include "measure.h"

#include "runner.h"
#include "shapes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { PROBLEMS_AT_ONCE = 12, KERNELS_OF_A_PROBLEM = 40, MOST_DRAWN_KERNELS = 1024 };
enum { WAYS_OF_A_PRESET = 4, ATTEMPTS = 50, MOST_PROBLEMS = 5000, DEFAULT_SECONDS = 300 };

/* A kernel's estimate counts as up to so many times itself, by chance. So the sample is mostly of
 * those that compete, and also shows which the estimate wrongs. */
#define LUCK 2.2
#define NEW_PROGRAM_PENALTY 1.3 /* since compiling takes most of the time */

struct sample {
    struct query query;
    int count;
    struct drawn {
        struct choice choice;
        double estimate, rank;
    } kernels[MOST_DRAWN_KERNELS];
};

struct survey {
    struct runner runner;
    struct builders builders;
    struct databases databases;
    struct sample samples[PROBLEMS_AT_ONCE];
    struct timings *timings;
    const char *path;
    uint64_t random;
    double end;
};

static int one_of(uint64_t *random, int count)
{
    return (int)(next_random(random) % (uint64_t)count);
}

static bool must_stop(const struct survey *survey)
{
    return interruption() || seconds_now() >= survey->end;
}

static void add_kernel(struct sample *sample, struct choice choice, uint64_t *random)
{
    double estimate = clg_fit(&choice, &sample->query);
    for (int i = 0; i < sample->count; i++)
        if (clg_choice_equal(&sample->kernels[i].choice, &choice))
            return;
    double luck = pow(LUCK, one_of(random, 1024) / 1024.0);
    if (isfinite(estimate) && sample->count < MOST_DRAWN_KERNELS)
        sample->kernels[sample->count++] = (struct drawn){choice, estimate, estimate * luck};
}

/* Fixes one of the swept parameters next to its best value, so that the others adapt to that. */
static void add_other_way(struct sample *sample, struct choice best, uint64_t *random)
{
    const struct choice forced = sample->query.filter;
    const struct parameter *parameters = best.solver->parameters;
    int which = one_of(random, 2)   ? SPLIT_K
                : one_of(random, 2) ? FUSED
                                    : one_of(random, FIRST_OWN_PARAMETER);
    if (parameters[which].role != SWEPT)
        return;
    int place = 0, count = parameters[which].count;
    while (parameters[which].values[place] != best.values[which])
        place++;
    int move = 1 + one_of(random, 3);
    place = count == 2 ? !place
                       : (int)min64(llabs(place + (one_of(random, 2) ? move : -move)), count - 1);
    if (!forced.solver)
        clg_choice_start(&sample->query.filter, best.solver->name);
    if (sample->query.filter.values[which] == ANY_VALUE)
        sample->query.filter.values[which] = parameters[which].values[place];
    add_kernel(sample, best, random);
    sample->query.filter = forced;
}

static int by_rank(const void *left, const void *right)
{
    double a = ((const struct drawn *)left)->rank, b = ((const struct drawn *)right)->rank;
    return (a > b) - (a < b);
}

/* Each family's favourite comes forward, since its whole estimate may be off. */
static void adjust_ranks(struct sample *sample, struct builders *builders)
{
    struct drawn *end = sample->kernels + sample->count;
    for (struct drawn *each = sample->kernels; each < end; each++) {
        bool is_favourite = true;
        for (const struct drawn *other = sample->kernels; other < end; other++)
            is_favourite &=
                other->choice.solver != each->choice.solver || other->estimate >= each->estimate;
        if (is_favourite)
            each->rank = fmin(each->rank, each->estimate / sqrt(LUCK));
        else if (builders_readiness(builders, &sample->query, &each->choice) != READY)
            each->rank *= NEW_PROGRAM_PENALTY;
    }
}

static void draw_kernels(struct sample *sample, struct survey *survey, const struct job *job)
{
    struct choice present;
    struct schedule schedule;
    sample->count = 0;
    sample->query = (struct query){
        .databases = &survey->databases, .problem = job->text, .filter = survey->runner.forced};
    clg_query_ask(&sample->query, &survey->runner.device, &job->problem);
    if (clg_lookup(&present, &sample->query) && !clg_estimate(&schedule, &sample->query, &present))
        sample->kernels[sample->count++] = (struct drawn){present, schedule.microseconds, 0};
    for (const struct solver *const *solver = clg_solvers; *solver; solver++)
        for (int i = 0; i < (*solver)->preset_count; i++) {
            struct choice choice = clg_choice_preset(*solver, i);
            if (isinf(clg_fit(&choice, &sample->query)))
                continue;
            add_kernel(sample, choice, &survey->random);
            for (int way = 1; way < WAYS_OF_A_PRESET; way++)
                add_other_way(sample, choice, &survey->random);
        }
    adjust_ranks(sample, &survey->builders);
    qsort(sample->kernels, (size_t)sample->count, sizeof *sample->kernels, by_rank);
    sample->count = (int)min64(sample->count, KERNELS_OF_A_PROBLEM);
    while (sample->count > 1 &&
           sample->kernels[sample->count - 1].rank > LUCK * LUCK * sample->kernels[0].estimate)
        sample->count--;
}

static void compile(struct survey *survey, int samples)
{
    struct builders *builders = &survey->builders;
    for (const struct sample *sample = survey->samples; sample < survey->samples + samples;
         sample++)
        for (int i = 0; i < sample->count; i++)
            while (!must_stop(survey) &&
                   builders_readiness(builders, &sample->query, &sample->kernels[i].choice) ==
                       NOT_ORDERED)
                if (builders_idle(builders))
                    builders_order(builders, &sample->query, &sample->kernels[i].choice);
                else
                    builders_work(builders, survey->end - seconds_now());
    while (!must_stop(survey) && builders_idle(builders) < builders->count)
        builders_work(builders, survey->end - seconds_now());
}

/* The first launch with each set of buffers may prepare for it. */
static clgemm_status time_kernel(double *microseconds, struct survey *survey,
                                 const struct sample *sample, const struct drawn *kernel)
{
    struct runner *runner = &survey->runner;
    double first, second;
    if (builders_readiness(&survey->builders, &sample->query, &kernel->choice) == FAILED)
        return CLGEMM_BUILD_FAILED;
    CLG_TRY(
        runner_time(&first, runner, &kernel->choice, runner->sets, 10 * kernel->estimate + 1e4));
    int launches = launches_in(burst_seconds(&runner->device) / 3, first);
    CLG_TRY(runner_time(&second, runner, &kernel->choice, launches + 1, first));
    CLG_TRY(runner_time(&first, runner, &kernel->choice, launches + 1, second));
    *microseconds = fmin(first, second);
    return CLGEMM_SUCCESS;
}

static clgemm_status time_sample(struct survey *survey, const struct sample *sample, size_t job)
{
    const char *problem = sample->query.problem;
    if (runner_load(&survey->runner, sample->query.task.problem)) {
        if (!interruption())
            complain("%s: %s", problem, clgemm_error_message());
        return CLGEMM_SUCCESS;
    }
    for (int i = 0; i < sample->count && !must_stop(survey); i++) {
        struct timing timing = {job, sample->kernels[i].choice, 0};
        char kernel[CLGEMM_MAX_TEXT];
        clg_choice_print(&timing.choice, kernel);
        if (!time_kernel(&timing.microseconds, survey, sample, &sample->kernels[i]))
            CLG_TRY(timings_add(survey->timings, timing));
        else if (!interruption())
            complain("%s: leaving out %s: %s", problem, kernel, clgemm_error_message());
    }
    return CLGEMM_SUCCESS;
}

/* One of the kind that takes neither long nor mostly the time of its launch, if there is one. */
static clgemm_status add_drawn_problem(struct survey *survey, int number)
{
    const struct device *device = &survey->runner.device;
    const double shortest = 6, longest = 600.0 * 132 / device->compute_units;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        char text[CLGEMM_MAX_TEXT];
        struct problem problem;
        struct query query = {.problem = text, .filter = survey->runner.forced};
        struct choice choice;
        struct schedule schedule;
        draw_shape(text, number, &survey->random);
        CLG_TRY(clg_problem_parse(&problem, text, CLGEMM_F32));
        clg_query_ask(&query, device, &problem);
        if (clg_lookup(&choice, &query) && !clg_estimate(&schedule, &query, &choice) &&
            schedule.microseconds > shortest && schedule.microseconds < longest)
            return workload_add_problem(&survey->timings->workload, &problem);
    }
    return CLGEMM_SUCCESS;
}

static clgemm_status measure(struct survey *survey, const struct workload *given)
{
    struct workload *workload = &survey->timings->workload;
    const size_t problems = given->count ? given->count : MOST_PROBLEMS;
    for (size_t number = 0; number < problems && !must_stop(survey);) {
        const size_t first = workload->count;
        for (; workload->count < first + PROBLEMS_AT_ONCE && number < problems; number++)
            CLG_TRY(given->count ? workload_add_problem(workload, &given->jobs[number].problem)
                                 : add_drawn_problem(survey, (int)number));
        for (size_t job = first; job < workload->count; job++)
            draw_kernels(&survey->samples[job - first], survey, &workload->jobs[job]);
        compile(survey, (int)(workload->count - first));
        for (size_t job = first; job < workload->count && !must_stop(survey); job++)
            CLG_TRY(time_sample(survey, &survey->samples[job - first], job));
        if (survey->path)
            CLG_TRY(timings_write(survey->timings, survey->path));
        printf("%zu timings of %zu problems, with %d programs\n", survey->timings->count,
               workload->count, survey->builders.variant_count);
        flush_or_exit();
    }
    return CLGEMM_SUCCESS;
}

clgemm_status measure_timings(struct timings *timings, const struct workload *given,
                              const struct settings *settings, const char *path)
{
    static struct survey survey;
    char folder[CLG_MAX_PATH];
    CLG_TRY(runner_open(&survey.runner, settings->timeout));
    if (survey.runner.device.is_cpu)
        return clg_fail(CLGEMM_UNSUPPORTED,
                        "%s is a CPU, and only the estimates for GPUs have costs to fit",
                        survey.runner.device.name);
    if (path && clg_file_exists(path))
        return clg_fail(CLGEMM_INVALID, "%s exists; name a new file for the timings", path);
    CLG_TRY(clg_make_database_folder(folder));
    CLG_TRY(runner_read_databases(&survey.databases, &survey.runner));
    timings->device = survey.runner.device;
    survey.timings = timings;
    survey.path = path;
    survey.random = settings->seed;
    survey.end = settings->start + (settings->seconds ? settings->seconds : DEFAULT_SECONDS);
    builders_start(&survey.builders, &survey.runner.device, settings->timeout);
    clgemm_status status = measure(&survey, given);
    builders_stop(&survey.builders);
    process_dismiss(&survey.runner.worker);
    return status;
}
