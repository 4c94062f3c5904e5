/* clgemm-tune --fit and --refit */
#ifndef TUNER_FIT_H
#define TUNER_FIT_H

#include "timings.h"

/* Fits the costs of the estimates, starting from their defaults, prints how good they are before
 * and after, and stores them in the user's database for the timings' device. */
clgemm_status fit_costs(struct timings *timings);

#endif
