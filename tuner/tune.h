/* Tunes a workload, and saves each problem as soon as it is done. */
#ifndef TUNER_TUNE_H
#define TUNER_TUNE_H

#include "runner.h"
#include "tooling.h"

struct settings {
    double start;   /* by seconds_now() */
    double seconds; /* 0: a default for each problem */
    double timeout;
    int64_t shard, shards;
    uint64_t seed;
    bool is_default_workload; /* the built-in one, from which the device takes what suits it */
    bool again, is_random, json;
    const char *report;
};

/* The problems must have no expressions. Returns the exit status. */
int tune_workload(const struct workload *workload, const struct settings *settings);

#endif
