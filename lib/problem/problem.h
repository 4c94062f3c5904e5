/* A problem as the caller describes it: checked, with every default filled in. */
#ifndef CLG_PROBLEM_H
#define CLG_PROBLEM_H

#include "base/error.h"
#include "problem/sized.h"
#include "problem/types.h"

/* Each has a row in kinds.c. The last has one for each routine. */
enum operation {
    OPERATION_MATMUL,
    OPERATION_CONV,
    OPERATION_ATTENTION,
    OPERATION_TRANSPOSE,
    OPERATION_BLAS
};
enum { CLG_BUFFERS = CLGEMM_BUFFER_EXTRA_2 + 1 };
enum { OF_RESULT, OF_A, OF_B, EXPRESSIONS };

/* The fields that both descriptors start with. */
struct formula {
    size_t struct_size;
    clgemm_type type, b_type, out_type, c_type, bias_type, scale_type;
    clgemm_math math;
    clgemm_activation activation;
    clgemm_spread bias, scale_a, scale_b, zero_a, zero_b, extra[CLGEMM_MAX_EXTRAS];
    clgemm_type extra_type[CLGEMM_MAX_EXTRAS];
    int32_t unaligned;
    char expressions[EXPRESSIONS][CLGEMM_MAX_EXPRESSION];
};

/* `count` matrices of `rows` by `columns` in A become their transposes. It has no public
 * descriptor, and its text is only ever printed. */
struct transposition {
    struct formula formula;
    int64_t count, rows, columns;
};

struct problem {
    enum operation operation;
    union {
        struct formula formula;
        clgemm_matmul matmul;
        clgemm_conv conv;
        struct transposition transposition;
        struct {
            struct formula formula_of_blas; /* it alone has the type and `unaligned` */
            clgemm_blas blas;
        };
        struct {
            struct formula formula_of_attention; /* likewise */
            clgemm_attention attention;
        };
    };
};

extern const struct sized_struct clg_sized_matmul, clg_sized_conv, clg_sized_blas,
    clg_sized_attention;
extern const char *const clg_buffer_names[CLG_BUFFERS];
extern const char *const clg_expression_names[EXPRESSIONS];

/* Copy and check a caller's descriptor. */
clgemm_status clg_problem_from_matmul(struct problem *problem, const clgemm_matmul *matmul);
clgemm_status clg_problem_from_conv(struct problem *problem, const clgemm_conv *conv);
clgemm_status clg_problem_from_blas(struct problem *problem, const clgemm_blas *blas);
clgemm_status clg_problem_from_attention(struct problem *problem,
                                         const clgemm_attention *attention);

bool clg_problem_equal(const struct problem *first, const struct problem *second);

/* `type` applies if the text names none. */
clgemm_status clg_problem_parse(struct problem *problem, const char *text, clgemm_type type);
void clg_problem_print(const struct problem *problem, char text[CLGEMM_MAX_TEXT]);
clgemm_status clg_type_parse(clgemm_type *type, const char *name);

/* The same product without the user's expressions, which is what gets tuned. */
void clg_drop_expressions(struct problem *problem);

/* The same again without the rest of its epilogue. */
void clg_drop_epilogue(struct problem *problem);

static inline bool clg_has_constant_b(const struct problem *problem)
{
    return (problem->operation == OPERATION_MATMUL && problem->matmul.constant_b) ||
           (problem->operation == OPERATION_CONV && problem->conv.constant_b);
}

/* The input that the output may be: C, or the B of trmm and trsm, which have no C. */
static inline clgemm_buffer clg_overwritten_input(const struct problem *problem)
{
    return problem->operation == OPERATION_BLAS && problem->blas.routine >= CLGEMM_TRMM
               ? CLGEMM_BUFFER_B
               : CLGEMM_BUFFER_C;
}

/* Whether it has math=winograd, and a filter that can be transformed. */
bool clg_suits_winograd(const struct problem *problem);

/* What the problem's prepared weights are: the same text for all problems that can share them. */
enum { CLG_MAX_WEIGHTS_TEXT = 512 };
void clg_weights_print(const struct problem *problem, char text[CLG_MAX_WEIGHTS_TEXT]);

/* As messages call it. */
const char *clg_buffer_name(const struct problem *problem, clgemm_buffer buffer);

clgemm_type clg_buffer_type(const struct formula *formula, clgemm_buffer buffer);

/* CLGEMM_NONE for a buffer that the problem lacks, and for A, B, C, the output and the counts. */
clgemm_spread clg_buffer_spread(const struct formula *formula, clgemm_buffer buffer);

/* The bytes from a buffer's first element to its last; INT64_MAX on overflow. */
int64_t clg_problem_bytes(const struct problem *problem, clgemm_buffer buffer);

/* A, B, C or the output as it lies in memory: `lines` that are `ld` apart, each of `length`
 * elements that are `inc` apart. A batch's axes are in the descriptor's order. */
struct stored_matrix {
    int64_t lines, length, ld, inc;
    int64_t batch[CLGEMM_MAX_BATCH_RANK], stride[CLGEMM_MAX_BATCH_RANK];
};
struct stored_matrix clg_matmul_matrix(const clgemm_matmul *matmul, clgemm_buffer buffer);
struct stored_matrix clg_conv_matrix(const clgemm_conv *conv, clgemm_buffer buffer);
struct stored_matrix clg_stored_matrix(const struct problem *problem, clgemm_buffer buffer);

/* Whether C has the output's type and layout, so that the output can serve as C. */
bool clg_c_is_like_output(const struct problem *problem);

/* The size of y along an axis. */
int64_t clg_conv_output(const clgemm_conv *conv, int axis);

/* ---- For the descriptors' checks ------------------------------------------------------------- */

clgemm_status clg_check_range(const char *name, int64_t value, int64_t least, int64_t most);
clgemm_status clg_check_formula(struct formula *formula);
clgemm_status clg_check_bytes(const struct problem *problem);

/* What a type is if the descriptor leaves it out, given the types before it. */
clgemm_type clg_default_type(const struct formula *formula, clgemm_buffer buffer);

/* What an axis's stride is if the descriptor leaves it out, given the later ones. */
int64_t clg_packed_stride(const struct stored_matrix *matrix, int axis);

static inline clgemm_status check_extent(const char *name, int64_t value, int64_t least)
{
    return clg_check_range(name, value, least, CLGEMM_MAX_EXTENT);
}

/* From the first of `count` things of the size `each` to the end of the last. */
static inline int64_t span(int64_t count, int64_t stride, int64_t each)
{
    return count && each ? saturating_add(saturating_mul(count - 1, stride), each) : 0;
}

#endif
