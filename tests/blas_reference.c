/* A host's BLAS with integers of either width, for untransposed column-major matrices. As in the
 * reference, its CBLAS function calls the Fortran one, and so calls the drop-in back. */
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef HAS_64_BIT_INTEGERS
typedef int64_t integer;
#else
typedef int32_t integer;
#endif

typedef void fortran_gemm(const char *trans_a, const char *trans_b, const integer *m,
                          const integer *n, const integer *k, const double *alpha, const double *a,
                          const integer *lda, const double *b, const integer *ldb,
                          const double *beta, double *c, const integer *ldc);
typedef void cblas_gemm(int layout, int trans_a, int trans_b, integer m, integer n, integer k,
                        double alpha, const double *a, integer lda, const double *b, integer ldb,
                        double beta, double *c, integer ldc);
fortran_gemm dgemm_;
cblas_gemm cblas_dgemm;

bool calls_back_from_a_thread;

void dgemm_(const char *trans_a, const char *trans_b, const integer *m, const integer *n,
            const integer *k, const double *alpha, const double *a, const integer *lda,
            const double *b, const integer *ldb, const double *beta, double *c, const integer *ldc)
{
    (void)trans_a, (void)trans_b;
    for (int64_t column = 0; column < *n; column++)
        for (int64_t row = 0; row < *m; row++) {
            double sum = 0, *out = &c[column * *ldc + row];
            for (int64_t i = 0; i < *k; i++)
                sum += a[i * *lda + row] * b[column * *ldb + i];
            *out = *alpha * sum + (*beta == 0 ? 0 : *beta * *out);
        }
}

struct call {
    integer m, n, k, lda, ldb, ldc;
    double alpha, beta;
    const double *a, *b;
    double *c;
};

static void *call_fortran(void *argument)
{
    const struct call *call = argument;
    dgemm_("n", "n", &call->m, &call->n, &call->k, &call->alpha, call->a, &call->lda, call->b,
           &call->ldb, &call->beta, call->c, &call->ldc);
    return call->c; /* so that this is no tail call, and the drop-in sees who calls */
}

/* NOLINTBEGIN(readability-non-const-parameter): it misses the initialiser */
void cblas_dgemm(int layout, int trans_a, int trans_b, integer m, integer n, integer k,
                 double alpha, const double *a, integer lda, const double *b, integer ldb,
                 double beta, double *c, integer ldc)
{
    (void)layout, (void)trans_a, (void)trans_b;
    struct call call = {m, n, k, lda, ldb, ldc, alpha, beta, a, b, c};
    pthread_t thread;
    if (calls_back_from_a_thread && pthread_create(&thread, NULL, call_fortran, &call) == 0)
        pthread_join(thread, NULL);
    else
        call_fortran(&call);
}
/* NOLINTEND(readability-non-const-parameter) */

/* As a plug-in uses the BLAS that it brought along. */
double sum_of_two(const double *a, integer lda);
double sum_of_two(const double *a, integer lda)
{
    double sum;
    call_fortran(&(struct call){1, 1, 2, lda, 2, 1, 1, 0, a, (const double[]){1, 1}, &sum});
    return sum;
}
