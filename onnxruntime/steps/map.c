/* The generator of elementwise kernels: it writes a chain of maps in the macros of cl/map.cl. */
#include "steps/steps.h"

#include <string.h>

enum { MOST_VARIABLES = 64 };

struct chain {
    struct builder *builder;
    const struct value *last;
    const char *text;
    bool divides_integers;
    int operand_count, variable_count;
    struct view operands[MOST_OPERANDS];
    const struct value *variables[MOST_VARIABLES];
};

#define APPEND(chain, format, ...)                                                                 \
    ((chain)->text =                                                                               \
         format_text(&(chain)->builder->trace.pool, "%s " format, (chain)->text, __VA_ARGS__))

/* A known number goes by value: as text, one that follows from a length would need a new program.
 */
static void read_operand(struct chain *chain, struct view view, int variable)
{
    const char *macro = "VARIABLE";
    if (view.buffer->data && is_uniform(&view)) {
        union number number = load_number(view.type, view.buffer->data, view.offset);
        uint32_t bits;
        memcpy(&bits, &(float){is_real(view.type) ? (float)number.real : 0}, sizeof bits);
        macro = is_real(view.type) ? "REAL" : "INTEGER";
        view.offset = is_real(view.type) ? bits : number.whole;
        view.buffer = NULL;
    }
    APPEND(chain, "%s(v%d, %d)", macro, variable, chain->operand_count);
    chain->operands[chain->operand_count++] = view;
}

static void write_function(struct chain *chain, const struct value *map, int variable,
                           const int operands[3])
{
    enum type from = operand_type(map);
    const char *to = types[map->type].name;
    if (divides_integers(map->function, from)) {
        APPEND(chain, "CHECK_DIVISOR(v%d)", operands[1]);
        chain->divides_integers = true;
    }
    APPEND(chain, "FUNCTION(v%d, %s, %s, v%d, v%d, v%d,", variable, to, types[from].name,
           operands[0], operands[1], operands[2]);
    /* Within a chain, f16 keeps the precision of f32 unless the model casts to it. */
    const char *text = function_text(map->function, from);
    if (gives_truth(map->function))
        APPEND(chain, "TRUTH(%s))", text);
    else if (map->function == COPY || !is_real(map->type))
        APPEND(chain, "AS_STORED(%s, %s))", to, text);
    else
        APPEND(chain, "%s)", text);
}

/* Returns the number of its variable. */
static int write_value(struct chain *chain, struct value *value)
{
    for (int i = 0; i < chain->variable_count; i++)
        if (chain->variables[i] == value)
            return i;
    int variable = chain->variable_count++;
    chain->variables[variable] = value;
    if (value->chain != chain->last) {
        struct view view = view_of(chain->builder, value);
        read_operand(chain, broadcast_view(&view, chain->last->shape), variable);
        return variable;
    }
    int operands[3] = {0};
    for (int i = 0; i < 3; i++)
        operands[i] = i < value->input_count ? write_value(chain, value->inputs[i]) : operands[0];
    write_function(chain, value, variable, operands);
    return variable;
}

static void launch_chain(struct chain *chain, const char *name)
{
    struct builder *builder = chain->builder;
    struct view *views = chain->operands;
    follow_output(views, chain->operand_count);
    /* A core does better along the pixels of an image than along its three colours. */
    int last = views->shape.rank - 1;
    if (builder->device->is_cpu && last && views->shape.size[last] < WIDTH &&
        views->shape.size[last] < views->shape.size[last - 1])
        for (int i = 0; i < chain->operand_count; i++)
            views[i] = permuted_view(&views[i], with_innermost(last - 1, last + 1));
    add_launch(builder,
               (struct launch){
                   .name = name,
                   .source = source_map,
                   .definitions = format_text(&builder->trace.pool,
                                              "#define CHAIN %s WRITE(column, v0);", chain->text),
                   .views = views,
                   .count = chain->operand_count,
                   .fault = chain->divides_integers ? "an integer is divided by zero" : NULL,
               });
}

void emit_copy(struct builder *builder, struct view to, struct view from)
{
    struct chain chain = {.builder = builder, .text = "", .operand_count = 1, .operands = {to}};
    read_operand(&chain, from, 0);
    launch_chain(&chain, "copy");
}

/* The result is laid out as the largest operand, and broadcasts wherever all of them do. */
struct view emit_map(struct builder *builder, struct value *value)
{
    struct chain chain = {.builder = builder, .last = value, .text = "", .operand_count = 1};
    write_value(&chain, value);
    struct view *inputs = chain.operands + 1, *largest = inputs;
    int count = chain.operand_count - 1;
    struct shape shape = value->is_output ? value->shape : varying_shape(inputs, count);
    for (int i = 0; i < count; i++) {
        inputs[i].shape = shape;
        if (element_count(varying_shape(&inputs[i], 1)) > element_count(varying_shape(largest, 1)))
            largest = &inputs[i];
    }
    bool is_whole = same_shape(varying_shape(largest, 1), shape);
    struct view result = chain.operands[0] =
        new_tensor(builder, value->type, shape, is_whole ? order_for(value, largest) : row_major());
    launch_chain(&chain, "map");
    return broadcast_view(&result, value->shape);
}
