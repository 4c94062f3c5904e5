/* The arguments and buffers that follow from a kernel's contraction. */
#include "common/arguments.h"
#include "solvers/kernel.h"

#include <string.h>

clgemm_type clg_input_type(const struct contraction *contraction)
{
    clgemm_type a = contraction->a.type, b = contraction->b.type;
    return type_bytes(a) == type_bytes(b) && !is_packed(a) ? a : CLGEMM_U8;
}

int64_t clg_input_units(const struct contraction *contraction, clgemm_type type, int64_t count)
{
    return type_bytes(clg_input_type(contraction)) == 1 ? bytes_of(type, count) : count;
}

void clg_aux_slots(struct aux slots[AUX_SLOTS], const struct contraction *contraction)
{
    const struct epilogue *epilogue = &contraction->epilogue;
    const struct operand *a = &contraction->a, *b = &contraction->b;
    slots[SLOT_BIAS] = epilogue->bias;
    slots[SLOT_A_SCALE] = epilogue->row_scale;
    slots[SLOT_B_SCALE] = a->block_scale.spread   ? a->block_scale
                          : b->block_scale.spread ? b->block_scale
                                                  : epilogue->column_scale;
    slots[SLOT_A_ZERO] = a->zero;
    slots[SLOT_B_ZERO] = b->zero;
    slots[SLOT_COUNTS] = (struct aux){contraction->groups ? PER_MATRIX : CLGEMM_NONE, CLGEMM_I32,
                                      CLGEMM_BUFFER_COUNTS};
    for (int i = 0; i < CLGEMM_MAX_EXTRAS; i++)
        slots[SLOT_T0 + i] = epilogue->extra[i];
}

static int64_t units(const struct contraction *contraction, const struct operand *operand,
                     int64_t count)
{
    bool is_input = operand == &contraction->a || operand == &contraction->b;
    return is_input ? clg_input_units(contraction, operand->type, count) : count;
}

static struct placement placement_of(const struct contraction *contraction,
                                     const struct operand *operand)
{
    struct placement placement = {.ld = units(contraction, operand, operand->ld),
                                  .inc = units(contraction, operand, operand->inc)};
    for (int axis = 0; axis < CLGEMM_MAX_BATCH_RANK; axis++)
        placement.batch_stride[axis] = units(contraction, operand, operand->batch_stride[axis]);
    return placement;
}

static struct window_arguments window_arguments_of(const struct contraction *contraction)
{
    const struct window *window = &contraction->window;
    const struct operand *input = window->on_b ? &contraction->b : &contraction->a;
    struct window_arguments arguments = {
        .image_pitch = units(contraction, input, window->image_pitch),
        .channels = (cl_int)window->channels,
        .tap_pitch = clg_divisor(window->tap_pitch),
    };
    for (int axis = 0; axis < CLGEMM_MAX_RANK; axis++) {
        arguments.input_pitch[axis] = units(contraction, input, window->input_pitch[axis]);
        arguments.input[axis] = (cl_int)window->input[axis];
        arguments.stride[axis] = (cl_int)window->stride[axis];
        arguments.dilation[axis] = (cl_int)window->dilation[axis];
        arguments.padding[axis] = (cl_int)window->padding[axis];
        arguments.output[axis] = clg_divisor(window->output[axis]);
        arguments.filter[axis] = clg_divisor(window->filter[axis]);
    }
    return arguments;
}

static struct phase_arguments phase_arguments_of(const struct contraction *contraction)
{
    struct phase_arguments arguments;
    clg_forward_axes(arguments.axes, &contraction->phases);
    for (int axis = 0; axis < CLGEMM_MAX_RANK; axis++) {
        arguments.fewer_outputs[axis] =
            clg_divisor(contraction->window.output[axis] - 1).multiplier;
        arguments.fewer_taps[axis] = clg_divisor(contraction->window.filter[axis] - 1).multiplier;
    }
    return arguments;
}

static void set_all_scalars(void *arguments, const struct scalars *scalars, bool reads_inputs)
{
    struct arguments *sizes = arguments;
    sizes->scalars = *scalars;
    if (!reads_inputs)
        sizes->k = sizes->tiling.steps = sizes->tiling.slice_steps = 0;
}

