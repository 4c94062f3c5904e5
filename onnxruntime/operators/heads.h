/* Tensors of batch x heads x rows x depth. */
#ifndef PROVIDER_HEADS_H
#define PROVIDER_HEADS_H

#include "operators/operators.h"

enum { ROW_AXIS = 2 };

/* From batch x rows x (heads * depth), unless it has its heads already, and back to that rank. */
struct value *split_heads(struct trace *trace, struct value *x, int64_t heads);
struct value *join_heads(struct trace *trace, struct value *x, int rank);

/* The past may be NULL. */
struct value *after_past(struct trace *trace, struct value *past, struct value *x);

/* Also hides the keys after each query's position, which is in a column. */
struct value *causal_mask(struct trace *trace, struct value *mask, struct value *positions,
                          int64_t keys);

/* With the node's scale and softcap. Keys are not transposed here, and may have fewer heads. */
struct value *attend(struct trace *trace, struct value *const operands[ATTENTION_INPUTS],
                     struct value **in);

/* ---- rotary.c ---- */

struct rotation {
    struct value *cosines,
        *sines;              /* for each position, or else for each row of each of the batch */
    struct value *positions; /* batch x rows, or NULL */
    int64_t pairs;           /* that turn, from the start of each head */
    bool is_interleaved;
};

/* Of x in heads. */
struct value *rotate(struct trace *trace, struct value *x, struct rotation rotation);

#endif
