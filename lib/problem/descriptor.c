/* Defaults and checks for the caller's descriptors. */
#include "problem/problem.h"
#include "support/numbers.h"

#include <inttypes.h>
#include <string.h>

/* Far past any device, and small enough that sums of a few sizes cannot overflow. */
#define MAX_BYTES (INT64_C(1) << 56)

void clg_init_sized(void *theirs, size_t their_size, const void *defaults, size_t defaults_size)
{
    if (!theirs || their_size < sizeof their_size)
        return;
    memset(theirs, 0, their_size);
    memcpy(theirs, defaults, their_size < defaults_size ? their_size : defaults_size);
    memcpy(theirs, &their_size, sizeof their_size);
}

clgemm_status clg_check_sized(const void *theirs, size_t ours_size, const char *name)
{
    enum { LARGEST_STRUCT = 4096 };
    if (!theirs)
        return clg_fail(CLGEMM_INVALID, "the %s is NULL", name);
    size_t their_size = *(const size_t *)theirs;
    if (their_size < ours_size || their_size > LARGEST_STRUCT)
        return clg_fail(CLGEMM_INVALID, "%s.struct_size is %zu; fill the struct with %s_init first",
                        name, their_size, name);
    return CLGEMM_SUCCESS;
}

clgemm_status clg_copy_sized(void *ours, size_t ours_size, const void *theirs, const char *name)
{
    CLG_TRY(clg_check_sized(theirs, ours_size, name));
    size_t their_size = *(const size_t *)theirs;
    for (size_t i = ours_size; i < their_size; i++)
        if (((const char *)theirs)[i])
            return clg_fail(CLGEMM_UNSUPPORTED, "the %s sets a field that needs a newer libclgemm",
                            name);
    memcpy(ours, theirs, ours_size);
    memcpy(ours, &ours_size, sizeof ours_size);
    return CLGEMM_SUCCESS;
}

void clgemm_matmul_init(clgemm_matmul *matmul, size_t struct_size)
{
    static const clgemm_matmul defaults = {
        .batch = 1,
        .lda = CLGEMM_PACKED,
        .ldb = CLGEMM_PACKED,
        .ldc = CLGEMM_PACKED,
        .stride_a = CLGEMM_PACKED,
        .stride_b = CLGEMM_PACKED,
        .stride_c = CLGEMM_PACKED,
        .layout = CLGEMM_ROW_MAJOR,
        .trans_a = CLGEMM_NO_TRANS,
        .trans_b = CLGEMM_NO_TRANS,
        .type = CLGEMM_F32,
    };
    clg_init_sized(matmul, struct_size, &defaults, sizeof defaults);
}

void clgemm_conv_init(clgemm_conv *conv, size_t struct_size)
{
    static const clgemm_conv defaults = {
        .rank = 2,
        .batch = 1,
        .groups = 1,
        .stride = {1, 1, 1},
        .dilation = {1, 1, 1},
        .padding_after = {CLGEMM_SAME_PADDING, CLGEMM_SAME_PADDING, CLGEMM_SAME_PADDING},
        .type = CLGEMM_F32,
    };
    clg_init_sized(conv, struct_size, &defaults, sizeof defaults);
}

struct stored_matrix clg_matmul_matrix(const clgemm_matmul *matmul, clgemm_buffer buffer)
{
    struct stored_matrix matrix = {matmul->m, matmul->n, matmul->ldc, matmul->stride_c};
    bool flipped = matmul->layout == CLGEMM_COL_MAJOR;
    if (buffer == CLGEMM_BUFFER_A) {
        matrix = (struct stored_matrix){matmul->m, matmul->k, matmul->lda, matmul->stride_a};
        flipped ^= matmul->trans_a != CLGEMM_NO_TRANS;
    } else if (buffer == CLGEMM_BUFFER_B) {
        matrix = (struct stored_matrix){matmul->k, matmul->n, matmul->ldb, matmul->stride_b};
        flipped ^= matmul->trans_b != CLGEMM_NO_TRANS;
    }
    if (flipped)
        return (struct stored_matrix){matrix.length, matrix.lines, matrix.ld, matrix.stride};
    return matrix;
}

