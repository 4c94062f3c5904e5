/* The parts of the suite for what tensor cores put at risk. */
#ifndef TESTS_TENSOR_CORES_H
#define TESTS_TENSOR_CORES_H

#include "support/exercise.h"

void add_accuracy_tests(TCase *tests);
void add_map_tests(TCase *tests);

/* A plan of CLGEMM_KERNEL's family, else of the device's tensor cores, else the usual one. */
clgemm_plan *tensor_core_plan(const char *problem);

#endif
