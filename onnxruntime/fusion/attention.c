/* softmax(Q K' + mask) V, with scales on Q, on K or on the scores, and masks that add or choose. */
#include "fusion/fusion.h"

#include <math.h>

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

/* PyTorch asks whether the softmax gave NaN, and attend() whether the largest logit is -infinity.
 */
static bool sees_no_key(const struct value *condition, const struct value *weights)
{
    if (is_map(condition, IS_NAN))
        return condition->inputs[0] == weights;
    if (!is_map(condition, EQUAL) || !is_number(condition->inputs[1], -INFINITY) ||
        weights->kind != SOFTMAX)
        return false;
    const struct value *largest = condition->inputs[0];
    return largest->kind == REDUCE && largest->reduction.function == MAXIMUM &&
           largest->reduction.axes == 1U << weights->normalisation.axis &&
           largest->inputs[0] == weights->inputs[0];
}

/* The library's attention gives zeros for a query that sees no key, too. */
static struct value *unguarded(struct value *value)
{
    bool is_guard = is_map(value, CHOOSE) && sees_no_key(value->inputs[0], value->inputs[2]) &&
                    is_number(value->inputs[1], 0) &&
                    same_shape(value->shape, value->inputs[2]->shape);
    return is_guard ? value->inputs[2] : value;
}

/* A score that is added to such a number is lost in the rounding, so adding it is like choosing it.
 */
static bool hides_keys(const struct value *value)
{
    double number;
    return is_scalar(value, &number) && number < -1e30;
}

/* Whether that input of a map is what the map adds a mask to, or hides parts of. */
static bool may_be_masked(const struct value *map, int index)
{
    bool is_chosen = is_map(map, CHOOSE) && index > 0 && hides_keys(map->inputs[3 - index]);
    return (is_map(map, ADD) || is_chosen) && same_shape(map->inputs[index]->shape, map->shape);
}

enum { MOST_MASKS = 3 };

/* The maps between the scores and the softmax, from the last back. */
struct masking {
    int count;
    const struct value *maps[MOST_MASKS];
    int masked_input[MOST_MASKS];
};

static struct value *find_scores(struct value *logits, struct masking *masking, double *scale)
{
    *scale = 1;
    struct value *scores = unscaled(logits, scale);
    if (is_plain_matmul(scores))
        return scores;
    int depth = masking->count;
    for (int i = 0; depth < MOST_MASKS && i < logits->input_count; i++) {
        if (!may_be_masked(logits, i))
            continue;
        masking->maps[depth] = logits;
        masking->masked_input[depth] = i;
        masking->count = depth + 1;
        if ((scores = find_scores(logits->inputs[i], masking, scale)))
            return scores;
    }
    return NULL;
}

/* What the maps make of scores that are all 0. NULL if that is 0 too. */
static struct value *mask_of(struct trace *trace, const struct masking *masking, enum type type)
{
    struct value *mask = scalar(trace, type, 0);
    for (int depth = masking->count - 1; depth >= 0; depth--) {
        const struct value *map = masking->maps[depth];
        int index = masking->masked_input[depth];
        struct value *const *in = map->inputs;
        if (is_map(map, CHOOSE))
            mask =
                ternary(trace, CHOOSE, in[0], index == 1 ? mask : in[1], index == 2 ? mask : in[2]);
        else
            mask = is_number(mask, 0) ? in[!index] : binary(trace, ADD, mask, in[!index]);
    }
    return is_number(mask, 0) ? NULL : mask;
}

void find_attention(struct trace *trace, struct value *value)
{
    if (!is_plain_matmul(value) || value->shape.rank > 4)
        return;
    const struct value *weights = uncast(unguarded(uncast(value->inputs[A])));
    if (weights->kind != SOFTMAX || weights->normalisation.is_logarithmic ||
        weights->normalisation.axis != weights->shape.rank - 1)
        return;
    double scale;
    struct masking masking = {0};
    struct value *scores = find_scores(uncast(weights->inputs[0]), &masking, &scale);
    if (!scores || scores->type != value->type ||
        !same_shape(scores->inputs[A]->shape, value->shape) ||
        value->shape.size[value->shape.rank - 1] > CLGEMM_MAX_DEPTH)
        return;
    struct value **inputs = NEW(&trace->pool, struct value *, ATTENTION_INPUTS);
    inputs[QUERIES] = unscaled(scores->inputs[A], &scale);
    inputs[KEYS] = unscaled(scores->inputs[B], &scale);
    inputs[VALUES] = value->inputs[B];
    struct value *last = begin_insertion(trace, value);
    inputs[MASK] = mask_of(trace, &masking, value->type);
    end_insertion(trace, value, last);
    value->kind = ATTENTION;
    value->scale = scale;
    value->input_count = ATTENTION_INPUTS;
    value->inputs = inputs;
}
