/* The reference's terms and epilogue, and how far a right answer may be from them. */
#include "tooling/reference.h"

#include "tooling/element.h"

#include <float.h>
#include <math.h>

enum { WINOGRAD_ROUNDINGS = 32 }; /* see docs/numerics.md */

static int parts_of(const struct problem *problem)
{
    return is_complex(problem->formula.type) ? 2 : 1;
}

struct output_shape reference_shape(const struct problem *problem)
{
    const clgemm_attention *attention = &problem->attention;
    if (problem->operation == OPERATION_ATTENTION)
        return (struct output_shape){attention->batch * attention->heads * attention->queries,
                                     attention->depth};
    struct output_shape shape = problem->operation == OPERATION_MATMUL
                                    ? matmul_shape(&problem->matmul)
                                : problem->operation == OPERATION_BLAS ? blas_shape(&problem->blas)
                                                                       : conv_shape(&problem->conv);
    return (struct output_shape){shape.lines, shape.length * parts_of(problem)};
}

int64_t reference_offset(const struct problem *problem, clgemm_buffer buffer, int64_t index)
{
    if (problem->operation == OPERATION_ATTENTION)
        return attention_offset(&problem->attention, index);
    if (problem->operation == OPERATION_CONV)
        return conv_offset(&problem->conv, buffer, index);
    int parts = parts_of(problem);
    if (problem->operation == OPERATION_BLAS)
        return blas_offset(&problem->blas, index / parts) * parts + index % parts;
    return matmul_offset(&problem->matmul, buffer, index / parts) * parts + index % parts;
}

/* A scale or a zero point. */
static double coding_at(const struct reference *reference, clgemm_buffer buffer,
                        const struct product *product, int64_t k)
{
    const clgemm_matmul *matmul = &reference->problem->matmul;
    bool of_b = buffer == CLGEMM_BUFFER_SCALE_B || buffer == CLGEMM_BUFFER_ZERO_B;
    int64_t index = of_b ? product->b_line : product->a_line;
    clgemm_spread spread = clg_buffer_spread(&reference->problem->formula, buffer);
    if (spread == CLGEMM_PER_BLOCK)
        index = index * ((matmul->k + matmul->block - 1) / matmul->block) + k / matmul->block;
    if (spread == CLGEMM_PER_TENSOR)
        index = of_b ? product->b_set : 0;
    return value_at(reference, buffer, index);
}

void add_term(struct running_sum *running, int64_t a_index, int64_t b_index, int64_t k)
{
    const struct reference *reference = running->reference;
    const struct formula *formula = &reference->problem->formula;
    double a = value_at(reference, CLGEMM_BUFFER_A, a_index);
    double b = b_index < 0 ? 1 : value_at(reference, CLGEMM_BUFFER_B, b_index);
    if (formula->zero_a)
        a -= coding_at(reference, CLGEMM_BUFFER_ZERO_A, &running->product, k);
    if (formula->zero_b)
        b -= coding_at(reference, CLGEMM_BUFFER_ZERO_B, &running->product, k);
    if (*formula->expressions[OF_A])
        a = reference->expressions.of_a(a, reference->operands->scalars);
    if (*formula->expressions[OF_B])
        b = reference->expressions.of_b(b, reference->operands->scalars);
    if (formula->scale_b == CLGEMM_PER_BLOCK)
        b *= coding_at(reference, CLGEMM_BUFFER_SCALE_B, &running->product, k);
    running->sum += (long double)a * b;
    running->product.magnitude += fabs(a * b);
    running->product.terms++;
}

struct product reference_product(const struct reference *reference, int64_t index)
{
    struct running_sum running = {reference, {.exists = true}, 0, 0};
    if (reference->problem->operation == OPERATION_MATMUL)
        sum_matmul(&running, index / parts_of(reference->problem));
    else if (reference->problem->operation == OPERATION_BLAS)
        sum_blas(&running, index / parts_of(reference->problem));
    else
        sum_conv(&running, index);
    running.product.sum = (double)running.sum;
    running.product.imaginary = (double)running.imaginary;
    return running.product;
}

