#include "runtime/operands.h"

#include "runtime/checks.h"

#include <math.h>

enum { ALIGNMENT = 16 };

static const char *name_of(clgemm_buffer role)
{
    return role == CLGEMM_BUFFER_OUT ? "out (c in BLAS)" : clg_buffer_names[role];
}

static const clgemm_operands defaults = {
    .alpha = 1, .slope = 0.01, .low = -INFINITY, .high = INFINITY, .out_scale = 1};

static const struct sized_struct sized_operands = {
    "clgemm_operands", END_OF_FIELD(clgemm_operands, out_zero), sizeof defaults, &defaults};

void clgemm_operands_init(clgemm_operands *operands, size_t struct_size)
{
    clg_write_sized(operands, struct_size, &defaults, sizeof defaults);
}

static clgemm_status bind_buffer(struct bound_operands *bound, struct location *location,
                                 const clgemm_plan *plan, clgemm_buffer role, cl_mem buffer,
                                 size_t offset)
{
    clgemm_type type = clg_buffer_type(&plan->problem.formula, role);
    size_t element = (size_t)type_bytes(type);
    bool is_out = role == CLGEMM_BUFFER_OUT;
    const struct need need = {plan->problem_text, plan->bytes[role], element,
                              .reads =
                                  !is_out || (bound->reads_c && !bound->buffers[CLGEMM_BUFFER_C]),
                              .writes = is_out || role == CLGEMM_BUFFER_WORKSPACE};
    CLG_TRY(clg_locate_buffer(location, plan->context, name_of(role), buffer, offset, need));
    if (has_own_scales(type) && offset % 2)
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

clgemm_status clg_bind_operands(struct bound_operands *bound, const clgemm_plan *plan,
                                const clgemm_operands *operands)
{
    clgemm_operands own;
    CLG_TRY(clg_read_sized(&own, operands, &sized_operands));
    *bound = (struct bound_operands){.aligned = true};
    CLG_TRY(clg_bind_scalars(bound, plan, &own));
    bool in_place = !own.c && plan->c_is_like_output;
    const struct {
        bool used;
        cl_mem buffer;
        size_t offset;
    } given[CLG_BUFFERS] = {
        {bound->reads_inputs, own.a, own.a_offset},
        {bound->reads_inputs, own.b, own.b_offset},
        {bound->reads_c && !in_place, own.c, own.c_offset},
        {true, own.bias, own.bias_offset},
        {true, own.out, own.out_offset},
        {own.workspace != NULL, own.workspace, 0},
        {true, own.scale_a, own.scale_a_offset},
        {true, own.scale_b, own.scale_b_offset},
        {true, own.zero_a, own.zero_a_offset},
        {true, own.zero_b, own.zero_b_offset},
        {true, own.counts, own.counts_offset},
        {true, own.extra[0], own.extra_offset[0]},
        {true, own.extra[1], own.extra_offset[1]},
        {true, own.extra[2], own.extra_offset[2]},
    };
    struct location locations[CLG_BUFFERS] = {{0}};
    for (clgemm_buffer role = 0; role < (clgemm_buffer)CLG_BUFFERS; role++)
        if (given[role].used && plan->bytes[role])
            CLG_TRY(bind_buffer(bound, &locations[role], plan, role, given[role].buffer,
                                given[role].offset));
    if (bound->reads_c && in_place) {
        bound->buffers[CLGEMM_BUFFER_C] = bound->buffers[CLGEMM_BUFFER_OUT];
        bound->offsets[CLGEMM_BUFFER_C] = bound->offsets[CLGEMM_BUFFER_OUT];
    }
    return clg_check_apart(&plan->problem, locations);
}
