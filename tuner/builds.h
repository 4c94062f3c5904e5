/* Makes several plans at once, since compiling takes most of a search's time. */
#ifndef TUNER_BUILDS_H
#define TUNER_BUILDS_H

#include "plan/plan.h"

enum { MOST_BUILDS = 16 };

/* How many builds are worth running side by side. */
int builds_at_once(const struct device *device);

/* A plan that cannot be built is NULL, and the log says why. */
void build_plans(clgemm_plan **plans, clgemm_context *context, const struct problem *problem,
                 const struct choice *choices, int count);

#endif
