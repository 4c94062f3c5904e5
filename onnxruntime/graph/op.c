#include "graph/op.h"

bool gives_shapes(const struct node *node)
{
    for (int i = 0; i < node->outputs.count; i++)
        if (node->outputs.at[i] && node->outputs.at[i]->decides_shapes)
            return true;
    return false;
}

bool needs_on_host(const struct node *node, int input)
{
    if (!node->op || !input_of(node, input))
        return false;
    return (input < MOST_INPUTS && node->op->host_inputs & ON_HOST(input)) ||
           (node->op->work == FOLDS && gives_shapes(node));
}
