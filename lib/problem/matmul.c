/* Defaults and checks for clgemm_matmul. Equal problems come out equal, so that they have one text.
 */
#include "problem/problem.h"

#include <inttypes.h>
#include <string.h>

enum { AXES = CLGEMM_MAX_BATCH_RANK, MOST_GROUPS = 4096, SMALLEST_BLOCK = 16 };

#define ON_EACH_AXIS(value)                                                                        \
    {                                                                                              \
        value, value, value, value                                                                 \
    }

static const clgemm_matmul defaults = {
    .type = CLGEMM_F32,
    .layout = CLGEMM_ROW_MAJOR,
    .trans_a = CLGEMM_NO_TRANS,
    .trans_b = CLGEMM_NO_TRANS,
    .lda = CLGEMM_PACKED,
    .ldb = CLGEMM_PACKED,
    .ldc = CLGEMM_PACKED,
    .inc_a = CLGEMM_PACKED,
    .inc_b = CLGEMM_PACKED,
    .inc_c = CLGEMM_PACKED,
    .batch = ON_EACH_AXIS(1),
    .stride_a = ON_EACH_AXIS(CLGEMM_PACKED),
    .stride_b = ON_EACH_AXIS(CLGEMM_PACKED),
    .stride_c = ON_EACH_AXIS(CLGEMM_PACKED),
    .ldc_in = CLGEMM_AS_OUTPUT,
    .stride_c_in = ON_EACH_AXIS(CLGEMM_AS_OUTPUT),
};

const struct sized_struct clg_sized_matmul = {"clgemm_matmul", END_OF_FIELD(clgemm_matmul, groups),
                                              sizeof defaults, &defaults};

void clgemm_matmul_init(clgemm_matmul *matmul, size_t struct_size)
{
    clg_write_sized(matmul, struct_size, &defaults, sizeof defaults);
}

struct stored_matrix clg_matmul_matrix(const clgemm_matmul *matmul, clgemm_buffer buffer)
{
    int64_t rows = matmul->m, columns = matmul->n, ld = matmul->ldc, inc = matmul->inc_c;
    const int64_t *stride = buffer == CLGEMM_BUFFER_C ? matmul->stride_c_in : matmul->stride_c;
    bool flipped = matmul->layout == CLGEMM_COL_MAJOR;
    if (buffer == CLGEMM_BUFFER_A) {
        columns = matmul->k, ld = matmul->lda, inc = matmul->inc_a, stride = matmul->stride_a;
        flipped ^= matmul->trans_a != CLGEMM_NO_TRANS;
    } else if (buffer == CLGEMM_BUFFER_B) {
        rows = matmul->k, ld = matmul->ldb, inc = matmul->inc_b, stride = matmul->stride_b;
        flipped ^= matmul->trans_b != CLGEMM_NO_TRANS;
    } else if (buffer == CLGEMM_BUFFER_C && matmul->ldc_in != CLGEMM_AS_OUTPUT) {
        ld = matmul->ldc_in, inc = 1;
    }
    struct stored_matrix matrix = {.lines = flipped ? columns : rows,
                                   .length = flipped ? rows : columns,
                                   .ld = ld,
                                   .inc = inc == CLGEMM_PACKED ? 1 : inc};
    memcpy(matrix.batch, matmul->batch, sizeof matrix.batch);
    memcpy(matrix.stride, stride, sizeof matrix.stride);
    if (matmul->groups && buffer == CLGEMM_BUFFER_B)
        matrix.batch[0] = matmul->groups;
    return matrix;
}

int64_t clg_packed_stride(const struct stored_matrix *matrix, int axis)
{
    int64_t stride = max64(saturating_mul(matrix->lines, matrix->ld),
                           matrix->lines ? span(matrix->length, matrix->inc, 1) : 0);
    for (int later = axis + 1; later < AXES; later++)
        if (matrix->batch[later] > 1)
            stride = max64(stride, saturating_mul(matrix->batch[later], matrix->stride[later]));
    return stride;
}

static clgemm_status refuse_negative(const char *name, const char *suffix, int64_t value)
{
    if (value >= CLGEMM_PACKED)
        return CLGEMM_SUCCESS;
    return clg_fail(CLGEMM_INVALID, "%s%s is %" PRId64 "; it must not be negative", name, suffix,
                    value);
}

