#include "spy.h"

#include <clgemm.h>
#include <stdlib.h>

struct spy spy;

/* Starts the definition of the stand-in, by the linker's names for it and for the original. */
#define WRAP(type, function)                                                                       \
    __typeof__(function) __real_##function, __wrap_##function;                                     \
    type __wrap_##function

WRAP(void *, malloc)(size_t size)
{
    spy.allocations++;
    return __real_malloc(size);
}

WRAP(void *, calloc)(size_t count, size_t size)
{
    spy.allocations++;
    return __real_calloc(count, size);
}

WRAP(void *, realloc)(void *memory, size_t size)
{
    spy.allocations++;
    return __real_realloc(memory, size);
}

WRAP(cl_mem, clCreateBuffer)
(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *error)
{
    spy.allocations++;
    spy.buffers++;
    return __real_clCreateBuffer(context, flags, size, host, error);
}

WRAP(cl_int, clReleaseMemObject)(cl_mem buffer)
{
    spy.buffers--;
    return __real_clReleaseMemObject(buffer);
}

WRAP(cl_int, clSetKernelArg)(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    return spy.drops_launches ? CL_SUCCESS : __real_clSetKernelArg(kernel, index, size, value);
}

WRAP(cl_int, clEnqueueNDRangeKernel)
(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t *offset, const size_t *global,
 const size_t *local, cl_uint num_wait, const cl_event *wait, cl_event *event)
{
    spy.launches++;
    if (spy.drops_launches)
        return CL_SUCCESS;
    spy.events += event != NULL;
    return __real_clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local, num_wait, wait,
                                         event);
}

WRAP(cl_int, clEnqueueMarkerWithWaitList)
(cl_command_queue queue, cl_uint num_wait, const cl_event *wait, cl_event *event)
{
    spy.events += event != NULL;
    return __real_clEnqueueMarkerWithWaitList(queue, num_wait, wait, event);
}

WRAP(cl_int, clRetainEvent)(cl_event event)
{
    spy.events++;
    return __real_clRetainEvent(event);
}

WRAP(cl_int, clReleaseEvent)(cl_event event)
{
    spy.events--;
    return __real_clReleaseEvent(event);
}
