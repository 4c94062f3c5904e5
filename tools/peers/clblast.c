/* CLBlast with the parameters that it ships, on the trial's own queue and buffers. */
#include "peers/peer.h"
#include "peers/routines.h"

#include <clblast_c.h>
#include <stdlib.h>

struct clblast {
    const struct trial *trial;
    int next_set;
};

static CLBlastStatusCode multiply(const struct trial *trial, int set)
{
    const clgemm_matmul *matmul = &trial->problem.matmul;
    const clgemm_operands at = trial->operands[set];
    cl_command_queue queue = trial->queue;
    CLBlastLayout layout = (CLBlastLayout)matmul->layout;
    CLBlastTranspose trans_a = (CLBlastTranspose)matmul->trans_a;
    CLBlastTranspose trans_b = (CLBlastTranspose)matmul->trans_b;
    size_t m = (size_t)matmul->m, n = (size_t)matmul->n, k = (size_t)matmul->k;
    size_t lda = (size_t)matmul->lda, ldb = (size_t)matmul->ldb, ldc = (size_t)matmul->ldc;
    size_t stride_a = (size_t)matmul->stride_a[0], stride_b = (size_t)matmul->stride_b[0];
    size_t stride_c = (size_t)matmul->stride_c[0], batch = (size_t)matmul->batch[0];
    bool f64 = matmul->type == CLGEMM_F64;
    if (batch == 1 && f64)
        return CLBlastDgemm(layout, trans_a, trans_b, m, n, k, 1, at.a, at.a_offset, lda, at.b,
                            at.b_offset, ldb, 0, at.out, at.out_offset, ldc, &queue, NULL);
    if (batch == 1)
        return CLBlastSgemm(layout, trans_a, trans_b, m, n, k, 1, at.a, at.a_offset, lda, at.b,
                            at.b_offset, ldb, 0, at.out, at.out_offset, ldc, &queue, NULL);
    if (f64)
        return CLBlastDgemmStridedBatched(layout, trans_a, trans_b, m, n, k, 1, at.a, at.a_offset,
                                          lda, stride_a, at.b, at.b_offset, ldb, stride_b, 0,
                                          at.out, at.out_offset, ldc, stride_c, batch, &queue,
                                          NULL);
    return CLBlastSgemmStridedBatched(layout, trans_a, trans_b, m, n, k, 1, at.a, at.a_offset, lda,
                                      stride_a, at.b, at.b_offset, ldb, stride_b, 0, at.out,
                                      at.out_offset, ldc, stride_c, batch, &queue, NULL);
}

static CLBlastStatusCode call_routine(const struct trial *trial, int set)
{
    const clgemm_blas *blas = &trial->problem.blas;
    const clgemm_operands at = trial->operands[set];
    cl_command_queue queue = trial->queue;
    CLBlastSide side = (CLBlastSide)blas->side;
    CLBlastTriangle uplo = (CLBlastTriangle)blas->uplo;
    CLBlastTranspose trans = (CLBlastTranspose)blas->trans;
    size_t m = (size_t)blas->m, n = (size_t)blas->n, k = (size_t)blas->k;
#define AT(buffer, ld) at.buffer, at.buffer##_offset, (size_t)blas->ld
#define CALL(name, ...)                                                                            \
    (trial->problem.formula.type == CLGEMM_F64                                                     \
         ? CLBlastD##name((CLBlastLayout)blas->layout, __VA_ARGS__, &queue, NULL)                  \
         : CLBlastS##name((CLBlastLayout)blas->layout, __VA_ARGS__, &queue, NULL))
#define TRIANGULAR side, uplo, trans, (CLBlastDiagonal)blas->diag, m, n, 1, AT(a, lda), AT(out, ldb)
    switch (blas->routine) {
    case CLGEMM_GEMV:
        return CALL(gemv, trans, m, n, 1, AT(a, lda), AT(b, incx), 0, AT(out, incy));
    case CLGEMM_SYMM:
        return CALL(symm, side, uplo, m, n, 1, AT(a, lda), AT(b, ldb), 0, AT(out, ldc));
    case CLGEMM_SYRK:
        return CALL(syrk, uplo, trans, n, k, 1, AT(a, lda), 0, AT(out, ldc));
    case CLGEMM_TRMM:
        return CALL(trmm, TRIANGULAR);
    default:
        return CALL(trsm, TRIANGULAR);
    }
}

static clgemm_status time_burst(double *microseconds, void *state, int count)
{
    struct clblast *clblast = state;
    const struct trial *trial = clblast->trial;
    double start = seconds_now();
    for (int i = 0; i < count; i++) {
        CLBlastStatusCode error =
            (is_real_routine(&trial->problem) ? call_routine : multiply)(trial, clblast->next_set);
        if (error != CLBlastSuccess)
            return clg_fail(CLGEMM_DRIVER_ERROR, "CLBlast failed with status %d", error);
        clblast->next_set = (clblast->next_set + 1) % trial->sets;
    }
    CLG_TRY(CLG_CALL(clFinish, trial->queue));
    *microseconds = (seconds_now() - start) * 1e6 / count;
    return CLGEMM_SUCCESS;
}

static clgemm_status start(void **state, const struct trial *trial)
{
    if (!is_real_routine(&trial->problem) &&
        (trial->problem.operation != OPERATION_MATMUL || !is_plain_product(&trial->problem) ||
         trial->problem.matmul.type > CLGEMM_F64))
        return clg_fail(CLGEMM_UNSUPPORTED,
                        "the CLBlast peer has only plain matmul, " REAL_ROUTINES);
    struct clblast *clblast = calloc(1, sizeof *clblast);
    if (!clblast)
        return clg_out_of_memory();
    clblast->trial = trial;
    double unused;
    clgemm_status status = time_burst(&unused, clblast, 1);
    if (status)
        free(clblast);
    else
        *state = clblast;
    return status;
}

const struct peer clblast_peer = {"clblast", start, time_burst, free, NULL};
