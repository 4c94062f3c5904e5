#ifndef CLG_HOPPER_ARGUMENTS_H
#define CLG_HOPPER_ARGUMENTS_H

#ifndef __OPENCL_C_VERSION__
#include "common/shared.h"
#endif

/* A tensor as the copy engine sees it. Axis 0 is contiguous; one copy moves a box. */
struct tensor_shape {
    cl_ulong stride_bytes[4]; /* of axes 1 to 4 */
    cl_uint size[5];
    cl_ushort box[5], box_stride[5];
};

/* A tile is a box of output pixels with power-of-two sides. A step of a filter gradient is a box of
 * A. */
struct box_arguments {
    cl_ulong fingerprint; /* of the shapes and their types */
    struct tensor_shape a, b, out;
    struct divisor boxes[3], steps_per_tap;
    cl_int log2_side[3];
    cl_int tile_rows;                 /* of a plain matrix; a multiple of 16 */
    cl_uint a_bytes, b_bytes;         /* that the boxes of one plane of a step have */
    cl_uint short_row_bytes;          /* of a k-major box, if they are fewer than a step's; or 0 */
    cl_ushort keeps_b;                /* in the stages where a work-group's first tile put it */
    cl_uchar b_passes, output_passes; /* too large to be in the cache when it is next read */
};

#define OWN_ARGUMENTS struct box_arguments box

#endif
