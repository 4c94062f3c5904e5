/* libclgemm: tuned matrix multiplication and convolution for OpenCL.
 * SPDX-License-Identifier: MIT
 *
 * Describe a problem, make a plan for it once, and enqueue the plan as often as you like; or call
 * clgemm_sgemm(), which does all three. Every operation computes
 *
 *     out = activation(alpha * A * B + beta * C + bias)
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
 * part of a name. NULL means $CLGEMM_DEVICE and, without that, a discrete GPU, else an integrated
 * one, else a CPU. A device that cannot run the kernels is CLGEMM_UNSUPPORTED. */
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

/* Adds a database that clgemm-tune wrote, for a program that carries its own tuning. Plans made
 * from now on use it, after the user's file and before what ships with the library. The text is not
 * kept. CLGEMM_UNSUPPORTED means that it is for another kind of device, and changes nothing. */
clgemm_status clgemm_context_load_database(clgemm_context *context, const char *json, size_t bytes);

/* Builds OpenCL C of your own, and makes its kernel `name`, for you to release. The program is kept
 * as the library's are: once in the context, and in the binary cache. `options` may be NULL. */
clgemm_status clgemm_build_kernel(cl_kernel *out, clgemm_context *context, const char *source,
                                  const char *options, const char *name);

/* ---- Problems -------------------------------------------------------------------------------- */

/* docs/features.md says which types go together. */
typedef enum clgemm_type {
    CLGEMM_DEFAULT_TYPE = 0,
    CLGEMM_F32 = 1,
    CLGEMM_F64 = 2,
    CLGEMM_F16 = 3, /* this and the next three accumulate in f32 */
    CLGEMM_BF16 = 4,
    CLGEMM_E4M3 = 5, /* the OCP's 8-bit floats; as outputs they saturate */
    CLGEMM_E5M2 = 6,
    CLGEMM_I8 = 7, /* this and the next accumulate in i32; as outputs they saturate */
    CLGEMM_U8 = 8,
    CLGEMM_I32 = 9, /* integer sums are exact, and wrap */
    CLGEMM_I64 = 10,
    CLGEMM_C32 = 11, /* two f32: the real part, then the imaginary one */
    CLGEMM_C64 = 12,
    /* Packed weights, for b_type alone, with trans_b. The first element has a byte's lowest bits,
     * and b_offset counts bytes. */
    CLGEMM_I4 = 13,
    CLGEMM_U4 = 14,
    CLGEMM_I2 = 15,
    CLGEMM_U2 = 16,
    CLGEMM_E2M1 = 17,
    CLGEMM_Q4_0 = 18, /* from here on, GGUF's blocks with their scales, as in the file */
    CLGEMM_Q8_0 = 19,
    CLGEMM_Q4_1 = 20,
    CLGEMM_Q5_0 = 21,
    CLGEMM_Q5_1 = 22,
    CLGEMM_Q2_K = 23,
    CLGEMM_Q3_K = 24,
    CLGEMM_Q4_K = 25,
    CLGEMM_Q5_K = 26,
    CLGEMM_Q6_K = 27,
    CLGEMM_IQ4_NL = 28,
    CLGEMM_IQ4_XS = 29,
    CLGEMM_MXFP4 = 30
} clgemm_type;

/* What the library may do with the inputs. These are permissions: where the hardware has nothing
 * faster, plain arithmetic runs. docs/numerics.md has the error bounds. */
typedef enum clgemm_math {
    CLGEMM_MATH_PLAIN = 0,
    CLGEMM_MATH_TF32 = 1,  /* f32 may be rounded to 11 significant bits */
    CLGEMM_MATH_SPLIT = 2, /* f32 accuracy from three bf16 terms; an infinite input may give NaN */
    CLGEMM_MATH_ROUNDED = 3,  /* scaled weights and inputs' expressions may be rounded to 16 bits */
    CLGEMM_MATH_WINOGRAD = 4, /* a 3x3 convolution in f32 may take fewer multiplications */
    CLGEMM_MATH_INT8 = 5 /* beside GGUF's blocks, A may be rounded to 8-bit integers with scales */
} clgemm_math;

/* The values are those of CBLAS. */
typedef enum clgemm_layout { CLGEMM_ROW_MAJOR = 101, CLGEMM_COL_MAJOR = 102 } clgemm_layout;
typedef enum clgemm_transpose {
    CLGEMM_NO_TRANS = 111,
    CLGEMM_TRANS = 112,
    CLGEMM_CONJ_TRANS = 113 /* the same as CLGEMM_TRANS for real types */
} clgemm_transpose;
typedef enum clgemm_uplo { CLGEMM_UPPER = 121, CLGEMM_LOWER = 122 } clgemm_uplo;
typedef enum clgemm_diag { CLGEMM_NON_UNIT = 131, CLGEMM_UNIT = 132 } clgemm_diag;
typedef enum clgemm_side { CLGEMM_LEFT = 141, CLGEMM_RIGHT = 142 } clgemm_side;

