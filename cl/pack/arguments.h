#ifndef CLG_PACK_ARGUMENTS_H
#define CLG_PACK_ARGUMENTS_H

#ifndef __OPENCL_C_VERSION__
#include "common/shared.h"
#endif

/* Each `width` lines of the source go `before` lines into `padded_width` lines of the copy. */
struct padding {
    struct divisor padded_width;
    cl_int width, before, unused;
};

/* Of copy.cl and transpose_bytes.cl. Lines of `length` elements are `from.ld` apart, and the
 * elements `from.inc`. */
struct copy_arguments {
    struct placement from;
    cl_long to_offset, to_ld, to_stride;
    struct tiling tiling;
    struct padding padding;
    struct divisor batch_size[3];
    cl_int length;
};

/* Of decode.cl. */
struct decode_arguments {
    cl_long copy_stride;
    struct padding padding;
};

#define OWN_ARGUMENTS struct decode_arguments decode

#endif
