#ifndef CLG_STENCIL_ARGUMENTS_H
#define CLG_STENCIL_ARGUMENTS_H

#ifndef __OPENCL_C_VERSION__
#include "common/shared.h"
#endif

/* Each image is cut into tiles of `rows` rows of `strips` strips. */
struct stencil_arguments {
    struct divisor across, down, strips, patch_width;
    cl_int rows, patch_pixels;
};

#define OWN_ARGUMENTS struct stencil_arguments stencil

#endif
