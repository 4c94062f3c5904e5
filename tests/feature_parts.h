/* The parts of the suite for docs/features.md. tests/kernels.c draws random combinations and judges
 * them by the host reference; these tests pin their meaning to facts that owe nothing to it. */
#ifndef TESTS_FEATURE_PARTS_H
#define TESTS_FEATURE_PARTS_H

#include "support/exercise.h"

void add_conv_tests(TCase *tests);
void add_fusion_tests(TCase *tests);
void add_type_tests(TCase *tests);

struct data {
    clgemm_buffer role;
    const void *content;
    size_t bytes;
};
#define DATA(role, array)                                                                          \
    {                                                                                              \
        CLGEMM_BUFFER_##role, array, sizeof(array)                                                 \
    }

clgemm_operands default_operands(void);

/* Runs the problem on `inputs`, which must be of exactly the plan's sizes and end with a NULL
 * content. `out` holds the output's bytes before and after. */
void compute(void *out, size_t bytes, const char *problem, clgemm_operands operands,
             const struct data *inputs);

#define COMPUTE(out, problem, operands, ...)                                                       \
    compute(out, sizeof(out), problem, operands, (const struct data[]){__VA_ARGS__, {0}})

#endif
