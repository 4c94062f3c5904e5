#include "graph/graph.h"

#include <string.h>

const struct attribute *find_attribute(const struct node *node, const char *name)
{
    for (int i = 0; i < node->attribute_count; i++)
        if (strcmp(node->attributes[i].name, name) == 0)
            return &node->attributes[i];
    return NULL;
}

int64_t integer_attribute(const struct node *node, const char *name, int64_t otherwise)
{
    return listed_attribute(node, name, 0, otherwise);
}

int64_t listed_attribute(const struct node *node, const char *name, int index, int64_t otherwise)
{
    const struct attribute *found = find_attribute(node, name);
    return found && index < found->count ? found->integers[index] : otherwise;
}

double real_attribute(const struct node *node, const char *name, double otherwise)
{
    const struct attribute *found = find_attribute(node, name);
    return found ? found->real : otherwise;
}

bool attribute_is(const struct node *node, const char *name, const char *text)
{
    const struct attribute *found = find_attribute(node, name);
    return found && found->text && strcmp(found->text, text) == 0;
}

static void count_uses(struct tensors used)
{
    for (int i = 0; i < used.count; i++)
        if (used.at[i])
            used.at[i]->uses++;
}

void connect_graph(struct graph *graph)
{
    for (int i = 0; i < graph->tensor_count; i++)
        graph->tensors[i].uses = 0;
    count_uses(graph->outputs);
    for (struct node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        count_uses(node->inputs);
        count_uses(node->captured);
        for (int i = 0; i < node->outputs.count; i++)
            if (node->outputs.at[i])
                node->outputs.at[i]->producer = node;
    }
}
