/* A piece of a call as a problem of libclgemm's, the same in the program and in its worker. */
#include "call.h"

struct shape shape_of(const struct call *piece, bool is_in_place)
{
    static const clgemm_type types[2][2] = {{CLGEMM_F32, CLGEMM_F64}, {CLGEMM_C32, CLGEMM_C64}};
    struct shape shape = {piece->routine,
                          types[is_complex(piece)][is_double(piece)],
                          piece->side,
                          piece->uplo,
                          piece->trans_a,
                          piece->trans_b,
                          piece->diag,
                          piece->m,
                          piece->n,
                          piece->k,
                          {0}};
    for (int which = A; which < MATRICES; which++) {
        const struct matrix matrix = matrix_of(piece, has_matrix(piece, which) ? which : C);
        shape.lds[which] = (int64_t)(is_in_place ? matrix.ld : padded(matrix.rows));
    }
    return shape;
}

clgemm_matmul matmul_of(const struct shape *shape)
{
    clgemm_matmul matmul;
    clgemm_matmul_init(&matmul, sizeof matmul);
    matmul.type = shape->type;
    matmul.layout = CLGEMM_COL_MAJOR;
    matmul.trans_a = shape->trans_a;
    matmul.trans_b = shape->trans_b;
    matmul.m = shape->m;
    matmul.n = shape->n;
    matmul.k = shape->k;
    matmul.lda = shape->lds[A];
    matmul.ldb = shape->lds[B];
    matmul.ldc = shape->lds[C];
    return matmul;
}

clgemm_blas blas_of(const struct shape *shape)
{
    return (clgemm_blas){sizeof(clgemm_blas),  shape->routine,      shape->type,
                         CLGEMM_COL_MAJOR,     shape->side,         shape->uplo,
                         shape->trans_a,       shape->diag,         .m = shape->m,
                         .n = shape->n,        .k = shape->k,       .lda = shape->lds[A],
                         .ldb = shape->lds[B], .ldc = shape->lds[C]};
}
