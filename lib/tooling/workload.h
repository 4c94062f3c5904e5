/* The problems that a tool's arguments name. */
#ifndef CLG_WORKLOAD_H
#define CLG_WORKLOAD_H

#include "base/files.h"
#include "problem/problem.h"

/* The files of tuner/workloads. */
extern const struct embedded_file named_workloads[];

struct job {
    struct problem problem;
    char text[CLGEMM_MAX_TEXT];
};

struct workload {
    struct job *jobs; /* each problem once, in the order given */
    size_t count;
    uint16_t *slots; /* a hash table of the jobs' numbers, from 1 */
};

/* By its text as clg_problem_print() writes it; NULL if the workload lacks it. */
struct job *workload_find(const struct workload *workload, const char *text);

/* Leaves the problems under which these are tuned and stored. Two may become one. */
clgemm_status workload_drop_expressions(struct workload *workload);

clgemm_status workload_add_problem(struct workload *workload, const struct problem *problem);

/* Letter case and hyphens do not count in the name. */
clgemm_status workload_add_named(struct workload *workload, const char *name, clgemm_type type);

/* Adds a problem's text, a file with one on each line, or a built-in workload. `type` applies to
 * the problems that name none. */
clgemm_status workload_add(struct workload *workload, const char *argument, clgemm_type type);

/* Adds the lines of a file that is already in memory. `name` is for messages. */
clgemm_status workload_add_lines(struct workload *workload, const char *name, const char *text,
                                 clgemm_type type);

void workload_free(struct workload *workload);

#endif
