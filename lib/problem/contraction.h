/* What every problem lowers to, and all that a solver sees:
 *
 *     out[batch][row][column] = epilogue(sum over k of A[batch][row][k] * B[batch][column][k])
 *
 * Both operands are indexed by (line, k), where a line is a row of the output for A and a column of
 * it for B. Everything is real: a complex product has twice the columns and twice the terms, and
 * each element of its B stands for a block of 2 x 2. */
#ifndef CLG_CONTRACTION_H
#define CLG_CONTRACTION_H

#include "common/shared.h"
#include "problem/problem.h"

/* A tensor that comes with an operand or the epilogue. */
struct aux {
    clgemm_spread spread;
    clgemm_type type;
    clgemm_buffer buffer;
};

struct expression {
    const char *name, *text; /* the text is the problem's; NULL if there is none */
};

struct operand {
    clgemm_buffer buffer;
    clgemm_type type;
    int64_t offset; /* in bytes, if `buffer` is the workspace */
    int64_t ld;     /* between lines if k_major, else between values of k */
    int64_t inc;    /* the other way; 1 unless `strided` */
    int64_t batch_stride[CLGEMM_MAX_BATCH_RANK];
    int64_t plane_stride; /* between the terms of a split input */
    bool k_major;
    bool aligned;   /* the first element is on a 16-byte boundary */
    bool strided;   /* elements are moved one by one; such an input is k_major */
    bool reversed;  /* a data gradient's filter as it is stored: taps `inc` apart, the last first */
    bool in_panels; /* of PANEL_LINES lines, `inc` apart; within one it is not k_major */

    /* What happens to an input's elements as they load. */
    bool ones;
    bool structured; /* only one triangle is stored; such an input is strided */
    enum complex_form form;
    int signs; /* see element() in cl/common/decode.cl */
    struct aux zero, block_scale;
    struct expression expression;
};

/* A convolution's view of its input, as A (line: pixel, k: tap and channel) or, for a filter
 * gradient, as B (the other way round). Axis 0 is the fastest; axes past `rank` have size 1. */
struct window {
    int rank; /* 0: both operands are plain matrices */
    bool on_b;
    int64_t images, channels;
    int64_t input[3], output[3], filter[3], stride[3], dilation[3], padding[3];
    int64_t input_pitch[3], image_pitch;
    int64_t tap_pitch; /* between the taps of B; above `channels` only after repacking */
};

/* A data gradient is a convolution at stride 1 for each phase of the forward stride, over the taps
 * that meet that phase, last first. These are the forward convolution's numbers; the window has
 * those of the largest phase. */
struct phases {
    int64_t count;   /* 0 for other passes */
    bool is_flipped; /* B is a filter for each phase already */
    int64_t size[3], filter[3], stride[3], dilation[3], padding[3];
};

struct epilogue {
    struct aux bias, row_scale, column_scale, extra[CLGEMM_MAX_EXTRAS];
    clgemm_activation activation;
    bool complex;
    enum coordinates coordinates;
    struct expression expression;
};

struct contraction {
    int64_t batch, m, n, k;
    int batch_rank;                            /* at least 1 */
    int64_t batch_size[CLGEMM_MAX_BATCH_RANK]; /* fastest axis first */
    /* A bit for each axis along which scales and zero points of A, of B, and the rest vary. */
    int a_axes, b_axes, shared_axes;
    int64_t groups; /* runs of rows with a B each, by its first stride; or 0 */
    int64_t block;
    clgemm_math math; /* for f32 */
    bool may_round;   /* math=rounded */
    struct operand a, b, c, out;
    struct window window;
    struct phases phases;
    struct epilogue epilogue;
    struct triangles triangles;
    bool adds_transpose; /* the product's own is added to it, by a second one */
    bool is_solve;       /* the triangle is divided by */
    bool is_attention;   /* it only stands for the work of that */
    bool whole_numbers;  /* the inputs are integers that were repacked as bf16 */
    int planes;          /* the terms that each input is split into for math=split */
    int slices;        /* the parts that k is split into, stored as further batches of the output */
    int joined_slices; /* instead, those that the launch adds itself; or 0 */
};

/* The contraction may point into the problem. */
void clg_lower(struct contraction *contraction, const struct problem *problem);

/* For clg_lower(), which has filled in what the formula gives. */
void clg_lower_blas(struct contraction *contraction, const struct problem *problem);
void clg_lower_matmul(struct contraction *contraction, const clgemm_matmul *matmul);
void clg_lower_conv(struct contraction *contraction, const clgemm_conv *conv);

