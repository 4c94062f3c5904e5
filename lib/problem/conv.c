/* Defaults, checks and shapes for clgemm_conv. */
#include "problem/problem.h"

#include <inttypes.h>

static const clgemm_conv defaults = {
    .type = CLGEMM_F32,
    .rank = 2,
    .batch = 1,
    .groups = 1,
    .stride = {1, 1, 1},
    .dilation = {1, 1, 1},
    .padding_after = {CLGEMM_SAME_PADDING, CLGEMM_SAME_PADDING, CLGEMM_SAME_PADDING},
    .in_pitch = CLGEMM_PACKED,
    .out_pitch = CLGEMM_PACKED,
    .c_pitch = CLGEMM_AS_OUTPUT,
};

const struct sized_struct clg_sized_conv = {"clgemm_conv", END_OF_FIELD(clgemm_conv, c_pitch),
                                            sizeof defaults, &defaults};

void clgemm_conv_init(clgemm_conv *conv, size_t struct_size)
{
    clg_write_sized(conv, struct_size, &defaults, sizeof defaults);
}

static int64_t reach_of(const clgemm_conv *conv, int axis)
{
    return conv->dilation[axis] * (conv->filter[axis] - 1) + 1;
}

int64_t clg_conv_output(const clgemm_conv *conv, int axis)
{
    int64_t margin = conv->padding[axis] + conv->padding_after[axis] - reach_of(conv, axis);
    if (conv->pass == CLGEMM_TRANSPOSED)
        return (conv->input[axis] - 1) * conv->stride[axis] - margin + conv->output_padding[axis];
    return (conv->input[axis] + margin) / conv->stride[axis] + 1;
}

static struct stored_matrix rows_of(int64_t lines, int64_t length, int64_t ld)
{
    return (struct stored_matrix){lines, length, ld, 1, {1, 1, 1, 1}, {0}};
}

struct stored_matrix clg_conv_matrix(const clgemm_conv *conv, clgemm_buffer buffer)
{
    enum { X, W, Y, BIAS, NOTHING };
    static const int roles[][3] = {
        [CLGEMM_FORWARD] = {X, W, Y},
        [CLGEMM_TRANSPOSED] = {X, W, Y},
        [CLGEMM_DATA_GRADIENT] = {Y, W, X},
        [CLGEMM_FILTER_GRADIENT] = {Y, X, W},
        [CLGEMM_BIAS_GRADIENT] = {Y, NOTHING, BIAS},
    };
    bool transposed = conv->pass == CLGEMM_TRANSPOSED;
    int64_t inputs = conv->batch, outputs = conv->batch;
    int64_t terms = (transposed ? conv->out_channels : conv->in_channels) / conv->groups;
    for (int axis = 0; axis < conv->rank; axis++) {
        inputs = saturating_mul(inputs, conv->input[axis]);
        outputs = saturating_mul(outputs, clg_conv_output(conv, axis));
        terms = saturating_mul(terms, conv->filter[axis]);
    }
    const struct stored_matrix tensors[] = {
        [X] = rows_of(inputs, conv->in_channels, conv->in_pitch),
        [W] = rows_of(transposed ? conv->in_channels : conv->out_channels, terms, terms),
        [Y] = rows_of(outputs, conv->out_channels, conv->out_pitch),
        [BIAS] = rows_of(1, conv->out_channels, conv->out_channels),
        [NOTHING] = rows_of(0, 0, 0),
    };
    struct stored_matrix matrix = tensors[roles[conv->pass][min64(buffer, CLGEMM_BUFFER_C)]];
    if (buffer == CLGEMM_BUFFER_C && conv->c_pitch != CLGEMM_AS_OUTPUT)
        matrix.ld = conv->c_pitch;
    return matrix;
}

static clgemm_status check_transposed_axis(const clgemm_conv *conv, int axis)
{
    int64_t most = max64(conv->stride[axis], conv->dilation[axis]) - 1;
    CLG_TRY(clg_check_range("output_padding", conv->output_padding[axis], 0, most));
    int64_t output = clg_conv_output(conv, axis);
    int64_t padding = conv->padding[axis] + conv->padding_after[axis];
    if (output < 1)
        return clg_fail(CLGEMM_INVALID,
                        "padding of %" PRId64 " in all takes away the whole output of %" PRId64,
                        padding, output + padding);
    return check_extent("the padded output", output + padding, 1);
}

