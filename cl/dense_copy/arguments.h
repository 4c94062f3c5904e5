#ifndef CLG_DENSE_COPY_ARGUMENTS_H
#define CLG_DENSE_COPY_ARGUMENTS_H

#ifndef __OPENCL_C_VERSION__
#include "common/shared.h"
#endif

/* The copy has `rows` of `columns` adjacent elements. */
struct dense_copy_arguments {
    cl_long from_offset, to_offset, from_ld, to_ld;
    struct tiling tiling;
    cl_int rows, columns;
};

#endif