/* How many values a bias, a scale, a zero point or an extra tensor has. The columns of a
 * convolution are its output channels, and it has nothing per row. */
typedef enum clgemm_spread {
    CLGEMM_NONE = 0,
    CLGEMM_PER_COLUMN = 1,  /* n values */
    CLGEMM_PER_ROW = 2,     /* m values */
    CLGEMM_PER_TENSOR = 3,  /* one value */
    CLGEMM_PER_ELEMENT = 4, /* for extra tensors: laid out as C */
    CLGEMM_PER_BLOCK = 5    /* for B: n rows with a value for each `block` of k */
} clgemm_spread;

typedef enum clgemm_activation {
    CLGEMM_IDENTITY = 0,
    CLGEMM_RELU = 1,
    CLGEMM_LEAKY_RELU = 2, /* with the operands' slope */
    CLGEMM_CLAMP = 3,      /* to the operands' low and high */
    CLGEMM_GELU = 4,       /* with erf */
    CLGEMM_GELU_TANH = 5,
    CLGEMM_SILU = 6,
    CLGEMM_SIGMOID = 7,
    CLGEMM_TANH = 8
} clgemm_activation;

/* A leading dimension, stride or pitch that leaves no gaps. */
#define CLGEMM_PACKED INT64_C(-1)

/* For a stride of C: the same as the output's. */
#define CLGEMM_AS_OUTPUT INT64_C(-1)

/* The most rows, columns, terms in a sum, or matrices in a batch. */
#define CLGEMM_MAX_EXTENT INT64_C(2000000000)

#define CLGEMM_MAX_BATCH_RANK 4
#define CLGEMM_MAX_EXTRAS 3
#define CLGEMM_MAX_SCALARS 4
#define CLGEMM_MAX_EXPRESSION 512 /* bytes, with the final NUL */

/* Descriptors start with their size and gain fields only at the end, so a program keeps working
 * with later releases. Fill one with its init function, then set the fields that you need. Unless a
 * comment gives another default, it is 0. In full, an operation is
 *
 *     a = a_expression(A - zero_a) * scale_a
 *     b = b_expression(B - zero_b) * scale_b
 *     x = expression(activation(alpha * a * b + beta * C + bias))
 *     out = x, or for 8-bit outputs, x / out_scale + out_zero
 *
 * docs/features.md has the details. */

/* A batch of products of an m x k matrix by a k x n matrix. */
typedef struct clgemm_matmul {
    size_t struct_size;
    clgemm_type type;       /* of A; default CLGEMM_F32 */
    clgemm_type b_type;     /* default: as A */
    clgemm_type out_type;   /* default: as A, but i32 for i8 and u8, and bf16 for 8-bit floats */
    clgemm_type c_type;     /* default: as the output */
    clgemm_type bias_type;  /* default: as the output, or f32 if that has 8 bits */
    clgemm_type scale_type; /* default f32, or f64 for f64 */
    clgemm_math math;
    clgemm_activation activation;
    clgemm_spread bias;
    clgemm_spread scale_a, scale_b;
    clgemm_spread zero_a, zero_b;              /* each is an i8 or a u8, signed as its operand is */
    clgemm_spread extra[CLGEMM_MAX_EXTRAS];    /* t0, t1 and t2 of the expression */
    clgemm_type extra_type[CLGEMM_MAX_EXTRAS]; /* default: as the bias */
    int32_t unaligned; /* 1: offsets need not be multiples of 16 bytes; see clgemm_plan_enqueue */
    /* OpenCL C expressions of the value x and the scalars s0 to s3, such as "x * s0 + t0". The
     * first also has t0 to t2, row, column and batch. Empty ones leave x as it is. */
    char expression[CLGEMM_MAX_EXPRESSION];
    char a_expression[CLGEMM_MAX_EXPRESSION], b_expression[CLGEMM_MAX_EXPRESSION];

    int64_t m, n, k;
    clgemm_layout layout;              /* default CLGEMM_ROW_MAJOR */
    clgemm_transpose trans_a, trans_b; /* default CLGEMM_NO_TRANS */
    /* From one stored line to the next, and from one element of a line to the next. The defaults
     * are CLGEMM_PACKED. With an inc of your own, an input's ld may be as small as 0. */
    int64_t lda, ldb, ldc;
    int64_t inc_a, inc_b, inc_c;
    /* The axes of the batch, slowest first; default 1. Set batch[0] for a plain batch. */
    int64_t batch[CLGEMM_MAX_BATCH_RANK];
    /* For each of those axes; default CLGEMM_PACKED. 0 broadcasts an input along it. */
    int64_t stride_a[CLGEMM_MAX_BATCH_RANK], stride_b[CLGEMM_MAX_BATCH_RANK];
    int64_t stride_c[CLGEMM_MAX_BATCH_RANK];
    /* ldc, inc_c and stride_c are the output's. These give C others, and 0 broadcasts it. The
     * defaults are CLGEMM_AS_OUTPUT. With an ldc_in, the elements of C's lines are adjacent. */
    int64_t ldc_in, stride_c_in[CLGEMM_MAX_BATCH_RANK];
    int64_t block; /* for CLGEMM_PER_BLOCK: a multiple of 16 */
    /* Above 0, the m rows are runs of the lengths in the operands' `counts`, and each run has a B
     * of its own, stride_b[0] apart. Rows after the last run are left as they are. */
    int64_t groups;
    int64_t constant_b; /* 1: B is prepared once, as the operands' `weights` */
} clgemm_matmul;

