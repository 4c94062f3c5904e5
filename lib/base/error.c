#include "base/error.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[CLG_MAX_MESSAGE];

void clg_set_message(const char *format, ...)
{
    char fresh[CLG_MAX_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    clg_vformat(fresh, sizeof fresh, format, arguments);
    va_end(arguments);
    /* Callers put messages into JSON and strings, and parsers and drivers quote what they like. */
    clg_make_utf8(fresh);
    memcpy(message, fresh, strlen(fresh) + 1);
}

const char *clgemm_error_message(void)
{
    return message;
}

const char *clgemm_status_name(clgemm_status status)
{
    static const char *const names[] = {
        [CLGEMM_SUCCESS] = "success",           [CLGEMM_INVALID] = "invalid argument",
        [CLGEMM_UNSUPPORTED] = "unsupported",   [CLGEMM_BUILD_FAILED] = "kernel build failed",
        [CLGEMM_DRIVER_ERROR] = "OpenCL error", [CLGEMM_OUT_OF_MEMORY] = "out of memory",
        [CLGEMM_FILE_ERROR] = "file error",
    };
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown status";
}

const char *clg_opencl_error_name(cl_int error)
{
#define NAME(code)                                                                                 \
    case code:                                                                                     \
        return #code
    switch (error) {
        NAME(CL_DEVICE_NOT_AVAILABLE);
        NAME(CL_COMPILER_NOT_AVAILABLE);
        NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
        NAME(CL_OUT_OF_RESOURCES);
        NAME(CL_OUT_OF_HOST_MEMORY);
        NAME(CL_BUILD_PROGRAM_FAILURE);
        NAME(CL_MISALIGNED_SUB_BUFFER_OFFSET);
        NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        NAME(CL_INVALID_VALUE);
        NAME(CL_INVALID_DEVICE);
        NAME(CL_INVALID_CONTEXT);
        NAME(CL_INVALID_COMMAND_QUEUE);
        NAME(CL_INVALID_MEM_OBJECT);
        NAME(CL_INVALID_BINARY);
        NAME(CL_INVALID_PROGRAM_EXECUTABLE);
        NAME(CL_INVALID_WORK_GROUP_SIZE);
        NAME(CL_INVALID_EVENT_WAIT_LIST);
        NAME(CL_INVALID_EVENT);
        NAME(CL_INVALID_OPERATION);
        NAME(CL_INVALID_BUFFER_SIZE);
    default:
        return "an error";
    }
#undef NAME
}

void clg_log(const char *format, ...)
{
    const char *wanted = clg_environment("CLGEMM_LOG");
    if (!wanted || strcmp(wanted, "0") == 0)
        return;
    char line[CLG_MAX_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    clg_vformat(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "clgemm: %s\n", line);
}