/* For a kernel without the epilogue. */
static void set_given_scalars(void *arguments, const struct scalars *scalars, bool reads_inputs)
{
    (void)reads_inputs;
    memcpy(((struct arguments *)arguments)->scalars.given, scalars->given, sizeof scalars->given);
}

/* In the order of KERNEL's parameters. */
static void add_buffers(struct launch *launch, const struct kernel *kernel,
                        const struct contraction *contraction, struct address scratch)
{
#define OFFSET_AT(member) (launch->scalars_at + offsetof(struct arguments, member))
    const struct operand *c = &contraction->c;
    clg_add_input(launch, address_of(&contraction->a), OFFSET_AT(a.offset));
    clg_add_input(launch, address_of(&contraction->b), OFFSET_AT(b.offset));
    clg_add_input(launch,
                  c->buffer == CLGEMM_BUFFER_C ? address_of(c) : (struct address){NO_BUFFER, 0},
                  OFFSET_AT(c.offset));
    clg_add_output(launch, address_of(&contraction->out), OFFSET_AT(out.offset));
    struct aux slots[AUX_SLOTS];
    clg_aux_slots(slots, contraction);
    for (size_t slot = 0; slot < AUX_SLOTS; slot++)
        if (slots[slot].spread)
            clg_add_input(launch, (struct address){slots[slot].buffer, 0},
                          OFFSET_AT(aux_offset) + slot * sizeof(cl_long));
    /* A kernel that joins has both in any case, but a NULL buffer costs a launch next to nothing.
     */
    const struct address none = {NO_BUFFER, 0}, persistent = {PERSISTENT_BUFFER, 0};
    if (kernel->scratch_bytes || contraction->joined_slices)
        clg_add_output(launch, kernel->scratch_bytes ? scratch : none, OFFSET_AT(scratch_offset));
    if (kernel->persistent_bytes || contraction->joined_slices)
        clg_add_output(launch, kernel->persistent_bytes ? persistent : none, NO_OFFSET);
}

void clg_add_kernel_arguments(struct kernel *kernel, const struct contraction *contraction,
                              struct address scratch)
{
    struct arguments arguments = {
        .scalars.alpha = {clg_scalar_bits(1, result_type(contraction->out.type))},
        .a = placement_of(contraction, &contraction->a),
        .b = placement_of(contraction, &contraction->b),
        .c = placement_of(contraction, &contraction->c),
        .out = placement_of(contraction, &contraction->out),
        .batch = (cl_int)contraction->batch,
        .m = (cl_int)contraction->m,
        .n = (cl_int)contraction->n,
        .k = (cl_int)contraction->k,
        .groups = (cl_int)contraction->groups,
        .a_axes = contraction->a_axes,
        .b_axes = contraction->b_axes,
        .shared_axes = contraction->shared_axes,
        .block = clg_divisor(contraction->block),
        .tiling = kernel->tiling,
        .join = kernel->join,
        .window = window_arguments_of(contraction),
    };
    for (size_t axis = 0; axis < COUNT_OF(arguments.batch_size); axis++)
        arguments.batch_size[axis] = clg_divisor(contraction->batch_size[axis]);
    size_t bytes = contraction->window.rank ? offsetof(struct arguments, phases)
                                            : offsetof(struct arguments, window);
    if (phase_count(contraction) > 1) {
        arguments.phases = phase_arguments_of(contraction);
        bytes = sizeof arguments;
    }
    if (has_triangles(contraction) || has_structured_input(contraction)) {
        arguments.triangles = (struct triangle_arguments){contraction->triangles, kernel->tile};
        bytes += sizeof arguments.triangles;
    }
    struct launch *launch = &kernel->launch;
    launch->scalars_at = launch->argument_bytes;
    launch->set_scalars =
        contraction->out.buffer == CLGEMM_BUFFER_OUT ? set_all_scalars : set_given_scalars;
    clg_add_arguments(launch, &arguments, bytes);
    add_buffers(launch, kernel, contraction, scratch);
}
