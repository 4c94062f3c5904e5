/* What each output should be, straight from the definitions in clgemm.h. It shares no index
 * arithmetic with the library. Both parts of a complex number count as elements here. */
#ifndef CLG_REFERENCE_H
#define CLG_REFERENCE_H

#include "problem/problem.h"

/* The values of a buffer: element i is values[i % period]. */
struct tensor {
    const double *values;
    int64_t period;
};

struct place {
    int64_t batch, row, column;
};

/* The host's versions of the problem's expressions. They may at most double an error in x. */
struct host_expressions {
    double (*of_result)(double x, struct place place, const double *extras, const double *scalars);
    double (*of_a)(double x, const double *scalars), (*of_b)(double x, const double *scalars);
};

struct reference {
    const struct problem *problem;
    struct tensor tensors[CLG_BUFFERS];
    const clgemm_operands *operands; /* for its numbers */
    struct host_expressions expressions;
    bool small; /* the inputs are such that sums are exact */
    /* For trsm. Each output is judged as the one unknown of its equation, given the others that the
     * device `found`. That bounds the backward error, whatever the triangle's condition. */
    const void *found;
    double diagonal; /* unless it is 0, every element on the diagonal of a triangular A */
};

/* Outputs are numbered from 0 in the order of memory, as `lines` of `length` elements. */
struct output_shape {
    int64_t lines, length;
};
struct output_shape reference_shape(const struct problem *problem);

/* Where output `index` lies in the output's buffer, or in C's. */
int64_t reference_offset(const struct problem *problem, clgemm_buffer buffer, int64_t index);

/* The elements of a stored line, from `first` up to `end`, that the problem has in the buffer. */
struct stored_part {
    int64_t first, end;
};
struct stored_part stored_part(const struct problem *problem, clgemm_buffer buffer, int64_t line);

/* One output before its epilogue. */
struct product {
    bool exists;           /* false after the last group, and outside a triangle */
    bool has_alpha;        /* the sums include it */
    bool is_real;          /* on a Hermitian diagonal */
    double sum, imaginary; /* of the terms */
    double magnitude;      /* the sum of their absolute values */
    int64_t terms;
    double tile_magnitude; /* for math=winograd: the same, with the largest inputs nearby */
    struct place place;
    int64_t a_line, b_line, b_set; /* which scales and zero points apply */
    int64_t shared_column;         /* which value of a bias per column does */
};
struct product reference_product(const struct reference *reference, int64_t index);

/* A right answer lies from `low` to `high`, given inputs of random sign. */
struct range {
    double low, high;
};
struct range reference_output(const struct reference *reference, struct product product,
                              int64_t index);

/* For attention, in place of those two: the outputs of one of reference_shape()'s lines. */
void reference_attention(struct range *ranges, const struct reference *reference, int64_t line);

static inline bool is_within(struct range range, double value)
{
    return value >= range.low && value <= range.high;
}

/* ---- Between the reference's own files ------------------------------------------------------- */

static inline double value_at(const struct reference *reference, clgemm_buffer buffer,
                              int64_t index)
{
    const struct tensor *tensor = &reference->tensors[buffer];
    return tensor->values[index < tensor->period ? index : index % tensor->period];
}

/* The sum is long double so that it is a fair judge of f64. */
struct running_sum {
    const struct reference *reference;
    struct product product;
    long double sum, imaginary;
};

/* `k` matters only for values per block. */
void add_term(struct running_sum *running, int64_t a_index, int64_t b_index, int64_t k);

struct output_shape matmul_shape(const clgemm_matmul *matmul);
int64_t matmul_offset(const clgemm_matmul *matmul, clgemm_buffer buffer, int64_t index);
void sum_matmul(struct running_sum *running, int64_t index);

struct output_shape conv_shape(const clgemm_conv *conv);
int64_t conv_offset(const clgemm_conv *conv, clgemm_buffer buffer, int64_t index);
void sum_conv(struct running_sum *running, int64_t index);

struct output_shape blas_shape(const clgemm_blas *blas);
int64_t blas_offset(const clgemm_blas *blas, int64_t index);
void sum_blas(struct running_sum *running, int64_t index);

int64_t attention_offset(const clgemm_attention *attention, int64_t index);

#endif
