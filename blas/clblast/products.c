/* GEMM, its batches, and the other routines of BLAS. */
#include "preload.h"

#include <string.h>

/* A launch for each of so many small products would be slower than CLBlast's one for all. */
enum { MOST_SMALL_RUNS = 32, SMALL_TERMS = 128 * 128 * 128 };

cl_double2 scalar_at(clgemm_type type, const void *scalar)
{
    const float *single = scalar;
    const double *wide = scalar;
    bool is_complex = type == CLGEMM_C32 || type == CLGEMM_C64;
    if (type == CLGEMM_F32 || type == CLGEMM_C32)
        return (cl_double2){{single[0], is_complex ? single[1] : 0}};
    return (cl_double2){{wide[0], is_complex ? wide[1] : 0}};
}

static size_t size_of(cl_mem buffer)
{
    size_t bytes = 0;
    clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    return bytes;
}

/* Whether the buffer holds so many lines of that length. We would not look at the inputs of a call
 * whose alpha is 0, but CLBlast does. */
static bool holds(const struct call *call, cl_mem buffer, size_t offset, size_t ld, size_t rows,
                  size_t columns, int transpose)
{
    bool by_rows = (call->layout == CLGEMM_ROW_MAJOR) == (transpose == CLGEMM_NO_TRANS);
    size_t end;
    return !__builtin_mul_overflow(ld, (by_rows ? rows : columns) - 1, &end) &&
           !__builtin_add_overflow(end, by_rows ? columns : rows, &end) &&
           !__builtin_add_overflow(end, offset, &end) &&
           end <= size_of(buffer) / element_bytes(call->type);
}

static bool holds_product(const struct call *call, size_t a_offset, size_t b_offset,
                          size_t c_offset)
{
    return holds(call, call->a, a_offset, call->lda, call->m, call->k, call->trans_a) &&
           holds(call, call->b, b_offset, call->ldb, call->k, call->n, call->trans_b) &&
           holds(call, call->c, c_offset, call->ldc, call->m, call->n, CLGEMM_NO_TRANS);
}

static clgemm_operands operands_of(const struct call *call)
{
    clgemm_operands operands;
    clgemm_operands_init(&operands, sizeof operands);
    operands.alpha = call->alpha.s[0], operands.alpha_imag = call->alpha.s[1];
    operands.beta = call->beta.s[0], operands.beta_imag = call->beta.s[1];
    operands.a = call->a, operands.a_offset = call->a_offset;
    operands.b = call->b, operands.b_offset = call->b_offset;
    operands.out = call->c, operands.out_offset = call->c_offset;
    return operands;
}

clgemm_status serve_strided(clgemm_context *context, struct call *call)
{
    clgemm_matmul matmul;
    clgemm_matmul_init(&matmul, sizeof matmul);
    matmul.type = call->type;
    matmul.layout = call->layout;
    matmul.trans_a = call->trans_a, matmul.trans_b = call->trans_b;
    matmul.m = to_signed(call->m), matmul.n = to_signed(call->n), matmul.k = to_signed(call->k);
    matmul.lda = to_signed(call->lda), matmul.stride_a[0] = to_signed(call->a_stride);
    matmul.ldb = to_signed(call->ldb), matmul.stride_b[0] = to_signed(call->b_stride);
    matmul.ldc = to_signed(call->ldc), matmul.stride_c[0] = to_signed(call->c_stride);
    matmul.batch[0] = to_signed(call->batch);
    const clgemm_operands operands = operands_of(call);
    const size_t last = call->batch - 1;
    if (!call->m || !call->n || !call->k || !call->batch || !call->c_stride ||
        !holds_product(call, call->a_offset + last * call->a_stride,
                       call->b_offset + last * call->b_stride, call->c_offset))
        return CLGEMM_INVALID;
    return clgemm_enqueue_matmul(context, *call->queue, &matmul, &operands, 0, NULL, call->event);
}

clgemm_status serve_gemm(clgemm_context *context, struct call *call)
{
    call->batch = call->c_stride = 1;
    return serve_strided(context, call);
}

