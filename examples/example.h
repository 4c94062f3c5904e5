/* The OpenCL chores that the examples share. A real program would release what it makes. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <clgemm.h>
#include <stdio.h>
#include <stdlib.h>

static clgemm_context *context;
static cl_command_queue queue;

static void check(clgemm_status status)
{
    if (status) {
        fprintf(stderr, "%s\n", clgemm_error_message());
        exit(EXIT_FAILURE);
    }
}

static void open_device(void)
{
    check(clgemm_context_create(&context, NULL, NULL));
    queue = clCreateCommandQueue(clgemm_context_cl_context(context),
                                 clgemm_context_cl_device(context), 0, NULL);
}

#define UPLOAD(array)                                                                              \
    clCreateBuffer(clgemm_context_cl_context(context), CL_MEM_COPY_HOST_PTR, sizeof(array), array, \
                   NULL)
#define DOWNLOAD(array, buffer)                                                                    \
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof(array), array, 0, NULL, NULL)

#endif
