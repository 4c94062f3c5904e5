#include "plan/variant.h"

#include "support/files.h"
#include "support/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void add_source(struct variant *variant, const char *name)
{
    for (const struct embedded_file *file = clg_kernel_sources; file->name; file++)
        if (strcmp(file->name, name) == 0)
            variant->sources[variant->source_count++] = (const char *)file->text;
}

static void add_number(struct variant *variant, const char *name, int64_t value)
{
    char *added = strchr(variant->options, '\0');
    clg_append(variant->options, CLG_MAX_OPTIONS, " -D%s=%" PRId64, name, value);
    for (; *added; added++)
        *added = ascii_upper(*added);
}

void clg_variant_of(struct variant *variant, const struct step *step)
{
    const struct contraction *contraction = &step->contraction;
    const struct launch *launch = &step->launch;
    variant->sm_90a = launch->sm_90a;
    variant->source_count = 0;
    add_source(variant, "arguments.h");
    add_source(variant, "types.cl");
    add_source(variant, "kernel.cl");
    for (const char *const *name = launch->sources; *name; name++)
        add_source(variant, *name);

    /* Without -w, some drivers print their count of warnings on the program's standard error. */
    snprintf(variant->options, CLG_MAX_OPTIONS, "-w -DINPUT=%s -DOUTPUT=%s -DACCUMULATOR=%s",
             clg_type_name(contraction->type), clg_type_name(contraction->out_type),
             contraction->type == CLGEMM_F64 ? "double" : "float");
    add_number(variant, "GROUP_SIZE", launch->group_size);
    add_number(variant, "RANK", contraction->window.rank);
    add_number(variant, "A_K_MAJOR", contraction->a.k_major);
    add_number(variant, "B_K_MAJOR", contraction->b.k_major);
    add_number(variant, "BIAS", contraction->bias);
    add_number(variant, "PLANES", contraction->planes);
    for (int i = 0; i < launch->define_count; i++)
        add_number(variant, launch->defines[i].name, launch->defines[i].value);
}

uint64_t clg_variant_key(const struct variant *variant, const struct device *device)
{
    uint64_t key = hash_bytes(device->compiler_hash, PACKAGE_VERSION, sizeof PACKAGE_VERSION);
    for (cl_uint i = 0; i < variant->source_count; i++)
        key = hash_bytes(key, variant->sources[i], strlen(variant->sources[i]));
    return hash_bytes(key, variant->options, strlen(variant->options));
}

static struct placement placement_of(const struct operand *operand, clgemm_type type)
{
    return (struct placement){operand->workspace_offset / type_bytes(type), operand->ld,
                              operand->batch_stride, operand->plane_stride};
}

static struct window_arguments window_arguments_of(const struct window *window)
{
    struct window_arguments arguments = {
        .image_pitch = window->image_pitch,
        .channels = (cl_int)window->channels,
        .tap_pitch = clg_divisor(window->tap_pitch),
    };
    for (int axis = 0; axis < CLGEMM_MAX_RANK; axis++) {
        arguments.input_pitch[axis] = window->input_pitch[axis];
        arguments.input[axis] = (cl_int)window->input[axis];
        arguments.stride[axis] = (cl_int)window->stride[axis];
        arguments.dilation[axis] = (cl_int)window->dilation[axis];
        arguments.padding[axis] = (cl_int)window->padding[axis];
        arguments.output[axis] = clg_divisor(window->output[axis]);
        arguments.filter[axis] = clg_divisor(window->filter[axis]);
    }
    return arguments;
}

struct arguments clg_arguments_of(const struct step *step)
{
    const struct contraction *contraction = &step->contraction;
    struct arguments arguments = step->launch.arguments;
    arguments.a = placement_of(&contraction->a, contraction->type);
    arguments.b = placement_of(&contraction->b, contraction->type);
    arguments.out = placement_of(&contraction->out, contraction->out_type);
    arguments.bias_batch_stride = contraction->bias_batch_stride;
    arguments.batch = (cl_int)contraction->batch;
    arguments.m = (cl_int)contraction->m;
    arguments.n = (cl_int)contraction->n;
    arguments.k = (cl_int)contraction->k;
    arguments.window = window_arguments_of(&contraction->window);
    return arguments;
}
