/* The type and the size of each of a problem's buffers. */
#include "problem/attention.h"

#include <string.h>

/* Far past any device, and small enough that sums of a few sizes cannot overflow. */
#define MAX_BYTES (INT64_C(1) << 56)

const char *const clg_buffer_names[] = {
    "a",       "b",      "c",      "bias",   "out", "workspace", "scale_a",
    "scale_b", "zero_a", "zero_b", "counts", "t0",  "t1",        "t2",
};

const char *clg_buffer_name(const struct problem *problem, clgemm_buffer buffer)
{
    if (problem->operation == OPERATION_ATTENTION)
        return clg_attention_buffer_name(buffer);
    if (problem->operation == OPERATION_TRANSPOSE)
        return buffer == CLGEMM_BUFFER_OUT ? "to" : "from";
    return buffer == CLGEMM_BUFFER_OUT ? "out (c in BLAS)" : clg_buffer_names[buffer];
}

static clgemm_type zero_type(clgemm_type operand)
{
    return clg_types[operand].kind == SIGNED ? CLGEMM_I8 : CLGEMM_U8;
}

clgemm_type clg_buffer_type(const struct formula *formula, clgemm_buffer buffer)
{
    const clgemm_type types[CLG_BUFFERS] = {
        formula->type,
        formula->b_type,
        formula->c_type,
        formula->bias_type,
        formula->out_type,
        CLGEMM_U8,
        formula->scale_type,
        formula->scale_type,
        zero_type(formula->type),
        zero_type(formula->b_type),
        CLGEMM_I32,
        formula->extra_type[0],
        formula->extra_type[1],
        formula->extra_type[2],
    };
    return types[buffer];
}

clgemm_spread clg_buffer_spread(const struct formula *formula, clgemm_buffer buffer)
{
    const clgemm_spread spreads[CLG_BUFFERS] = {
        [CLGEMM_BUFFER_BIAS] = formula->bias,        [CLGEMM_BUFFER_SCALE_A] = formula->scale_a,
        [CLGEMM_BUFFER_SCALE_B] = formula->scale_b,  [CLGEMM_BUFFER_ZERO_A] = formula->zero_a,
        [CLGEMM_BUFFER_ZERO_B] = formula->zero_b,    [CLGEMM_BUFFER_EXTRA_0] = formula->extra[0],
        [CLGEMM_BUFFER_EXTRA_1] = formula->extra[1], [CLGEMM_BUFFER_EXTRA_2] = formula->extra[2],
    };
    return spreads[buffer];
}

bool clg_c_is_like_output(const struct problem *problem)
{
    struct stored_matrix c = clg_stored_matrix(problem, CLGEMM_BUFFER_C);
    struct stored_matrix out = clg_stored_matrix(problem, CLGEMM_BUFFER_OUT);
    return problem->operation != OPERATION_ATTENTION && /* whose C is V */
           problem->formula.c_type == problem->formula.out_type && !memcmp(&c, &out, sizeof c);
}

static int64_t matrix_elements(const struct problem *problem, clgemm_buffer buffer)
{
    struct stored_matrix matrix = clg_stored_matrix(problem, buffer);
    int64_t elements = span(matrix.lines, matrix.ld, span(matrix.length, matrix.inc, 1));
    for (int axis = 0; axis < CLGEMM_MAX_BATCH_RANK; axis++)
        elements = span(matrix.batch[axis], matrix.stride[axis], elements);
    return elements;
}

/* Scales and zero points come once for each stored matrix of their operand. The rest is shared by a
 * batch, but not by groups. */
static int64_t set_count(const clgemm_matmul *matmul, clgemm_buffer buffer, clgemm_spread spread)
{
    bool of_a = buffer == CLGEMM_BUFFER_SCALE_A || buffer == CLGEMM_BUFFER_ZERO_A;
    bool of_b = buffer == CLGEMM_BUFFER_SCALE_B || buffer == CLGEMM_BUFFER_ZERO_B;
    if (matmul->groups)
        return of_b || spread == CLGEMM_PER_COLUMN ? matmul->groups : 1;
    int64_t count = 1;
    for (int axis = 0; axis < CLGEMM_MAX_BATCH_RANK && spread != CLGEMM_PER_TENSOR; axis++)
        if ((of_a && matmul->stride_a[axis]) || (of_b && matmul->stride_b[axis]))
            count *= matmul->batch[axis];
    return count;
}

static int64_t elements_of(const struct problem *problem, clgemm_buffer buffer)
{
    const clgemm_matmul *matmul = &problem->matmul;
    bool is_matmul = problem->operation == OPERATION_MATMUL;
    clgemm_spread spread = clg_buffer_spread(&problem->formula, buffer);
    if (buffer <= CLGEMM_BUFFER_C || buffer == CLGEMM_BUFFER_OUT)
        return matrix_elements(problem, buffer);
    if (problem->operation == OPERATION_ATTENTION)
        return spread ? matrix_elements(problem, buffer)
               : buffer == CLGEMM_BUFFER_COUNTS
                   ? problem->attention.ragged * problem->attention.batch
                   : 0;
    if (!spread)
        return buffer == CLGEMM_BUFFER_COUNTS && is_matmul ? matmul->groups : 0;
    if (spread == CLGEMM_PER_ELEMENT)
        return matrix_elements(problem, CLGEMM_BUFFER_C);
    if (!is_matmul)
        return spread == CLGEMM_PER_TENSOR ? 1
                                           : clg_stored_matrix(problem, CLGEMM_BUFFER_OUT).length;
    int64_t each = spread == CLGEMM_PER_TENSOR   ? 1
                   : spread == CLGEMM_PER_ROW    ? matmul->m
                   : spread == CLGEMM_PER_COLUMN ? matmul->n
                                                 : matmul->n * ceil_div(matmul->k, matmul->block);
    return saturating_mul(each, set_count(matmul, buffer, spread));
}

int64_t clg_problem_bytes(const struct problem *problem, clgemm_buffer buffer)
{
    return bytes_of(clg_buffer_type(&problem->formula, buffer), elements_of(problem, buffer));
}

clgemm_status clg_check_bytes(const struct problem *problem)
{
    static const char *const names[] = {"A", "B", "C", [CLGEMM_BUFFER_OUT] = "the output"};
    static const clgemm_buffer largest[] = {CLGEMM_BUFFER_A, CLGEMM_BUFFER_B, CLGEMM_BUFFER_OUT,
                                            CLGEMM_BUFFER_C};
    for (size_t i = 0; i < COUNT_OF(largest); i++)
        if (clg_problem_bytes(problem, largest[i]) > MAX_BYTES)
            return clg_fail(CLGEMM_INVALID,
                            "the size of %s overflows the limit of 2^56 bytes; check its sizes, "
                            "leading dimension and stride",
                            names[largest[i]]);
    return CLGEMM_SUCCESS;
}