static int64_t span(int64_t count, int64_t stride, int64_t each)
{
    return count && each ? saturating_add(saturating_mul(count - 1, stride), each) : 0;
}

static int64_t matmul_elements(const clgemm_matmul *matmul, clgemm_buffer buffer)
{
    if (buffer == CLGEMM_BUFFER_BIAS)
        return !matmul->bias ? 0 : matmul->bias == CLGEMM_BIAS_PER_ROW ? matmul->m : matmul->n;
    struct stored_matrix matrix = clg_matmul_matrix(matmul, buffer);
    return span(matmul->batch, matrix.stride, span(matrix.lines, matrix.ld, matrix.length));
}

int64_t clg_conv_output(const clgemm_conv *conv, int axis)
{
    int64_t padded = conv->input[axis] + conv->padding[axis] + conv->padding_after[axis];
    return (padded - conv->dilation[axis] * (conv->filter[axis] - 1) - 1) / conv->stride[axis] + 1;
}

static int64_t conv_elements(const clgemm_conv *conv, clgemm_buffer buffer)
{
    if (buffer == CLGEMM_BUFFER_BIAS)
        return conv->bias ? conv->out_channels : 0;
    int64_t a = conv->batch * conv->in_channels, out = conv->batch * conv->out_channels;
    int64_t b = conv->out_channels * (conv->in_channels / conv->groups);
    for (int axis = 0; axis < conv->rank; axis++) {
        a = saturating_mul(a, conv->input[axis]);
        b = saturating_mul(b, conv->filter[axis]);
        out = saturating_mul(out, clg_conv_output(conv, axis));
    }
    return buffer == CLGEMM_BUFFER_A ? a : buffer == CLGEMM_BUFFER_B ? b : out;
}

int64_t clg_problem_bytes(const struct problem *problem, clgemm_buffer buffer)
{
    const clgemm_matmul *matmul = &problem->matmul;
    const clgemm_conv *conv = &problem->conv;
    bool input = buffer == CLGEMM_BUFFER_A || buffer == CLGEMM_BUFFER_B;
    if (problem->operation == OPERATION_MATMUL)
        return saturating_mul(matmul_elements(matmul, buffer),
                              type_bytes(input ? matmul->type : matmul->out_type));
    return saturating_mul(conv_elements(conv, buffer),
                          type_bytes(input ? conv->type : conv->out_type));
}

static clgemm_status check_range(const char *name, int64_t value, int64_t least, int64_t most)
{
    if (value >= least && value <= most)
        return CLGEMM_SUCCESS;
    return clg_fail(CLGEMM_INVALID, "%s is %" PRId64 "; it must be from %" PRId64 " to %" PRId64,
                    name, value, least, most);
}

static clgemm_status check_extent(const char *name, int64_t value, int64_t least)
{
    return check_range(name, value, least, CLGEMM_MAX_EXTENT);
}

static clgemm_status check_types(clgemm_type type, clgemm_type *out_type, clgemm_math math)
{
    CLG_TRY(check_range("type", type, CLGEMM_F32, CLGEMM_BF16));
    CLG_TRY(check_range("out_type", *out_type, CLGEMM_SAME_TYPE, CLGEMM_BF16));
    CLG_TRY(check_range("math", math, CLGEMM_MATH_PLAIN, CLGEMM_MATH_SPLIT));
    if (*out_type == CLGEMM_SAME_TYPE)
        *out_type = type;
    if (accumulator_type(type) != accumulator_type(*out_type))
        return clg_fail(CLGEMM_UNSUPPORTED,
                        "type=%s with out_type=%s is not supported; f64 goes only with f64",
                        clg_type_name(type), clg_type_name(*out_type));
    if (math != CLGEMM_MATH_PLAIN && type != CLGEMM_F32)
        return clg_fail(CLGEMM_INVALID, "math applies to f32 inputs, not to %s; leave it out",
                        clg_type_name(type));
    return CLGEMM_SUCCESS;
}