/* The bias or an extra tensor; 0 if there is none. */
static double addend_at(const struct reference *reference, clgemm_buffer buffer,
                        const struct product *product, int64_t index)
{
    const struct problem *problem = reference->problem;
    clgemm_spread spread = clg_buffer_spread(&problem->formula, buffer);
    if (spread == CLGEMM_PER_ELEMENT)
        return value_at(reference, buffer, reference_offset(problem, CLGEMM_BUFFER_C, index));
    int64_t at = spread == CLGEMM_PER_COLUMN ? product->shared_column
                 : spread == CLGEMM_PER_ROW  ? product->place.row
                                             : 0;
    int parts = parts_of(problem);
    return spread ? value_at(reference, buffer, at * parts + index % parts) : 0;
}

/* x * sigmoid(y). exp(-y) may be too large for a double where the result is not too small. */
static double gated(double x, double y)
{
    return x == -INFINITY ? 0 : (double)(x / (1 + expl(-y)));
}

static double activate(clgemm_activation activation, double x, const clgemm_operands *operands)
{
    switch (activation) {
    case CLGEMM_RELU:
        return x < 0 ? 0 : x;
    case CLGEMM_LEAKY_RELU:
        return x < 0 ? x * operands->slope : x;
    case CLGEMM_CLAMP:
        return x < operands->low ? operands->low : x > operands->high ? operands->high : x;
    case CLGEMM_GELU:
        return x == -INFINITY ? 0 : x / 2 * erfc(-x / sqrt(2));
    case CLGEMM_GELU_TANH: /* 1 + tanh(y) is twice the sigmoid of 2y, which keeps its tail */
        return gated(x, sqrt(8 / M_PI) * (x + 0.044715 * x * x * x));
    case CLGEMM_SILU:
        return gated(x, x);
    case CLGEMM_SIGMOID:
        return gated(1, x);
    case CLGEMM_TANH:
        return tanh(x);
    default:
        return x;
    }
}

/* For the activations after CLGEMM_CLAMP, where x may be off by `error`. None is steeper than 1.2.
 * Below -2 each is monotonic, and must keep its relative accuracy until it underflows. */
static double activation_error(const struct reference *reference, double x, double error)
{
    clgemm_activation activation = reference->problem->formula.activation;
    clgemm_type type = result_type(reference->problem->formula.out_type);
    double epsilon = element_spacing(type, 1), value = activate(activation, x, reference->operands);
    if (x + error >= -2)
        return 1.2 * error + 16 * epsilon * fmax(1, fabs(x));
    double spread = fmax(fabs(activate(activation, x - error, reference->operands) - value),
                         fabs(activate(activation, x + error, reference->operands) - value));
    return spread + 32 * epsilon * fabs(value) + 64 * (type == CLGEMM_F64 ? DBL_MIN : FLT_MIN);
}

/* As a share of the terms' magnitude. */
static double relative_error(const struct formula *formula, double terms)
{
    /* Partial sums of random sign stay small. The worst case, one rounding of the whole magnitude
     * for each term, would let a long sum be anything. */
    double roundings = 8 + (is_integer(formula->type) ? 0 : fmin(terms, 8 * sqrt(terms)));
    double relative = roundings * element_spacing(result_type(formula->out_type), 1);
    bool decoded = formula->scale_b == CLGEMM_PER_BLOCK || has_own_scales(formula->b_type) ||
                   *formula->expressions[OF_A] || *formula->expressions[OF_B];
    if (decoded && formula->math == CLGEMM_MATH_ROUNDED)
        relative +=
            element_spacing(type_bytes(formula->type) == 1 ? CLGEMM_BF16 : formula->type, 1);
    /* Each value of A moves by up to 1/254 of its block's largest, at random in sign. */
    if (formula->math == CLGEMM_MATH_INT8 && has_own_scales(formula->b_type))
        relative += 0x1p-7 * fmin(1, 16 / sqrt(fmax(terms, 1)));
    /* Hopper truncates the products of 8-bit floats within each 128, at random in sign. */
    if (type_bytes(formula->type) == 1 && !is_integer(formula->type))
        relative += 0x1p-7 / sqrt(fmax(terms, 1));
    return relative + (formula->math == CLGEMM_MATH_TF32 ? 0x1p-9 : 0);
}

/* One part of a complex product. */
static double part_of(double a, double a_imaginary, double b, double b_imaginary, int64_t part)
{
    return part ? a * b_imaginary + a_imaginary * b : a * b - a_imaginary * b_imaginary;
}

struct estimate {
    double value, magnitude, tile_magnitude;
};

