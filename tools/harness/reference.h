/* What each output should be, straight from the definitions in clgemm.h. It shares no index
 * arithmetic with the library. */
#ifndef HARNESS_REFERENCE_H
#define HARNESS_REFERENCE_H

#include "problem/problem.h"

/* The values of a buffer: element i is values[i % period]. */
struct tensor {
    const double *values;
    int64_t period;
};

/* Outputs are numbered from 0 in the order of memory, as `lines` of `length` adjacent elements. */
struct output_shape {
    int64_t lines, length;
};
struct output_shape reference_shape(const struct problem *problem);

/* Where output `index` lies in its buffer, and in C. */
int64_t reference_offset(const struct problem *problem, int64_t index);

struct product {
    double sum, magnitude; /* of the terms; of their absolute values */
    int64_t terms;
    int64_t bias_index;
};
struct product reference_product(const struct problem *problem, int64_t index, struct tensor a,
                                 struct tensor b);

/* How far a right answer may lie from `result`, given inputs of random sign. `product.magnitude`
 * must include alpha, C and the bias. */
double reference_tolerance(const struct problem *problem, struct product product, double result);

#endif
