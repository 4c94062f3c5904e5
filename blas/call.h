/* libclgemm_blas: level 3 on host pointers, in front of another BLAS. It uses only the public API.
 */
#ifndef BLAS_CALL_H
#define BLAS_CALL_H

#include "libraries.h"

#include <clgemm.h>
#include <stdbool.h>

/* The others have the numbers of clgemm_routine. GEMV never pays for its copies. */
enum { GEMM = CLGEMM_GEMV };

/* A call in column-major terms, with its integers read as 32 bits. Every routine has an m x n
 * output C whose sums have k terms. The B of trmm and trsm is that C. */
struct call {
    char letter; /* s, d, c or z */
    int routine;
    clgemm_side side;
    clgemm_uplo uplo;
    clgemm_transpose trans_a, trans_b;
    clgemm_diag diag;
    int m, n, k;
    const void *alpha, *beta;
    const char *a, *b;
    char *c;
    int lda, ldb, ldc;
};

enum argument {
    END,
    SIDE,
    UPLO,
    TRANS_A,
    TRANS_B,
    DIAG,
    M,
    N,
    K,
    ALPHA,
    BETA,
    AT_A,
    AT_B,
    AT_C,
    LDA,
    LDB,
    LDC,
    ARGUMENTS
};
enum { MOST_ARGUMENTS = 13 };

/* In Fortran's order. CBLAS has the layout before them. */
extern const struct routine {
    const char *name;
    unsigned char arguments[MOST_ARGUMENTS + 1];
} routines[CLGEMM_TRSM + 1];

static inline bool is_rank_update(const struct call *call)
{
    return call->routine >= CLGEMM_SYRK && call->routine <= CLGEMM_HER2K;
}

static inline bool has_side(const struct call *call)
{
    return call->routine != GEMM && !is_rank_update(call);
}

static inline bool is_triangular(const struct call *call)
{
    return call->routine >= CLGEMM_TRMM;
}

static inline bool is_hermitian(const struct call *call)
{
    return call->routine == CLGEMM_HEMM || call->routine == CLGEMM_HERK ||
           call->routine == CLGEMM_HER2K;
}

static inline bool has_two_products(const struct call *call)
{
    return call->routine == CLGEMM_SYR2K || call->routine == CLGEMM_HER2K;
}

static inline bool is_complex(const struct call *call)
{
    return call->letter == 'c' || call->letter == 'z';
}

static inline bool is_double(const struct call *call)
{
    return call->letter == 'd' || call->letter == 'z';
}

static inline size_t element_bytes(const struct call *call)
{
    return sizeof(float) << (is_double(call) + is_complex(call));
}

/* The real (0) or imaginary (1) part of an element. */
static inline double part_of(const struct call *call, const void *element, int part)
{
    if (part && !is_complex(call))
        return 0;
    return is_double(call) ? ((const double *)element)[part] : ((const float *)element)[part];
}

static inline cl_double2 scalar_of(const struct call *call, enum argument which)
{
    const void *scalar = which == ALPHA ? call->alpha : call->beta;
    bool is_real = call->routine == CLGEMM_HERK || (call->routine == CLGEMM_HER2K && which == BETA);
    if (!scalar)
        return (cl_double2){{0, 0}};
    return (cl_double2){{part_of(call, scalar, 0), is_real ? 0 : part_of(call, scalar, 1)}};
}

static inline bool scalar_is(const struct call *call, enum argument which, double value)
{
    const cl_double2 scalar = scalar_of(call, which);
    return scalar.s[0] == value && scalar.s[1] == 0;
}

/* In integers, since a product that is rounded would raise the caller's flag. */
static inline uint64_t flop_of(const struct call *call)
{
    bool is_half = is_triangular(call) || (is_rank_update(call) && !has_two_products(call));
    uint64_t flop, per_term = scalar_is(call, ALPHA, 0) ? 0 : (is_complex(call) ? 8 : 2) >> is_half;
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
    clgemm_uplo triangle; /* 0 for all of it */
};

static inline bool has_matrix(const struct call *call, int which)
{
    return which != B || call->routine <= CLGEMM_HEMM || has_two_products(call);
}

