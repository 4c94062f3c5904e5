/* What a device is, and whether it can run our kernels. */
#include "base/device.h"

#include "base/numbers.h"
#include "base/processor.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* From cl_nv_device_attribute_query. */
enum { COMPUTE_CAPABILITY_MAJOR_NV = 0x4000, COMPUTE_CAPABILITY_MINOR_NV = 0x4001 };
enum { NVIDIA_VENDOR_ID = 0x10DE, INTEL_VENDOR_ID = 0x8086, AMD_VENDOR_ID = 0x1002 };

/* What the full profile guarantees, and the kernels' arguments are laid out to fit. */
enum { ARGUMENT_BYTES = 1024 };

enum { NEON_BYTES = 16 };

#define QUERY(id, parameter, value)                                                                \
    CLG_CALL(clGetDeviceInfo, id, parameter, sizeof(value), &(value), NULL)

/* The caller frees `*text`. */
static clgemm_status query_whole_text(char **text, cl_device_id id, cl_device_info parameter)
{
    size_t bytes;
    CLG_TRY(CLG_CALL(clGetDeviceInfo, id, parameter, 0, NULL, &bytes));
    if (!(*text = calloc(bytes + 1, 1)))
        return clg_out_of_memory();
    clgemm_status status = CLG_CALL(clGetDeviceInfo, id, parameter, bytes, *text, NULL);
    if (status)
        free(*text);
    return status;
}

static clgemm_status query_text(struct device *device, cl_device_info parameter, char *text)
{
    char *whole;
    CLG_TRY(query_whole_text(&whole, device->id, parameter));
    device->compiler_hash = hash_bytes(device->compiler_hash, whole, strlen(whole) + 1);
    clg_printable_line(text, CLG_MAX_NAME, whole);
    free(whole);
    return CLGEMM_SUCCESS;
}

static clgemm_status query_mentions(bool *mentions, cl_device_id id, cl_device_info parameter,
                                    const char *word)
{
    char *whole;
    CLG_TRY(query_whole_text(&whole, id, parameter));
    *mentions = strstr(whole, word) != NULL;
    free(whole);
    return CLGEMM_SUCCESS;
}

/* Drops what changes with the driver: PoCL's "pthread-" or "cpu-", AMD's ":xnack-", and Mesa's
 * "(LLVM 15.0.6, DRM 3.49)". */
static void strip_driver_noise(char *name)
{
    static const char *const prefixes[] = {"pthread-", "cpu-"};
    size_t skip = strspn(name, " ");
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            skip = strlen(prefixes[i]);
    memmove(name, name + skip, strlen(name + skip) + 1);
    char *bracket = strrchr(name, '(');
    if (bracket && (strstr(bracket, "LLVM") || strstr(bracket, "DRM")))
        *bracket = '\0';
    size_t length = strcspn(name, ":");
    while (length && name[length - 1] == ' ')
        length--;
    name[length] = '\0';
}

/* Another driver for NVIDIA's cards, such as Mesa's, may not know the query. */
static clgemm_status query_capability(struct device *device)
{
    cl_uint major, minor;
    cl_int error =
        clGetDeviceInfo(device->id, COMPUTE_CAPABILITY_MAJOR_NV, sizeof major, &major, NULL);
    if (error == CL_INVALID_VALUE)
        return CLGEMM_SUCCESS;
    CLG_TRY(clg_check(error, "clGetDeviceInfo"));
    CLG_TRY(QUERY(device->id, COMPUTE_CAPABILITY_MINOR_NV, minor));
    device->compute_capability = (int)(10 * major + minor);
    return CLGEMM_SUCCESS;
}

/* CPUID speaks for a device only if that is the host's own CPU. One that can call the host's
 * functions as native kernels is; a remote one is not. */
static void query_instructions(struct device *device)
{
    cl_device_exec_capabilities can = 0;
    if (!device->is_cpu || device->is_llvmpipe)
        return;
    clGetDeviceInfo(device->id, CL_DEVICE_EXECUTION_CAPABILITIES, sizeof can, &can, NULL);
    const bool is_host = can & CL_EXEC_NATIVE_KERNEL;
    const struct x86_features host =
        is_host && device->vector_bytes == 64 ? clg_x86_features() : (struct x86_features){0};
    device->has_avx_vnni = is_host && clg_x86_features().avx_vnni;
    device->has_neon_dots = is_host && clg_host_has_neon_dots();
    device->has_vnni = host.vnni;
    device->has_avx512_bf16 = host.avx512_bf16 || device->has_stand_ins;
    device->has_amx = host.amx || device->has_stand_ins;
}