#define CLGEMM_MAX_RANK 3

/* What a convolution computes from x (its input), w (its filter) and y (its output). The gradients
 * take the forward convolution's geometry. */
typedef enum clgemm_pass {
    CLGEMM_FORWARD = 0,         /* A = x, B = w, out = y */
    CLGEMM_TRANSPOSED = 1,      /* the same, with w as in_channels x filter... x (out / groups) */
    CLGEMM_DATA_GRADIENT = 2,   /* A = dy, B = w, out = dx */
    CLGEMM_FILTER_GRADIENT = 3, /* A = dy, B = x, out = dw */
    CLGEMM_BIAS_GRADIENT = 4    /* A = dy, out = a value for each output channel */
} clgemm_pass;

/* A channels-last convolution (a cross-correlation, as in every deep-learning framework):
 *
 *     x   batch x input... x in_channels
 *     w   out_channels x filter... x (in_channels / groups)
 *     y   batch x output... x out_channels
 *
 * The arrays hold `rank` values, slowest axis first: {height, width} for an image. */
typedef struct clgemm_conv {
    size_t struct_size;
    /* As in clgemm_matmul. Expressions do not apply to padding. */
    clgemm_type type, b_type, out_type, c_type, bias_type, scale_type;
    clgemm_math math;
    clgemm_activation activation;
    clgemm_spread bias, scale_a, scale_b, zero_a, zero_b, extra[CLGEMM_MAX_EXTRAS];
    clgemm_type extra_type[CLGEMM_MAX_EXTRAS];
    int32_t unaligned;
    char expression[CLGEMM_MAX_EXPRESSION];
    char a_expression[CLGEMM_MAX_EXPRESSION], b_expression[CLGEMM_MAX_EXPRESSION];

    clgemm_pass pass;
    int64_t rank;  /* default 2 */
    int64_t batch; /* default 1 */
    int64_t in_channels, out_channels;
    int64_t groups; /* default 1 */
    int64_t input[CLGEMM_MAX_RANK];
    int64_t filter[CLGEMM_MAX_RANK];
    int64_t stride[CLGEMM_MAX_RANK];         /* default 1 */
    int64_t dilation[CLGEMM_MAX_RANK];       /* default 1 */
    int64_t padding[CLGEMM_MAX_RANK];        /* zeros before the input */
    int64_t padding_after[CLGEMM_MAX_RANK];  /* default CLGEMM_SAME_PADDING */
    int64_t output_padding[CLGEMM_MAX_RANK]; /* for CLGEMM_TRANSPOSED: more output at the end */
    /* From one pixel of x, y or C to the next, for channel slices of wider tensors. The defaults
     * are CLGEMM_PACKED, CLGEMM_PACKED and CLGEMM_AS_OUTPUT. */
    int64_t in_pitch, out_pitch, c_pitch;
    int64_t constant_b; /* as in clgemm_matmul */
} clgemm_conv;

/* For padding_after: as much as before the input. */
#define CLGEMM_SAME_PADDING INT64_C(-1)

/* BLAS beside GEMM. op(A) follows `trans`. With CLGEMM_RIGHT, A and B change places in the product.
 * A prime is the transpose, which the Hermitian routines conjugate. */
