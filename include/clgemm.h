/* libclgemm: tuned matrix multiplication and convolution for OpenCL.
 * SPDX-License-Identifier: MIT
 *
 * Describe a problem, make a plan for it once, and enqueue the plan as often as you like; or call
 * clgemm_sgemm(), which does all three. Every operation computes
 *
 *     out = alpha * A * B + beta * C + bias
 *
 * and converts it to the output type once, rounding to nearest even. beta = 0 never reads C, and
 * alpha = 0 never reads A or B. A plan gives the same bits whenever it gets the same inputs.
 *
 * Sizes, strides and offsets count elements unless their name says bytes. Contexts and plans may
 * be shared between threads.
 */
#ifndef CLGEMM_H
#define CLGEMM_H

#include <stddef.h>
#include <stdint.h>

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#ifdef __APPLE__
#include <OpenCL/cl.h>
#else
#include <CL/cl.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Status ---------------------------------------------------------------------------------- */

typedef enum clgemm_status {
    CLGEMM_SUCCESS = 0,
    CLGEMM_INVALID = 1,       /* an argument or a file is wrong; nothing was enqueued or written */
    CLGEMM_UNSUPPORTED = 2,   /* a sound request that this device or this version cannot serve */
    CLGEMM_BUILD_FAILED = 3,  /* the OpenCL compiler refused a kernel; the message has its log */
    CLGEMM_DRIVER_ERROR = 4,  /* an OpenCL call failed, or there is no OpenCL device */
    CLGEMM_OUT_OF_MEMORY = 5, /* on the host */
    CLGEMM_FILE_ERROR = 6     /* a file could not be read or written */
} clgemm_status;

/* The library's version, such as "0.1.0". */
const char *clgemm_version(void);

/* A few words for a status, such as "invalid argument". Never NULL. */
const char *clgemm_status_name(clgemm_status status);

/* Why the calling thread's latest call failed, naming the argument and its value. The text is
 * meaningful only after a failure, and lasts until the thread's next call into the library. */
const char *clgemm_error_message(void);

/* ---- Contexts -------------------------------------------------------------------------------- */

/* One device's tuning database, compiled kernels and workspace. */
typedef struct clgemm_context clgemm_context;

/* Finds a device on any platform. `selector` is an index as clgemm-info lists them, "cpu", "gpu" or
 * part of a name. NULL means $CLGEMM_DEVICE and, without that, the best GPU, else a CPU. */
clgemm_status clgemm_device_find(cl_device_id *out, const char *selector);

/* Makes a context for `device` within `context`, which is retained. A NULL `device` is chosen as
 * clgemm_device_find() does, among the devices of `context` if there is one. For a NULL `context`
 * the library makes its own. */
clgemm_status clgemm_context_create(clgemm_context **out, cl_context context, cl_device_id device);

/* Gives up the context; NULL is allowed. Its plans and the work already enqueued stay valid. */
void clgemm_context_destroy(clgemm_context *context);

/* The OpenCL objects behind a context. They are lent: retain them to keep them longer. */
cl_context clgemm_context_cl_context(const clgemm_context *context);
cl_device_id clgemm_context_cl_device(const clgemm_context *context);

/* A damaged tuning database costs speed and never stops a context from working. This says whether
 * the user's database for the device, if there is one, could be read. */
clgemm_status clgemm_context_database_status(const clgemm_context *context);

/* ---- Problems -------------------------------------------------------------------------------- */

typedef enum clgemm_type {
    CLGEMM_SAME_TYPE = 0, /* for an output: the type of the inputs */
    CLGEMM_F32 = 1,
    CLGEMM_F64 = 2,
    CLGEMM_F16 = 3, /* accumulates in f32 */
    CLGEMM_BF16 = 4 /* accumulates in f32 */
} clgemm_type;

/* What the library may do with f32 inputs. These are permissions: where the hardware has nothing
 * faster, plain f32 runs. docs/numerics.md has the error bounds. */
typedef enum clgemm_math {
    CLGEMM_MATH_PLAIN = 0,
    CLGEMM_MATH_TF32 = 1, /* inputs may be rounded to 11 significant bits */
    CLGEMM_MATH_SPLIT = 2 /* f32 accuracy from three bf16 terms; an infinite input may give NaN */
} clgemm_math;

/* The values are those of CBLAS. */
typedef enum clgemm_layout { CLGEMM_ROW_MAJOR = 101, CLGEMM_COL_MAJOR = 102 } clgemm_layout;
typedef enum clgemm_transpose {
    CLGEMM_NO_TRANS = 111,
    CLGEMM_TRANS = 112,
    CLGEMM_CONJ_TRANS = 113 /* the same as CLGEMM_TRANS for real types */
} clgemm_transpose;

