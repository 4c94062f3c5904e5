/* GroupQueryAttention, which ONNX Runtime's builder gives decoders. Its cache may be longer than
 * what it holds, and each sequence has a length of its own. Those lengths decide shapes here. */
#include "operators/heads.h"

#include <inttypes.h>

enum {
    PAST_KEYS = VALUES + 1,
    PAST_VALUES,
    LAST_KEYS,
    MOST_KEYS,
    COSINES,
    SINES,
    POSITIONS,
    ATTENTION_BIAS
};

struct lengths {
    int64_t batch, queries, most_keys;
    int64_t *past; /* for each sequence */
    bool are_equal;
    struct value *positions; /* of the queries, as batch x queries */
    struct value *last_seen; /* the same, but that a prompt's padding stops at its last key */
};

static struct lengths lengths_of(struct trace *trace, struct value **in, struct shape queries)
{
    struct lengths lengths = {.batch = queries.size[0],
                              .queries = queries.size[ROW_AXIS],
                              .most_keys = known_element(in[MOST_KEYS], 0).whole,
                              .are_equal = true};
    lengths.past = NEW(&trace->pool, int64_t, lengths.batch + 1);
    bool is_prompt = lengths.queries == lengths.most_keys;
    for (int64_t i = 0; i < lengths.batch; i++) {
        int64_t keys = known_element(in[LAST_KEYS], i).whole + 1;
        lengths.past[i] = is_prompt ? 0 : keys - lengths.queries;
        if (keys > lengths.most_keys || lengths.past[i] < 0)
            fail("%" PRId64 " keys do not go with %" PRId64 " queries and a total of %" PRId64,
                 keys, lengths.queries, lengths.most_keys);
        lengths.are_equal &= lengths.past[i] == lengths.past[0];
    }
    struct shape column = SHAPE(lengths.batch, 1);
    lengths.positions = binary(trace, ADD, integers(trace, column, lengths.past),
                               counting(trace, 0, SHAPE(lengths.queries)));
    lengths.last_seen = binary(trace, MINIMUM, lengths.positions,
                               reshape(trace, cast(trace, in[LAST_KEYS], I64), column));
    return lengths;
}

/* Each sequence's past, its new rows, and then zeros. Sequences of one length are done together. */
static struct value *cache_with(struct trace *trace, struct value *past, struct value *x,
                                const struct lengths *lengths)
{
    past = past ? past : slice(trace, x, ROW_AXIS, 0, 0, 1);
    int64_t room =
        larger(lengths->most_keys, past->shape.size[checked_axis(ROW_AXIS, past->shape.rank)]);
    int64_t count = lengths->are_equal ? 1 : lengths->batch, each = lengths->batch / count;
    struct value **sequences = NEW(&trace->pool, struct value *, count);
    for (int64_t i = 0; i < count; i++) {
        struct value *own = slice(trace, x, 0, i, each, 1);
        int64_t spare = room - lengths->past[i] - lengths->queries;
        struct value *parts[] = {
            slice(trace, slice(trace, past, 0, i, each, 1), ROW_AXIS, 0, lengths->past[i], 1), own,
            expand(trace, scalar(trace, x->type, 0), with_size(own->shape, ROW_AXIS, spare))};
        sequences[i] = concat(trace, parts, COUNT_OF(parts), ROW_AXIS);
    }
    return concat(trace, sequences, (int)count, 0);
}

static void split_inputs(struct trace *trace, struct value **operands, struct value **in)
{
    int64_t heads = integer_attribute(trace->node, "num_heads", 0);
    int64_t kv_heads = integer_attribute(trace->node, "kv_num_heads", 0);
    struct value *packed = in[KEYS] ? NULL : split_heads(trace, in[QUERIES], heads + 2 * kv_heads);
    int64_t first = 0;
    for (int i = QUERIES; i <= VALUES; i++) {
        int64_t count = i == QUERIES ? heads : kv_heads;
        operands[i] =
            packed ? slice(trace, packed, 1, first, count, 1) : split_heads(trace, in[i], count);
        first += count;
    }
}

static struct value *trace_grouped(struct trace *trace, const struct node *node, struct value **in)
{
    struct value *operands[ATTENTION_INPUTS];
    split_inputs(trace, operands, in);
    const struct lengths lengths = lengths_of(trace, in, operands[QUERIES]->shape);
    for (int i = QUERIES; integer_attribute(node, "do_rotary", 0) && i <= KEYS; i++) {
        struct shape table = in[COSINES]->shape;
        const struct rotation rotation = {in[COSINES], in[SINES], lengths.positions,
                                          table.size[checked_axis(1, table.rank)],
                                          integer_attribute(node, "rotary_interleaved", 0)};
        operands[i] = rotate(trace, operands[i], rotation);
    }
    for (int i = KEYS; i <= VALUES; i++) {
        struct value *cache = cache_with(trace, in[PAST_KEYS + i - KEYS], operands[i], &lengths);
        set_output(trace, i, cache);
        operands[i] = slice(trace, cache, ROW_AXIS, 0, lengths.most_keys, 1);
    }
    struct value *bias = in[ATTENTION_BIAS];
    bias = bias ? slice(trace, bias, checked_axis(3, bias->shape.rank), 0, lengths.most_keys, 1)
                : scalar(trace, in[QUERIES]->type, 0);
    struct value *last_seen =
        reshape(trace, lengths.last_seen, SHAPE(lengths.batch, 1, lengths.queries, 1));
    operands[MASK] = causal_mask(trace, bias, last_seen, lengths.most_keys);
    return join_heads(trace, attend(trace, operands, in), 3);
}

static const char *refuse_grouped(const struct node *node)
{
    if (integer_attribute(node, "local_window_size", -1) != -1 ||
        !integer_attribute(node, "causal", 1) || integer_attribute(node, "sliding_window_cache", 0))
        return "only a causal mask over all keys is served";
    if (integer_attribute(node, "smooth_softmax", 0) > 0 || output_of(node, 3))
        return "smooth_softmax and the output of scores are not served";
    if (!input_of(node, KEYS) != !input_of(node, VALUES) ||
        (integer_attribute(node, "do_rotary", 0) &&
         !(input_of(node, COSINES) && input_of(node, SINES))))
        return "an input is missing";
    for (int i = POSITIONS; i < node->inputs.count; i++)
        if (i != ATTENTION_BIAS && input_of(node, i))
            return "position_ids, sinks, a quantised cache and norms are not served";
    return NULL;
}

const struct op grouped_query_ops[] = {
    {"com.microsoft.GroupQueryAttention", 1, REALS, MULTIPLIES, trace_grouped, UNWEIGHTED_FORM,
     "causal do_rotary k_quant_type kv_num_heads local_window_size num_heads qk_norm_epsilon "
     "qk_output rotary_interleaved "
     "scale sliding_window_cache smooth_softmax softcap v_quant_type",
     ON_HOST(LAST_KEYS) | ON_HOST(MOST_KEYS), refuse_grouped},
    {0},
};
