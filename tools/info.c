/* clgemm-info: the devices and what the library knows about each, or how it chooses a kernel. */
#include "tooling.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The family's best preset for the query, and its estimate; INFINITY if the family declines. */
static double best_of(struct choice *best, const struct solver *solver, struct query query)
{
    double lowest = INFINITY;
    query.filter.solver = NULL;
    for (int i = 0; i < solver->preset_count; i++) {
        struct choice choice = clg_choice_preset(solver, i);
        double microseconds = clg_fit(&choice, &query);
        if (microseconds < lowest)
            *best = choice;
        lowest = fmin(lowest, microseconds);
    }
    return lowest;
}

static bool serves(const clgemm_context *context, const struct solver *solver)
{
    static const char *const samples[] = {
        "matmul m=16 n=256 k=256 trans_b=1 type=bf16",
        "conv input=8x8 in_channels=16 out_channels=16 filter=3x3 groups=2 type=f16",
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        struct problem problem;
        struct query query;
        struct choice choice;
        succeed_or_exit(clg_problem_parse(&problem, samples[i], CLGEMM_F32));
        clg_query_init(&query, context, &problem, samples[i]);
        if (isfinite(best_of(&choice, solver, query)))
            return true;
    }
    return false;
}

static void describe_entries(const struct databases *databases, const struct device *device)
{
    const struct database *user = &databases->user;
    size_t other_driver = 0;
    for (size_t i = 0; i < user->count; i++)
        other_driver += is_of_other_driver(&user->entries[i], device);
    printf("   entries   %zu yours, %zu shipped for this device, %zu for its architecture\n",
           user->count, databases->shipped.count, databases->architecture.count);
    if (!device->is_cpu)
        printf("   costs     %s\n", device->costs.exist
                                        ? "fitted to this device"
                                        : "the defaults; clgemm-tune --fit measures this device's");
    if (other_driver)
        printf("%13s%zu are from another driver; run clgemm-tune --verify\n", "", other_driver);
    if (user->outdated)
        printf("%13s%zu more are for older kernels and need a retune\n", "", user->outdated);
    if (user->unusable)
        printf("%13s%zu more are unusable; clgemm-tune --list says why\n", "", user->unusable);
}

static bool describe(cl_device_id id, int index, bool is_default)
{
    clgemm_context *context;
    if (clgemm_context_create(&context, NULL, id)) {
        complain("device %d: %s", index, clgemm_error_message());
        return false;
    }
    const struct device *device = &context->device;
    char path[CLG_MAX_PATH];
    clg_database_path(path, device);
    printf("%d: %s%s\n", index, device->name, is_default ? " (default)" : "");
    printf("   device    %s %s, %s, %d compute units, %s f64\n", device->vendor,
           device->is_gpu   ? "GPU"
           : device->is_cpu ? "CPU"
                            : "accelerator",
           device->architecture, device->compute_units, device->has_f64 ? "with" : "no");
    printf("   driver    %s\n   families ", device->driver);
    for (const struct solver *const *solver = clg_solvers; *solver; solver++)
        if (serves(context, *solver))
            printf(" %s", (*solver)->name);
    printf("\n   database  %s%s\n", *path ? path : "none; set CLGEMM_DB or ",
           *path ? "" : clg_home_variable);
    describe_entries(&context->databases, &context->device);
    putchar('\n');
    bool sound = clgemm_context_database_status(context) == CLGEMM_SUCCESS;
    if (!sound)
        complain("%s", clgemm_error_message());
    clgemm_context_destroy(context);
    return sound;
}

static bool describe_all(const char *selector)
{
    cl_device_id ids[CLG_MAX_DEVICES], chosen = NULL;
    int count;
    succeed_or_exit(clg_device_list(ids, &count, NULL));
    bool sound = clgemm_device_find(&chosen, selector) == CLGEMM_SUCCESS;
    if (!sound)
        complain("%s", clgemm_error_message());
    printf("%s\n\n", PACKAGE_STRING);
    for (int i = 0; i < count; i++)
        if (!selector || ids[i] == chosen)
            sound &= describe(ids[i], i, !selector && ids[i] == chosen);
    char cache[CLG_MAX_PATH];
    clg_cache_folder(cache);
    printf("binary cache: %s%s\n", *cache ? cache : "none; set CLGEMM_CACHE or ",
           *cache ? "" : clg_home_variable);
    return sound;
}

static const char *meaning_of(const char *source)
{
    static const char *const layers[][2] = {
        {"forced", "CLGEMM_KERNEL names it"},
        {"user", "your database has this problem"},
        {"shipped", "the library's database for this device has this problem"},
        {"nearest", "it won for a similar problem; clgemm-tune may find a faster one"},
        {"architecture", "it won on a similar device; clgemm-tune may find a faster one"},
    };
    for (size_t i = 0; i < COUNT_OF(layers); i++)
        if (strcmp(layers[i][0], source) == 0)
            return layers[i][1];
    return "the cost estimate likes it best; clgemm-tune may find a faster one";
}

static bool explain(clgemm_context *context, const struct job *job)
{
    clgemm_plan *plan;
    printf("\n%s\n", job->text);
    bool planned = clg_plan_create(&plan, context, &job->problem) == CLGEMM_SUCCESS;
    if (planned)
        printf(
            "   kernel    %s\n   source    %s: %s\n   launches  %d, with %zu bytes of workspace\n",
            plan->kernel_text, plan->source, meaning_of(plan->source),
            plan->sequence.schedule.count, plan->bytes[CLGEMM_BUFFER_WORKSPACE]);
    else
        complain("%s", clgemm_error_message());
    clgemm_plan_destroy(planned ? plan : NULL);
    struct query query;
    clg_query_init(&query, context, &job->problem, job->text);
    query.filter.solver = NULL;
    for (const struct solver *const *solver = clg_solvers; *solver; solver++) {
        struct choice choice;
        double microseconds = best_of(&choice, *solver, query);
        printf("   %-9s ", (*solver)->name);
        if (isinf(microseconds))
            printf("declines: %s\n", clg_refusal_of(*solver, &query));
        else if (!clg_solver_trusted(context, *solver))
            puts("declines: it failed its check on this driver; CLGEMM_LOG=1 says how");
        else
            printf("about %.3g us, by the estimate\n", microseconds);
    }
    return planned;
}

int main(int argc, char **argv)
{
    struct command command;
    command_parse(&command, argc, argv,
                  "clgemm-info [OPTION]... [PROBLEM | FILE | WORKLOAD]...\n"
                  "Lists the OpenCL devices, their kernel families and their tuning databases.\n"
                  "For a problem, it says which kernel a program gets, and why.",
                  (const struct own_option[]){{0}});
    command_read_workload(&command);
    bool sound = command.workload.count || describe_all(command.device);
    if (command.workload.count) {
        command_open(&command);
        printf("%s\n", command.context->device.name);
    }
    for (size_t i = 0; i < command.workload.count; i++)
        sound &= explain(command.context, &command.workload.jobs[i]);
    command_close(&command);
    return sound ? EXIT_SUCCESS : EXIT_FAILURE;
}
