#include "problem/blas.h"
#include "tooling/element.h"
#include "tooling/reference.h"

#include <complex.h>
#include <math.h>

typedef long double complex number;

struct output_shape blas_shape(const clgemm_blas *blas)
{
    if (blas->routine == CLGEMM_GEMV) {
        int64_t count = blas->trans == CLGEMM_NO_TRANS ? blas->m : blas->n;
        return (struct output_shape){blas->m && blas->n ? count : 0, 1};
    }
    int64_t rows = is_rank_update(blas) ? blas->n : blas->m;
    return blas->layout == CLGEMM_ROW_MAJOR ? (struct output_shape){rows, blas->n}
                                            : (struct output_shape){blas->n, rows};
}

int64_t blas_offset(const clgemm_blas *blas, int64_t index)
{
    int64_t length = blas_shape(blas).length;
    int64_t ld = blas->routine == CLGEMM_GEMV   ? blas->incy
                 : blas->routine >= CLGEMM_TRMM ? blas->ldb
                                                : blas->ldc;
    return index / length * ld + index % length;
}

struct stored_part stored_part(const struct problem *problem, clgemm_buffer buffer, int64_t line)
{
    const clgemm_blas *blas = &problem->blas;
    const int64_t length = clg_stored_matrix(problem, buffer).length;
    if (problem->operation != OPERATION_BLAS || buffer == CLGEMM_BUFFER_B ||
        !(buffer == CLGEMM_BUFFER_A ? has_side(blas) : is_rank_update(blas)))
        return (struct stored_part){0, length};
    const int skipped = blas->diag == CLGEMM_UNIT;
    return (blas->uplo == CLGEMM_LOWER) == (blas->layout == CLGEMM_ROW_MAJOR)
               ? (struct stored_part){0, line + 1 - skipped}
               : (struct stored_part){line + skipped, length};
}

static number number_at(const struct reference *reference, clgemm_buffer buffer, int64_t index)
{
    clgemm_type type = reference->problem->formula.type;
    long double parts[2] = {0};
    for (int part = 0, count = 1 + is_complex(type); part < count; part++)
        parts[part] = buffer == CLGEMM_BUFFER_OUT
                          ? element_get(reference->found, real_type(type), index * count + part)
                          : value_at(reference, buffer, index * count + part);
    return __builtin_complex(parts[0], parts[1]);
}

static number stored(const struct reference *reference, clgemm_buffer buffer, int64_t row,
                     int64_t column)
{
    const clgemm_blas *blas = &reference->problem->blas;
    int64_t ld = buffer == CLGEMM_BUFFER_A ? blas->lda : blas->ldb;
    return number_at(reference, buffer,
                     blas->layout == CLGEMM_ROW_MAJOR ? row * ld + column : column * ld + row);
}

static bool is_in_triangle(const clgemm_blas *blas, int64_t row, int64_t column)
{
    return blas->uplo == CLGEMM_LOWER ? column <= row : column >= row;
}

/* Of the matrix that a buffer stands for. */
static number element(const struct reference *reference, clgemm_buffer buffer, int64_t row,
                      int64_t column)
{
    const clgemm_blas *blas = &reference->problem->blas;
    bool is_triangular = blas->routine >= CLGEMM_TRMM;
    if (buffer != CLGEMM_BUFFER_A || !has_side(blas))
        return stored(reference, buffer, row, column);
    if (row == column && is_triangular && (blas->diag == CLGEMM_UNIT || reference->diagonal != 0))
        return blas->diag == CLGEMM_UNIT ? 1 : reference->diagonal;
    if (row == column && is_hermitian(blas))
        return creall(stored(reference, buffer, row, column));
    if (is_in_triangle(blas, row, column))
        return stored(reference, buffer, row, column);
    number mirrored = is_triangular ? 0 : stored(reference, buffer, column, row);
    return is_hermitian(blas) ? conjl(mirrored) : mirrored;
}

