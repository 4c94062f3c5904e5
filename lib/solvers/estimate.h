/* The parts of a cost estimate that solvers share. */
#ifndef CLG_ESTIMATE_H
#define CLG_ESTIMATE_H

#include "solvers/costs.h"
#include "solvers/gpu_core.h"
#include "solvers/kernel.h"

#include <math.h>

enum { SECTOR_BYTES = 32 }; /* of a GPU's cache */

/* The estimated time to move so many bytes through main memory. */
double clg_memory_microseconds(const struct device *device, double bytes);

/* The estimated time of a kernel whose busiest core would compute for so many cycles, if every
 * phase had all the taps. */
double clg_kernel_microseconds(const struct device *device, const struct contraction *contraction,
                               double cycles);

/* Of a kernel on a GPU, whose memory is idle for the first `starting` cycles. */
double clg_gpu_microseconds(const struct device *device, const struct contraction *contraction,
                            double starting, double cycles);

/* The time of two things that go on at once. Where they take equally long, each delays the other by
 * the `contest`. */
static inline double overlapped(double a, double b, double contest)
{
    double longer = fmax(a, b), shorter = fmin(a, b);
    return longer + (longer > 0 ? contest * shorter * shorter / longer : 0);
}

/* What the busiest of so many `workers` gets of a launch's tiles. */
struct load {
    double tiles, steps;
};

/* A last round that leaves workers idle counts as a whole one if `raggedness` is 1, and only as its
 * share if that is 0. */
struct load clg_busiest(const struct kernel *kernel, const struct contraction *contraction,
                        int64_t workers, double raggedness);

/* The work-groups that a compute unit holds at once, if each work-item has so many `registers`. */
int64_t clg_resident_groups(const struct device *device, int64_t items, double registers,
                            int64_t local_bytes);

/* The cycles that the L2 cache takes to give all tiles their steps, each of so many `bytes`. */
double clg_cache_cycles(const struct kernel *kernel, const struct device *device,
                        const struct contraction *contraction, double bytes);

/* The estimated time that a launch takes to add its slices. */
double clg_join_microseconds(const struct kernel *kernel, const struct device *device,
                             const struct contraction *contraction);

/* The most that splitting the kernel's tiles could save. */
double clg_idle_microseconds(const struct kernel *kernel, const struct device *device,
                             const struct contraction *contraction);

/* That of a launch which adds so many slices of `bytes` each. */
double clg_reduction_microseconds(const struct device *device, double slices, double bytes,
                                  double written_bytes);

/* That of a launch in which so many work-items copy `bytes` into another layout. */
double clg_copy_microseconds(const struct device *device, double items, double bytes);

/* What launching costs the device, and the host. */
double clg_launch_microseconds(const struct device *device);
double clg_host_microseconds(const struct device *device);

enum { COMPILERS_LOCAL_BYTES = 1024 }; /* NVIDIA's adds a few to a kernel's own */

/* OpenCL reports 48 KiB on all NVIDIA GPUs, but static arrays may be as large as in CUDA. */
static inline int local_limit(const struct device *device)
{
    int capability = device->compute_capability;
    return (capability == 80 ? 163 : capability == 90 || capability == 100 ? 227 : 99) << 10;
}

/* Of a CPU's core. Only SSE and AVX have fewer than 32. */
static inline int vector_registers(const struct device *device)
{
    return device->vector_bytes == 32 || (device->vector_bytes == 16 && !device->has_neon) ? 16
                                                                                           : 32;
}

#endif