static struct estimate linear_part(const struct reference *reference, struct product product,
                                   int64_t index)
{
    const struct formula *formula = &reference->problem->formula;
    const clgemm_operands *numbers = reference->operands;
    int parts = parts_of(reference->problem);
    int64_t part = index % parts;
    double bias = addend_at(reference, CLGEMM_BUFFER_BIAS, &product, index), scale = 1;
    if (formula->scale_a)
        scale *= coding_at(reference, CLGEMM_BUFFER_SCALE_A, &product, 0);
    if (formula->scale_b && formula->scale_b != CLGEMM_PER_BLOCK)
        scale *= coding_at(reference, CLGEMM_BUFFER_SCALE_B, &product, 0);
    double alpha = fabs(numbers->alpha) + fabs(numbers->alpha_imag);
    if (formula->bias_type == CLGEMM_I32 && is_integer(formula->type) &&
        !is_integer(result_type(formula->out_type)))
        bias *= numbers->alpha * scale;
    const bool has_tile = alpha != 0 && product.tile_magnitude != 0;
    struct estimate x = {bias, fabs(bias),
                         has_tile ? alpha * fabs(scale) * product.tile_magnitude : 0};
    if (product.has_alpha) {
        x = (struct estimate){part ? product.imaginary : product.sum, product.magnitude, 0};
    } else if (alpha != 0 && product.magnitude != 0) {
        x.value += scale * part_of(numbers->alpha, numbers->alpha_imag, product.sum,
                                   product.imaginary, part);
        x.magnitude += alpha * fabs(scale) * product.magnitude;
    }
    if (numbers->beta != 0 || numbers->beta_imag != 0) {
        int64_t at = reference_offset(reference->problem, CLGEMM_BUFFER_C, index - part);
        double c = value_at(reference, CLGEMM_BUFFER_C, at);
        double imaginary =
            parts == 2 && !product.is_real ? value_at(reference, CLGEMM_BUFFER_C, at + 1) : 0;
        x.value += part_of(numbers->beta, numbers->beta_imag, c, imaginary, part);
        x.magnitude +=
            (fabs(numbers->beta) + fabs(numbers->beta_imag)) * (fabs(c) + fabs(imaginary));
    }
    return x;
}

struct range reference_output(const struct reference *reference, struct product product,
                              int64_t index)
{
    const struct formula *formula = &reference->problem->formula;
    const clgemm_operands *numbers = reference->operands;
    clgemm_type type = real_type(formula->out_type), result = result_type(type);
    /* Even with small scales, GGUF's weights may not fit 16 bits, nor A its rounded integers. */
    bool rounds = has_own_scales(formula->b_type) &&
                  (formula->math == CLGEMM_MATH_ROUNDED || formula->math == CLGEMM_MATH_INT8);
    bool exact = is_integer(result) || (reference->small && formula->activation <= CLGEMM_CLAMP &&
                                        product.tile_magnitude == 0 && !rounds);
    if (product.is_real && index % 2)
        return (struct range){0, 0};
    struct estimate x = linear_part(reference, product, index);
    double epsilon = exact ? 0 : element_spacing(result, 1);
    double error = exact ? 0 : relative_error(formula, (double)product.terms) * x.magnitude;
    error += WINOGRAD_ROUNDINGS * epsilon * x.tile_magnitude;
    double value = activate(formula->activation, x.value, numbers);
    if (formula->activation > CLGEMM_CLAMP)
        error = activation_error(reference, x.value, error);
    if (*formula->expressions[OF_RESULT]) {
        double extras[CLGEMM_MAX_EXTRAS], size = fabs(value) + 8;
        for (int i = 0; i < CLGEMM_MAX_EXTRAS; i++)
            size +=
                fabs(extras[i] = addend_at(reference, CLGEMM_BUFFER_EXTRA_0 + i, &product, index));
        value = reference->expressions.of_result(value, product.place, extras, numbers->scalars);
        error = 2 * error + 8 * epsilon * size;
    }
    if (isinf(value))
        error = 0;
    double ends[2] = {value - error, value + error};
    for (int i = 0; i < 2; i++) {
        if (type_bytes(type) == 1)
            ends[i] = (float)ends[i] / (float)numbers->out_scale;
        if (type_bytes(type) == 1 && is_integer(type))
            ends[i] = nearbyint(ends[i]) + numbers->out_zero;
        ends[i] = element_round(type, ends[i]);
    }
    return (struct range){ends[0], ends[1]};
}
