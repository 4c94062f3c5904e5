#include "problem/keys.h"

static const struct word flags[] = {{"0", 0}, {"1", 1}, {"false", 0}, {"true", 1}, {0}};
static const struct word transposes[] = {{"0", CLGEMM_NO_TRANS},      {"1", CLGEMM_TRANS},
                                         {"false", CLGEMM_NO_TRANS},  {"true", CLGEMM_TRANS},
                                         {"conj", CLGEMM_CONJ_TRANS}, {0}};
static const struct word layouts[] = {
    {"row", CLGEMM_ROW_MAJOR}, {"col", CLGEMM_COL_MAJOR}, {"column", CLGEMM_COL_MAJOR}, {0}};
static const struct word maths[] = {{"plain", CLGEMM_MATH_PLAIN},
                                    {"tf32", CLGEMM_MATH_TF32},
                                    {"split", CLGEMM_MATH_SPLIT},
                                    {"rounded", CLGEMM_MATH_ROUNDED},
                                    {"winograd", CLGEMM_MATH_WINOGRAD},
                                    {"int8", CLGEMM_MATH_INT8},
                                    {0}};
static const struct word biases[] = {
    {"0", CLGEMM_NONE},      {"1", CLGEMM_PER_COLUMN},       {"column", CLGEMM_PER_COLUMN},
    {"row", CLGEMM_PER_ROW}, {"channel", CLGEMM_PER_COLUMN}, {"tensor", CLGEMM_PER_TENSOR},
    {"false", CLGEMM_NONE},  {"true", CLGEMM_PER_COLUMN},    {0}};
static const struct word spreads[] = {{"0", CLGEMM_NONE},
                                      {"tensor", CLGEMM_PER_TENSOR},
                                      {"row", CLGEMM_PER_ROW},
                                      {"column", CLGEMM_PER_COLUMN},
                                      {"channel", CLGEMM_PER_COLUMN},
                                      {"element", CLGEMM_PER_ELEMENT},
                                      {"block", CLGEMM_PER_BLOCK},
                                      {0}};
static const struct word activations[] = {{"none", CLGEMM_IDENTITY},
                                          {"relu", CLGEMM_RELU},
                                          {"leaky_relu", CLGEMM_LEAKY_RELU},
                                          {"clamp", CLGEMM_CLAMP},
                                          {"gelu", CLGEMM_GELU},
                                          {"gelu_tanh", CLGEMM_GELU_TANH},
                                          {"silu", CLGEMM_SILU},
                                          {"sigmoid", CLGEMM_SIGMOID},
                                          {"tanh", CLGEMM_TANH},
                                          {0}};
static const struct word passes[] = {{"forward", CLGEMM_FORWARD},
                                     {"transposed", CLGEMM_TRANSPOSED},
                                     {"data_gradient", CLGEMM_DATA_GRADIENT},
                                     {"filter_gradient", CLGEMM_FILTER_GRADIENT},
                                     {"bias_gradient", CLGEMM_BIAS_GRADIENT},
                                     {0}};
static const struct word sides[] = {{"left", CLGEMM_LEFT}, {"right", CLGEMM_RIGHT}, {0}};
static const struct word uplos[] = {{"lower", CLGEMM_LOWER}, {"upper", CLGEMM_UPPER}, {0}};
static const struct word diagonals[] = {{"non_unit", CLGEMM_NON_UNIT}, {"unit", CLGEMM_UNIT}, {0}};
static const struct word masks[] = {{"0", CLGEMM_DEFAULT_TYPE}, {"bool", CLGEMM_U8},
                                    {"f32", CLGEMM_F32},        {"f16", CLGEMM_F16},
                                    {"bf16", CLGEMM_BF16},      {0}};

#define AT(field) offsetof(struct problem, field)
#define MATMUL(field) #field, AT(matmul.field)
#define CONV(field) #field, AT(conv.field)
#define ATTENTION(field) #field, AT(attention.field)

