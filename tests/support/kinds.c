/* Draws combinations from the tables in docs/features.md. */
#include "support/sampler.h"

static clgemm_type small_float(struct sampler *sampler)
{
    return PICK(CLGEMM_F32, CLGEMM_F16, CLGEMM_BF16);
}

static clgemm_type byte_type(struct sampler *sampler)
{
    return PICK(CLGEMM_I8, CLGEMM_U8, CLGEMM_E4M3, CLGEMM_E5M2);
}

static bool is_byte(clgemm_type type)
{
    return type == CLGEMM_I8 || type == CLGEMM_U8;
}

static void sample_types(struct sampler *sampler, struct formula *formula, bool takes_blocks)
{
    clgemm_type type = PICK(CLGEMM_F32, CLGEMM_F32, CLGEMM_F32, CLGEMM_F64, CLGEMM_F16, CLGEMM_BF16,
                            CLGEMM_BF16, CLGEMM_E4M3, CLGEMM_E5M2, CLGEMM_I8, CLGEMM_U8, CLGEMM_U8);
    if (one_in(sampler, 6))
        type = sampler->kind.rank || one_in(sampler, 3) ? PICK(CLGEMM_I32, CLGEMM_I64)
                                                        : PICK(CLGEMM_C32, CLGEMM_C64);
    bool floats = accumulator_type(type) == CLGEMM_F32 && !is_complex(type);
    formula->type = formula->b_type = formula->out_type = type;
    if (is_byte(type))
        formula->b_type = PICK(CLGEMM_I8, CLGEMM_I8, CLGEMM_U8);
    if (floats && one_in(sampler, 4))
        formula->b_type = one_in(sampler, 3) ? small_float(sampler) : byte_type(sampler);
    if (floats && takes_blocks && one_in(sampler, 3))
        formula->b_type = one_in(sampler, 2) ? between(sampler, CLGEMM_I4, CLGEMM_Q8_0)
                                             : between(sampler, CLGEMM_Q4_0, CLGEMM_MXFP4);
    if ((floats || is_byte(type)) && one_in(sampler, 2))
        formula->out_type = one_in(sampler, 4) ? byte_type(sampler) : small_float(sampler);
    if (is_byte(type) && one_in(sampler, 3))
        formula->out_type = CLGEMM_I32;
    if (type == CLGEMM_F32)
        formula->math = PICK(CLGEMM_MATH_PLAIN, CLGEMM_MATH_TF32, CLGEMM_MATH_SPLIT,
                             sampler->kind.rank == 2 ? CLGEMM_MATH_WINOGRAD : CLGEMM_MATH_PLAIN);
    else if (floats && one_in(sampler, 4))
        formula->math = CLGEMM_MATH_ROUNDED;
    if (has_own_scales(formula->b_type) && one_in(sampler, 4))
        formula->math = CLGEMM_MATH_INT8;
}

/* For C, the bias or an extra tensor. */
static clgemm_type readable_type(struct sampler *sampler, clgemm_type out_type)
{
    if (is_complex(out_type) || !one_in(sampler, 4))
        return CLGEMM_DEFAULT_TYPE;
    if (is_integer(result_type(out_type)) || one_in(sampler, 3))
        return PICK(CLGEMM_I8, CLGEMM_U8, CLGEMM_I32);
    return one_in(sampler, 4) ? byte_type(sampler) : small_float(sampler);
}

/* `own` is the spread along the tensor's operand. A convolution has nothing per row. */
static clgemm_spread spread_or_none(struct sampler *sampler, clgemm_spread own, int rarity)
{
    if (!one_in(sampler, rarity))
        return CLGEMM_NONE;
    bool lacks_own = sampler->kind.rank && own == CLGEMM_PER_ROW;
    return lacks_own || one_in(sampler, 3) ? CLGEMM_PER_TENSOR : own;
}

static void sample_quantisation(struct sampler *sampler, struct formula *formula, bool takes_blocks)
{
    clgemm_type type = formula->type, b_type = formula->b_type;
    bool blocks = takes_blocks && !is_integer(type) && b_type != type && one_in(sampler, 2);
    if (is_byte(type))
        formula->zero_a = spread_or_none(sampler, CLGEMM_PER_ROW, 2);
    if (is_integer(b_type) && type_bytes(b_type) == 1)
        formula->zero_b = spread_or_none(sampler, blocks ? CLGEMM_PER_BLOCK : CLGEMM_PER_COLUMN, 2);
    if (is_complex(type) || is_integer(result_type(formula->out_type)))
        return;
    int rarity = type_bytes(b_type) == 1 ? 2 : 8;
    formula->scale_a = spread_or_none(sampler, CLGEMM_PER_ROW, rarity);
    formula->scale_b = blocks && !has_own_scales(b_type)
                           ? CLGEMM_PER_BLOCK
                           : spread_or_none(sampler, CLGEMM_PER_COLUMN, rarity);
    formula->scale_type = one_in(sampler, 2) ? CLGEMM_DEFAULT_TYPE : small_float(sampler);
}