static clgemm_status check_bytes(const struct problem *problem)
{
    static const char *const names[] = {"A", "B", "the output"};
    for (clgemm_buffer buffer = CLGEMM_BUFFER_A; buffer <= CLGEMM_BUFFER_C; buffer++)
        if (clg_problem_bytes(problem, buffer) > MAX_BYTES)
            return clg_fail(CLGEMM_INVALID,
                            "the size of %s overflows the limit of 2^56 bytes; check its sizes, "
                            "leading dimension and stride",
                            names[buffer]);
    return CLGEMM_SUCCESS;
}

static clgemm_status resolve_strides(clgemm_matmul *matmul, clgemm_buffer buffer, int64_t *ld,
                                     int64_t *stride)
{
    struct stored_matrix matrix = clg_matmul_matrix(matmul, buffer);
    char letter = "abc"[buffer];
    if (*ld == CLGEMM_PACKED)
        *ld = matrix.length;
    if (*ld < matrix.length)
        return clg_fail(CLGEMM_INVALID,
                        "ld%c is %" PRId64 "; it must be at least %" PRId64
                        ", the length of a stored %s of %c",
                        letter, *ld, matrix.length,
                        matmul->layout == CLGEMM_ROW_MAJOR ? "row" : "column", "ABC"[buffer]);
    if (*stride < CLGEMM_PACKED)
        return clg_fail(CLGEMM_INVALID, "stride_%c is %" PRId64 "; it must not be negative", letter,
                        *stride);
    if (*stride == CLGEMM_PACKED)
        *stride = saturating_mul(matrix.lines, *ld);
    /* A stride that nothing is ever multiplied by must not make two texts of one problem. */
    if (matrix.lines <= 1 || !matrix.length)
        *ld = matrix.length;
    if (matmul->batch <= 1 || !matrix.lines || !matrix.length)
        *stride = saturating_mul(matrix.lines, *ld);
    return CLGEMM_SUCCESS;
}

/* The outputs of a batch may follow one another, or lie side by side within wide lines. */
static clgemm_status check_outputs_apart(const clgemm_matmul *matmul)
{
    struct stored_matrix out = clg_matmul_matrix(matmul, CLGEMM_BUFFER_OUT);
    int64_t one = span(out.lines, out.ld, out.length);
    if (matmul->batch <= 1 || out.stride >= one ||
        (out.stride >= out.length && out.ld >= span(matmul->batch, out.stride, out.length)))
        return CLGEMM_SUCCESS;
    return clg_fail(CLGEMM_INVALID,
                    "stride_c is %" PRId64 ", so the outputs of the batch overlap; use at least "
                    "%" PRId64,
                    out.stride, one);
}

clgemm_status clg_problem_from_matmul(struct problem *problem, const clgemm_matmul *matmul)
{
    *problem = (struct problem){.operation = OPERATION_MATMUL};
    clgemm_matmul *own = &problem->matmul;
    CLG_TRY(clg_copy_sized(own, sizeof *own, matmul, "clgemm_matmul"));
    CLG_TRY(check_extent("m", own->m, 0));
    CLG_TRY(check_extent("n", own->n, 0));
    CLG_TRY(check_extent("k", own->k, 0));
    CLG_TRY(check_extent("batch", own->batch, 0));
    CLG_TRY(check_range("layout", own->layout, CLGEMM_ROW_MAJOR, CLGEMM_COL_MAJOR));
    CLG_TRY(check_range("trans_a", own->trans_a, CLGEMM_NO_TRANS, CLGEMM_CONJ_TRANS));
    CLG_TRY(check_range("trans_b", own->trans_b, CLGEMM_NO_TRANS, CLGEMM_CONJ_TRANS));
    CLG_TRY(check_range("bias", own->bias, CLGEMM_NO_BIAS, CLGEMM_BIAS_PER_ROW));
    CLG_TRY(check_range("unaligned", own->unaligned, 0, 1));
    CLG_TRY(check_types(own->type, &own->out_type, own->math));
    if (own->trans_a == CLGEMM_CONJ_TRANS)
        own->trans_a = CLGEMM_TRANS;
    if (own->trans_b == CLGEMM_CONJ_TRANS)
        own->trans_b = CLGEMM_TRANS;
    CLG_TRY(resolve_strides(own, CLGEMM_BUFFER_A, &own->lda, &own->stride_a));
    CLG_TRY(resolve_strides(own, CLGEMM_BUFFER_B, &own->ldb, &own->stride_b));
    CLG_TRY(resolve_strides(own, CLGEMM_BUFFER_C, &own->ldc, &own->stride_c));
    CLG_TRY(check_bytes(problem));
    return check_outputs_apart(own);
}

