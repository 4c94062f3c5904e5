/* ONNX's operators, in terms of the values of a trace. Each file of this folder has a table. */
#ifndef PROVIDER_OPERATORS_H
#define PROVIDER_OPERATORS_H

#include "trace/trace.h"

/* A later one could give an operator another meaning. */
enum { NEWEST_OPSET = 25 };

/* Each ends with an empty entry. */
extern const struct op activation_ops[], attention_ops[], conv_ops[], einsum_ops[],
    elementwise_ops[], gather_ops[], grouped_query_ops[], matmul_ops[], multi_head_ops[],
    normalisation_ops[], packed_ops[], pool_ops[], qlinear_ops[], quantisation_ops[],
    reduction_ops[], resize_ops[], rotary_ops[], shape_ops[], slice_ops[];

/* What merge_projections() makes: a matmul and a bias, cut into the widths of "split". */
extern const struct op projections_op;

const struct op *find_op(const char *domain, const char *type);

struct list {
    bool is_given;
    int count;
    const int64_t *at;
};

/* Many lists of integers began as attributes and became inputs. Either may be NULL. */
struct list list_of(struct trace *trace, const struct value *input, const char *attribute);

/* The numbers from `first` on, in i64. */
struct value *counting(struct trace *trace, int64_t first, struct shape shape);

/* A bit for each. */
unsigned set_of_axes(struct list axes, int rank);

/* ---- matmul.c ---- */

/* Of matrices or batches of them, for a node that multiplies. */
struct value *multiply(struct trace *trace, struct value *a, struct value *b, struct value **in);

/* ---- quantisation.c: scales and zero points are as the node's axis and block_size say ---- */

struct value *quantise(struct trace *trace, struct value *x, struct value *scale,
                       struct value *zero, enum type type);

/* To f32. */
struct value *dequantise(struct trace *trace, struct value *x, struct value *scale,
                         struct value *zero);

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
enum form { UNWEIGHTED_FORM, PLAIN_FORM, INTEGER_FORM, QLINEAR_FORM, QGEMM_FORM };
#define QLINEAR_HOST_INPUTS (ON_HOST(6) | ON_HOST(7))

int weights_index(const struct node *node);
const char *refuse_quantisation(const struct node *node, bool has_columns);

/* Completes a matmul or a convolution whose kind, shape and geometry are set. */
struct value *add_product(struct trace *trace, struct value product, struct value *a,
                          struct value *b, struct value **in);

#endif
