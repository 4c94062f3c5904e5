/* Devices that need not be there, for the code that runs before any kernel does. */
#ifndef TESTS_POSES_H
#define TESTS_POSES_H

#include "tooling.h"

/* A `capability` of 0 makes it a GPU that is not NVIDIA's. */
static inline struct device posed_gpu(int capability)
{
    return (struct device){
        .architecture = "posed-gpu",
        .compute_units = 132,
        .is_gpu = true,
        .has_f64 = true,
        .has_fma = true,
        .has_f64_fma = true,
        .clock_mhz = 1755,
        .compute_capability = capability,
        .max_group_size = capability ? 1024 : 256,
        .local_bytes = 48 << 10,
        .max_buffer_bytes = INT64_C(20) << 30,
    };
}

static inline struct device posed_cpu(int vector_bytes)
{
    return (struct device){
        .architecture = "posed-cpu",
        .compute_units = 6,
        .is_cpu = true,
        .has_f64 = true,
        .has_fma = true,
        .has_f64_fma = true,
        .has_vnni = vector_bytes == 64,
        .clock_mhz = 2000,
        .vector_bytes = vector_bytes,
        .max_group_size = 4096,
        .local_bytes = 1 << 20,
        .max_buffer_bytes = INT64_C(8) << 30,
    };
}

static inline struct device posed_amx_cpu(void)
{
    struct device device = posed_cpu(64);
    device.has_avx512_bf16 = device.has_amx = true;
    device.compute_units = 64;
    return device;
}

#endif
