/* MatMulNBits, whose weights the library reads as they are stored. */
#include "operators/operators.h"

enum { WEIGHTS = 1, SCALES, ZEROS, GROUP_INDICES, ADDED };

static const char *refuse_packed(const struct node *node)
{
    int64_t bits = integer_attribute(node, "bits", 4);
    int64_t block = integer_attribute(node, "block_size", 0);
    const struct tensor *zeros = input_of(node, ZEROS);
    if ((bits != 2 && bits != 4 && bits != 8) || block < 16 || block % 16)
        return "it needs 2, 4 or 8 bits, in blocks of a multiple of 16";
    if (integer_attribute(node, "K", 0) < 1 || integer_attribute(node, "N", 0) < 1)
        return "its weights are empty";
    if (input_of(node, GROUP_INDICES))
        return "its g_idx is not served";
    if (integer_attribute(node, "weight_prepacked", 0))
        return "its weights are packed for another provider";
    if (zeros && zeros->type != U8)
        return "its zero points are not integers";
    for (int i = WEIGHTS; i <= ZEROS; i++)
        if (input_of(node, i) && !input_of(node, i)->is_constant)
            return "its weights are not constant";
    return NULL;
}

/* The library has a byte for each. */
static struct value *unpacked_zeros(struct trace *trace, struct value *packed, struct shape shape,
                                    int bits)
{
    int64_t blocks = shape.size[1], line = ceil_div(blocks * bits, 8);
    packed = reshape(trace, packed, SHAPE(shape.size[0], line));
    void *data;
    const uint8_t *from = packed->view.buffer->data;
    /* Once the weights are prepared, nothing reads these. */
    if (trace->node->weights)
        return expand(trace, scalar(trace, U8, 0), shape);
    struct view view = host_view(&trace->pool, U8, shape, &data);
    uint8_t *to = data;
    for (int64_t row = 0; row < shape.size[0]; row++)
        for (int64_t bit = 0; bit < blocks * bits; bit += bits)
            *to++ = (from[row * line + bit / 8] >> bit % 8) & ((1 << bits) - 1);
    return known(trace, view);
}

static struct value *trace_packed(struct trace *trace, const struct node *node, struct value **in)
{
    int bits = (int)integer_attribute(node, "bits", 4);
    int64_t n = integer_attribute(node, "N", 0), k = integer_attribute(node, "K", 0);
    int64_t block = integer_attribute(node, "block_size", 0), blocks = ceil_div(k, block);
    int last = checked_axis(-1, in[0]->shape.rank);
    if (in[0]->shape.size[last] != k)
        fail("the rows of %s do not have its K", print_shape(in[0]->shape).text);
    struct value *inputs[SLOTS] = {
        [A] = in[0],
        [B] = reshape(trace, in[WEIGHTS], SHAPE(n, blocks * block * bits / 8)),
        [SCALE_B] = reshape(trace, in[SCALES], SHAPE(n, blocks)),
        [ZERO_B] = in[ZEROS] ? unpacked_zeros(trace, in[ZEROS], SHAPE(n, blocks), bits)
                             : scalar(trace, U8, 1 << (bits - 1)),
    };
    const struct product product = {.weights = &trace->node->weights,
                                    .packed_type = bits == 2   ? CLGEMM_U2
                                                   : bits == 4 ? CLGEMM_U4
                                                               : CLGEMM_U8,
                                    .block = block,
                                    .alpha = 1,
                                    .out_scale = 1};
    struct value *result =
        add_value(trace, (struct value){.kind = MATMUL,
                                        .type = in[0]->type,
                                        .shape = with_size(in[0]->shape, last, n),
                                        .input_count = SLOTS,
                                        .inputs = inputs,
                                        .product = product});
    return in[ADDED] ? binary(trace, ADD, result, in[ADDED]) : result;
}

const struct op packed_ops[] = {
    {"com.microsoft.MatMulNBits", 1, REALS, MULTIPLIES, trace_packed, 0,
     "K N accuracy_level bits block_size weight_prepacked", 0, refuse_packed},
    {0},
};
