#include "runtime/operands.h"

#include "runtime/weights.h"

#include <math.h>
#include <string.h>

enum { ALIGNMENT = 16 };

static const clgemm_operands defaults = {.alpha = 1,
                                         .slope = 0.01,
                                         .low = -INFINITY,
                                         .high = INFINITY,
                                         .out_scale = 1,
                                         .keys = CLGEMM_ALL_KEYS};

static const struct sized_struct sized_operands = {
    "clgemm_operands", END_OF_FIELD(clgemm_operands, out_zero), sizeof defaults, &defaults};

void clgemm_operands_init(clgemm_operands *operands, size_t struct_size)
{
    clg_write_sized(operands, struct_size, &defaults, sizeof defaults);
}

static clgemm_status bind_buffer(struct bound_operands *bound, struct location *location,
                                 const clgemm_plan *plan, clgemm_buffer role, cl_mem buffer,
                                 size_t offset, size_t bytes)
{
    clgemm_type type = clg_buffer_type(&plan->problem.formula, role);
    size_t element = (size_t)type_bytes(type);
    bool is_out = role == CLGEMM_BUFFER_OUT;
    const struct need need = {plan->problem_text, bytes, element,
                              .reads = !is_out || bound->reads_output,
                              .writes = is_out || role == CLGEMM_BUFFER_WORKSPACE};
    CLG_TRY(clg_locate_buffer(location, plan->context, clg_buffer_name(&plan->problem, role),
                              buffer, offset, need));
    if (has_own_scales(type) && clg_types[type].bytes % 2 == 0 && offset % 2)
        return clg_fail(CLGEMM_INVALID, "b_offset is %zu; %s blocks start at even bytes", offset,
                        clg_type_name(type));
    bound->buffers[role] = buffer;
    bound->offsets[role] = (cl_long)(offset * element);
    if (!plan->needs_alignment && role != CLGEMM_BUFFER_WORKSPACE)
        return CLGEMM_SUCCESS;
    /* A device may work in the caller's own memory, wherever that starts. */
    if (role == CLGEMM_BUFFER_WORKSPACE && location->start % ALIGNMENT)
        return clg_fail(CLGEMM_INVALID, "the workspace's host pointer is not a multiple of 16");
    /* Single values and counts are read one at a time. */
    clgemm_spread spread = clg_buffer_spread(&plan->problem.formula, role);
    if (spread != CLGEMM_PER_TENSOR && role != CLGEMM_BUFFER_COUNTS)
        bound->aligned &= (location->start | offset * element) % ALIGNMENT == 0;
    return CLGEMM_SUCCESS;
}

struct given {
    cl_mem buffer;
    size_t offset;
};

static void list_given(struct given given[CLG_BUFFERS], const clgemm_operands *operands)
{
    const struct given listed[CLG_BUFFERS] = {
        {operands->a, operands->a_offset},
        {operands->b, operands->b_offset},
        {operands->c, operands->c_offset},
        {operands->bias, operands->bias_offset},
        {operands->out, operands->out_offset},
        {operands->workspace, 0},
        {operands->scale_a, operands->scale_a_offset},
        {operands->scale_b, operands->scale_b_offset},
        {operands->zero_a, operands->zero_a_offset},
        {operands->zero_b, operands->zero_b_offset},
        {operands->counts, operands->counts_offset},
        {operands->extra[0], operands->extra_offset[0]},
        {operands->extra[1], operands->extra_offset[1]},
        {operands->extra[2], operands->extra_offset[2]},
    };
    memcpy(given, listed, sizeof listed);
}

