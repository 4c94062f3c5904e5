/* The one-call functions, with the arguments of BLAS. */
#include "runtime/recent.h"

struct blas_matrix {
    cl_mem buffer;
    size_t offset, ld;
};

struct blas_call {
    clgemm_type type;
    clgemm_layout layout;
    clgemm_transpose trans_a, trans_b;
    size_t m, n, k;
    double alpha[2], beta[2];
    struct blas_matrix a, b, c;
};

/* SIZE_MAX must be refused as too large, not taken for CLGEMM_PACKED. */
static int64_t to_signed(size_t size)
{
    return size > (size_t)INT64_MAX ? INT64_MAX : (int64_t)size;
}

static clgemm_status gemm(clgemm_context *context, cl_command_queue queue,
                          const struct blas_call *call, cl_uint num_wait, const cl_event *wait,
                          cl_event *event)
{
    CLG_REQUIRE(context);
    CLG_REQUIRE(queue);
    clgemm_matmul matmul;
    clgemm_matmul_init(&matmul, sizeof matmul);
    matmul.type = call->type;
    matmul.layout = call->layout;
    matmul.trans_a = call->trans_a;
    matmul.trans_b = call->trans_b;
    matmul.m = to_signed(call->m);
    matmul.n = to_signed(call->n);
    matmul.k = to_signed(call->k);
    matmul.lda = to_signed(call->a.ld);
    matmul.ldb = to_signed(call->b.ld);
    matmul.ldc = to_signed(call->c.ld);
    struct problem problem;
    CLG_TRY(clg_problem_from_matmul(&problem, &matmul));
    const clgemm_operands operands = {
        .struct_size = sizeof operands,
        .alpha = call->alpha[0],
        .alpha_imag = call->alpha[1],
        .beta = call->beta[0],
        .beta_imag = call->beta[1],
        .out_scale = 1,
        .a = call->a.buffer,
        .b = call->b.buffer,
        .out = call->c.buffer,
        .a_offset = call->a.offset,
        .b_offset = call->b.offset,
        .out_offset = call->c.offset,
    };
    return clg_enqueue_problem(context, queue, &problem, &operands, num_wait, wait, event);
}

/* The functions differ only in their types. */
#define BLAS_PARAMETERS(scalar)                                                                    \
    clgemm_context *context, cl_command_queue queue, clgemm_layout layout,                         \
        clgemm_transpose trans_a, clgemm_transpose trans_b, size_t m, size_t n, size_t k,          \
        scalar alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset,            \
        size_t ldb, scalar beta, cl_mem c, size_t c_offset, size_t ldc, cl_uint num_wait,          \
        const cl_event *wait, cl_event *event
#define REAL_PARTS(x)                                                                              \
    {                                                                                              \
        x, 0                                                                                       \
    }
#define COMPLEX_PARTS(x)                                                                           \
    {                                                                                              \
        (x).s[0], (x).s[1]                                                                         \
    }
#define BLAS_CALL(type, parts)                                                                     \
    (&(struct blas_call){type,                                                                     \
                         layout,                                                                   \
                         trans_a,                                                                  \
                         trans_b,                                                                  \
                         m,                                                                        \
                         n,                                                                        \
                         k,                                                                        \
                         parts(alpha),                                                             \
                         parts(beta),                                                              \
                         {a, a_offset, lda},                                                       \
                         {b, b_offset, ldb},                                                       \
                         {c, c_offset, ldc}})

clgemm_status clgemm_sgemm(BLAS_PARAMETERS(float))
{
    return gemm(context, queue, BLAS_CALL(CLGEMM_F32, REAL_PARTS), num_wait, wait, event);
}

clgemm_status clgemm_dgemm(BLAS_PARAMETERS(double))
{
    return gemm(context, queue, BLAS_CALL(CLGEMM_F64, REAL_PARTS), num_wait, wait, event);
}

clgemm_status clgemm_hgemm(BLAS_PARAMETERS(float))
{
    return gemm(context, queue, BLAS_CALL(CLGEMM_F16, REAL_PARTS), num_wait, wait, event);
}

clgemm_status clgemm_bgemm(BLAS_PARAMETERS(float))
{
    return gemm(context, queue, BLAS_CALL(CLGEMM_BF16, REAL_PARTS), num_wait, wait, event);
}

clgemm_status clgemm_cgemm(BLAS_PARAMETERS(cl_float2))
{
    return gemm(context, queue, BLAS_CALL(CLGEMM_C32, COMPLEX_PARTS), num_wait, wait, event);
}

clgemm_status clgemm_zgemm(BLAS_PARAMETERS(cl_double2))
{
    return gemm(context, queue, BLAS_CALL(CLGEMM_C64, COMPLEX_PARTS), num_wait, wait, event);
}
