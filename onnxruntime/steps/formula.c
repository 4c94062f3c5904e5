/* A product's types and epilogue, in the library's terms. */
#include "steps/steps.h"

#include <stdio.h>

static clgemm_type library_type(const struct value *value)
{
    return value ? types[value->type].in_library : CLGEMM_DEFAULT_TYPE;
}

/* A permission applies only to the types that it is about. */
static clgemm_math math_for(const struct value *value, clgemm_math allowed)
{
    enum type type = value->inputs[A]->type;
    bool applies = type == (allowed == CLGEMM_MATH_ROUNDED ? F16 : F32) &&
                   (allowed != CLGEMM_MATH_WINOGRAD || value->kind == CONV);
    return applies ? allowed : CLGEMM_MATH_PLAIN;
}

/* Sets the view of an input that is not A or B, and says how many values it has. */
static clgemm_spread spread_of(struct builder *builder, struct formula *formula,
                               const struct value *value, enum slot slot, struct order order)
{
    struct value *input = value->inputs[slot];
    struct view *view = &formula->views[slot];
    if (!input)
        return CLGEMM_NONE;
    int64_t count = element_count(input->shape);
    if (value->product.weights && (slot == SCALE_B || slot == ZERO_B)) {
        *view = input->view;
        if (value->product.block && input->shape.rank)
            return CLGEMM_PER_BLOCK;
        return count == 1 ? CLGEMM_PER_TENSOR : CLGEMM_PER_COLUMN;
    }
    if (slot == RESIDUAL || (slot >= EXTRA && count > value->shape.size[column_axis(value)])) {
        *view = packed(builder, reshaped(builder, input->view, value->shape), order);
        return CLGEMM_PER_ELEMENT;
    }
    *view = packed(builder, input->view, row_major());
    return count == 1 ? CLGEMM_PER_TENSOR : CLGEMM_PER_COLUMN;
}

struct formula formula_of(struct builder *builder, const struct value *value, struct order order)
{
    const struct product *product = &value->product;
    struct value *const *inputs = value->inputs;
    struct formula formula = {0};
    clgemm_matmul *to = &formula.descriptor;
    clgemm_matmul_init(to, sizeof *to);
    to->type = library_type(inputs[A]);
    to->b_type = product->packed_type ? product->packed_type : library_type(inputs[B]);
    to->out_type = library_type(value);
    to->c_type = library_type(inputs[RESIDUAL]);
    to->bias_type = library_type(inputs[BIAS]);
    to->scale_type = library_type(inputs[SCALE_B]);
    to->math = math_for(value, builder->device->options.math);
    to->activation = product->activation;
    spread_of(builder, &formula, value, RESIDUAL, order);
    to->bias = spread_of(builder, &formula, value, BIAS, order);
    to->scale_a = spread_of(builder, &formula, value, SCALE_A, order);
    to->scale_b = spread_of(builder, &formula, value, SCALE_B, order);
    to->zero_a = spread_of(builder, &formula, value, ZERO_A, order);
    to->zero_b = spread_of(builder, &formula, value, ZERO_B, order);
    for (int i = 0; i < CLGEMM_MAX_EXTRAS; i++) {
        to->extra[i] = spread_of(builder, &formula, value, EXTRA + i, order);
        to->extra_type[i] = library_type(inputs[EXTRA + i]);
    }
    if (product->expression)
        snprintf(to->expression, sizeof to->expression, "%s", product->expression);
    formula.views[OUT_SLOT] = new_tensor(builder, value->type, value->shape, order);

    clgemm_operands *operands = &formula.operands;
    clgemm_operands_init(operands, sizeof *operands);
    operands->alpha = product->alpha;
    operands->beta = inputs[RESIDUAL] != NULL;
    if (product->activation == CLGEMM_LEAKY_RELU)
        operands->slope = product->low;
    if (product->activation == CLGEMM_CLAMP) {
        operands->low = product->low;
        operands->high = product->high;
    }
    operands->out_scale = product->out_scale;
    operands->out_zero = product->out_zero;
    return formula;
}
