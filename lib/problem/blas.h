/* The routines of clgemm_blas, each as one product of dense matrices and what sets it apart. */
#ifndef CLG_BLAS_H
#define CLG_BLAS_H

#include "problem/contraction.h"

/* A is square, stands on either side of B, and is read from one triangle. */
static inline bool has_side(const clgemm_blas *blas)
{
    return blas->routine == CLGEMM_SYMM || blas->routine == CLGEMM_HEMM ||
           blas->routine >= CLGEMM_TRMM;
}

static inline bool is_rank_update(const clgemm_blas *blas)
{
    return blas->routine >= CLGEMM_SYRK && blas->routine <= CLGEMM_HER2K;
}

static inline bool is_rank_2k_update(const clgemm_blas *blas)
{
    return blas->routine == CLGEMM_SYR2K || blas->routine == CLGEMM_HER2K;
}

static inline bool is_hermitian(const clgemm_blas *blas)
{
    return blas->routine == CLGEMM_HEMM || blas->routine == CLGEMM_HERK ||
           blas->routine == CLGEMM_HER2K;
}

static inline bool has_triangular_a(const struct problem *problem)
{
    return problem->operation == OPERATION_BLAS && problem->blas.routine >= CLGEMM_TRMM;
}

/* Of a square A. */
static inline int64_t order_of(const clgemm_blas *blas)
{
    return blas->side == CLGEMM_LEFT ? blas->m : blas->n;
}

/* Whether op(A) has the lower triangle. */
static inline bool is_lower(const clgemm_blas *blas)
{
    return (blas->uplo == CLGEMM_LOWER) == (blas->trans == CLGEMM_NO_TRANS);
}

/* The routine's product, unchecked, in its layout. On the right side, the product's A is the
 * routine's B, and the other way round. That of trsm is trmm's. */
void clg_blas_product(clgemm_matmul *matmul, const struct problem *problem);

/* For a contraction that is lowered from that product. */
void clg_set_triangles(struct contraction *contraction, const struct problem *problem);

/* Has the contraction read the A of a routine with a side from its stored triangle. Its product
 * must not conjugate A. */
void clg_set_structure(struct contraction *contraction, const clgemm_blas *blas);

/* See struct problem_kind. */
clgemm_status clg_check_blas(struct problem *problem, const struct problem *given);
void clg_imply_blas(struct problem *implied, const struct problem *problem);
struct stored_matrix clg_blas_matrix(const struct problem *problem, clgemm_buffer buffer);

#endif
