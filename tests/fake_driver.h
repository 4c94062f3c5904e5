/* A platform whose devices only answer queries. Linked into a suite, it replaces the real ones. */
#ifndef TESTS_FAKE_DRIVER_H
#define TESTS_FAKE_DRIVER_H

#include <clgemm.h>
#include <stdbool.h>

/* What is left at 0 is as on a sound device of OpenCL 3.0. */
struct fake_device {
    const char *name, *version, *profile, *extensions;
    cl_device_type type;
    cl_uint vendor_id, units, clock_mhz;
    size_t argument_bytes, least_sub_group;
    cl_device_fp_config f32_lacks, f64_lacks;
    bool is_integrated, lacks_f64, lacks_compiler, is_unavailable, is_big_endian;
};

/* The list ends with NULL. A device's id is its address. */
void install_fake_devices(const struct fake_device *const *devices);

#endif