/* A bias is a vector of the output's type, shared by all the matrices of a batch. */
typedef enum clgemm_bias {
    CLGEMM_NO_BIAS = 0,
    CLGEMM_BIAS_PER_COLUMN = 1, /* n values; for a convolution, one per output channel */
    CLGEMM_BIAS_PER_ROW = 2     /* m values; matmul only */
} clgemm_bias;

/* A leading dimension or batch stride that leaves no gaps. */
#define CLGEMM_PACKED INT64_C(-1)

/* The most rows, columns, terms in a sum, or matrices in a batch. */
#define CLGEMM_MAX_EXTENT INT64_C(2000000000)

/* Descriptors start with their size and gain fields only at the end, so a program keeps working
 * with later releases. Fill one with its init function, then set the fields that you need. */

/* A batch of products of an m x k matrix by a k x n matrix. */
typedef struct clgemm_matmul {
    size_t struct_size;
    int64_t m, n, k;
    int64_t batch;                        /* default 1 */
    int64_t lda, ldb, ldc;                /* default CLGEMM_PACKED; ldc serves C and the output */
    int64_t stride_a, stride_b, stride_c; /* default CLGEMM_PACKED; 0 broadcasts A or B */
    clgemm_layout layout;                 /* default CLGEMM_ROW_MAJOR */
    clgemm_transpose trans_a, trans_b;    /* default CLGEMM_NO_TRANS */
    clgemm_type type;                     /* of A and B; default CLGEMM_F32 */
    clgemm_type out_type;                 /* of C, the bias and the output */
    clgemm_math math;
    clgemm_bias bias;
    int32_t unaligned; /* 1: offsets need not be multiples of 16 bytes; see clgemm_plan_enqueue */
} clgemm_matmul;

#define CLGEMM_MAX_RANK 3

/* A channels-last convolution (a cross-correlation, as in every deep-learning framework):
 *
 *     A, the input    batch x input... x in_channels
 *     B, the filter   out_channels x filter... x (in_channels / groups)
 *     C, the output   batch x output... x out_channels
 *
 * The arrays hold `rank` values, slowest axis first: {height, width} for an image. Along each axis,
 * output = (input + padding + padding_after - dilation * (filter - 1) - 1) / stride + 1. */
typedef struct clgemm_conv {
    size_t struct_size;
    int64_t rank;  /* default 2 */
    int64_t batch; /* default 1 */
    int64_t in_channels, out_channels;
    int64_t groups; /* default 1 */
    int64_t input[CLGEMM_MAX_RANK];
    int64_t filter[CLGEMM_MAX_RANK];
    int64_t stride[CLGEMM_MAX_RANK];        /* default 1 */
    int64_t dilation[CLGEMM_MAX_RANK];      /* default 1 */
    int64_t padding[CLGEMM_MAX_RANK];       /* zeros before the input; default 0 */
    int64_t padding_after[CLGEMM_MAX_RANK]; /* default CLGEMM_SAME_PADDING */
    clgemm_type type, out_type;             /* these and the rest: as in clgemm_matmul */
    clgemm_math math;
    clgemm_bias bias;
    int32_t unaligned;
} clgemm_conv;

/* For padding_after: as much as before the input. */
#define CLGEMM_SAME_PADDING INT64_C(-1)

/* Set the defaults: clgemm_matmul_init(&matmul, sizeof matmul). */
void clgemm_matmul_init(clgemm_matmul *matmul, size_t struct_size);
void clgemm_conv_init(clgemm_conv *conv, size_t struct_size);

/* Every problem has a one-line form (docs/problems.md), such as "matmul m=64 n=64 k=32 trans_b=1".
 * Longer text than this, the final NUL included, is refused and is never printed. */
#define CLGEMM_MAX_TEXT 1024

/* Read text into a descriptor that has been through its init function. */
clgemm_status clgemm_matmul_parse(clgemm_matmul *matmul, const char *text);
clgemm_status clgemm_conv_parse(clgemm_conv *conv, const char *text);

/* Write the shortest text that parses to the same problem. */
clgemm_status clgemm_matmul_print(const clgemm_matmul *matmul, char *text, size_t capacity);
clgemm_status clgemm_conv_print(const clgemm_conv *conv, char *text, size_t capacity);

/* ---- Plans ----------------------------------------------------------------------------------- */

/* A problem with its kernels chosen and compiled. */
typedef struct clgemm_plan clgemm_plan;

/* Look the problem up in the tuning database and build its kernels, or load them from the binary
 * cache. Nothing is ever tuned here. Release the plan with clgemm_plan_destroy(). */
