/* The parts of a cost estimate that solvers share. */
#ifndef CLG_ESTIMATE_H
#define CLG_ESTIMATE_H

#include "base/device.h"
#include "problem/contraction.h"

/* The estimated time to move so many bytes through main memory. */
double clg_memory_microseconds(const struct device *device, double bytes);

/* The estimated time of a kernel whose busiest compute unit computes for so many cycles. */
double clg_kernel_microseconds(const struct device *device, const struct contraction *contraction,
                               double cycles);

/* The same, if it would take `working` cycles with all waits hidden, and `waiting` with no contest
 * for the compute unit. The GPU solvers' constants are fitted to timings of an H100. */
double clg_gpu_microseconds(const struct device *device, const struct contraction *contraction,
                            double working, double waiting);

/* Of a CPU's core. Wide vectors come with 32, and so do Arm's. */
static inline int vector_registers(const struct device *device)
{
    return device->vector_bytes == 32 ? 16 : 32;
}

#endif
