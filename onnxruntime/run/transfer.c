/* Inputs and outputs. A GPU reads pinned memory several times as fast as one thread can fill it, so
 * the host's threads copy one chunk while the device moves another. */
#include "run/run.h"

#include <string.h>

enum { CHUNK_BYTES = 2 << 20, SHARE_BYTES = 128 << 10, ALIGNMENT = 256 };

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t staged_bytes(const struct port *port)
{
    return port->is_copied ? (port->bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT : 0;
}

/* Outputs reuse the room of inputs, and the fault comes first. */
size_t staging_bytes(const struct run *run)
{
    if (run->device->is_cpu)
        return 0;
    size_t inputs = 0, outputs = ALIGNMENT;
    for (int i = 0; i < run->program->input_count; i++)
        inputs += staged_bytes(&run->program->inputs[i]);
    for (int i = 0; i < run->program->output_count; i++)
        outputs += staged_bytes(&run->program->outputs[i]);
    return inputs > outputs ? inputs : outputs;
}

struct copy {
    char *to;
    const char *from;
    size_t bytes;
};

static void copy_share(void *argument, size_t index)
{
    const struct copy *copy = argument;
    size_t start = index * SHARE_BYTES;
    memcpy(copy->to + start, copy->from + start, least(SHARE_BYTES, copy->bytes - start));
}

/* Waking the threads takes longer than a few shares do. */
static void copy_on_threads(const struct run *run, struct copy copy)
{
    if (copy.bytes <= 4L * SHARE_BYTES)
        memcpy(copy.to, copy.from, copy.bytes);
    else
        run->threads->in_parallel(run->threads->context, copy_share, &copy,
                                  (copy.bytes + SHARE_BYTES - 1) / SHARE_BYTES);
}

static void write_arena(const struct lane *lane, size_t offset, size_t bytes, const void *from)
{
    OPENCL(clEnqueueWriteBuffer, lane->queue, lane->arena, CL_FALSE, offset, bytes, from, 0, NULL,
           NULL);
}

static void read_arena(const struct lane *lane, size_t offset, size_t bytes, void *to)
{
    OPENCL(clEnqueueReadBuffer, lane->queue, lane->arena, CL_FALSE, offset, bytes, to, 0, NULL,
           NULL);
}

static void upload_in_chunks(const struct run *run, const struct port *port, char *staging,
                             const char *from)
{
    for (size_t done = 0; done < port->bytes; done += CHUNK_BYTES) {
        size_t bytes = least(CHUNK_BYTES, port->bytes - done);
        char *staged = staging + done;
        copy_on_threads(run, (struct copy){staged, from + done, bytes});
        write_arena(run->lane, port->arena_offset + done, bytes, staged);
        OPENCL(clFlush, run->lane->queue);
    }
}

void upload_inputs(const struct run *run)
{
    size_t staged = 0;
    for (int i = 0; i < run->program->input_count; i++) {
        const struct port *port = &run->program->inputs[i];
        if (port->is_copied && run->device->is_cpu)
            write_arena(run->lane, port->arena_offset, port->bytes, run->inputs[i].data);
        else if (port->is_copied)
            upload_in_chunks(run, port, run->lane->staging + staged, run->inputs[i].data);
        staged += staged_bytes(port);
    }
}

static void download_in_chunks(const struct run *run, size_t arena_offset, char *staging, void *to,
                               size_t whole)
{
    struct copy arrived = {0};
    for (size_t done = 0; done < whole; done += CHUNK_BYTES) {
        size_t bytes = least(CHUNK_BYTES, whole - done);
        read_arena(run->lane, arena_offset + done, bytes, staging + done);
        OPENCL(clFlush, run->lane->queue);
        if (arrived.bytes)
            copy_on_threads(run, arrived);
        OPENCL(clFinish, run->lane->queue);
        arrived = (struct copy){(char *)to + done, staging + done, bytes};
    }
    copy_on_threads(run, arrived);
}

static void download_directly(struct run *run)
{
    const struct program *program = run->program;
    if (program->may_fault)
        read_arena(run->lane, 0, sizeof run->fault, &run->fault);
    for (int i = 0; i < program->output_count; i++) {
        const struct port *port = &program->outputs[i];
        if (port->is_copied)
            read_arena(run->lane, port->arena_offset, port->bytes, run->outputs[i]);
    }
    OPENCL(clFinish, run->lane->queue);
}

/* Outputs of one chunk share one wait. */
static void download_through_staging(struct run *run)
{
    const struct program *program = run->program;
    const struct lane *lane = run->lane;
    if (program->may_fault)
        read_arena(lane, 0, sizeof run->fault, lane->staging);
    char *staged = lane->staging + ALIGNMENT;
    for (int i = 0; i < program->output_count; i++) {
        const struct port *port = &program->outputs[i];
        if (port->is_copied && port->bytes <= CHUNK_BYTES)
            read_arena(lane, port->arena_offset, port->bytes, staged);
        else if (port->is_copied)
            download_in_chunks(run, port->arena_offset, staged, run->outputs[i], port->bytes);
        staged += staged_bytes(port);
    }
    OPENCL(clFinish, lane->queue);
    if (program->may_fault)
        memcpy(&run->fault, lane->staging, sizeof run->fault);
    staged = lane->staging + ALIGNMENT;
    for (int i = 0; i < program->output_count; i++) {
        const struct port *port = &program->outputs[i];
        if (port->is_copied && port->bytes <= CHUNK_BYTES)
            copy_on_threads(run, (struct copy){run->outputs[i], staged, port->bytes});
        staged += staged_bytes(port);
    }
}

void download_outputs(struct run *run)
{
    for (int i = 0; i < run->program->output_count; i++) {
        const struct port *port = &run->program->outputs[i];
        if (!port->is_copied && port->bytes)
            memcpy(run->outputs[i], port->known, port->bytes);
    }
    if (run->device->is_cpu)
        download_directly(run);
    else
        download_through_staging(run);
}
