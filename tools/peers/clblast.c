/* CLBlast with the parameters that it ships, on the trial's own queue and buffers. */
#include "peers/peer.h"
#include "tooling.h"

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

static clgemm_status time_burst(double *microseconds, void *state, int count)
{
    struct clblast *clblast = state;
    const struct trial *trial = clblast->trial;
    double start = seconds_now();
    for (int i = 0; i < count; i++) {
        CLBlastStatusCode error = multiply(trial, clblast->next_set);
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
    if (trial->problem.operation != OPERATION_MATMUL || !is_plain_product(&trial->problem) ||
        trial->problem.matmul.type > CLGEMM_F64)
        return clg_fail(CLGEMM_UNSUPPORTED, "the CLBlast peer has only plain f32 and f64 matmul");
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

const struct peer clblast_peer = {"clblast", start, time_burst, free};
