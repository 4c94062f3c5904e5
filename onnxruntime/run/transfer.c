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
    size_t inputs = 0, outputs = ALIGNMENT;
    for (int i = 0; i < run->program->input_count; i++)
        inputs += staged_bytes(&run->program->inputs[i]);
    for (int i = 0; i < run->program->output_count; i++)
        outputs += staged_bytes(&run->program->outputs[i]);
    return run->device->is_cpu ? 0 : inputs > outputs ? inputs : outputs;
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

void upload_inputs(const struct run *run)
{
    const struct lane *lane = run->lane;
    for (size_t i = 0, staged = 0; i < (size_t)run->program->input_count; i++) {
        const struct port *port = &run->program->inputs[i];
        const char *from = run->inputs[i].data;
        if (port->is_copied && run->device->is_cpu)
            write_arena(lane, port->arena_offset, port->bytes, from);
        else if (port->is_copied)
            for (size_t done = 0; done < port->bytes; done += CHUNK_BYTES) {
                struct copy chunk = {lane->staging + staged + done, from + done,
                                     least(CHUNK_BYTES, port->bytes - done)};
                copy_on_threads(run, chunk);
                write_arena(lane, port->arena_offset + done, chunk.bytes, chunk.to);
                OPENCL(clFlush, lane->queue);
            }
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

/* Small outputs share one wait. */
void download_outputs(struct run *run)
{
    const struct program *program = run->program;
    const struct lane *lane = run->lane;
    bool is_direct = run->device->is_cpu;
    if (program->may_fault)
        read_arena(lane, 0, sizeof run->fault, is_direct ? (void *)&run->fault : lane->staging);
    for (size_t i = 0, staged = ALIGNMENT; i < (size_t)program->output_count; i++) {
        const struct port *port = &program->outputs[i];
        if (port->is_copied && (is_direct || port->bytes <= CHUNK_BYTES))
            read_arena(lane, port->arena_offset, port->bytes,
                       is_direct ? run->outputs[i] : lane->staging + staged);
        else if (port->is_copied)
            download_in_chunks(run, port->arena_offset, lane->staging + staged, run->outputs[i],
                               port->bytes);
        else if (port->bytes)
            memcpy(run->outputs[i], port->known, port->bytes);
        staged += staged_bytes(port);
    }
    OPENCL(clFinish, lane->queue);
    if (is_direct)
        return;
    if (program->may_fault)
        memcpy(&run->fault, lane->staging, sizeof run->fault);
    for (size_t i = 0, staged = ALIGNMENT; i < (size_t)program->output_count; i++) {
        const struct port *port = &program->outputs[i];
        if (port->is_copied && port->bytes <= CHUNK_BYTES)
            copy_on_threads(run,
                            (struct copy){run->outputs[i], lane->staging + staged, port->bytes});
        staged += staged_bytes(port);
    }
}
