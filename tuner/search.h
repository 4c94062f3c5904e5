/* Finds the fastest right plan for one problem. */
#ifndef TUNER_SEARCH_H
#define TUNER_SEARCH_H

#include "builders.h"
#include "runner.h"
#include "tooling.h"

struct outcome {
    struct choice choice; /* no family if nothing worked */
    double before, after; /* microseconds; `before` is INFINITY if the baseline is unusable */
    int tried;
    bool is_exhaustive; /* it ran out of candidates */
    json_t *trail;      /* [seconds, microseconds] for each candidate, on the scale of the finals */
    json_t *failures;   /* {kernel, reason} for each that was wrong, crashed or hung */
};

enum { MOST_WINNERS = 1024 };

/* What the searches of a run share. */
struct tuner {
    struct runner runner;
    struct builders builders;
    struct databases databases; /* as they were at the start */
    uint64_t seed;
    bool is_random;
    /* The winners so far, whose variants a user's programs will compile anyway. */
    struct winner {
        struct choice choice;
        uint64_t variant;
    } winners[MOST_WINNERS];
    int winner_count;
};

void tuner_note_winner(struct tuner *tuner, const struct problem *problem,
                       const struct choice *choice);

/* Stops at `deadline`; or if it has not yet tried the baseline and a few others, or nothing has
 * worked, at the runner's end. The winner is never slower than the baseline. `next`, which may be
 * NULL, gets the builders that this search has no more use for. */
clgemm_status search(struct outcome *outcome, struct tuner *tuner, const struct problem *problem,
                     const struct problem *next, double deadline);

#endif
