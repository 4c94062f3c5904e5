/* Which problems of a workload get a run's time, in what order, and how much of it. */
#ifndef TUNER_BUDGET_H
#define TUNER_BUDGET_H

#include "search.h"
#include "tune.h"

struct assignment {
    struct job *job;
    double cost;
    bool is_tuned; /* it has had as long a search as it would get now */
};

struct budget {
    struct assignment *tasks; /* of this shard; the caller frees them */
    size_t count, untuned;
    double share; /* the seconds for each */
    double end;   /* by seconds_now() */
};

clgemm_status budget_divide(struct budget *budget, const struct workload *workload,
                            const struct tuner *tuner, const struct settings *settings);

/* For a search that starts now, and is the first of `left`. */
double budget_deadline(const struct budget *budget, size_t left);

/* The seconds to store for a search that had so many. */
double budget_credit(const struct budget *budget, double seconds);

#endif
