/* libclgemm_blas: GEMM on host pointers, in front of another BLAS. It uses only the public API. */
#ifndef BLAS_GEMM_H
#define BLAS_GEMM_H

#include <clgemm.h>
#include <stdbool.h>

/* A call in column-major terms, with its integers read as 32 bits. */
struct gemm {
    char letter; /* s, d, c or z */
    clgemm_transpose trans_a, trans_b;
    int m, n, k;
    const void *alpha, *beta;
    const char *a, *b;
    char *c;
    int lda, ldb, ldc;
};

static inline bool is_complex(const struct gemm *call)
{
    return call->letter == 'c' || call->letter == 'z';
}

static inline bool is_double(const struct gemm *call)
{
    return call->letter == 'd' || call->letter == 'z';
}

static inline size_t element_bytes(const struct gemm *call)
{
    return sizeof(float) << (is_double(call) + is_complex(call));
}

/* The real (0) or imaginary (1) part of an element. */
static inline double part_of(const struct gemm *call, const void *element, int part)
{
    if (part && !is_complex(call))
        return 0;
    return is_double(call) ? ((const double *)element)[part] : ((const float *)element)[part];
}

static inline bool is_zero(const struct gemm *call, const void *scalar)
{
    return part_of(call, scalar, 0) == 0 && part_of(call, scalar, 1) == 0;
}

/* In integers, since a product that is rounded would raise the caller's flag. */
static inline uint64_t flop_of(const struct gemm *call)
{
    uint64_t flop, per_term = is_zero(call, call->alpha) ? 0 : is_complex(call) ? 8 : 2;
    return __builtin_mul_overflow(per_term * (uint64_t)call->k,
                                  (uint64_t)call->m * (uint64_t)call->n, &flop)
               ? UINT64_MAX
               : flop;
}

enum { A, B, C, MATRICES };

/* A matrix as it is stored. */
struct matrix {
    char *start;
    size_t rows, columns, ld;
};

static inline struct matrix matrix_of(const struct gemm *call, int which)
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

/* From a matrix's first element to the end of its last. It must have one. */
static inline size_t span_bytes(const struct gemm *call, int which)
{
    const struct matrix matrix = matrix_of(call, which);
    return ((matrix.columns - 1) * matrix.ld + matrix.rows) * element_bytes(call);
}

static inline bool is_read(const struct gemm *call, int which)
{
    return which == C ? !is_zero(call, call->beta) : call->k && !is_zero(call, call->alpha);
}

/* ---- settings.c ------------------------------------------------------------------------------ */

struct settings {
    uint64_t min_flop, most_bytes;
    bool has_min_flop, logs, records;
};

const struct settings *settings(void);

/* There is no caller to return an error to, so these write to standard error; the second only under
 * CLGEMM_LOG. */
void warn_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* ---- next.c ---------------------------------------------------------------------------------- */

/* The function that a call would have reached without this library. */
struct host {
    void *function; /* NULL if the process has no other BLAS */
    char letter;
    bool is_cblas;
    _Atomic enum { UNASKED, NARROW, NOT_NARROW } integers;
};

/* `caller` is an address in the calling code. A CBLAS call gets the Fortran function if there is no
 * other. */
struct host *host_of(char letter, bool by_cblas, const void *caller);

/* From any library of the process but this one; or NULL. */
void *find_elsewhere(const char *symbol);

/* ---- host.c ---------------------------------------------------------------------------------- */

/* The arguments of both interfaces. Integers that go by value have a whole register or stack slot
 * each, so a long carries them on unchanged whether they have 32 bits or 64. */
#define FORTRAN_PARAMETERS                                                                         \
    const char *trans_a, const char *trans_b, const int *m, const int *n, const int *k,            \
        const void *alpha, const void *a, const int *lda, const void *b, const int *ldb,           \
        const void *beta, void *c, const int *ldc
#define CBLAS_PARAMETERS(scalar)                                                                   \
    long layout, long trans_a, long trans_b, long m, long n, long k, scalar alpha, const void *a,  \
        long lda, const void *b, long ldb, scalar beta, void *c, long ldc
typedef void fortran_gemm(FORTRAN_PARAMETERS, size_t trans_a_length, size_t trans_b_length);

/* For a valid call. The host may call back from any thread, so hold no lock. */
void run_on_host(const struct host *host, const struct gemm *call);

/* Whether this thread is within run_on_host(), as when a CBLAS calls its Fortran function. */
bool is_called_back(void);

bool has_32_bit_integers(struct host *host);

/* ---- plain.c --------------------------------------------------------------------------------- */

void multiply_plainly(const struct gemm *call);

/* ---- checks.c -------------------------------------------------------------------------------- */

bool is_valid(const struct gemm *call);

/* These report the first invalid argument as the reference BLAS does. `given` is a row-major call
 * before its operands changed places. */
void complain(const struct gemm *call);
void complain_as_cblas(clgemm_layout layout, const struct gemm *given, const struct gemm *call);

/* ---- route.c --------------------------------------------------------------------------------- */

/* For a valid call. False, with C untouched, if the call is the host's. */
bool offload(struct host *host, const struct gemm *call);

/* ---- device.c -------------------------------------------------------------------------------- */

struct device {
    clgemm_context *context;
    cl_context cl;
    cl_command_queue queues[2];
    bool is_cpu;
    bool works_in_place; /* in the host's memory */
    size_t most_bytes;   /* of one buffer */
};

/* NULL, or why it failed. */
const char *device_start(struct device *device);

/* ---- copy.c ---------------------------------------------------------------------------------- */

/* The pitches count bytes. What lies between the host's columns is neither read nor written. */
struct copy {
    cl_command_queue queue;
    cl_mem buffer;
    char *host;
    size_t columns, column_bytes, host_pitch, buffer_pitch;
    bool to_host;
};

/* Both return once the host's memory is done with. Chunks are faster, but can fail half-way. */
bool copy_at_once(const struct copy *copy);
bool copy_in_chunks(const struct device *device, const struct copy *copy);

/* ---- pieces.c -------------------------------------------------------------------------------- */

struct extent {
    size_t m, n, k;
};

/* How a call is cut up. Its pieces are numbered along n, then m, then k. */
struct pieces {
    const struct gemm *call;
    bool is_in_place; /* and so in one piece */
    struct extent most, counts;
    size_t count;
};

struct pieces cut_into_pieces(const struct device *device, const struct gemm *call);
struct gemm piece_at(const struct pieces *pieces, size_t index);

/* Rounds the rows or columns of a piece's matrix up to those that it has in a buffer. */
size_t padded(size_t count);

/* ---- offload.c ------------------------------------------------------------------------------- */

/* Returns how many pieces are done. After a failure, the others are left for the host. */
size_t run_on_device(const struct device *device, const struct pieces *pieces);

/* ---- kernels.c ------------------------------------------------------------------------------- */

/* Whether the pieces can run without compiling in this process. Asks the worker for what they lack,
 * and with `waits`, waits for it. One thread at a time. */
bool has_kernels(const struct pieces *pieces, bool waits);

/* For the child of a fork, which would keep the worker alive. */
void forget_worker(void);

/* ---- spawn.c --------------------------------------------------------------------------------- */

/* Returns a socket to a new worker, or -1 with errno set. */
int spawn_worker(void);
const char *worker_path(void);

#endif