/* clang-format off */
#define FORMULA_KEYS                                                                               \
    {MATMUL(type), TYPE, NULL},                                                                    \
    {MATMUL(b_type), TYPE | OF_WEIGHTS, NULL},                                                     \
    {MATMUL(out_type), TYPE, NULL},                                                                \
    {MATMUL(c_type), TYPE, NULL},                                                                  \
    {MATMUL(math), OPTIONAL, maths},                                                               \
    {MATMUL(scale_a), OPTIONAL, spreads},                                                          \
    {MATMUL(scale_b), OF_WEIGHTS, spreads},                                                        \
    {MATMUL(scale_type), TYPE, NULL},                                                              \
    {MATMUL(zero_a), OPTIONAL, spreads},                                                           \
    {MATMUL(zero_b), OF_WEIGHTS, spreads},                                                         \
    {MATMUL(bias), OPTIONAL, biases},                                                              \
    {MATMUL(bias_type), TYPE, NULL},                                                               \
    {MATMUL(activation), OPTIONAL, activations},                                                   \
    {"t0", AT(formula.extra[0]), OPTIONAL, spreads},                                               \
    {"t0_type", AT(formula.extra_type[0]), TYPE, NULL},                                            \
    {"t1", AT(formula.extra[1]), OPTIONAL, spreads},                                               \
    {"t1_type", AT(formula.extra_type[1]), TYPE, NULL},                                            \
    {"t2", AT(formula.extra[2]), OPTIONAL, spreads},                                               \
    {"t2_type", AT(formula.extra_type[2]), TYPE, NULL},                                            \
    {MATMUL(expression), QUOTED, NULL},                                                            \
    {MATMUL(a_expression), QUOTED, NULL},                                                          \
    {MATMUL(b_expression), QUOTED, NULL},                                                          \
    {MATMUL(unaligned), OPTIONAL, flags}
/* clang-format on */

const struct key clg_matmul_keys[] = {
    {MATMUL(m), REQUIRED, NULL},
    {MATMUL(n), REQUIRED | OF_WEIGHTS, NULL},
    {MATMUL(k), REQUIRED | OF_WEIGHTS, NULL},
    {MATMUL(batch), PER_AXIS, NULL},
    {MATMUL(groups), OF_WEIGHTS, NULL},
    {MATMUL(layout), OF_WEIGHTS, layouts},
    {MATMUL(trans_a), OPTIONAL, transposes},
    {MATMUL(trans_b), OF_WEIGHTS, transposes},
    {MATMUL(lda), OPTIONAL, NULL},
    {MATMUL(ldb), OPTIONAL, NULL},
    {MATMUL(ldc), OPTIONAL, NULL},
    {MATMUL(ldc_in), OPTIONAL, NULL},
    {MATMUL(inc_a), OPTIONAL, NULL},
    {MATMUL(inc_b), OPTIONAL, NULL},
    {MATMUL(inc_c), OPTIONAL, NULL},
    {MATMUL(stride_a), PER_AXIS, NULL},
    {MATMUL(stride_b), PER_AXIS, NULL},
    {MATMUL(stride_c), PER_AXIS, NULL},
    {MATMUL(stride_c_in), PER_AXIS, NULL},
    {MATMUL(block), OF_WEIGHTS, NULL},
    {MATMUL(constant_b), OPTIONAL, NULL},
    FORMULA_KEYS,
    {0},
};

const struct key clg_conv_keys[] = {
    {CONV(batch), ALWAYS_PRINTED, NULL},
    {CONV(input), REQUIRED | PER_AXIS, NULL},
    {CONV(in_channels), REQUIRED | OF_WEIGHTS, NULL},
    {CONV(out_channels), REQUIRED | OF_WEIGHTS, NULL},
    {CONV(filter), REQUIRED | PER_AXIS | OF_WEIGHTS, NULL},
    {CONV(stride), PER_AXIS | OF_FLIPPED_WEIGHTS, NULL},
    {CONV(padding), PER_AXIS | OF_FLIPPED_WEIGHTS, NULL},
    {CONV(padding_after), PER_AXIS, NULL},
    {CONV(output_padding), PER_AXIS, NULL},
    {CONV(dilation), PER_AXIS | OF_FLIPPED_WEIGHTS, NULL},
    {CONV(groups), OF_WEIGHTS, NULL},
    {CONV(pass), OF_WEIGHTS, passes},
    {CONV(in_pitch), OPTIONAL, NULL},
    {CONV(out_pitch), OPTIONAL, NULL},
    {CONV(c_pitch), OPTIONAL, NULL},
    {CONV(constant_b), OPTIONAL, NULL},
    FORMULA_KEYS,
    {0},
};

