/* Which nodes are ours. Whatever the table of operators does not list is not. */
#include "partition/partition.h"

#include <string.h>

static bool is_listed(const char *word, const char *words)
{
    size_t length = strlen(word);
    for (const char *at = words; at && *at; at += strcspn(at, " "), at += *at == ' ')
        if (strncmp(at, word, length) == 0 && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

static const char *refuse_tensors(struct pool *pool, struct tensors tensors)
{
    for (int i = 0; i < tensors.count; i++) {
        const struct tensor *tensor = tensors.at[i];
        if (tensor && tensor->type == OTHER_TYPE)
            return format_text(pool, "the type of %s is not served", tensor->name);
        if (tensor && tensor->has_too_many_axes)
            return format_text(pool, "%s has more than %d axes", tensor->name, MAX_RANK);
    }
    return NULL;
}

static const char *refuse(struct pool *pool, const struct node *node)
{
    const struct op *op = node->op;
    if (node->provider)
        return "it is taken";
    if (!op)
        return "the operator is not served";
    if (node->version < op->since || node->version > NEWEST_OPSET)
        return format_text(pool, "version %d of the operator is not served", node->version);
    const char *refusal = refuse_tensors(pool, node->inputs);
    if (refusal || (refusal = refuse_tensors(pool, node->outputs)))
        return refusal;
    if (!(op->types >> input_of(node, 0)->type & 1))
        return format_text(pool, "it is not served in %s", types[input_of(node, 0)->type].name);
    for (int i = 0; i < node->attribute_count; i++)
        if (!is_listed(node->attributes[i].name, op->attributes))
            return format_text(pool, "its attribute %s is not served", node->attributes[i].name);
    return op->refuse ? op->refuse(node) : NULL;
}

void claim_nodes(struct graph *graph)
{
    for (int i = graph->node_count - 1; i >= 0; i--) {
        struct node *node = &graph->nodes[i];
        node->op = find_op(node->domain, node->type);
        if ((node->refusal = refuse(&graph->pool, node)))
            node->op = NULL;
        for (int input = 0; input < node->inputs.count; input++)
            if (needs_on_host(node, input))
                node->inputs.at[input]->decides_shapes = true;
    }
}
