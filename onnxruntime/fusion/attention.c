/* softmax(Q K' + mask) V, with scales on Q, on K or on the scores. */
#include "fusion/fusion.h"

static bool is_plain_matmul(const struct value *value)
{
    return value->kind == MATMUL && is_real(value->type) && !value->product.packed_type &&
           !value->product.weights && value->inputs[A]->type == value->type;
}

/* Models in f16 often widen the softmax, which the library's attention does too. */
static struct value *uncast(struct value *value)
{
    return is_map(value, COPY) && is_real(value->inputs[0]->type) ? value->inputs[0] : value;
}

/* PyTorch turns the NaNs of a query that sees no key into zeros, as the library's attention does.
 */
static struct value *unguarded(struct value *value)
{
    bool is_guard = is_map(value, CHOOSE) && is_map(value->inputs[0], IS_NAN) &&
                    value->inputs[0]->inputs[0] == value->inputs[2] &&
                    is_number(value->inputs[1], 0) &&
                    same_shape(value->shape, value->inputs[2]->shape);
    return is_guard ? value->inputs[2] : value;
}

static struct value *find_scores(struct value *logits, struct value **mask, double *scale)
{
    for (int i = 0; is_map(logits, ADD) && i < 2; i++) {
        double factor = 1;
        struct value *scores = unscaled(logits->inputs[i], &factor);
        if (is_plain_matmul(scores) && same_shape(scores->shape, logits->shape)) {
            *mask = is_number(logits->inputs[!i], 0) ? NULL : logits->inputs[!i];
            *scale = factor;
            return scores;
        }
    }
    struct value *scores = unscaled(logits, scale);
    return is_plain_matmul(scores) ? scores : NULL;
}

void find_attention(struct trace *trace, struct value *value)
{
    if (!is_plain_matmul(value) || value->shape.rank > 4)
        return;
    const struct value *weights = uncast(unguarded(uncast(value->inputs[A])));
    if (weights->kind != SOFTMAX || weights->normalisation.is_logarithmic ||
        weights->normalisation.axis != weights->shape.rank - 1)
        return;
    double scale = 1;
    struct value *mask = NULL, *scores = find_scores(uncast(weights->inputs[0]), &mask, &scale);
    if (!scores || scores->type != value->type ||
        !same_shape(scores->inputs[A]->shape, value->shape) ||
        value->shape.size[value->shape.rank - 1] > CLGEMM_MAX_DEPTH)
        return;
    struct value **inputs = NEW(&trace->pool, struct value *, ATTENTION_INPUTS);
    inputs[QUERIES] = unscaled(scores->inputs[A], &scale);
    inputs[KEYS] = unscaled(scores->inputs[B], &scale);
    inputs[VALUES] = value->inputs[B];
    inputs[MASK] = mask;
    value->kind = ATTENTION;
    value->scale = scale;
    value->input_count = ATTENTION_INPUTS;
    value->inputs = inputs;
}
