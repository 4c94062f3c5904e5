/* Finds the fastest right plan for one problem. */
#ifndef TUNER_SEARCH_H
#define TUNER_SEARCH_H

#include "builders.h"
#include "stand.h"
#include "tooling.h"

struct outcome {
    struct choice choice; /* no family if nothing worked */
    double before, after; /* microseconds; `before` is INFINITY if that plan failed */
    int tried;
    json_t *trail;    /* [seconds, microseconds] for each candidate */
    json_t *failures; /* {kernel, reason} for each that was wrong, crashed or hung */
};

enum { MOST_FAVOURITES = 1024 };

/* What the searches of a run share. */
struct tuner {
    struct stand stand;
    struct builders builders;
    struct databases databases; /* as they were at the start */
    uint64_t seed;
    bool is_random;
    /* The winners so far, whose variants a user's programs will compile anyway. */
    struct favourite {
        struct choice choice;
        uint64_t variant;
    } favourites[MOST_FAVOURITES];
    int favourite_count;
};

void tuner_favour(struct tuner *tuner, const struct problem *problem, const struct choice *choice);

/* Stops at `deadline`, or until today's plan is timed and something has worked, at the stand's end.
 * `next`, which may be NULL, gets the builders that this search has no more use for. */
clgemm_status search(struct outcome *outcome, struct tuner *tuner, const struct problem *problem,
                     const struct problem *next, double deadline);

#endif
