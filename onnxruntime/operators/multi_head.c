/* The two forms of attention that ONNX Runtime's optimiser for transformers makes. */
#include "operators/heads.h"

/* Attention has these after its input. */
enum { WEIGHTS = 1, WEIGHTS_BIAS, MASK_INDEX, PAST, ADDED_TO_SCORES };

/* MultiHeadAttention has these after its queries, keys and values. */
enum { HEADS_BIAS = VALUES + 1, KEY_PADDING, ATTENTION_BIAS, PAST_KEYS, PAST_VALUES, PAST_LENGTH };

/* The padding is 0 for each key to hide, or else starts with the end of each sequence. If it has
 * just as many more numbers, they are the starts. */
static struct value *padded_keys(struct trace *trace, struct value *padding, int64_t batch,
                                 int64_t keys)
{
    struct shape shape = padding->shape;
    if (shape.rank > 1) {
        padding =
            reshape(trace, padding, SHAPE(batch, 1, shape.rank > 2 ? shape.size[1] : 1, keys));
        return with_number(trace, LESS_OR_EQUAL, padding, 0);
    }
    const int64_t count = element_count(shape);
    const bool has_starts = count == 2 * batch;
    if (count < batch)
        fail("a padding of %s does not fit its batch", print_shape(shape).text);
    padding = reshape(trace, cast(trace, padding, I64), SHAPE(count, 1, 1, 1));
    struct value *key = counting(trace, 0, SHAPE(keys));
    struct value *is_after =
        binary(trace, LESS_OR_EQUAL, slice(trace, padding, 0, 0, batch, 1), key);
    if (!has_starts)
        return is_after;
    return binary(trace, OR, is_after,
                  binary(trace, LESS, key, slice(trace, padding, 0, batch, batch, 1)));
}

static struct value *attend_unpadded(struct trace *trace, struct value **operands,
                                     struct value *padding, struct value *bias, struct value **in)
{
    enum type type = operands[QUERIES]->type;
    const int64_t *size = operands[KEYS]->shape.size;
    struct value *mask = scalar(trace, type, 0);
    if (padding) {
        struct value *hidden =
            scalar(trace, type, real_attribute(trace->node, "mask_filter_value", -10000));
        mask = ternary(trace, CHOOSE, padded_keys(trace, padding, size[0], size[ROW_AXIS]), hidden,
                       mask);
    }
    operands[MASK] = !bias ? mask : padding ? binary(trace, ADD, mask, bias) : bias;
    return join_heads(trace, attend(trace, operands, in), 3);
}

static struct value *trace_projected(struct trace *trace, const struct node *node,
                                     struct value **in)
{
    if (in[0]->shape.rank != 3 || in[WEIGHTS]->shape.rank != 2)
        fail("%s and %s are not sequences and their weights", print_shape(in[0]->shape).text,
             print_shape(in[WEIGHTS]->shape).text);
    struct value *all = multiply(trace, in[0], in[WEIGHTS], in), *operands[ATTENTION_INPUTS];
    all = in[WEIGHTS_BIAS] ? binary(trace, ADD, all, in[WEIGHTS_BIAS]) : all;
    int64_t start = 0;
    for (int i = QUERIES; i <= VALUES; i++) {
        int64_t width = listed_attribute(node, "qkv_hidden_sizes", i, all->shape.size[2] / 3);
        operands[i] = split_heads(trace, slice(trace, all, 2, start, width, 1),
                                  integer_attribute(node, "num_heads", 0));
        start += width;
    }
    /* One number for all keys changes no softmax. */
    struct value *padding = in[MASK_INDEX];
    if (padding && padding->shape.rank == 2 && padding->shape.size[1] == 1)
        padding = NULL;
    return attend_unpadded(trace, operands, padding, in[ADDED_TO_SCORES], in);
}

/* Keys and values that are in heads already have had their bias. */
static struct value *trace_multi_head(struct trace *trace, const struct node *node,
                                      struct value **in)
{
    struct value *operands[ATTENTION_INPUTS];
    for (int i = QUERIES; i <= VALUES; i++) {
        struct value *x = in[i];
        if (in[HEADS_BIAS] && x->shape.rank == 3) {
            int64_t start = i * in[QUERIES]->shape.size[2];
            x = binary(trace, ADD, x, slice(trace, in[HEADS_BIAS], 0, start, x->shape.size[2], 1));
        }
        operands[i] = split_heads(trace, x, integer_attribute(node, "num_heads", 0));
    }
    for (int i = KEYS; i <= VALUES; i++) {
        operands[i] = after_past(trace, in[PAST_KEYS + i - KEYS], operands[i]);
        set_output(trace, i, operands[i]);
    }
    return attend_unpadded(trace, operands, in[KEY_PADDING], in[ATTENTION_BIAS], in);
}

static const char *refuse_projected(const struct node *node)
{
    if (integer_attribute(node, "unidirectional", 0) || integer_attribute(node, "do_rotary", 0))
        return "unidirectional and do_rotary are not served";
    return input_of(node, PAST) || output_of(node, 1) ? "its past is not served" : NULL;
}

static const char *refuse_multi_head(const struct node *node)
{
    if (integer_attribute(node, "unidirectional", 0))
        return "unidirectional is not served";
    if (!input_of(node, KEYS) || !input_of(node, VALUES))
        return "its inputs are packed";
    if (input_of(node, PAST_LENGTH) || input_of(node, PAST_LENGTH + 1) || output_of(node, 3))
        return "shared buffers and the output of scores are not served";
    return NULL;
}

const struct op multi_head_ops[] = {
    {"com.microsoft.Attention", 1, REALS, MULTIPLIES, trace_projected, PLAIN_FORM,
     "do_rotary mask_filter_value num_heads qkv_hidden_sizes scale unidirectional", 0,
     refuse_projected},
    {"com.microsoft.MultiHeadAttention", 1, REALS, MULTIPLIES, trace_multi_head, UNWEIGHTED_FORM,
     "mask_filter_value num_heads scale unidirectional", 0, refuse_multi_head},
    {0},
};