clgemm_status clgemm_plan_matmul(clgemm_plan **out, clgemm_context *context,
                                 const clgemm_matmul *matmul);
clgemm_status clgemm_plan_conv(clgemm_plan **out, clgemm_context *context, const clgemm_conv *conv);
clgemm_status clgemm_plan_text(clgemm_plan **out, clgemm_context *context, const char *problem);

/* NULL is allowed. Work already enqueued stays valid. */
void clgemm_plan_destroy(clgemm_plan *plan);

/* What a plan is. The strings last as long as the plan. */
const char *clgemm_plan_problem(const clgemm_plan *plan); /* the problem text */
const char *clgemm_plan_kernel(const clgemm_plan *plan);  /* such as "tiled tile_m=128 ..." */
/* The layer that chose the kernel: "forced", "user", "shipped", "nearest", "architecture" or
 * "estimate" (docs/tuning.md). */
const char *clgemm_plan_source(const clgemm_plan *plan);

typedef enum clgemm_buffer {
    CLGEMM_BUFFER_A = 0,
    CLGEMM_BUFFER_B = 1,
    CLGEMM_BUFFER_C = 2,
    CLGEMM_BUFFER_BIAS = 3,
    CLGEMM_BUFFER_OUT = 4,
    CLGEMM_BUFFER_WORKSPACE = 5
} clgemm_buffer;

/* The bytes that a buffer must hold after its offset; 0 if the plan does not use it. */
size_t clgemm_plan_bytes(const clgemm_plan *plan, clgemm_buffer buffer);

/* The data of one launch. */
typedef struct clgemm_operands {
    size_t struct_size;
    double alpha; /* default 1 */
    double beta;  /* default 0 */
    cl_mem a, b;
    cl_mem c; /* laid out as the output; NULL: the output itself, as in BLAS */
    cl_mem bias;
    cl_mem out;       /* shares no element with A, B or the bias */
    cl_mem workspace; /* NULL: the context's; else yours, untouched until the launch completes */
    size_t a_offset, b_offset, c_offset, bias_offset, out_offset;
} clgemm_operands;

/* Sets the defaults: clgemm_operands_init(&operands, sizeof operands). */
void clgemm_operands_init(clgemm_operands *operands, size_t struct_size);

/* Enqueues the plan after the `wait` events. `event` may be NULL; otherwise it receives one event,
 * yours to release, that covers the whole operation, on out-of-order queues too.
 *
 * Nothing is compiled here, with one exception. Any offset works with any plan, but the fastest GPU
 * kernels need multiples of 16 bytes, so the first launch with other offsets may build a second
 * kernel, which takes its workspace from the context. Set `unaligned` in the descriptor to have
 * that kernel from the start. */
clgemm_status clgemm_plan_enqueue(clgemm_plan *plan, cl_command_queue queue,
                                  const clgemm_operands *operands, cl_uint num_wait,
                                  const cl_event *wait, cl_event *event);

/* ---- One call -------------------------------------------------------------------------------- */

/* C = alpha * op(A) * op(B) + beta * C with the arguments of BLAS. The context keeps the plans of
 * recent shapes. sgemm is f32, dgemm f64, hgemm f16 and bgemm bf16. */
clgemm_status clgemm_sgemm(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_transpose trans_a, clgemm_transpose trans_b, size_t m, size_t n,
                           size_t k, float alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b,
                           size_t b_offset, size_t ldb, float beta, cl_mem c, size_t c_offset,
                           size_t ldc, cl_uint num_wait, const cl_event *wait, cl_event *event);
clgemm_status clgemm_dgemm(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_transpose trans_a, clgemm_transpose trans_b, size_t m, size_t n,
                           size_t k, double alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b,
                           size_t b_offset, size_t ldb, double beta, cl_mem c, size_t c_offset,
                           size_t ldc, cl_uint num_wait, const cl_event *wait, cl_event *event);
clgemm_status clgemm_hgemm(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_transpose trans_a, clgemm_transpose trans_b, size_t m, size_t n,
                           size_t k, float alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b,
                           size_t b_offset, size_t ldb, float beta, cl_mem c, size_t c_offset,
                           size_t ldc, cl_uint num_wait, const cl_event *wait, cl_event *event);
clgemm_status clgemm_bgemm(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_transpose trans_a, clgemm_transpose trans_b, size_t m, size_t n,
                           size_t k, float alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b,
                           size_t b_offset, size_t ldb, float beta, cl_mem c, size_t c_offset,
                           size_t ldc, cl_uint num_wait, const cl_event *wait, cl_event *event);

#ifdef __cplusplus
}
#endif

#endif
