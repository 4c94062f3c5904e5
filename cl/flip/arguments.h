#ifndef CLG_FLIP_ARGUMENTS_H
#define CLG_FLIP_ARGUMENTS_H

#ifndef __OPENCL_C_VERSION__
#include "common/shared.h"
#endif

/* For each phase and group there are n lines of k elements: taps of `channels` each. */
struct flip_arguments {
    cl_long from_offset, to_offset;
    struct tiling tiling;
    struct forward_axis axes[3];
    struct divisor groups, channels;
    cl_int n, k;
};

#endif