/* Makes it the transposed product, which writes the same output a column at a time. Or returns why
 * it cannot, and changes nothing. */
const char *clg_transpose_product(struct contraction *contraction);

/* Has an input's elements moved one by one. */
void clg_make_strided(struct operand *operand);

/* Makes a plain k-major A, or `on_b` the B of a filter gradient, the input of a convolution whose
 * filter is one pixel. */
void clg_add_pointwise_window(struct contraction *contraction, int rank, bool on_b);
bool clg_is_pointwise(const struct contraction *contraction); /* whether its A is like that */

static inline bool is_empty(const struct contraction *contraction)
{
    return !contraction->batch || !contraction->m || !contraction->n;
}

static inline bool has_triangles(const struct contraction *contraction)
{
    return contraction->triangles.out || contraction->triangles.a || contraction->triangles.b;
}

static inline bool has_structured_input(const struct contraction *contraction)
{
    return contraction->a.structured || contraction->b.structured;
}

static inline int mirrored(int triangle)
{
    return triangle ? LOWER + UPPER - triangle : WHOLE_MATRIX;
}

/* Those of the transposed product. */
static inline struct triangles transposed_triangles(struct triangles of)
{
    return (struct triangles){mirrored(of.out), of.b,      of.a,        of.pairs,
                              of.real_diagonal, of.stored, of.structure};
}

static inline int64_t tap_count(const struct window *window)
{
    return window->filter[0] * window->filter[1] * window->filter[2];
}

static inline int64_t forward_taps(const struct phases *phases)
{
    return phases->filter[0] * phases->filter[1] * phases->filter[2];
}

static inline int64_t phase_count(const struct contraction *contraction)
{
    return max64(contraction->phases.count, 1);
}

/* The type of the input that is not weights. In a column-major product that is B. */
static inline clgemm_type wider_type(const struct contraction *contraction)
{
    clgemm_type a = contraction->a.type, b = contraction->b.type;
    return type_bytes(b) > type_bytes(a) || (is_integer(a) && !is_integer(b)) ? b : a;
}

static inline clgemm_type sum_type(const struct contraction *contraction)
{
    return contraction->whole_numbers ? CLGEMM_I32 : accumulator_type(wider_type(contraction));
}

/* Counting each place in a batch, even where they share one. */
static inline int64_t matrix_count(const struct contraction *contraction,
                                   const struct operand *operand)
{
    if (operand != &contraction->b)
        return contraction->batch;
    return contraction->batch * (operand->reversed ? 1 : phase_count(contraction)) *
           max64(contraction->groups, 1);
}

/* The operand is a convolution's window. */
static inline bool is_window(const struct contraction *contraction, const struct operand *operand)
{
    return contraction->window.rank &&
           operand == (contraction->window.on_b ? &contraction->b : &contraction->a);
}

/* Loading an element takes more than a conversion. */
static inline bool is_coded(const struct operand *operand)
{
    return operand->strided || operand->structured || operand->ones || operand->zero.spread ||
           operand->block_scale.spread || operand->expression.text || is_packed(operand->type);
}

/* The share of the largest phase's taps that the phases have on average. */
double clg_phase_share(const struct contraction *contraction);

double clg_flop_count(const struct contraction *contraction);

/* Makes the operand's matrices follow one another, `stride` apart. */
void clg_set_flat_stride(const struct contraction *contraction, struct operand *operand,
                         int64_t stride);

/* A convolution as one product whose columns and channels are those of all its groups. */
struct contraction clg_groups_side_by_side(const struct contraction *contraction);

/* The columns of each group. One group has no use for the number, and so shares its kernels with
 * other widths. */
static inline int64_t group_outputs(const struct contraction *contraction)
{
    return contraction->batch > 1 ? contraction->n : INT64_C(1) << 30;
}

/* Whether all of the batch has one and the same matrix. */
bool clg_is_shared(const struct contraction *contraction, const struct operand *operand);

/* The rows of a transposed A are adjacent in memory, and a group may start at any of them. */
static inline bool has_groups_across(const struct contraction *contraction,
                                     const struct operand *operand)
{
    return contraction->groups && operand == &contraction->a && !operand->k_major;
}

/* Whether every line of the operand starts at a multiple of `width` elements in memory. */
bool clg_lines_aligned(const struct contraction *contraction, const struct operand *operand,
                       int width);

/* Whether, besides, the operand consists of whole vectors of `width` adjacent elements. */
bool clg_whole_vectors(const struct contraction *contraction, const struct operand *operand,
                       int width);

#endif
