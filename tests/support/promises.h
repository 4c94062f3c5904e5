/* What each family must serve. A family may serve more, but a test fails if it declines any of
 * this. The promises are written in the terms of clgemm.h and share no code with the families, so a
 * refusal that creeps into one cannot excuse itself. */
#ifndef TESTS_PROMISES_H
#define TESTS_PROMISES_H

#include "tooling.h"

/* Whether the family promises anything on the device. A family with no promises fails the test. */
bool must_run_on(const struct solver *solver, const struct device *device);

bool must_serve(const struct solver *solver, const struct device *device,
                const struct problem *problem);

/* CLGEMM_UNSUPPORTED, with a message, if the family must serve the problem and no preset does. */
clgemm_status check_promise(const struct solver *solver, const struct device *device,
                            const struct problem *problem);

/* It serves no matmul and no convolution. */
bool has_only_routines(const struct solver *solver);

#endif
