#ifndef CLG_WEIGHTS_ARGUMENTS_H
#define CLG_WEIGHTS_ARGUMENTS_H

#ifndef __OPENCL_C_VERSION__
#include "common/shared.h"
#endif

/* Matrices of `lines` by `depth` elements. In the source, lines are `from.ld` apart and values of k
 * `from.inc`. The copy is `across` lines or panels of `along` pieces each. */
struct arrange_arguments {
    struct placement from;
    cl_long batch_size[4], lines, depth;
    cl_long to_offset, to_ld, across, along, pieces;
    cl_int in_panels, unused;
};

#endif
