/* Measures the roofs of the report's roofline with peaks.cl. */
#include "tooling.h"
#include "worker.h"

#include <stdio.h>

enum { CHAINS = 12, REPEATS = 6 };
/* For a while a CPU's threads may share a core, or its cores be busy with other work. */
#define LEAST_CPU_SECONDS 0.5

extern const struct embedded_file peak_kernels[];

struct probe {
    clgemm_context *context;
    cl_command_queue queue;
    cl_mem zeros;
    size_t items, group_size;
    int vector_bytes;
};

static clgemm_status best_time(double *seconds, const struct probe *probe, cl_kernel kernel,
                               cl_uint steps)
{
    CLG_TRY(CLG_CALL(clSetKernelArg, kernel, 0, sizeof(cl_mem), &probe->zeros));
    CLG_TRY(CLG_CALL(clSetKernelArg, kernel, 1, sizeof steps, &steps));
    *seconds = INFINITY;
    double end = seconds_now() + (probe->context->device.is_cpu ? LEAST_CPU_SECONDS : 0);
    for (int repeat = 0; repeat < REPEATS || seconds_now() < end; repeat++) {
        double start = seconds_now();
        CLG_TRY(CLG_CALL(clEnqueueNDRangeKernel, probe->queue, kernel, 1, NULL, &probe->items,
                         &probe->group_size, 0, NULL, NULL));
        CLG_TRY(CLG_CALL(clFinish, probe->queue));
        *seconds = fmin(*seconds, seconds_now() - start);
    }
    return CLGEMM_SUCCESS;
}

/* In billions of bytes of vectors each second. */
static clgemm_status rate_of(double *rate, const struct probe *probe, int scalar_bytes, bool reads,
                             cl_uint steps)
{
    struct variant variant = {.sources = {(const char *)peak_kernels->text}, .source_count = 1};
    snprintf(variant.options, sizeof variant.options, "-w -DVECTOR=%s%d -DCHAINS=%d -DREADS=%d",
             scalar_bytes == 8 ? "double" : "float", probe->vector_bytes / scalar_bytes, CHAINS,
             reads);
    cl_kernel kernel;
    double seconds = INFINITY;
    CLG_TRY(clg_kernel_create(&kernel, probe->context, &variant, false));
    clgemm_status status = best_time(&seconds, probe, kernel, steps);
    clReleaseKernel(kernel);
    *rate = (double)probe->items * steps * CHAINS * probe->vector_bytes / seconds * 1e-9;
    return status;
}

static clgemm_status measure_all(struct peaks *peaks, const struct probe *probe, size_t bytes)
{
    const struct device *device = &probe->context->device;
    const cl_uint zero = 0, steps = device->is_cpu ? 1 << 22 : 1 << 12;
    CLG_TRY(CLG_CALL(clEnqueueFillBuffer, probe->queue, probe->zeros, &zero, sizeof zero, 0, bytes,
                     0, NULL, NULL));
    CLG_TRY(rate_of(&peaks->gigabytes, probe, 4, true,
                    (cl_uint)(bytes / probe->items / CHAINS / (size_t)probe->vector_bytes)));
    CLG_TRY(rate_of(&peaks->f32_gflops, probe, 4, false, steps));
    if (device->has_f64)
        CLG_TRY(rate_of(&peaks->f64_gflops, probe, 8, false, steps));
    peaks->f32_gflops *= 2.0 / 4;
    peaks->f64_gflops *= 2.0 / 8;
    return CLGEMM_SUCCESS;
}

clgemm_status measure_peaks(struct peaks *peaks, clgemm_context *context, cl_command_queue queue)
{
    const struct device *device = &context->device;
    struct probe probe = {.context = context, .queue = queue};
    probe.group_size = device->is_cpu ? 1 : (size_t)min64(device->max_group_size, 256);
    probe.items = probe.group_size * (size_t)device->compute_units * (device->is_cpu ? 1 : 8);
    probe.vector_bytes = (int)min64(max64(device->vector_bytes, 16), 64);
    size_t bytes = (size_t)min64(device->max_buffer_bytes, device->is_cpu ? 256 << 20 : 1 << 30);
    cl_int error;
    probe.zeros = clCreateBuffer(context->cl, CL_MEM_READ_WRITE, bytes, NULL, &error);
    CLG_TRY(clg_check(error, "clCreateBuffer"));
    *peaks = (struct peaks){0};
    clgemm_status status = measure_all(peaks, &probe, bytes);
    clReleaseMemObject(probe.zeros);
    return status;
}

double peak_for(const struct peaks *peaks, const struct device *device,
                const struct problem *problem)
{
    clgemm_type type = real_type(problem->formula.type);
    bool is_narrow = type_bytes(type) < 4 || problem->formula.math == CLGEMM_MATH_TF32;
    if (is_integer(type) || (is_narrow && !device->is_cpu))
        return 0;
    return type == CLGEMM_F64 ? peaks->f64_gflops : peaks->f32_gflops;
}
