#include "harness/reference.h"

#include "harness/element.h"

#include <math.h>

static bool is_row_major(const clgemm_matmul *matmul)
{
    return matmul->layout == CLGEMM_ROW_MAJOR;
}

static int64_t output_size(const clgemm_conv *conv, int axis)
{
    int64_t room = conv->input[axis] + conv->padding[axis] + conv->padding_after[axis];
    return (room - 1 - (conv->filter[axis] - 1) * conv->dilation[axis]) / conv->stride[axis] + 1;
}

struct output_shape reference_shape(const struct problem *problem)
{
    const clgemm_matmul *matmul = &problem->matmul;
    const clgemm_conv *conv = &problem->conv;
    if (problem->operation == OPERATION_MATMUL)
        return is_row_major(matmul) ? (struct output_shape){matmul->batch * matmul->m, matmul->n}
                                    : (struct output_shape){matmul->batch * matmul->n, matmul->m};
    struct output_shape shape = {conv->batch, conv->out_channels};
    for (int axis = 0; axis < conv->rank; axis++)
        shape.lines *= output_size(conv, axis);
    return shape;
}

int64_t reference_offset(const struct problem *problem, int64_t index)
{
    const clgemm_matmul *matmul = &problem->matmul;
    if (problem->operation == OPERATION_CONV)
        return index;
    int64_t length = is_row_major(matmul) ? matmul->n : matmul->m, size = matmul->m * matmul->n;
    return index / size * matmul->stride_c + index % size / length * matmul->ldc + index % length;
}

/* The sum is long double so that it is a fair judge of f64. */
struct running_sum {
    long double sum;
    double magnitude;
    struct tensor a, b;
};

static void add_term(struct running_sum *running, int64_t a_index, int64_t b_index)
{
    double a = running->a.values[a_index % running->a.period];
    double b = running->b.values[b_index % running->b.period];
    running->sum += (long double)a * b;
    running->magnitude += fabs(a * b);
}

static int64_t place(const clgemm_matmul *matmul, clgemm_transpose transpose, int64_t ld,
                     int64_t row, int64_t column)
{
    return is_row_major(matmul) == (transpose == CLGEMM_NO_TRANS) ? row * ld + column
                                                                  : column * ld + row;
}

static struct product matmul_product(const clgemm_matmul *matmul, int64_t index,
                                     struct running_sum running)
{
    int64_t matrix = index / (matmul->m * matmul->n), rest = index % (matmul->m * matmul->n);
    int64_t row = is_row_major(matmul) ? rest / matmul->n : rest % matmul->m;
    int64_t column = is_row_major(matmul) ? rest % matmul->n : rest / matmul->m;
    for (int64_t k = 0; k < matmul->k; k++)
        add_term(&running,
                 matrix * matmul->stride_a + place(matmul, matmul->trans_a, matmul->lda, row, k),
                 matrix * matmul->stride_b +
                     place(matmul, matmul->trans_b, matmul->ldb, k, column));
    return (struct product){(double)running.sum, running.magnitude, matmul->k,
                            matmul->bias == CLGEMM_BIAS_PER_ROW ? row : column};
}

/* The input pixel that a tap of an output pixel falls on, or -1 for padding. */
static int64_t input_pixel(const clgemm_conv *conv, int64_t pixel, int64_t tap)
{
    int64_t found = 0, pitch = 1;
    for (int axis = (int)conv->rank - 1; axis >= 0; axis--) {
        int64_t at = pixel % output_size(conv, axis) * conv->stride[axis] +
                     tap % conv->filter[axis] * conv->dilation[axis] - conv->padding[axis];
        if (at < 0 || at >= conv->input[axis])
            return -1;
        found += at * pitch;
        pitch *= conv->input[axis];
        pixel /= output_size(conv, axis);
        tap /= conv->filter[axis];
    }
    return found + pixel * pitch;
}

static struct product conv_product(const clgemm_conv *conv, int64_t index,
                                   struct running_sum running)
{
    int64_t filter = index % conv->out_channels, channels = conv->in_channels / conv->groups;
    int64_t first_channel = filter / (conv->out_channels / conv->groups) * channels, taps = 1;
    for (int axis = 0; axis < conv->rank; axis++)
        taps *= conv->filter[axis];
    for (int64_t tap = 0; tap < taps; tap++) {
        int64_t pixel = input_pixel(conv, index / conv->out_channels, tap);
        for (int64_t channel = 0; pixel >= 0 && channel < channels; channel++)
            add_term(&running, pixel * conv->in_channels + first_channel + channel,
                     (filter * taps + tap) * channels + channel);
    }
    return (struct product){(double)running.sum, running.magnitude, taps * channels, filter};
}

struct product reference_product(const struct problem *problem, int64_t index, struct tensor a,
                                 struct tensor b)
{
    struct running_sum running = {.a = a, .b = b};
    return problem->operation == OPERATION_MATMUL ? matmul_product(&problem->matmul, index, running)
                                                  : conv_product(&problem->conv, index, running);
}

double reference_tolerance(const struct problem *problem, struct product product, double result)
{
    bool matmul = problem->operation == OPERATION_MATMUL;
    clgemm_type out_type = matmul ? problem->matmul.out_type : problem->conv.out_type;
    clgemm_math math = matmul ? problem->matmul.math : problem->conv.math;
    /* Partial sums of random sign stay small. The worst case, one rounding of the whole magnitude
     * for each term, would let a long sum be anything. */
    double terms = (double)product.terms, roundings = 4 + fmin(terms, 8 * sqrt(terms));
    double relative = roundings * element_spacing(accumulator_type(out_type), 1);
    if (math == CLGEMM_MATH_TF32)
        relative += 0x1p-9;
    double error = relative * product.magnitude;
    return error + element_spacing(out_type, fabs(result) + error) / 2;
}
