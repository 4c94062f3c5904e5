#include "run/subgraph.h"

#include <string.h>

enum { MOST_PROGRAMS = 256 };

void open_subgraph(struct subgraph *subgraph, struct device *device)
{
    subgraph->device = device;
    pthread_mutex_init(&subgraph->building, NULL);
    pthread_mutex_init(&subgraph->lock, NULL);
}

static void release_from(struct program *program)
{
    while (program) {
        struct program *next = program->next;
        release_program(program);
        program = next;
    }
}

void close_subgraph(struct subgraph *subgraph)
{
    release_from(subgraph->programs);
    release_compiled(&subgraph->compiled);
    release_graph(&subgraph->graph);
    pthread_mutex_destroy(&subgraph->building);
    pthread_mutex_destroy(&subgraph->lock);
}

static bool serves(const struct program *program, const struct host_tensor *inputs)
{
    for (int i = 0; i < program->input_count; i++) {
        const struct port *port = &program->inputs[i];
        if (!same_shape(port->shape, inputs[i].shape) ||
            (port->known && port->bytes && memcmp(port->known, inputs[i].data, port->bytes) != 0))
            return false;
    }
    return true;
}

static struct program *find(struct subgraph *subgraph, const struct host_tensor *inputs)
{
    pthread_mutex_lock(&subgraph->lock);
    struct program **link = &subgraph->programs;
    while (*link && !serves(*link, inputs))
        link = &(*link)->next;
    struct program *found = *link;
    if (found) {
        atomic_fetch_add(&found->references, 1);
        *link = found->next;
        found->next = subgraph->programs;
        subgraph->programs = found;
    }
    pthread_mutex_unlock(&subgraph->lock);
    return found;
}

static void keep(struct subgraph *subgraph, struct program *program)
{
    atomic_fetch_add(&program->references, 1);
    pthread_mutex_lock(&subgraph->lock);
    program->next = subgraph->programs;
    subgraph->programs = program;
    for (int count = 1; count < MOST_PROGRAMS && program->next; count++)
        program = program->next;
    struct program *dropped = program->next;
    program->next = NULL;
    pthread_mutex_unlock(&subgraph->lock);
    release_from(dropped);
}

struct request {
    struct subgraph *subgraph;
    const struct host_tensor *inputs;
    struct program *program;
};

/* Another thread may have built it while this one waited. */
static void find_or_build(void *argument)
{
    struct request *request = argument;
    struct subgraph *subgraph = request->subgraph;
    if ((request->program = find(subgraph, request->inputs)))
        return;
    request->program =
        build_program(&subgraph->graph, subgraph->device, &subgraph->compiled, request->inputs);
    keep(subgraph, request->program);
    drop_unused_plans(&subgraph->compiled);
}

struct program *borrow_program(struct subgraph *subgraph, const struct host_tensor *inputs)
{
    struct request request = {subgraph, inputs, find(subgraph, inputs)};
    if (!request.program)
        with_lock(&subgraph->building, find_or_build, &request);
    return request.program;
}
