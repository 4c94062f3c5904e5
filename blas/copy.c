/* Copies a matrix between the host and the device. A driver takes ordinary memory through one
 * thread, at a fraction of the bus's speed. So several lanes each bring chunks of a large matrix
 * through pinned memory of their own. */
#include "call.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { LANES = 8, CHUNK_BYTES = 4 << 20 };

struct lane {
    const struct copy *copy;
    char *pinned; /* or NULL, to scatter `staged`, which is laid out as the buffer is */
    char *staged;
    size_t first, step; /* the chunks that it takes, in bytes of the buffer */
    pthread_t thread;
    bool has_thread, failed;
};

static bool copy_at_once(const struct copy *copy)
{
    const size_t origin[3] = {0}, region[3] = {copy->column_bytes, copy->columns, 1};
#define COPY(function)                                                                             \
    function(copy->queue, copy->buffer, CL_TRUE, origin, origin, region, copy->buffer_pitch, 0,    \
             copy->host_pitch, 0, copy->host, 0, NULL, NULL)
    return copy->to_host ? !COPY(clEnqueueReadBufferRect) : !COPY(clEnqueueWriteBufferRect);
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

void move_columns(const struct copy *copy, char *chunk, size_t start, size_t end)
{
    const size_t pitch = copy->buffer_pitch, element = copy->column_bytes / copy->columns;
    for (size_t column = start / pitch; column * pitch < end; column++) {
        size_t first = copy->triangle == CLGEMM_LOWER ? column * element : 0;
        size_t last = copy->triangle == CLGEMM_UPPER ? (column + 1) * element : copy->column_bytes;
        first = column * pitch + first < start ? start - column * pitch : first;
        last = smaller(last, end - column * pitch);
        if (first >= last)
            continue;
        char *host = copy->host + column * copy->host_pitch + first;
        char *staged = chunk + (column * pitch + first - start);
        memcpy(copy->to_host ? host : staged, copy->to_host ? staged : host, last - first);
    }
}

/* On NVIDIA's driver, lanes overlap far better with events than with blocking calls. */
static bool transfer(const struct copy *copy, char *chunk, size_t at, size_t bytes)
{
    cl_event event;
#define TRANSFER(function)                                                                         \
    function(copy->queue, copy->buffer, CL_FALSE, at, bytes, chunk, 0, NULL, &event)
    if (copy->to_host ? TRANSFER(clEnqueueReadBuffer) : TRANSFER(clEnqueueWriteBuffer))
        return false;
    bool done = !clWaitForEvents(1, &event);
    clReleaseEvent(event);
    return done;
}

static void *run_lane(void *argument)
{
    struct lane *lane = argument;
    const struct copy *copy = lane->copy;
    const size_t total = copy->columns * copy->buffer_pitch;
    for (size_t at = lane->first; at < total && !lane->failed; at += lane->step) {
        size_t bytes = smaller(CHUNK_BYTES, total - at);
        if (!lane->pinned) {
            move_columns(copy, lane->staged + at, at, at + bytes);
            continue;
        }
        lane->failed = copy->to_host && !transfer(copy, lane->pinned, at, bytes);
        if (!lane->failed)
            move_columns(copy, lane->pinned, at, at + bytes);
        lane->failed |= !copy->to_host && !transfer(copy, lane->pinned, at, bytes);
    }
    return NULL;
}

/* For all the lanes, and kept. NULL if the driver has none to give. */
static char *pinned_memory(const struct device *device)
{
    const size_t bytes = (size_t)LANES * CHUNK_BYTES;
    static cl_mem buffer;
    static char *mapped;
    if (!buffer && (buffer = clCreateBuffer(device->cl, CL_MEM_ALLOC_HOST_PTR, bytes, NULL, NULL)))
        mapped = clEnqueueMapBuffer(device->queues[0], buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                    0, bytes, 0, NULL, NULL, NULL);
    return mapped;
}

static size_t lane_count(const struct copy *copy)
{
    size_t chunks = copy->columns * copy->buffer_pitch / CHUNK_BYTES;
    return chunks ? smaller(chunks, LANES) : 1;
}

/* The lanes share out what `model` has. */
static bool run_lanes(struct lane model)
{
    const size_t count = lane_count(model.copy);
    struct lane lanes[LANES];
    for (size_t i = 0; i < count; i++) {
        lanes[i] = model;
        lanes[i].pinned = model.pinned ? model.pinned + i * CHUNK_BYTES : NULL;
        lanes[i].first = i * CHUNK_BYTES;
        lanes[i].step = count * CHUNK_BYTES;
        lanes[i].has_thread = i && !pthread_create(&lanes[i].thread, NULL, run_lane, &lanes[i]);
    }
    bool failed = false;
    for (struct lane *lane = lanes; lane < lanes + count; lane++) {
        if (lane->has_thread)
            pthread_join(lane->thread, NULL);
        else
            run_lane(lane);
        failed |= lane->failed;
    }
    return !failed;
}

bool copy_in_chunks(const struct device *device, const struct copy *copy)
{
    char *pinned = lane_count(copy) > 1 ? pinned_memory(device) : NULL;
    if (pinned)
        return run_lanes((struct lane){.copy = copy, .pinned = pinned});
    return copy->to_host && copy->triangle ? read_back_safely(device, copy) : copy_at_once(copy);
}

/* All of it arrives first, in memory that is kept, since fresh pages would cost more than the copy.
 */
bool read_back_safely(const struct device *device, const struct copy *copy)
{
    static char *staged;
    static size_t room;
    const size_t bytes = copy->columns * copy->buffer_pitch;
    if (lane_count(copy) == 1 && !copy->triangle)
        return copy_at_once(copy);
    if (bytes > room) {
        free(staged);
        room = (staged = malloc(bytes)) ? bytes : 0;
    }
    struct copy arrival = *copy;
    arrival.host = staged;
    arrival.host_pitch = copy->buffer_pitch;
    arrival.triangle = 0;
    return staged && copy_in_chunks(device, &arrival) &&
           run_lanes((struct lane){.copy = copy, .staged = staged});
}
