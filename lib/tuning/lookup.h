/* Chooses the kernel for a problem: from the databases, else by the cost estimate. */
#ifndef CLG_LOOKUP_H
#define CLG_LOOKUP_H

#include "tuning/database.h"

struct databases {
    struct database user, application, shipped, architecture;
};

enum { CLG_MAX_REJECTIONS = 32 };

struct query {
    const struct device *device;
    const char *problem;
    /* The entries that count as its own: without its expressions, and without any epilogue. */
    char tuned_as[2][CLGEMM_MAX_TEXT];
    struct contraction contraction;
    struct choice filter;
    /* What failed to build or is not trusted. These may be filters too. */
    struct choice rejected[CLG_MAX_REJECTIONS];
    int rejected_count;
};

/* Fills in what follows from the problem, which must outlive the query. */
void clg_query_ask(struct query *query, const struct problem *problem);

/* Returns the name of the layer that answered, or NULL, with the last refusal as the message. */
const char *clg_lookup(struct choice *choice, const struct databases *databases,
                       const struct query *query);

/* Why the family serves the query with none of its presets. */
const char *clg_refusal_of(const struct family *family, const struct query *query);

struct neighbour {
    const struct choice *choice;
    float distance;
};

/* A neighbour's choice counts as so many times slower than its estimate. On the architecture
 * that the estimate was fitted to, only close neighbours know better. */
static inline double distance_penalty(const struct neighbour *neighbour,
                                      const struct device *device)
{
    return 1 + (device->compute_capability == 90 ? 0.06 : 0.02) * neighbour->distance;
}

/* Fills `nearest` with the choices of up to `wanted` similar problems, and returns how many. */
int clg_nearest(struct neighbour *nearest, int wanted, const struct database *database,
                const struct query *query);

/* Gives `choice` the query's filter and the best values for its swept parameters, and returns its
 * estimated microseconds; INFINITY if no values fit. */
double clg_fit(struct choice *choice, const struct query *query);

#endif
