/* clgemm-info: the devices, and what the library knows about each. */
#include "context.h"
#include "harness/command.h"
#include "plan/plan.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A family serves a device if it takes a plain product of some type. */
static bool serves(const clgemm_context *context, const struct family *family)
{
    for (clgemm_type type = CLGEMM_F32; type <= CLGEMM_BF16; type++) {
        struct problem problem;
        struct query query;
        succeed_or_exit(clg_problem_parse(&problem, "matmul m=256 n=256 k=256", type));
        clg_query_init(&query, context, &problem, "");
        query.filter.family = NULL;
        for (int i = 0; i < family->preset_count; i++) {
            struct choice choice = clg_choice_preset(family, i);
            if (isfinite(clg_fit(&choice, &query)))
                return true;
        }
    }
    return false;
}

static bool describe(cl_device_id id, int index, bool is_default)
{
    clgemm_context *context;
    if (clgemm_context_create(&context, NULL, id)) {
        complain("device %d: %s", index, clgemm_error_message());
        return false;
    }
    const struct device *device = &context->device;
    const struct databases *databases = &context->databases;
    char path[CLG_MAX_PATH];
    clg_database_path(path, device);
    printf("%d: %s%s\n", index, device->name, is_default ? " (default)" : "");
    printf("   device    %s %s, %s, %d compute units, %s f64\n", device->vendor,
           device->is_gpu   ? "GPU"
           : device->is_cpu ? "CPU"
                            : "accelerator",
           device->architecture, device->compute_units, device->has_f64 ? "with" : "no");
    printf("   driver    %s\n   families ", device->driver);
    for (const struct family *const *family = clg_families; *family; family++)
        if (serves(context, *family))
            printf(" %s", (*family)->name);
    printf("\n   database  %s\n", *path ? path : "none; set CLGEMM_DB or HOME");
    printf("   entries   %zu yours, %zu shipped for this device, %zu for its architecture\n\n",
           databases->user.count, databases->shipped.count, databases->architecture.count);
    bool sound = clgemm_context_database_status(context) == CLGEMM_SUCCESS;
    if (!sound)
        complain("%s", clgemm_error_message());
    clgemm_context_destroy(context);
    return sound;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--version") == 0)
        return puts(PACKAGE_STRING) < 0;
    if (argc > 1) {
        bool asked = strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0;
        fputs("Usage: clgemm-info [--help | --version]\n"
              "Lists the OpenCL devices, their kernel families and their tuning databases.\n",
              asked ? stdout : stderr);
        return asked ? EXIT_SUCCESS : EXIT_USAGE;
    }
    cl_device_id ids[CLG_MAX_DEVICES], chosen = NULL;
    int count;
    succeed_or_exit(clg_device_list(ids, &count, NULL));
    bool sound = clgemm_device_find(&chosen, NULL) == CLGEMM_SUCCESS;
    if (!sound)
        complain("%s", clgemm_error_message());
    printf("%s\n\n", PACKAGE_STRING);
    for (int i = 0; i < count; i++)
        sound &= describe(ids[i], i, ids[i] == chosen);
    char cache[CLG_MAX_PATH];
    clg_cache_folder(cache);
    printf("binary cache: %s\n", *cache ? cache : "none; set CLGEMM_CACHE or HOME");
    flush_or_exit();
    return sound ? EXIT_SUCCESS : EXIT_FAILURE;
}
