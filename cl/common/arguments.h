/* The arguments of a kernel that is built on operand.cl or epilogue.cl. A launch passes only the
 * parts that its kernel has: its solver's own, the sizes and strides, a window and phases, or
 * triangles. */
#ifndef CLG_ARGUMENTS_H
#define CLG_ARGUMENTS_H

#ifndef __OPENCL_C_VERSION__
#include "common/shared.h"
#endif

struct arguments {
#if defined(__OPENCL_C_VERSION__) && defined(OWN_ARGUMENTS)
    OWN_ARGUMENTS;
#endif
    struct scalars scalars;
    struct placement a, b, c, out;
    cl_long scratch_offset, aux_offset[AUX_SLOTS];
    cl_int batch, m, n, k, groups;
    cl_int a_axes, b_axes, shared_axes;
    struct divisor batch_size[3], block;
    struct tiling tiling;
    struct join_arguments join;
#ifndef __OPENCL_C_VERSION__
    union {
        struct window_arguments window;
        struct triangle_arguments triangles;
    };
#elif RANK
    struct window_arguments window;
#elif TRIANGULAR
    struct triangle_arguments triangles __attribute__((aligned(8)));
#endif
#if !defined(__OPENCL_C_VERSION__) || PHASED
    struct phase_arguments phases;
#endif
};

#endif
