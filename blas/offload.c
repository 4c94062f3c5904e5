/* Runs a call on the device: where it lies, or in pieces through buffers that are kept. */
#include "gemm.h"

struct on_device {
    cl_mem buffers[MATRICES];
    size_t lds[MATRICES];
};

static bool multiply(const struct device *device, cl_command_queue queue, const struct gemm *call,
                     const struct on_device *data)
{
    const cl_double2 alpha = {{part_of(call, call->alpha, 0), part_of(call, call->alpha, 1)}};
    const cl_double2 beta = {{part_of(call, call->beta, 0), part_of(call, call->beta, 1)}};
    const cl_float2 single_alpha = {{(float)alpha.s[0], (float)alpha.s[1]}};
    const cl_float2 single_beta = {{(float)beta.s[0], (float)beta.s[1]}};
#define CALL(function, alpha, beta)                                                                \
    function(device->context, queue, CLGEMM_COL_MAJOR, call->trans_a, call->trans_b,               \
             (size_t)call->m, (size_t)call->n, (size_t)call->k, alpha, data->buffers[A], 0,        \
             data->lds[A], data->buffers[B], 0, data->lds[B], beta, data->buffers[C], 0,           \
             data->lds[C], 0, NULL, NULL)
    clgemm_status status = call->letter == 's'
                               ? CALL(clgemm_sgemm, single_alpha.s[0], single_beta.s[0])
                           : call->letter == 'd' ? CALL(clgemm_dgemm, alpha.s[0], beta.s[0])
                           : call->letter == 'c' ? CALL(clgemm_cgemm, single_alpha, single_beta)
                                                 : CALL(clgemm_zgemm, alpha, beta);
    if (status)
        log_line("%s", clgemm_error_message());
    clFlush(queue);
    return !status;
}

/* False, with C untouched, if it cannot. */
static bool run_in_place(const struct device *device, const struct gemm *call)
{
    struct on_device data = {0};
    bool has_buffers = true;
    for (int which = A; which < MATRICES && has_buffers; which++) {
        const struct matrix matrix = matrix_of(call, which);
        cl_mem_flags flags = CL_MEM_USE_HOST_PTR | (which == C ? 0 : CL_MEM_READ_ONLY);
        data.lds[which] = matrix.ld;
        if (which == C || is_read(call, which))
            has_buffers = (data.buffers[which] = clCreateBuffer(
                               device->cl, flags, span_bytes(call, which), matrix.start, NULL));
    }
    bool done = has_buffers && multiply(device, device->queues[0], call, &data);
    clFinish(device->queues[0]);
    for (int which = A; which < MATRICES; which++)
        if (data.buffers[which])
            clReleaseMemObject(data.buffers[which]);
    return done;
}

/* ---- In pieces ------------------------------------------------------------------------------- */

/* The two queues take turns, so one piece computes while the host copies for its neighbours. They
 * share the buffer of A. */
static struct kept {
    cl_mem buffer;
    size_t bytes;
} kept[2][MATRICES];

struct piece {
    struct gemm call;
    cl_command_queue queue;
    struct on_device data;
};

static bool reserve(struct kept *room, const struct device *device, size_t bytes)
{
    if (room->buffer && bytes <= room->bytes)
        return true;
    if (room->buffer)
        clReleaseMemObject(room->buffer);
    *room = (struct kept){clCreateBuffer(device->cl, CL_MEM_READ_WRITE, bytes, NULL, NULL), bytes};
    return room->buffer != NULL;
}

static struct copy copy_of(const struct piece *piece, int which, bool to_host)
{
    const struct matrix matrix = matrix_of(&piece->call, which);
    const size_t size = element_bytes(&piece->call);
    return (struct copy){.queue = piece->queue,
                         .buffer = piece->data.buffers[which],
                         .host = matrix.start,
                         .columns = matrix.columns,
                         .column_bytes = matrix.rows * size,
                         .host_pitch = matrix.ld * size,
                         .buffer_pitch = piece->data.lds[which] * size,
                         .to_host = to_host};
}

/* A blocking write may return once the host's memory is free, and the other queue reads A. */
static bool upload(const struct piece *piece, const struct device *device, int which)
{
    const struct copy copy = copy_of(piece, which, false);
    return copy_in_chunks(device, &copy) && (which != A || !clFinish(piece->queue));
}

/* After a failure the host starts again, so it must not find half of a C that it needs. */
static bool download(const struct piece *piece, const struct device *device)
{
    const struct copy copy = copy_of(piece, C, true);
    return is_read(&piece->call, C) ? copy_at_once(&copy) : copy_in_chunks(device, &copy);
}

static bool launch(struct piece *piece, const struct device *device, int turn, bool has_new_a)
{
    piece->queue = device->queues[turn];
    for (int which = A; which < MATRICES; which++) {
        const struct matrix matrix = matrix_of(&piece->call, which);
        struct kept *room = &kept[which == A ? 0 : turn][which];
        size_t ld = piece->data.lds[which] = padded(matrix.rows);
        if (!reserve(room, device, ld * padded(matrix.columns) * element_bytes(&piece->call)))
            return false;
        piece->data.buffers[which] = room->buffer;
        if (is_read(&piece->call, which) && (which != A || has_new_a) &&
            !upload(piece, device, which))
            return false;
    }
    return multiply(device, piece->queue, &piece->call, &piece->data);
}

/* A panel of A stays while slabs of B and C pass it. Pieces come back in their order. */
static size_t run_in_pieces(const struct device *device, const struct pieces *pieces)
{
    struct piece running[2];
    size_t launched = 0, done = 0;
    for (bool works = true; works && done < pieces->count;) {
        bool has_new_a = launched % pieces->counts.n == 0;
        if (launched == done || (launched == done + 1 && !has_new_a)) {
            int turn = (int)(launched % 2);
            running[turn].call = piece_at(pieces, launched++);
            works = launch(&running[turn], device, turn, has_new_a);
        } else {
            const struct piece *oldest = &running[done % 2];
            works = !clFinish(oldest->queue) && download(oldest, device);
            done += works;
        }
    }
    if (done < pieces->count) /* the next call writes the same buffers */
        for (int turn = 0; turn < 2; turn++)
            clFinish(device->queues[turn]);
    return done;
}

size_t run_on_device(const struct device *device, const struct pieces *pieces)
{
    const struct gemm *call = pieces->call;
    size_t done = pieces->is_in_place ? run_in_place(device, call) : run_in_pieces(device, pieces);
    if (done < pieces->count)
        log_line("%cgemm %d x %d x %d: the device failed after %zu of %zu pieces, and the host "
                 "finishes it",
                 call->letter, call->m, call->n, call->k, done, pieces->count);
    else if (pieces->is_in_place)
        log_line("%cgemm %d x %d x %d in place", call->letter, call->m, call->n, call->k);
    else
        log_line("%cgemm %d x %d x %d in %zu pieces", call->letter, call->m, call->n, call->k,
                 done);
    return done;
}
