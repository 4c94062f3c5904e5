/* ONNX's own attention and rotary embedding. They are spelled out here, and fusion finds the
 * attention again as it does an exporter's. */
#include "operators/operators.h"

#include <math.h>

enum { GIVEN_MASK = 3, PAST_KEYS, PAST_VALUES, KEY_COUNTS };
static const struct order heads_and_rows_swapped = {{0, 2, 1, 3}};

/* To batch x heads x rows x depth, from that or from batch x rows x (heads * depth). */
static struct value *split_heads(struct trace *trace, struct value *x, const char *attribute)
{
    int64_t heads = integer_attribute(trace->node, attribute, 0);
    const int64_t *size = x->shape.size;
    if (x->shape.rank == 4)
        return x;
    if (x->shape.rank != 3 || heads < 1)
        fail("%s has no heads, by its axes or by %s", print_shape(x->shape).text, attribute);
    x = reshape(trace, x, SHAPE(size[0], size[1], heads, size[2] / heads));
    return transpose(trace, x, heads_and_rows_swapped);
}

static struct value *join_heads(struct trace *trace, struct value *x, int rank)
{
    const int64_t *size = x->shape.size;
    return rank == 4 ? x
                     : reshape(trace, transpose(trace, x, heads_and_rows_swapped),
                               SHAPE(size[0], size[2], size[1] * size[3]));
}

/* After the past ones, and repeated for each head of the queries. */
static struct value *keys_or_values(struct trace *trace, struct value **in, int which,
                                    int64_t heads)
{
    struct value *parts[] = {in[PAST_KEYS + which - KEYS],
                             split_heads(trace, in[which], "kv_num_heads")};
    struct value *x = parts[0] ? concat(trace, parts, 2, 2) : parts[1];
    set_output(trace, which, x);
    const int64_t *size = x->shape.size;
    x = expand(trace, reshape(trace, x, SHAPE(size[0], size[1], 1, size[2], size[3])),
               SHAPE(heads / larger(size[1], 1), 1, 1));
    return reshape(trace, x, SHAPE(size[0], heads, size[2], size[3]));
}

/* What is added to the scores, or NULL. */
static struct value *mask_for(struct trace *trace, struct value **in, const struct value *scores)
{
    struct value *mask = in[GIVEN_MASK], *zero = scalar(trace, scores->type, 0);
    struct value *hidden = scalar(trace, scores->type, -INFINITY);
    int64_t queries = scores->shape.size[2], keys = scores->shape.size[3];
    if (mask) {
        int last = checked_axis(-1, mask->shape.rank);
        mask = mask->type == BOOL ? ternary(trace, CHOOSE, mask, zero, hidden)
                                  : cast(trace, mask, scores->type);
        int64_t missing = trace->node->version > 23 ? larger(keys - mask->shape.size[last], 0) : 0;
        struct value *parts[] = {mask,
                                 expand(trace, hidden, with_size(mask->shape, last, missing))};
        mask = concat(trace, parts, 2, last);
    }
    if (!integer_attribute(trace->node, "is_causal", 0))
        return mask;
    int64_t past = in[PAST_KEYS] ? in[PAST_KEYS]->shape.size[2] : 0;
    struct value *is_seen = binary(trace, LESS_OR_EQUAL, counting(trace, 0, SHAPE(keys)),
                                   counting(trace, past, SHAPE(queries, 1)));
    return ternary(trace, CHOOSE, is_seen, mask ? mask : zero, hidden);
}

