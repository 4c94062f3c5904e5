#include "solvers/arguments_of.h"

enum { KERNEL_BUFFERS = 6 + AUX_SLOTS, LEAST_PARAMETER_BYTES = 1024 };
_Static_assert(offsetof(struct arguments, box) + KERNEL_BUFFERS * sizeof(cl_ulong) <=
                   LEAST_PARAMETER_BYTES,
               "the portable kernels' parameters fit every device");

clgemm_type clg_input_type(const struct contraction *contraction)
{
    clgemm_type a = contraction->a.type, b = contraction->b.type;
    return type_bytes(a) == type_bytes(b) && !is_packed(a) ? a : CLGEMM_U8;
}

int64_t clg_input_units(const struct contraction *contraction, clgemm_type type, int64_t count)
{
    return type_bytes(clg_input_type(contraction)) == 1 ? bytes_of(type, count) : count;
}

int clg_aux_slots(struct aux slots[AUX_SLOTS], const struct contraction *contraction)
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
    for (int slot = SLOT_BIAS + 1; slot < AUX_SLOTS; slot++)
        if (slots[slot].spread)
            return AUX_SLOTS;
    return 1;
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
    struct placement placement = {.offset = operand->workspace_offset,
                                  .ld = units(contraction, operand, operand->ld),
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
    const struct phases *phases = &contraction->phases;
    struct phase_arguments arguments;
    for (int axis = 0; axis < CLGEMM_MAX_RANK; axis++) {
        arguments.size[axis] = (cl_int)phases->size[axis];
        arguments.filter[axis] = (cl_int)phases->filter[axis];
        arguments.stride[axis] = (cl_int)phases->stride[axis];
        arguments.dilation[axis] = (cl_int)phases->dilation[axis];
        arguments.padding[axis] = (cl_int)phases->padding[axis];
        arguments.fewer_outputs[axis] =
            clg_divisor(contraction->window.output[axis] - 1).multiplier;
        arguments.fewer_taps[axis] = clg_divisor(contraction->window.filter[axis] - 1).multiplier;
    }
    return arguments;
}

struct arguments clg_arguments_of(const struct step *step)
{
    const struct contraction *contraction = &step->contraction;
    struct arguments arguments = step->launch.arguments;
    arguments.a = placement_of(contraction, &contraction->a);
    arguments.b = placement_of(contraction, &contraction->b);
    arguments.c = placement_of(contraction, &contraction->c);
    arguments.out = placement_of(contraction, &contraction->out);
    arguments.plane_stride =
        step->role == STEP_REDUCE ? contraction->a.plane_stride : contraction->out.plane_stride;
    arguments.batch = (cl_int)contraction->batch;
    arguments.m = (cl_int)contraction->m;
    arguments.n = (cl_int)contraction->n;
    arguments.k = (cl_int)contraction->k;
    arguments.groups = (cl_int)contraction->groups;
    arguments.a_axes = contraction->a_axes;
    arguments.b_axes = contraction->b_axes;
    arguments.shared_axes = contraction->shared_axes;
    for (size_t axis = 0; axis < COUNT_OF(arguments.batch_size); axis++)
        arguments.batch_size[axis] = clg_divisor(contraction->batch_size[axis]);
    arguments.block = clg_divisor(contraction->block);
    arguments.window = window_arguments_of(contraction);
    arguments.phases = phase_arguments_of(contraction);
    return arguments;
}
