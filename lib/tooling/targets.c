#include "tooling/targets.h"

#include "base/numbers.h"
#include "base/text.h"

#include <string.h>

static const struct target {
    const char *name;
    int compute_units, clock_mhz, local_kib, compute_capability;
    enum matrix_unit_id intel_unit;
} targets[] = {
    {"sm_75", 68, 1545, 48, 75, NO_UNIT},  /* GeForce RTX 2080 Ti */
    {"sm_80", 108, 1410, 48, 80, NO_UNIT}, /* A100 */
    {"sm_86", 82, 1695, 48, 86, NO_UNIT},  /* GeForce RTX 3090 */
    {"sm_89", 128, 2520, 48, 89, NO_UNIT}, /* GeForce RTX 4090 */
    {"sm_90", 132, 1755, 48, 90, NO_UNIT}, /* H100 */
    {"gfx906", 60, 1750, 64, 0, NO_UNIT},  /* Radeon VII */
    {"gfx90a", 104, 1700, 64, 0, NO_UNIT}, /* Instinct MI210 */
    {"gfx942", 304, 2100, 64, 0, NO_UNIT}, /* Instinct MI300X */
    {"gfx1030", 40, 2250, 64, 0, NO_UNIT}, /* Radeon RX 6900 XT */
    {"gfx1100", 48, 2500, 64, 0, NO_UNIT}, /* Radeon RX 7900 XTX */
    {"gfx1201", 32, 2970, 64, 0, NO_UNIT}, /* Radeon RX 9070 XT */
    {"dg2", 32, 2100, 64, 0, UNIT_dg2},    /* Arc A770 */
    {"pvc", 56, 1550, 128, 0, UNIT_pvc},   /* Data Center GPU Max 1100 */
};

static struct device device_of(const struct target *target)
{
    const bool is_amd = !target->compute_capability && !target->intel_unit;
    struct device device = {
        .compute_units = target->compute_units,
        .is_gpu = true,
        .is_discrete = true,
        .has_f64 = target->intel_unit != UNIT_dg2,
        .has_fma = true,
        .has_subnormals = true,
        .has_f64_fma = target->intel_unit != UNIT_dg2,
        .clock_mhz = target->clock_mhz,
        .compute_capability = target->compute_capability,
        .matrix_unit = is_amd ? clg_amd_unit(target->name) : target->intel_unit,
        .max_group_size = is_amd ? 256 : 1024,
        .local_bytes = target->local_kib << 10,
        .max_buffer_bytes = INT64_C(4) << 30,
    };
    clg_append(device.architecture, CLG_MAX_NAME, "%s", target->name);
    return device;
}

clgemm_status pose_target(struct device *device, const char *name)
{
    char known[256] = "";
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        if (strcmp(name, targets[i].name) == 0) {
            *device = device_of(&targets[i]);
            return CLGEMM_SUCCESS;
        }
        clg_append(known, sizeof known, " %s", targets[i].name);
    }
    return clg_fail(CLGEMM_INVALID, "unknown target \"%.64s\"; use one of%s", name, known);
}