static clgemm_status query_matrix_unit(struct device *device, cl_uint vendor_id)
{
    bool has_dpas = false;
    if (device->is_gpu && vendor_id == AMD_VENDOR_ID)
        device->matrix_unit = clg_amd_unit(device->name);
    if (device->is_gpu && vendor_id == INTEL_VENDOR_ID)
        CLG_TRY(query_mentions(&has_dpas, device->id, CL_DEVICE_EXTENSIONS,
                               "cl_intel_subgroup_matrix_multiply_accumulate"));
    if (has_dpas)
        CLG_TRY(query_mentions(&has_dpas, device->id, CL_DEVICE_EXTENSIONS,
                               "cl_intel_subgroup_local_block_io"));
    if (has_dpas)
        device->matrix_unit = clg_intel_unit(device->id);
    /* Intel counts vector engines, but a work-group runs on an Xe-core. */
    const int engines = device->matrix_unit == UNIT_dg2 ? 16 : 8;
    if (has_dpas && device->matrix_unit && device->compute_units % engines == 0) {
        device->engines = engines;
        device->compute_units /= engines;
        device->unit_lanes = 128;
    }
    return CLGEMM_SUCCESS;
}

/* Under another name, so that it shares no database with the device as it really is. */
static clgemm_status force_matrix_unit(struct device *device, const char *unit)
{
    enum { MOST_STAND_IN_ITEMS = 256 }; /* each has a whole warp's operands, on a CPU's stack */
    CLG_TRY(clg_matrix_unit_parse(&device->matrix_unit, unit));
    clg_append(device->name, CLG_MAX_NAME, " as %s", unit);
    clg_append(device->architecture, CLG_MAX_NAME, " as %s", unit);
    if (device->has_stand_ins)
        device->max_group_size = min64(device->max_group_size, MOST_STAND_IN_ITEMS);
    return CLGEMM_SUCCESS;
}

static void name_architecture(struct device *device)
{
    if (device->compute_capability)
        snprintf(device->architecture, CLG_MAX_NAME, "sm_%d", device->compute_capability);
    else if (device->is_cpu)
        snprintf(device->architecture, CLG_MAX_NAME, "cpu-%d-bit", 8 * device->vector_bytes);
    else /* AMD's names, such as gfx90a, are architectures; for others we know no better. */
        memcpy(device->architecture, device->name, CLG_MAX_NAME);
}

/* CL_FP_FMA says that fma() is there, not that it is fast: PoCL's answer may be for the machine
 * that built it, and every device with f64 must claim it for that. A CPU device is the host, but
 * llvmpipe compiles as for a GPU. */
static bool has_fast_fma(const struct device *device, cl_device_fp_config config)
{
    bool is_claimed = config & CL_FP_FMA;
    return device->is_cpu && !device->is_llvmpipe ? clg_host_has_fma(is_claimed) : is_claimed;
}

static clgemm_status query_arithmetic(struct device *device)
{
    cl_uint floats, doubles;
    cl_device_fp_config f32, f64 = 0;
    CLG_TRY(QUERY(device->id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, floats));
    CLG_TRY(QUERY(device->id, CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE, doubles));
    CLG_TRY(QUERY(device->id, CL_DEVICE_SINGLE_FP_CONFIG, f32));
    if (doubles)
        CLG_TRY(QUERY(device->id, CL_DEVICE_DOUBLE_FP_CONFIG, f64));
    device->has_f64 = doubles != 0;
    device->has_subnormals = f32 & CL_FP_DENORM;
    device->has_fma = has_fast_fma(device, f32);
    device->has_f64_fma = device->has_f64 && has_fast_fma(device, f64);
    device->vector_bytes = 4 * (int)max64(floats, 1);
    query_instructions(device);
    return CLGEMM_SUCCESS;
}

static clgemm_status query_size(struct device *device, cl_uint vendor_id)
{
    cl_uint units, clock;
    cl_ulong local_bytes, buffer_bytes;
    size_t group_size, item_sizes[16];
    CLG_TRY(QUERY(device->id, CL_DEVICE_MAX_COMPUTE_UNITS, units));
    CLG_TRY(QUERY(device->id, CL_DEVICE_MAX_CLOCK_FREQUENCY, clock));
    CLG_TRY(QUERY(device->id, CL_DEVICE_LOCAL_MEM_SIZE, local_bytes));
    CLG_TRY(QUERY(device->id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, buffer_bytes));
    CLG_TRY(QUERY(device->id, CL_DEVICE_MAX_WORK_GROUP_SIZE, group_size));
    CLG_TRY(QUERY(device->id, CL_DEVICE_MAX_WORK_ITEM_SIZES, item_sizes));
    device->compute_units = (int)max64(units, 1);
    /* NVIDIA counts multiprocessors, and Intel single vector engines. */
    device->unit_lanes = !device->is_gpu                 ? 1
                         : vendor_id == NVIDIA_VENDOR_ID ? 128
                         : vendor_id == INTEL_VENDOR_ID  ? 8
                                                         : 64;
    device->clock_mhz = clock >= 100 ? (int)clock : 1000; /* some drivers report 0 or 1 */
    device->max_group_size = min64((int64_t)group_size, (int64_t)item_sizes[0]);
    if (device->is_llvmpipe) /* it promises more, and then allows no kernel more */
        device->max_group_size = min64(device->max_group_size, 32);
    device->local_bytes = (int64_t)local_bytes;
    device->max_buffer_bytes = (int64_t)buffer_bytes;
    return CLGEMM_SUCCESS;
}

