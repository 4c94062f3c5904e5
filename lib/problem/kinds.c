#include "problem/kinds.h"

#include "problem/attention.h"
#include "problem/blas.h"

#include <string.h>

/* ---- Matmul ---------------------------------------------------------------------------------- */

static clgemm_status check_matmul(struct problem *problem, const struct problem *given)
{
    return clg_problem_from_matmul(problem, &given->matmul);
}

static void imply_strides(struct problem *defaults, const struct problem *problem)
{
    clgemm_matmul *implied = &defaults->matmul;
    const clgemm_matmul *matmul = &problem->matmul;
    static const clgemm_buffer buffers[] = {CLGEMM_BUFFER_A, CLGEMM_BUFFER_B, CLGEMM_BUFFER_OUT};
    int64_t *lds[] = {&implied->lda, &implied->ldb, &implied->ldc};
    int64_t *strides[] = {implied->stride_a, implied->stride_b, implied->stride_c};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        struct stored_matrix matrix = clg_matmul_matrix(matmul, buffers[i]);
        int64_t unit = buffers[i] == CLGEMM_BUFFER_B ? clg_types[matmul->b_type].elements : 1;
        *lds[i] = saturating_mul(round_up(matrix.length, unit), matrix.inc);
        for (int axis = 0; axis < CLGEMM_MAX_BATCH_RANK; axis++)
            strides[i][axis] = clg_packed_stride(&matrix, axis);
    }
    memcpy(implied->stride_c_in, matmul->stride_c, sizeof matmul->stride_c);
}

static struct stored_matrix matmul_matrix(const struct problem *problem, clgemm_buffer buffer)
{
    return clg_matmul_matrix(&problem->matmul, buffer);
}

static void lower_matmul(struct contraction *contraction, const struct problem *problem)
{
    clg_lower_matmul(contraction, &problem->matmul);
}

/* ---- Convolution ----------------------------------------------------------------------------- */

static clgemm_status check_conv(struct problem *problem, const struct problem *given)
{
    return clg_problem_from_conv(problem, &given->conv);
}

static void imply_pitches(struct problem *implied, const struct problem *problem)
{
    memcpy(implied->conv.padding_after, problem->conv.padding, sizeof implied->conv.padding);
    implied->conv.in_pitch = problem->conv.in_channels;
    implied->conv.out_pitch = problem->conv.out_channels;
}

static struct stored_matrix conv_matrix(const struct problem *problem, clgemm_buffer buffer)
{
    return clg_conv_matrix(&problem->conv, buffer);
}

static void lower_conv(struct contraction *contraction, const struct problem *problem)
{
    clg_lower_conv(contraction, &problem->conv);
}

/* ---- Transposition --------------------------------------------------------------------------- */

/* Both tensors are dense, so each counts as one line. */
static struct stored_matrix transposed_matrix(const struct problem *problem, clgemm_buffer buffer)
{
    const struct transposition *job = &problem->transposition;
    int64_t elements = saturating_mul(job->count * job->rows, job->columns);
    return (struct stored_matrix){
        buffer != CLGEMM_BUFFER_B, elements, elements, 1, {1, 1, 1, 1}, {0}};
}

/* It is no product, but it has the sizes of an output, and it reads its input. */
static void lower_transposition(struct contraction *contraction, const struct problem *problem)
{
    contraction->batch = problem->transposition.count;
    contraction->m = problem->transposition.columns;
    contraction->n = problem->transposition.rows;
    contraction->k = 1;
}

/* ---- The table ------------------------------------------------------------------------------- */

#define PLACE(member, first_size)                                                                  \
    offsetof(struct problem, member), offsetof(struct problem, first_size),                        \
        END_OF_FIELD(struct problem, member)
#define ROUTINE(which, name, keys)                                                                 \
    [OPERATION_BLAS + (which)] = {name,                                                            \
                                  keys,                                                            \
                                  NULL,                                                            \
                                  &clg_sized_blas,                                                 \
                                  PLACE(blas, blas.routine),                                       \
                                  clg_check_blas,                                                  \
                                  clg_imply_blas,                                                  \
                                  clg_blas_matrix,                                                 \
                                  clg_lower_blas}

const struct problem_kind clg_kinds[] = {
    [OPERATION_MATMUL] = {"matmul", clg_matmul_keys, "batch", &clg_sized_matmul,
                          PLACE(matmul, matmul.m), check_matmul, imply_strides, matmul_matrix,
                          lower_matmul},
    [OPERATION_CONV] = {"conv", clg_conv_keys, "input", &clg_sized_conv, PLACE(conv, conv.pass),
                        check_conv, imply_pitches, conv_matrix, lower_conv},
    [OPERATION_ATTENTION] = {"attention", clg_attention_keys, "tensor", &clg_sized_attention,
                             PLACE(attention, attention.mask_type), clg_check_attention,
                             clg_imply_attention, clg_attention_matrix, clg_lower_attention},
    [OPERATION_TRANSPOSE] = {"transpose", clg_transposition_keys, NULL, NULL,
                             PLACE(transposition, transposition.count), NULL, NULL,
                             transposed_matrix, lower_transposition},
    ROUTINE(CLGEMM_GEMV, "gemv", clg_gemv_keys),
    ROUTINE(CLGEMM_SYMM, "symm", clg_symm_keys),
    ROUTINE(CLGEMM_HEMM, "hemm", clg_symm_keys),
    ROUTINE(CLGEMM_SYRK, "syrk", clg_syrk_keys),
    ROUTINE(CLGEMM_HERK, "herk", clg_syrk_keys),
    ROUTINE(CLGEMM_SYR2K, "syr2k", clg_syr2k_keys),
    ROUTINE(CLGEMM_HER2K, "her2k", clg_syr2k_keys),
    ROUTINE(CLGEMM_TRMM, "trmm", clg_trmm_keys),
    ROUTINE(CLGEMM_TRSM, "trsm", clg_trmm_keys),
    {0},
};

void clg_problem_init(struct problem *problem, const struct problem_kind *kind, clgemm_type type)
{
    const int row = (int)(kind - clg_kinds);
    memset(problem, 0, sizeof *problem);
    problem->operation = row < OPERATION_BLAS ? row : OPERATION_BLAS;
    if (kind->descriptor)
        clg_write_sized((char *)problem + kind->descriptor_at, kind->descriptor->size,
                        kind->descriptor->defaults, kind->descriptor->size);
    if (problem->operation == OPERATION_BLAS)
        problem->blas.routine = row - OPERATION_BLAS;
    problem->formula.type = type;
}

struct stored_matrix clg_stored_matrix(const struct problem *problem, clgemm_buffer buffer)
{
    return clg_kind_of(problem)->matrix(problem, buffer);
}

bool clg_problem_equal(const struct problem *first, const struct problem *second)
{
    const struct problem_kind *kind = clg_kind_of(first);
    const struct formula *a = &first->formula, *b = &second->formula;
    bool equal = first->operation == second->operation &&
                 !memcmp((const char *)first + kind->sizes_at,
                         (const char *)second + kind->sizes_at, kind->sizes_end - kind->sizes_at) &&
                 !memcmp(a, b, offsetof(struct formula, expressions));
    for (int i = 0; equal && i < EXPRESSIONS; i++)
        equal = strcmp(a->expressions[i], b->expressions[i]) == 0;
    return equal;
}
