/* The choices that a search has tried, and which to try next. Nothing here touches the device. */
#ifndef TUNER_CANDIDATES_H
#define TUNER_CANDIDATES_H

#include "choice/lookup.h"

enum { MOST_CANDIDATES = 2048 };

struct candidate {
    struct choice choice;
    double estimate;
    double microseconds; /* INFINITY until it is timed, and if it fails */
    bool proposed, tried, verified;
};

struct candidates {
    struct query query;
    struct candidate all[MOST_CANDIDATES];
    int count;
    uint64_t random;
};

/* Returns the candidate with this choice, new or known; NULL if its family declines or the list is
 * full. */
struct candidate *candidates_add(struct candidates *candidates, const struct choice *choice);

/* Adds a starting point, with the values for its swept parameters that the estimate likes best. */
void candidates_seed(struct candidates *candidates, struct choice choice);

/* The untried starting point with the lowest estimate; NULL once only hopeless ones are left. */
struct candidate *candidates_next_seed(struct candidates *candidates);

/* An untried way to launch one of the fastest kernels, which needs no compiling; or NULL. */
struct candidate *candidates_next_launch(struct candidates *candidates);

/* An untried choice close to one of the fastest; NULL if none turns up. */
struct candidate *candidates_next_neighbour(struct candidates *candidates);

/* Fills `fastest` with up to `wanted` timed candidates, in order, and returns how many. */
int candidates_fastest(struct candidates *candidates, struct candidate **fastest, int wanted);

#endif
