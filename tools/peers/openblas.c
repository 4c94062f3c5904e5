/* OpenBLAS on all cores, working on a host copy of the trial's buffers. */
#include "peers/peer.h"
#include "peers/routines.h"

#include <cblas.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 4096 };

static const clgemm_buffer roles[] = {CLGEMM_BUFFER_A, CLGEMM_BUFFER_B, CLGEMM_BUFFER_OUT};

struct openblas {
    const struct trial *trial;
    void *buffers[CLGEMM_BUFFER_OUT + 1];
    int next_set;
};

/* An OpenBLAS that is older than the CPU takes it for a Pentium 4, and would be too easy to beat.
 */
static clgemm_status check_kernels(void)
{
    static bool announced;
    const char *core = openblas_get_corename();
    if (strcmp(core, "Prescott") == 0 && !getenv("OPENBLAS_CORETYPE"))
        return clg_fail(CLGEMM_UNSUPPORTED, "OpenBLAS does not know this CPU; set "
                                            "OPENBLAS_CORETYPE to SkylakeX (AVX-512) or Haswell");
    if (!announced)
        printf("%s, %d threads\n", openblas_get_config(), openblas_get_num_threads());
    announced = true;
    return CLGEMM_SUCCESS;
}

/* A row times B is the transpose of B times a column. */
static void multiply_row(const clgemm_matmul *matmul, const void *a, const void *b, void *out)
{
    bool row_major = matmul->layout == CLGEMM_ROW_MAJOR, plain = matmul->trans_b == CLGEMM_NO_TRANS;
    enum CBLAS_ORDER order = row_major ? CblasRowMajor : CblasColMajor;
    enum CBLAS_TRANSPOSE trans = plain ? CblasTrans : CblasNoTrans;
    int rows = (int)(plain ? matmul->k : matmul->n), columns = (int)(plain ? matmul->n : matmul->k);
    int a_step = row_major == (matmul->trans_a == CLGEMM_NO_TRANS) ? 1 : (int)matmul->lda;
    int out_step = row_major ? 1 : (int)matmul->ldc, ldb = (int)matmul->ldb;
    if (matmul->type == CLGEMM_F64)
        cblas_dgemv(order, trans, rows, columns, 1, b, ldb, a, a_step, 0, out, out_step);
    else
        cblas_sgemv(order, trans, rows, columns, 1, b, ldb, a, a_step, 0, out, out_step);
}

static void multiply(const clgemm_matmul *matmul, const void *a, const void *b, void *out)
{
    enum CBLAS_ORDER order = (enum CBLAS_ORDER)matmul->layout;
    enum CBLAS_TRANSPOSE trans_a = (enum CBLAS_TRANSPOSE)matmul->trans_a;
    enum CBLAS_TRANSPOSE trans_b = (enum CBLAS_TRANSPOSE)matmul->trans_b;
    int m = (int)matmul->m, n = (int)matmul->n, k = (int)matmul->k;
    int lda = (int)matmul->lda, ldb = (int)matmul->ldb, ldc = (int)matmul->ldc;
    if (matmul->type == CLGEMM_C32)
        cblas_cgemm(order, trans_a, trans_b, m, n, k, (float[]){1, 0}, a, lda, b, ldb,
                    (float[]){0, 0}, out, ldc);
    else if (matmul->type == CLGEMM_C64)
        cblas_zgemm(order, trans_a, trans_b, m, n, k, (double[]){1, 0}, a, lda, b, ldb,
                    (double[]){0, 0}, out, ldc);
    else if (m == 1)
        multiply_row(matmul, a, b, out);
    else if (matmul->type == CLGEMM_F64)
        cblas_dgemm(order, trans_a, trans_b, m, n, k, 1, a, lda, b, ldb, 0, out, ldc);
    else
        cblas_sgemm(order, trans_a, trans_b, m, n, k, 1, a, lda, b, ldb, 0, out, ldc);
}

static void *matrix(const struct openblas *openblas, clgemm_buffer role, int64_t index)
{
    const struct trial *trial = openblas->trial;
    int64_t stride = clg_stored_matrix(&trial->problem, role).stride[0];
    return (char *)openblas->buffers[role] + trial->pitch[role] * (size_t)openblas->next_set +
           index * stride * type_bytes(trial->problem.matmul.type);
}

