/* Checks of the OpenCL objects that a caller passes. */
#ifndef CLG_CHECKS_H
#define CLG_CHECKS_H

#include "base/error.h"

#include <stdbool.h>

/* `user` needs so many bytes after an offset, which counts elements of that size. */
struct need {
    const char *user;
    size_t bytes, element;
    bool reads, writes;
};

clgemm_status clg_check_buffer(const clgemm_context *context, const char *name, cl_mem buffer,
                               size_t offset, struct need need);

clgemm_status clg_check_queue(bool *out_of_order, const clgemm_context *context,
                              cl_command_queue queue, cl_uint num_wait, const cl_event *wait);

#endif