typedef enum clgemm_routine {
    CLGEMM_GEMV = 0,  /* out = alpha op(A) x + beta y, with x as B and y as C; A is m x n */
    CLGEMM_SYMM = 1,  /* out = alpha A B + beta C, which is m x n; A is symmetric */
    CLGEMM_HEMM = 2,  /* the same, with a Hermitian A */
    CLGEMM_SYRK = 3,  /* out = alpha op(A) op(A)' + beta C; op(A) is n x k */
    CLGEMM_HERK = 4,  /* the same, with real alpha and beta */
    CLGEMM_SYR2K = 5, /* out = alpha op(A) op(B)' + alpha' op(B) op(A)' + beta C */
    CLGEMM_HER2K = 6, /* the same, with a real beta */
    CLGEMM_TRMM = 7,  /* out = alpha op(A) B, which is m x n; A is triangular */
    CLGEMM_TRSM = 8   /* op(A) out = alpha B, likewise */
} clgemm_routine;

/* One routine, in f32, f64, c32 or c64. It ignores the fields that it lacks in BLAS. Of a
 * symmetric, Hermitian or triangular matrix, only the triangle `uplo` is read or written, and of a
 * unit diagonal nothing. The output of trmm and trsm has B's ldb, and is B if the operands' b is
 * NULL. */
typedef struct clgemm_blas {
    size_t struct_size;
    clgemm_routine routine;
    clgemm_type type;       /* default CLGEMM_F32 */
    clgemm_layout layout;   /* default CLGEMM_ROW_MAJOR */
    clgemm_side side;       /* default CLGEMM_LEFT */
    clgemm_uplo uplo;       /* default CLGEMM_LOWER */
    clgemm_transpose trans; /* default CLGEMM_NO_TRANS */
    clgemm_diag diag;       /* default CLGEMM_NON_UNIT */
    int32_t unaligned;      /* as in clgemm_matmul */
    int64_t m, n, k;
    int64_t lda, ldb, ldc; /* default CLGEMM_PACKED */
    int64_t incx, incy;    /* default 1, and never less */
} clgemm_blas;

/* Fused attention, with the softmax in f32 and no matrix of scores in memory:
 *
 *     out = softmax(alpha * Q * K' / sqrt(depth) + mask) * V
 *
 *     Q (operand a), out      batch x heads x queries x depth
 *     K (b), V (c)            batch x kv_heads x keys x depth
 *     mask (bias)             batch x heads x queries x keys
 *
 * A query that sees no key gets zeros. The operands' `keys` and `counts` shorten K and V at a
 * launch, and what lies past them may hold anything. beta must be 0. */
typedef struct clgemm_attention {
    size_t struct_size;
    clgemm_type type; /* CLGEMM_F32 (the default), CLGEMM_F16 or CLGEMM_BF16 */
    /* The default is no mask. One of CLGEMM_U8 hides a key where it is 0. One of CLGEMM_F32 or of
     * `type` is added. */
    clgemm_type mask_type;
    int32_t causal;    /* 1: the last query sees every key, and each before it one fewer */
    int32_t ragged;    /* 1: the operands' `counts` has an i32 for each of the batch: its keys */
    int32_t unaligned; /* as in clgemm_matmul */
    int32_t reserved;
    int64_t batch, heads; /* default 1 */
    int64_t kv_heads;     /* each serves heads / kv_heads adjacent heads; default: as `heads` */
    int64_t queries, keys;
    int64_t depth; /* at most CLGEMM_MAX_DEPTH */
    /* Along the first three axes; the last has none. The defaults are CLGEMM_PACKED, and 0
     * broadcasts an input. */
    int64_t stride_q[3], stride_k[3], stride_v[3], stride_mask[3], stride_out[3];
} clgemm_attention;

#define CLGEMM_MAX_DEPTH 256

/* For the operands' `keys`: as many as the plan has. */
#define CLGEMM_ALL_KEYS INT64_C(-1)

/* Set the defaults: clgemm_matmul_init(&matmul, sizeof matmul). */
void clgemm_matmul_init(clgemm_matmul *matmul, size_t struct_size);
void clgemm_conv_init(clgemm_conv *conv, size_t struct_size);
void clgemm_blas_init(clgemm_blas *blas, size_t struct_size);
void clgemm_attention_init(clgemm_attention *attention, size_t struct_size);

/* Checks the descriptor, and gives the `rank` sizes of y. With reach = dilation * (filter - 1) + 1
 * and pads = padding + padding_after, each is (input + pads - reach) / stride + 1, or for
 * CLGEMM_TRANSPOSED, (input - 1) * stride + reach - pads + output_padding. */
clgemm_status clgemm_conv_output(const clgemm_conv *conv, int64_t output[CLGEMM_MAX_RANK]);

/* Every problem has a one-line form (docs/problems.md), such as "matmul m=64 n=64 k=32 trans_b=1".
 * Longer text than this, the final NUL included, is refused and is never printed. */
#define CLGEMM_MAX_TEXT 4096

/* Read text into a descriptor that has been through its init function. Text that sets a field of a
 * later header than the program's is CLGEMM_UNSUPPORTED. */