static void call_routine(const struct openblas *openblas)
{
    const struct trial *trial = openblas->trial;
    const clgemm_blas *blas = &trial->problem.blas;
    enum CBLAS_SIDE side = (enum CBLAS_SIDE)blas->side;
    enum CBLAS_UPLO uplo = (enum CBLAS_UPLO)blas->uplo;
    enum CBLAS_TRANSPOSE trans = (enum CBLAS_TRANSPOSE)blas->trans;
    int m = (int)blas->m, n = (int)blas->n, k = (int)blas->k;
#define AT(role, ld) matrix(openblas, CLGEMM_BUFFER_##role, 0), (int)blas->ld
#define CALL(name, ...)                                                                            \
    (trial->problem.formula.type == CLGEMM_F64                                                     \
         ? cblas_d##name((enum CBLAS_ORDER)blas->layout, __VA_ARGS__)                              \
         : cblas_s##name((enum CBLAS_ORDER)blas->layout, __VA_ARGS__))
#define TRIANGULAR side, uplo, trans, (enum CBLAS_DIAG)blas->diag, m, n, 1, AT(A, lda), AT(OUT, ldb)
    if (blas->routine == CLGEMM_GEMV)
        CALL(gemv, trans, m, n, 1, AT(A, lda), AT(B, incx), 0, AT(OUT, incy));
    else if (blas->routine == CLGEMM_SYMM)
        CALL(symm, side, uplo, m, n, 1, AT(A, lda), AT(B, ldb), 0, AT(OUT, ldc));
    else if (blas->routine == CLGEMM_SYRK)
        CALL(syrk, uplo, trans, n, k, 1, AT(A, lda), 0, AT(OUT, ldc));
    else if (blas->routine == CLGEMM_TRMM)
        CALL(trmm, TRIANGULAR);
    else
        CALL(trsm, TRIANGULAR);
}

static clgemm_status time_burst(double *microseconds, void *state, int count)
{
    struct openblas *openblas = state;
    const clgemm_matmul *matmul = &openblas->trial->problem.matmul;
    double start = seconds_now();
    for (int i = 0; i < count; i++) {
        bool is_routine = is_real_routine(&openblas->trial->problem);
        if (is_routine)
            call_routine(openblas);
        for (int64_t index = 0; !is_routine && index < matmul->batch[0]; index++)
            multiply(matmul, matrix(openblas, CLGEMM_BUFFER_A, index),
                     matrix(openblas, CLGEMM_BUFFER_B, index),
                     matrix(openblas, CLGEMM_BUFFER_OUT, index));
        openblas->next_set = (openblas->next_set + 1) % openblas->trial->sets;
    }
    *microseconds = (seconds_now() - start) * 1e6 / count;
    return CLGEMM_SUCCESS;
}

static void stop(void *state)
{
    struct openblas *openblas = state;
    for (size_t i = 0; i < sizeof roles / sizeof *roles; i++)
        free(openblas->buffers[roles[i]]);
    free(openblas);
}

static clgemm_status copy_buffer(void **copy, const struct trial *trial, clgemm_buffer role)
{
    size_t bytes = trial->pitch[role] * (size_t)trial->sets;
    if (!trial->buffers[role])
        return CLGEMM_SUCCESS;
    *copy = aligned_alloc(ALIGNMENT, bytes);
    if (!*copy)
        return clg_out_of_memory();
    return CLG_CALL(clEnqueueReadBuffer, trial->queue, trial->buffers[role], CL_TRUE, 0, bytes,
                    *copy, 0, NULL, NULL);
}

static clgemm_status start(void **state, const struct trial *trial)
{
    const clgemm_matmul *matmul = &trial->problem.matmul;
    if (!is_real_routine(&trial->problem) &&
        (trial->problem.operation != OPERATION_MATMUL || !is_plain_product(&trial->problem) ||
         real_type(matmul->type) > CLGEMM_F64))
        return clg_fail(CLGEMM_UNSUPPORTED,
                        "OpenBLAS has only plain f32, f64, c32 and c64 matmul, and " REAL_ROUTINES);
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (clg_stored_matrix(&trial->problem, roles[i]).ld > INT_MAX)
            return clg_fail(CLGEMM_UNSUPPORTED, "OpenBLAS needs leading dimensions below 2^31");
    CLG_TRY(check_kernels());
    struct openblas *openblas = calloc(1, sizeof *openblas);
    if (!openblas)
        return clg_out_of_memory();
    openblas->trial = trial;
    clgemm_status status = CLGEMM_SUCCESS;
    for (size_t i = 0; i < sizeof roles / sizeof *roles && !status; i++)
        status = copy_buffer(&openblas->buffers[roles[i]], trial, roles[i]);
    if (status) {
        stop(openblas);
        return status;
    }
    double unused;
    *state = openblas;
    return time_burst(&unused, openblas, 1);
}

static const char *version(void)
{
    return openblas_get_config();
}

const struct peer openblas_peer = {"openblas", start, time_burst, stop, version};
