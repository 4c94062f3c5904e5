/* Conversions between channels-first and channels-last, which are batches of transposes. */
#include "runtime/checks.h"
#include "runtime/context.h"
#include "runtime/program.h"

#include <inttypes.h>
#include <stdio.h>

struct transpose {
    clgemm_type type;
    size_t count, rows, columns;
    struct {
        cl_mem buffer;
        size_t offset;
    } from, to;
};

static clgemm_status check_transpose(const struct transpose *job, const clgemm_context *context)
{
    CLG_TRY(clg_check_range("type", job->type, CLGEMM_F32, CLGEMM_C64));
    if (job->count > CLGEMM_MAX_EXTENT || job->rows > CLGEMM_MAX_EXTENT ||
        job->columns > CLGEMM_MAX_EXTENT)
        return clg_fail(CLGEMM_INVALID, "count, channels and pixels may each be at most %" PRId64,
                        CLGEMM_MAX_EXTENT);
    int64_t elements = saturating_mul((int64_t)(job->count * job->rows), (int64_t)job->columns);
    if (!elements)
        return CLGEMM_SUCCESS;
    size_t bytes = (size_t)bytes_of(job->type, elements), element = (size_t)type_bytes(job->type);
    CLG_TRY(clg_check_buffer(context, "from", job->from.buffer, job->from.offset,
                             (struct need){"the conversion", bytes, element, .reads = true}));
    CLG_TRY(clg_check_buffer(context, "to", job->to.buffer, job->to.offset,
                             (struct need){"the conversion", bytes, element, .writes = true}));
    int64_t distance = (int64_t)job->from.offset - (int64_t)job->to.offset;
    if (job->from.buffer == job->to.buffer && max64(distance, -distance) < elements)
        return clg_fail(CLGEMM_INVALID, "from and to overlap; convert into another buffer");
    return CLGEMM_SUCCESS;
}

static clgemm_status launch(cl_kernel kernel, const struct transpose *job, cl_command_queue queue,
                            const size_t *items, cl_uint num_wait, const cl_event *wait,
                            cl_event *event)
{
    const cl_ulong offsets[] = {job->from.offset, job->to.offset};
    const cl_uint sizes[] = {(cl_uint)job->rows, (cl_uint)job->columns};
    const cl_mem buffers[] = {job->from.buffer, job->to.buffer};
    for (cl_uint i = 0; i < 2; i++) {
        CLG_TRY(CLG_CALL(clSetKernelArg, kernel, i, sizeof(cl_mem), &buffers[i]));
        CLG_TRY(CLG_CALL(clSetKernelArg, kernel, 2 + i, sizeof *offsets, &offsets[i]));
        CLG_TRY(CLG_CALL(clSetKernelArg, kernel, 4 + i, sizeof *sizes, &sizes[i]));
    }
    return CLG_CALL(clEnqueueNDRangeKernel, queue, kernel, 1, NULL, &items[0], &items[1], num_wait,
                    wait, event);
}

static clgemm_status transpose(clgemm_context *context, cl_command_queue queue,
                               const struct transpose *job, cl_uint num_wait, const cl_event *wait,
                               cl_event *event)
{
    static const char *const elements[] = {
        [1] = "uchar", [2] = "ushort", [4] = "uint", [8] = "uint2", [16] = "uint4"};
    CLG_REQUIRE(context);
    bool out_of_order;
    CLG_TRY(clg_check_queue(&out_of_order, context, queue, num_wait, wait));
    CLG_TRY(check_transpose(job, context));
    wait = num_wait ? wait : NULL;
    const struct device *device = &context->device;
    int64_t bytes = type_bytes(job->type), side = device->is_cpu ? 64 : 32, group = 1;
    while (side > 1 && side * (side + 1) * bytes > device->local_bytes)
        side /= 2;
    while (!device->is_cpu && 2 * group <= min64(device->max_group_size, side * side / 4))
        group *= 2;
    int64_t tiles = ceil_div((int64_t)job->rows, side) * ceil_div((int64_t)job->columns, side);
    int64_t items = saturating_mul(tiles, (int64_t)job->count * group);
    if (!items)
        return CLG_CALL(clEnqueueMarkerWithWaitList, queue, num_wait, wait, event);
    if (items > UINT32_MAX)
        return clg_fail(CLGEMM_UNSUPPORTED, "the conversion needs more than 2^32 work-items");

    struct variant variant = {0};
    clg_add_source(&variant, "transpose.cl");
    snprintf(variant.options, sizeof variant.options, "-w -DELEMENT=%s -DSIDE=%d -DGROUP_SIZE=%d",
             elements[bytes], (int)side, (int)group);
    cl_kernel kernel;
    CLG_TRY(clg_kernel_create(&kernel, context, &variant, true));
    clgemm_status status = launch(
        kernel, job, queue, (const size_t[]){(size_t)items, (size_t)group}, num_wait, wait, event);
    clReleaseKernel(kernel);
    return status;
}

clgemm_status clgemm_to_channels_last(clgemm_context *context, cl_command_queue queue,
                                      clgemm_type type, size_t count, size_t channels,
                                      size_t pixels, cl_mem from, size_t from_offset, cl_mem to,
                                      size_t to_offset, cl_uint num_wait, const cl_event *wait,
                                      cl_event *event)
{
    const struct transpose job = {type,           count, channels, pixels, {from, from_offset},
                                  {to, to_offset}};
    return transpose(context, queue, &job, num_wait, wait, event);
}

clgemm_status clgemm_to_channels_first(clgemm_context *context, cl_command_queue queue,
                                       clgemm_type type, size_t count, size_t channels,
                                       size_t pixels, cl_mem from, size_t from_offset, cl_mem to,
                                       size_t to_offset, cl_uint num_wait, const cl_event *wait,
                                       cl_event *event)
{
    const struct transpose job = {type,           count, pixels, channels, {from, from_offset},
                                  {to, to_offset}};
    return transpose(context, queue, &job, num_wait, wait, event);
}
