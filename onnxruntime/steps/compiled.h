/* What the programs of a subgraph have in common. Each token of a decoder needs a new program, but
 * few new plans and no new kernel. Only the thread that builds may use this. */
#ifndef PROVIDER_COMPILED_H
#define PROVIDER_COMPILED_H

#include "core/device.h"

#include <stdatomic.h>

struct shared_plan {
    struct shared_plan *next;
    atomic_int users; /* any thread may lower it, by releasing a program */
    clgemm_plan *plan;
    char problem[];
};

struct compiled {
    struct pool pool;
    struct built_source *sources;
    struct shared_plan *plans;
};

/* With one more user. */
struct shared_plan *share_plan(struct compiled *compiled, const struct device *device,
                               const char *problem);
void drop_unused_plans(struct compiled *compiled);

/* A new kernel, for the caller to release. `source` is one of the embedded files. */
cl_kernel create_kernel(struct compiled *compiled, const struct device *device,
                        const char *definitions, const char *source);

void release_compiled(struct compiled *compiled);

#endif
