/* A session's device, and the memory that its runs take turns with. */
#ifndef PROVIDER_DEVICE_H
#define PROVIDER_DEVICE_H

#include "core/pool.h"

struct options {
    cl_device_id device; /* NULL: the library's choice */
    clgemm_math math;
    bool is_verbose;
};

/* What one run has to itself. There are as many as have ever run at once. */
struct lane {
    struct lane *next;
    cl_command_queue queue;
    cl_mem arena, pinned;
    size_t arena_bytes, pinned_bytes;
    char *staging; /* `pinned`, as the host sees it */
};

struct device {
    struct options options;
    clgemm_context *context;
    cl_command_queue queue; /* for preparing weights */
    bool is_cpu;
    int units, group_size;
    const char *build_options;

    pthread_mutex_t lock;
    struct lane *idle_lanes;
};

/* The device starts out zeroed, and is to be closed even if this fails. */
void open_device(struct device *device, struct options options);
void close_device(struct device *device);

cl_mem create_buffer(const struct device *device, cl_mem_flags flags, size_t bytes, void *data);

struct lane *borrow_lane(struct device *device);
void return_lane(struct device *device, struct lane *lane);

/* Grows the lane if it must. A new arena reports no fault. */
void reserve_lane(const struct device *device, struct lane *lane, size_t arena_bytes,
                  size_t pinned_bytes);

/* After a failure, nothing about a lane can be trusted. It waits for the lane's work. */
void destroy_lane(struct lane *lane);

#endif
