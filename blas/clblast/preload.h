/* libclgemm_clblast: CLBlast's level 3, GEMV and Convgemm, in front of CLBlast. It uses only the
 * public API. Whatever we refuse goes on to CLBlast, so the checks and their codes are its own. */
#ifndef CLBLAST_PRELOAD_H
#define CLBLAST_PRELOAD_H

#include <clgemm.h>
#include <stdbool.h>

/* CLBlast's status codes are OpenCL's and some of its own, all below this one. */
enum { PASSED_ON = 1 };

/* A call of any of the functions, with what it lacks as zeros. CLBlast's layouts, sides, triangles,
 * transposes and diagonals have the values of ours. */
struct call {
    const char *name;
    clgemm_type type;
    clgemm_routine routine;
    int layout, side, uplo, trans_a, trans_b, diag;
    size_t m, n, k;
    cl_double2 alpha, beta;
    cl_mem a, b, c;
    size_t a_offset, b_offset, c_offset, lda, ldb, ldc; /* a vector's ld is its increment */
    cl_command_queue *queue;
    cl_event *event;
    cl_mem temporary; /* we have a workspace of our own */

    size_t batch, a_stride, b_stride, c_stride;
    const void *alphas, *betas;
    const size_t *a_offsets, *b_offsets, *c_offsets;

    int kernel_mode;
    size_t channels, height, width, kernel_h, kernel_w, pad_h, pad_w, stride_h, stride_w;
    size_t dilation_h, dilation_w, kernels;
};

/* These enqueue nothing that writes the output if they refuse. CLBlast refuses sizes of 0, and a
 * stride of 0 for C. */
typedef clgemm_status server(clgemm_context *context, struct call *call);
server serve_gemm, serve_strided, serve_routine, serve_convgemm;

/* This one leaves in `call` the products that it has not enqueued. */
server serve_batched;

/* Runs the server with our context for the call's queue. Returns CLBlast's status, or PASSED_ON. */
int serve(server *function, struct call *call);

/* SIZE_MAX must be refused as too large, not taken for CLGEMM_PACKED. */
static inline int64_t to_signed(size_t size)
{
    return size > (size_t)INT64_MAX ? INT64_MAX : (int64_t)size;
}

static inline size_t element_bytes(clgemm_type type)
{
    return type == CLGEMM_F32 ? 4 : type == CLGEMM_C64 ? 16 : 8;
}

/* From a scalar as it lies in memory. */
cl_double2 scalar_at(clgemm_type type, const void *scalar);

#endif
