/* Elements of any type, on the host. */
#ifndef HARNESS_ELEMENT_H
#define HARNESS_ELEMENT_H

#include "problem/problem.h"

double element_get(const void *array, clgemm_type type, int64_t index);

/* Rounds to nearest even. */
void element_set(void *array, clgemm_type type, int64_t index, double value);

/* The nearest value of the type. */
double element_round(clgemm_type type, double value);

/* The distance from `value` to the next value of the type, away from zero. */
double element_spacing(clgemm_type type, double value);

#endif
