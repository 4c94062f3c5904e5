/* The unknowns are the logarithms of the costs over their defaults, so a cost that no timing bears
 * on keeps its default. A residual is the logarithm of an estimate over its timing. */
#include "fit.h"

#include "least_squares.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 4, STEPS = 4, FEWEST_TIMINGS = 100 };
#define RIDGE 0.03
#define OUTLIER 0.15 /* beyond which a residual counts less than by its square */
/* A lookup compares the kernels of one problem, so so much of their common error does not count. */
#define FORGIVEN_SHARE 0.6

struct unknown {
    int row, index;
};

struct fit {
    struct timings *timings;
    struct query *queries;    /* for each job */
    double *errors, *changed; /* for each timing */
    double *weights;
    struct fitted_costs defaults;
    struct unknown unknowns[CLG_COST_TABLES * CLG_MAX_COSTS];
    int unknown_count;
};

/* NAN if the kernel no longer serves the problem. */
static double error_of(const struct fit *fit, const struct timing *timing)
{
    struct schedule schedule;
    if (clg_estimate(&schedule, &fit->queries[timing->job], &timing->choice))
        return NAN;
    return log(schedule.microseconds / timing->microseconds);
}

/* The number of the first timing of a later job. */
static size_t end_of_job(const struct timings *timings, size_t first)
{
    size_t end = first;
    while (end < timings->count && timings->all[end].job == timings->all[first].job)
        end++;
    return end;
}

static void set_costs(struct fit *fit, const double *x)
{
    const double limit = log(CLG_COST_RANGE / 2.0);
    for (int i = 0; i < fit->unknown_count; i++) {
        const struct unknown at = fit->unknowns[i];
        fit->timings->device.costs.values[at.row][at.index] =
            fit->defaults.values[at.row][at.index] * (float)exp(fmin(fmax(x[i], -limit), limit));
    }
}

static void find_residuals(double *residuals, const double *x, int changed, void *context)
{
    struct fit *fit = context;
    const struct timings *timings = fit->timings;
    const int row = changed < 0 ? 0 : fit->unknowns[changed].row;
    const struct cost_table *table = clg_cost_table(row);
    double *errors = changed < 0 ? fit->errors : fit->changed;
    set_costs(fit, x);
    for (size_t i = 0; i < timings->count; i++) {
        const struct timing *timing = &timings->all[i];
        bool depends = fit->weights[i] > 0 && (!row || timing->choice.solver->costs == table);
        errors[i] = depends ? error_of(fit, timing) : fit->errors[i];
    }
    for (size_t first = 0, end; first < timings->count; first = end) {
        double sum = 0, weight = 1e-9;
        end = end_of_job(timings, first);
        for (size_t i = first; i < end; i++) {
            sum += fit->weights[i] * errors[i];
            weight += fit->weights[i];
        }
        for (size_t i = first; i < end; i++) {
            double error = errors[i] - FORGIVEN_SHARE * sum / weight;
            residuals[i] = fit->weights[i] * error / sqrt(hypot(1, error / OUTLIER));
        }
    }
}

/* A kernel counts the less, the further it is from being its problem's best, both by its time and
 * by its estimate. Those of families without costs do not count. */
static void weigh(struct fit *fit)
{
    const struct timings *timings = fit->timings;
    for (size_t first = 0, end; first < timings->count; first = end) {
        double best = INFINITY, least = INFINITY, *estimates = fit->changed;
        end = end_of_job(timings, first);
        for (size_t i = first; i < end; i++) {
            estimates[i] = exp(error_of(fit, &timings->all[i])) * timings->all[i].microseconds;
            best = fmin(best, timings->all[i].microseconds);
            least = fmin(least, estimates[i]);
        }
        for (size_t i = first; i < end; i++) {
            double nearness = fmax(best / timings->all[i].microseconds, least / estimates[i]);
            bool counts = timings->all[i].choice.solver->costs && !isnan(estimates[i]);
            fit->weights[i] = counts ? nearness * nearness : 0;
        }
    }
}

static void print_errors(const struct fit *fit)
{
    const struct timings *timings = fit->timings;
    for (const struct solver *const *solver = clg_solvers; *solver; solver++) {
        int count = 0;
        for (const struct timing *each = timings->all; each < timings->all + timings->count;
             each++) {
            double error = each->choice.solver == *solver ? error_of(fit, each) : NAN;
            if (!isnan(error))
                fit->changed[count++] = fabs(error);
        }
        if (count)
            printf("  %-12s %6d timings, half of them within %.0f%%\n", (*solver)->name, count,
                   100 * expm1(median(fit->changed, count)));
    }
}