clgemm_status clgemm_matmul_parse(clgemm_matmul *matmul, const char *text);
clgemm_status clgemm_conv_parse(clgemm_conv *conv, const char *text);
clgemm_status clgemm_attention_parse(clgemm_attention *attention, const char *text);

/* Write the shortest text that parses to the same problem. */
clgemm_status clgemm_matmul_print(const clgemm_matmul *matmul, char *text, size_t capacity);
clgemm_status clgemm_conv_print(const clgemm_conv *conv, char *text, size_t capacity);
clgemm_status clgemm_attention_print(const clgemm_attention *attention, char *text,
                                     size_t capacity);

/* ---- Plans ----------------------------------------------------------------------------------- */

/* A problem with its kernels chosen and compiled. */
typedef struct clgemm_plan clgemm_plan;

/* Look the problem up in the tuning database and build its kernels, or load them from the binary
 * cache. Nothing is ever tuned here. Release the plan with clgemm_plan_destroy(). */
clgemm_status clgemm_plan_matmul(clgemm_plan **out, clgemm_context *context,
                                 const clgemm_matmul *matmul);
clgemm_status clgemm_plan_conv(clgemm_plan **out, clgemm_context *context, const clgemm_conv *conv);
clgemm_status clgemm_plan_blas(clgemm_plan **out, clgemm_context *context, const clgemm_blas *blas);
clgemm_status clgemm_plan_attention(clgemm_plan **out, clgemm_context *context,
                                    const clgemm_attention *attention);
clgemm_status clgemm_plan_text(clgemm_plan **out, clgemm_context *context, const char *problem);

/* NULL is allowed. Work already enqueued stays valid. */
void clgemm_plan_destroy(clgemm_plan *plan);

/* What a plan is. The strings last as long as the plan. */
const char *clgemm_plan_problem(const clgemm_plan *plan); /* the problem text */
const char *clgemm_plan_kernel(const clgemm_plan *plan);  /* such as "tiled tile_m=128 ..." */
/* The layer that chose the kernel: "forced", "user", "application", "shipped", "nearest",
 * "architecture" or "estimate" (docs/tuning.md). */
const char *clgemm_plan_source(const clgemm_plan *plan);

typedef enum clgemm_buffer {
    CLGEMM_BUFFER_A = 0,
    CLGEMM_BUFFER_B = 1,
    CLGEMM_BUFFER_C = 2,
    CLGEMM_BUFFER_BIAS = 3,
    CLGEMM_BUFFER_OUT = 4,
    CLGEMM_BUFFER_WORKSPACE = 5,
    CLGEMM_BUFFER_SCALE_A = 6,
    CLGEMM_BUFFER_SCALE_B = 7,
    CLGEMM_BUFFER_ZERO_A = 8,
    CLGEMM_BUFFER_ZERO_B = 9,
    CLGEMM_BUFFER_COUNTS = 10,
    CLGEMM_BUFFER_EXTRA_0 = 11,
    CLGEMM_BUFFER_EXTRA_1 = 12,
    CLGEMM_BUFFER_EXTRA_2 = 13
} clgemm_buffer;

/* The bytes that a buffer must hold after its offset; 0 if the plan does not use it. */
size_t clgemm_plan_bytes(const clgemm_plan *plan, clgemm_buffer buffer);

/* A constant B, with its scales and zero points, in the layout that the kernels read best. */
typedef struct clgemm_weights clgemm_weights;

