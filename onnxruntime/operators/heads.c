/* What the operators of attention share. They are spelled out, and fusion finds the attention again
 * as it does an exporter's. */
#include "operators/heads.h"

#include <inttypes.h>
#include <math.h>

static const struct order heads_and_rows_swapped = {{0, 2, 1, 3}};

struct value *split_heads(struct trace *trace, struct value *x, int64_t heads)
{
    const int64_t *size = x->shape.size;
    if (x->shape.rank == 4)
        return x;
    if (x->shape.rank != 3 || heads < 1 || size[2] % heads)
        fail("%s does not have %" PRId64 " heads", print_shape(x->shape).text, heads);
    x = reshape(trace, x, SHAPE(size[0], size[1], heads, size[2] / heads));
    return transpose(trace, x, heads_and_rows_swapped);
}

struct value *join_heads(struct trace *trace, struct value *x, int rank)
{
    const int64_t *size = x->shape.size;
    return rank == 4 ? x
                     : reshape(trace, transpose(trace, x, heads_and_rows_swapped),
                               SHAPE(size[0], size[2], size[1] * size[3]));
}

struct value *after_past(struct trace *trace, struct value *past, struct value *x)
{
    return past ? concat(trace, (struct value *[]){past, x}, 2, ROW_AXIS) : x;
}

struct value *causal_mask(struct trace *trace, struct value *mask, struct value *positions,
                          int64_t keys)
{
    struct value *is_seen =
        binary(trace, LESS_OR_EQUAL, counting(trace, 0, SHAPE(keys)), positions);
    return ternary(trace, CHOOSE, is_seen, mask, scalar(trace, mask->type, -INFINITY));
}

static struct value *for_each_head(struct trace *trace, struct value *x, int64_t heads)
{
    const int64_t *size = x->shape.size;
    x = expand(trace, reshape(trace, x, SHAPE(size[0], size[1], 1, size[2], size[3])),
               SHAPE(heads / larger(size[1], 1), 1, 1));
    return reshape(trace, x, SHAPE(size[0], heads, size[2], size[3]));
}

struct value *attend(struct trace *trace, struct value *const operands[ATTENTION_INPUTS],
                     struct value **in)
{
    struct value *queries = operands[QUERIES];
    int64_t heads = queries->shape.size[1], depth = queries->shape.size[3];
    double scale = real_attribute(trace->node, "scale", 0),
           cap = real_attribute(trace->node, "softcap", 0);
    struct value *keys = swap_last_axes(trace, for_each_head(trace, operands[KEYS], heads));
    struct value *x = multiply(trace, queries, keys, in);
    x = with_number(trace, MULTIPLY, x, scale != 0 ? scale : 1 / sqrt((double)depth));
    if (cap > 0)
        x = with_number(trace, MULTIPLY, unary(trace, TANH, with_number(trace, DIVIDE, x, cap)),
                        cap);
    x = reshape(trace, binary(trace, ADD, x, operands[MASK]), x->shape);
    struct value *largest = reduce(trace, x, (struct reduction){MAXIMUM, 1U << 3});
    struct value *sees_no_key = with_number(trace, EQUAL, largest, -INFINITY);
    x = softmax(trace, x, (struct normalisation){.axis = 3});
    x = ternary(trace, CHOOSE, sees_no_key, scalar(trace, x->type, 0), x);
    return multiply(trace, x, for_each_head(trace, operands[VALUES], heads), in);
}
