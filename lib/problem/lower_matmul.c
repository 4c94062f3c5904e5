#include "problem/contraction.h"

enum { OPERANDS = 4, FEWEST_TO_TRANSPOSE = 16 };

static void transpose_aux(struct aux *aux)
{
    if (aux->spread == CLGEMM_PER_ROW || aux->spread == CLGEMM_PER_COLUMN)
        aux->spread = aux->spread == CLGEMM_PER_ROW ? CLGEMM_PER_COLUMN : CLGEMM_PER_ROW;
}

/* A column-major product is the row-major product of the transposes, in the other order. */
static void exchange_sides(struct contraction *contraction)
{
    const struct contraction given = *contraction;
    struct epilogue *epilogue = &contraction->epilogue;
    contraction->m = given.n;
    contraction->n = given.m;
    contraction->a = given.b;
    contraction->b = given.a;
    contraction->triangles = transposed_triangles(given.triangles);
    contraction->a_axes = given.b_axes;
    contraction->b_axes = given.a_axes;
    epilogue->row_scale = given.epilogue.column_scale;
    epilogue->column_scale = given.epilogue.row_scale;
    epilogue->coordinates =
        epilogue->coordinates == ROW_AND_COLUMN ? COLUMN_AND_ROW : ROW_AND_COLUMN;
    struct aux *all[] = {&contraction->a.zero, &contraction->b.zero,    &epilogue->bias,
                         &epilogue->row_scale, &epilogue->column_scale, &epilogue->extra[0],
                         &epilogue->extra[1],  &epilogue->extra[2]};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        transpose_aux(all[i]);
}

const char *clg_transpose_product(struct contraction *contraction)
{
    const struct epilogue *epilogue = &contraction->epilogue;
    if (contraction->window.rank || contraction->phases.count || contraction->a.ones ||
        (epilogue->coordinates == PIXEL_AND_CHANNEL && epilogue->expression.text))
        return "only a product of plain matrices can be transposed";
    if (contraction->groups || contraction->shared_axes || contraction->block ||
        is_packed(contraction->b.type) || contraction->b.in_panels || epilogue->complex)
        return "groups, packed or blocked weights and complex numbers cannot be transposed";
    exchange_sides(contraction);
    struct operand *results[] = {&contraction->c, &contraction->out};
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        const struct operand given = *results[i];
        results[i]->ld = given.inc;
        results[i]->inc = given.ld;
        results[i]->strided = given.ld != 1;
    }
    return NULL;
}

/* The kernels for thin outputs want few rows, so a matrix times a vector is always transposed. */
static void transpose_single_column(struct contraction *contraction, const clgemm_matmul *matmul)
{
    if (contraction->n != 1 || contraction->m < FEWEST_TO_TRANSPOSE || matmul->groups ||
        clg_transpose_product(contraction))
        return;
    contraction->c.ld = span(contraction->n, contraction->c.inc, 1);
    contraction->out.ld = span(contraction->n, contraction->out.inc, 1);
}

/* An axis joins the next faster one if it continues that one in every operand. */
static void lower_batch(struct contraction *contraction, struct operand *const *operands,
                        const struct stored_matrix *matrices)
{
    int rank = 0;
    contraction->batch = 1;
    for (int given = CLGEMM_MAX_BATCH_RANK - 1; given >= 0; given--) {
        int64_t size = matrices[0].batch[given];
        bool joins = rank > 0;
        for (int i = 0; i < OPERANDS && joins; i++)
            joins = matrices[i].stride[given] == saturating_mul(operands[i]->batch_stride[rank - 1],
                                                                contraction->batch_size[rank - 1]);
        contraction->batch *= size;
        if (size <= 1)
            continue;
        for (int i = 0; i < OPERANDS && !joins; i++)
            operands[i]->batch_stride[rank] = matrices[i].stride[given];
        rank += !joins;
        contraction->batch_size[rank - 1] *= size;
    }
    contraction->batch_rank = rank ? rank : 1;
}

/* Gives an input the layout in which most of it is contiguous. */
static void choose_major(struct operand *operand, int64_t lines, int64_t k)
{
    int64_t across = operand->k_major ? lines : k;
    if (operand->inc != 1 && (operand->ld == 1 || across == 1)) {
        operand->ld = operand->inc;
        operand->inc = 1;
        operand->k_major = !operand->k_major;
    }
    operand->strided = operand->inc != 1;
}

void clg_make_strided(struct operand *operand)
{
    int64_t ld = operand->ld;
    if (!operand->k_major) {
        operand->ld = operand->inc;
        operand->inc = ld;
    }
    operand->strided = operand->k_major = true;
}

