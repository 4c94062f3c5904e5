#ifndef CLG_PATCH_ARGUMENTS_H
#define CLG_PATCH_ARGUMENTS_H

#ifndef __OPENCL_C_VERSION__
#include "common/shared.h"
#endif

/* Each image of the output is cut into rectangles. */
struct patch_arguments {
    struct divisor across, down;
    cl_int count, in_a_tile;
};

#define OWN_ARGUMENTS struct patch_arguments patches

#endif
