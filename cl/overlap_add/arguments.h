#ifndef CLG_OVERLAP_ADD_ARGUMENTS_H
#define CLG_OVERLAP_ADD_ARGUMENTS_H

#ifndef __OPENCL_C_VERSION__
#include "common/shared.h"
#endif

/* An image has `pixels` inputs along each axis, and each input has `taps` contributions. */
struct overlap_arguments {
    struct forward_axis axes[3];
    cl_int pixels[3], taps;
    struct divisor runs, phases; /* of one line of outputs along axis 0; a run has one phase */
};

#define OWN_ARGUMENTS struct overlap_arguments overlap

#endif
