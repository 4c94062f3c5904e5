#include "fusion/fusion.h"

#include <math.h>

struct value *beside_number(const struct value *value, enum function function, double *number)
{
    bool commutes = function == ADD || function == MULTIPLY;
    for (int i = 0; is_map(value, function) && i <= commutes; i++)
        if (is_scalar(value->inputs[!i], number) && value->inputs[i]->type == value->type &&
            same_shape(value->inputs[i]->shape, value->shape))
            return value->inputs[i];
    return NULL;
}

struct value *unscaled(struct value *value, double *factor)
{
    double number;
    struct value *inner = beside_number(value, MULTIPLY, &number);
    if (!inner && (inner = beside_number(value, DIVIDE, &number)))
        number = 1 / number;
    if (!inner || !is_real(value->type) || !isnormal((float)(*factor * number)))
        return value;
    *factor *= number;
    return unscaled(inner, factor);
}

struct value *begin_insertion(struct trace *trace, struct value *user)
{
    struct value *last = trace->last;
    trace->last = user->earlier;
    trace->node = user->node;
    return last;
}

void end_insertion(struct trace *trace, struct value *user, struct value *last)
{
    trace->last->later = user;
    user->earlier = trace->last;
    trace->last = last;
}

static void count_uses(struct trace *trace)
{
    for (struct value *value = trace->first; value; value = value->later)
        value->uses = value->is_output;
    for (struct value *value = trace->last; value; value = value->earlier)
        for (int i = 0; value->uses && i < value->input_count; i++)
            if (value->inputs[i])
                value->inputs[i]->uses++;
}

void fuse(struct trace *trace)
{
    for (struct value *value = trace->first; value; value = value->later) {
        find_activation(value);
        find_norm(trace, value);
        find_attention(trace, value);
        find_padding(value);
    }
    count_uses(trace);
    for (struct value *value = trace->first; value; value = value->later)
        if (value->uses)
            join_epilogue(trace, value);
    count_uses(trace);
    narrow_to_needs(trace);
    count_uses(trace);
    find_chains(trace);
}
