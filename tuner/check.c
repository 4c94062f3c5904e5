/* clgemm-check: tests a device and its databases, and prints what a bug report needs. */
#include "runner.h"
#include "tooling.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define TIMEOUT_SECONDS 120.0
#define REPORT_SECONDS 280.0     /* for all of it, so that it stays within five minutes */
#define SPEEDS_SECONDS 120.0     /* of those, that are kept for the speeds */
#define LONGEST_MICROSECONDS 1e6 /* of a launch that is timed */
#define OUT_OF_REACH 4.0         /* times the best estimate: no lookup would choose such a family */

/* Ragged, so that every edge of a tile is met. */
static const char samples[] =
    "matmul m=131 n=293 k=237 bias=1 activation=relu\n"
    "matmul m=67 n=45 k=131 batch=3 trans_a=1 trans_b=1 type=f64\n"
    "matmul m=136 n=264 k=200 trans_b=1 type=bf16\n"
    "matmul m=131 n=72 k=264 type=f16 out_type=f32\n"
    "matmul m=67 n=45 k=131 type=u8 b_type=i8 zero_a=tensor\n"
    "matmul m=1 n=293 k=1056 trans_b=1 b_type=q4_0\n"
    "matmul m=37 n=293 k=1280 trans_b=1 type=f16 b_type=q4_k\n"
    "matmul m=33 n=8 k=70001\n"
    "matmul m=37 n=45 k=29 trans_b=conj type=c32\n"
    "syrk n=293 k=131 trans=1\n"
    "trmm m=293 n=131 uplo=upper\n"
    "trsm m=131 n=293 side=right\n"
    "attention batch=2 heads=6 kv_heads=2 queries=293 keys=331 depth=64 causal=1\n"
    "attention batch=2 heads=6 queries=293 keys=331 depth=64 mask=bool type=f16\n"
    "attention batch=2 heads=8 kv_heads=2 queries=1 keys=3331 depth=128 ragged=1 type=bf16\n"
    "conv batch=2 input=17x15 in_channels=24 out_channels=40 filter=3x3 padding=1x1\n"
    "conv batch=2 input=17x15 in_channels=48 out_channels=48 filter=3x3 stride=2x2 groups=48\n"
    "conv input=17x15 in_channels=24 out_channels=40 filter=3x3 stride=2x2 pass=data_gradient\n"
    "conv input=17x15 in_channels=24 out_channels=40 filter=3x3 pass=filter_gradient\n";

/* What a report adds to those: each instruction of a matrix unit, in each layout. */
static const char unit_samples[] =
    "matmul m=264 n=392 k=328 trans_a=1 type=f16\n"
    "matmul m=261 n=389 k=325 trans_b=1 type=f16 math=rounded bias=1 activation=gelu\n"
    "matmul m=264 n=392 k=328 type=bf16\n"
    "matmul m=264 n=392 k=336 trans_b=1 type=i8\n"
    "matmul m=264 n=392 k=336 trans_b=1 type=i8 b_type=u8\n"
    "matmul m=264 n=392 k=656 trans_b=1 type=e4m3 out_type=f32\n"
    "matmul m=264 n=392 k=512 trans_b=1 type=f16 b_type=q4_0\n"
    "conv batch=4 input=17x15 in_channels=64 out_channels=72 filter=3x3 padding=1x1 type=f16\n"
    "attention heads=2 queries=131 keys=197 depth=64 causal=1 type=f16\n";

/* The most telling come first, since time may run out. */
static const char speed_samples[] =
    "matmul m=4096 n=4096 k=4096 type=f16\n"
    "matmul m=4096 n=4096 k=4096\n"
    "matmul m=4096 n=4096 k=4096 trans_b=1 type=bf16\n"
    "matmul m=4096 n=4096 k=4096 trans_b=1 type=i8\n"
    "conv batch=32 input=28x28 in_channels=128 out_channels=128 filter=3x3 padding=1x1 type=f16\n"
    "matmul m=1 n=14336 k=4096 trans_b=1 type=f16\n"
    "matmul m=1 n=14336 k=4096 trans_b=1 type=f16 b_type=q4_0\n"
    "matmul m=512 n=4096 k=4096 trans_b=1 type=f16 b_type=q4_0\n"
    "matmul m=128 n=3072 k=768 trans_b=1 type=f16\n"
    "attention heads=32 queries=2048 keys=2048 depth=128 causal=1 type=f16\n";

