#ifndef CLG_ATTENTION_ARGUMENTS_H
#define CLG_ATTENTION_ARGUMENTS_H

#ifndef __OPENCL_C_VERSION__
#include "common/shared.h"
#endif

/* The offset counts bytes, and the strides elements. */
struct attention_tensor {
    cl_long offset, batch, head, row;
};

enum mask_kind { NO_MASK, BOOLEAN_MASK, ADDED_MASK };

/* What a slice of the keys leaves for a row: its sums, then its largest logit and its total weight.
 */
#define PARTIAL_FLOATS(depth) (((depth) + 3) / 4 * 4 + 4)

/* Heads that share their keys may be `packed` into one matrix, a row of each for every query, so
 * that the keys are read once for all of them. Tiles are bands of a matrix's rows. */
struct attention_arguments {
    struct attention_tensor q, k, v, mask, out;
    cl_long lengths_offset, partials_offset, scratch_offset;
    cl_ulong fingerprint; /* of the tensor maps */
    struct tiling tiling; /* m counts matrices, and n tiles from a matrix's last */
    struct divisor packed, matrices_in_batch, matrices_of_kv_head;
    cl_int queries, keys, planned_keys, rows, tile_rows, row_tiles, causal, ragged;
    /* A logit is score * scale + mask, and its weight is exp2((logit - largest) * to_log2). Where
     * it can, to_log2 has the caller's scale, and `scale` is 1. */
    cl_float scale, to_log2;
    cl_int adds_mask, worker_floats, batch, unused;
};

#endif
