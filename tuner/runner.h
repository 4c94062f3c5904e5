/* The runner: one worker that checks and times candidates, with a time limit on each step. */
#ifndef TUNER_RUNNER_H
#define TUNER_RUNNER_H

#include "builders.h"
#include "tooling.h"

struct runner {
    struct process worker;
    struct device device;
    struct choice forced;      /* from CLGEMM_KERNEL */
    double timeout;            /* the seconds for a step whose time cannot be foreseen */
    double end;                /* no step goes on past this, by seconds_now() */
    struct builders *builders; /* if any run beside it */
    struct request request;
    int sets;
};

/* Finds the device. Fails too if the user's database cannot be read. */
clgemm_status runner_open(struct runner *runner, double timeout);

clgemm_status runner_read_databases(struct databases *databases, const struct runner *runner);
clgemm_status runner_load(struct runner *runner, const struct problem *problem);

/* `launches` back to back, each of which should take about `expected` microseconds. */
clgemm_status runner_time(double *microseconds, struct runner *runner, const struct choice *choice,
                          int launches, double expected);

/* Whether programs pass over the choice's family, since it fails its probe on this driver. */
bool runner_distrusts(struct runner *runner, const struct choice *choice);

clgemm_status runner_probe(struct runner *runner, const struct solver *solver, clgemm_type type);

/* Compiles the choice's kernels, unless they are the last that were used. */
clgemm_status runner_plan(struct runner *runner, const struct choice *choice);

/* A wrong result is CLGEMM_INVALID. */
clgemm_status runner_verify(struct runner *runner, const struct choice *choice);

/* The median of a few bursts, or of fewer if the first is well above `best`. */
clgemm_status runner_measure(double *microseconds, struct runner *runner,
                             const struct choice *choice, double best, double estimate);

double burst_seconds(const struct device *device);

#define CLEARLY_SLOWER 1.15 /* one burst is enough to drop such a candidate */

#endif