/* Takes the products off the front of `rest` that have the same scalars and lie evenly apart. */
static struct call take_run(struct call *rest)
{
    const size_t size = element_bytes(rest->type);
    const size_t *const offsets[] = {rest->a_offsets, rest->b_offsets, rest->c_offsets};
    const char *alphas = rest->alphas, *betas = rest->betas;
    struct call run = *rest;
    size_t *const strides[] = {&run.a_stride, &run.b_stride, &run.c_stride};
    for (run.batch = 1; run.batch < rest->batch; run.batch++) {
        bool goes_on = !memcmp(alphas, alphas + run.batch * size, size) &&
                       !memcmp(betas, betas + run.batch * size, size);
        for (int i = 0; i < 3; i++) {
            *strides[i] = offsets[i][1] - offsets[i][0];
            goes_on &= offsets[i][1] >= offsets[i][0] &&
                       offsets[i][run.batch] == offsets[i][run.batch - 1] + *strides[i];
        }
        if (!goes_on)
            break;
    }
    if (run.batch == 1)
        run.a_stride = run.b_stride = run.c_stride = 1;
    run.alpha = scalar_at(run.type, alphas);
    run.beta = scalar_at(run.type, betas);
    run.a_offset = *offsets[0], run.b_offset = *offsets[1], run.c_offset = *offsets[2];
    run.event = NULL;
    rest->alphas = alphas + run.batch * size, rest->betas = betas + run.batch * size;
    rest->a_offsets += run.batch, rest->b_offsets += run.batch, rest->c_offsets += run.batch;
    rest->batch -= run.batch;
    return run;
}

static size_t largest(const size_t *offsets, size_t count)
{
    size_t most = 0;
    while (count--)
        most = offsets[count] > most ? offsets[count] : most;
    return most;
}

clgemm_status serve_batched(clgemm_context *context, struct call *call)
{
    size_t runs = 0;
    for (struct call rest = *call; rest.batch; runs++)
        take_run(&rest);
    if (!runs || !holds_product(call, largest(call->a_offsets, call->batch),
                                largest(call->b_offsets, call->batch),
                                largest(call->c_offsets, call->batch)))
        return CLGEMM_INVALID;
    if (runs > MOST_SMALL_RUNS && (double)call->m * (double)call->n * (double)call->k < SMALL_TERMS)
        return CLGEMM_UNSUPPORTED;
    while (call->batch) {
        struct call rest = *call, run = take_run(&rest);
        run.event = runs == 1 ? call->event : NULL;
        clgemm_status status = serve_strided(context, &run);
        if (status)
            return status;
        *call = rest;
    }
    bool needs_marker = runs > 1 && call->event;
    return needs_marker && clEnqueueMarkerWithWaitList(*call->queue, 0, NULL, call->event)
               ? CLGEMM_DRIVER_ERROR
               : CLGEMM_SUCCESS;
}

static bool holds_inputs(const struct call *call, bool is_rank_update)
{
    const bool is_plain = call->trans_a == CLGEMM_NO_TRANS;
    const size_t order = call->side == CLGEMM_LEFT ? call->m : call->n;
    if (call->routine == CLGEMM_GEMV)
        return holds(call, call->a, call->a_offset, call->lda, call->m, call->n, CLGEMM_NO_TRANS) &&
               holds(call, call->b, call->b_offset, call->ldb, is_plain ? call->n : call->m, 1,
                     call->layout == CLGEMM_ROW_MAJOR ? CLGEMM_NO_TRANS : CLGEMM_TRANS);
    if (is_rank_update)
        return holds(call, call->a, call->a_offset, call->lda, call->n, call->k, call->trans_a) &&
               (call->routine < CLGEMM_SYR2K ||
                holds(call, call->b, call->b_offset, call->ldb, call->n, call->k, call->trans_a));
    return holds(call, call->a, call->a_offset, call->lda, order, order, CLGEMM_NO_TRANS) &&
           (call->routine >= CLGEMM_TRMM ||
            holds(call, call->b, call->b_offset, call->ldb, call->m, call->n, CLGEMM_NO_TRANS));
}

/* The B of trmm and trsm comes as the call's C. */
clgemm_status serve_routine(clgemm_context *context, struct call *call)
{
    const bool is_rank_update = call->routine >= CLGEMM_SYRK && call->routine <= CLGEMM_HER2K;
    const clgemm_blas blas = {sizeof blas,
                              call->routine,
                              call->type,
                              call->layout,
                              call->side,
                              call->uplo,
                              call->trans_a,
                              call->diag,
                              .m = to_signed(call->m),
                              .n = to_signed(call->n),
                              .k = to_signed(call->k),
                              .lda = to_signed(call->lda),
                              .ldb =
                                  to_signed(call->routine >= CLGEMM_TRMM ? call->ldc : call->ldb),
                              .ldc = to_signed(call->ldc),
                              .incx = to_signed(call->ldb),
                              .incy = to_signed(call->ldc)};
    const clgemm_operands operands = operands_of(call);
    if (!call->n || !(is_rank_update ? call->k : call->m) || !holds_inputs(call, is_rank_update))
        return CLGEMM_INVALID;
    return clgemm_enqueue_blas(context, *call->queue, &blas, &operands, 0, NULL, call->event);
}