/* How fast the kernel with the lowest estimate is, beside the fastest that was timed. */
static void print_choices(const struct fit *fit, const char *title)
{
    const struct timings *timings = fit->timings;
    double logarithms = 0, lowest = 1, problems = 0;
    for (size_t first = 0, end; first < timings->count; first = end, problems++) {
        double best = INFINITY, least = INFINITY, chosen = timings->all[first].microseconds;
        end = end_of_job(timings, first);
        for (const struct timing *each = timings->all + first; each < timings->all + end; each++) {
            char kernel[CLGEMM_MAX_TEXT];
            double estimate = exp(error_of(fit, each)) * each->microseconds;
            clg_choice_print(&each->choice, kernel);
            clg_log("%s: %.2f us (estimated %.2f): %s", fit->queries[each->job].problem,
                    each->microseconds, estimate, kernel);
            best = fmin(best, each->microseconds);
            chosen = estimate < least ? each->microseconds : chosen;
            least = fmin(least, estimate);
        }
        logarithms += log(best / chosen);
        lowest = fmin(lowest, best / chosen);
    }
    printf(
        "%s, the lowest estimate has %.3f of the best speed on %.0f problems, and at least %.2f\n",
        title, exp(logarithms / problems), problems, lowest);
}

static clgemm_status put_costs(json_t *root, void *argument)
{
    const struct device *device = argument;
    return json_object_set_new(root, "device", clg_device_identity(device)) ||
                   json_object_set_new(root, "costs", clg_costs_json(&device->costs))
               ? clg_out_of_memory()
               : CLGEMM_SUCCESS;
}

/* The first table is shared, and one family must not bend it for the others. */
static int first_row_to_fit(const struct timings *timings)
{
    for (size_t i = 1; i < timings->count; i++)
        if (timings->all[i].choice.solver != timings->all[0].choice.solver)
            return 0;
    return 1;
}

static clgemm_status fit_and_store(struct fit *fit)
{
    struct timings *timings = fit->timings;
    struct device *device = &timings->device;
    double x[COUNT_OF(fit->unknowns)] = {0};
    const struct cost_table *table;
    clg_set_default_costs(&fit->defaults);
    if (clg_gpu_core(device))
        fit->defaults = *clg_costs_of_core(clg_gpu_core(device));
    device->costs = fit->defaults;
    for (int row = first_row_to_fit(timings); (table = clg_cost_table(row)); row++)
        for (int i = 0; i < table->count; i++)
            fit->unknowns[fit->unknown_count++] = (struct unknown){row, i};
    for (size_t job = 0; job < timings->workload.count; job++) {
        fit->queries[job].problem = timings->workload.jobs[job].text;
        clg_query_ask(&fit->queries[job], device, &timings->workload.jobs[job].problem);
    }
    print_choices(fit, "With the default costs");
    flush_or_exit();
    const struct least_squares problem = {fit->unknown_count, timings->count, RIDGE, find_residuals,
                                          fit};
    for (int round = 0; round < ROUNDS; round++) {
        weigh(fit);
        CLG_TRY(least_squares_solve(x, &problem, STEPS));
        set_costs(fit, x);
    }
    print_choices(fit, "With the fitted costs");
    print_errors(fit);
    CLG_TRY(store_edit(device, put_costs, device));
    char path[CLG_MAX_PATH];
    clg_database_path(path, device);
    printf("The costs are in %s\n", path);
    return CLGEMM_SUCCESS;
}

clgemm_status fit_costs(struct timings *timings)
{
    if (timings->count < FEWEST_TIMINGS)
        return clg_fail(CLGEMM_INVALID,
                        "%zu timings are too few to fit; it takes %d, so measure for longer",
                        timings->count, FEWEST_TIMINGS);
    double *numbers = calloc(3 * timings->count, sizeof *numbers);
    struct fit fit = {.timings = timings,
                      .queries = calloc(timings->workload.count, sizeof *fit.queries)};
    clgemm_status status = numbers && fit.queries ? CLGEMM_SUCCESS : clg_out_of_memory();
    if (!status) {
        fit.errors = numbers;
        fit.changed = numbers + timings->count;
        fit.weights = numbers + 2 * timings->count;
        status = fit_and_store(&fit);
    }
    free(numbers);
    free(fit.queries);
    return status;
}
