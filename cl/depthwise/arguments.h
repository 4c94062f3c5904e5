#ifndef CLG_DEPTHWISE_ARGUMENTS_H
#define CLG_DEPTHWISE_ARGUMENTS_H

#ifndef __OPENCL_C_VERSION__
#include "common/shared.h"
#endif

/* Each row of the output is cut into strips. */
struct strip_arguments {
    struct divisor in_a_row;
    cl_int count, in_a_tile;
};

#define OWN_ARGUMENTS struct strip_arguments strips

#endif
