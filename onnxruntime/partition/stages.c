/* Stages alternate between the CPU provider, which has the even ones, and us. Each node goes into
 * the first stage that it can, so no path leaves a stage and comes back. Then stages that would not
 * repay their copies are dissolved. */
#include "partition/partition.h"

/* Of a node's inputs, and then of what it captures. */
static int source_count(const struct node *node)
{
    return node->inputs.count + node->captured.count;
}

static struct node *source_of(const struct node *node, int index)
{
    const struct tensor *tensor = index < node->inputs.count
                                      ? node->inputs.at[index]
                                      : node->captured.at[index - node->inputs.count];
    return tensor ? tensor->producer : NULL;
}

/* A subgraph's shapes are all settled before it runs. So elements that decide them, and that only
 * the device can compute, have to come from an earlier subgraph. */
static bool needs_earlier_stage(const struct node *node, int index)
{
    const struct op *op = source_of(node, index)->op;
    return needs_on_host(node, index) && !(op && op->work <= FOLDS);
}

static int first_stage_of(const struct node *node)
{
    int64_t stage = 0;
    for (int i = 0; i < source_count(node); i++)
        if (source_of(node, i))
            stage = larger(stage, source_of(node, i)->stage + needs_earlier_stage(node, i));
    bool is_ours = node->op != NULL;
    return (int)stage + (stage % 2 != is_ours);
}

static void mark_awaited(struct graph *graph, int stage)
{
    for (int index = graph->node_count - 1; index >= 0; index--) {
        const struct node *node = &graph->nodes[index];
        for (int i = 0; i < source_count(node); i++) {
            struct node *source = source_of(node, i);
            if (source && source->stage == stage)
                source->is_awaited |= (node->stage == stage && node->is_awaited) ||
                                      node->stage == stage + 1 ||
                                      (node->stage == stage + 2 && needs_earlier_stage(node, i));
        }
    }
}

static bool multiplies(const struct node *node)
{
    return node->op && node->op->work == MULTIPLIES;
}

/* Unless a product of the stage is awaited, the CPU provider gets what is, such as the making of a
 * mask, and the rest joins our next stage. */
static void dissolve_if_light(struct graph *graph, int stage, bool is_last)
{
    struct node *end = graph->nodes + graph->node_count;
    mark_awaited(graph, stage);
    for (const struct node *node = graph->nodes; node < end; node++)
        if (node->stage == stage && multiplies(node) && (node->is_awaited || is_last))
            return;
    for (struct node *node = graph->nodes; node < end; node++) {
        if (node->stage != stage)
            continue;
        if (node->is_awaited || is_last) {
            node->op = NULL;
            node->refusal = "its subgraph has no product that would repay the copies";
        }
        node->stage += node->op ? 2 : 1;
    }
}

int partition(struct graph *graph)
{
    int last_stage = 0;
    bool has_product = false;
    for (struct node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        node->stage = first_stage_of(node);
        last_stage = (int)larger(last_stage, node->stage);
        has_product |= multiplies(node);
    }
    for (int stage = 1; has_product && stage <= last_stage; stage += 2)
        dissolve_if_light(graph, stage, stage + 2 > last_stage);
    return last_stage;
}
