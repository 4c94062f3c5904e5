#include "operators/heads.h"

/* As batch x 1 x rows x pairs. */
static struct value *angles(struct trace *trace, struct value *table, struct rotation rotation)
{
    if (rotation.positions)
        table = take(trace, table, checked_axis(0, table->shape.rank), rotation.positions);
    if (table->shape.rank != 3 || table->shape.size[2] < rotation.pairs)
        fail("its angles have the shape %s", print_shape(table->shape).text);
    return reshape(trace, slice(trace, table, 2, 0, rotation.pairs, 1),
                   SHAPE(table->shape.size[0], 1, table->shape.size[1], rotation.pairs));
}

struct value *rotate(struct trace *trace, struct value *x, struct rotation rotation)
{
    int64_t depth = x->shape.size[3], pairs = rotation.pairs;
    if (pairs < 0 || 2 * pairs > depth)
        fail("its angles do not fit heads of %s", print_shape(x->shape).text);
    bool is_interleaved = rotation.is_interleaved;
    struct value *real = slice(trace, x, 3, 0, pairs, 1 + is_interleaved);
    struct value *imaginary =
        slice(trace, x, 3, is_interleaved ? 1 : pairs, pairs, 1 + is_interleaved);
    struct value *cosine = angles(trace, rotation.cosines, rotation);
    struct value *sine = angles(trace, rotation.sines, rotation);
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
    return concat(trace, parts, 2, 3);
}

static struct value *embed(struct trace *trace, struct value *x, int64_t heads,
                           struct rotation rotation)
{
    struct value *split = split_heads(trace, x, heads);
    int64_t turned = integer_attribute(trace->node, "rotary_embedding_dim", 0);
    rotation.pairs = (turned ? turned : split->shape.size[3]) / 2;
    rotation.is_interleaved = integer_attribute(trace->node, "interleaved", 0);
    return join_heads(trace, rotate(trace, split, rotation), x->shape.rank);
}

static struct value *trace_rotary(struct trace *trace, const struct node *node, struct value **in)
{
    const struct rotation rotation = {.cosines = in[1], .sines = in[2], .positions = in[3]};
    return embed(trace, in[0], integer_attribute(node, "num_heads", 0), rotation);
}

/* ONNX Runtime's own may leave the heads to the width of its angles, and give only the first
 * position. */
static struct value *trace_contributed(struct trace *trace, const struct node *node,
                                       struct value **in)
{
    struct rotation rotation = {.positions = in[1], .cosines = in[2], .sines = in[3]};
    struct shape shape = in[0]->shape, table = rotation.cosines->shape;
    int row_axis = checked_axis(-2, shape.rank);
    if (rotation.positions->shape.rank < 2)
        rotation.positions = binary(trace, ADD, reshape(trace, rotation.positions, NO_AXES),
                                    counting(trace, 0, SHAPE(1, shape.size[row_axis])));
    int64_t heads = integer_attribute(node, "num_heads", 0);
    if (!heads)
        heads = shape.size[row_axis + 1] / larger(2 * table.size[checked_axis(1, table.rank)], 1);
    return embed(trace, in[0], heads, rotation);
}

static const char *refuse_contributed(const struct node *node)
{
    return integer_attribute(node, "is_packed_batching", 0) || real_attribute(node, "scale", 1) != 1
               ? "is_packed_batching and scale are not served"
               : NULL;
}

const struct op rotary_ops[] = {
    {"RotaryEmbedding", 23, REALS, LAUNCHES, trace_rotary, 0,
     "interleaved num_heads rotary_embedding_dim"},
    {"com.microsoft.RotaryEmbedding", 1, REALS, LAUNCHES, trace_contributed, 0,
     "interleaved is_packed_batching num_heads rotary_embedding_dim scale", 0, refuse_contributed},
    {0},
};
