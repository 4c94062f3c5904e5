/* Chooses the kernel for a problem: from the databases, else by the cost estimate. */
#ifndef CLG_LOOKUP_H
#define CLG_LOOKUP_H

#include "tuning/children.h"
#include "tuning/database.h"

struct databases {
    struct database user, application, shipped, architecture;
};

/* Gives the device the costs of the first of its own that has any. */
void clg_adopt_costs(struct device *device, const struct databases *databases);

enum { CLG_MAX_REJECTIONS = 32 };

struct query {
    const struct device *device;
    const struct databases *databases; /* or NULL */
    const char *problem;
    /* The entries that count as its own, or empty: without its expressions, without any
     * epilogue, and the problem that reads its prepared weights as a plain B. */
    char tuned_as[3][CLGEMM_MAX_TEXT];
    struct task task;
    struct choice filter;
    /* What failed to build or is not trusted. These may be filters too. */
    struct choice rejected[CLG_MAX_REJECTIONS];
    int rejected_count;
    struct children *children; /* or NULL; a rejection outdates them */
};

/* Fills in what follows from the problem, which must outlive the query. */
void clg_query_ask(struct query *query, const struct device *device, const struct problem *problem);

/* Returns the name of the layer that answered, or NULL, with the last refusal as the message. */
const char *clg_lookup(struct choice *choice, const struct query *query);

/* Counts and estimates the choice's launches, or returns why it cannot serve. A pure function. */
const char *clg_estimate(struct schedule *schedule, const struct query *query,
                         const struct choice *choice);

/* The same with the launches described, for the caller to free. CLGEMM_UNSUPPORTED if it declines.
 */
clgemm_status clg_describe(struct schedule *schedule, const struct query *query,
                           const struct choice *choice);

/* Why the solver serves the query with none of its presets. */
const char *clg_refusal_of(const struct solver *solver, const struct query *query);

struct neighbour {
    const struct choice *choice;
    float distance;
};

/* Whether the costs of the estimates were fitted to this GPU, or to one of its architecture. */
static inline bool has_fitted_costs(const struct device *device)
{
    return device->costs.exist || device->compute_capability == 90;
}

/* A neighbour's choice counts as so many times slower than its estimate. Only close neighbours know
 * better than fitted costs. */
static inline double distance_penalty(const struct neighbour *neighbour,
                                      const struct device *device)
{
    return 1 + (has_fitted_costs(device) ? 0.06 : 0.02) * neighbour->distance;
}

/* Fills `nearest` with the choices of up to `wanted` similar problems, and returns how many. */
int clg_nearest(struct neighbour *nearest, int wanted, const struct database *database,
                const struct query *query);

/* Gives `choice` the query's filter and the best values for its swept parameters, and returns its
 * estimated microseconds; INFINITY if no values fit. */
double clg_fit(struct choice *choice, const struct query *query);

#endif
