/* Attention as a problem. Q, K and V are the buffers A, B and C, and the mask is the bias. */
#ifndef CLG_PROBLEM_ATTENTION_H
#define CLG_PROBLEM_ATTENTION_H

#include "problem/contraction.h"

/* Those that have strides. */
enum attention_axis { ALONG_BATCH, ALONG_HEADS, ALONG_ROWS, ATTENTION_AXES };

const int64_t *clg_attention_strides(const clgemm_attention *attention, clgemm_buffer buffer);
const char *clg_attention_buffer_name(clgemm_buffer buffer);

/* How many keys a query sees on average, whatever the mask hides. */
double clg_mean_keys(const clgemm_attention *attention);

/* See struct problem_kind. */
clgemm_status clg_check_attention(struct problem *problem, const struct problem *given);
void clg_imply_attention(struct problem *implied, const struct problem *problem);
struct stored_matrix clg_attention_matrix(const struct problem *problem, clgemm_buffer buffer);
void clg_lower_attention(struct contraction *contraction, const struct problem *problem);

#endif
