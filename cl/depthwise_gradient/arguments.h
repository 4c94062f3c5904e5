#ifndef CLG_DEPTHWISE_GRADIENT_ARGUMENTS_H
#define CLG_DEPTHWISE_GRADIENT_ARGUMENTS_H

#ifndef __OPENCL_C_VERSION__
#include "common/shared.h"
#endif

/* A worker's sums, which stay in the second-level cache at worst. */
#define TOTAL_BYTES (64 << 10)

/* Each row of the output is cut into runs of pixels, which are the steps of k. */
struct run_arguments {
    struct divisor in_a_row;
    cl_int pixels;   /* of a run */
    cl_int channels; /* of a tile */
    cl_int unused;
};

#define OWN_ARGUMENTS struct run_arguments runs

#endif
