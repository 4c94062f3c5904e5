/* Checks of the OpenCL objects that a caller passes. */
#ifndef CLG_CHECKS_H
#define CLG_CHECKS_H

#include "runtime/overlap.h"

/* `user` needs so many bytes after an offset, which counts elements of that size. */
struct need {
    const char *user;
    size_t bytes, element;
    bool reads, writes;
};

/* Checks the buffer, and says where those bytes lie. */
clgemm_status clg_locate_buffer(struct location *location, const clgemm_context *context,
                                const char *name, cl_mem buffer, size_t offset, struct need need);

/* The caller's queue, and what the first launch waits for. */
struct destination {
    cl_command_queue queue;
    bool out_of_order;
    cl_uint wait_count;
    const cl_event *wait;
};

clgemm_status clg_check_queue(struct destination *to, const clgemm_context *context,
                              cl_command_queue queue, cl_uint num_wait, const cl_event *wait);

#endif