/* A problem with one kernel. */
struct run {
    const struct job *job;
    struct choice choice;
};

struct runs {
    struct run *all;
    size_t count;
};

struct check {
    struct runner runner;
    struct builders builders;
    struct databases databases;
    int passed, failed;
};

static void describe(const struct check *check)
{
    static const char *const variables[] = {"CLGEMM_DEVICE",      "CLGEMM_KERNEL",
                                            "CLGEMM_DB",          "CLGEMM_CACHE",
                                            "CLGEMM_MATRIX_UNIT", "CLGEMM_STAND_INS"};
    const struct device *device = &check->runner.device;
    const struct databases *databases = &check->databases;
    char system[CLG_MAX_NAME];
    clg_describe_system(system, sizeof system);
    printf("%s on %s\n", PACKAGE_STRING, system);
    printf("%s %s (%s), driver %s\n", device->vendor, device->name, device->architecture,
           device->driver);
    printf("%d compute units, work-groups of %d, %d KiB of local memory, buffers of %d MiB\n",
           device->compute_units, (int)device->max_group_size, (int)(device->local_bytes >> 10),
           (int)(device->max_buffer_bytes >> 20));
    printf("%d MHz, matrix unit: %s\n", device->clock_mhz,
           clg_matrix_unit_names[matrix_unit_of(device)]);
    printf("%zu entries of yours and %zu shipped; %zu need a retune, and %zu are unusable\n",
           databases->user.count, databases->shipped.count, databases->user.outdated,
           databases->user.unusable);
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (clg_environment(variables[i]))
            printf("%s=%s\n", variables[i], clg_environment(variables[i]));
    putchar('\n');
}

static bool has_time(const struct check *check)
{
    return seconds_now() < check->runner.end;
}

/* Counts a step that has ended with `status`, and returns the word for that. */
static const char *verdict(struct check *check, clgemm_status status, bool may_decline)
{
    if (interruption())
        exit(128 + interruption());
    if (status && !has_time(check))
        clg_set_message("the report's time is up");
    bool failed = status && has_time(check) && !(may_decline && status == CLGEMM_UNSUPPORTED);
    check->passed += !status;
    check->failed += failed;
    return !status ? "ok" : failed ? "FAILED" : "not run";
}

static void add_run(struct runs *runs, const struct job *job, const struct choice *choice)
{
    runs->all = realloc(runs->all, (runs->count + 1) * sizeof *runs->all);
    if (runs->all)
        runs->all[runs->count++] = (struct run){job, *choice};
    else
        succeed_or_exit(clg_out_of_memory());
}

static struct query query_for(const struct check *check, const struct job *job)
{
    struct query query = {.databases = &check->databases, .problem = job->text};
    clg_query_ask(&query, &check->runner.device, &job->problem);
    query.filter = check->runner.forced;
    return query;
}

static clgemm_status verify(struct check *check, const struct run *run)
{
    fflush(stdout);
    if (!has_time(check))
        return CLGEMM_UNSUPPORTED;
    const struct query query = query_for(check, run->job);
    if (check->runner.builders &&
        builders_readiness(&check->builders, &query, &run->choice) == FAILED)
        return CLGEMM_BUILD_FAILED;
    CLG_TRY(runner_load(&check->runner, &run->job->problem));
    return runner_verify(&check->runner, &run->choice);
}

static void print_kernel(const struct choice *choice, clgemm_status status)
{
    char kernel[CLGEMM_MAX_TEXT];
    clg_choice_print(choice, kernel);
    printf("        CLGEMM_KERNEL='%s'\n", kernel);
    if (status)
        printf("        %s\n", clgemm_error_message());
}

static void check_one(struct check *check, const struct run *run)
{
    clgemm_status status = verify(check, run);
    printf("%-7s %-9s %s\n", verdict(check, status, true), run->choice.solver->name,
           run->job->text);
    if (status)
        print_kernel(&run->choice, status);
}

