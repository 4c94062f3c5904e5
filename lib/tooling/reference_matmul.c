#include "tooling/reference.h"

#include <math.h>

static bool is_row_major(const clgemm_matmul *matmul)
{
    return matmul->layout == CLGEMM_ROW_MAJOR;
}

struct output_shape matmul_shape(const clgemm_matmul *matmul)
{
    int64_t batch = matmul->batch[0] * matmul->batch[1] * matmul->batch[2] * matmul->batch[3];
    return is_row_major(matmul) ? (struct output_shape){batch * matmul->m, matmul->n}
                                : (struct output_shape){batch * matmul->n, matmul->m};
}

struct matrix {
    int64_t start, number; /* its number counts those that the operand stores */
};

static struct matrix matrix_at(const clgemm_matmul *matmul, const int64_t *strides, int64_t batch)
{
    struct matrix matrix = {0, 0};
    for (int64_t axis = CLGEMM_MAX_BATCH_RANK - 1, stored = 1; axis >= 0; axis--) {
        int64_t at = batch % matmul->batch[axis];
        batch /= matmul->batch[axis];
        matrix.start += at * strides[axis];
        matrix.number += strides[axis] ? at * stored : 0;
        stored *= strides[axis] ? matmul->batch[axis] : 1;
    }
    return matrix;
}

static int64_t inc_of(int64_t inc)
{
    return inc == CLGEMM_PACKED ? 1 : inc;
}

int64_t matmul_offset(const clgemm_matmul *matmul, clgemm_buffer buffer, int64_t index)
{
    int64_t length = is_row_major(matmul) ? matmul->n : matmul->m, size = matmul->m * matmul->n;
    bool is_c = buffer == CLGEMM_BUFFER_C, own_ld = is_c && matmul->ldc_in != CLGEMM_AS_OUTPUT;
    return matrix_at(matmul, is_c ? matmul->stride_c_in : matmul->stride_c, index / size).start +
           index % size / length * (own_ld ? matmul->ldc_in : matmul->ldc) +
           index % length * (own_ld ? 1 : inc_of(matmul->inc_c));
}

static int64_t place(const clgemm_matmul *matmul, clgemm_transpose transpose, int64_t ld,
                     int64_t inc, int64_t row, int64_t column)
{
    return is_row_major(matmul) == (transpose == CLGEMM_NO_TRANS) ? row * ld + column * inc_of(inc)
                                                                  : column * ld + row * inc_of(inc);
}

static void add_complex_term(struct running_sum *running, int64_t a_index, int64_t b_index)
{
    const struct reference *reference = running->reference;
    const clgemm_matmul *matmul = &reference->problem->matmul;
    long double a = value_at(reference, CLGEMM_BUFFER_A, 2 * a_index);
    long double b = value_at(reference, CLGEMM_BUFFER_B, 2 * b_index);
    long double ai = value_at(reference, CLGEMM_BUFFER_A, 2 * a_index + 1);
    long double bi = value_at(reference, CLGEMM_BUFFER_B, 2 * b_index + 1);
    ai = matmul->trans_a == CLGEMM_CONJ_TRANS ? -ai : ai;
    bi = matmul->trans_b == CLGEMM_CONJ_TRANS ? -bi : bi;
    running->sum += a * b - ai * bi;
    running->imaginary += a * bi + ai * b;
    running->product.magnitude += (double)((fabsl(a) + fabsl(ai)) * (fabsl(b) + fabsl(bi)));
    running->product.terms += 2;
}

/* The number of groups if the row is in none. */
static int64_t group_of(const struct reference *reference, int64_t row)
{
    int64_t group = 0;
    for (double end = 0; group < reference->problem->matmul.groups; group++)
        if ((end += fmax(0, value_at(reference, CLGEMM_BUFFER_COUNTS, group))) > (double)row)
            break;
    return group;
}

void sum_matmul(struct running_sum *running, int64_t index)
{
    const clgemm_matmul *matmul = &running->reference->problem->matmul;
    struct product *product = &running->product;
    int64_t batch = index / (matmul->m * matmul->n), rest = index % (matmul->m * matmul->n);
    int64_t row = is_row_major(matmul) ? rest / matmul->n : rest % matmul->m;
    int64_t column = is_row_major(matmul) ? rest % matmul->n : rest / matmul->m;
    struct matrix a = matrix_at(matmul, matmul->stride_a, batch);
    struct matrix b = matrix_at(matmul, matmul->stride_b, batch);
    if (matmul->groups) {
        batch = product->b_set = group_of(running->reference, row);
        b = (struct matrix){batch * matmul->stride_b[0], batch};
        product->exists = batch < matmul->groups;
    }
    product->place = (struct place){batch, row, column};
    product->a_line = a.number * matmul->m + row;
    product->b_line = b.number * matmul->n + column;
    product->shared_column = product->b_set * matmul->n + column;
    for (int64_t k = 0; k < matmul->k && product->exists; k++) {
        int64_t a_index =
            a.start + place(matmul, matmul->trans_a, matmul->lda, matmul->inc_a, row, k);
        int64_t b_index =
            b.start + place(matmul, matmul->trans_b, matmul->ldb, matmul->inc_b, k, column);
        if (is_complex(matmul->type))
            add_complex_term(running, a_index, b_index);
        else
            add_term(running, a_index, b_index, k);
    }
}
