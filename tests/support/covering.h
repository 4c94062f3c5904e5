/* A short, deterministic list of cases that has every value of each of a family's parameters. It
 * follows from the family's table, so a new value is in it at once, or is reported as missing. */
#ifndef TESTS_COVERING_H
#define TESTS_COVERING_H

#include "support/suite.h"

enum { MOST_COVERING_CASES = 96 };

struct covering {
    const struct solver *solver;
    struct covering_case {
        struct choice choice;
        struct problem problem;
    } cases[MOST_COVERING_CASES];
    int count;
};

/* Cases that the family serves on the device. They share compiled kernels where they can. */
void cover_parameters(struct covering *covering, const struct solver *solver,
                      const struct device *device);

/* CLGEMM_UNSUPPORTED, with a message that lists them, if some values are in no case. */
clgemm_status check_coverage(const struct covering *covering);

#endif
