/* An Einsum of two operands is a matmul, once their axes are sorted by who else has them. */
#include "operators/operators.h"

#include <ctype.h>
#include <string.h>

enum { LEFT, RIGHT, RESULT, TERMS };

/* A letter for each axis. Those of an ellipsis get digits, counted from its end. */
struct labels {
    char of[MAX_RANK + 1];
};

/* A term ends at a comma or an arrow. False if it has too many axes, or a letter twice. */
static bool read_term(struct labels *labels, const char *term, int ellipsis)
{
    *labels = (struct labels){0};
    int count = 0;
    for (; *term && *term != ',' && *term != '-'; term++) {
        for (; *term == '.' && ellipsis > 0 && count < MAX_RANK; ellipsis--)
            labels->of[count++] = (char)('0' + ellipsis);
        if (!isalpha((unsigned char)*term))
            continue;
        if (count == MAX_RANK || strchr(labels->of, *term))
            return false;
        labels->of[count++] = *term;
    }
    return true;
}

static const char *term_of(const struct node *node, int which)
{
    const char *equation = find_attribute(node, "equation")->text;
    const char *before = strchr(equation, which == RIGHT ? ',' : '>');
    return which == LEFT ? equation : before ? before + 1 : NULL;
}

/* Each letter must be in two terms, or in all three. */
static const char *refuse_einsum(const struct node *node)
{
    static const char refusal[] = "its equation is not a product of two operands, with an arrow";
    struct labels terms[TERMS];
    for (int i = 0; i < TERMS; i++)
        if (node->inputs.count != 2 || !term_of(node, i) ||
            !read_term(&terms[i], term_of(node, i), 0))
            return refusal;
    for (int i = 0; i < TERMS; i++)
        for (const char *label = terms[i].of; *label; label++)
            if (!strchr(terms[(i + 1) % TERMS].of, *label) &&
                !strchr(terms[(i + 2) % TERMS].of, *label))
                return refusal;
    return strchr(term_of(node, LEFT), '.') && !strchr(term_of(node, RESULT), '.') ? refusal : NULL;
}

/* Those that the other term has too, or else those that it lacks. */
static struct labels those_in(struct labels labels, struct labels other, bool are_in)
{
    struct labels found = {0};
    int count = 0;
    for (const char *label = labels.of; *label; label++)
        if ((strchr(other.of, *label) != NULL) == are_in)
            found.of[count++] = *label;
    return found;
}

static struct value *in_order(struct trace *trace, struct value *x, const char *own,
                              const char *wanted)
{
    struct order order = row_major();
    for (int axis = 0; wanted[axis]; axis++)
        order.axis[axis] = (int)(strchr(own, wanted[axis]) - own);
    return transpose(trace, x, order);
}

static struct shape sizes_of(const struct value *x, struct labels own, struct labels some)
{
    struct shape shape = {0};
    for (const char *label = some.of; *label; label++)
        append_axis(&shape, x->shape.size[strchr(own.of, *label) - own.of]);
    return shape;
}

/* As a batch of matrices, whose rows are summed along. Axes of size 1 broadcast to `sums`. */
static struct value *as_matrices(struct trace *trace, struct value *x, struct labels own,
                                 struct labels batch, struct labels kept, struct labels summed,
                                 struct shape sums)
{
    struct shape matrix = SHAPE(element_count(sizes_of(x, own, kept)), element_count(sums));
    struct shape shape = joined_shapes(sizes_of(x, own, batch), matrix);
    x = in_order(trace, x, own.of,
                 format_text(&trace->pool, "%s%s%s", batch.of, kept.of, summed.of));
    return reshape(trace, expand(trace, x, sums), shape);
}

static bool may_broadcast(struct shape shape)
{
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.size[axis] == 1)
            return true;
    return false;
}

static struct value *trace_einsum(struct trace *trace, const struct node *node, struct value **in)
{
    struct labels terms[TERMS];
    int widest = 0;
    for (int i = LEFT; i <= RIGHT; i++) {
        read_term(&terms[i], term_of(node, i), 0);
        int ellipsis = in[i]->shape.rank - (int)strlen(terms[i].of);
        if (!read_term(&terms[i], term_of(node, i), ellipsis) ||
            (int)strlen(terms[i].of) != in[i]->shape.rank)
            fail("its equation does not fit %s", print_shape(in[i]->shape).text);
        widest = (int)larger(widest, ellipsis);
    }
    read_term(&terms[RESULT], term_of(node, RESULT), widest);
    struct labels left = terms[LEFT], right = terms[RIGHT], result = terms[RESULT];
    struct labels shared = those_in(left, right, true);
    struct labels batch = those_in(shared, result, true), summed = those_in(shared, result, false);
    struct labels rows = those_in(left, right, false), columns = those_in(right, left, false);
    const char *made = format_text(&trace->pool, "%s%s%s", batch.of, rows.of, columns.of);
    if (strlen(made) != strlen(result.of))
        fail("its equation does not give each axis of the result");

    struct shape sums =
        broadcast_shapes(sizes_of(in[LEFT], left, summed), sizes_of(in[RIGHT], right, summed));
    struct value *a = as_matrices(trace, in[LEFT], left, batch, rows, summed, sums);
    struct value *b = as_matrices(trace, in[RIGHT], right, batch, columns, summed, sums);
    struct value *x = multiply(trace, a, swap_last_axes(trace, b), in);
    /* Such a constant makes another B for each shape of the input, so none is prepared. */
    if (x->kind == MATMUL && may_broadcast(sizes_of(in[RIGHT], right, summed)))
        x->product.weights = NULL;
    struct shape matrix =
        joined_shapes(sizes_of(in[LEFT], left, rows), sizes_of(in[RIGHT], right, columns));
    x = reshape(trace, x, joined_shapes(axes_between(x->shape, 0, x->shape.rank - 2), matrix));
    return in_order(trace, x, made, result.of);
}

const struct op einsum_ops[] = {
    {"Einsum", 12, REALS, MULTIPLIES, trace_einsum, PLAIN_FORM, "equation", 0, refuse_einsum},
    {0},
};
