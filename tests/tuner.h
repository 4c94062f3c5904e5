/* What the suites of clgemm-tune share. */
#ifndef TESTS_TUNER_H
#define TESTS_TUNER_H

#include "support/commands.h"

#include <jansson.h>

#define SHAPES(count) "seq -f 'matmul m=%%g n=9 k=9' " #count " >shapes.txt; "

/* Six candidates, one for each size of work-group. */
#define SIX_KERNELS "CLGEMM_KERNEL='direct rows=1 columns=1 split_k=1' "
#define SMALL "matmul m=9 n=9 k=9"
#define TUNE_GROUP(size)                                                                           \
    "CLGEMM_KERNEL='direct rows=1 columns=1 group=" #size " split_k=1' clgemm-tune '" SMALL "'"
#define LAST_LINE "    if (row < call->sizes->m && column < call->sizes->n)"

#endif
