/* Which device a process uses, and how it starts. The worker comes to the same one. */
#include "call.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

enum { MOST_DEVICES = 64, BUFFERS_IN_MEMORY = 8, FEWEST_BYTES = 1024 };

static unsigned long local_rank(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK",
                                        "MPI_LOCALRANKID", "SLURM_LOCALID", NULL};
    for (const char *const *name = names; *name; name++) {
        const char *rank = getenv(*name);
        if (rank)
            return strtoul(rank, NULL, 10);
    }
    return 0;
}

#define QUERY(id, parameter, value) clGetDeviceInfo(id, parameter, sizeof(value), &(value), NULL)

/* The ranks of one machine share out the devices of the default one's kind, unless one is named. */
static cl_device_id own_device(cl_device_id usual)
{
    const char *named = getenv("CLGEMM_DEVICE");
    if (named && *named && strcasecmp(named, "cpu") != 0 && strcasecmp(named, "gpu") != 0)
        return usual;
    cl_platform_id platform;
    cl_device_type type;
    cl_device_id ids[MOST_DEVICES];
    cl_uint count, first = 0;
    if (clGetDeviceInfo(usual, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL) ||
        QUERY(usual, CL_DEVICE_TYPE, type) ||
        clGetDeviceIDs(platform, type & ~CL_DEVICE_TYPE_DEFAULT, MOST_DEVICES, ids, &count) ||
        count > MOST_DEVICES)
        return usual;
    while (first + 1 < count && ids[first] != usual)
        first++;
    unsigned long index = (first + local_rank()) % count;
    log_line("local rank %lu takes device %lu of %u", local_rank(), index, count);
    return ids[index];
}

/* A driver that keeps a copy would write back the gaps between C's columns too, and those may be
 * another thread's. */
static bool shares_memory(const struct device *device)
{
    static _Alignas(64) cl_float words[2];
    const cl_float one = 1;
    cl_int error;
    cl_mem buffer = clCreateBuffer(device->cl, CL_MEM_USE_HOST_PTR, sizeof one, words + 1, &error);
    if (error)
        return false;
    clEnqueueFillBuffer(device->queues[0], buffer, &one, sizeof one, 0, sizeof one, 0, NULL, NULL);
    clFinish(device->queues[0]);
    bool shares = words[1] == one;
    clReleaseMemObject(buffer);
    return shares;
}

const char *device_start(struct device *device)
{
    cl_device_id id;
    if (clgemm_device_find(&id, NULL) ||
        clgemm_context_create(&device->context, NULL, id = own_device(id)))
        return clgemm_error_message();
    device->cl = clgemm_context_cl_context(device->context);
    for (int i = 0; i < 2; i++)
        if (!(device->queues[i] = clCreateCommandQueue(device->cl, id, 0, NULL)))
            return "clCreateCommandQueue failed";
    cl_ulong largest, memory;
    cl_device_type type;
    if (QUERY(id, CL_DEVICE_TYPE, type) || QUERY(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, largest) ||
        QUERY(id, CL_DEVICE_GLOBAL_MEM_SIZE, memory))
        return "clGetDeviceInfo failed";
    device->is_cpu = type & CL_DEVICE_TYPE_CPU && !(type & CL_DEVICE_TYPE_GPU);
    device->works_in_place = type & CL_DEVICE_TYPE_CPU && shares_memory(device);
    if (!device->works_in_place && largest > memory / BUFFERS_IN_MEMORY)
        largest = memory / BUFFERS_IN_MEMORY;
    device->most_bytes =
        (size_t)fmax(fmin((double)largest, (double)settings()->most_bytes), FEWEST_BYTES);
    return NULL;
}
