#include "solvers/variant.h"

#include "base/files.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void clg_add_source(struct variant *variant, const char *name)
{
    for (const struct embedded_file *file = clg_kernel_sources; file->name; file++)
        if (strcmp(file->name, name) == 0)
            variant->sources[variant->source_count++] = (const char *)file->text;
}

/* The name is `prefix` and `name` together, in capitals. */
static void add_name(struct variant *variant, const char *prefix, const char *name)
{
    char *added = strchr(variant->options, '\0');
    clg_append(variant->options, CLG_MAX_OPTIONS, " -D%s%s=", prefix, name);
    for (; *added; added++)
        *added = ascii_upper(*added);
}

static void add_number(struct variant *variant, const char *prefix, const char *name, int64_t value)
{
    add_name(variant, prefix, name);
    clg_append(variant->options, CLG_MAX_OPTIONS, "%" PRId64, value);
}

static void add_word(struct variant *variant, const char *prefix, const char *name,
                     const char *word)
{
    add_name(variant, prefix, name);
    clg_append(variant->options, CLG_MAX_OPTIONS, "%s", word);
}

static const char *scalar_name(clgemm_type type)
{
    if (is_integer(type))
        return type == CLGEMM_I64 ? "ulong" : "uint";
    return type == CLGEMM_F64 ? "double" : "float";
}

/* The #line makes the compiler's messages name the user's text. */
static void add_expression(struct variant *variant, const char *prefix, const char *function,
                           struct expression expression)
{
    add_number(variant, prefix, "EXPRESSION", expression.text != NULL);
    clg_append(variant->expressions, sizeof variant->expressions,
               "EXPRESSION_OF_%s { return (\n#line 1 \"%s\"\n%s); }\n", function,
               expression.text ? expression.name : "", expression.text ? expression.text : "x");
}

const char *clg_complaint_about(struct expression expression, const char *log)
{
    char mark[CLGEMM_MAX_EXPRESSION + 8];
    int length = snprintf(mark, sizeof mark, "%s:1:", expression.name);
    const char *found = strstr(log, mark);
    if (found)
        return found + length;
    /* NVIDIA's compiler ignores #line, but quotes the line below "<kernel>:LINE:COLUMN: ...". */
    snprintf(mark, sizeof mark, "\n%s); }", expression.text);
    const char *quote = strstr(log, mark), *place = NULL;
    for (found = log; quote && (found = strstr(found, "<kernel>:")) && found < quote; found++)
        place = strchr(found + strlen("<kernel>:"), ':');
    return place ? place + 1 : NULL;
}

static void add_operand(struct variant *variant, const char *prefix,
                        const struct contraction *contraction, const struct operand *operand)
{
    add_word(variant, prefix, "TYPE", clg_type_name(operand->type));
    add_number(variant, prefix, "K_MAJOR", operand->k_major);
    add_number(variant, prefix, "PACKED", is_packed(operand->type));
    add_number(variant, prefix, "UNIT",
               clg_input_units(contraction, operand->type, 1) * !is_packed(operand->type));
    add_number(variant, prefix, "STRIDED", operand->strided);
    add_number(variant, prefix, "COMPLEX", operand->form);
    add_number(variant, prefix, "SIGNS", operand->signs);
    add_number(variant, prefix, "BLOCK_SCALE", operand->block_scale.spread != CLGEMM_NONE);
}

static void add_aux(struct variant *variant, const struct contraction *contraction)
{
    static const char *const names[AUX_SLOTS] = {"BIAS", "A_SCALE", "B_SCALE", "A_ZERO", "B_ZERO",
                                                 NULL,   "T0",      "T1",      "T2"};
    struct aux slots[AUX_SLOTS];
    add_number(variant, "", "AUX_BUFFERS", clg_aux_slots(slots, contraction) > 1);
    for (int slot = 0; slot < AUX_SLOTS; slot++) {
        if (!names[slot])
            continue;
        bool in_decoding = slot == SLOT_B_SCALE && slots[slot].spread == CLGEMM_PER_BLOCK;
        add_number(variant, "", names[slot], in_decoding ? CLGEMM_NONE : slots[slot].spread);
        add_word(variant, names[slot], "_TYPE",
                 clg_type_name(slots[slot].spread ? slots[slot].type : CLGEMM_U8));
    }
}

