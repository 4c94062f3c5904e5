#ifndef CLG_CPU_ARGUMENTS_H
#define CLG_CPU_ARGUMENTS_H

#ifndef __OPENCL_C_VERSION__
#include "common/shared.h"
#endif

/* How a matrix is cut into parts and k into blocks, and how a worker's scratch is laid out. */
struct blocking {
    cl_int parts_m, parts_n, part_rows, pieces;
    cl_int depth, pitch; /* the values of k in a block, and the words of a packed line */
    cl_int worker_bytes, staged_at, sums_at; /* after a line of zeros, and the panels */
    cl_int is_pointwise;                     /* the window is a plain matrix */
    cl_int streams_b; /* prepared weights pass so few rows that memory is the limit */
};

#define OWN_ARGUMENTS struct blocking blocking

#endif
