/* Times a sample of the kernels that could serve each of many problems. */
#ifndef TUNER_MEASURE_H
#define TUNER_MEASURE_H

#include "timings.h"
#include "tune.h"

/* Of the problems `given` or, without any, of drawn ones until the budget is spent. Unless `path`
 * is NULL, it keeps that file up to date with them. */
clgemm_status measure_timings(struct timings *timings, const struct workload *given,
                              const struct settings *settings, const char *path);

#endif
