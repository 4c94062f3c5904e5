#include "problem/contraction.h"

#include "support/numbers.h"

static struct operand operand_of(clgemm_buffer buffer, int64_t ld, int64_t stride, bool k_major)
{
    return (struct operand){.buffer = buffer, .ld = ld, .batch_stride = stride, .k_major = k_major};
}

static void lower_matmul(struct contraction *lowered, const clgemm_matmul *matmul)
{
    bool row_major = matmul->layout == CLGEMM_ROW_MAJOR;
    struct operand a = operand_of(CLGEMM_BUFFER_A, matmul->lda, matmul->stride_a,
                                  row_major == (matmul->trans_a == CLGEMM_NO_TRANS));
    struct operand b = operand_of(CLGEMM_BUFFER_B, matmul->ldb, matmul->stride_b,
                                  row_major != (matmul->trans_b == CLGEMM_NO_TRANS));
    /* A column-major product is the row-major product of the transposes, in the other order. */
    *lowered = (struct contraction){
        .batch = matmul->batch,
        .m = row_major ? matmul->m : matmul->n,
        .n = row_major ? matmul->n : matmul->m,
        .k = matmul->k,
        .type = matmul->type,
        .out_type = matmul->out_type,
        .math = matmul->math,
        .a = row_major ? a : b,
        .b = row_major ? b : a,
        .out = operand_of(CLGEMM_BUFFER_OUT, matmul->ldc, matmul->stride_c, false),
        .bias = matmul->bias,
    };
    if (!row_major && matmul->bias)
        lowered->bias =
            matmul->bias == CLGEMM_BIAS_PER_ROW ? CLGEMM_BIAS_PER_COLUMN : CLGEMM_BIAS_PER_ROW;
}

static struct window window_of(const clgemm_conv *conv)
{
    int64_t channels = conv->in_channels / conv->groups, pitch = conv->in_channels;
    struct window window = {.images = conv->batch, .channels = channels, .tap_pitch = channels};
    for (int axis = 0; axis < CLGEMM_MAX_RANK; axis++) {
        int given = (int)conv->rank - 1 - axis;
        window.input[axis] = given < 0 ? 1 : conv->input[given];
        window.output[axis] = given < 0 ? 1 : clg_conv_output(conv, given);
        window.filter[axis] = given < 0 ? 1 : conv->filter[given];
        window.stride[axis] = given < 0 ? 1 : conv->stride[given];
        window.dilation[axis] = given < 0 ? 1 : conv->dilation[given];
        window.padding[axis] = given < 0 ? 0 : conv->padding[given];
        window.input_pitch[axis] = pitch;
        pitch = saturating_mul(pitch, window.input[axis]);
        /* If every pixel maps to itself, the input is a plain matrix and the rank stays 0. */
        if (window.filter[axis] != 1 || window.stride[axis] != 1 ||
            window.output[axis] != window.input[axis])
            window.rank = (int)conv->rank;
    }
    window.image_pitch = pitch;
    return window;
}

/* Each group is one product of the batch. */
static void lower_conv(struct contraction *lowered, const clgemm_conv *conv)
{
    struct window window = window_of(conv);
    int64_t n = conv->out_channels / conv->groups, k = tap_count(&window) * window.channels;
    *lowered = (struct contraction){
        .batch = conv->groups,
        .m = conv->batch * window.output[0] * window.output[1] * window.output[2],
        .n = n,
        .k = k,
        .type = conv->type,
        .out_type = conv->out_type,
        .math = conv->math,
        .a = operand_of(CLGEMM_BUFFER_A, conv->in_channels, window.channels, true),
        .b = operand_of(CLGEMM_BUFFER_B, k, n * k, true),
        .out = operand_of(CLGEMM_BUFFER_OUT, conv->out_channels, n, false),
        .bias = conv->bias,
        .bias_batch_stride = n,
    };
    if (window.rank && k)
        lowered->window = window;
}

void clg_lower(struct contraction *contraction, const struct problem *problem)
{
    bool matmul = problem->operation == OPERATION_MATMUL;
    if (matmul)
        lower_matmul(contraction, &problem->matmul);
    else
        lower_conv(contraction, &problem->conv);
    contraction->a.aligned = contraction->b.aligned = contraction->out.aligned =
        !(matmul ? problem->matmul.unaligned : problem->conv.unaligned);
    if (contraction->batch == 1)
        contraction->a.batch_stride = contraction->b.batch_stride = contraction->out.batch_stride =
            contraction->bias_batch_stride = 0;
    contraction->planes = contraction->slices = 1;
}

bool clg_lines_aligned(const struct contraction *contraction, const struct operand *operand,
                       int width)
{
    const struct window *window = &contraction->window;
    if (window->rank && operand == &contraction->b && window->tap_pitch % width)
        return false;
    return operand->aligned && operand->ld % width == 0 && operand->batch_stride % width == 0;
}

bool clg_whole_vectors(const struct contraction *contraction, const struct operand *operand,
                       int width)
{
    int64_t adjacent = operand == &contraction->a ? contraction->m : contraction->n;
    if (operand->k_major)
        adjacent = contraction->window.rank ? contraction->window.channels : contraction->k;
    return clg_lines_aligned(contraction, operand, width) && adjacent % width == 0;
}
