/* Defaults and checks for clgemm_blas. Equal problems come out equal, so that they have one text.
 */
#include "problem/blas.h"

#include "problem/kinds.h"

#include <inttypes.h>
#include <string.h>

static const clgemm_blas defaults = {
    .type = CLGEMM_F32,
    .layout = CLGEMM_ROW_MAJOR,
    .side = CLGEMM_LEFT,
    .uplo = CLGEMM_LOWER,
    .trans = CLGEMM_NO_TRANS,
    .diag = CLGEMM_NON_UNIT,
    .lda = CLGEMM_PACKED,
    .ldb = CLGEMM_PACKED,
    .ldc = CLGEMM_PACKED,
    .incx = 1,
    .incy = 1,
};

const struct sized_struct clg_sized_blas = {"clgemm_blas", END_OF_FIELD(clgemm_blas, incy),
                                            sizeof defaults, &defaults};

void clgemm_blas_init(clgemm_blas *blas, size_t struct_size)
{
    clg_write_sized(blas, struct_size, &defaults, sizeof defaults);
}

/* As in BLAS, an empty A leaves y as it is. */
static struct stored_matrix vector_of(const clgemm_blas *blas, bool is_x)
{
    int64_t count = is_x == (blas->trans == CLGEMM_NO_TRANS) ? blas->n : blas->m;
    return (struct stored_matrix){
        blas->m && blas->n ? count : 0, 1, is_x ? blas->incx : blas->incy, 1, {1, 1, 1, 1}, {0}};
}

struct stored_matrix clg_blas_matrix(const struct problem *problem, clgemm_buffer buffer)
{
    const clgemm_blas *blas = &problem->blas;
    bool is_a = buffer == CLGEMM_BUFFER_A, is_b = buffer == CLGEMM_BUFFER_B;
    bool flipped = blas->layout == CLGEMM_COL_MAJOR;
    int64_t rows = is_rank_update(blas) ? blas->n : blas->m, columns = blas->n;
    if (blas->routine == CLGEMM_GEMV && !is_a)
        return vector_of(blas, is_b);
    if (has_side(blas) && is_a)
        rows = columns = order_of(blas);
    if (is_rank_update(blas) && (is_a || is_b)) {
        columns = blas->k;
        flipped ^= blas->trans != CLGEMM_NO_TRANS;
    }
    if (is_rank_update(blas) && is_b && !is_rank_2k_update(blas))
        rows = columns = 0;
    int64_t ld = is_a ? blas->lda : is_b || blas->routine >= CLGEMM_TRMM ? blas->ldb : blas->ldc;
    return (struct stored_matrix){
        flipped ? columns : rows, flipped ? rows : columns, ld, 1, {1, 1, 1, 1}, {0}};
}

void clg_imply_blas(struct problem *implied, const struct problem *problem)
{
    implied->blas.lda = clg_blas_matrix(problem, CLGEMM_BUFFER_A).length;
    implied->blas.ldb = clg_blas_matrix(problem, CLGEMM_BUFFER_B).length;
    implied->blas.ldc = clg_blas_matrix(problem, CLGEMM_BUFFER_OUT).length;
}

/* An ld that nothing is ever multiplied by becomes its default. */
static clgemm_status resolve_ld(struct problem *problem, clgemm_buffer buffer, char letter,
                                int64_t *ld)
{
    const struct stored_matrix matrix = clg_blas_matrix(problem, buffer);
    if (*ld != CLGEMM_PACKED && *ld < matrix.length)
        return clg_fail(
            CLGEMM_INVALID,
            "ld%c is %" PRId64 "; it must be at least %" PRId64 ", the length of a stored %s of %c",
            letter, *ld, matrix.length, problem->blas.layout == CLGEMM_ROW_MAJOR ? "row" : "column",
            letter - 'a' + 'A');
    if (*ld == CLGEMM_PACKED || matrix.lines <= 1 || !matrix.length)
        *ld = matrix.length;
    return CLGEMM_SUCCESS;
}

