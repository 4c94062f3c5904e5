/* Which matrix unit a GPU has. solvers/matrix_unit.c says what each can do. */
#ifndef CLG_GPU_UNITS_H
#define CLG_GPU_UNITS_H

#include "base/error.h"

/* `plain` is NVIDIA's instruction with only what AMD and Intel have around it, to measure that. */
#define EACH_MATRIX_UNIT(apply)                                                                    \
    apply(sm_75) apply(sm_80) apply(sm_89) apply(plain) apply(gfx90a) apply(gfx942) apply(gfx11)   \
        apply(gfx12) apply(dg2) apply(pvc)
#define UNIT_OF(name) UNIT_##name,
enum matrix_unit_id { NO_UNIT, EACH_MATRIX_UNIT(UNIT_OF) MATRIX_UNITS };

extern const char *const clg_matrix_unit_names[MATRIX_UNITS];

/* From the name that AMD's own driver gives a device. */
enum matrix_unit_id clg_amd_unit(const char *device_name);

/* For a device that has cl_intel_subgroup_matrix_multiply_accumulate. */
enum matrix_unit_id clg_intel_unit(cl_device_id id);

clgemm_status clg_matrix_unit_parse(enum matrix_unit_id *unit, const char *name);

#endif
