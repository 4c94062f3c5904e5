/* Preloaded in front of OpenCL, this makes a good driver misbehave.
 *
 *     CLGEMM_TEST_FAULT   what happens to kernels with 16 work-items in a group: build-hang,
 *                         build-crash, build-error, launch-hang, launch-crash or launch-error
 *     CLGEMM_TEST_STALL   makes those kernels the fastest by far, after their first few launches
 *     CLGEMM_TEST_CROWD   poses as a GPU whose launches fail while another process makes a context
 *     CLGEMM_TEST_PLANT   OLD=>NEW replaces text in the kernels' sources */
#include <clgemm.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { FAULTY_GROUP = 16, MOST_SOURCES = 64, STALLED_LAUNCHES = 6 };

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

/* Returns whether the call is to fail, if it returns. */
static bool misbehave(const char *stage)
{
    const char *fault = getenv("CLGEMM_TEST_FAULT");
    if (!fault || strncmp(fault, stage, strlen(stage)) != 0)
        return false;
    while (strstr(fault, "hang"))
        pause();
    if (strstr(fault, "crash")) {
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
    }
    return true;
}

static void stall(useconds_t microseconds)
{
    if (getenv("CLGEMM_TEST_STALL"))
        usleep(microseconds);
}

/* Whoever makes a context holds this file's lock. */
static int open_turnstile(void)
{
    return getenv("CLGEMM_TEST_CROWD") ? open("turnstile", O_RDWR | O_CREAT, 0600) : -1;
}

static bool is_crowded(void)
{
    int turnstile = open_turnstile();
    if (turnstile < 0)
        return false;
    bool is_taken = flock(turnstile, LOCK_SH | LOCK_NB) != 0;
    close(turnstile);
    return is_taken;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): cl.h has its own style */
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void *value,
                       size_t *returned)
{
    cl_int error = REAL(clGetDeviceInfo)(device, name, size, value, returned);
    if (name == CL_DEVICE_TYPE && value && getenv("CLGEMM_TEST_CROWD"))
        *(cl_device_type *)value |= CL_DEVICE_TYPE_GPU;
    return error;
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                           const cl_device_id *devices,
                           void(CL_CALLBACK *notify)(const char *, const void *, size_t, void *),
                           void *data, cl_int *error)
{
    int turnstile = open_turnstile();
    if (turnstile >= 0) {
        flock(turnstile, LOCK_EX);
        usleep(400000);
        close(turnstile);
    }
    return REAL(clCreateContext)(properties, count, devices, notify, data, error);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *error)
{
    const char *plant = getenv("CLGEMM_TEST_PLANT"), *sources[MOST_SOURCES];
    char *old = plant ? strndup(plant, (size_t)(strstr(plant, "=>") - plant)) : NULL,
         *edited = NULL;
    for (cl_uint i = 0; i < count; i++) {
        const char *at = old && !edited ? strstr(strings[i], old) : NULL;
        sources[i] = strings[i];
        if (at && asprintf(&edited, "%.*s%s%s", (int)(at - strings[i]), strings[i],
                           plant + strlen(old) + 2, at + strlen(old)) >= 0)
            sources[i] = edited;
    }
    cl_program program = REAL(clCreateProgramWithSource)(context, count, sources, lengths, error);
    free(old);
    free(edited);
    return program;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                      const char *options, void(CL_CALLBACK *notify)(cl_program, void *),
                      void *data)
{
    if (options && strstr(options, "-DGROUP_SIZE=16") && misbehave("build"))
        return CL_BUILD_PROGRAM_FAILURE;
    return REAL(clBuildProgram)(program, count, devices, options, notify, data);
}

/* A launch without an output is only there to make the driver compile. */
static bool has_buffers;

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    has_buffers = index == 0 ? value != NULL : has_buffers;
    return REAL(clSetKernelArg)(kernel, index, size, value);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                              const size_t *offset, const size_t *global, const size_t *local,
                              cl_uint num_wait, const cl_event *wait, cl_event *event)
{
    static int launches;
    bool is_faulty = has_buffers && local && *local == FAULTY_GROUP;
    if ((is_faulty && misbehave("launch")) || is_crowded())
        return CL_OUT_OF_RESOURCES;
    if (!is_faulty || launches++ < STALLED_LAUNCHES)
        stall(is_faulty ? 30000 : 1000);
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, rank, offset, global, local, num_wait, wait,
                                        event);
}

/* As on a GPU, a burst has a cost of its own, which a short one cannot hide. */
cl_int clFinish(cl_command_queue queue)
{
    stall(3000);
    return REAL(clFinish)(queue);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
