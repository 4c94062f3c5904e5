/* cuBLAS's routines beside GEMM, called as a program would. It is loaded when it is asked for, so
 * the build needs no CUDA. */
#include "peers/peer.h"
#include "peers/routines.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { HOST_TO_DEVICE = 1 };

static const clgemm_buffer roles[] = {CLGEMM_BUFFER_A, CLGEMM_BUFFER_B, CLGEMM_BUFFER_OUT};
static void *runtime, *library, *handle;

struct cublas {
    const struct trial *trial;
    void *routine;
    char *buffers[CLGEMM_BUFFER_OUT + 1];
    int next_set;
};

#define CUDA(name, ...) ((int (*)(__VA_ARGS__))dlsym(runtime, name))
#define MATRIX void *, int
#define ROUTINE(...) ((int (*)(void *, __VA_ARGS__))cublas->routine)

/* trmm has an output of its own, but works in place as in BLAS if that is B. */
static int call_routine(const struct cublas *cublas)
{
    const struct trial *trial = cublas->trial;
    const clgemm_blas *blas = &trial->problem.blas;
    void *at[CLGEMM_BUFFER_OUT + 1];
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        at[roles[i]] =
            cublas->buffers[roles[i]] + trial->pitch[roles[i]] * (size_t)cublas->next_set;
    void *a = at[CLGEMM_BUFFER_A], *b = at[CLGEMM_BUFFER_B], *out = at[CLGEMM_BUFFER_OUT];
    cl_ulong one = clg_scalar_bits(1, trial->problem.formula.type), zero = 0;
    int side = blas->side == CLGEMM_RIGHT, uplo = blas->uplo == CLGEMM_UPPER;
    int trans = blas->trans != CLGEMM_NO_TRANS, diag = blas->diag == CLGEMM_UNIT;
    int m = (int)blas->m, n = (int)blas->n, k = (int)blas->k;
    int lda = (int)blas->lda, ldb = (int)blas->ldb, ldc = (int)blas->ldc;
    switch (blas->routine) {
    case CLGEMM_GEMV:
        return ROUTINE(int, int, int, void *, MATRIX, MATRIX, void *, MATRIX)(
            handle, trans, m, n, &one, a, lda, b, (int)blas->incx, &zero, out, (int)blas->incy);
    case CLGEMM_SYMM:
        return ROUTINE(int, int, int, int, void *, MATRIX, MATRIX, void *,
                       MATRIX)(handle, side, uplo, m, n, &one, a, lda, b, ldb, &zero, out, ldc);
    case CLGEMM_SYRK:
        return ROUTINE(int, int, int, int, void *, MATRIX, void *,
                       MATRIX)(handle, uplo, trans, n, k, &one, a, lda, &zero, out, ldc);
    case CLGEMM_TRMM:
        return ROUTINE(int, int, int, int, int, int, void *, MATRIX, MATRIX, MATRIX)(
            handle, side, uplo, trans, diag, m, n, &one, a, lda, out, ldb, out, ldb);
    default:
        return ROUTINE(int, int, int, int, int, int, void *, MATRIX,
                       MATRIX)(handle, side, uplo, trans, diag, m, n, &one, a, lda, out, ldb);
    }
}

static clgemm_status time_burst(double *microseconds, void *state, int count)
{
    struct cublas *cublas = state;
    double start = seconds_now();
    int error = 0;
    for (int i = 0; i < count && !error; i++) {
        error = call_routine(cublas);
        cublas->next_set = (cublas->next_set + 1) % cublas->trial->sets;
    }
    error = error ? error : CUDA("cudaDeviceSynchronize", void)();
    *microseconds = (seconds_now() - start) * 1e6 / count;
    return error ? clg_fail(CLGEMM_DRIVER_ERROR, "cuBLAS failed with %d", error) : CLGEMM_SUCCESS;
}

static void stop(void *state)
{
    struct cublas *cublas = state;
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        CUDA("cudaFree", void *)(cublas->buffers[roles[i]]);
    free(cublas);
}

static clgemm_status copy_buffer(char **copy, const struct trial *trial, clgemm_buffer role)
{
    enum { MOST_BYTES = 16 << 20 };
    const size_t bytes = trial->pitch[role] * (size_t)trial->sets;
    if (!trial->buffers[role])
        return CLGEMM_SUCCESS;
    char *host = malloc(MOST_BYTES);
    clgemm_status status = host ? CLGEMM_SUCCESS : clg_out_of_memory();
    int error = CUDA("cudaMalloc", char **, size_t)(copy, bytes);
    for (size_t at = 0; at < bytes && !status && !error; at += MOST_BYTES) {
        size_t part = (size_t)min64(MOST_BYTES, (int64_t)(bytes - at));
        status = CLG_CALL(clEnqueueReadBuffer, trial->queue, trial->buffers[role], CL_TRUE, at,
                          part, host, 0, NULL, NULL);
        error =
            CUDA("cudaMemcpy", void *, void *, size_t, int)(*copy + at, host, part, HOST_TO_DEVICE);
    }
    free(host);
    return error ? clg_fail(CLGEMM_DRIVER_ERROR, "CUDA failed with %d", error) : status;
}

static clgemm_status load(void)
{
    if (!(runtime = dlopen("libcudart.so", RTLD_NOW)) ||
        !(library = dlopen("libcublas.so", RTLD_NOW)))
        return clg_fail(CLGEMM_UNSUPPORTED, "%s", dlerror());
    if (((int (*)(void **))dlsym(library, "cublasCreate_v2"))(&handle))
        return clg_fail(CLGEMM_DRIVER_ERROR, "cuBLAS does not start");
    return CLGEMM_SUCCESS;
}

static clgemm_status start(void **state, const struct trial *trial)
{
    if (!is_real_routine(&trial->problem) || trial->problem.blas.layout != CLGEMM_COL_MAJOR)
        return clg_fail(CLGEMM_UNSUPPORTED, "this peer has " REAL_ROUTINES ", with layout=col");
    if (!handle)
        CLG_TRY(load());
    struct cublas *cublas = calloc(1, sizeof *cublas);
    if (!cublas)
        return clg_out_of_memory();
    char name[32];
    snprintf(name, sizeof name, "cublas%c%s_v2",
             trial->problem.formula.type == CLGEMM_F64 ? 'D' : 'S',
             clg_kind_of(&trial->problem)->name);
    *cublas = (struct cublas){.trial = trial, .routine = dlsym(library, name)};
    clgemm_status status = CLGEMM_SUCCESS;
    for (size_t i = 0; i < COUNT_OF(roles) && !status; i++)
        status = copy_buffer(&cublas->buffers[roles[i]], trial, roles[i]);
    double unused;
    status = status ? status : time_burst(&unused, cublas, 1);
    if (status)
        stop(cublas);
    else
        *state = cublas;
    return status;
}

const struct peer cublas_peer = {"cublas", start, time_burst, stop, NULL};