static clgemm_status resolve_axis(clgemm_conv *conv, int axis)
{
    if (conv->padding_after[axis] == CLGEMM_SAME_PADDING)
        conv->padding_after[axis] = conv->padding[axis];
    CLG_TRY(check_extent("input", conv->input[axis], 1));
    CLG_TRY(check_extent("filter", conv->filter[axis], 1));
    CLG_TRY(check_extent("stride", conv->stride[axis], 1));
    CLG_TRY(check_extent("dilation", conv->dilation[axis], 1));
    CLG_TRY(check_extent("padding", conv->padding[axis], 0));
    CLG_TRY(check_extent("padding_after", conv->padding_after[axis], 0));
    if (conv->pass == CLGEMM_TRANSPOSED)
        return check_transposed_axis(conv, axis);
    if (conv->output_padding[axis])
        return clg_fail(CLGEMM_INVALID, "output_padding is only for pass=transposed");
    int64_t padded = conv->input[axis] + conv->padding[axis] + conv->padding_after[axis];
    CLG_TRY(check_extent("the padded input", padded, 1));
    if (reach_of(conv, axis) > padded)
        return clg_fail(CLGEMM_INVALID,
                        "filter %" PRId64 " at dilation %" PRId64 " spans %" PRId64
                        ", more than the padded input of %" PRId64
                        "; use more padding or a smaller filter",
                        conv->filter[axis], conv->dilation[axis], reach_of(conv, axis), padded);
    return CLGEMM_SUCCESS;
}

static clgemm_status check_counts(const clgemm_conv *conv)
{
    bool backwards = conv->pass == CLGEMM_DATA_GRADIENT;
    int64_t outputs = max64(conv->batch, 1), inputs = outputs, phases = 1;
    int64_t terms = max64((backwards ? conv->out_channels : conv->in_channels) / conv->groups, 1);
    for (int axis = 0; axis < conv->rank; axis++) {
        inputs = saturating_mul(inputs, conv->input[axis]);
        outputs = saturating_mul(outputs, clg_conv_output(conv, axis));
        terms = saturating_mul(terms, conv->filter[axis]);
        phases = saturating_mul(phases, conv->stride[axis]);
    }
    CLG_TRY(check_extent("the number of output pixels", outputs, 0));
    CLG_TRY(check_extent("the number of input pixels", backwards ? inputs : 0, 0));
    if (backwards || conv->pass == CLGEMM_TRANSPOSED)
        CLG_TRY(check_extent("the product of the strides and the groups",
                             saturating_mul(phases, conv->groups), 0));
    return check_extent("the size of one filter", terms, 0);
}

static clgemm_status resolve_pitch(int64_t *pitch, const char *name, int64_t channels)
{
    if (*pitch == CLGEMM_PACKED)
        *pitch = channels;
    return check_extent(name, *pitch, channels);
}

static clgemm_status resolve_pitches(clgemm_conv *conv)
{
    CLG_TRY(resolve_pitch(&conv->in_pitch, "in_pitch", conv->in_channels));
    CLG_TRY(resolve_pitch(&conv->out_pitch, "out_pitch", conv->out_channels));
    struct stored_matrix out = clg_conv_matrix(conv, CLGEMM_BUFFER_OUT);
    if (conv->c_pitch == out.ld)
        conv->c_pitch = CLGEMM_AS_OUTPUT;
    return conv->c_pitch == CLGEMM_AS_OUTPUT ? CLGEMM_SUCCESS
                                             : check_extent("c_pitch", conv->c_pitch, out.length);
}