/* The data of one launch. */
typedef struct clgemm_operands {
    size_t struct_size;
    double alpha; /* default 1 */
    double beta;  /* default 0 */
    cl_mem a, b;
    cl_mem c; /* NULL: the output itself, as in BLAS */
    cl_mem bias;
    cl_mem out;       /* shares no byte with another operand, but C may be exactly it */
    cl_mem workspace; /* NULL: the context's; else yours, untouched until the launch completes */
    size_t a_offset, b_offset, c_offset, bias_offset, out_offset;
    double alpha_imag, beta_imag; /* for complex types */
    cl_mem scale_a, scale_b, zero_a, zero_b;
    cl_mem counts; /* an i32 for each group; the rows that they ask for past m are dropped */
    cl_mem extra[CLGEMM_MAX_EXTRAS];
    size_t scale_a_offset, scale_b_offset, zero_a_offset, zero_b_offset, counts_offset;
    size_t extra_offset[CLGEMM_MAX_EXTRAS];
    double scalars[CLGEMM_MAX_SCALARS]; /* s0 to s3 of the expressions */
    double slope;                       /* default 0.01 */
    double low, high;                   /* default -infinity and infinity */
    double out_scale, out_zero;         /* default 1 and 0 */
    const clgemm_weights *weights;      /* with constant_b, in place of b, scale_b and zero_b */
    /* For attention: the first so many of the plan's keys, which are all that the buffers need
     * hold. The default is CLGEMM_ALL_KEYS. */
    int64_t keys;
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

/* ---- Prepared weights ------------------------------------------------------------------------ */

/* Copies the operands' b, and scale_b and zero_b if the plan has them, for a plan with constant_b.
 * It starts after the `wait` events and returns when the copy is made, so those buffers may then be
 * changed or released, and the weights used on any queue.
 *
 * They serve every plan of the context that has constant_b and the same B: any m, any batch that
 * shares them, any image size, type of A, output and epilogue. Any other plan refuses them. */
clgemm_status clgemm_weights_prepare(clgemm_weights **out, clgemm_plan *plan,
                                     cl_command_queue queue, const clgemm_operands *operands,
                                     cl_uint num_wait, const cl_event *wait);

/* The device's memory that they take: from 256 x 256 on, at most 1.1 times that of the elements. */
size_t clgemm_weights_bytes(const clgemm_weights *weights);

/* NULL is allowed. Work already enqueued stays valid. */
void clgemm_weights_destroy(clgemm_weights *weights);

/* ---- One call -------------------------------------------------------------------------------- */

/* Plan a problem and enqueue it. The context keeps the plans of recent ones. */
clgemm_status clgemm_enqueue_matmul(clgemm_context *context, cl_command_queue queue,
                                    const clgemm_matmul *matmul, const clgemm_operands *operands,
                                    cl_uint num_wait, const cl_event *wait, cl_event *event);
clgemm_status clgemm_enqueue_conv(clgemm_context *context, cl_command_queue queue,
                                  const clgemm_conv *conv, const clgemm_operands *operands,
                                  cl_uint num_wait, const cl_event *wait, cl_event *event);
clgemm_status clgemm_enqueue_blas(clgemm_context *context, cl_command_queue queue,
                                  const clgemm_blas *blas, const clgemm_operands *operands,
                                  cl_uint num_wait, const cl_event *wait, cl_event *event);
clgemm_status clgemm_enqueue_attention(clgemm_context *context, cl_command_queue queue,
                                       const clgemm_attention *attention,
                                       const clgemm_operands *operands, cl_uint num_wait,
                                       const cl_event *wait, cl_event *event);

/* C = alpha * op(A) * op(B) + beta * C in that way, with the arguments of BLAS. sgemm is f32, dgemm
 * f64, hgemm f16 and bgemm bf16. */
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

/* The same for c32 and c64. A scalar is its real part, then its imaginary one. */
clgemm_status clgemm_cgemm(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_transpose trans_a, clgemm_transpose trans_b, size_t m, size_t n,
                           size_t k, cl_float2 alpha, cl_mem a, size_t a_offset, size_t lda,
                           cl_mem b, size_t b_offset, size_t ldb, cl_float2 beta, cl_mem c,
                           size_t c_offset, size_t ldc, cl_uint num_wait, const cl_event *wait,
                           cl_event *event);
clgemm_status clgemm_zgemm(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_transpose trans_a, clgemm_transpose trans_b, size_t m, size_t n,
                           size_t k, cl_double2 alpha, cl_mem a, size_t a_offset, size_t lda,
                           cl_mem b, size_t b_offset, size_t ldb, cl_double2 beta, cl_mem c,
                           size_t c_offset, size_t ldc, cl_uint num_wait, const cl_event *wait,
                           cl_event *event);

/* The routines of clgemm_routine, with the arguments of BLAS. */
clgemm_status clgemm_sgemv(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_transpose trans, size_t m, size_t n, float alpha, cl_mem a,
                           size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx,
                           float beta, cl_mem y, size_t y_offset, size_t incy, cl_uint num_wait,
                           const cl_event *wait, cl_event *event);
clgemm_status clgemm_dgemv(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_transpose trans, size_t m, size_t n, double alpha, cl_mem a,
                           size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx,
                           double beta, cl_mem y, size_t y_offset, size_t incy, cl_uint num_wait,
                           const cl_event *wait, cl_event *event);
clgemm_status clgemm_cgemv(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_transpose trans, size_t m, size_t n, cl_float2 alpha, cl_mem a,
                           size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx,
                           cl_float2 beta, cl_mem y, size_t y_offset, size_t incy, cl_uint num_wait,
                           const cl_event *wait, cl_event *event);
clgemm_status clgemm_zgemv(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_transpose trans, size_t m, size_t n, cl_double2 alpha, cl_mem a,
                           size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx,
                           cl_double2 beta, cl_mem y, size_t y_offset, size_t incy,
                           cl_uint num_wait, const cl_event *wait, cl_event *event);

clgemm_status clgemm_ssymm(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_side side, clgemm_uplo uplo, size_t m, size_t n, float alpha,
                           cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset,
                           size_t ldb, float beta, cl_mem c, size_t c_offset, size_t ldc,
                           cl_uint num_wait, const cl_event *wait, cl_event *event);
clgemm_status clgemm_dsymm(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_side side, clgemm_uplo uplo, size_t m, size_t n, double alpha,
                           cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset,
                           size_t ldb, double beta, cl_mem c, size_t c_offset, size_t ldc,
                           cl_uint num_wait, const cl_event *wait, cl_event *event);
clgemm_status clgemm_csymm(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_side side, clgemm_uplo uplo, size_t m, size_t n, cl_float2 alpha,
                           cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset,
                           size_t ldb, cl_float2 beta, cl_mem c, size_t c_offset, size_t ldc,
                           cl_uint num_wait, const cl_event *wait, cl_event *event);
clgemm_status clgemm_zsymm(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_side side, clgemm_uplo uplo, size_t m, size_t n, cl_double2 alpha,
                           cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset,
                           size_t ldb, cl_double2 beta, cl_mem c, size_t c_offset, size_t ldc,
                           cl_uint num_wait, const cl_event *wait, cl_event *event);

clgemm_status clgemm_chemm(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_side side, clgemm_uplo uplo, size_t m, size_t n, cl_float2 alpha,
                           cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset,
                           size_t ldb, cl_float2 beta, cl_mem c, size_t c_offset, size_t ldc,
                           cl_uint num_wait, const cl_event *wait, cl_event *event);
clgemm_status clgemm_zhemm(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_side side, clgemm_uplo uplo, size_t m, size_t n, cl_double2 alpha,
                           cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset,
                           size_t ldb, cl_double2 beta, cl_mem c, size_t c_offset, size_t ldc,
                           cl_uint num_wait, const cl_event *wait, cl_event *event);

clgemm_status clgemm_ssyrk(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_uplo uplo, clgemm_transpose trans, size_t n, size_t k,
                           float alpha, cl_mem a, size_t a_offset, size_t lda, float beta, cl_mem c,
                           size_t c_offset, size_t ldc, cl_uint num_wait, const cl_event *wait,
                           cl_event *event);
clgemm_status clgemm_dsyrk(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_uplo uplo, clgemm_transpose trans, size_t n, size_t k,
                           double alpha, cl_mem a, size_t a_offset, size_t lda, double beta,
                           cl_mem c, size_t c_offset, size_t ldc, cl_uint num_wait,
                           const cl_event *wait, cl_event *event);
clgemm_status clgemm_csyrk(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_uplo uplo, clgemm_transpose trans, size_t n, size_t k,
                           cl_float2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_float2 beta,
                           cl_mem c, size_t c_offset, size_t ldc, cl_uint num_wait,
                           const cl_event *wait, cl_event *event);
clgemm_status clgemm_zsyrk(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_uplo uplo, clgemm_transpose trans, size_t n, size_t k,
                           cl_double2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_double2 beta,
                           cl_mem c, size_t c_offset, size_t ldc, cl_uint num_wait,
                           const cl_event *wait, cl_event *event);

clgemm_status clgemm_cherk(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_uplo uplo, clgemm_transpose trans, size_t n, size_t k,
                           float alpha, cl_mem a, size_t a_offset, size_t lda, float beta, cl_mem c,
                           size_t c_offset, size_t ldc, cl_uint num_wait, const cl_event *wait,
                           cl_event *event);
clgemm_status clgemm_zherk(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_uplo uplo, clgemm_transpose trans, size_t n, size_t k,
                           double alpha, cl_mem a, size_t a_offset, size_t lda, double beta,
                           cl_mem c, size_t c_offset, size_t ldc, cl_uint num_wait,
                           const cl_event *wait, cl_event *event);

clgemm_status clgemm_ssyr2k(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                            clgemm_uplo uplo, clgemm_transpose trans, size_t n, size_t k,
                            float alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b,
                            size_t b_offset, size_t ldb, float beta, cl_mem c, size_t c_offset,
                            size_t ldc, cl_uint num_wait, const cl_event *wait, cl_event *event);
clgemm_status clgemm_dsyr2k(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                            clgemm_uplo uplo, clgemm_transpose trans, size_t n, size_t k,
                            double alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b,
                            size_t b_offset, size_t ldb, double beta, cl_mem c, size_t c_offset,
                            size_t ldc, cl_uint num_wait, const cl_event *wait, cl_event *event);
clgemm_status clgemm_csyr2k(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                            clgemm_uplo uplo, clgemm_transpose trans, size_t n, size_t k,
                            cl_float2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b,
                            size_t b_offset, size_t ldb, cl_float2 beta, cl_mem c, size_t c_offset,
                            size_t ldc, cl_uint num_wait, const cl_event *wait, cl_event *event);
clgemm_status clgemm_zsyr2k(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                            clgemm_uplo uplo, clgemm_transpose trans, size_t n, size_t k,
                            cl_double2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b,
                            size_t b_offset, size_t ldb, cl_double2 beta, cl_mem c, size_t c_offset,
                            size_t ldc, cl_uint num_wait, const cl_event *wait, cl_event *event);

clgemm_status clgemm_cher2k(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                            clgemm_uplo uplo, clgemm_transpose trans, size_t n, size_t k,
                            cl_float2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b,
                            size_t b_offset, size_t ldb, float beta, cl_mem c, size_t c_offset,
                            size_t ldc, cl_uint num_wait, const cl_event *wait, cl_event *event);
clgemm_status clgemm_zher2k(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                            clgemm_uplo uplo, clgemm_transpose trans, size_t n, size_t k,
                            cl_double2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b,
                            size_t b_offset, size_t ldb, double beta, cl_mem c, size_t c_offset,
                            size_t ldc, cl_uint num_wait, const cl_event *wait, cl_event *event);

clgemm_status clgemm_strmm(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_side side, clgemm_uplo uplo, clgemm_transpose trans,
                           clgemm_diag diag, size_t m, size_t n, float alpha, cl_mem a,
                           size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb,
                           cl_uint num_wait, const cl_event *wait, cl_event *event);
clgemm_status clgemm_dtrmm(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_side side, clgemm_uplo uplo, clgemm_transpose trans,
                           clgemm_diag diag, size_t m, size_t n, double alpha, cl_mem a,
                           size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb,
                           cl_uint num_wait, const cl_event *wait, cl_event *event);
clgemm_status clgemm_ctrmm(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_side side, clgemm_uplo uplo, clgemm_transpose trans,
                           clgemm_diag diag, size_t m, size_t n, cl_float2 alpha, cl_mem a,
                           size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb,
                           cl_uint num_wait, const cl_event *wait, cl_event *event);
clgemm_status clgemm_ztrmm(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_side side, clgemm_uplo uplo, clgemm_transpose trans,
                           clgemm_diag diag, size_t m, size_t n, cl_double2 alpha, cl_mem a,
                           size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb,
                           cl_uint num_wait, const cl_event *wait, cl_event *event);

clgemm_status clgemm_strsm(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_side side, clgemm_uplo uplo, clgemm_transpose trans,
                           clgemm_diag diag, size_t m, size_t n, float alpha, cl_mem a,
                           size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb,
                           cl_uint num_wait, const cl_event *wait, cl_event *event);
clgemm_status clgemm_dtrsm(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_side side, clgemm_uplo uplo, clgemm_transpose trans,
                           clgemm_diag diag, size_t m, size_t n, double alpha, cl_mem a,
                           size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb,
                           cl_uint num_wait, const cl_event *wait, cl_event *event);
clgemm_status clgemm_ctrsm(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_side side, clgemm_uplo uplo, clgemm_transpose trans,
                           clgemm_diag diag, size_t m, size_t n, cl_float2 alpha, cl_mem a,
                           size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb,
                           cl_uint num_wait, const cl_event *wait, cl_event *event);
clgemm_status clgemm_ztrsm(clgemm_context *context, cl_command_queue queue, clgemm_layout layout,
                           clgemm_side side, clgemm_uplo uplo, clgemm_transpose trans,
                           clgemm_diag diag, size_t m, size_t n, cl_double2 alpha, cl_mem a,
                           size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb,
                           cl_uint num_wait, const cl_event *wait, cl_event *event);

/* Copy `count` x `channels` x `pixels` elements to `count` x `pixels` x `channels`, and back. NCHW
 * to NHWC has the count N and H * W pixels; OIHW to OHWI has the count O and I channels. The two
 * tensors share no element. */
clgemm_status clgemm_to_channels_last(clgemm_context *context, cl_command_queue queue,
                                      clgemm_type type, size_t count, size_t channels,
                                      size_t pixels, cl_mem from, size_t from_offset, cl_mem to,
                                      size_t to_offset, cl_uint num_wait, const cl_event *wait,
                                      cl_event *event);
clgemm_status clgemm_to_channels_first(clgemm_context *context, cl_command_queue queue,
                                       clgemm_type type, size_t count, size_t channels,
                                       size_t pixels, cl_mem from, size_t from_offset, cl_mem to,
                                       size_t to_offset, cl_uint num_wait, const cl_event *wait,
                                       cl_event *event);

#ifdef __cplusplus
}
#endif

#endif
