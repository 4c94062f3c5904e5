#include "base/driver.h"

#include "base/numbers.h"
#include "base/signals.h"

#include <pthread.h>

enum { MAX_PLATFORMS = 16 };

/* Drivers do not start safely from two threads at once: PoCL crashes, or shows one no device. */
static void start_driver(void (*call)(void *argument), void *argument)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    clg_call_deferring_signals(call, argument);
    pthread_mutex_unlock(&lock);
}

struct listing {
    cl_device_id *ids;
    int room, count;
    cl_uint platform_count;
};

static void list_devices(void *argument)
{
    struct listing *listing = argument;
    cl_platform_id platforms[MAX_PLATFORMS];
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &listing->platform_count) != CL_SUCCESS)
        listing->platform_count = 0;
    for (cl_uint i = 0; i < listing->platform_count && i < MAX_PLATFORMS; i++) {
        cl_uint found, left = (cl_uint)(listing->room - listing->count);
        if (left && clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, left,
                                   listing->ids + listing->count, &found) == CL_SUCCESS)
            listing->count += (int)min64(found, left);
    }
}

clgemm_status clg_driver_devices(cl_device_id *ids, int room, int *count)
{
    struct listing listing = {.ids = ids, .room = room};
    start_driver(list_devices, &listing);
    *count = listing.count;
    if (!*count)
        return clg_fail(CLGEMM_DRIVER_ERROR,
                        "no OpenCL %s found; install your GPU's OpenCL driver, or PoCL "
                        "(pocl-opencl-icd) to run on the CPU",
                        listing.platform_count ? "device" : "platform");
    return CLGEMM_SUCCESS;
}

struct creation {
    cl_platform_id platform;
    cl_device_id device;
    cl_context context;
    cl_int error;
};

static void create_context(void *argument)
{
    struct creation *creation = argument;
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                          (cl_context_properties)creation->platform, 0};
    creation->context =
        clCreateContext(properties, 1, &creation->device, NULL, NULL, &creation->error);
}

clgemm_status clg_driver_context(cl_context *out, cl_device_id device)
{
    struct creation creation = {.device = device};
    CLG_TRY(CLG_CALL(clGetDeviceInfo, device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id),
                     &creation.platform, NULL));
    start_driver(create_context, &creation);
    *out = creation.context;
    return clg_check(creation.error, "clCreateContext");
}

struct build {
    cl_program program;
    cl_device_id device;
    const char *options;
    cl_int error;
};

static void build_program(void *argument)
{
    struct build *build = argument;
    build->error = clBuildProgram(build->program, 1, &build->device, build->options, NULL, NULL);
}

/* Builds take seconds, so they neither wait for each other nor hold signals back. */
cl_int clg_driver_build(cl_program program, cl_device_id device, const char *options)
{
    struct build build = {program, device, options, CL_SUCCESS};
    clg_call_keeping_signals(build_program, &build);
    return build.error;
}
