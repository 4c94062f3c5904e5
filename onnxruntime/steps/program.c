/* Traces a subgraph, fuses it, makes a step for each value that is left, and lays out the arena. */
#include "fusion/fusion.h"
#include "steps/steps.h"

#include <stdio.h>
#include <stdlib.h>

static struct view emit(struct builder *builder, struct value *value)
{
    switch (value->kind) {
    case KNOWN:
        return value->view;
    case INPUT:
        return new_tensor(builder, value->type, value->shape, row_major());
    case RESHAPE:
        return value->inputs[0]->view;
    case SELECT:
        return emit_selection(builder, value);
    case CONCAT:
        return emit_concat(builder, value);
    case GATHER:
        return emit_gather(builder, value);
    case MAP:
        return emit_map(builder, value);
    case REDUCE:
        return emit_reduction(builder, value);
    case SCAN:
        return emit_scan(builder, value);
    case SOFTMAX:
    case NORM:
        return emit_rows(builder, value);
    case POOL:
        return emit_pool(builder, value);
    case MATMUL:
        return emit_matmul(builder, value);
    case CONV:
        return emit_conv(builder, value);
    default:
        return emit_attention(builder, value);
    }
}

static struct port port_of(struct builder *builder, const struct value *value, bool keeps_known)
{
    struct port port = {.shape = value->shape, .is_copied = value->uses && value->kind != KNOWN};
    port.bytes = (size_t)element_count(value->shape) * types[value->type].bytes;
    if (value->kind == KNOWN && keeps_known)
        port.known = copy_on_host(&builder->program->pool, &value->view).buffer->data;
    return port;
}

static size_t arena_offset_of(const struct view *view)
{
    return view->buffer->arena_offset + (size_t)view->offset * types[view->type].bytes;
}

/* Inputs arrive before the first step, and outputs leave after the last. */
static void place_tensors(struct builder *builder, struct view *inputs)
{
    const struct trace *trace = &builder->trace;
    const struct graph *graph = trace->graph;
    struct program *program = builder->program;
    program->input_count = graph->inputs.count;
    program->output_count = graph->outputs.count;
    program->inputs = NEW(&program->pool, struct port, program->input_count);
    program->outputs = NEW(&program->pool, struct port, program->output_count);
    for (int i = 0; i < graph->outputs.count; i++) {
        struct value *value = value_of(trace, graph->outputs.at[i]);
        builder->value = value;
        program->outputs[i] = port_of(builder, value, true);
        if (value->kind != KNOWN) {
            value->view = packed(builder, value->view, row_major());
            value->view.buffer->last_step = INT32_MAX;
        }
    }
    builder->value = NULL;
    program->arena_bytes = lay_out_arena(builder);
    for (int i = 0; i < graph->inputs.count; i++) {
        const struct tensor *tensor = graph->inputs.at[i];
        program->inputs[i] = port_of(builder, value_of(trace, tensor), tensor->decides_shapes);
        if (program->inputs[i].is_copied)
            program->inputs[i].arena_offset = arena_offset_of(&inputs[i]);
    }
    for (int i = 0; i < graph->outputs.count; i++)
        if (program->outputs[i].is_copied)
            program->outputs[i].arena_offset =
                arena_offset_of(&value_of(trace, graph->outputs.at[i])->view);
}

static void describe(const struct builder *builder)
{
    fprintf(stderr, "clgemm: built %d steps and an arena of %zu bytes for", builder->step_count,
            builder->program->arena_bytes);
    for (int i = 0; i < builder->program->input_count; i++)
        fprintf(stderr, " %s", print_shape(builder->program->inputs[i].shape).text);
    fputc('\n', stderr);
    for (const struct draft *draft = builder->first; draft; draft = draft->next) {
        const struct step *step = draft->step;
        if (step->plan)
            fprintf(stderr, "clgemm:   %s\n", clgemm_plan_problem(step->plan));
        else
            fprintf(stderr, "clgemm:   %s %s\n", draft->name,
                    print_shape(draft->views->shape).text);
    }
}

struct building {
    struct builder builder;
    const struct graph *graph;
    const struct host_tensor *inputs;
};

static void build(void *argument)
{
    struct building *building = argument;
    struct builder *builder = &building->builder;
    struct trace *trace = &builder->trace;
    const struct graph *graph = building->graph;
    trace_graph(trace, graph, building->inputs);
    fuse(trace);
    /* Their values come first, and a step may give one the view of a copy. */
    struct view *inputs = NEW(&trace->pool, struct view, graph->inputs.count);
    for (int i = 0; i < graph->inputs.count; i++) {
        struct value *value = value_of(trace, graph->inputs.at[i]);
        if (value->uses)
            inputs[i] = value->view = emit(builder, value);
    }
    for (struct value *value = trace->first; value; value = value->later)
        if (value->uses && value->chain == value && value->kind != INPUT) {
            builder->value = value;
            value->view = emit(builder, value);
        }
    place_tensors(builder, inputs);
    bind_drafts(builder);
    if (builder->device->options.is_verbose)
        describe(builder);
}

struct program *build_program(const struct graph *graph, const struct device *device,
                              struct compiled *compiled, const struct host_tensor *inputs)
{
    struct program *program = NEW(NULL, struct program, 1);
    atomic_init(&program->references, 1);
    pthread_mutex_init(&program->lock, NULL);
    struct building building = {
        {.device = device, .compiled = compiled, .program = program}, graph, inputs};
    bool succeeded = attempt(build, &building);
    const struct node *node = building.builder.value ? building.builder.value->node : NULL;
    empty_pool(&building.builder.trace.pool);
    if (succeeded)
        return program;
    release_program(program);
    if (node)
        fail("%s \"%s\": %s", node->type, node->name, failure_message());
    fail_again();
}

void release_program(struct program *program)
{
    if (!program || atomic_fetch_sub(&program->references, 1) > 1)
        return;
    for (const struct step *step = program->steps; step; step = step->next)
        if (step->kernel)
            clReleaseKernel(step->kernel);
    for (const struct holding *holding = program->holdings; holding; holding = holding->next) {
        if (holding->memory)
            clReleaseMemObject(holding->memory);
        if (holding->shared)
            holding->shared->users--;
    }
    pthread_mutex_destroy(&program->lock);
    empty_pool(&program->pool);
    free(program);
}
