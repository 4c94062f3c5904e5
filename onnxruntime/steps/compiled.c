#include "steps/steps.h"

#include <stdlib.h>
#include <string.h>

struct shared_plan *share_plan(struct compiled *compiled, const struct device *device,
                               const char *problem)
{
    struct shared_plan **link = &compiled->plans;
    while (*link && strcmp((*link)->problem, problem) != 0)
        link = &(*link)->next;
    struct shared_plan *shared = *link;
    if (shared) {
        *link = shared->next;
    } else {
        shared = allocate(NULL, sizeof *shared + strlen(problem) + 1);
        memcpy(shared->problem, problem, strlen(problem));
    }
    shared->next = compiled->plans; /* the next layer will want it too */
    compiled->plans = shared;
    if (!shared->plan)
        check_library(clgemm_plan_text(&shared->plan, device->context, problem));
    shared->users++;
    return shared;
}

void drop_unused_plans(struct compiled *compiled)
{
    for (struct shared_plan **link = &compiled->plans; *link;) {
        struct shared_plan *shared = *link;
        if (shared->users) {
            link = &shared->next;
            continue;
        }
        *link = shared->next;
        clgemm_plan_destroy(shared->plan);
        free(shared);
    }
}

struct built_source {
    struct built_source *next;
    const char *definitions, *source;
    cl_kernel first; /* which keeps its OpenCL program alive */
};

cl_kernel create_kernel(struct compiled *compiled, const struct device *device,
                        const char *definitions, const char *source)
{
    struct built_source *built = compiled->sources;
    while (built && (built->source != source || strcmp(built->definitions, definitions) != 0))
        built = built->next;
    if (!built) {
        struct pool *pool = &compiled->pool;
        built = NEW(pool, struct built_source, 1);
        *built =
            (struct built_source){compiled->sources, format_text(pool, "%s", definitions), source};
        const char *whole = format_text(pool, "%s%s%s%s%s", definitions, source_arguments,
                                        source_types, source_walk, source);
        check_library(clgemm_build_kernel(&built->first, device->context, whole,
                                          device->build_options, "run"));
        compiled->sources = built;
    }
    cl_program program;
    OPENCL(clGetKernelInfo, built->first, CL_KERNEL_PROGRAM, sizeof(cl_program), &program, NULL);
    cl_int error;
    cl_kernel kernel = clCreateKernel(program, "run", &error);
    check_opencl(error, "clCreateKernel");
    return kernel;
}

void release_compiled(struct compiled *compiled)
{
    drop_unused_plans(compiled);
    for (const struct built_source *built = compiled->sources; built; built = built->next)
        clReleaseKernel(built->first);
    empty_pool(&compiled->pool);
}