static struct value *trace_attention(struct trace *trace, const struct node *node,
                                     struct value **in)
{
    struct value *queries = split_heads(trace, in[QUERIES], "q_num_heads");
    int64_t heads = queries->shape.size[1], depth = queries->shape.size[3];
    struct value *keys = keys_or_values(trace, in, KEYS, heads);
    struct value *values = keys_or_values(trace, in, VALUES, heads);
    struct value *x = multiply(trace, queries, swap_last_axes(trace, keys), in);
    x = with_number(trace, MULTIPLY, x, real_attribute(node, "scale", 1 / sqrt((double)depth)));
    double cap = real_attribute(node, "softcap", 0);
    if (cap > 0)
        x = with_number(trace, MULTIPLY, unary(trace, TANH, with_number(trace, DIVIDE, x, cap)),
                        cap);
    struct value *mask = mask_for(trace, in, x);
    x = softmax(trace, mask ? binary(trace, ADD, x, mask) : x, (struct normalisation){.axis = 3});
    x = ternary(trace, CHOOSE, unary(trace, IS_NAN, x), scalar(trace, x->type, 0), x);
    return join_heads(trace, multiply(trace, x, values, in), in[QUERIES]->shape.rank);
}

static const char *refuse_attention(const struct node *node)
{
    if (output_of(node, 3))
        return "its further outputs are not served";
    if (input_of(node, KEY_COUNTS))
        return "its nonpad_kv_seqlen is not served";
    if (integer_attribute(node, "softmax_precision", 1) != 1)
        return "its softmax_precision is not f32";
    return input_of(node, VALUES)->type == input_of(node, QUERIES)->type
               ? NULL
               : "its values have a type of their own";
}

/* As batch x 1 x rows x pairs. */
static struct value *angles(struct trace *trace, struct value *table, struct value *positions,
                            int64_t pairs)
{
    table = positions ? take(trace, table, checked_axis(0, table->shape.rank), positions) : table;
    if (table->shape.rank != 3 || table->shape.size[2] < pairs)
        fail("its angles have the shape %s", print_shape(table->shape).text);
    return reshape(trace, slice(trace, table, 2, 0, pairs, 1),
                   SHAPE(table->shape.size[0], 1, table->shape.size[1], pairs));
}

static struct value *trace_rotary(struct trace *trace, const struct node *node, struct value **in)
{
    struct value *x = split_heads(trace, in[0], "num_heads");
    int64_t depth = x->shape.size[3], turned = integer_attribute(node, "rotary_embedding_dim", 0);
    int64_t pairs = (turned ? turned : depth) / 2;
    if (pairs < 0 || 2 * pairs > depth)
        fail("its rotary_embedding_dim does not fit %s", print_shape(x->shape).text);
    bool is_interleaved = integer_attribute(node, "interleaved", 0);
    struct value *real = slice(trace, x, 3, 0, pairs, 1 + is_interleaved);
    struct value *imaginary =
        slice(trace, x, 3, is_interleaved ? 1 : pairs, pairs, 1 + is_interleaved);
    struct value *cosine = angles(trace, in[1], in[3], pairs);
    struct value *sine = angles(trace, in[2], in[3], pairs);
    struct value *parts[] = {
        binary(trace, SUBTRACT, binary(trace, MULTIPLY, real, cosine),
               binary(trace, MULTIPLY, imaginary, sine)),
        binary(trace, ADD, binary(trace, MULTIPLY, real, sine),
               binary(trace, MULTIPLY, imaginary, cosine)),
    };
    for (int i = 0; is_interleaved && i < 2; i++)
        parts[i] = reshape(trace, parts[i], joined_shapes(parts[i]->shape, SHAPE(1)));
    parts[0] = reshape(trace, concat(trace, parts, 2, 3 + is_interleaved),
                       with_size(x->shape, 3, 2 * pairs));
    parts[1] = slice(trace, x, 3, 2 * pairs, depth - 2 * pairs, 1);
    return join_heads(trace, concat(trace, parts, 2, 3), in[0]->shape.rank);
}

const struct op transformer_ops[] = {
    {"Attention", 23, REALS, MULTIPLIES, trace_attention, UNWEIGHTED_FORM,
     "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision", 0,
     refuse_attention},
    {"RotaryEmbedding", 23, REALS, LAUNCHES, trace_rotary, 0,
     "interleaved num_heads rotary_embedding_dim"},
    {0},
};