static void add_epilogue(struct variant *variant, const struct contraction *contraction)
{
    const struct epilogue *epilogue = &contraction->epilogue;
    clgemm_type out_type = contraction->out.type;
    add_word(variant, "", "OUTPUT", clg_type_name(out_type));
    add_word(variant, "", "RESULT", scalar_name(result_type(out_type)));
    add_word(variant, "", "C_TYPE", clg_type_name(contraction->c.type));
    add_number(variant, "", "OUT_BYTES", type_bytes(out_type));
    add_number(variant, "", "OUT_INTEGER", is_integer(out_type));
    add_number(variant, "", "OUT_STRIDED", contraction->out.strided);
    add_number(variant, "", "C_STRIDED", contraction->c.strided);
    add_number(variant, "", "COMPLEX", epilogue->complex);
    add_number(variant, "", "ACTIVATION", epilogue->activation);
    add_number(variant, "", "COORDINATES", epilogue->expression.text ? epilogue->coordinates : 0);
    add_number(variant, "", "BIAS_IN_SUMS",
               epilogue->bias.spread && epilogue->bias.type == CLGEMM_I32 &&
                   is_integer(sum_type(contraction)) && !is_integer(result_type(out_type)));
}

void clg_variant_of(struct variant *variant, const struct step *step)
{
    static const char *const shared[CLG_SHARED_SOURCES] = {
        "arguments.h",     "types.cl",  "x86.cl",    "nvidia.cl",
        "small_floats.cl", "packed.cl", "kernel.cl", "tiles.cl"};
    const struct contraction *contraction = &step->contraction;
    const struct launch *launch = &step->launch;
    variant->sm_90a = launch->sm_90a;
    variant->source_count = 0;
    for (int i = 0; i < CLG_SHARED_SOURCES; i++)
        clg_add_source(variant, shared[i]);
    for (const char *const *name = launch->sources; *name; name++)
        clg_add_source(variant, *name);

    /* Without -w, some drivers print their count of warnings on the program's standard error. */
    snprintf(variant->options, CLG_MAX_OPTIONS, "-w");
    *variant->expressions = '\0';
    add_expression(variant, "A_", "A", contraction->a.expression);
    add_expression(variant, "B_", "B", contraction->b.expression);
    add_expression(variant, "", "RESULT", contraction->epilogue.expression);
    if (contraction->out.type != CLGEMM_F64 &&
        (contraction->a.expression.text || contraction->b.expression.text ||
         contraction->epilogue.expression.text))
        clg_append(variant->options, CLG_MAX_OPTIONS, " -cl-single-precision-constant");
    add_word(variant, "", "INPUT", clg_type_name(clg_input_type(contraction)));
    /* A helper that unpacks integer weights writes floats. */
    bool unpacks = step->role == STEP_PACK && !is_integer(contraction->out.type);
    add_word(variant, "", "ACCUMULATOR",
             scalar_name(unpacks ? result_type(contraction->out.type) : sum_type(contraction)));
    add_operand(variant, "A_", contraction, &contraction->a);
    add_operand(variant, "B_", contraction, &contraction->b);
    add_number(variant, "", "A_ONES", contraction->a.ones);
    add_aux(variant, contraction);
    add_epilogue(variant, contraction);
    add_number(variant, "", "BATCH_RANK", contraction->batch_rank);
    add_number(variant, "", "GROUPED", contraction->groups > 0);
    add_number(variant, "", "PHASED", phase_count(contraction) > 1);
    add_number(variant, "", "RANK", contraction->window.rank);
    add_number(variant, "", "WINDOW_SIDE", contraction->window.on_b);
    add_number(variant, "", "PLANES", contraction->planes);
    add_number(variant, "", "GROUP_SIZE", launch->group_size);
    for (int i = 0; i < launch->define_count; i++)
        add_number(variant, "", launch->defines[i].name, launch->defines[i].value);
}

uint64_t clg_variant_key(const struct variant *variant, const struct device *device)
{
    uint64_t key = hash_bytes(device->compiler_hash, PACKAGE_VERSION, sizeof PACKAGE_VERSION);
    for (cl_uint i = 0; i < variant->source_count; i++)
        key = hash_bytes(key, variant->sources[i], strlen(variant->sources[i]));
    key = hash_bytes(key, variant->expressions, strlen(variant->expressions));
    return hash_bytes(key, variant->options, strlen(variant->options));
}