static inline struct matrix matrix_of(const struct call *call, int which)
{
    size_t m = (size_t)call->m, n = (size_t)call->n, k = (size_t)call->k;
    struct matrix matrix = {(char *)(which == A ? call->a : call->b), m, k,
                            (size_t)(which == A ? call->lda : call->ldb), 0};
    if (which == C)
        return (struct matrix){call->c, m, n, (size_t)call->ldc,
                               is_rank_update(call) ? call->uplo : 0};
    if (has_side(call))
        return which == A ? (struct matrix){matrix.start, k, k, matrix.ld, call->uplo}
                          : (struct matrix){matrix.start, m, n, matrix.ld, 0};
    bool is_second = which == B && call->routine == GEMM;
    size_t lines = is_second ? n : m;
    bool lines_are_rows =
        ((is_second ? call->trans_b : call->trans_a) == CLGEMM_NO_TRANS) != is_second;
    matrix.rows = lines_are_rows ? lines : k;
    matrix.columns = lines_are_rows ? k : lines;
    return matrix;
}

/* From a matrix's first element to the end of its last. It must have one. */
static inline size_t span_bytes(const struct call *call, int which)
{
    const struct matrix matrix = matrix_of(call, which);
    return ((matrix.columns - 1) * matrix.ld + matrix.rows) * element_bytes(call);
}

static inline bool is_read(const struct call *call, int which)
{
    if (which == C && !is_triangular(call))
        return !scalar_is(call, BETA, 0);
    return has_matrix(call, which) && call->k && !scalar_is(call, ALPHA, 0);
}

/* BLAS then leaves C alone, even the imaginary parts of a Hermitian diagonal. */
static inline bool does_nothing(const struct call *call)
{
    return !call->m || !call->n || (!is_read(call, A) && scalar_is(call, BETA, 1));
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
    struct host *gemm; /* of the same caller, which shows the width of its integers */
    _Atomic enum { UNASKED, NARROW, NOT_NARROW } integers;
};

/* `caller` is an address in the calling code. A CBLAS call gets the Fortran function if there is no
 * other. */
struct host *host_of(char letter, int routine, bool by_cblas, const void *caller);

/* ---- host.c ---------------------------------------------------------------------------------- */

/* For a valid call. The host may call back from any thread, so hold no lock. */
void run_on_host(const struct host *host, const struct call *call);

/* Whether this thread is within run_on_host(), as when a CBLAS calls its Fortran function. */
bool is_called_back(void);

bool has_32_bit_integers(struct host *host);

/* ---- plain.c --------------------------------------------------------------------------------- */

void compute_plainly(const struct call *call);

/* ---- checks.c -------------------------------------------------------------------------------- */

bool is_valid(const struct call *call);

/* These report the first invalid argument as the reference BLAS does. `given` is a row-major call
 * before its operands changed places. */
void complain(const struct call *call);
void complain_as_cblas(clgemm_layout layout, const struct call *given, const struct call *call);

/* ---- route.c --------------------------------------------------------------------------------- */

/* False, with C untouched, if the call is invalid or the host's. */
bool offload(struct host *host, const struct call *call);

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
    clgemm_uplo triangle; /* of a square matrix: the rest is not written; or 0 */
};

/* Between the host's columns and a chunk that is laid out as the buffer is from `start` to `end`.
 */
void move_columns(const struct copy *copy, char *chunk, size_t start, size_t end);

/* Both return once the host's memory is done with. The second writes it wholly or not at all. */
bool copy_in_chunks(const struct device *device, const struct copy *copy);
bool read_back_safely(const struct device *device, const struct copy *copy);

/* ---- pieces.c -------------------------------------------------------------------------------- */

struct extent {
    size_t m, n, k;
};

/* How a call is cut up. Its pieces are numbered along n, then m, then k. */
struct pieces {
    const struct call *call;
    bool is_in_place; /* and so in one piece */
    struct extent most, counts;
    size_t count; /* 0 if it cannot be cut small enough */
};

struct pieces cut_into_pieces(const struct device *device, const struct call *call);
struct call piece_at(const struct pieces *pieces, size_t index);

/* Rounds the rows or columns of a piece's matrix up to those that it has in a buffer. */
static inline size_t padded(size_t count)
{
    enum { ALIGNED_ELEMENTS = 4 };
    return (count / ALIGNED_ELEMENTS + (count % ALIGNED_ELEMENTS || !count)) * ALIGNED_ELEMENTS;
}

/* ---- shape.c --------------------------------------------------------------------------------- */

/* All that the plan of a piece depends on. It has no padding, so bytes compare. */
struct shape {
    int routine;
    clgemm_type type;
    clgemm_side side;
    clgemm_uplo uplo;
    clgemm_transpose trans_a, trans_b;
    clgemm_diag diag;
    int m, n, k;
    int64_t lds[MATRICES];
};

struct shape shape_of(const struct call *piece, bool is_in_place);

/* The first is for GEMM, and the second for the other routines. */
clgemm_matmul matmul_of(const struct shape *shape);
clgemm_blas blas_of(const struct shape *shape);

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