/* A stride that nothing is ever multiplied by becomes its default, and so does an inc of 1. */
static clgemm_status resolve_lines(clgemm_matmul *matmul, clgemm_buffer buffer, const char *letter,
                                   int64_t *ld, int64_t *inc)
{
    CLG_TRY(refuse_negative("inc_", letter, *inc));
    struct stored_matrix matrix = clg_matmul_matrix(matmul, buffer);
    int64_t unit = buffer == CLGEMM_BUFFER_B ? clg_types[matmul->b_type].elements : 1;
    int64_t step = matrix.length > 1 && matrix.lines ? matrix.inc : 1;
    int64_t packed = saturating_mul(round_up(matrix.length, unit), step);
    if (*ld == CLGEMM_PACKED)
        *ld = packed;
    if (*inc == CLGEMM_PACKED && *ld < matrix.length)
        return clg_fail(CLGEMM_INVALID,
                        "ld%s is %" PRId64 "; it must be at least %" PRId64
                        ", the length of a stored %s of %c",
                        letter, *ld, matrix.length,
                        matmul->layout == CLGEMM_ROW_MAJOR ? "row" : "column", *letter - 'a' + 'A');
    CLG_TRY(refuse_negative("ld", letter, *ld));
    if (matrix.lines <= 1 || !matrix.length)
        *ld = packed;
    *inc = step == 1 && *ld >= matrix.length ? CLGEMM_PACKED : step;
    return CLGEMM_SUCCESS;
}

static clgemm_status resolve_matrix(clgemm_matmul *matmul, clgemm_buffer buffer, const char *letter,
                                    int64_t *ld, int64_t *inc, int64_t *strides)
{
    /* A packed batch follows the ld that was given, even where that has no other use. */
    struct stored_matrix given = clg_matmul_matrix(matmul, buffer);
    CLG_TRY(resolve_lines(matmul, buffer, letter, ld, inc));
    struct stored_matrix matrix = clg_matmul_matrix(matmul, buffer);
    given.ld = given.ld == CLGEMM_PACKED ? matrix.ld : given.ld;
    for (int axis = AXES - 1; axis >= 0; axis--) {
        CLG_TRY(refuse_negative("stride_", letter, strides[axis]));
        if (strides[axis] == CLGEMM_PACKED)
            given.stride[axis] = clg_packed_stride(&given, axis);
        bool used = matrix.batch[axis] > 1 && matrix.lines && matrix.length;
        strides[axis] = used ? given.stride[axis] : clg_packed_stride(&matrix, axis);
        matrix.stride[axis] = strides[axis];
    }
    return CLGEMM_SUCCESS;
}

static clgemm_status resolve_c(clgemm_matmul *matmul)
{
    struct stored_matrix out = clg_matmul_matrix(matmul, CLGEMM_BUFFER_OUT);
    CLG_TRY(refuse_negative("ldc_in", "", matmul->ldc_in));
    if (out.inc == 1 && (matmul->ldc_in == out.ld || out.lines <= 1))
        matmul->ldc_in = CLGEMM_AS_OUTPUT;
    for (int axis = 0; axis < AXES; axis++) {
        CLG_TRY(refuse_negative("stride_c_in", "", matmul->stride_c_in[axis]));
        if (matmul->stride_c_in[axis] == CLGEMM_AS_OUTPUT || out.batch[axis] <= 1)
            matmul->stride_c_in[axis] = matmul->stride_c[axis];
    }
    return CLGEMM_SUCCESS;
}

/* Moves the axes of size 1 to the end. */
static clgemm_status resolve_batch(clgemm_matmul *matmul)
{
    int64_t *arrays[] = {matmul->stride_a, matmul->stride_b, matmul->stride_c, matmul->stride_c_in,
                         matmul->batch};
    int64_t count = 1;
    for (int axis = 0, kept = 0; axis < AXES; axis++) {
        CLG_TRY(check_extent("batch", matmul->batch[axis], 0));
        count = saturating_mul(count, max64(matmul->batch[axis], 1));
        if (matmul->batch[axis] == 1)
            continue;
        for (size_t i = 0; i < COUNT_OF(arrays); i++) {
            int64_t unused = arrays[i][kept];
            arrays[i][kept] = arrays[i][axis];
            arrays[i][axis] = unused;
        }
        kept++;
    }
    return check_extent("the size of the whole batch", count, 0);
}

/* Taken from the smallest stride up, each axis must step over all that the earlier ones cover. */
static clgemm_status check_outputs_apart(const clgemm_matmul *matmul)
{
    struct stored_matrix out = clg_matmul_matrix(matmul, CLGEMM_BUFFER_OUT);
    struct {
        const char *name;
        int64_t size, stride;
    } axes[AXES + 2] = {{"inc_c", out.length, out.inc}, {"ldc", out.lines, out.ld}};
    for (int axis = 0; axis < AXES; axis++) {
        axes[2 + axis].name = "stride_c";
        axes[2 + axis].size = out.batch[axis];
        axes[2 + axis].stride = out.stride[axis];
    }
    for (int i = 0; i < AXES + 2; i++)
        if (!axes[i].size)
            return CLGEMM_SUCCESS;
    for (int64_t covered = 1;;) {
        int next = -1;
        for (int i = 0; i < AXES + 2; i++)
            if (axes[i].size > 1 && (next < 0 || axes[i].stride < axes[next].stride))
                next = i;
        if (next < 0)
            return CLGEMM_SUCCESS;
        if (axes[next].stride < covered)
            return clg_fail(CLGEMM_INVALID,
                            "%s is %" PRId64 ", so the outputs overlap; use at least %" PRId64,
                            axes[next].name, axes[next].stride, covered);
        covered = span(axes[next].size, axes[next].stride, covered);
        axes[next].size = 1;
    }
}