static clgemm_status check_type(struct problem *problem)
{
    const char *name = clg_kind_of(problem)->name;
    clgemm_type type = problem->formula.type;
    clgemm_transpose *trans = &problem->blas.trans;
    CLG_TRY(clg_check_formula(&problem->formula));
    if (real_type(type) > CLGEMM_F64)
        return clg_fail(CLGEMM_UNSUPPORTED, "%s has the types f32, f64, c32 and c64, not %s", name,
                        clg_type_name(type));
    if (is_hermitian(&problem->blas) && !is_complex(type))
        return clg_fail(CLGEMM_INVALID, "%s needs type=c32 or type=c64; for %s, use sy%s", name,
                        clg_type_name(type), name + 2);
    CLG_TRY(clg_check_range("trans", *trans, CLGEMM_NO_TRANS, CLGEMM_CONJ_TRANS));
    if (*trans == CLGEMM_CONJ_TRANS && !is_complex(type))
        *trans = CLGEMM_TRANS;
    bool conjugates = is_hermitian(&problem->blas);
    if (is_rank_update(&problem->blas) && *trans == (conjugates ? CLGEMM_TRANS : CLGEMM_CONJ_TRANS))
        return clg_fail(CLGEMM_INVALID, "%s of %s takes trans=0 or trans=%s", name,
                        clg_type_name(type), conjugates ? "conj" : "1");
    return CLGEMM_SUCCESS;
}

clgemm_status clg_check_blas(struct problem *problem, const struct problem *given)
{
    /* Only the fields that the routine has keys for count. */
    const struct problem_kind *kind = clg_kind_of(given);
    clg_problem_init(problem, kind, given->formula.type);
    for (const struct key *key = kind->keys; key->name; key++)
        memcpy((char *)problem + key->offset, (const char *)given + key->offset,
               key->words || key->traits & TYPE ? sizeof(int) : sizeof(int64_t));
    clgemm_blas *blas = &problem->blas;
    CLG_TRY(check_type(problem));
    CLG_TRY(clg_check_range("layout", blas->layout, CLGEMM_ROW_MAJOR, CLGEMM_COL_MAJOR));
    CLG_TRY(clg_check_range("side", blas->side, CLGEMM_LEFT, CLGEMM_RIGHT));
    CLG_TRY(clg_check_range("uplo", blas->uplo, CLGEMM_UPPER, CLGEMM_LOWER));
    CLG_TRY(clg_check_range("diag", blas->diag, CLGEMM_NON_UNIT, CLGEMM_UNIT));
    int64_t most = CLGEMM_MAX_EXTENT / (is_complex(problem->formula.type) ? 2 : 1);
    CLG_TRY(clg_check_range("m", blas->m, 0, most));
    CLG_TRY(clg_check_range("n", blas->n, 0, most));
    CLG_TRY(clg_check_range("k", blas->k, 0, most));
    CLG_TRY(check_extent("incx", blas->incx, 1));
    CLG_TRY(check_extent("incy", blas->incy, 1));
    CLG_TRY(resolve_ld(problem, CLGEMM_BUFFER_A, 'a', &blas->lda));
    CLG_TRY(resolve_ld(problem, CLGEMM_BUFFER_B, 'b', &blas->ldb));
    CLG_TRY(resolve_ld(problem, CLGEMM_BUFFER_OUT, 'c', &blas->ldc));
    return clg_check_bytes(problem);
}

clgemm_status clg_problem_from_blas(struct problem *problem, const clgemm_blas *blas)
{
    struct problem given;
    CLG_TRY(clg_read_sized(&given.blas, blas, &clg_sized_blas));
    CLG_TRY(clg_check_range("routine", given.blas.routine, CLGEMM_GEMV, CLGEMM_TRSM));
    given.operation = OPERATION_BLAS;
    given.formula.type = given.blas.type;
    given.formula.unaligned = given.blas.unaligned;
    return clg_check_blas(problem, &given);
}
