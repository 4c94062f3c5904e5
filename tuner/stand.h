/* The test stand: one worker that checks and times candidates, with a time limit on each step. */
#ifndef TUNER_STAND_H
#define TUNER_STAND_H

#include "builders.h"
#include "tooling.h"

struct stand {
    struct process worker;
    struct device device;
    struct choice forced;      /* from CLGEMM_KERNEL */
    double patience;           /* the seconds for a step whose time cannot be foreseen */
    double end;                /* no step goes on past this, by seconds_now() */
    struct builders *builders; /* if any run beside it */
    struct request request;
    int sets;
};

/* Finds the device. Fails too if the user's database cannot be read. */
clgemm_status stand_open(struct stand *stand, double patience);

clgemm_status stand_read_databases(struct databases *databases, const struct stand *stand);
clgemm_status stand_load(struct stand *stand, const struct problem *problem);

/* `launches` back to back, each of which should take about `expected` microseconds. */
clgemm_status stand_time(double *microseconds, struct stand *stand, const struct choice *choice,
                         int launches, double expected);

/* A wrong result is CLGEMM_INVALID. */
clgemm_status stand_verify(struct stand *stand, const struct choice *choice);

/* The median of a few bursts, or of fewer if the first is well above `best`. */
clgemm_status stand_measure(double *microseconds, struct stand *stand, const struct choice *choice,
                            double best, double estimate);

double burst_seconds(const struct device *device);

#define CLEARLY_SLOWER 1.15 /* one burst is enough to drop such a candidate */

#endif
