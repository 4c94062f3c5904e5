/* Rewrites a trace into fewer launches. A rewrite changes a value in place, and takes its new
 * inputs from among its ancestors, or puts them before it, so the order holds. Values that nothing
 * uses get no step. */
#ifndef PROVIDER_FUSION_H
#define PROVIDER_FUSION_H

#include "trace/trace.h"

/* Leaves each value's `uses` and `chain` set. */
void fuse(struct trace *trace);

/* Each is tried on every value. */
void find_activation(struct value *value);
void find_norm(struct trace *trace, struct value *value);
void find_attention(struct trace *trace, struct value *value);
void find_padding(struct value *value);
void join_epilogue(struct trace *trace, struct value *value);

void narrow_to_needs(struct trace *trace);

/* Decides which maps are computed within the kernel of a later one. */
void find_chains(struct trace *trace);

/* Values that are made between these two calls come just before `user`. The first returns what the
 * second needs. */
struct value *begin_insertion(struct trace *trace, struct value *user);
void end_insertion(struct trace *trace, struct value *user, struct value *last);

/* What is left without its products and quotients by known numbers, which multiply `factor`. */
struct value *unscaled(struct value *value, double *factor);

/* If the value is that function of something and a known number, that something. */
struct value *beside_number(const struct value *value, enum function function, double *number);

#endif
