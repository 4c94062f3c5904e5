#include "base/gpu_units.h"

#include "base/numbers.h"
#include "base/text.h"

#include <string.h>

enum { SUB_GROUP_SIZES_INTEL = 0x4108 }; /* from cl_intel_required_subgroup_size */

#define NAME_OF(name) #name,
const char *const clg_matrix_unit_names[MATRIX_UNITS] = {"none", EACH_MATRIX_UNIT(NAME_OF)};

enum matrix_unit_id clg_amd_unit(const char *device_name)
{
    static const struct {
        const char *prefix;
        enum matrix_unit_id unit;
    } chips[] = {{"gfx90a", UNIT_gfx90a}, {"gfx94", UNIT_gfx942}, {"gfx950", UNIT_gfx942},
                 {"gfx110", UNIT_gfx11},  {"gfx115", UNIT_gfx11}, {"gfx120", UNIT_gfx12}};
    for (size_t i = 0; i < COUNT_OF(chips); i++)
        if (strncmp(device_name, chips[i].prefix, strlen(chips[i].prefix)) == 0)
            return chips[i].unit;
    return NO_UNIT;
}

/* The extension's functions are for the device's smallest sub-groups. */
enum matrix_unit_id clg_intel_unit(cl_device_id id)
{
    size_t sizes[16], bytes, least = SIZE_MAX;
    if (clGetDeviceInfo(id, SUB_GROUP_SIZES_INTEL, sizeof sizes, sizes, &bytes) != CL_SUCCESS)
        return NO_UNIT;
    for (size_t i = 0; i < bytes / sizeof *sizes; i++)
        least = sizes[i] < least ? sizes[i] : least;
    return least == 8 ? UNIT_dg2 : least == 16 ? UNIT_pvc : NO_UNIT;
}

clgemm_status clg_matrix_unit_parse(enum matrix_unit_id *unit, const char *name)
{
    char known[128] = "";
    for (*unit = NO_UNIT + 1; *unit < MATRIX_UNITS; ++*unit) {
        if (strcmp(name, clg_matrix_unit_names[*unit]) == 0)
            return CLGEMM_SUCCESS;
        clg_append(known, sizeof known, " %s", clg_matrix_unit_names[*unit]);
    }
    *unit = NO_UNIT;
    return clg_fail(CLGEMM_INVALID, "CLGEMM_MATRIX_UNIT is \"%.64s\"; use one of%s", name, known);
}