/* What a program gets now, and each other family that it might get. */
static void find_kernels(struct runs *usual_runs, struct runs *other_runs,
                         const struct check *check, struct job *job)
{
    struct choice usual, other, fitted;
    if (!is_verifiable(&job->problem)) {
        printf(
            "%-17s %s\n        the host cannot evaluate expressions; the check is without them\n",
            "not run", job->text);
        clg_drop_expressions(&job->problem);
        clg_problem_print(&job->problem, job->text);
    }
    struct query query = query_for(check, job);
    if (is_empty(&query.task.contraction) || !clg_lookup(&usual, &query)) {
        printf("%-17s %s\n        %s\n", "not run", job->text,
               is_empty(&query.task.contraction) ? "the output is empty" : clgemm_error_message());
        return;
    }
    add_run(usual_runs, job, &usual);
    fitted = usual;
    double limit = OUT_OF_REACH * clg_fit(&fitted, &query);
    for (const struct solver *const *solver = clg_solvers; *solver; solver++)
        if (*solver != usual.solver && !check->runner.forced.solver &&
            !clg_choice_start(&query.filter, (*solver)->name) && clg_lookup(&other, &query) &&
            clg_fit(&other, &query) < limit)
            add_run((*solver)->probes_matrix_unit ? usual_runs : other_runs, job, &other);
}

static void check_entries(struct check *check, const struct database *database)
{
    for (size_t i = 0; i < database->count; i++) {
        struct job job;
        succeed_or_exit(clg_problem_parse(&job.problem, database->entries[i].problem, CLGEMM_F32));
        clg_problem_print(&job.problem, job.text);
        check_one(check, &(struct run){&job, database->entries[i].choice});
    }
}

static void check_probes(struct check *check)
{
    static const clgemm_type types[] = {CLGEMM_BF16, CLGEMM_F16,  CLGEMM_I8,
                                        CLGEMM_U8,   CLGEMM_E4M3, CLGEMM_E5M2};
    for (const struct solver *const *solver = clg_solvers; *solver; solver++)
        for (size_t i = 0; i < COUNT_OF(types); i++) {
            if (!clg_has_probe(&check->runner.device, *solver, types[i]))
                continue;
            fflush(stdout);
            clgemm_status status = runner_probe(&check->runner, *solver, types[i]);
            printf("%-7s %-9s its probe in %s\n", verdict(check, status, false), (*solver)->name,
                   clg_type_name(types[i]));
            if (status)
                printf("        %s\n", clgemm_error_message());
        }
}

static double estimate_of(const struct check *check, const struct run *run)
{
    const struct query query = query_for(check, run->job);
    struct schedule schedule;
    return clg_estimate(&schedule, &query, &run->choice) ? 0 : schedule.microseconds;
}

static void time_one(struct check *check, const struct run *run)
{
    const struct query query = query_for(check, run->job);
    const double estimate = estimate_of(check, run);
    double microseconds = 0;
    clgemm_status status =
        estimate > LONGEST_MICROSECONDS
            ? clg_fail(CLGEMM_UNSUPPORTED, "it would take too long on this device")
            : verify(check, run);
    if (!status)
        status = runner_measure(&microseconds, &check->runner, &run->choice, INFINITY, estimate);
    printf("%-7s %-9s %s\n", verdict(check, status, true), run->choice.solver->name,
           run->job->text);
    if (!status)
        printf("        %.1f us, %.0f GFLOP/s; estimated at %.1f us\n", microseconds,
               clg_flop_count(&query.task.contraction) / microseconds / 1e3, estimate);
    print_kernel(&run->choice, status);
}

/* What a program gets, and what it would get without a matrix unit. */
static void find_kernels_to_time(struct runs *runs, const struct check *check,
                                 const struct job *job)
{
    struct query query = query_for(check, job);
    struct choice usual, portable;
    if (is_empty(&query.task.contraction) || !is_verifiable(&job->problem) ||
        !clg_lookup(&usual, &query))
        return;
    add_run(runs, job, &usual);
    struct device bare = check->runner.device;
    bare.matrix_unit = NO_UNIT;
    bare.compute_capability = (int)min64(bare.compute_capability, 70);
    clg_query_ask(&query, &bare, &job->problem);
    if (!query.filter.solver && clg_lookup(&portable, &query) && portable.solver != usual.solver)
        add_run(runs, job, &portable);
}

