#ifndef CLG_TRANSPOSE_ARGUMENTS_H
#define CLG_TRANSPOSE_ARGUMENTS_H

#ifndef __OPENCL_C_VERSION__
#include "common/shared.h"
#endif

struct transpose_arguments {
    cl_long from_offset, to_offset;
    cl_uint rows, columns;
};

#endif
