/* BLAS cannot report a failure, so with neither a device nor another BLAS, the answer is slow. */
#include "call.h"

#include <complex.h>
#include <string.h>

typedef double complex number;

static char *address_of(const struct call *call, int which, size_t row, size_t column)
{
    const struct matrix matrix = matrix_of(call, which);
    return matrix.start + (column * matrix.ld + row) * element_bytes(call);
}

static bool is_outside(const struct call *call, int which, size_t row, size_t column)
{
    clgemm_uplo triangle = matrix_of(call, which).triangle;
    return triangle == CLGEMM_LOWER ? row < column : triangle == CLGEMM_UPPER && row > column;
}

/* Of the matrix that the stored one stands for, transposed. */
static number element(const struct call *call, int which, clgemm_transpose transpose, size_t row,
                      size_t column)
{
    if (transpose > CLGEMM_NO_TRANS) {
        number transposed = element(call, which, CLGEMM_NO_TRANS, column, row);
        return transpose == CLGEMM_CONJ_TRANS ? conj(transposed) : transposed;
    }
    if (is_outside(call, which, row, column))
        return element(call, which, is_hermitian(call) ? CLGEMM_CONJ_TRANS : CLGEMM_TRANS, row,
                       column);
    bool is_diagonal = matrix_of(call, which).triangle && row == column;
    if (is_diagonal && call->diag == CLGEMM_UNIT)
        return 1;
    const char *at = address_of(call, which, row, column);
    return __builtin_complex(part_of(call, at, 0),
                             is_diagonal && is_hermitian(call) ? 0 : part_of(call, at, 1));
}

static void store(const struct call *call, size_t row, size_t column, number value)
{
    void *out = address_of(call, C, row, column);
    if (is_double(call))
        memcpy(out, &value, element_bytes(call));
    else
        memcpy(out, &(float complex){(float complex)value}, element_bytes(call));
}

static number scalar(const struct call *call, enum argument which)
{
    const cl_double2 parts = scalar_of(call, which);
    return __builtin_complex(parts.s[0], parts.s[1]);
}

/* A real infinity must not meet an imaginary zero. */
static number times(const struct call *call, number x, number y)
{
    return is_complex(call) ? x * y : creal(x) * creal(y);
}

/* alpha times a row of the first matrix and a column of the second. */
static number product(const struct call *call, int first, int second, number alpha, size_t row,
                      size_t column)
{
    number sum = 0;
    for (size_t k = 0; alpha != 0 && k < (size_t)call->k; k++) {
        number y = is_rank_update(call) ? element(call, second, call->trans_a, column, k)
                                        : element(call, second, call->trans_b, k, column);
        sum += times(call, element(call, first, call->trans_a, row, k),
                     is_rank_update(call) && is_hermitian(call) ? conj(y) : y);
    }
    return sum == 0 ? 0 : times(call, alpha, sum);
}

static void update(const struct call *call, size_t row, size_t column)
{
    const number alpha = scalar(call, ALPHA), beta = scalar(call, BETA);
    const bool is_right = call->side == CLGEMM_RIGHT;
    number sum = product(call, is_right ? B : A, is_right || !has_matrix(call, B) ? A : B, alpha,
                         row, column);
    if (has_two_products(call))
        sum += product(call, B, A, is_hermitian(call) ? conj(alpha) : alpha, row, column);
    if (beta != 0)
        sum += times(call, beta, element(call, C, CLGEMM_NO_TRANS, row, column));
    store(call, row, column,
          is_rank_update(call) && is_hermitian(call) && row == column ? creal(sum) : sum);
}

/* One column of B, or on the right side one row, in the order that needs no copy of it. */
static void apply_triangle(const struct call *call, size_t line)
{
    const bool is_left = call->side == CLGEMM_LEFT, solves = call->routine == CLGEMM_TRSM;
    const bool is_lower =
        ((call->uplo == CLGEMM_LOWER) == (call->trans_a == CLGEMM_NO_TRANS)) == is_left;
    const number alpha = scalar(call, ALPHA);
    const size_t order = (size_t)call->k;
#define PLACE(i) is_left ? (i) : line, is_left ? line : (i)
    for (size_t step = 0; step < order; step++) {
        const size_t i = is_lower == solves ? step : order - 1 - step;
        if (alpha == 0) {
            store(call, PLACE(i), 0);
            continue;
        }
        number sum = 0, own = element(call, C, CLGEMM_NO_TRANS, PLACE(i)),
               diagonal = element(call, A, call->trans_a, i, i);
        for (size_t k = is_lower ? 0 : i + 1; k < (is_lower ? i : order); k++)
            sum += times(call, element(call, A, call->trans_a, is_left ? i : k, is_left ? k : i),
                         element(call, C, CLGEMM_NO_TRANS, PLACE(k)));
        sum = solves ? times(call, alpha, own) - sum
                     : times(call, alpha, sum + times(call, diagonal, own));
        store(call, PLACE(i),
              !solves            ? sum
              : is_complex(call) ? sum / diagonal
                                 : creal(sum) / creal(diagonal));
    }
}

void compute_plainly(const struct call *call)
{
    if (does_nothing(call))
        return;
    if (is_triangular(call)) {
        for (int line = 0; line < (call->side == CLGEMM_LEFT ? call->n : call->m); line++)
            apply_triangle(call, (size_t)line);
        return;
    }
    for (size_t column = 0; column < (size_t)call->n; column++)
        for (size_t row = 0; row < (size_t)call->m; row++)
            if (!is_outside(call, C, row, column))
                update(call, row, column);
}
