/* Finds the best values for a kernel's swept parameters, by their estimates. */
#ifndef CLG_SWEEP_H
#define CLG_SWEEP_H

#include "tuning/lookup.h"

struct fit {
    struct choice choice;
    double score;  /* the estimated microseconds, with any penalty */
    double cutoff; /* no score above it is of use */
    bool counts_compiling;
    enum generality generality;
};

/* Improves `best->choice` and returns its score; INFINITY if no values fit. `*needless` is a set of
 * ways of repacking that it skips. It adds those that the solver's other kernels can skip too. */
double clg_sweep(struct fit *best, const struct query *query, unsigned *needless);

bool clg_is_rejected(const struct choice *choice, const struct query *query);

#endif
