/* What every problem lowers to, and all that a family sees:
 *
 *     out[batch][row][column] = epilogue(sum over k of A[batch][row][k] * B[batch][column][k])
 *
 * The output is always row-major. Both operands are indexed by (line, k), where a line is a row of
 * the output for A and a column of it for B. */
#ifndef CLG_CONTRACTION_H
#define CLG_CONTRACTION_H

#include "problem/problem.h"

struct operand {
    clgemm_buffer buffer;
    int64_t workspace_offset; /* in bytes, if `buffer` is the workspace */
    int64_t ld;               /* between lines if k_major, else between values of k */
    int64_t batch_stride;
    int64_t plane_stride; /* between the terms of a split input, or the slices of a split k */
    bool k_major;
    bool aligned; /* the first element is on a 16-byte boundary */
};

/* A convolution's view of A. A row is (image, output position), and k is (tap, channel). Axis 0 is
 * the fastest; axes past `rank` have size 1. */
struct window {
    int rank; /* 0: A is a plain matrix */
    int64_t images, channels;
    int64_t input[3], output[3], filter[3], stride[3], dilation[3], padding[3];
    int64_t input_pitch[3], image_pitch;
    int64_t tap_pitch; /* between the taps of B; above `channels` only after repacking */
};

struct contraction {
    int64_t batch, m, n, k;
    clgemm_type type, out_type;
    clgemm_math math;
    struct operand a, b, out;
    struct window window;
    clgemm_bias bias;
    int64_t bias_batch_stride;
    int planes; /* the terms that each input is split into for math=split */
    int slices; /* the parts that k is split into, stored as further batches of the output */
};

void clg_lower(struct contraction *contraction, const struct problem *problem);

static inline bool is_empty(const struct contraction *contraction)
{
    return !contraction->batch || !contraction->m || !contraction->n;
}

static inline double flop_count(const struct contraction *contraction)
{
    return 2.0 * (double)contraction->batch * (double)contraction->m * (double)contraction->n *
           (double)contraction->k;
}

static inline int64_t tap_count(const struct window *window)
{
    return window->filter[0] * window->filter[1] * window->filter[2];
}

/* Whether every line of the operand starts at a multiple of `width` elements in memory. */
bool clg_lines_aligned(const struct contraction *contraction, const struct operand *operand,
                       int width);

/* Whether, besides, the operand consists of whole vectors of `width` adjacent elements. */
bool clg_whole_vectors(const struct contraction *contraction, const struct operand *operand,
                       int width);

#endif
