/* Runs a call on the device: where it lies, or in pieces through buffers that are kept. */
#include "gemm.h"

enum { A, B, C, MATRICES };
enum { ALIGNED_ELEMENTS = 4, SLABS = 8, THINNEST_SLAB = 512 };

/* A matrix as it is stored. */
struct matrix {
    char *start;
    size_t rows, columns, ld;
};

struct on_device {
    cl_mem buffers[MATRICES];
    size_t lds[MATRICES];
};

static struct matrix matrix_of(const struct gemm *call, int which)
{
    size_t m = (size_t)call->m, n = (size_t)call->n, k = (size_t)call->k;
    const struct matrix all[] = {{(char *)call->a, m, k, (size_t)call->lda},
                                 {(char *)call->b, k, n, (size_t)call->ldb},
                                 {call->c, m, n, (size_t)call->ldc}};
    struct matrix matrix = all[which];
    if (which != C && (which == A ? call->trans_a : call->trans_b) != CLGEMM_NO_TRANS)
        matrix.rows = all[which].columns, matrix.columns = all[which].rows;
    return matrix;
}

static bool is_read(const struct gemm *call, int which)
{
    return which == C ? !is_zero(call, call->beta) : call->k && !is_zero(call, call->alpha);
}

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
    bool fits = true;
    for (int which = A; which < MATRICES && fits; which++) {
        const struct matrix matrix = matrix_of(call, which);
        size_t bytes = ((matrix.columns - 1) * matrix.ld + matrix.rows) * element_bytes(call);
        cl_mem_flags flags = CL_MEM_USE_HOST_PTR | (which == C ? 0 : CL_MEM_READ_ONLY);
        data.lds[which] = matrix.ld;
        if (which == C || is_read(call, which))
            fits = bytes <= device->most_bytes &&
                   (data.buffers[which] =
                        clCreateBuffer(device->cl, flags, bytes, matrix.start, NULL));
    }
    bool done = fits && multiply(device, device->queues[0], call, &data);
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
    bool is_running;
};

static size_t aligned(size_t count)
{
    return (count / ALIGNED_ELEMENTS + (count % ALIGNED_ELEMENTS || !count)) * ALIGNED_ELEMENTS;
}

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
        size_t ld = piece->data.lds[which] = aligned(matrix.rows);
        if (!reserve(room, device, ld * aligned(matrix.columns) * element_bytes(&piece->call)))
            return false;
        piece->data.buffers[which] = room->buffer;
        if (is_read(&piece->call, which) && (which != A || has_new_a) &&
            !upload(piece, device, which))
            return false;
    }
    return multiply(device, piece->queue, &piece->call, &piece->data);
}

/* Returns whether the device did it. */
static bool retire(struct piece *piece, const struct device *device)
{
    bool done = !piece->is_running || (!clFinish(piece->queue) && download(piece, device));
    if (!done)
        run_on_host(&piece->call);
    piece->is_running = false;
    return done;
}

struct extent {
    size_t m, n, k;
};

static struct extent piece_extent(const struct device *device, const struct gemm *call)
{
    struct extent most = {(size_t)call->m, (size_t)call->n, (size_t)call->k};
    size_t room = device->most_bytes / element_bytes(call);
    while (aligned(most.m) * aligned(most.k) > room) { /* which leaves room for a slab of 4 */
        size_t *larger = most.m > most.k ? &most.m : &most.k;
        *larger = aligned(*larger / 2);
    }
    size_t slab = (most.n / SLABS / THINNEST_SLAB + 1) * THINNEST_SLAB;
    most.n = most.n < slab ? most.n : slab;
    while (aligned(most.n) * aligned(most.m > most.k ? most.m : most.k) > room)
        most.n = aligned(most.n / 2);
    return most;
}

static size_t offset_in(const struct gemm *call, clgemm_transpose transpose, int ld, size_t row,
                        size_t column)
{
    return element_bytes(call) *
           (transpose == CLGEMM_NO_TRANS ? column * (size_t)ld + row : row * (size_t)ld + column);
}

static int cut(int whole, size_t at, size_t most)
{
    return (int)((size_t)whole - at < most ? (size_t)whole - at : most);
}

static struct gemm piece_at(const struct gemm *call, struct extent at, struct extent most)
{
    static const float single_one[2] = {1, 0};
    static const double double_one[2] = {1, 0};
    struct gemm piece = *call;
    piece.m = cut(call->m, at.m, most.m);
    piece.n = cut(call->n, at.n, most.n);
    piece.k = cut(call->k, at.k, most.k);
    piece.a += offset_in(call, call->trans_a, call->lda, at.m, at.k);
    piece.b += offset_in(call, call->trans_b, call->ldb, at.k, at.n);
    piece.c += offset_in(call, CLGEMM_NO_TRANS, call->ldc, at.m, at.n);
    if (at.k)
        piece.beta = is_double(call) ? (const void *)double_one : single_one;
    return piece;
}

/* A panel of A stays while slabs of B and C pass it. After a failure the host does the rest. */
static void run_in_pieces(const struct device *device, const struct gemm *call)
{
    const struct extent most = piece_extent(device, call);
    struct extent at = {0};
    struct piece pieces[2] = {0};
    bool works = true;
    size_t count = 0;
    do {
        for (at.m = 0; at.m < (size_t)call->m; at.m += most.m) {
            for (at.n = 0; at.n < (size_t)call->n; at.n += most.n) {
                int turn = (int)(count++ % 2);
                pieces[turn].call = piece_at(call, at, most);
                pieces[turn].is_running = works =
                    works && launch(&pieces[turn], device, turn, !at.n);
                if (!works)
                    run_on_host(&pieces[turn].call);
                works &= retire(&pieces[!turn], device);
            }
            works &= retire(&pieces[(count - 1) % 2], device);
        }
    } while ((at.k += most.k) < (size_t)call->k);
    log_line("%cgemm %d x %d x %d in %zu pieces%s", call->letter, call->m, call->n, call->k, count,
             works ? "" : "; the device failed, and the host finished it");
}

void run_on_device(struct device *device, const struct gemm *call)
{
    if (device->works_in_place && run_in_place(device, call))
        log_line("%cgemm %d x %d x %d in place", call->letter, call->m, call->n, call->k);
    else
        run_in_pieces(device, call);
}
