/* A database's "costs": the constants of the estimates, fitted to its device. */
#ifndef CLG_STORED_COSTS_H
#define CLG_STORED_COSTS_H

#include "solvers/costs.h"

#include <jansson.h>

/* Does nothing if the file has none. Those that it lacks, or has wrong, get their defaults. */
void clg_costs_read(struct fitted_costs *costs, json_t *root, const char *name);

/* NULL without memory. */
json_t *clg_costs_json(const struct fitted_costs *costs);

/* How far from its default a cost may be, as a factor. */
#define CLG_COST_RANGE 1000

#endif