/* Matrices that share their B are one tall matrix, if their rows follow one another evenly. */
static void fold_batch(struct contraction *contraction)
{
    const struct epilogue *epilogue = &contraction->epilogue;
    struct operand *all[] = {&contraction->a, &contraction->c, &contraction->out, &contraction->b};
    int64_t size = contraction->batch_size[0], m = contraction->m;
    bool folds = size > 1 && !contraction->b.batch_stride[0] && contraction->a.batch_stride[0] &&
                 contraction->a.k_major && epilogue->bias.spread != CLGEMM_PER_ROW &&
                 !epilogue->expression.text && m * size <= CLGEMM_MAX_EXTENT;
    for (int i = 0; i < OPERANDS - 1; i++)
        folds &= m == 1 || all[i]->batch_stride[0] == saturating_mul(m, all[i]->ld);
    if (!folds)
        return;
    for (int i = 0; i < OPERANDS; i++) {
        if (all[i] != &contraction->b)
            all[i]->ld = all[i]->batch_stride[0] / m;
        for (int axis = 0; axis < CLGEMM_MAX_BATCH_RANK; axis++)
            all[i]->batch_stride[axis] =
                axis + 1 < CLGEMM_MAX_BATCH_RANK ? all[i]->batch_stride[axis + 1] : 0;
    }
    for (int axis = 0; axis < CLGEMM_MAX_BATCH_RANK; axis++)
        contraction->batch_size[axis] =
            axis + 1 < CLGEMM_MAX_BATCH_RANK ? contraction->batch_size[axis + 1] : 1;
    contraction->m *= size;
    contraction->batch /= size;
    contraction->batch_rank -= contraction->batch_rank > 1;
}

static int varying_axes(const struct operand *operand)
{
    int axes = 0;
    for (int axis = 0; axis < CLGEMM_MAX_BATCH_RANK; axis++)
        axes |= (operand->batch_stride[axis] != 0) << axis;
    return axes;
}

static void lower_groups(struct contraction *contraction, const clgemm_matmul *matmul)
{
    struct aux *of_b[] = {&contraction->b.zero, &contraction->epilogue.column_scale};
    contraction->groups = matmul->groups;
    contraction->b.batch_stride[0] = matmul->groups > 1 ? matmul->stride_b[0] : 0;
    contraction->b_axes = contraction->shared_axes = 1;
    for (size_t i = 0; i < COUNT_OF(of_b); i++)
        if (of_b[i]->spread == CLGEMM_PER_TENSOR)
            of_b[i]->spread = PER_MATRIX;
}

/* A contiguous row of complex numbers is a row of real ones as it is, and B takes all the signs. */
static void make_real(struct contraction *contraction, struct operand *const *operands,
                      bool conjugates_a, bool conjugates_b)
{
    if (!contraction->a.k_major)
        clg_make_strided(&contraction->a);
    clg_make_strided(&contraction->b);
    contraction->a.form = contraction->a.strided ? PAIRS : REAL;
    contraction->b.form = BLOCKS_OF_FOUR;
    contraction->b.signs = 0x4 ^ (conjugates_a ? 0xC : 0) ^ (conjugates_b ? 0x6 : 0);
    contraction->n *= 2;
    contraction->k *= 2;
    for (int i = 0; i < OPERANDS; i++) {
        operands[i]->ld *= 2;
        operands[i]->inc *= operands[i]->strided ? 2 : 1;
        for (int axis = 0; axis < CLGEMM_MAX_BATCH_RANK; axis++)
            operands[i]->batch_stride[axis] *= 2;
    }
}

void clg_lower_matmul(struct contraction *contraction, const clgemm_matmul *matmul)
{
    struct operand *a = &contraction->a, *b = &contraction->b;
    struct operand *const operands[OPERANDS] = {a, b, &contraction->c, &contraction->out};
    struct stored_matrix matrices[OPERANDS];
    for (int i = 0; i < OPERANDS; i++) {
        matrices[i] = clg_matmul_matrix(matmul, operands[i]->buffer);
        operands[i]->ld = matrices[i].ld;
        operands[i]->inc = matrices[i].inc;
        operands[i]->strided = matrices[i].inc != 1;
    }
    bool row_major = matmul->layout == CLGEMM_ROW_MAJOR;
    a->k_major = row_major == (matmul->trans_a == CLGEMM_NO_TRANS);
    b->k_major = row_major != (matmul->trans_b == CLGEMM_NO_TRANS);
    contraction->m = matmul->m;
    contraction->n = matmul->n;
    contraction->k = matmul->k;
    contraction->block = matmul->block;
    lower_batch(contraction, operands, matrices);
    choose_major(a, matmul->m, matmul->k);
    choose_major(b, matmul->n, matmul->k);
    if (!row_major)
        exchange_sides(contraction);
    transpose_single_column(contraction, matmul);
    /* A vector across lines has one zero point and one scale. */
    for (int i = 0; i < 2; i++) {
        const struct operand *input = operands[i];
        bool varies = input->block_scale.spread ||
                      (input->zero.spread && input->zero.spread != CLGEMM_PER_TENSOR);
        if (input->strided || (varies && !input->k_major))
            clg_make_strided(operands[i]);
    }
    if (!is_empty(contraction))
        fold_batch(contraction);
    contraction->a_axes = varying_axes(a);
    contraction->b_axes = varying_axes(b);
    if (matmul->groups)
        lower_groups(contraction, matmul);
    if (contraction->epilogue.complex)
        make_real(contraction, operands,
                  (row_major ? matmul->trans_a : matmul->trans_b) == CLGEMM_CONJ_TRANS,
                  (row_major ? matmul->trans_b : matmul->trans_a) == CLGEMM_CONJ_TRANS);
}
