/* Convgemm, whose tensors are channels-first, as a convolution between conversions. */
#include "preload.h"

enum { CROSS_CORRELATION = 151, CONVOLUTION = 152 };
enum { IMAGES, FILTERS, FLIPPED_FILTERS, RESULTS, TENSORS };

static clgemm_status describe(clgemm_conv *conv, int64_t output[CLGEMM_MAX_RANK],
                              const struct call *call)
{
    clgemm_conv_init(conv, sizeof *conv);
    conv->type = call->type;
    conv->batch = to_signed(call->batch);
    conv->in_channels = to_signed(call->channels);
    conv->out_channels = to_signed(call->kernels);
    conv->input[0] = to_signed(call->height), conv->input[1] = to_signed(call->width);
    conv->filter[0] = to_signed(call->kernel_h), conv->filter[1] = to_signed(call->kernel_w);
    conv->padding[0] = to_signed(call->pad_h), conv->padding[1] = to_signed(call->pad_w);
    conv->stride[0] = to_signed(call->stride_h), conv->stride[1] = to_signed(call->stride_w);
    conv->dilation[0] = to_signed(call->dilation_h),
    conv->dilation[1] = to_signed(call->dilation_w);
    if (!call->batch || !call->channels || !call->kernels || !call->height || !call->width ||
        (call->kernel_mode != CROSS_CORRELATION && call->kernel_mode != CONVOLUTION))
        return CLGEMM_INVALID;
    return clgemm_conv_output(conv, output);
}

/* For a queue that is out of order. */
static clgemm_status then(clgemm_status status, cl_command_queue queue)
{
    return !status && clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL) ? CLGEMM_DRIVER_ERROR
                                                                         : status;
}

/* Reverses the taps of channels-last filters. */
static clgemm_status flip(const struct call *call, const cl_mem tensors[TENSORS])
{
    const size_t taps = call->kernel_h * call->kernel_w;
    const size_t bytes = call->channels * element_bytes(call->type);
    for (size_t tap = 0; tap < taps; tap++) {
        const size_t from[3] = {tap * bytes}, to[3] = {(taps - 1 - tap) * bytes};
        if (clEnqueueCopyBufferRect(*call->queue, tensors[FILTERS], tensors[FLIPPED_FILTERS], from,
                                    to, (size_t[]){bytes, call->kernels, 1}, taps * bytes, 0,
                                    taps * bytes, 0, 0, NULL, NULL))
            return CLGEMM_DRIVER_ERROR;
    }
    return CLGEMM_SUCCESS;
}

clgemm_status serve_convgemm(clgemm_context *context, struct call *call)
{
    clgemm_conv conv;
    int64_t output[CLGEMM_MAX_RANK];
    clgemm_status status = describe(&conv, output, call);
    if (status)
        return status;
    cl_command_queue queue = *call->queue;
    const bool flips = call->kernel_mode == CONVOLUTION;
    const size_t pixels = call->height * call->width, taps = call->kernel_h * call->kernel_w;
    const size_t outputs = (size_t)(output[0] * output[1]);
    /* With a filter to spare: NVIDIA's copies want room for a whole pitch after each row. */
    const size_t weights = (call->kernels + 1) * call->channels * taps;
    const size_t elements[TENSORS] = {call->batch * call->channels * pixels, weights,
                                      flips ? weights : 1, call->batch * call->kernels * outputs};
    cl_mem tensors[TENSORS];
    for (int i = 0; i < TENSORS; i++)
        if (!(tensors[i] = clCreateBuffer(clgemm_context_cl_context(context), CL_MEM_READ_WRITE,
                                          elements[i] * element_bytes(call->type), NULL, NULL)))
            status = CLGEMM_UNSUPPORTED;
    clgemm_operands operands;
    clgemm_operands_init(&operands, sizeof operands);
    operands.a = tensors[IMAGES];
    operands.b = tensors[flips ? FLIPPED_FILTERS : FILTERS];
    operands.out = tensors[RESULTS];
    if (!status)
        status =
            clgemm_to_channels_last(context, queue, call->type, call->batch, call->channels, pixels,
                                    call->a, call->a_offset, tensors[IMAGES], 0, 0, NULL, NULL);
    if (!status)
        status = then(clgemm_to_channels_last(context, queue, call->type, call->kernels,
                                              call->channels, taps, call->b, call->b_offset,
                                              tensors[FILTERS], 0, 0, NULL, NULL),
                      queue);
    if (!status && flips)
        status = then(flip(call, tensors), queue);
    if (!status)
        status = then(clgemm_enqueue_conv(context, queue, &conv, &operands, 0, NULL, NULL), queue);
    if (!status)
        status = clgemm_to_channels_first(context, queue, call->type, call->batch, call->kernels,
                                          outputs, tensors[RESULTS], 0, call->c, call->c_offset, 0,
                                          NULL, call->event);
    for (int i = 0; i < TENSORS; i++)
        if (tensors[i])
            clReleaseMemObject(tensors[i]);
    return status;
}
