/* Plans and launches a shape in the worker, and sees whether the driver had to compile for it. The
 * two OpenCL functions here stand in front of the driver's, for libclgemm's calls too. */
#include "worker.h"

#include <dlfcn.h>
#include <sys/resource.h>

#define DRIVERS(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

enum { MOST_ARGUMENT_BYTES = 4096 };

static bool has_compiled_source, launches_idly;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): cl.h has its own style */
cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *error)
{
    has_compiled_source = true;
    return DRIVERS(clCreateProgramWithSource)(context, count, strings, lengths, error);
}

/* With arguments of zero, a kernel for a CPU touches nothing, so no product costs time or memory.
 */
cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    static const _Alignas(cl_mem) char zeros[MOST_ARGUMENT_BYTES];
    return DRIVERS(clSetKernelArg)(kernel, index, size, launches_idly && value ? zeros : value);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* PoCL makes machine code at the first launch with each size of grid, and has a cache of its own.
 */
static const char *launch_idly(const struct device *device, clgemm_plan *plan)
{
    static const clgemm_buffer names[MATRICES] = {CLGEMM_BUFFER_A, CLGEMM_BUFFER_B,
                                                  CLGEMM_BUFFER_OUT};
    cl_mem buffers[MATRICES];
    for (int which = A; which < MATRICES; which++)
        buffers[which] = clCreateBuffer(device->cl, CL_MEM_READ_WRITE,
                                        clgemm_plan_bytes(plan, names[which]), NULL, NULL);
    clgemm_operands operands;
    clgemm_operands_init(&operands, sizeof operands);
    operands.a = buffers[A];
    operands.b = buffers[B];
    operands.out = buffers[C];
    /* Then the call does not read them, and they may be larger than any buffer. */
    operands.alpha = buffers[A] && (buffers[B] || !clgemm_plan_bytes(plan, CLGEMM_BUFFER_B));
    launches_idly = true;
    clgemm_status status = clgemm_plan_enqueue(plan, device->queues[0], &operands, 0, NULL, NULL);
    launches_idly = false;
    cl_int error = clFinish(device->queues[0]);
    for (int which = A; which < MATRICES; which++)
        if (buffers[which])
            clReleaseMemObject(buffers[which]);
    return status ? clgemm_error_message() : error ? "clFinish failed" : NULL;
}

/* Grows whenever a child, such as a linker, has run. */
static long page_faults_of_children(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return usage.ru_minflt;
}

const char *rehearse(enum compiling *compiling, const struct device *device,
                     const struct shape *shape)
{
    const clgemm_matmul matmul = matmul_of(shape);
    const clgemm_blas blas = blas_of(shape);
    has_compiled_source = false;
    const long faults_before = page_faults_of_children();
    clgemm_plan *plan;
    const char *failure = NULL;
    if (shape->routine == GEMM ? clgemm_plan_matmul(&plan, device->context, &matmul)
                               : clgemm_plan_blas(&plan, device->context, &blas))
        failure = clgemm_error_message();
    else if (device->is_cpu)
        failure = launch_idly(device, plan);
    clgemm_plan_destroy(plan);
    *compiling = has_compiled_source                          ? COMPILED_SOURCE
                 : page_faults_of_children() != faults_before ? COMPILED_AT_LAUNCH
                                                              : COMPILED_NOTHING;
    return failure;
}