static clgemm_status resolve_axis(clgemm_conv *conv, int axis)
{
    if (conv->padding_after[axis] == CLGEMM_SAME_PADDING)
        conv->padding_after[axis] = conv->padding[axis];
    CLG_TRY(check_extent("input", conv->input[axis], 1));
    CLG_TRY(check_extent("filter", conv->filter[axis], 1));
    CLG_TRY(check_extent("stride", conv->stride[axis], 1));
    CLG_TRY(check_extent("dilation", conv->dilation[axis], 1));
    CLG_TRY(check_extent("padding", conv->padding[axis], 0));
    CLG_TRY(check_extent("padding_after", conv->padding_after[axis], 0));
    int64_t padded = conv->input[axis] + conv->padding[axis] + conv->padding_after[axis];
    int64_t reach = conv->dilation[axis] * (conv->filter[axis] - 1) + 1;
    CLG_TRY(check_extent("the padded input", padded, 1));
    if (reach > padded)
        return clg_fail(CLGEMM_INVALID,
                        "filter %" PRId64 " at dilation %" PRId64 " spans %" PRId64
                        ", more than the padded input of %" PRId64
                        "; use more padding or a smaller filter",
                        conv->filter[axis], conv->dilation[axis], reach, padded);
    return CLGEMM_SUCCESS;
}

clgemm_status clg_problem_from_conv(struct problem *problem, const clgemm_conv *conv)
{
    *problem = (struct problem){.operation = OPERATION_CONV};
    clgemm_conv *own = &problem->conv;
    CLG_TRY(clg_copy_sized(own, sizeof *own, conv, "clgemm_conv"));
    CLG_TRY(check_range("rank", own->rank, 1, CLGEMM_MAX_RANK));
    CLG_TRY(check_extent("batch", own->batch, 0));
    CLG_TRY(check_extent("in_channels", own->in_channels, 0));
    CLG_TRY(check_extent("out_channels", own->out_channels, 0));
    CLG_TRY(check_extent("groups", own->groups, 1));
    CLG_TRY(check_range("bias", own->bias, CLGEMM_NO_BIAS, CLGEMM_BIAS_PER_COLUMN));
    CLG_TRY(check_range("unaligned", own->unaligned, 0, 1));
    CLG_TRY(check_types(own->type, &own->out_type, own->math));
    if (own->in_channels % own->groups || own->out_channels % own->groups)
        return clg_fail(CLGEMM_INVALID,
                        "groups is %" PRId64 "; it must divide in_channels (%" PRId64
                        ") and out_channels (%" PRId64 ")",
                        own->groups, own->in_channels, own->out_channels);
    int64_t pixels = max64(own->batch, 1), terms = max64(own->in_channels / own->groups, 1);
    for (int axis = 0; axis < own->rank; axis++) {
        clgemm_status status = resolve_axis(own, axis);
        if (status)
            return clg_fail(status, "axis %d: %s", axis, clgemm_error_message());
        pixels = saturating_mul(pixels, clg_conv_output(own, axis));
        terms = saturating_mul(terms, own->filter[axis]);
    }
    CLG_TRY(check_extent("the number of output pixels", pixels, 0));
    CLG_TRY(check_extent("the size of one filter", terms, 0));
    return check_bytes(problem);
}
