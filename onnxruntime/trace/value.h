/* A subgraph, for one set of input shapes, as values of a few kinds. Every shape is settled here,
 * and arithmetic on shapes is already done. */
#ifndef PROVIDER_VALUE_H
#define PROVIDER_VALUE_H

#include "graph/op.h"
#include "trace/functions.h"

enum kind {
    KNOWN, /* on the host, while tracing; so is every value without elements */
    INPUT,
    RESHAPE,
    SELECT,
    CONCAT,
    GATHER, /* its inputs are the data and an index for each axis of `lookup` */
    MAP,    /* an elementwise function, with broadcasting */
    REDUCE, /* it keeps the axes */
    SCAN,   /* running sums */
    SOFTMAX,
    NORM,
    POOL,
    MATMUL,
    CONV,
    ATTENTION
};

struct lookup {
    int first_axis;          /* of the adjacent axes of the data that the indices are for */
    int data_axis[MAX_RANK]; /* for each axis of the result, that which it walks, or -1 */
};

struct reduction {
    enum function function;
    unsigned axes;
    bool is_mean;
};

/* A softmax or a norm. */
struct normalisation {
    int axis;
    bool is_logarithmic, is_centred;
    double epsilon;
};
enum { NORM_SCALE = 1, NORM_SHIFT, NORM_INPUTS };

/* Of a convolution or a pooling, over the axes after the batch and the channels. */
struct window {
    int rank;
    int64_t size[CLGEMM_MAX_RANK], stride[CLGEMM_MAX_RANK], dilation[CLGEMM_MAX_RANK];
    int64_t before[CLGEMM_MAX_RANK], after[CLGEMM_MAX_RANK], output_padding[CLGEMM_MAX_RANK];
};

struct pooling {
    struct window window;
    bool is_maximum, counts_padding;
};

/* The inputs of a matmul or a convolution. A filter has its channels last. */
enum slot { A, B, RESIDUAL, BIAS, SCALE_A, SCALE_B, ZERO_A, ZERO_B, EXTRA };
enum { SLOTS = EXTRA + CLGEMM_MAX_EXTRAS };

struct product {
    clgemm_weights **weights; /* where a constant B is kept once it is prepared */
    clgemm_type packed_type;  /* of a B that is bytes of n rows, with scales for each `block` */
    int64_t block;
    struct window window;
    int64_t groups;
    bool is_transposed;

    double alpha, low, high; /* a slope is `low` */
    clgemm_activation activation;
    const char *expression;
    double out_scale, out_zero;
};

/* The keys are transposed. */
enum { QUERIES, KEYS, VALUES, MASK, ATTENTION_INPUTS };

/* Part of one axis, or everything if the count is 0. */
struct range {
    bool is_set;
    int axis;
    int64_t start, count;
};

struct value {
    enum kind kind;
    enum type type;
    struct shape shape;
    int input_count;
    struct value **inputs; /* optional ones may be NULL */
    union {
        struct selection selection;
        int axis; /* of a concatenation or a scan */
        struct lookup lookup;
        enum function function;
        struct reduction reduction;
        struct normalisation normalisation;
        struct pooling pooling;
        struct product product;
        double scale; /* of attention's scores */
    };
    struct node *node; /* for messages */

    struct value *earlier, *later;
    int uses;
    bool is_output;
    struct range needed;
    struct value *chain;           /* the later map whose kernel computes this one, or itself */
    int chain_length, chain_reads; /* of such a kernel; a value that is read twice counts twice */
    /* Of a known value, and of any other once its step is made. Only a known one's is sure to have
     * the value's axes; see try_select(). */
    struct view view;
};

/* The type that a map computes in. */
static inline enum type operand_type(const struct value *map)
{
    return gives_truth(map->function) ? map->inputs[0]->type : map->type;
}

static inline bool is_map(const struct value *value, enum function function)
{
    return value->kind == MAP && value->function == function;
}

/* Kernels widen what they read, so they can skip a cast that does. */
static inline struct value *unwidened(struct value *x)
{
    return is_map(x, COPY) && x->type == F32 && x->inputs[0]->type == F16 ? x->inputs[0] : x;
}

static inline bool is_product(const struct value *value)
{
    return value->kind == MATMUL || value->kind == CONV;
}

/* That of a product's n, or along which a norm works. */
static inline int column_axis(const struct value *value)
{
    return value->kind == CONV   ? 1
           : value->kind == NORM ? value->normalisation.axis
                                 : value->shape.rank - 1;
}

/* An element of a known value, by its index in row-major order. */
union number known_element(const struct value *value, int64_t index);
double known_real(const struct value *value, int64_t index);

/* Whether the value is known and has one number throughout. */
bool is_scalar(const struct value *value, double *number);
bool is_number(const struct value *value, double number);

#endif
