/* The parts of the suite for the public API. */
#ifndef TESTS_API_H
#define TESTS_API_H

#include "support/exercise.h"

/* Every family takes bf16, so CLGEMM_KERNEL can bring each to bear on this. */
#define PRODUCT "matmul m=72 n=88 k=264 trans_b=1 type=bf16"

void add_descriptor_tests(TCase *tests);
void add_one_call_tests(TCase *tests);
void add_plan_tests(TCase *tests);
void add_queue_tests(TCase *tests);
void add_refusal_tests(TCase *tests);

/* The exercise as a call to clgemm_sgemm() or its like. */
clgemm_status call_blas(const struct exercise *exercise, cl_command_queue queue, cl_event *event);

#endif
