/* Error messages and the log. */
#ifndef CLG_ERROR_H
#define CLG_ERROR_H

#include <clgemm.h>
#include <stdio.h>

#define CLG_PRINTF(format_index)                                                                   \
    __attribute__((format(CLG_PRINTF_STYLE, format_index, (format_index) + 1)))

enum { CLG_MAX_MESSAGE = 4096 };

/* Sets the thread's message. The arguments may include the current message. */
void clg_set_message(const char *format, ...) CLG_PRINTF(1);

/* Sets the message and yields `status`. A macro, so that analysers see which status comes back. */
#define clg_fail(status, ...) (clg_set_message(__VA_ARGS__), (status))
#define clg_out_of_memory() clg_fail(CLGEMM_OUT_OF_MEMORY, "out of host memory")

#define CLG_TRY(call)                                                                              \
    do {                                                                                           \
        clgemm_status tried = (call);                                                              \
        if (tried != CLGEMM_SUCCESS)                                                               \
            return tried;                                                                          \
    } while (0)

#define CLG_REQUIRE(pointer)                                                                       \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return clg_fail(CLGEMM_INVALID, "%s: " #pointer " is NULL", __func__);                 \
    } while (0)

const char *clg_opencl_error_name(cl_int error);

/* Turns the result of the OpenCL function `call` into a status. */
static inline clgemm_status clg_check(cl_int error, const char *call)
{
    if (error == CL_SUCCESS)
        return CLGEMM_SUCCESS;
    return clg_fail(CLGEMM_DRIVER_ERROR, "%s failed with %s (%d)", call,
                    clg_opencl_error_name(error), error);
}

#define CLG_CALL(function, ...) clg_check(function(__VA_ARGS__), #function)

/* Prints one line on standard error if CLGEMM_LOG asks for it. */
void clg_log(const char *format, ...) CLG_PRINTF(1);

#endif
