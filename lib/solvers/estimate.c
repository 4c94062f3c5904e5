#include "solvers/estimate.h"

#include <math.h>

/* OpenCL reports no bandwidth, but makers balance it against their compute units. */
double clg_memory_microseconds(const struct device *device, double bytes)
{
    double bytes_per_cycle = device->is_cpu ? 6 : 12;
    return bytes / (bytes_per_cycle * device->compute_units * device->clock_mhz);
}

double clg_kernel_microseconds(const struct device *device, const struct contraction *contraction,
                               double cycles)
{
    double m = (double)contraction->m, n = (double)contraction->n, k = (double)contraction->k;
    const struct window *window = &contraction->window;
    double phases = (double)phase_count(contraction);
    double input = (double)window->images * (double)window->channels * (double)window->input[0] *
                   (double)window->input[1] * (double)window->input[2];
    const struct type_facts *b = &clg_types[contraction->b.type];
    double a_bytes = fmin(m * k, is_window(contraction, &contraction->a) ? input : INFINITY) *
                     type_bytes(contraction->a.type);
    double b_bytes = fmin(n * k, window->on_b ? input : INFINITY) * b->bytes / b->elements *
                     (double)max64(contraction->groups, 1);
    double bytes = (a_bytes + b_bytes) * contraction->planes +
                   m * n * phases * contraction->slices * type_bytes(contraction->out.type);
    double memory = clg_memory_microseconds(device, bytes * (double)contraction->batch);
    double compute = cycles * clg_phase_share(contraction) / device->clock_mhz;
    /* The two overlap, but never perfectly. */
    return fmax(memory, compute) + 0.2 * fmin(memory, compute);
}

double clg_gpu_microseconds(const struct device *device, const struct contraction *contraction,
                            double working, double waiting)
{
    return clg_kernel_microseconds(device, contraction, hypot(working, waiting));
}
