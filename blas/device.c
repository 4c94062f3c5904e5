/* The process's one device: which it is, when it starts, and which calls are worth sending. */
#include "gemm.h"

#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_DEVICES = 64, BUFFERS_IN_MEMORY = 8, FEWEST_BYTES = 1024 };
#define DEFAULT_MIN_FLOP 1e9
#define FLOP_PER_COPIED_BYTE 32 /* below this, the host is done before the copies are */

static struct {
    double min_flop, most_bytes;
    bool has_min_flop, logs, is_forked;
} settings;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct device the_device;
/* Cost estimates and drivers raise floating-point flags, which NumPy would blame on the product and
 * Fortran programs may trap. */
static fenv_t callers_environment;
static enum { UNTRIED, WORKING, BROKEN } state;

void log_line(const char *format, ...)
{
    if (!settings.logs)
        return;
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "clgemm_blas: %s\n", line);
}

/* There is no caller to return an error to, so a mistake goes to standard error. */
static bool read_setting(double *value, const char *name)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return false;
    char *end;
    double number = strtod(text, &end);
    bool is_number = end > text && !end[strspn(end, " \t\r\n")] && number >= 0;
    if (is_number)
        *value = number;
    else
        fprintf(stderr, "clgemm_blas: ignoring %s=%s; give a number such as 0 or 1e9\n", name,
                text);
    return is_number;
}

/* No driver survives a fork. */
static void note_fork(void)
{
    settings.is_forked = true;
}

__attribute__((constructor)) static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}

static void read_settings(void)
{
    const char *log = getenv("CLGEMM_LOG");
    settings.logs = log && *log && strcmp(log, "0") != 0;
    settings.min_flop = DEFAULT_MIN_FLOP;
    settings.most_bytes = INFINITY;
    settings.has_min_flop = read_setting(&settings.min_flop, "CLGEMM_BLAS_MIN_FLOP");
    read_setting(&settings.most_bytes, "CLGEMM_BLAS_MAX_BYTES");
}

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

static bool start(struct device *device)
{
    cl_device_id id;
    if (clgemm_device_find(&id, NULL) ||
        clgemm_context_create(&device->context, NULL, id = own_device(id))) {
        log_line("leaving every call to the host: %s", clgemm_error_message());
        return false;
    }
    device->cl = clgemm_context_cl_context(device->context);
    for (int i = 0; i < 2; i++)
        device->queues[i] = clCreateCommandQueue(device->cl, id, 0, NULL);
    cl_ulong largest, memory;
    cl_device_type type;
    if (!device->queues[0] || !device->queues[1] || QUERY(id, CL_DEVICE_TYPE, type) ||
        QUERY(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, largest) ||
        QUERY(id, CL_DEVICE_GLOBAL_MEM_SIZE, memory))
        return false;
    device->works_in_place = type & CL_DEVICE_TYPE_CPU && shares_memory(device);
    if (!device->works_in_place && largest > memory / BUFFERS_IN_MEMORY)
        largest = memory / BUFFERS_IN_MEMORY;
    device->most_bytes = (size_t)fmax(fmin((double)largest, settings.most_bytes), FEWEST_BYTES);
    return true;
}

struct device *device_borrow(const struct gemm *call)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (settings.is_forked)
        return NULL;
    pthread_once(&once, read_settings);
    double m = call->m, n = call->n, k = is_zero(call, call->alpha) ? 0 : call->k;
    double flop = (is_complex(call) ? 8 : 2) * m * n * k;
    if (flop < settings.min_flop && has_next_blas(call))
        return NULL;
    pthread_mutex_lock(&lock);
    feholdexcept(&callers_environment);
    if (state == UNTRIED)
        state = start(&the_device) ? WORKING : BROKEN;
    double bytes = (m * k + k * n + m * n) * (double)element_bytes(call);
    bool is_worth_copying = settings.has_min_flop || flop >= FLOP_PER_COPIED_BYTE * bytes;
    if (state == WORKING && (the_device.works_in_place || is_worth_copying || !has_next_blas(call)))
        return &the_device;
    device_return();
    return NULL;
}

void device_return(void)
{
    fesetenv(&callers_environment);
    pthread_mutex_unlock(&lock);
}
