#ifndef CLG_CPU_ARGUMENTS_H
#define CLG_CPU_ARGUMENTS_H

#ifndef __OPENCL_C_VERSION__
#include "common/shared.h"
#endif

/* The rows of a filter gradient's B that are gathered before they are packed. */
#define GATHERED_PIXELS 16

/* How a matrix is cut into parts and k into blocks, and how a worker's scratch is laid out. With
 * it, the largest kernels' arguments nearly fill the 1,024 bytes that OpenCL guarantees. */
struct blocking {
    cl_long window_bytes; /* from a group's first input to its last */
    cl_long common_at; /* after the workers' parts: each tile's sums, or what is packed for all */
    cl_ushort job_rows, job_columns; /* of A and B that are packed for all at a time; or 0 */
    cl_int slice_bytes;
    cl_int interleaved; /* so many matrices take turns, a tile each */
    cl_int strip_depth; /* the values of k that AMX stages at once */
    cl_int parts_m, parts_n, part_rows;
    cl_int depth, pitch; /* the values of k in a block, and the words of a packed line */
    cl_int worker_bytes;
    cl_int staged_at, spans_at, sums_at; /* after a line of zeros, and the panels */
    unsigned char pieces;                /* of a tile */
    unsigned char spared;                /* the last pieces of a share, which others leave alone */
    unsigned char is_pointwise;          /* the window is a plain matrix */
    unsigned char streams_b; /* prepared weights pass so few rows that memory is the limit */
};

#define OWN_ARGUMENTS struct blocking blocking

#endif
