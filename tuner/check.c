/* clgemm-check: tests a device and its databases, and prints what a bug report needs. */
#include "runner.h"
#include "tooling.h"

#include <stdio.h>
#include <stdlib.h>

#define TIMEOUT_SECONDS 120.0
#define OUT_OF_REACH 4.0 /* times the best estimate: no lookup would choose such a family */

/* Ragged, so that every edge of a tile is met. */
static const char samples[] =
    "matmul m=131 n=293 k=237 bias=1 activation=relu\n"
    "matmul m=67 n=45 k=131 batch=3 trans_a=1 trans_b=1 type=f64\n"
    "matmul m=136 n=264 k=200 trans_b=1 type=bf16\n"
    "matmul m=131 n=72 k=264 type=f16 out_type=f32\n"
    "matmul m=67 n=45 k=131 type=u8 b_type=i8 zero_a=tensor\n"
    "matmul m=1 n=293 k=1056 trans_b=1 b_type=q4_0\n"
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

struct check {
    struct runner runner;
    struct databases databases;
    int passed, failed;
};

static void describe(const struct check *check)
{
    static const char *const variables[] = {"CLGEMM_DEVICE", "CLGEMM_KERNEL", "CLGEMM_DB",
                                            "CLGEMM_CACHE"};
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
    printf("%zu entries of yours and %zu shipped; %zu need a retune, and %zu are unusable\n",
           databases->user.count, databases->shipped.count, databases->user.outdated,
           databases->user.unusable);
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (clg_environment(variables[i]))
            printf("%s=%s\n", variables[i], clg_environment(variables[i]));
    putchar('\n');
}

static void check_one(struct check *check, const struct job *job, const struct choice *choice)
{
    char kernel[CLGEMM_MAX_TEXT];
    fflush(stdout);
    clgemm_status status = runner_load(&check->runner, &job->problem);
    if (!status)
        status = runner_verify(&check->runner, choice);
    if (interruption())
        exit(128 + interruption());
    clg_choice_print(choice, kernel);
    bool failed = status && status != CLGEMM_UNSUPPORTED;
    check->passed += !status;
    check->failed += failed;
    printf("%-7s %-9s %s\n",
           !status  ? "ok"
           : failed ? "FAILED"
                    : "not run",
           choice->solver->name, job->text);
    if (status)
        printf("        CLGEMM_KERNEL='%s'\n        %s\n", kernel, clgemm_error_message());
}

/* With what a program gets now, and with each other family that it might get. */
static void check_problem(struct check *check, struct job *job)
{
    struct query query = {.databases = &check->databases, .problem = job->text};
    struct choice usual, other, fitted;
    if (!is_verifiable(&job->problem)) {
        printf(
            "%-17s %s\n        the host cannot evaluate expressions; the check is without them\n",
            "not run", job->text);
        clg_drop_expressions(&job->problem);
        clg_problem_print(&job->problem, job->text);
    }
    clg_query_ask(&query, &check->runner.device, &job->problem);
    query.filter = check->runner.forced;
    if (is_empty(&query.task.contraction) || !clg_lookup(&usual, &query)) {
        printf("%-17s %s\n        %s\n", "not run", job->text,
               is_empty(&query.task.contraction) ? "the output is empty" : clgemm_error_message());
        return;
    }
    check_one(check, job, &usual);
    fitted = usual;
    double limit = OUT_OF_REACH * clg_fit(&fitted, &query);
    for (const struct solver *const *solver = clg_solvers; *solver; solver++)
        if (*solver != usual.solver && !check->runner.forced.solver &&
            !clg_choice_start(&query.filter, (*solver)->name) && clg_lookup(&other, &query) &&
            clg_fit(&other, &query) < limit)
            check_one(check, job, &other);
}

static void check_entries(struct check *check, const struct database *database)
{
    for (size_t i = 0; i < database->count; i++) {
        struct job job;
        succeed_or_exit(clg_problem_parse(&job.problem, database->entries[i].problem, CLGEMM_F32));
        clg_problem_print(&job.problem, job.text);
        check_one(check, &job, &database->entries[i].choice);
    }
}

int main(int argc, char **argv)
{
    clg_child_enter(worker_serve);
    static struct check check;
    struct command command;
    command_parse(&command, argc, argv,
                  "clgemm-check [OPTION]... [PROBLEM | FILE | WORKLOAD]...\n"
                  "Compares the device's results with the host's: for the problems named, or for\n"
                  "a sample of all kinds and every entry of its databases. It changes nothing.",
                  (const struct own_option[]){{0}});
    command_read_workload(&command);
    if (!command.argument_count)
        succeed_or_exit(workload_add_lines(&command.workload, "", samples, CLGEMM_F32));
    processes_begin(command.device, NULL);
    struct databases *databases = &check.databases;
    succeed_or_exit(runner_open(&check.runner, TIMEOUT_SECONDS));
    succeed_or_exit(runner_read_databases(databases, &check.runner));
    describe(&check);
    for (size_t i = 0; i < command.workload.count; i++)
        check_problem(&check, &command.workload.jobs[i]);
    if (!command.argument_count) {
        check_entries(&check, &databases->user);
        check_entries(&check, &databases->shipped);
    }
    process_kill(&check.runner.worker);
    printf("\n%d passed and %d failed.%s\n", check.passed, check.failed,
           check.failed ? " Please report this, with all of the above." : "");
    command_close(&command);
    return check.failed || !check.passed ? EXIT_FAILURE : EXIT_SUCCESS;
}