/* Whether nobody is still to build the run's kernels. Idle builders get those that need one. */
static bool is_built(struct check *check, const struct run *run)
{
    const struct query query = query_for(check, run->job);
    builders_order(&check->builders, &query, &run->choice);
    const enum readiness readiness = builders_readiness(&check->builders, &query, &run->choice);
    return readiness == READY || readiness == FAILED;
}

/* Compiling takes most of the time, so the builders work ahead. */
static void report_on(struct check *check, const char *title, struct runs *runs,
                      void (*run_one)(struct check *, const struct run *))
{
    if (runs->count)
        printf("\n%s\n", title);
    for (const struct run *run = runs->all, *end = run + runs->count; run < end; run++) {
        while (has_time(check) && !interruption() && !is_built(check, run)) {
            for (const struct run *next = run + 1; next < end && builders_idle(&check->builders);
                 next++)
                is_built(check, next);
            builders_work(&check->builders, check->runner.end - seconds_now());
        }
        run_one(check, run);
    }
    free(runs->all);
}

/* The problems that the user names take the place of all samples. */
static void report(struct check *check, struct command *command, double start)
{
    struct workload samples_to_time = {0};
    struct runs usual = {0}, timed = {0}, others = {0};
    if (!command->argument_count)
        succeed_or_exit(workload_add_lines(&samples_to_time, "", speed_samples, CLGEMM_F32));
    const struct workload *to_time =
        command->argument_count ? &command->workload : &samples_to_time;
    check->runner.end = start + REPORT_SECONDS - SPEEDS_SECONDS;
    puts("Probes");
    check_probes(check);
    for (size_t i = 0; i < command->workload.count; i++)
        find_kernels(&usual, &others, check, &command->workload.jobs[i]);
    for (size_t i = 0; i < to_time->count; i++)
        find_kernels_to_time(&timed, check, &to_time->jobs[i]);
    builders_start(&check->builders, &check->runner.device, TIMEOUT_SECONDS);
    check->runner.builders = &check->builders;
    report_on(check, "Correctness", &usual, check_one);
    check->runner.end = start + REPORT_SECONDS;
    report_on(check, "Speeds", &timed, time_one);
    report_on(check, "Correctness of the other families", &others, check_one);
    builders_stop(&check->builders);
    workload_free(&samples_to_time);
    printf("\nThe report took %.0f seconds.", seconds_now() - start);
}

static void check_all(struct check *check, struct command *command)
{
    for (size_t i = 0; i < command->workload.count; i++) {
        struct runs runs = {0};
        find_kernels(&runs, &runs, check, &command->workload.jobs[i]);
        for (size_t j = 0; j < runs.count; j++)
            check_one(check, &runs.all[j]);
        free(runs.all);
    }
    if (!command->argument_count) {
        check_entries(check, &check->databases.user);
        check_entries(check, &check->databases.shipped);
    }
}

int main(int argc, char **argv)
{
    clg_child_enter(worker_serve);
    static struct check check;
    struct command command;
    const double start = seconds_now();
    const char *reports = NULL;
    command_parse(&command, argc, argv,
                  "clgemm-check [OPTION]... [PROBLEM | FILE | WORKLOAD]...\n"
                  "Compares the device's results with the host's: for the problems named, or for\n"
                  "a sample of all kinds and every entry of its databases. It changes nothing.",
                  (const struct own_option[]){
                      {"report", NULL, "in five minutes: probes, samples and speeds, to send to us",
                       &reports},
                      {0}});
    command_read_workload(&command);
    if (!command.argument_count && reports)
        succeed_or_exit(workload_add_lines(&command.workload, "", unit_samples, CLGEMM_F32));
    if (!command.argument_count)
        succeed_or_exit(workload_add_lines(&command.workload, "", samples, CLGEMM_F32));
    processes_begin(command.device, NULL);
    succeed_or_exit(runner_open(&check.runner, TIMEOUT_SECONDS));
    succeed_or_exit(runner_read_databases(&check.databases, &check.runner));
    describe(&check);
    if (reports)
        report(&check, &command, start);
    else
        check_all(&check, &command);
    process_kill(&check.runner.worker);
    printf("\n%d passed and %d failed.%s\n", check.passed, check.failed,
           check.failed ? " Please report this, with all of the above." : "");
    command_close(&command);
    return check.failed || !check.passed ? EXIT_FAILURE : EXIT_SUCCESS;
}
