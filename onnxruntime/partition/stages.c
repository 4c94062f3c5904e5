/* Stages alternate between the CPU provider, which has the even ones, and us. Each node goes into
 * the first stage that it can, so no path leaves a stage and comes back. */
#include "partition/partition.h"

/* A subgraph's shapes are all settled before it runs. So elements that decide them, and that only
 * the device can compute, have to come from an earlier subgraph. */
static int first_stage_for(const struct tensor *input, bool is_needed_on_host)
{
    const struct node *producer = input ? input->producer : NULL;
    if (!producer)
        return 0;
    bool is_known = producer->op && producer->op->work <= FOLDS;
    return producer->stage + (is_needed_on_host && !is_known);
}

static int first_stage_of(const struct node *node)
{
    int64_t stage = 0;
    for (int i = 0; i < node->inputs.count; i++)
        stage = larger(stage, first_stage_for(node->inputs.at[i], needs_on_host(node, i)));
    for (int i = 0; i < node->captured.count; i++)
        stage = larger(stage, first_stage_for(node->captured.at[i], false));
    return (int)stage + (stage % 2 != (node->op != NULL));
}

static void give_up_light_stages(struct graph *graph, int last_stage)
{
    bool *multiplies = NEW(&graph->pool, bool, last_stage + 1), any_multiplies = false;
    struct node *end = graph->nodes + graph->node_count;
    for (const struct node *node = graph->nodes; node < end; node++)
        if (node->op && node->op->work == MULTIPLIES)
            any_multiplies = multiplies[node->stage] = true;
    for (struct node *node = graph->nodes; any_multiplies && node < end; node++)
        if (node->op && !multiplies[node->stage]) {
            node->op = NULL;
            node->refusal = "its subgraph has no product that would repay the copies";
        }
}

int partition(struct graph *graph)
{
    int last_stage = 0;
    for (struct node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        node->stage = first_stage_of(node);
        last_stage = (int)larger(last_stage, node->stage);
    }
    give_up_light_stages(graph, last_stage);
    return last_stage;
}
