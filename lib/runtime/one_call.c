/* The one-call functions, with the arguments of BLAS. */
#include "runtime/recent.h"

/* SIZE_MAX must be refused as too large, not taken for CLGEMM_PACKED. */
static int64_t to_signed(size_t size)
{
    return size > (size_t)INT64_MAX ? INT64_MAX : (int64_t)size;
}

/* Each scalar type's real and imaginary part. */
#define PARTS_float(x) x, 0
#define PARTS_double(x) x, 0
#define PARTS_cl_float2(x) (x).s[0], (x).s[1]
#define PARTS_cl_double2(x) (x).s[0], (x).s[1]

static clgemm_operands operands_of(double alpha, double alpha_imag, double beta, double beta_imag,
                                   cl_mem a, size_t a_offset, cl_mem b, size_t b_offset, cl_mem out,
                                   size_t out_offset)
{
    return (clgemm_operands){.struct_size = sizeof(clgemm_operands),
                             .alpha = alpha,
                             .alpha_imag = alpha_imag,
                             .beta = beta,
                             .beta_imag = beta_imag,
                             .out_scale = 1,
                             .a = a,
                             .b = b,
                             .out = out,
                             .a_offset = a_offset,
                             .b_offset = b_offset,
                             .out_offset = out_offset};
}

#define FUNCTION(name, ...)                                                                        \
    clgemm_status clgemm_##name(clgemm_context *context, cl_command_queue queue,                   \
                                clgemm_layout layout, __VA_ARGS__, cl_uint num_wait,               \
                                const cl_event *wait, cl_event *event)
#define MATRIX(name) cl_mem name, size_t name##_offset, size_t ld##name
#define AT(name) name, name##_offset

#define GEMM(name, element, scalar)                                                                \
    FUNCTION(name, clgemm_transpose trans_a, clgemm_transpose trans_b, size_t m, size_t n,         \
             size_t k, scalar alpha, MATRIX(a), MATRIX(b), scalar beta, MATRIX(c))                 \
    {                                                                                              \
        const clgemm_operands operands =                                                           \
            operands_of(PARTS_##scalar(alpha), PARTS_##scalar(beta), AT(a), AT(b), AT(c));         \
        clgemm_matmul matmul;                                                                      \
        clgemm_matmul_init(&matmul, sizeof matmul);                                                \
        matmul.type = (element), matmul.layout = layout;                                           \
        matmul.trans_a = trans_a, matmul.trans_b = trans_b;                                        \
        matmul.m = to_signed(m), matmul.n = to_signed(n), matmul.k = to_signed(k);                 \
        matmul.lda = to_signed(lda), matmul.ldb = to_signed(ldb), matmul.ldc = to_signed(ldc);     \
        return clgemm_enqueue_matmul(context, queue, &matmul, &operands, num_wait, wait, event);   \
    }

/* A routine ignores the fields that it lacks. */
#define SIZE(field) .field = to_signed(field)
#define BODY(which, element, given, ...)                                                           \
    {                                                                                              \
        const clgemm_operands operands = given;                                                    \
        const clgemm_blas blas = {sizeof blas, which,     element,    .layout = layout,            \
                                  SIZE(n),     SIZE(lda), __VA_ARGS__};                            \
        return clgemm_enqueue_blas(context, queue, &blas, &operands, num_wait, wait, event);       \
    }

#define GEMV(name, element, scalar)                                                                \
    FUNCTION(name, clgemm_transpose trans, size_t m, size_t n, scalar alpha, MATRIX(a), cl_mem x,  \
             size_t x_offset, size_t incx, scalar beta, cl_mem y, size_t y_offset, size_t incy)    \
    BODY(CLGEMM_GEMV, element,                                                                     \
         operands_of(PARTS_##scalar(alpha), PARTS_##scalar(beta), AT(a), AT(x), AT(y)),            \
         .trans = trans, SIZE(m), SIZE(incx), SIZE(incy))

#define SYMM(name, which, element, scalar)                                                         \
    FUNCTION(name, clgemm_side side, clgemm_uplo uplo, size_t m, size_t n, scalar alpha,           \
             MATRIX(a), MATRIX(b), scalar beta, MATRIX(c))                                         \
    BODY(which, element,                                                                           \
         operands_of(PARTS_##scalar(alpha), PARTS_##scalar(beta), AT(a), AT(b), AT(c)),            \
         .side = side, .uplo = uplo, SIZE(m), SIZE(ldb), SIZE(ldc))

#define SYRK(name, which, element, scalar)                                                         \
    FUNCTION(name, clgemm_uplo uplo, clgemm_transpose trans, size_t n, size_t k, scalar alpha,     \
             MATRIX(a), scalar beta, MATRIX(c))                                                    \
    BODY(which, element,                                                                           \
         operands_of(PARTS_##scalar(alpha), PARTS_##scalar(beta), AT(a), NULL, 0, AT(c)),          \
         .uplo = uplo, .trans = trans, SIZE(k), SIZE(ldc))

#define SYR2K(name, which, element, scalar, beta_scalar)                                           \
    FUNCTION(name, clgemm_uplo uplo, clgemm_transpose trans, size_t n, size_t k, scalar alpha,     \
             MATRIX(a), MATRIX(b), beta_scalar beta, MATRIX(c))                                    \
    BODY(which, element,                                                                           \
         operands_of(PARTS_##scalar(alpha), PARTS_##beta_scalar(beta), AT(a), AT(b), AT(c)),       \
         .uplo = uplo, .trans = trans, SIZE(k), SIZE(ldb), SIZE(ldc))

#define TRMM(name, which, element, scalar)                                                         \
    FUNCTION(name, clgemm_side side, clgemm_uplo uplo, clgemm_transpose trans, clgemm_diag diag,   \
             size_t m, size_t n, scalar alpha, MATRIX(a), MATRIX(b))                               \
    BODY(which, element, operands_of(PARTS_##scalar(alpha), 0, 0, AT(a), NULL, 0, AT(b)),          \
         .side = side, .uplo = uplo, .trans = trans, .diag = diag, SIZE(m), SIZE(ldb))

#define OF_EVERY_TYPE(letter, element, scalar)                                                     \
    GEMM(letter##gemm, element, scalar)                                                            \
    GEMV(letter##gemv, element, scalar)                                                            \
    SYMM(letter##symm, CLGEMM_SYMM, element, scalar)                                               \
    SYRK(letter##syrk, CLGEMM_SYRK, element, scalar)                                               \
    SYR2K(letter##syr2k, CLGEMM_SYR2K, element, scalar, scalar)                                    \
    TRMM(letter##trmm, CLGEMM_TRMM, element, scalar)                                               \
    TRMM(letter##trsm, CLGEMM_TRSM, element, scalar)

#define HERMITIAN(letter, element, scalar, real)                                                   \
    SYMM(letter##hemm, CLGEMM_HEMM, element, scalar)                                               \
    SYRK(letter##herk, CLGEMM_HERK, element, real)                                                 \
    SYR2K(letter##her2k, CLGEMM_HER2K, element, scalar, real)

OF_EVERY_TYPE(s, CLGEMM_F32, float)
OF_EVERY_TYPE(d, CLGEMM_F64, double)
OF_EVERY_TYPE(c, CLGEMM_C32, cl_float2)
OF_EVERY_TYPE(z, CLGEMM_C64, cl_double2)
HERMITIAN(c, CLGEMM_C32, cl_float2, float)
HERMITIAN(z, CLGEMM_C64, cl_double2, double)
GEMM(hgemm, CLGEMM_F16, float)
GEMM(bgemm, CLGEMM_BF16, float)
