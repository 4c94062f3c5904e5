/* ONNX's own Attention. */
#include "operators/heads.h"

#include <math.h>

enum { PAST_KEYS = MASK + 1, PAST_VALUES, KEY_COUNTS };

/* What is added to the scores. From opset 24, one that is too short hides the last keys. */
static struct value *given_mask(struct trace *trace, struct value *mask, enum type type,
                                int64_t keys)
{
    struct value *zero = scalar(trace, type, 0), *hidden = scalar(trace, type, -INFINITY);
    if (!mask)
        return zero;
    int last = checked_axis(-1, mask->shape.rank);
    mask =
        mask->type == BOOL ? ternary(trace, CHOOSE, mask, zero, hidden) : cast(trace, mask, type);
    int64_t missing = trace->node->version > 23 ? larger(keys - mask->shape.size[last], 0) : 0;
    struct value *parts[] = {mask, expand(trace, hidden, with_size(mask->shape, last, missing))};
    return concat(trace, parts, 2, last);
}

static struct value *trace_attention(struct trace *trace, const struct node *node,
                                     struct value **in)
{
    struct value *operands[ATTENTION_INPUTS] = {
        [QUERIES] = split_heads(trace, in[QUERIES], integer_attribute(node, "q_num_heads", 0))};
    for (int i = KEYS; i <= VALUES; i++) {
        struct value *x = split_heads(trace, in[i], integer_attribute(node, "kv_num_heads", 0));
        operands[i] = after_past(trace, in[PAST_KEYS + i - KEYS], x);
        set_output(trace, i, operands[i]);
    }
    int64_t queries = operands[QUERIES]->shape.size[ROW_AXIS],
            keys = operands[KEYS]->shape.size[ROW_AXIS];
    int64_t past = in[PAST_KEYS] ? in[PAST_KEYS]->shape.size[ROW_AXIS] : 0;
    operands[MASK] = given_mask(trace, in[MASK], in[QUERIES]->type, keys);
    if (integer_attribute(node, "is_causal", 0))
        operands[MASK] =
            causal_mask(trace, operands[MASK], counting(trace, past, SHAPE(queries, 1)), keys);
    return join_heads(trace, attend(trace, operands, in), in[QUERIES]->shape.rank);
}

static const char *refuse_attention(const struct node *node)
{
    if (output_of(node, 3))
        return "its further outputs are not served";
    if (input_of(node, KEY_COUNTS))
        return "its nonpad_kv_seqlen is not served";
    if (integer_attribute(node, "softmax_precision", 1) != 1)
        return "its softmax_precision is not f32";
    if (real_attribute(node, "scale", 1) == 0)
        return "its scale is 0";
    return input_of(node, VALUES)->type == input_of(node, QUERIES)->type
               ? NULL
               : "its values have a type of their own";
}

const struct op attention_ops[] = {
    {"Attention", 23, REALS, MULTIPLIES, trace_attention, UNWEIGHTED_FORM,
     "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision", 0,
     refuse_attention},
    {0},
};
