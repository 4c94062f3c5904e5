#include "base/driver.h"

#include "base/numbers.h"
#include "base/signals.h"

#include <pthread.h>

enum { MAX_PLATFORMS = 16 };

/* Drivers do not start safely from two threads at once: PoCL crashes, or shows one no device. */
static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static struct signal_handlers handlers_before_start;
static sigset_t mask_before_start;

/* A signal that comes meanwhile waits for the program's handler to be back. The threads that the
 * driver starts inherit the mask, so the program's handlers never run on those. */
static void begin_start(void)
{
    static const int faults[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    sigset_t deferred;
    sigfillset(&deferred);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&deferred, faults[i]);
    pthread_mutex_lock(&start_lock);
    pthread_sigmask(SIG_BLOCK, &deferred, &mask_before_start);
    clg_signals_save(&handlers_before_start);
}

static void end_start(void)
{
    sigset_t mask = mask_before_start;
    clg_signals_restore(&handlers_before_start);
    pthread_mutex_unlock(&start_lock);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

clgemm_status clg_driver_devices(cl_device_id *ids, int room, int *count)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    *count = 0;
    begin_start();
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        platform_count = 0;
    for (cl_uint i = 0; i < platform_count && i < MAX_PLATFORMS && *count < room; i++) {
        cl_uint found, left = (cl_uint)(room - *count);
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, left, ids + *count, &found) ==
            CL_SUCCESS)
            *count += (int)min64(found, left);
    }
    end_start();
    if (!*count)
        return clg_fail(CLGEMM_DRIVER_ERROR,
                        "no OpenCL %s found; install your GPU's OpenCL driver, or PoCL "
                        "(pocl-opencl-icd) to run on the CPU",
                        platform_count ? "device" : "platform");
    return CLGEMM_SUCCESS;
}

clgemm_status clg_driver_context(cl_context *out, cl_device_id device)
{
    cl_platform_id platform;
    CLG_TRY(CLG_CALL(clGetDeviceInfo, device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform,
                     NULL));
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    cl_int error;
    begin_start();
    *out = clCreateContext(properties, 1, &device, NULL, NULL, &error);
    end_start();
    return clg_check(error, "clCreateContext");
}

/* Builds take seconds, so they neither wait for each other nor hold signals back. */
cl_int clg_driver_build(cl_program program, cl_device_id device, const char *options)
{
    struct signal_handlers handlers;
    clg_signals_save(&handlers);
    cl_int error = clBuildProgram(program, 1, &device, options, NULL, NULL);
    clg_signals_restore(&handlers);
    return error;
}
