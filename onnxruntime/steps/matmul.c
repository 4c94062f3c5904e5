#include "steps/steps.h"

struct matrices {
    struct view view;
    clgemm_transpose trans;
    int64_t ld;
};

/* Whether the last two axes are lines with no gaps in them, as the fast kernels want. */
static bool describe(struct matrices *matrices)
{
    const struct view *view = &matrices->view;
    int rank = view->shape.rank;
    for (int axis = 0; axis < rank; axis++)
        if (view->stride[axis] < 0)
            return false;
    for (int is_transposed = 0; is_transposed < 2; is_transposed++) {
        int along = rank - 1 - is_transposed, across = rank - 2 + is_transposed;
        int64_t length = view->shape.size[along];
        matrices->trans = is_transposed ? CLGEMM_TRANS : CLGEMM_NO_TRANS;
        matrices->ld = view->shape.size[across] == 1 ? length : view->stride[across];
        if ((length == 1 || view->stride[along] == 1) && matrices->ld >= length)
            return true;
    }
    return false;
}

static struct matrices matrices_of(struct builder *builder, struct view view)
{
    struct matrices matrices = {view};
    if (!describe(&matrices)) {
        matrices.view = packed(builder, view, row_major());
        describe(&matrices);
    }
    return matrices;
}

/* Prepared weights come from a row-major copy, so this is the way round that needs none. */
static struct matrices weights_of(const struct value *value)
{
    struct matrices weights = {value->inputs[B]->view};
    const struct product *product = &value->product;
    if (product->packed_type) {
        int64_t blocks = value->inputs[SCALE_B]->shape.size[1];
        return (struct matrices){weights.view, CLGEMM_TRANS, blocks * product->block};
    }
    weights.trans = is_row_major(&weights.view) ? CLGEMM_NO_TRANS : CLGEMM_TRANS;
    if (weights.trans == CLGEMM_TRANS)
        weights.view = permuted_view(&weights.view, with_innermost(0, 2));
    weights.ld = CLGEMM_PACKED;
    return weights;
}

/* False if the batch has too many axes, even once they are merged. */
static bool set_batch(clgemm_matmul *matmul, struct view a, struct view b)
{
    struct view batches[] = {a, b};
    batches[0].shape.rank = batches[1].shape.rank = a.shape.rank - 2;
    merge_axes(batches, COUNT_OF(batches));
    if (batches->shape.rank > CLGEMM_MAX_BATCH_RANK)
        return false;
    for (int axis = 0; axis < batches->shape.rank && batches->shape.size[axis] > 1; axis++) {
        matmul->batch[axis] = batches->shape.size[axis];
        matmul->stride_a[axis] = batches[0].stride[axis];
        matmul->stride_b[axis] = batches[1].stride[axis];
    }
    return true;
}

static struct matrices in_batch(struct builder *builder, struct value *input, struct shape product)
{
    struct matrices matrices = matrices_of(builder, view_of(builder, input));
    struct shape matrix = axes_between(input->shape, input->shape.rank - 2, input->shape.rank);
    matrices.view = broadcast_view(
        &matrices.view, joined_shapes(axes_between(product, 0, product.rank - 2), matrix));
    return matrices;
}

struct view emit_matmul(struct builder *builder, const struct value *value)
{
    struct value *left = value->inputs[A], *right = value->inputs[B];
    struct formula formula = formula_of(builder, value, row_major());
    clgemm_matmul *matmul = &formula.descriptor;
    matmul->k = left->shape.size[left->shape.rank - 1];
    matmul->n = value->shape.size[value->shape.rank - 1];
    struct matrices a, b;
    if (right->shape.rank == 2) {
        matmul->m = element_count(value->shape) / matmul->n;
        a = matrices_of(builder, reshaped(builder, left->view, SHAPE(matmul->m, matmul->k)));
        b = value->product.weights ? weights_of(value)
                                   : matrices_of(builder, view_of(builder, right));
    } else {
        matmul->m = value->shape.size[value->shape.rank - 2];
        a = in_batch(builder, left, value->shape);
        b = in_batch(builder, right, value->shape);
        while (!set_batch(matmul, a.view, b.view)) {
            a = matrices_of(builder, packed(builder, a.view, row_major()));
            b = matrices_of(builder, packed(builder, b.view, row_major()));
        }
    }
    matmul->trans_a = a.trans;
    matmul->lda = a.ld;
    formula.views[A] = a.view;
    matmul->trans_b = b.trans;
    matmul->ldb = b.ld;
    formula.views[B] = b.view;
    matmul->block = value->product.block;
    matmul->constant_b = value->product.weights != NULL;
    char problem[CLGEMM_MAX_TEXT];
    check_library(clgemm_matmul_print(matmul, problem, sizeof problem));
    add_plan(builder, problem, formula.views, formula.operands);
    return formula.views[OUT_SLOT];
}
