#ifndef CLG_UNFOLD_ARGUMENTS_H
#define CLG_UNFOLD_ARGUMENTS_H

#ifndef __OPENCL_C_VERSION__
#include "common/shared.h"
#endif

/* What a triangle stands for. */
enum structure { TRIANGULAR_MATRIX, UNIT_TRIANGULAR_MATRIX, SYMMETRIC_MATRIX, HERMITIAN_MATRIX };

/* The copy has `rows` of `columns` adjacent elements. */
struct unfold_arguments {
    cl_long from_offset, to_offset, from_ld, to_ld;
    struct tiling tiling;
    cl_int rows, columns;
    cl_int transposes, conjugates;
    cl_int triangle; /* of the copy, that the source has */
    cl_int structure;
};

#endif
