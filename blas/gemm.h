/* libclgemm_blas: GEMM on host pointers, in front of another BLAS. It uses only the public API. */
#ifndef BLAS_GEMM_H
#define BLAS_GEMM_H

#include <clgemm.h>
#include <stdbool.h>

/* A checked call, column-major. */
struct gemm {
    char letter; /* s, d, c or z */
    clgemm_transpose trans_a, trans_b;
    int m, n, k;
    const void *alpha, *beta;
    const char *a, *b;
    char *c;
    int lda, ldb, ldc;
    bool came_by_cblas;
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

/* ---- device.c -------------------------------------------------------------------------------- */

struct device {
    clgemm_context *context;
    cl_context cl;
    cl_command_queue queues[2];
    bool works_in_place; /* in the host's memory */
    size_t most_bytes;   /* of one buffer */
};

/* NULL if the call is better left to the host. Otherwise the device is yours until you return it.
 */
struct device *device_borrow(const struct gemm *call);
void device_return(void);

void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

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

/* ---- offload.c ------------------------------------------------------------------------------- */

/* What the device fails to do, the host does. */
void run_on_device(struct device *device, const struct gemm *call);

/* ---- next.c ---------------------------------------------------------------------------------- */

/* From any library of the process but this one; or NULL. */
void *find_elsewhere(const char *symbol);

bool has_next_blas(const struct gemm *call);
void run_on_host(const struct gemm *call);

#endif
