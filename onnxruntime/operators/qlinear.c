/* What ONNX Runtime's quantiser puts between QLinear products. Each dequantises, does as the
 * operator of ONNX whose name follows "QLinear", and quantises. */
#include "operators/operators.h"

#include <string.h>

/* An operand is three inputs: its elements, its scale and its zero point. */
enum { ELEMENTS, SCALE, ZERO, INPUTS_OF_AN_OPERAND };

static struct value *on_reals(struct trace *trace, struct value **operands, int count,
                              struct value **out)
{
    struct value **reals = NEW(&trace->pool, struct value *, count + MOST_INPUTS);
    for (int i = 0; i < count; i++, operands += INPUTS_OF_AN_OPERAND)
        reals[i] = dequantise(trace, operands[ELEMENTS], operands[SCALE], operands[ZERO]);
    struct node plain = *trace->node;
    plain.op = find_op("", plain.type + strlen("QLinear"));
    plain.version = (int)integer_attribute(&plain, "opset", NEWEST_OPSET);
    plain.inputs.count = count;
    struct value *result = plain.op->trace(trace, &plain, reals);
    return quantise(trace, result, out[0], out[1], output_of(&plain, 0)->type);
}

/* The detail is the number of operands, which the output's scale and zero point follow. */
static struct value *trace_fixed(struct trace *trace, const struct node *node, struct value **in)
{
    int64_t count = node->op->detail;
    return on_reals(trace, in, (int)count, in + count * INPUTS_OF_AN_OPERAND);
}

static struct value *trace_concat(struct trace *trace, const struct node *node, struct value **in)
{
    return on_reals(trace, in + 2, (node->inputs.count - 2) / INPUTS_OF_AN_OPERAND, in);
}

static const char *refuse_concat(const struct node *node)
{
    for (int i = 0; i < node->inputs.count; i++)
        if (!input_of(node, i) || node->inputs.count % INPUTS_OF_AN_OPERAND != 2)
            return "an input is missing";
    return NULL;
}

static const char *refuse_channels_last(const struct node *node)
{
    return integer_attribute(node, "channels_last", 0) ? "its channels_last is not served" : NULL;
}

static const char *refuse_average(const struct node *node)
{
    const char *refusal = refuse_channels_last(node);
    return refusal ? refusal : find_op("", "AveragePool")->refuse(node);
}

const struct op qlinear_ops[] = {
    {"com.microsoft.QLinearAdd", 1, BYTES, LAUNCHES, trace_fixed, 2},
    {"com.microsoft.QLinearAveragePool", 1, BYTES, LAUNCHES, trace_fixed, 1,
     "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides", 0,
     refuse_average},
    {"com.microsoft.QLinearConcat", 1, REALS, LAUNCHES, trace_concat, 0, "axis", 0, refuse_concat},
    {"com.microsoft.QLinearGlobalAveragePool", 1, BYTES, LAUNCHES, trace_fixed, 1, "channels_last",
     0, refuse_channels_last},
    {"com.microsoft.QLinearLeakyRelu", 1, BYTES, LAUNCHES, trace_fixed, 1, "alpha"},
    {"com.microsoft.QLinearMul", 1, BYTES, LAUNCHES, trace_fixed, 2},
    {"com.microsoft.QLinearSigmoid", 1, BYTES, LAUNCHES, trace_fixed, 1},
    {"com.microsoft.QLinearSoftmax", 1, BYTES, LAUNCHES, trace_fixed, 1, "axis opset"},
    {0},
};
