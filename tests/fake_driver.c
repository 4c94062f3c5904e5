#include "fake_driver.h"

#include <string.h>

static const struct fake_device *const *installed;

void install_fake_devices(const struct fake_device *const *devices)
{
    installed = devices;
}

struct reply {
    size_t room;
    void *value;
    size_t *bytes;
};

static cl_int answer(struct reply reply, const void *value, size_t bytes)
{
    if (reply.value && reply.room < bytes)
        return CL_INVALID_VALUE;
    if (reply.value)
        memcpy(reply.value, value, bytes);
    if (reply.bytes)
        *reply.bytes = bytes;
    return CL_SUCCESS;
}

static cl_int answer_text(struct reply reply, const char *text, const char *otherwise)
{
    text = text ? text : otherwise;
    return answer(reply, text, strlen(text) + 1);
}

#define ANSWER(type, value) answer(reply, &(type){value}, sizeof(type))

/* The signatures are those of cl.h.
 * NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-non-const-parameter)
 */
cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    if (room)
        *platforms = (cl_platform_id)installed;
    *count = 1;
    return CL_SUCCESS;
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *ids,
                      cl_uint *count)
{
    (void)platform, (void)type;
    for (*count = 0; *count < room && installed[*count]; ++*count)
        ids[*count] = (cl_device_id)installed[*count];
    return CL_SUCCESS;
}

cl_int clGetDeviceInfo(cl_device_id id, cl_device_info name, size_t room, void *value,
                       size_t *bytes)
{
    const struct fake_device *device = (const struct fake_device *)id;
    const struct reply reply = {room, value, bytes};
    const cl_device_fp_config ieee = CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA;
    switch (name) {
    case CL_DEVICE_NAME:
    case CL_DEVICE_VENDOR:
    case CL_DRIVER_VERSION:
        return answer_text(reply, device->name, "");
    case CL_DEVICE_VERSION:
        return answer_text(reply, device->version, "OpenCL 3.0 fake");
    case CL_DEVICE_PROFILE:
        return answer_text(reply, device->profile, "FULL_PROFILE");
    case CL_DEVICE_EXTENSIONS:
        return answer_text(reply, device->extensions, "");
    case CL_DEVICE_TYPE:
        return ANSWER(cl_device_type, device->type ? device->type : CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_VENDOR_ID:
        return ANSWER(cl_uint, device->vendor_id);
    case CL_DEVICE_MAX_COMPUTE_UNITS:
        return ANSWER(cl_uint, device->units);
    case CL_DEVICE_MAX_CLOCK_FREQUENCY:
        return ANSWER(cl_uint, device->clock_mhz);
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT:
        return ANSWER(cl_uint, 1);
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE:
        return ANSWER(cl_uint, !device->lacks_f64);
    case CL_DEVICE_SINGLE_FP_CONFIG:
        return ANSWER(cl_device_fp_config, ieee & ~device->f32_lacks);
    case CL_DEVICE_DOUBLE_FP_CONFIG:
        return ANSWER(cl_device_fp_config, device->lacks_f64 ? 0 : ieee & ~device->f64_lacks);
    case CL_DEVICE_LOCAL_MEM_SIZE:
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
        return ANSWER(cl_ulong, 1 << 16);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
        return ANSWER(size_t, 256);
    case CL_DEVICE_MAX_PARAMETER_SIZE:
        return ANSWER(size_t, device->argument_bytes ? device->argument_bytes : 1024);
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
        return ANSWER(cl_bool, device->is_integrated);
    case CL_DEVICE_AVAILABLE:
        return ANSWER(cl_bool, !device->is_unavailable);
    case CL_DEVICE_COMPILER_AVAILABLE:
        return ANSWER(cl_bool, !device->lacks_compiler);
    case CL_DEVICE_ENDIAN_LITTLE:
        return ANSWER(cl_bool, !device->is_big_endian);
    case 0x4108: /* CL_DEVICE_SUB_GROUP_SIZES_INTEL */
        return answer(reply, (size_t[]){32, device->least_sub_group}, 2 * sizeof(size_t));
    default:
        return CL_INVALID_VALUE;
    }
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-non-const-parameter) */
