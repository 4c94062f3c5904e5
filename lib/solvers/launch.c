/* How a launch describes itself. */
#include "base/text.h"
#include "solvers/step.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

void clg_launch_init(struct launch *launch, const struct schedule *schedule)
{
    memset(launch, 0, schedule->launches ? sizeof *launch : offsetof(struct launch, variant));
    launch->is_described = schedule->launches != NULL;
    if (!launch->is_described)
        return;
    /* Without -w, some drivers print their count of warnings on the program's standard error. */
    clg_append(launch->variant.options, CLG_MAX_OPTIONS, "-w");
    clg_add_sources(launch, "public_enums.h", "common/shared.h", "common/types.cl",
                    "common/tiling.cl");
}

void clg_add_source_list(struct launch *launch, const char *const *names)
{
    for (; launch->is_described && *names; names++)
        clg_variant_add_source(&launch->variant, *names);
}

void clg_define_word(struct launch *launch, const char *name, const char *word)
{
    if (launch->is_described)
        clg_variant_define(&launch->variant, name, word);
}

void clg_define(struct launch *launch, const char *name, int64_t value)
{
    if (!launch->is_described)
        return;
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, value);
    clg_define_word(launch, name, digits);
}

void clg_define_element(struct launch *launch, int bytes)
{
    static const char *const names[] = {
        [1] = "uchar", [2] = "ushort", [4] = "uint", [8] = "ulong", [16] = "uint4"};
    clg_define_word(launch, "ELEMENT", names[bytes]);
}

void clg_add_arguments(struct launch *launch, const void *arguments, size_t bytes)
{
    if (!launch->is_described)
        return;
    memcpy(launch->arguments + launch->argument_bytes, arguments, bytes);
    launch->argument_bytes += (size_t)round_up((int64_t)bytes, sizeof(cl_ulong));
}

static void add_binding(struct launch *launch, struct binding binding)
{
    if (launch->is_described)
        launch->bindings[launch->binding_count++] = binding;
}

void clg_add_input(struct launch *launch, struct address address, size_t offset_at)
{
    add_binding(launch, (struct binding){address, offset_at, false});
}

void clg_add_output(struct launch *launch, struct address address, size_t offset_at)
{
    add_binding(launch, (struct binding){address, offset_at, true});
}

void clg_spread_items(struct launch *launch, const struct device *device, int64_t items,
                      int64_t largest_group)
{
    launch->group_size = min64(device->max_group_size, largest_group);
    launch->groups = ceil_div(items, launch->group_size);
}

bool clg_writes_output(const struct launch *launch)
{
    for (int i = 0; i < launch->binding_count; i++)
        if (launch->bindings[i].is_written &&
            launch->bindings[i].address.buffer == CLGEMM_BUFFER_OUT)
            return true;
    return false;
}

cl_ulong clg_scalar_bits(double value, clgemm_type type)
{
    if (type == CLGEMM_I32)
        return (cl_uint)(cl_int)fmin(fmax(value, INT32_MIN), INT32_MAX);
    if (type == CLGEMM_I64)
        return (cl_ulong)(value >= 0x1p63 ? INT64_MAX : (cl_long)fmax(value, -0x1p63));
    cl_ulong wide;
    cl_uint narrow;
    float single = (float)value;
    memcpy(&wide, &value, sizeof wide);
    memcpy(&narrow, &single, sizeof narrow);
    return type == CLGEMM_F64 ? wide : narrow;
}
