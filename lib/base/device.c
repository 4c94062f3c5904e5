#include "base/device.h"

#include "base/numbers.h"
#include "base/text.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif
#include <stdio.h>
#include <string.h>

/* From cl_nv_device_attribute_query. */
enum { COMPUTE_CAPABILITY_MAJOR_NV = 0x4000, COMPUTE_CAPABILITY_MINOR_NV = 0x4001 };
enum { NVIDIA_VENDOR_ID = 0x10DE, MAX_PLATFORMS = 16 };

#define QUERY(id, parameter, value)                                                                \
    CLG_CALL(clGetDeviceInfo, id, parameter, sizeof(value), &(value), NULL)

static clgemm_status query_text(struct device *device, cl_device_info parameter, char *text)
{
    char whole[4 * CLG_MAX_NAME] = "";
    CLG_TRY(CLG_CALL(clGetDeviceInfo, device->id, parameter, sizeof whole - 1, whole, NULL));
    device->compiler_hash = hash_bytes(device->compiler_hash, whole, strlen(whole) + 1);
    clg_printable_line(text, CLG_MAX_NAME, whole);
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

/* A CPU device is the host. No driver's name for it tells. */
static bool host_has_vnni(void)
{
#ifdef __x86_64__
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && ecx & bit_AVX512VNNI;
#else
    return false;
#endif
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

clgemm_status clg_device_query(struct device *device, cl_device_id id)
{
    *device = (struct device){.id = id, .compiler_hash = HASH_START};
    char version[CLG_MAX_NAME];
    cl_device_type type;
    cl_uint vendor_id, units, clock, floats, doubles;
    cl_ulong local_bytes, buffer_bytes;
    size_t group_size, item_sizes[16];
    CLG_TRY(query_text(device, CL_DEVICE_VENDOR, device->vendor));
    CLG_TRY(query_text(device, CL_DEVICE_NAME, device->name));
    CLG_TRY(query_text(device, CL_DRIVER_VERSION, device->driver));
    CLG_TRY(query_text(device, CL_DEVICE_VERSION, version));
    CLG_TRY(QUERY(id, CL_DEVICE_TYPE, type));
    CLG_TRY(QUERY(id, CL_DEVICE_VENDOR_ID, vendor_id));
    CLG_TRY(QUERY(id, CL_DEVICE_MAX_COMPUTE_UNITS, units));
    CLG_TRY(QUERY(id, CL_DEVICE_MAX_CLOCK_FREQUENCY, clock));
    CLG_TRY(QUERY(id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, floats));
    CLG_TRY(QUERY(id, CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE, doubles));
    CLG_TRY(QUERY(id, CL_DEVICE_LOCAL_MEM_SIZE, local_bytes));
    CLG_TRY(QUERY(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, buffer_bytes));
    CLG_TRY(QUERY(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, group_size));
    CLG_TRY(QUERY(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, item_sizes));
    if (vendor_id == NVIDIA_VENDOR_ID)
        CLG_TRY(query_capability(device));
    device->is_gpu = type & CL_DEVICE_TYPE_GPU;
    device->is_cpu = type & CL_DEVICE_TYPE_CPU && !device->is_gpu;
    device->has_f64 = doubles != 0;
    device->compute_units = (int)max64(units, 1);
    device->clock_mhz = clock >= 100 ? (int)clock : 1000; /* some drivers report 0 or 1 */
    device->vector_bytes = 4 * (int)max64(floats, 1);
    device->has_vnni = device->is_cpu && device->vector_bytes == 64 && host_has_vnni();
    device->max_group_size = min64((int64_t)group_size, (int64_t)item_sizes[0]);
    device->local_bytes = (int64_t)local_bytes;
    device->max_buffer_bytes = (int64_t)buffer_bytes;
    device->is_llvmpipe = strstr(device->name, "llvmpipe") != NULL;
    if (device->is_llvmpipe) /* it promises more, and then allows no kernel more */
        device->max_group_size = min64(device->max_group_size, 32);
    strip_driver_noise(device->name);
    name_architecture(device);
    return CLGEMM_SUCCESS;
}

clgemm_status clg_device_list(cl_device_id ids[CLG_MAX_DEVICES], int *count, cl_context context)
{
    *count = 0;
    if (context) {
        size_t bytes;
        CLG_TRY(CLG_CALL(clGetContextInfo, context, CL_CONTEXT_DEVICES,
                         CLG_MAX_DEVICES * sizeof(cl_device_id), ids, &bytes));
        *count = (int)(bytes / sizeof(cl_device_id));
        return CLGEMM_SUCCESS;
    }
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        platform_count = 0;
    for (cl_uint i = 0; i < platform_count && i < MAX_PLATFORMS && *count < CLG_MAX_DEVICES; i++) {
        cl_uint found, room = (cl_uint)(CLG_MAX_DEVICES - *count);
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, room, ids + *count, &found) ==
            CL_SUCCESS)
            *count += (int)min64(found, room);
    }
    if (!*count)
        return clg_fail(CLGEMM_DRIVER_ERROR,
                        "no OpenCL %s found; install your GPU's OpenCL driver, or PoCL "
                        "(pocl-opencl-icd) to run on the CPU",
                        platform_count ? "device" : "platform");
    return CLGEMM_SUCCESS;
}

