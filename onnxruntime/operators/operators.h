/* ONNX's operators, in terms of the values of a trace. Each file of this folder has a table. */
#ifndef PROVIDER_OPERATORS_H
#define PROVIDER_OPERATORS_H

#include "trace/trace.h"

/* A later one could give an operator another meaning. */
enum { NEWEST_OPSET = 25 };

/* The inputs that a tracer gets are padded with NULL to at least so many. */
enum { MOST_INPUTS = 9 };

enum work {
    MEASURES, /* its result is always known while tracing */
    FOLDS,    /* it can be, if its inputs are */
    LAUNCHES,
    MULTIPLIES
};

#define ON_HOST(input) (1U << (input))

struct op {
    const char *name; /* with "domain." in front, unless it is ONNX's own */
    int since;        /* the first version that is served */
    unsigned types;   /* of its first input */
    enum work work;
    /* Returns the first output. */
    struct value *(*trace)(struct trace *trace, const struct node *node, struct value **in);
    int detail;             /* for a tracer that several operators share */
    const char *attributes; /* all that are understood, between spaces */
    unsigned host_inputs;   /* those whose elements the tracer reads */
    /* Why a node is not served exactly, or NULL. The node's op is already set. */
    const char *(*refuse)(const struct node *node);
};

/* Each ends with an empty entry. */
extern const struct op activation_ops[], conv_ops[], elementwise_ops[], gather_ops[], matmul_ops[],
    packed_ops[], normalisation_ops[], pool_ops[], quantisation_ops[], reduction_ops[], shape_ops[],
    slice_ops[];

/* What merge_projections() makes: a matmul and a bias, cut into the widths of "split". */
extern const struct op projections_op;

const struct op *find_op(const char *domain, const char *type);

/* Whether tracing must know the elements of an output, or of that input. */
bool gives_shapes(const struct node *node);
bool needs_on_host(const struct node *node, int input);

struct list {
    bool is_given;
    int count;
    const int64_t *at;
};

/* Many lists of integers began as attributes and became inputs. Either may be NULL. */
struct list list_of(struct trace *trace, const struct value *input, const char *attribute);

/* A bit for each. */
unsigned set_of_axes(struct list axes, int rank);

/* ---- window.c ---- */

bool pads_to_same(const struct node *node);
const char *refuse_window(const struct node *node);

/* From the attributes. It pads as auto_pad asks. */
struct window read_window(const struct node *node, struct shape input, struct shape filter);

static inline int64_t reach_of(const struct window *window, int axis)
{
    return window->dilation[axis] * (window->size[axis] - 1) + 1;
}

/* ---- product.c ---- */

/* The `detail` of a product. */
enum form { PLAIN_FORM, INTEGER_FORM, QLINEAR_FORM };
#define QLINEAR_HOST_INPUTS (ON_HOST(6) | ON_HOST(7))

int weights_index(const struct node *node);
const char *refuse_quantisation(const struct node *node, bool has_columns);

/* Completes a matmul or a convolution whose kind, shape and geometry are set. */
struct value *add_product(struct trace *trace, struct value product, struct value *a,
                          struct value *b, struct value **in);

#endif
