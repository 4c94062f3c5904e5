/* Finds the fastest right plan for one problem. */
#ifndef TUNER_SEARCH_H
#define TUNER_SEARCH_H

#include "choice/choice.h"
#include "harness/command.h"

struct outcome {
    struct choice choice;
    double before, after; /* microseconds; `before` is INFINITY if that plan was wrong */
    int tried, rejected;
};

struct search_request {
    const struct command *command;
    const struct job *job;
    double deadline;               /* by seconds_now() */
    const struct outcome *earlier; /* winners of other problems, which are compiled already */
    size_t earlier_count;
    void (*report)(const struct job *job, const struct outcome *so_far);
};

clgemm_status search(struct outcome *outcome, const struct search_request *request);

#endif
