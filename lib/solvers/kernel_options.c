/* The build options that follow from a kernel's contraction. No size is among them, so problems of
 * one kind share their programs. */
#include "base/text.h"
#include "solvers/kernel.h"

#include <stdio.h>

struct name {
    char text[32];
};

static struct name joined(const char *first, const char *second)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "%s%s", first, second);
    return name;
}

static void define_expression(struct launch *launch, const char *prefix, const char *head,
                              struct expression expression)
{
    clg_define(launch, joined(prefix, "EXPRESSION").text, expression.text != NULL);
    clg_variant_add_expression(&launch->variant, head, expression.name, expression.text);
}

static void define_expressions(struct launch *launch, const struct contraction *contraction)
{
    const struct expression a = contraction->a.expression, b = contraction->b.expression,
                            result = contraction->epilogue.expression;
    define_expression(launch, "A_", "EXPRESSION_OF_A", a);
    define_expression(launch, "B_", "EXPRESSION_OF_B", b);
    define_expression(launch, "", "EXPRESSION_OF_RESULT", result);
    if (contraction->out.type != CLGEMM_F64 && (a.text || b.text || result.text))
        clg_append(launch->variant.options, CLG_MAX_OPTIONS, " -cl-single-precision-constant");
}

static void define_input(struct launch *launch, const char *prefix,
                         const struct contraction *contraction, const struct operand *operand)
{
    clg_define_word(launch, joined(prefix, "TYPE").text, clg_type_name(operand->type));
    clg_define(launch, joined(prefix, "K_MAJOR").text, operand->k_major);
    clg_define(launch, joined(prefix, "PACKED").text,
               has_own_scales(operand->type) ? GGUF_BLOCKS : BIT_FIELDS * is_packed(operand->type));
    clg_define(launch, joined(prefix, "UNIT").text,
               clg_input_units(contraction, operand->type, 1) * !is_packed(operand->type));
    clg_define(launch, joined(prefix, "STRIDED").text, operand->strided);
    clg_define(launch, joined(prefix, "STRUCTURED").text, operand->structured);
    clg_define(launch, joined(prefix, "COMPLEX").text, operand->form);
    clg_define(launch, joined(prefix, "SIGNS").text, operand->signs);
    clg_define(launch, joined(prefix, "BLOCK_SCALE").text,
               operand->block_scale.spread != CLGEMM_NONE);
}

static void define_aux(struct launch *launch, const struct contraction *contraction)
{
#define NAME_OF(name) #name,
    static const char *const names[AUX_SLOTS] = {EACH_AUX_SLOT(NAME_OF)};
    struct aux slots[AUX_SLOTS];
    clg_aux_slots(slots, contraction);
    for (int slot = 0; slot < AUX_SLOTS; slot++) {
        clgemm_spread spread = slots[slot].spread;
        bool in_decoding = slot == SLOT_B_SCALE && spread == CLGEMM_PER_BLOCK;
        clg_define(launch, joined("HAS_", names[slot]).text, spread != CLGEMM_NONE);
        clg_define(launch, names[slot], in_decoding ? CLGEMM_NONE : spread);
        clg_define_word(launch, joined(names[slot], "_TYPE").text,
                        clg_type_name(spread ? slots[slot].type : CLGEMM_U8));
    }
}

static void define_epilogue(struct launch *launch, const struct contraction *contraction)
{
    const struct epilogue *epilogue = &contraction->epilogue;
    clgemm_type out_type = contraction->out.type;
    clg_define_word(launch, "OUTPUT", clg_type_name(out_type));
    clg_define_word(launch, "RESULT", clg_types[result_type(out_type)].arithmetic);
    clg_define_word(launch, "C_TYPE", clg_type_name(contraction->c.type));
    clg_define(launch, "OUT_BYTES", type_bytes(out_type));
    clg_define(launch, "OUT_INTEGER", is_integer(out_type));
    clg_define(launch, "OUT_STRIDED", contraction->out.strided);
    clg_define(launch, "C_STRIDED", contraction->c.strided);
    clg_define(launch, "COMPLEX", epilogue->complex);
    clg_define(launch, "ACTIVATION", epilogue->activation);
    clg_define(launch, "SMOOTH_ACTIVATION", epilogue->activation > CLGEMM_CLAMP);
    clg_define(launch, "COORDINATES", epilogue->expression.text ? epilogue->coordinates : 0);
    clg_define(launch, "BIAS_IN_SUMS",
               epilogue->bias.spread && epilogue->bias.type == CLGEMM_I32 &&
                   is_integer(sum_type(contraction)) && !is_integer(result_type(out_type)));
}

static bool has_stride_of_two(const struct contraction *contraction)
{
    bool has = phase_count(contraction) > 1;
    for (int axis = 0; axis < contraction->window.rank; axis++)
        has &= contraction->phases.stride[axis] == 2 && contraction->phases.dilation[axis] == 1;
    return has;
}

void clg_add_kernel_options(struct kernel *kernel, const struct device *device,
                            const struct contraction *contraction)
{
    struct launch *launch = &kernel->launch;
    /* A kernel without the epilogue, and so without its vectors, unpacks integers into floats. */
    clgemm_type sums =
        kernel->vector_width ? sum_type(contraction) : result_type(contraction->out.type);
    clg_define_word(launch, "INPUT", clg_type_name(clg_input_type(contraction)));
    clg_define_word(launch, "ACCUMULATOR", clg_types[sums].arithmetic);
    define_expressions(launch, contraction);
    define_input(launch, "A_", contraction, &contraction->a);
    define_input(launch, "B_", contraction, &contraction->b);
    clg_define(launch, "A_ONES", contraction->a.ones);
    clg_define(launch, "B_IN_PANELS", contraction->b.in_panels);
    clg_define(launch, "B_REVERSED", contraction->b.reversed);
    clg_define(launch, "JOINS", contraction->joined_slices > 0);
    define_aux(launch, contraction);
    define_epilogue(launch, contraction);
    clg_define(launch, "BATCH_RANK", contraction->batch_rank);
    clg_define(launch, "GROUPED", contraction->groups > 0);
    clg_define(launch, "PHASED", phase_count(contraction) > 1);
    clg_define(launch, "TRIANGULAR",
               has_triangles(contraction) || has_structured_input(contraction));
    clg_define(launch, "MASKS_OUTPUT", contraction->triangles.out != WHOLE_MATRIX);
    clg_define(launch, "STRIDE_IS_TWO", has_stride_of_two(contraction));
    clg_define(launch, "RANK", contraction->window.rank);
    clg_define(launch, "WINDOW_SIDE", contraction->window.on_b);
    clg_define(launch, "PLANES", contraction->planes);
    clg_define(launch, "HAS_SCRATCH", kernel->scratch_bytes || contraction->joined_slices);
    clg_define(launch, "HAS_PERSISTENT", kernel->persistent_bytes || contraction->joined_slices);
    clg_define(launch, "COMPUTE_CAPABILITY", device->compute_capability);
    clg_define(launch, "HAS_FMA", device->has_fma);
    clg_define(launch, "HAS_F64_FMA", device->has_f64_fma);
}
