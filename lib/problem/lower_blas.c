#include "problem/blas.h"

static void describe_gemv(clgemm_matmul *matmul, const struct problem *problem)
{
    const clgemm_blas *blas = &problem->blas;
    matmul->m = clg_blas_matrix(problem, CLGEMM_BUFFER_OUT).lines;
    matmul->k = clg_blas_matrix(problem, CLGEMM_BUFFER_B).lines;
    matmul->n = 1;
    if (blas->layout == CLGEMM_ROW_MAJOR) {
        matmul->ldb = blas->incx;
        matmul->ldc = blas->incy;
    } else {
        matmul->inc_b = blas->incx;
        matmul->inc_c = blas->incy;
        matmul->ldb = matmul->k * blas->incx;
        matmul->ldc = matmul->m * blas->incy;
    }
}

void clg_blas_product(clgemm_matmul *matmul, const struct problem *problem)
{
    const clgemm_blas *blas = &problem->blas;
    clgemm_matmul_init(matmul, sizeof *matmul);
    matmul->type = problem->formula.type;
    matmul->unaligned = problem->formula.unaligned;
    matmul->layout = blas->layout;
    matmul->trans_a = blas->trans;
    matmul->m = blas->m;
    matmul->n = blas->n;
    matmul->k = order_of(blas);
    matmul->lda = blas->lda;
    matmul->ldb = blas->ldb;
    matmul->ldc = clg_blas_matrix(problem, CLGEMM_BUFFER_OUT).ld;
    if (blas->routine == CLGEMM_GEMV) {
        describe_gemv(matmul, problem);
    } else if (is_rank_update(blas)) {
        matmul->m = blas->n;
        matmul->k = blas->k;
        matmul->ldb = is_rank_2k_update(blas) ? blas->ldb : blas->lda;
        if (blas->trans == CLGEMM_NO_TRANS)
            matmul->trans_b = is_hermitian(blas) ? CLGEMM_CONJ_TRANS : CLGEMM_TRANS;
    } else if (blas->side == CLGEMM_RIGHT) {
        matmul->trans_a = CLGEMM_NO_TRANS;
        matmul->trans_b = blas->trans;
        matmul->lda = blas->ldb;
        matmul->ldb = blas->lda;
    }
}

void clg_set_triangles(struct contraction *contraction, const struct problem *problem)
{
    const clgemm_blas *blas = &problem->blas;
    struct triangles of = {.pairs = is_complex(problem->formula.type)};
    if (is_rank_update(blas)) {
        of.out = blas->uplo == CLGEMM_LOWER ? LOWER : UPPER;
        of.real_diagonal = is_hermitian(blas);
    } else if (blas->routine >= CLGEMM_TRMM && blas->side == CLGEMM_LEFT) {
        of.a = is_lower(blas) ? LOWER : UPPER;
    } else if (blas->routine >= CLGEMM_TRMM) { /* its lines are columns */
        of.b = is_lower(blas) ? UPPER : LOWER;
    }
    bool is_transposed = contraction->epilogue.coordinates == COLUMN_AND_ROW;
    contraction->triangles = is_transposed ? transposed_triangles(of) : of;
}

void clg_set_structure(struct contraction *contraction, const clgemm_blas *blas)
{
    const bool is_left = blas->side == CLGEMM_LEFT;
    const bool is_transposed = contraction->epilogue.coordinates == COLUMN_AND_ROW;
    struct operand *square = is_left != is_transposed ? &contraction->a : &contraction->b;
    clg_make_strided(square);
    if (contraction->epilogue.complex && square->form == REAL) {
        square->form = PAIRS;
        square->inc = 2;
    }
    square->structured = true;
    contraction->triangles.stored = is_lower(blas) == is_left ? LOWER : UPPER;
    contraction->triangles.structure = (blas->routine < CLGEMM_TRMM ? SYMMETRIC : 0) |
                                       (is_hermitian(blas) ? HERMITIAN : 0) |
                                       (blas->diag == CLGEMM_UNIT ? UNIT_DIAGONAL : 0) |
                                       (blas->trans == CLGEMM_CONJ_TRANS ? CONJUGATED : 0);
}

/* It stands for the routine in the lookup and in reports. Solvers lower products of their own. */
void clg_lower_blas(struct contraction *contraction, const struct problem *problem)
{
    clgemm_matmul matmul;
    clg_blas_product(&matmul, problem);
    clg_lower_matmul(contraction, &matmul);
    clg_set_triangles(contraction, problem);
    contraction->adds_transpose = is_rank_2k_update(&problem->blas);
    contraction->is_solve = problem->blas.routine == CLGEMM_TRSM;
}
