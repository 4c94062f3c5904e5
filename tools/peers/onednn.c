/* oneDNN 3 on all cores: matmul, and forward convolution with channels-last activations. A filter,
 * and a matmul's constant B, are in the layout that oneDNN prefers. */
#include "peers/peer.h"
#include "tooling.h"

#include <dnnl.h>
#include <dnnl_debug.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INPUT, WEIGHTS, OUTPUT, BIAS, TENSORS };

static const int argument_names[TENSORS] = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST,
                                            DNNL_ARG_BIAS};
static const clgemm_buffer roles[TENSORS] = {CLGEMM_BUFFER_A, CLGEMM_BUFFER_B, CLGEMM_BUFFER_OUT,
                                             CLGEMM_BUFFER_BIAS};
static const dnnl_data_type_t data_types[CLG_LAST_TYPE + 1] = {
    [CLGEMM_F32] = dnnl_f32, [CLGEMM_F16] = dnnl_f16, [CLGEMM_BF16] = dnnl_bf16,
    [CLGEMM_I8] = dnnl_s8,   [CLGEMM_U8] = dnnl_u8,   [CLGEMM_I32] = dnnl_s32};

struct onednn {
    const struct problem *problem;
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_memory_desc_t layouts[TENSORS];
    dnnl_primitive_desc_t description;
    dnnl_primitive_t primitive;
    int tensors, sets, next_set;
    dnnl_exec_arg_t arguments[][TENSORS]; /* for each set */
};

static clgemm_status check(dnnl_status_t status, const char *function)
{
    if (status == dnnl_success)
        return CLGEMM_SUCCESS;
    return clg_fail(status == dnnl_unimplemented ? CLGEMM_UNSUPPORTED : CLGEMM_DRIVER_ERROR,
                    "%s failed with %s", function, dnnl_status2str(status));
}

#define DNNL_TRY(function, ...) CLG_TRY(check(function(__VA_ARGS__), #function))

static clgemm_type type_of(const struct onednn *onednn, int tensor)
{
    return clg_buffer_type(&onednn->problem->formula, roles[tensor]);
}

struct tensor_form {
    int axes;
    const dnnl_dim_t *sizes;
    dnnl_format_tag_t layout;
};

static clgemm_status lay_out(struct onednn *onednn, const struct tensor_form forms[TENSORS])
{
    for (int i = 0; i < onednn->tensors; i++)
        DNNL_TRY(dnnl_memory_desc_create_with_tag, &onednn->layouts[i], forms[i].axes,
                 forms[i].sizes, data_types[type_of(onednn, i)], forms[i].layout);
    return CLGEMM_SUCCESS;
}

static clgemm_status describe_matmul(struct onednn *onednn, const clgemm_matmul *matmul)
{
    const int64_t batch = matmul->batch[0];
    const dnnl_dims_t a = {batch, matmul->m, matmul->k}, b = {batch, matmul->k, matmul->n},
                      out = {batch, matmul->m, matmul->n}, bias = {1, 1, matmul->n};
    const int plain = batch == 1, axes = 3 - plain;
    const dnnl_format_tag_t rows = plain ? dnnl_ab : dnnl_abc, columns = plain ? dnnl_ba : dnnl_acb;
    const dnnl_format_tag_t of_b = matmul->trans_b ? columns : rows;
    CLG_TRY(lay_out(onednn, (const struct tensor_form[TENSORS]){
                                {axes, a + plain, matmul->trans_a ? columns : rows},
                                {axes, b + plain, matmul->constant_b ? dnnl_format_tag_any : of_b},
                                {axes, out + plain, rows},
                                {axes, bias + plain, rows}}));
    const dnnl_memory_desc_t *layouts = onednn->layouts;
    DNNL_TRY(dnnl_matmul_primitive_desc_create, &onednn->description, onednn->engine,
             layouts[INPUT], layouts[WEIGHTS], layouts[BIAS], layouts[OUTPUT], NULL);
    return CLGEMM_SUCCESS;
}

static clgemm_status describe_conv(struct onednn *onednn, const clgemm_conv *conv)
{
    static const dnnl_format_tag_t channels_last[] = {dnnl_nwc, dnnl_nhwc, dnnl_ndhwc};
    int rank = (int)conv->rank, grouped = conv->groups > 1;
    dnnl_dims_t input = {conv->batch, conv->in_channels},
                output = {conv->batch, conv->out_channels};
    dnnl_dims_t filter = {conv->groups, conv->out_channels / conv->groups,
                          conv->in_channels / conv->groups};
    dnnl_dims_t bias = {conv->out_channels}, stride, gaps, before, after;
    for (int axis = 0; axis < rank; axis++) {
        input[2 + axis] = conv->input[axis];
        output[2 + axis] = clg_conv_output(conv, axis);
        filter[3 + axis] = conv->filter[axis];
        stride[axis] = conv->stride[axis];
        gaps[axis] = conv->dilation[axis] - 1;
        before[axis] = conv->padding[axis];
        after[axis] = conv->padding_after[axis];
    }
    CLG_TRY(lay_out(onednn, (const struct tensor_form[TENSORS]){
                                {rank + 2, input, channels_last[rank - 1]},
                                {rank + 2 + grouped, filter + !grouped, dnnl_format_tag_any},
                                {rank + 2, output, channels_last[rank - 1]},
                                {1, bias, dnnl_x}}));
    const dnnl_memory_desc_t *layouts = onednn->layouts;
    DNNL_TRY(dnnl_convolution_forward_primitive_desc_create, &onednn->description, onednn->engine,
             dnnl_forward_inference, dnnl_convolution_auto, layouts[INPUT], layouts[WEIGHTS],
             layouts[BIAS], layouts[OUTPUT], stride, gaps, before, after, NULL);
    return CLGEMM_SUCCESS;
}