/* OpenCL 2.0 deprecates the query, so a driver may not know it. */
static clgemm_status query_discrete(struct device *device)
{
    cl_bool unified = CL_TRUE;
    cl_int error =
        clGetDeviceInfo(device->id, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof unified, &unified, NULL);
    device->is_discrete = device->is_gpu && !unified;
    return error == CL_INVALID_VALUE ? CLGEMM_SUCCESS : clg_check(error, "clGetDeviceInfo");
}

static clgemm_status refuse(const struct device *device, const char *reason)
{
    return clg_fail(CLGEMM_UNSUPPORTED, "%s %s", device->name, reason);
}

/* The embedded profile may leave out each of these. */
static clgemm_status check_profile(const struct device *device)
{
    bool is_embedded, has_int64;
    size_t argument_bytes;
    cl_device_fp_config f32;
    CLG_TRY(query_mentions(&is_embedded, device->id, CL_DEVICE_PROFILE, "EMBEDDED_PROFILE"));
    if (!is_embedded)
        return CLGEMM_SUCCESS;
    CLG_TRY(query_mentions(&has_int64, device->id, CL_DEVICE_EXTENSIONS, "cles_khr_int64"));
    CLG_TRY(QUERY(device->id, CL_DEVICE_MAX_PARAMETER_SIZE, argument_bytes));
    CLG_TRY(QUERY(device->id, CL_DEVICE_SINGLE_FP_CONFIG, f32));
    if (!has_int64)
        return refuse(device, "has the embedded profile without 64-bit integers (cles_khr_int64)");
    if (argument_bytes < ARGUMENT_BYTES)
        return refuse(device, "has the embedded profile with under 1024 bytes of kernel arguments");
    if (!(f32 & CL_FP_ROUND_TO_NEAREST))
        return refuse(device, "has the embedded profile without rounding to nearest");
    if (!(f32 & CL_FP_INF_NAN))
        return refuse(device, "has the embedded profile without infinities and NaNs");
    return CLGEMM_SUCCESS;
}

static clgemm_status check_can_serve(const struct device *device, const char *version)
{
    cl_bool is_available, has_compiler, is_little_endian;
    if (strncmp(version, "OpenCL 1.0", 10) == 0 || strncmp(version, "OpenCL 1.1", 10) == 0)
        return clg_fail(CLGEMM_UNSUPPORTED, "%s has %.10s (libclgemm needs 1.2)", device->name,
                        version);
    CLG_TRY(QUERY(device->id, CL_DEVICE_AVAILABLE, is_available));
    CLG_TRY(QUERY(device->id, CL_DEVICE_COMPILER_AVAILABLE, has_compiler));
    CLG_TRY(QUERY(device->id, CL_DEVICE_ENDIAN_LITTLE, is_little_endian));
    if (!is_available)
        return refuse(device, "is not available");
    if (!has_compiler)
        return refuse(device, "has no OpenCL C compiler");
    if (!is_little_endian != (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__))
        return refuse(device, "has another byte order than the host");
    return check_profile(device);
}

clgemm_status clg_device_query(struct device *device, cl_device_id id)
{
    *device = (struct device){.id = id, .compiler_hash = HASH_START};
    char version[CLG_MAX_NAME];
    cl_device_type type;
    cl_uint vendor_id;
    CLG_TRY(query_text(device, CL_DEVICE_VENDOR, device->vendor));
    CLG_TRY(query_text(device, CL_DEVICE_NAME, device->name));
    CLG_TRY(query_text(device, CL_DRIVER_VERSION, device->driver));
    CLG_TRY(query_text(device, CL_DEVICE_VERSION, version));
    CLG_TRY(QUERY(id, CL_DEVICE_TYPE, type));
    CLG_TRY(QUERY(id, CL_DEVICE_VENDOR_ID, vendor_id));
    device->is_gpu = type & CL_DEVICE_TYPE_GPU;
    device->is_cpu = type & CL_DEVICE_TYPE_CPU && !device->is_gpu;
    device->is_llvmpipe = strstr(device->name, "llvmpipe") != NULL;
    device->has_stand_ins = clg_environment("CLGEMM_STAND_INS") != NULL;
    strip_driver_noise(device->name);
    CLG_TRY(check_can_serve(device, version));
    CLG_TRY(query_arithmetic(device));
    CLG_TRY(query_size(device, vendor_id));
    CLG_TRY(query_discrete(device));
    if (vendor_id == NVIDIA_VENDOR_ID)
        CLG_TRY(query_capability(device));
    CLG_TRY(query_matrix_unit(device, vendor_id));
    name_architecture(device);
    if (clg_environment("CLGEMM_MATRIX_UNIT"))
        CLG_TRY(force_matrix_unit(device, clg_environment("CLGEMM_MATRIX_UNIT")));
    /* PoCL reports a width of 1 for Arm. Stored databases have that in the architecture's name. */
    device->has_neon = device->is_cpu && !device->is_llvmpipe && clg_host_has_neon();
    if (device->has_neon)
        device->vector_bytes = NEON_BYTES;
    return CLGEMM_SUCCESS;
}
