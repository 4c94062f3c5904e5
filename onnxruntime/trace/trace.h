/* Making values. Each function checks its shapes, and computes small results of known inputs. */
#ifndef PROVIDER_TRACE_H
#define PROVIDER_TRACE_H

#include "trace/value.h"

struct host_tensor {
    enum type type;
    struct shape shape;
    void *data;
};

struct trace {
    struct pool pool;
    const struct graph *graph;
    struct value **of_tensor;
    struct value *first, *last; /* each after its inputs */
    struct node *node;          /* being traced */
};

/* The trace starts out zeroed, and its pool is the caller's to empty. */
void trace_graph(struct trace *trace, const struct graph *graph, const struct host_tensor *inputs);

static inline struct value *value_of(const struct trace *trace, const struct tensor *tensor)
{
    return tensor ? trace->of_tensor[tensor - trace->graph->tensors] : NULL;
}

/* For a node's outputs after the first. It may lack that output. */
void set_output(struct trace *trace, int index, struct value *value);

/* Adds a copy of the value, with a copy of its list of inputs. */
struct value *add_value(struct trace *trace, struct value given);
#define INPUTS(...)                                                                                \
    .input_count = sizeof((struct value *[]){__VA_ARGS__}) / sizeof(struct value *),               \
    .inputs = (struct value *[])                                                                   \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }

/* ---- known.c ---- */

/* Row-major zeros, for the caller to fill. */
struct view host_view(struct pool *pool, enum type type, struct shape shape, void **data);
struct view copy_on_host(struct pool *pool, const struct view *view);

struct value *known(struct trace *trace, struct view view);
struct value *scalar(struct trace *trace, enum type type, double number);
struct value *integers(struct trace *trace, struct shape shape, const int64_t *elements);

/* ---- fold.c ---- */

/* Makes the value known, if its inputs are, and it is small or decides shapes. */
void fold(struct trace *trace, struct value *value);

/* A gather's data over the result's axes, with every index at 0. `data` has the input's axes. */
struct view gathered_view(const struct value *gather, const struct view *data);

/* ---- movement.c ---- */

struct value *reshape(struct trace *trace, struct value *x, struct shape shape);
struct value *transpose(struct trace *trace, struct value *x, struct order order);
struct value *swap_last_axes(struct trace *trace, struct value *x);
struct value *slice(struct trace *trace, struct value *x, int axis, int64_t start, int64_t count,
                    int64_t step);
struct value *expand(struct trace *trace, struct value *x, struct shape shape);
struct value *concat(struct trace *trace, struct value **parts, int count, int axis);

/* As NumPy's. */
struct value *take(struct trace *trace, struct value *x, int axis, struct value *indices);

/* Gives a vector the axes with which it broadcasts along `axis` of x. */
struct value *along_axis(struct trace *trace, struct value *vector, const struct value *x,
                         int axis);

/* ---- arithmetic.c ---- */

struct value *unary(struct trace *trace, enum function function, struct value *a);
struct value *binary(struct trace *trace, enum function function, struct value *a, struct value *b);
struct value *ternary(struct trace *trace, enum function function, struct value *a, struct value *b,
                      struct value *c);
struct value *with_number(struct trace *trace, enum function function, struct value *a, double b);
struct value *clamp(struct trace *trace, struct value *x, double low, double high);
struct value *cast(struct trace *trace, struct value *x, enum type type);
struct value *reduce(struct trace *trace, struct value *x, struct reduction reduction);
struct value *softmax(struct trace *trace, struct value *x, struct normalisation how);
struct value *norm(struct trace *trace, struct value *x, struct normalisation how);

/* What a reduction starts from. */
union number neutral_element(enum function function, enum type type);

#endif