static clgemm_status check_support(const struct problem *problem)
{
    const clgemm_conv *conv = &problem->conv;
    const struct formula *formula = &problem->formula;
    if (is_complex(conv->type) || is_packed(conv->b_type))
        return clg_fail(CLGEMM_UNSUPPORTED, "conv with %s=%s is not supported",
                        is_complex(conv->type) ? "type" : "b_type", clg_type_name(conv->b_type));
    bool fused = conv->activation || conv->c_pitch != CLGEMM_AS_OUTPUT ||
                 *formula->expressions[OF_RESULT] || *formula->expressions[OF_A] ||
                 *formula->expressions[OF_B];
    for (clgemm_buffer buffer = 0; buffer < (clgemm_buffer)CLG_BUFFERS; buffer++) {
        clgemm_spread spread = clg_buffer_spread(formula, buffer);
        fused |= spread != CLGEMM_NONE;
        if (spread == CLGEMM_PER_ROW || spread == CLGEMM_PER_BLOCK)
            return clg_fail(CLGEMM_UNSUPPORTED, "conv with %s per %s is not supported",
                            clg_buffer_names[buffer], spread == CLGEMM_PER_ROW ? "row" : "block");
    }
    if (fused && conv->pass >= CLGEMM_FILTER_GRADIENT)
        return clg_fail(CLGEMM_UNSUPPORTED,
                        "pass=%s_gradient with a bias, a scale, a zero point, an activation, an "
                        "expression or c_pitch is not supported",
                        conv->pass == CLGEMM_FILTER_GRADIENT ? "filter" : "bias");
    return CLGEMM_SUCCESS;
}

clgemm_status clg_problem_from_conv(struct problem *problem, const clgemm_conv *conv)
{
    problem->operation = OPERATION_CONV;
    clgemm_conv *own = &problem->conv;
    CLG_TRY(clg_read_sized(own, conv, &clg_sized_conv));
    CLG_TRY(clg_check_range("pass", own->pass, CLGEMM_FORWARD, CLGEMM_BIAS_GRADIENT));
    if (own->pass == CLGEMM_BIAS_GRADIENT)
        own->b_type = CLGEMM_DEFAULT_TYPE;
    CLG_TRY(clg_check_formula(&problem->formula));
    CLG_TRY(clg_check_range("rank", own->rank, 1, CLGEMM_MAX_RANK));
    CLG_TRY(clg_check_range("constant_b", own->constant_b, 0, 1));
    if (own->constant_b && own->pass >= CLGEMM_FILTER_GRADIENT)
        return clg_fail(CLGEMM_INVALID, "constant_b is for the passes whose B is the filter");
    CLG_TRY(check_extent("batch", own->batch, 0));
    CLG_TRY(check_extent("in_channels", own->in_channels, 0));
    CLG_TRY(check_extent("out_channels", own->out_channels, 0));
    CLG_TRY(check_extent("groups", own->groups, 1));
    if (own->in_channels % own->groups || own->out_channels % own->groups)
        return clg_fail(CLGEMM_INVALID,
                        "groups is %" PRId64 "; it must divide in_channels (%" PRId64
                        ") and out_channels (%" PRId64 ")",
                        own->groups, own->in_channels, own->out_channels);
    for (int axis = 0; axis < own->rank; axis++) {
        clgemm_status status = resolve_axis(own, axis);
        if (status)
            return clg_fail(status, "axis %d: %s", axis, clgemm_error_message());
    }
    CLG_TRY(check_counts(own));
    CLG_TRY(resolve_pitches(own));
    CLG_TRY(check_support(problem));
    return clg_check_bytes(problem);
}

bool clg_suits_winograd(const struct problem *problem)
{
    enum { FEWEST_CHANNELS = 8 }; /* with fewer, the transforms cost more than they save */
    const struct formula *formula = &problem->formula;
    const clgemm_conv *conv = &problem->conv;
    if (problem->operation != OPERATION_CONV || formula->math != CLGEMM_MATH_WINOGRAD ||
        conv->rank != 2 || conv->pass >= CLGEMM_FILTER_GRADIENT || conv->b_type != CLGEMM_F32 ||
        *formula->expressions[OF_A] || *formula->expressions[OF_B])
        return false;
    for (int axis = 0; axis < conv->rank; axis++)
        if (conv->filter[axis] != 3 || conv->stride[axis] != 1 || conv->dilation[axis] != 1)
            return false;
    return min64(conv->in_channels, conv->out_channels) / conv->groups >= FEWEST_CHANNELS;
}

clgemm_status clgemm_conv_output(const clgemm_conv *conv, int64_t output[CLGEMM_MAX_RANK])
{
    struct problem problem;
    CLG_REQUIRE(output);
    CLG_TRY(clg_problem_from_conv(&problem, conv));
    for (int axis = 0; axis < conv->rank; axis++)
        output[axis] = clg_conv_output(&problem.conv, axis);
    return CLGEMM_SUCCESS;
}
