#ifndef CLG_MERGED_GROUPS_ARGUMENTS_H
#define CLG_MERGED_GROUPS_ARGUMENTS_H

#ifndef __OPENCL_C_VERSION__
#include "common/shared.h"
#endif

/* So many groups, of so many input channels each, were one. */
struct merging {
    struct divisor groups, channels;
};

#define OWN_ARGUMENTS struct merging merging

#endif
