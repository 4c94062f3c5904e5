#ifndef CLG_SUBSTITUTION_ARGUMENTS_H
#define CLG_SUBSTITUTION_ARGUMENTS_H

#ifndef __OPENCL_C_VERSION__
#include "common/shared.h"
#endif

/* Solves L X = alpha B, where L is a lower triangle of `order` rows, and X has `count` columns. The
 * steps count elements and may be negative, which makes every side, triangle and transpose this
 * one.
 */
struct substitution_arguments {
    cl_long a_offset, b_offset, out_offset;
    cl_long a_row_step, a_column_step, x_row_step, x_column_step;
    cl_ulong alpha[2];
    cl_int order, count;
    cl_int is_unit, conjugates;
    cl_int reads_inputs, unused; /* if not, X is 0 */
};

#endif
