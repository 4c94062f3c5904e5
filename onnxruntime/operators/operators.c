#include "operators/operators.h"

#include <stdio.h>
#include <string.h>

static const struct op *const tables[] = {
    activation_ops, attention_ops,     conv_ops,    einsum_ops,       elementwise_ops,
    gather_ops,     grouped_query_ops, matmul_ops,  multi_head_ops,   normalisation_ops,
    packed_ops,     pool_ops,          qlinear_ops, quantisation_ops, reduction_ops,
    resize_ops,     rotary_ops,        shape_ops,   slice_ops};

const struct op *find_op(const char *domain, const char *type)
{
    char name[128];
    snprintf(name, sizeof name, "%s%s%s", domain, *domain ? "." : "", type);
    for (int i = 0; i < COUNT_OF(tables); i++)
        for (const struct op *op = tables[i]; op->name; op++)
            if (strcmp(op->name, name) == 0)
                return op;
    return NULL;
}

struct list list_of(struct trace *trace, const struct value *input, const char *attribute)
{
    const struct attribute *found = attribute ? find_attribute(trace->node, attribute) : NULL;
    if (!input)
        return found ? (struct list){true, found->count, found->integers} : (struct list){0};
    int count = (int)element_count(input->shape);
    int64_t *elements = NEW(&trace->pool, int64_t, count);
    for (int i = 0; i < count; i++)
        elements[i] = known_element(input, i).whole;
    return (struct list){true, count, elements};
}

unsigned set_of_axes(struct list axes, int rank)
{
    unsigned set = 0;
    for (int i = 0; i < axes.count; i++)
        set |= 1U << checked_axis(axes.at[i], rank);
    return set;
}

struct value *counting(struct trace *trace, int64_t first, struct shape shape)
{
    int64_t count = element_count(shape), *elements = NEW(&trace->pool, int64_t, count);
    for (int64_t i = 0; i < count; i++)
        elements[i] = first + i;
    return integers(trace, shape, elements);
}
