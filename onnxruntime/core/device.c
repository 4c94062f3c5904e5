#include "core/device.h"

#include <stdio.h>
#include <stdlib.h>

enum { GPU_GROUP_SIZE = 128 };

static cl_command_queue create_queue(const struct device *device)
{
    cl_int error;
    cl_command_queue queue =
        clCreateCommandQueue(clgemm_context_cl_context(device->context),
                             clgemm_context_cl_device(device->context), 0, &error);
    check_opencl(error, "clCreateCommandQueue");
    return queue;
}

/* On a GPU an OpenCL context takes a fifth of a second and hundreds of megabytes, so sessions share
 * the latest. Each has its own of the library's, which reads the databases as they are now. */
static clgemm_status create_context(clgemm_context **out, cl_device_id id)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static cl_context shared;
    static cl_device_id shared_id;
    pthread_mutex_lock(&lock);
    clgemm_status status = clgemm_context_create(out, id == shared_id ? shared : NULL, id);
    if (!status && id != shared_id) {
        if (shared)
            clReleaseContext(shared);
        clRetainContext(shared = clgemm_context_cl_context(*out));
        shared_id = id;
    }
    pthread_mutex_unlock(&lock);
    return status;
}

void open_device(struct device *device, struct options options)
{
    pthread_mutex_init(&device->lock, NULL);
    device->options = options;
    cl_device_id id = options.device;
    if (!id)
        check_library(clgemm_device_find(&id, NULL));
    check_library(create_context(&device->context, id));
    device->queue = create_queue(device);
    cl_device_type type;
    cl_device_fp_config arithmetic;
    cl_uint units;
    size_t largest_group;
    OPENCL(clGetDeviceInfo, id, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    OPENCL(clGetDeviceInfo, id, CL_DEVICE_SINGLE_FP_CONFIG, sizeof arithmetic, &arithmetic, NULL);
    OPENCL(clGetDeviceInfo, id, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL);
    OPENCL(clGetDeviceInfo, id, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof largest_group, &largest_group,
           NULL);
    /* The tests run the forms for GPUs on a CPU too. */
    device->is_cpu = type == CL_DEVICE_TYPE_CPU && !getenv("CLGEMM_TEST_AS_GPU");
    device->units = (int)units;
    device->group_size = device->is_cpu ? 1 : GPU_GROUP_SIZE;
    while ((size_t)device->group_size > largest_group)
        device->group_size /= 2;
    /* Quantising rounds a quotient, whose last bit then matters. */
    device->build_options = arithmetic & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
                                ? "-w -cl-fp32-correctly-rounded-divide-sqrt"
                                : "-w";
}

void close_device(struct device *device)
{
    while (device->idle_lanes)
        destroy_lane(borrow_lane(device));
    if (device->queue)
        clReleaseCommandQueue(device->queue);
    clgemm_context_destroy(device->context);
    pthread_mutex_destroy(&device->lock);
}

cl_mem create_buffer(const struct device *device, cl_mem_flags flags, size_t bytes, void *data)
{
    cl_int error;
    cl_mem memory =
        clCreateBuffer(clgemm_context_cl_context(device->context), flags, bytes, data, &error);
    char call[64];
    snprintf(call, sizeof call, "clCreateBuffer of %zu bytes", bytes);
    check_opencl(error, call);
    return memory;
}

struct lane *borrow_lane(struct device *device)
{
    pthread_mutex_lock(&device->lock);
    struct lane *lane = device->idle_lanes;
    device->idle_lanes = lane ? lane->next : NULL;
    pthread_mutex_unlock(&device->lock);
    return lane ? lane : NEW(NULL, struct lane, 1);
}

void return_lane(struct device *device, struct lane *lane)
{
    pthread_mutex_lock(&device->lock);
    lane->next = device->idle_lanes;
    device->idle_lanes = lane;
    pthread_mutex_unlock(&device->lock);
}

static void release_arena(struct lane *lane)
{
    if (lane->arena)
        clReleaseMemObject(lane->arena);
    lane->arena = NULL;
}

static void release_pinned(struct lane *lane)
{
    if (lane->staging)
        clEnqueueUnmapMemObject(lane->queue, lane->pinned, lane->staging, 0, NULL, NULL);
    if (lane->pinned)
        clReleaseMemObject(lane->pinned);
    lane->staging = NULL;
    lane->pinned = NULL;
}

/* With some room to spare, since a sequence often grows by one from run to run. */
static size_t grown(size_t had, size_t wanted)
{
    return wanted < had + had / 8 ? had + had / 8 : wanted;
}

void reserve_lane(const struct device *device, struct lane *lane, size_t arena_bytes,
                  size_t pinned_bytes)
{
    static const cl_int no_fault = 0;
    if (!lane->queue)
        lane->queue = create_queue(device);
    if (lane->arena_bytes < arena_bytes) {
        release_arena(lane);
        lane->arena_bytes = grown(lane->arena_bytes, arena_bytes);
        lane->arena = create_buffer(device, CL_MEM_READ_WRITE, lane->arena_bytes, NULL);
        OPENCL(clEnqueueWriteBuffer, lane->queue, lane->arena, CL_FALSE, 0, sizeof no_fault,
               &no_fault, 0, NULL, NULL);
    }
    if (lane->pinned_bytes < pinned_bytes) {
        release_pinned(lane);
        lane->pinned_bytes = grown(lane->pinned_bytes, pinned_bytes);
        lane->pinned = create_buffer(device, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                                     lane->pinned_bytes, NULL);
        cl_int error;
        lane->staging =
            clEnqueueMapBuffer(lane->queue, lane->pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                               lane->pinned_bytes, 0, NULL, NULL, &error);
        check_opencl(error, "clEnqueueMapBuffer");
    }
}

void destroy_lane(struct lane *lane)
{
    release_pinned(lane);
    if (lane->queue) {
        clFinish(lane->queue);
        clReleaseCommandQueue(lane->queue);
    }
    release_arena(lane);
    free(lane);
}
