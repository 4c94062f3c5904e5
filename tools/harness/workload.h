/* The problems that a tool's arguments name. */
#ifndef HARNESS_WORKLOAD_H
#define HARNESS_WORKLOAD_H

#include "problem/problem.h"

struct job {
    struct problem problem;
    char text[CLGEMM_MAX_TEXT];
};

struct workload {
    struct job *jobs; /* each problem once, in the order given */
    size_t count;
};

/* Adds a problem's text, or a file with one on each line. `type` applies to those that name none.
 */
clgemm_status workload_add(struct workload *workload, const char *argument, clgemm_type type);

/* Adds the lines of a file that is already in memory. `name` is for messages. */
clgemm_status workload_add_lines(struct workload *workload, const char *name, const char *text,
                                 clgemm_type type);

void workload_free(struct workload *workload);

#endif
