/* oneDNN's f32 convolution on all cores: channels-last, with the filter already in the layout that
 * oneDNN prefers. */
#include "peers/peer.h"
#include "tooling.h"

#include <dnnl.h>
#include <dnnl_debug.h>
#include <stdlib.h>

enum { INPUT, FILTER, OUTPUT, BIAS, TENSORS };

static const int argument_names[TENSORS] = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST,
                                            DNNL_ARG_BIAS};

struct onednn {
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_primitive_desc_t description;
    dnnl_primitive_t primitive;
    int tensors, sets, next_set;
    dnnl_exec_arg_t arguments[][TENSORS]; /* for each set */
};

static clgemm_status check(dnnl_status_t status, const char *function)
{
    if (status == dnnl_success)
        return CLGEMM_SUCCESS;
    return clg_fail(CLGEMM_DRIVER_ERROR, "%s failed with %s", function, dnnl_status2str(status));
}

#define DNNL_TRY(function, ...) CLG_TRY(check(function(__VA_ARGS__), #function))

static clgemm_status describe(dnnl_convolution_desc_t *description, const clgemm_conv *conv)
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
    const struct {
        int axes;
        const dnnl_dim_t *sizes;
        dnnl_format_tag_t layout;
    } shapes[TENSORS] = {
        [INPUT] = {rank + 2, input, channels_last[rank - 1]},
        [FILTER] = {rank + 2 + grouped, filter + !grouped, dnnl_format_tag_any},
        [OUTPUT] = {rank + 2, output, channels_last[rank - 1]},
        [BIAS] = {1, bias, dnnl_x},
    };
    dnnl_memory_desc_t tensors[TENSORS];
    for (int i = 0; i < TENSORS; i++)
        DNNL_TRY(dnnl_memory_desc_init_by_tag, &tensors[i], shapes[i].axes, shapes[i].sizes,
                 dnnl_f32, shapes[i].layout);
    DNNL_TRY(dnnl_dilated_convolution_forward_desc_init, description, dnnl_forward_inference,
             dnnl_convolution_auto, &tensors[INPUT], &tensors[FILTER],
             conv->bias ? &tensors[BIAS] : NULL, &tensors[OUTPUT], stride, gaps, before, after);
    return CLGEMM_SUCCESS;
}

/* Random values are the same in any layout, so the filter needs no reordering. */
static clgemm_status create_tensor(dnnl_exec_arg_t *argument, const struct onednn *onednn, int name)
{
    const dnnl_memory_desc_t *layout =
        dnnl_primitive_desc_query_md(onednn->description, dnnl_query_exec_arg_md, name);
    void *values;
    argument->arg = name;
    DNNL_TRY(dnnl_memory_create, &argument->memory, layout, onednn->engine, DNNL_MEMORY_ALLOCATE);
    DNNL_TRY(dnnl_memory_get_data_handle, argument->memory, &values);
    uint64_t state = (uint64_t)name;
    size_t count = dnnl_memory_desc_get_size(layout) / sizeof(float);
    for (size_t i = 0; i < count; i++)
        ((float *)values)[i] = (float)(next_random(&state) >> 40) * 0x1p-23F - 1;
    return CLGEMM_SUCCESS;
}

static clgemm_status prepare(struct onednn *onednn, const clgemm_conv *conv)
{
    dnnl_convolution_desc_t convolution;
    CLG_TRY(describe(&convolution, conv));
    DNNL_TRY(dnnl_engine_create, &onednn->engine, dnnl_cpu, 0);
    DNNL_TRY(dnnl_stream_create, &onednn->stream, onednn->engine, dnnl_stream_default_flags);
    DNNL_TRY(dnnl_primitive_desc_create, &onednn->description, &convolution, NULL, onednn->engine,
             NULL);
    DNNL_TRY(dnnl_primitive_create, &onednn->primitive, onednn->description);
    for (int set = 0; set < onednn->sets; set++)
        for (int i = 0; i < onednn->tensors; i++)
            CLG_TRY(create_tensor(&onednn->arguments[set][i], onednn, argument_names[i]));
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
    for (int set = 0; set < onednn->sets; set++)
        for (int i = 0; i < onednn->tensors; i++)
            dnnl_memory_destroy(onednn->arguments[set][i].memory);
    dnnl_primitive_destroy(onednn->primitive);
    dnnl_primitive_desc_destroy(onednn->description);
    dnnl_stream_destroy(onednn->stream);
    dnnl_engine_destroy(onednn->engine);
    free(onednn);
}

static clgemm_status start(void **state, const struct trial *trial)
{
    struct problem plain = trial->problem;
    const clgemm_conv *conv = &trial->problem.conv;
    plain.formula.bias = CLGEMM_NONE;
    if (plain.operation != OPERATION_CONV || !is_plain_product(&plain) ||
        conv->type != CLGEMM_F32 || conv->pass != CLGEMM_FORWARD)
        return clg_fail(CLGEMM_UNSUPPORTED,
                        "the oneDNN peer has only plain f32 forward convolution");
    struct onednn *onednn =
        calloc(1, sizeof *onednn + (size_t)trial->sets * sizeof *onednn->arguments);
    if (!onednn)
        return clg_out_of_memory();
    onednn->sets = trial->sets;
    onednn->tensors = trial->problem.conv.bias ? TENSORS : BIAS;
    double unused;
    clgemm_status status = prepare(onednn, &trial->problem.conv);
    if (!status)
        status = time_burst(&unused, onednn, 1);
    if (status)
        stop(onednn);
    else
        *state = onednn;
    return status;
}

const struct peer onednn_peer = {"onednn", start, time_burst, stop};
