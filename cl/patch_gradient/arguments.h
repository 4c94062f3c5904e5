#ifndef CLG_PATCH_GRADIENT_ARGUMENTS_H
#define CLG_PATCH_GRADIENT_ARGUMENTS_H

#ifndef __OPENCL_C_VERSION__
#include "common/shared.h"
#endif

/* Each image of the output's gradient is cut into rectangles, which are the steps of k. */
struct rectangle_arguments {
    struct divisor across, down;
};

#define OWN_ARGUMENTS struct rectangle_arguments rectangles

#endif
