/* The exported functions. A call that the device does not take reaches the next BLAS just as it
 * came, since that one has its own integers, its own extensions and its own way to complain. */
#include "gemm.h"

static clgemm_transpose transpose_of(char letter)
{
    return letter == 'N' || letter == 'n'   ? CLGEMM_NO_TRANS
           : letter == 'T' || letter == 't' ? CLGEMM_TRANS
           : letter == 'C' || letter == 'c' ? CLGEMM_CONJ_TRANS
                                            : 0;
}

/* This and the next return whether the call is dealt with. If not, it is to be passed on. */
static bool serve_fortran(struct host *host, const struct gemm *call)
{
    bool valid = is_valid(call);
    if (valid && offload(host, call))
        return true;
    if (host->function)
        return false;
    if (valid)
        run_on_host(host, call);
    else
        complain(call);
    return true;
}

/* A row-major product is the column-major product of the transposes, in the other order. */
static bool serve_cblas(struct host *host, clgemm_layout layout, const struct gemm *given)
{
    struct gemm call = *given;
    if (layout == CLGEMM_ROW_MAJOR) {
        call.trans_a = given->trans_b, call.m = given->n, call.a = given->b, call.lda = given->ldb;
        call.trans_b = given->trans_a, call.n = given->m, call.b = given->a, call.ldb = given->lda;
    }
    bool valid = (layout == CLGEMM_ROW_MAJOR || layout == CLGEMM_COL_MAJOR) && is_valid(&call);
    if (valid && offload(host, &call))
        return true;
    if (host->is_cblas)
        return false;
    if (valid)
        run_on_host(host, &call);
    else
        complain_as_cblas(layout, given, &call);
    return true;
}

/* Each defines a function with its prototype. */
#define EXPORT(name, ...)                                                                          \
    void name(__VA_ARGS__);                                                                        \
    void name(__VA_ARGS__)

#define FORTRAN(name, letter)                                                                      \
    EXPORT(name, FORTRAN_PARAMETERS)                                                               \
    {                                                                                              \
        struct host *host = host_of(letter, false, __builtin_return_address(0));                   \
        fortran_gemm *next = host->function;                                                       \
        if (!serve_fortran(host,                                                                   \
                           &(struct gemm){letter, transpose_of(*trans_a), transpose_of(*trans_b),  \
                                          *m, *n, *k, alpha, beta, a, b, c, *lda, *ldb, *ldc}))    \
            next(trans_a, trans_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, 1, 1);            \
    }

#define CBLAS(name, letter, scalar, alpha_at, beta_at)                                             \
    EXPORT(name, CBLAS_PARAMETERS(scalar))                                                         \
    {                                                                                              \
        struct host *host = host_of(letter, true, __builtin_return_address(0));                    \
        __typeof__(name) *next = host->function;                                                   \
        if (!serve_cblas(host, (int)layout,                                                        \
                         &(struct gemm){letter, (int)trans_a, (int)trans_b, (int)m, (int)n,        \
                                        (int)k, alpha_at, beta_at, a, b, c, (int)lda, (int)ldb,    \
                                        (int)ldc}))                                                \
            next(layout, trans_a, trans_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);          \
    }

FORTRAN(sgemm_, 's')
FORTRAN(dgemm_, 'd')
FORTRAN(cgemm_, 'c')
FORTRAN(zgemm_, 'z')
CBLAS(cblas_sgemm, 's', float, &alpha, &beta)
CBLAS(cblas_dgemm, 'd', double, &alpha, &beta)
CBLAS(cblas_cgemm, 'c', const void *, alpha, beta)
CBLAS(cblas_zgemm, 'z', const void *, alpha, beta)