static clgemm_status check_weights(clgemm_matmul *matmul)
{
    const char *type = clg_type_name(matmul->b_type);
    int64_t unit = clg_types[matmul->b_type].elements;
    bool blocks = matmul->scale_b == CLGEMM_PER_BLOCK || matmul->zero_b == CLGEMM_PER_BLOCK;
    if (!blocks)
        matmul->block = 0;
    else if (matmul->block <= 0 || matmul->block % SMALLEST_BLOCK ||
             matmul->block > CLGEMM_MAX_EXTENT)
        return clg_fail(CLGEMM_INVALID, "block is %" PRId64 "; it must be a multiple of %d",
                        matmul->block, SMALLEST_BLOCK);
    if ((unit > 1 || blocks) && matmul->layout == CLGEMM_COL_MAJOR)
        return clg_fail(CLGEMM_UNSUPPORTED, "%s with layout=col is not supported",
                        blocks ? "a scale or zero point per block" : "a packed b_type");
    if (unit == 1)
        return CLGEMM_SUCCESS;
    if (matmul->trans_b == CLGEMM_NO_TRANS || matmul->inc_b != CLGEMM_PACKED)
        return clg_fail(CLGEMM_UNSUPPORTED, "b_type=%s needs trans_b=1 and no inc_b", type);
    bool whole = matmul->ldb % unit == 0 && !(has_own_scales(matmul->b_type) && matmul->k % unit);
    for (int axis = 0; axis < AXES; axis++)
        whole &= matmul->stride_b[axis] % unit == 0;
    if (!whole)
        return clg_fail(CLGEMM_INVALID,
                        "b_type=%s needs %sldb and stride_b in multiples of %" PRId64, type,
                        has_own_scales(matmul->b_type) ? "k, " : "", unit);
    return CLGEMM_SUCCESS;
}

static clgemm_status check_groups(const clgemm_matmul *matmul)
{
    CLG_TRY(clg_check_range("groups", matmul->groups, 0, MOST_GROUPS));
    if (matmul->groups && (matmul->batch[0] != 1 || matmul->layout == CLGEMM_COL_MAJOR))
        return clg_fail(CLGEMM_UNSUPPORTED, "groups with %s is not supported",
                        matmul->batch[0] != 1 ? "a batch" : "layout=col");
    return CLGEMM_SUCCESS;
}

static clgemm_status resolve_transpose(clgemm_transpose *transpose, const char *name,
                                       clgemm_type type)
{
    CLG_TRY(clg_check_range(name, *transpose, CLGEMM_NO_TRANS, CLGEMM_CONJ_TRANS));
    if (*transpose == CLGEMM_CONJ_TRANS && !is_complex(type))
        *transpose = CLGEMM_TRANS;
    return CLGEMM_SUCCESS;
}

clgemm_status clg_problem_from_matmul(struct problem *problem, const clgemm_matmul *matmul)
{
    problem->operation = OPERATION_MATMUL;
    clgemm_matmul *own = &problem->matmul;
    CLG_TRY(clg_read_sized(own, matmul, &clg_sized_matmul));
    CLG_TRY(clg_check_formula(&problem->formula));
    /* Kernels see a complex number as two real ones. */
    int64_t most = CLGEMM_MAX_EXTENT / (is_complex(own->type) ? 2 : 1);
    CLG_TRY(clg_check_range("m", own->m, 0, most));
    CLG_TRY(clg_check_range("n", own->n, 0, most));
    CLG_TRY(clg_check_range("k", own->k, 0, most));
    CLG_TRY(resolve_batch(own));
    CLG_TRY(clg_check_range("layout", own->layout, CLGEMM_ROW_MAJOR, CLGEMM_COL_MAJOR));
    CLG_TRY(resolve_transpose(&own->trans_a, "trans_a", own->type));
    CLG_TRY(resolve_transpose(&own->trans_b, "trans_b", own->type));
    CLG_TRY(check_groups(own));
    CLG_TRY(clg_check_range("constant_b", own->constant_b, 0, 1));
    CLG_TRY(resolve_matrix(own, CLGEMM_BUFFER_A, "a", &own->lda, &own->inc_a, own->stride_a));
    CLG_TRY(resolve_matrix(own, CLGEMM_BUFFER_B, "b", &own->ldb, &own->inc_b, own->stride_b));
    CLG_TRY(resolve_matrix(own, CLGEMM_BUFFER_OUT, "c", &own->ldc, &own->inc_c, own->stride_c));
    CLG_TRY(resolve_c(own));
    CLG_TRY(check_weights(own));
    CLG_TRY(clg_check_bytes(problem));
    return check_outputs_apart(own);
}