static clgemm_status bind_weights(struct bound_operands *bound, const clgemm_plan *plan,
                                  const clgemm_weights *weights)
{
    if (!*plan->weights_text)
        return clg_fail(CLGEMM_INVALID, "prepared weights need a plan with constant_b=1, not %s",
                        plan->problem_text);
    if (!weights)
        return clg_fail(CLGEMM_INVALID, "weights is NULL; %s takes B from clgemm_weights_prepare()",
                        plan->problem_text);
    if (weights->context != plan->context)
        return clg_fail(CLGEMM_INVALID, "the weights were prepared in another context");
    if (strcmp(weights->text, plan->weights_text) != 0)
        return clg_fail(CLGEMM_INVALID,
                        "the weights were prepared as \"%s\", and the plan needs \"%s\"",
                        weights->text, plan->weights_text);
    for (clgemm_buffer role = 0; role < (clgemm_buffer)CLG_BUFFERS; role++)
        if (is_constant(role)) {
            bound->buffers[role] = weights->memory;
            bound->offsets[role] = weights->layout.offsets[role];
        }
    return CLGEMM_SUCCESS;
}

/* Attention may be launched with fewer keys than it was planned for. */
static const struct problem *launched_problem(struct problem *shortened,
                                              const struct problem *planned,
                                              const clgemm_operands *operands)
{
    if (planned->operation != OPERATION_ATTENTION || operands->keys == CLGEMM_ALL_KEYS)
        return planned;
    *shortened = *planned;
    shortened->attention.keys = operands->keys;
    return shortened;
}

clgemm_status clg_bind_operands(struct bound_operands *bound, const clgemm_plan *plan,
                                const clgemm_operands *operands)
{
    clgemm_operands own;
    struct given given[CLG_BUFFERS];
    CLG_TRY(clg_read_sized(&own, operands, &sized_operands));
    list_given(given, &own);
    *bound = (struct bound_operands){.aligned = true};
    CLG_TRY(clg_bind_scalars(bound, plan, &own));
    if ((own.weights || *plan->weights_text) && plan->sequence.schedule.count)
        CLG_TRY(bind_weights(bound, plan, own.weights));
    const clgemm_buffer overwritten = clg_overwritten_input(&plan->problem);
    bool in_place = !given[overwritten].buffer && plan->c_is_like_output;
    bool unused[CLG_BUFFERS] = {[CLGEMM_BUFFER_A] = !bound->reads_inputs,
                                [CLGEMM_BUFFER_B] = !bound->reads_inputs,
                                [CLGEMM_BUFFER_C] = !bound->reads_c,
                                [CLGEMM_BUFFER_WORKSPACE] = !own.workspace};
    bool output_is_input = in_place && !unused[overwritten];
    unused[overwritten] |= in_place;
    bound->reads_output =
        output_is_input || plan->task.contraction.adds_transpose || plan->task.contraction.is_solve;
    struct location locations[CLG_BUFFERS] = {{0}};
    struct problem shortened;
    const struct problem *problem = launched_problem(&shortened, &plan->problem, &own);
    for (clgemm_buffer role = 0; role < (clgemm_buffer)CLG_BUFFERS; role++) {
        size_t bytes = plan->bytes[role];
        if (bytes && problem == &shortened && role <= CLGEMM_BUFFER_BIAS)
            bytes = (size_t)clg_problem_bytes(problem, role);
        if (bytes && !unused[role] && !bound->buffers[role])
            CLG_TRY(bind_buffer(bound, &locations[role], plan, role, given[role].buffer,
                                given[role].offset, bytes));
    }
    if (output_is_input) {
        bound->buffers[overwritten] = bound->buffers[CLGEMM_BUFFER_OUT];
        bound->offsets[overwritten] = bound->offsets[CLGEMM_BUFFER_OUT];
    }
    return clg_check_apart(problem, locations);
}

clgemm_status clg_bind_constants(struct bound_operands *bound, const clgemm_plan *plan,
                                 const clgemm_operands *operands)
{
    clgemm_operands own;
    struct given given[CLG_BUFFERS];
    struct location location;
    CLG_TRY(clg_read_sized(&own, operands, &sized_operands));
    list_given(given, &own);
    *bound = (struct bound_operands){.reads_inputs = true};
    for (clgemm_buffer role = 0; role < (clgemm_buffer)CLG_BUFFERS; role++)
        if (plan->bytes[role] && is_constant(role))
            CLG_TRY(bind_buffer(bound, &location, plan, role, given[role].buffer,
                                given[role].offset, plan->bytes[role]));
    return CLGEMM_SUCCESS;
}
