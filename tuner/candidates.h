/* The choices that a search has tried, and which to try next. Nothing here touches the device. */
#ifndef TUNER_CANDIDATES_H
#define TUNER_CANDIDATES_H

#include "builders.h"
#include "tooling.h"

enum { MOST_CANDIDATES = 4096 };

struct candidate {
    struct choice choice;
    double estimate;
    double rank;         /* of a seed: its estimate, less what speaks for it */
    double microseconds; /* INFINITY until it is timed, and if it fails */
    enum { SEED, PROPOSED, TRIED } stage;
    bool verified, is_wrong;
};

struct candidates {
    struct query query;
    struct builders *builders;
    struct candidate all[MOST_CANDIDATES];
    int count;
    uint64_t random;
};

/* Returns the candidate with this choice, new or known; NULL if its family declines or the list is
 * full. */
struct candidate *candidates_add(struct candidates *candidates, const struct choice *choice);

/* Adds a starting point, with the values for its swept parameters that the estimate likes best. A
 * `trust` above 1 brings it forward. */
void candidates_seed(struct candidates *candidates, struct choice choice, double trust);

/* These three propose an untried candidate, or return NULL. With `compiled` set, it is one whose
 * kernels are ready. */

/* The best starting point, unless only hopeless ones are left. */
struct candidate *candidates_next_seed(struct candidates *candidates, bool compiled);

/* One close to the fastest. */
struct candidate *candidates_next_neighbour(struct candidates *candidates, bool compiled);

/* Any at all: the yardstick for the search. */
struct candidate *candidates_next_random(struct candidates *candidates, bool compiled);

/* Fills `fastest` with up to `wanted` timed candidates, in order, and returns how many. */
int candidates_fastest(struct candidates *candidates, struct candidate **fastest, int wanted);

#endif
