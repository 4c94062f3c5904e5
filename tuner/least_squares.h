/* Nonlinear least squares by Levenberg and Marquardt's method, with differences for derivatives. */
#ifndef TUNER_LEAST_SQUARES_H
#define TUNER_LEAST_SQUARES_H

#include "tooling.h"

struct least_squares {
    int unknowns;
    size_t count;
    double ridge; /* times the square of each unknown, added to the sum */
    /* `changed` is the one unknown that differs from the last call that had -1; or -1. */
    void (*find_residuals)(double *residuals, const double *x, int changed, void *context);
    void *context;
};

/* Moves `x` downhill, by at most so many steps. */
clgemm_status least_squares_solve(double *x, const struct least_squares *problem, int steps);

#endif
