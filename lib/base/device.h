/* What the library needs to know about a device, and how one is picked. */
#ifndef CLG_DEVICE_H
#define CLG_DEVICE_H

#include "base/gpu_units.h"

#include <stdbool.h>

enum { CLG_MAX_NAME = 256, CLG_MAX_DEVICES = 64 };

/* The constants of the cost estimates, where a database has them. See solvers/costs.h. */
enum { CLG_COST_TABLES = 16, CLG_MAX_COSTS = 40 };
struct fitted_costs {
    bool exist;
    float values[CLG_COST_TABLES][CLG_MAX_COSTS];
};

struct device {
    cl_device_id id;
    /* The identity that a tuning database is filed under. It survives driver updates. */
    char vendor[CLG_MAX_NAME], name[CLG_MAX_NAME], architecture[CLG_MAX_NAME];
    int compute_units;
    int engines; /* if not 0, the driver counts so many for each compute unit */
    char driver[CLG_MAX_NAME];
    uint64_t compiler_hash; /* of everything that can change what a source compiles to */

    bool is_cpu, is_gpu, has_f64;
    bool is_discrete;                 /* a GPU with memory of its own */
    bool has_fma, has_f64_fma;        /* in hardware; elsewhere fma() is a slow routine */
    bool has_subnormals;              /* of f32 */
    bool has_vnni;                    /* AVX-512's dot products of bytes */
    bool has_avx_vnni, has_neon_dots; /* the same in 256 bits, and on Arm */
    bool has_avx512_bf16, has_amx, has_neon;
    bool has_stand_ins; /* those two and the matrix unit are plain OpenCL C, for tests */
    bool is_llvmpipe;   /* Mesa's CPU device, which has limits that it does not report */
    int clock_mhz;
    int unit_lanes;         /* roughly, the f32 lanes of a compute unit, to compare vendors' GPUs */
    int vector_bytes;       /* of one native vector */
    int compute_capability; /* NVIDIA's, such as 90; else 0 */
    enum matrix_unit_id matrix_unit; /* unless the capability says which; see matrix_unit_of() */
    int64_t max_group_size, local_bytes, max_buffer_bytes;
    struct fitted_costs costs;
};

static inline int reported_units(const struct device *device)
{
    return device->compute_units * (device->engines ? device->engines : 1);
}

/* On sm_90, the warp-wide instruction for 8-bit floats only widens them to f16. */
static inline enum matrix_unit_id matrix_unit_of(const struct device *device)
{
    const int capability = device->compute_capability;
    if (device->matrix_unit || capability < 75)
        return device->matrix_unit;
    return capability < 80                         ? UNIT_sm_75
           : capability == 89 || capability >= 120 ? UNIT_sm_89
                                                   : UNIT_sm_80;
}

/* CLGEMM_UNSUPPORTED, with the reason, for a device that cannot run our kernels. Its name and kind
 * are filled in even then. */
clgemm_status clg_device_query(struct device *device, cl_device_id id);

/* The devices of `context` or, if that is NULL, of all platforms. There is at least one. */
clgemm_status clg_device_list(cl_device_id ids[CLG_MAX_DEVICES], int *count, cl_context context);

/* Whether `id` is one of `ids`, or a sub-device of one. */
bool clg_device_within(cl_device_id id, const cl_device_id *ids, int count);

/* clgemm_device_find(), among the devices that clg_device_list() gives. */
clgemm_status clg_device_select(cl_device_id *out, const char *selector, cl_context context);

#endif
