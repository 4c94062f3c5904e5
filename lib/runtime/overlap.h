/* Whether operands share a byte. Views may interleave, as the blocks of one matrix and the channel
 * slices of one tensor do, so their ranges alone do not tell. */
#ifndef CLG_OVERLAP_H
#define CLG_OVERLAP_H

#include "problem/problem.h"

/* From an operand's first byte to its last. Sub-buffers resolve to their parent, and buffers over
 * host memory to that. */
struct location {
    cl_mem buffer; /* NULL for host memory */
    uint64_t start;
    size_t bytes; /* 0 for an operand that is not used */
};

/* The whole answer for operands without gaps. */
static inline bool ranges_overlap(const struct location *a, const struct location *b)
{
    return a->buffer == b->buffer && a->bytes && b->bytes && a->start < b->start + b->bytes &&
           b->start < a->start + a->bytes;
}

/* Refuses an output or a workspace that shares a byte with another operand. C may be exactly the
 * output. `locations` are by clgemm_buffer. */
clgemm_status clg_check_apart(const struct problem *problem,
                              const struct location locations[CLG_BUFFERS]);

#endif
