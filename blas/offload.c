/* Runs a call on the device: where it lies, or in pieces through buffers that are kept. */
#include "call.h"

#include <stdlib.h>

/* Without its queue and its buffer. */
static struct copy copy_of(const struct call *call, int which, bool to_host)
{
    const struct matrix matrix = matrix_of(call, which);
    const size_t size = element_bytes(call);
    return (struct copy){.host = matrix.start,
                         .columns = matrix.columns,
                         .column_bytes = matrix.rows * size,
                         .host_pitch = matrix.ld * size,
                         .buffer_pitch = padded(matrix.rows) * size,
                         .to_host = to_host,
                         .triangle = matrix.triangle};
}

/* It starts after `gate`, unless that is NULL. */
static bool compute(const struct device *device, cl_command_queue queue, const struct call *call,
                    const cl_mem buffers[MATRICES], bool is_in_place, cl_event gate)
{
    const struct shape shape = shape_of(call, is_in_place);
    const cl_double2 alpha = scalar_of(call, ALPHA), beta = scalar_of(call, BETA);
    clgemm_operands operands;
    clgemm_operands_init(&operands, sizeof operands);
    operands.alpha = alpha.s[0], operands.alpha_imag = alpha.s[1];
    operands.beta = beta.s[0], operands.beta_imag = beta.s[1];
    operands.a = buffers[A], operands.b = buffers[B], operands.out = buffers[C];
    const clgemm_matmul matmul = matmul_of(&shape);
    const clgemm_blas blas = blas_of(&shape);
    clgemm_status status = call->routine == GEMM
                               ? clgemm_enqueue_matmul(device->context, queue, &matmul, &operands,
                                                       gate != NULL, &gate, NULL)
                               : clgemm_enqueue_blas(device->context, queue, &blas, &operands,
                                                     gate != NULL, &gate, NULL);
    if (status)
        log_line("%s", clgemm_error_message());
    clFlush(queue);
    return !status;
}

/* For routines that write C in several launches, which wait until all are enqueued. If some are
 * not, the host must find C as it was. PoCL aborts if commands wait for an event that fails, so
 * they run, and C is put back. */
static bool compute_all_or_nothing(const struct device *device, const struct call *call,
                                   const cl_mem buffers[MATRICES])
{
    cl_event gate = clCreateUserEvent(device->cl, NULL);
    if (!gate)
        return false;
    bool done = compute(device, device->queues[0], call, buffers, true, gate);
    struct copy copy = copy_of(call, C, false);
    const size_t bytes = copy.columns * copy.buffer_pitch;
    char *saved = done ? NULL : malloc(bytes);
    if (saved)
        move_columns(&copy, saved, 0, bytes);
    clSetUserEventStatus(gate, done || saved ? CL_COMPLETE : CL_OUT_OF_HOST_MEMORY);
    clReleaseEvent(gate);
    clFinish(device->queues[0]);
    copy.to_host = true;
    if (saved)
        move_columns(&copy, saved, 0, bytes);
    free(saved);
    return done;
}

/* False, with C untouched, if it cannot. */
static bool run_in_place(const struct device *device, const struct call *call)
{
    cl_mem buffers[MATRICES] = {0};
    bool done = true;
    for (int which = A; which < MATRICES && done; which++) {
        cl_mem_flags flags = CL_MEM_USE_HOST_PTR | (which == C ? 0 : CL_MEM_READ_ONLY);
        if (which == C || is_read(call, which))
            done = (buffers[which] = clCreateBuffer(device->cl, flags, span_bytes(call, which),
                                                    matrix_of(call, which).start, NULL));
    }
    if (done && (has_two_products(call) || call->routine == CLGEMM_TRSM))
        done = compute_all_or_nothing(device, call, buffers);
    else if (done)
        done = compute(device, device->queues[0], call, buffers, true, NULL);
    clFinish(device->queues[0]);
    for (int which = A; which < MATRICES; which++)
        if (buffers[which])
            clReleaseMemObject(buffers[which]);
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
    struct call call;
    cl_command_queue queue;
    cl_mem buffers[MATRICES];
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

/* A blocking write may return once the host's memory is free, and the other queue reads A. */
static bool upload(const struct piece *piece, const struct device *device, int which)
{
    struct copy copy = copy_of(&piece->call, which, false);
    copy.queue = piece->queue, copy.buffer = piece->buffers[which];
    return copy_in_chunks(device, &copy) && (which != A || !clFinish(piece->queue));
}

/* After a failure the host starts again, so it must not find half of a C that it needs. */
static bool download(const struct piece *piece, const struct device *device)
{
    struct copy copy = copy_of(&piece->call, C, true);
    copy.queue = piece->queue, copy.buffer = piece->buffers[C];
    return is_read(&piece->call, C) ? read_back_safely(device, &copy)
                                    : copy_in_chunks(device, &copy);
}

static bool launch(struct piece *piece, const struct device *device, int turn, bool has_new_a)
{
    piece->queue = device->queues[turn];
    for (int which = A; which < MATRICES; which++) {
        const struct matrix matrix = matrix_of(&piece->call, which);
        struct kept *room = &kept[which == A ? 0 : turn][which];
        piece->buffers[which] = NULL;
        if (!has_matrix(&piece->call, which))
            continue;
        if (!reserve(room, device,
                     padded(matrix.rows) * padded(matrix.columns) * element_bytes(&piece->call)))
            return false;
        piece->buffers[which] = room->buffer;
        if (is_read(&piece->call, which) && (which != A || has_new_a) &&
            !upload(piece, device, which))
            return false;
    }
    return compute(device, piece->queue, &piece->call, piece->buffers, false, NULL);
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
    const struct call *call = pieces->call;
    const char *name = routines[call->routine].name;
    size_t done = pieces->is_in_place ? run_in_place(device, call) : run_in_pieces(device, pieces);
    if (done < pieces->count)
        log_line("%c%s %d x %d x %d: the device failed after %zu of %zu pieces, and the host "
                 "finishes it",
                 call->letter, name, call->m, call->n, call->k, done, pieces->count);
    else if (pieces->is_in_place)
        log_line("%c%s %d x %d x %d in place", call->letter, name, call->m, call->n, call->k);
    else
        log_line("%c%s %d x %d x %d in %zu pieces", call->letter, name, call->m, call->n, call->k,
                 done);
    return done;
}