bool clg_device_within(cl_device_id id, const cl_device_id *ids, int count)
{
    for (int i = 0; i < count; i++)
        if (ids[i] == id)
            return true;
    cl_device_id parent = NULL;
    clGetDeviceInfo(id, CL_DEVICE_PARENT_DEVICE, sizeof(cl_device_id), &parent, NULL);
    return parent && clg_device_within(parent, ids, count);
}

static void lower_and_trim(char lowered[CLG_MAX_NAME], const char *text)
{
    size_t length = 0;
    for (text += strspn(text, " \t"); text[length] && length < CLG_MAX_NAME - 1; length++)
        lowered[length] = ascii_lower(text[length]);
    while (length && strchr(" \t\r\n", lowered[length - 1]))
        length--;
    lowered[length] = '\0';
}

static bool matches(const struct device *device, int index, const char *selector)
{
    char name[CLG_MAX_NAME];
    const char *end = selector;
    int64_t number;
    /* A larger number is part of a name, as in "4090". */
    if (clg_read_number(&end, &number) && !*end && number < CLG_MAX_DEVICES)
        return number == index;
    if (strcmp(selector, "cpu") == 0)
        return device->is_cpu;
    if (strcmp(selector, "gpu") == 0)
        return device->is_gpu;
    lower_and_trim(name, device->name);
    return strstr(name, selector) != NULL;
}

static int64_t merit(const struct device *device)
{
    return ((int64_t)device->is_gpu << 40) + (int64_t)device->compute_units * device->clock_mhz;
}

clgemm_status clg_device_select(cl_device_id *out, const char *selector, cl_context context)
{
    cl_device_id ids[CLG_MAX_DEVICES];
    int count;
    CLG_TRY(clg_device_list(ids, &count, context));
    const char *origin = selector ? "" : " (from CLGEMM_DEVICE)";
    if (!selector)
        selector = clg_environment("CLGEMM_DEVICE");
    char wanted[CLG_MAX_NAME], listing[CLG_MAX_MESSAGE / 2] = "";
    lower_and_trim(wanted, selector ? selector : "");
    int64_t best = -1;
    for (int i = 0; i < count; i++) {
        struct device device;
        bool usable = clg_device_query(&device, ids[i]) == CLGEMM_SUCCESS;
        clg_append(listing, sizeof listing, "%s%d: %s", i ? ", " : "", i,
                   usable ? device.name : clgemm_error_message());
        if (usable && matches(&device, i, wanted) && merit(&device) > best) {
            best = merit(&device);
            *out = ids[i];
        }
    }
    if (best < 0)
        return clg_fail(CLGEMM_INVALID, "no device matches \"%s\"%s; choose from %s", wanted,
                        origin, listing);
    return CLGEMM_SUCCESS;
}

clgemm_status clgemm_device_find(cl_device_id *out, const char *selector)
{
    CLG_REQUIRE(out);
    return clg_device_select(out, selector, NULL);
}
