#ifndef CLG_STRIP_GRADIENT_ARGUMENTS_H
#define CLG_STRIP_GRADIENT_ARGUMENTS_H

#ifndef __OPENCL_C_VERSION__
#include "common/shared.h"
#endif

/* Each row of the output is cut into strips. */
struct gradient_strips {
    struct divisor in_a_row;
    cl_uint count;
};

#define OWN_ARGUMENTS struct gradient_strips strips

#endif
