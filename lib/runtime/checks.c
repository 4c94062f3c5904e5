#include "runtime/checks.h"

#include "runtime/context.h"

/* One query for a plain buffer. `flags` are its own. */
static clgemm_status find_start(struct location *location, cl_mem buffer, cl_mem_flags flags)
{
    cl_mem parent = NULL;
    size_t origin = 0;
    void *host = NULL;
    CLG_TRY(CLG_CALL(clGetMemObjectInfo, buffer, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem),
                     &parent, NULL));
    if (parent) {
        CLG_TRY(CLG_CALL(clGetMemObjectInfo, buffer, CL_MEM_OFFSET, sizeof origin, &origin, NULL));
        CLG_TRY(CLG_CALL(clGetMemObjectInfo, parent, CL_MEM_FLAGS, sizeof flags, &flags, NULL));
        buffer = parent;
    }
    if (flags & CL_MEM_USE_HOST_PTR)
        CLG_TRY(CLG_CALL(clGetMemObjectInfo, buffer, CL_MEM_HOST_PTR, sizeof host, &host, NULL));
    location->buffer = host ? NULL : buffer;
    location->start = (uintptr_t)host + origin;
    return CLGEMM_SUCCESS;
}

clgemm_status clg_locate_buffer(struct location *location, const clgemm_context *context,
                                const char *name, cl_mem buffer, size_t offset, struct need need)
{
    if (!buffer)
        return clg_fail(CLGEMM_INVALID, "the buffer %s is NULL; %s needs %zu bytes there", name,
                        need.user, need.bytes);
    size_t size;
    cl_context owner;
    cl_mem_flags flags;
    if (clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL) ||
        clGetMemObjectInfo(buffer, CL_MEM_FLAGS, sizeof flags, &flags, NULL) ||
        clGetMemObjectInfo(buffer, CL_MEM_CONTEXT, sizeof(cl_context), &owner, NULL))
        return clg_fail(CLGEMM_INVALID, "%s is not an OpenCL buffer", name);
    if (owner != context->cl)
        return clg_fail(CLGEMM_INVALID, "the buffer %s belongs to another OpenCL context", name);
    if (need.reads && flags & CL_MEM_WRITE_ONLY)
        return clg_fail(CLGEMM_INVALID, "the buffer %s is CL_MEM_WRITE_ONLY, and %s reads it", name,
                        need.user);
    if (need.writes && flags & CL_MEM_READ_ONLY)
        return clg_fail(CLGEMM_INVALID, "the buffer %s is CL_MEM_READ_ONLY, and %s writes it", name,
                        need.user);
    if (need.bytes > size || offset > (size - need.bytes) / need.element)
        return clg_fail(CLGEMM_INVALID,
                        "the buffer %s is too short: it has %zu bytes, and %s needs %zu after an "
                        "offset of %zu elements",
                        name, size, need.user, need.bytes, offset);
    CLG_TRY(find_start(location, buffer, flags));
    location->start += offset * need.element;
    location->bytes = need.bytes;
    return CLGEMM_SUCCESS;
}

clgemm_status clg_check_queue(struct destination *to, const clgemm_context *context,
                              cl_command_queue queue, cl_uint num_wait, const cl_event *wait)
{
    if (!queue)
        return clg_fail(CLGEMM_INVALID, "queue is NULL");
    if (num_wait && !wait)
        return clg_fail(CLGEMM_INVALID, "num_wait is %u, but wait is NULL", num_wait);
    for (cl_uint i = 0; i < num_wait; i++)
        if (!wait[i])
            return clg_fail(CLGEMM_INVALID, "wait[%u] is NULL", i);
    cl_context owner;
    cl_device_id device;
    cl_command_queue_properties properties;
    CLG_TRY(
        CLG_CALL(clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &owner, NULL));
    if (owner != context->cl)
        return clg_fail(CLGEMM_INVALID, "the queue belongs to another OpenCL context");
    CLG_TRY(CLG_CALL(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device,
                     NULL));
    if (!clg_device_within(device, &context->device.id, 1))
        return clg_fail(CLGEMM_INVALID,
                        "the queue is not for %s; make a clgemm_context for each device",
                        context->device.name);
    CLG_TRY(CLG_CALL(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES, sizeof properties,
                     &properties, NULL));
    *to = (struct destination){queue, properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, num_wait,
                               num_wait ? wait : NULL};
    return CLGEMM_SUCCESS;
}