static void sample_fusion(struct sampler *sampler, struct formula *formula)
{
    formula->bias =
        spread_or_none(sampler, PICK(CLGEMM_PER_COLUMN, CLGEMM_PER_COLUMN, CLGEMM_PER_ROW), 2);
    formula->bias_type = readable_type(sampler, formula->out_type);
    formula->c_type = readable_type(sampler, formula->out_type);
    sampler->kind.own_c = one_in(sampler, 5);
    if (is_complex(formula->type))
        return;
    if (one_in(sampler, 3))
        formula->activation = is_integer(result_type(formula->out_type))
                                  ? PICK(CLGEMM_RELU, CLGEMM_CLAMP)
                                  : between(sampler, CLGEMM_RELU, CLGEMM_TANH);
    if (!is_integer(formula->type) && one_in(sampler, 10))
        strcpy(formula->expressions[OF_A], TEST_A_EXPRESSION);
    if (!is_integer(formula->type) && one_in(sampler, 10))
        strcpy(formula->expressions[OF_B], TEST_B_EXPRESSION);
    if (!one_in(sampler, 5))
        return;
    strcpy(formula->expressions[OF_RESULT], TEST_EXPRESSION);
    for (int i = 0; i < CLGEMM_MAX_EXTRAS; i++) {
        formula->extra[i] =
            spread_or_none(sampler, PICK(CLGEMM_PER_COLUMN, CLGEMM_PER_ROW, CLGEMM_PER_ELEMENT), 2);
        formula->extra_type[i] = readable_type(sampler, formula->out_type);
    }
}

static void sample_layout(struct sampler *sampler, struct kind *kind)
{
    bool packed = is_packed(kind->formula.b_type);
    kind->trans_a = PICK(CLGEMM_NO_TRANS, CLGEMM_NO_TRANS, CLGEMM_TRANS, CLGEMM_CONJ_TRANS);
    kind->trans_b = packed
                        ? CLGEMM_TRANS
                        : PICK(CLGEMM_NO_TRANS, CLGEMM_NO_TRANS, CLGEMM_TRANS, CLGEMM_CONJ_TRANS);
    for (size_t i = 0; i < COUNT_OF(kind->strided); i++)
        kind->strided[i] = one_in(sampler, 10) && !(packed && i == CLGEMM_BUFFER_B);
    kind->grouped = !kind->column_major && one_in(sampler, 6);
    kind->batch_rank = kind->grouped ? 0 : PICK(1, 1, 1, 1, 2, 2, 3, 4);
}

static void sample_routine(struct sampler *sampler, struct kind *kind)
{
    *kind = (struct kind){.granule = PICK(1, 4, 4), .ragged = one_in(sampler, 2)};
    clgemm_blas *blas = &kind->blas;
    clgemm_blas_init(blas, sizeof *blas);
    blas->routine = between(sampler, CLGEMM_GEMV, CLGEMM_TRSM);
    blas->type = is_hermitian(blas) || one_in(sampler, 4) ? PICK(CLGEMM_C32, CLGEMM_C64)
                                                          : PICK(CLGEMM_F32, CLGEMM_F64);
    blas->layout = PICK(CLGEMM_ROW_MAJOR, CLGEMM_COL_MAJOR);
    blas->side = PICK(CLGEMM_LEFT, CLGEMM_RIGHT);
    blas->trans = between(sampler, CLGEMM_NO_TRANS, CLGEMM_CONJ_TRANS);
    if (is_rank_update(blas) && blas->trans != CLGEMM_NO_TRANS)
        blas->trans = is_hermitian(blas) ? CLGEMM_CONJ_TRANS : CLGEMM_TRANS;
    kind->formula.unaligned = blas->unaligned = one_in(sampler, 6);
    kind->formula.type = kind->formula.out_type = blas->type;
}

void sample_kind(struct sampler *sampler)
{
    struct kind *kind = &sampler->kind;
    if (sampler->draws_routines) {
        sample_routine(sampler, kind);
        return;
    }
    *kind = (struct kind){.rank = PICK(0, 0, 0, 0, 0, 1, 2, 2, 3)};
    kind->column_major = !kind->rank && one_in(sampler, 4);
    if (kind->rank && one_in(sampler, 2))
        kind->pass =
            PICK(CLGEMM_TRANSPOSED, CLGEMM_TRANSPOSED, CLGEMM_DATA_GRADIENT, CLGEMM_DATA_GRADIENT,
                 CLGEMM_FILTER_GRADIENT, CLGEMM_FILTER_GRADIENT, CLGEMM_BIAS_GRADIENT);
    bool takes_blocks = !kind->rank && !kind->column_major;
    sample_types(sampler, &kind->formula, takes_blocks);
    if (kind->pass < CLGEMM_FILTER_GRADIENT) {
        sample_quantisation(sampler, &kind->formula, takes_blocks);
        sample_fusion(sampler, &kind->formula);
    }
    if (!kind->rank)
        sample_layout(sampler, kind);
    kind->few_channels = kind->rank && one_in(sampler, 3);
    kind->depthwise = kind->few_channels && one_in(sampler, 2);
    kind->granule = PICK(1, 1, 2, 4, 8, 8, 8, 16, 16, 16);
    kind->constant_b = kind->pass < CLGEMM_FILTER_GRADIENT && one_in(sampler, 4);
    kind->ragged = one_in(sampler, 4);
    kind->formula.unaligned = one_in(sampler, kind->granule < 8 ? 2 : 12);
}