/* Random values are the same in any layout, so the weights need no reordering. They repeat, as
 * the trial's do. */
static clgemm_status create_tensor(dnnl_exec_arg_t *argument, const struct onednn *onednn,
                                   int tensor)
{
    enum { PERIOD = 10007 };
    const_dnnl_memory_desc_t layout = dnnl_primitive_desc_query_md(
        onednn->description, dnnl_query_exec_arg_md, argument_names[tensor]);
    const clgemm_type type = type_of(onednn, tensor);
    void *values;
    argument->arg = argument_names[tensor];
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    DNNL_TRY(dnnl_memory_create, &argument->memory, layout, onednn->engine, DNNL_MEMORY_ALLOCATE);
    DNNL_TRY(dnnl_memory_get_data_handle, argument->memory, &values);
    uint64_t state = (uint64_t)tensor;
    int64_t bytes = (int64_t)dnnl_memory_desc_get_size(layout);
    int64_t filled = min64(bytes, bytes_of(type, PERIOD));
    elements_draw(values, type, 0, filled / type_bytes(type), false, &state);
    for (; filled < bytes; filled *= 2)
        memcpy((char *)values + filled, values, (size_t)min64(filled, bytes - filled));
    return CLGEMM_SUCCESS;
}

static clgemm_status prepare(struct onednn *onednn)
{
    const struct problem *problem = onednn->problem;
    DNNL_TRY(dnnl_engine_create, &onednn->engine, dnnl_cpu, 0);
    DNNL_TRY(dnnl_stream_create, &onednn->stream, onednn->engine, dnnl_stream_default_flags);
    CLG_TRY(problem->operation == OPERATION_CONV ? describe_conv(onednn, &problem->conv)
                                                 : describe_matmul(onednn, &problem->matmul));
    DNNL_TRY(dnnl_primitive_create, &onednn->primitive, onednn->description);
    for (int set = 0; set < onednn->sets; set++)
        for (int i = 0; i < onednn->tensors; i++)
            CLG_TRY(create_tensor(&onednn->arguments[set][i], onednn, i));
    return CLGEMM_SUCCESS;
}

static clgemm_status time_burst(double *microseconds, void *state, int count)
{
    struct onednn *onednn = state;
    double start = seconds_now();
    for (int i = 0; i < count; i++) {
        DNNL_TRY(dnnl_primitive_execute, onednn->primitive, onednn->stream, onednn->tensors,
                 onednn->arguments[onednn->next_set]);
        onednn->next_set = (onednn->next_set + 1) % onednn->sets;
    }
    DNNL_TRY(dnnl_stream_wait, onednn->stream);
    *microseconds = (seconds_now() - start) * 1e6 / count;
    return CLGEMM_SUCCESS;
}

static void stop(void *state)
{
    struct onednn *onednn = state;
    for (int i = 0; i < onednn->tensors; i++) {
        dnnl_memory_desc_destroy(onednn->layouts[i]);
        for (int set = 0; set < onednn->sets; set++)
            dnnl_memory_destroy(onednn->arguments[set][i].memory);
    }
    dnnl_primitive_destroy(onednn->primitive);
    dnnl_primitive_desc_destroy(onednn->description);
    dnnl_stream_destroy(onednn->stream);
    dnnl_engine_destroy(onednn->engine);
    free(onednn);
}

static bool is_served(const struct problem *problem)
{
    struct problem plain = *problem;
    struct formula *formula = &plain.formula;
    if (!data_types[formula->type] || !data_types[formula->b_type] ||
        !data_types[formula->out_type] || formula->zero_a || formula->zero_b ||
        (formula->bias && formula->bias != CLGEMM_PER_COLUMN))
        return false;
    formula->bias = CLGEMM_NONE;
    formula->b_type = formula->out_type = formula->c_type = formula->type;
    return is_plain_product(&plain) &&
           (plain.operation == OPERATION_CONV ? plain.conv.pass == CLGEMM_FORWARD
                                              : plain.matmul.layout == CLGEMM_ROW_MAJOR);
}

static clgemm_status start(void **state, const struct trial *trial)
{
    if (!is_served(&trial->problem))
        return clg_fail(CLGEMM_UNSUPPORTED, "the oneDNN peer has only plain row-major matmul and "
                                            "forward convolution, in 32 bits or fewer");
    struct onednn *onednn =
        calloc(1, sizeof *onednn + (size_t)trial->sets * sizeof *onednn->arguments);
    if (!onednn)
        return clg_out_of_memory();
    onednn->problem = &trial->problem;
    onednn->sets = trial->sets;
    onednn->tensors = trial->problem.formula.bias ? TENSORS : BIAS;
    double unused;
    clgemm_status status = prepare(onednn);
    if (!status)
        status = time_burst(&unused, onednn, 1);
    if (status)
        stop(onednn);
    else
        *state = onednn;
    return status;
}

static const char *version(void)
{
    static char text[32];
    const dnnl_version_t *found = dnnl_version();
    snprintf(text, sizeof text, "%d.%d.%d", found->major, found->minor, found->patch);
    return text;
}

const struct peer onednn_peer = {"onednn", start, time_burst, stop, version};