static number op(const struct reference *reference, clgemm_buffer buffer, int64_t row,
                 int64_t column)
{
    clgemm_transpose trans = reference->problem->blas.trans;
    if (trans == CLGEMM_NO_TRANS)
        return element(reference, buffer, row, column);
    number transposed = element(reference, buffer, column, row);
    return trans == CLGEMM_CONJ_TRANS ? conjl(transposed) : transposed;
}

static double size_of(number x)
{
    return (double)(fabsl(creall(x)) + fabsl(cimagl(x)));
}

static void add_product(struct running_sum *running, number factor, number a, number b)
{
    running->sum += creall(factor * a * b);
    running->imaginary += cimagl(factor * a * b);
    running->product.magnitude += size_of(factor) * size_of(a) * size_of(b);
    running->product.terms += 1 + is_complex(running->reference->problem->formula.type);
}

static void sum_rank_update(struct running_sum *running, number alpha, int64_t row, int64_t column)
{
    const struct reference *reference = running->reference;
    const clgemm_blas *blas = &reference->problem->blas;
    const int products = blas->routine >= CLGEMM_SYR2K ? 2 : 1;
    const clgemm_buffer inputs[] = {CLGEMM_BUFFER_A,
                                    products > 1 ? CLGEMM_BUFFER_B : CLGEMM_BUFFER_A};
    for (int i = 0; i < products; i++)
        for (int64_t k = 0; k < blas->k; k++) {
            number second = op(reference, inputs[!i], column, k);
            add_product(running, i && is_hermitian(blas) ? conjl(alpha) : alpha,
                        op(reference, inputs[i], row, k),
                        is_hermitian(blas) ? conjl(second) : second);
        }
}

static void sum_with_side(struct running_sum *running, number alpha, int64_t row, int64_t column)
{
    const struct reference *reference = running->reference;
    const clgemm_blas *blas = &reference->problem->blas;
    const bool is_left = blas->side == CLGEMM_LEFT, solves = blas->routine == CLGEMM_TRSM;
    const clgemm_buffer other = solves ? CLGEMM_BUFFER_OUT : CLGEMM_BUFFER_B;
    const int64_t own = is_left ? row : column;
    const number factor = solves ? -1 / op(reference, CLGEMM_BUFFER_A, own, own) : alpha;
    if (solves)
        add_product(running, -factor, alpha, stored(reference, CLGEMM_BUFFER_B, row, column));
    for (int64_t k = 0; k < (is_left ? blas->m : blas->n); k++) {
        number a = op(reference, CLGEMM_BUFFER_A, is_left ? own : k, is_left ? k : own);
        if (a != 0 && !(solves && k == own))
            add_product(running, factor, a,
                        stored(reference, other, is_left ? k : row, is_left ? column : k));
    }
}

void sum_blas(struct running_sum *running, int64_t index)
{
    const struct reference *reference = running->reference;
    const clgemm_blas *blas = &reference->problem->blas;
    const number alpha = __builtin_complex((long double)reference->operands->alpha,
                                           (long double)reference->operands->alpha_imag);
    const bool row_major = blas->layout == CLGEMM_ROW_MAJOR;
    const bool is_update = is_rank_update(blas);
    const int64_t length = blas_shape(blas).length;
    const int64_t row = row_major ? index / length : index % length;
    const int64_t column = row_major ? index % length : index / length;
    running->product.has_alpha = true;
    running->product.exists = !is_update || is_in_triangle(blas, row, column);
    running->product.is_real = is_update && is_hermitian(blas) && row == column;
    if (alpha == 0 || !running->product.exists)
        return;
    if (is_update)
        sum_rank_update(running, alpha, row, column);
    else if (blas->routine != CLGEMM_GEMV)
        sum_with_side(running, alpha, row, column);
    else
        for (int64_t k = 0; k < (blas->trans == CLGEMM_NO_TRANS ? blas->n : blas->m); k++)
            add_product(running, alpha, op(reference, CLGEMM_BUFFER_A, index, k),
                        number_at(reference, CLGEMM_BUFFER_B, k * blas->incx));
}
