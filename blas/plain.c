/* BLAS cannot report a failure, so with neither a device nor another BLAS, the answer is slow. */
#include "gemm.h"

#include <complex.h>
#include <string.h>

static double complex element(const struct gemm *call, const void *matrix, int ld,
                              clgemm_transpose transpose, size_t row, size_t column)
{
    size_t index =
        transpose == CLGEMM_NO_TRANS ? column * (size_t)ld + row : row * (size_t)ld + column;
    const char *at = (const char *)matrix + index * element_bytes(call);
    double imaginary = part_of(call, at, 1);
    return __builtin_complex(part_of(call, at, 0),
                             transpose == CLGEMM_CONJ_TRANS ? -imaginary : imaginary);
}

/* A real infinity must not meet an imaginary zero. */
static double complex times(const struct gemm *call, double complex x, double complex y)
{
    return is_complex(call) ? x * y : creal(x) * creal(y);
}

void multiply_plainly(const struct gemm *call)
{
    double complex alpha = element(call, call->alpha, 1, CLGEMM_NO_TRANS, 0, 0);
    double complex beta = element(call, call->beta, 1, CLGEMM_NO_TRANS, 0, 0);
    for (size_t column = 0; column < (size_t)call->n; column++)
        for (size_t row = 0; row < (size_t)call->m; row++) {
            double complex sum = 0;
            for (size_t k = 0; alpha != 0 && k < (size_t)call->k; k++)
                sum += times(call, element(call, call->a, call->lda, call->trans_a, row, k),
                             element(call, call->b, call->ldb, call->trans_b, k, column));
            sum = sum == 0 ? 0 : times(call, alpha, sum);
            if (beta != 0)
                sum += times(call, beta,
                             element(call, call->c, call->ldc, CLGEMM_NO_TRANS, row, column));
            void *out = call->c + (column * (size_t)call->ldc + row) * element_bytes(call);
            if (is_double(call))
                memcpy(out, &sum, element_bytes(call));
            else
                memcpy(out, &(float complex){(float complex)sum}, element_bytes(call));
        }
}