const struct key clg_attention_keys[] = {
    {ATTENTION(batch), ALWAYS_PRINTED, NULL},
    {ATTENTION(heads), ALWAYS_PRINTED, NULL},
    {ATTENTION(kv_heads), OPTIONAL, NULL},
    {ATTENTION(queries), REQUIRED, NULL},
    {ATTENTION(keys), REQUIRED, NULL},
    {ATTENTION(depth), REQUIRED, NULL},
    {ATTENTION(causal), OPTIONAL, flags},
    {ATTENTION(ragged), OPTIONAL, flags},
    {"mask", AT(attention.mask_type), OPTIONAL, masks},
    {ATTENTION(stride_q), PER_AXIS, NULL},
    {ATTENTION(stride_k), PER_AXIS, NULL},
    {ATTENTION(stride_v), PER_AXIS, NULL},
    {ATTENTION(stride_mask), PER_AXIS, NULL},
    {ATTENTION(stride_out), PER_AXIS, NULL},
    {MATMUL(type), TYPE, NULL},
    {MATMUL(unaligned), OPTIONAL, flags},
    {0},
};

const struct key clg_transposition_keys[] = {
    {"count", AT(transposition.count), REQUIRED, NULL},
    {"rows", AT(transposition.rows), REQUIRED, NULL},
    {"columns", AT(transposition.columns), REQUIRED, NULL},
    {MATMUL(type), TYPE, NULL},
    {0},
};

/* clang-format off */
#define SIZE(field) {#field, AT(blas.field), REQUIRED, NULL}
#define BLAS(field, words) {#field, AT(blas.field), OPTIONAL, words}
#define BLAS_FORMULA_KEYS {MATMUL(type), TYPE, NULL}, {MATMUL(unaligned), OPTIONAL, flags}

const struct key clg_gemv_keys[] = {
    SIZE(m), SIZE(n), BLAS(layout, layouts), BLAS(trans, transposes),
    BLAS(lda, NULL), BLAS(incx, NULL), BLAS(incy, NULL), BLAS_FORMULA_KEYS, {0}};
const struct key clg_symm_keys[] = {
    SIZE(m), SIZE(n), BLAS(layout, layouts), BLAS(side, sides), BLAS(uplo, uplos),
    BLAS(lda, NULL), BLAS(ldb, NULL), BLAS(ldc, NULL), BLAS_FORMULA_KEYS, {0}};
const struct key clg_syrk_keys[] = {
    SIZE(n), SIZE(k), BLAS(layout, layouts), BLAS(uplo, uplos), BLAS(trans, transposes),
    BLAS(lda, NULL), BLAS(ldc, NULL), BLAS_FORMULA_KEYS, {0}};
const struct key clg_syr2k_keys[] = {
    SIZE(n), SIZE(k), BLAS(layout, layouts), BLAS(uplo, uplos), BLAS(trans, transposes),
    BLAS(lda, NULL), BLAS(ldb, NULL), BLAS(ldc, NULL), BLAS_FORMULA_KEYS, {0}};
const struct key clg_trmm_keys[] = {
    SIZE(m), SIZE(n), BLAS(layout, layouts), BLAS(side, sides), BLAS(uplo, uplos),
    BLAS(trans, transposes), BLAS(diag, diagonals), BLAS(lda, NULL), BLAS(ldb, NULL),
    BLAS_FORMULA_KEYS, {0}};
/* clang-format on */
