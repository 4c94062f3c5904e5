#include "support/sampler.h"

#include <math.h>

/* From `least` to `most`, both included. */
static int64_t between(struct sampler *sampler, int64_t least, int64_t most)
{
    return least + (int64_t)(next_random(&sampler->random) % (uint64_t)(most - least + 1));
}

static bool one_in(struct sampler *sampler, int count)
{
    return between(sampler, 1, count) == 1;
}

static int pick(struct sampler *sampler, const int *values, int count)
{
    return values[between(sampler, 0, count - 1)];
}

#define PICK(...) pick(sampler, VALUES(__VA_ARGS__))

void sample_kind(struct sampler *sampler)
{
    struct kind *kind = &sampler->kind;
    kind->type =
        PICK(CLGEMM_F32, CLGEMM_F32, CLGEMM_F32, CLGEMM_F64, CLGEMM_F16, CLGEMM_BF16, CLGEMM_BF16);
    kind->out_type = kind->type == CLGEMM_F64 || one_in(sampler, 2)
                         ? kind->type
                         : (clgemm_type)PICK(CLGEMM_F32, CLGEMM_F16, CLGEMM_BF16);
    kind->math = kind->type == CLGEMM_F32
                     ? PICK(CLGEMM_MATH_PLAIN, CLGEMM_MATH_TF32, CLGEMM_MATH_SPLIT)
                     : CLGEMM_MATH_PLAIN;
    kind->rank = PICK(0, 0, 0, 0, 0, 1, 2, 2, 3);
    kind->column_major = !kind->rank && one_in(sampler, 3);
    kind->trans_a = one_in(sampler, 2);
    kind->trans_b = one_in(sampler, 2);
    kind->few_channels = kind->rank && one_in(sampler, 3);
    kind->bias = between(sampler, 0, kind->rank ? CLGEMM_BIAS_PER_COLUMN : CLGEMM_BIAS_PER_ROW);
    kind->granule = PICK(1, 1, 2, 4, 8, 8, 8, 8, 8, 16);
    kind->ragged = one_in(sampler, 4);
    kind->unaligned = one_in(sampler, kind->granule < 8 ? 2 : 12);
}

void sample_choice(struct sampler *sampler, const struct family *family, int preset)
{
    const struct parameter *parameters = family->parameters;
    sampler->choice = clg_choice_preset(family, preset);
    int *values = sampler->choice.values;
    bool varies = one_in(sampler, 2);
    for (int i = 0; i < CLG_MAX_PARAMETERS; i++)
        if (parameters[i].name && (varies || parameters[i].role != COMPILED) && one_in(sampler, 3))
            values[i] = pick(sampler, parameters[i].values, parameters[i].count);
    /* These work only together, which chance alone would seldom bring about. */
    if (parameters[FOLD].name && sampler->kind.few_channels && one_in(sampler, 2))
        values[PACK_A] = values[PACK_B] = values[FOLD] = 1;
}

/* The size of a tile or a block along an axis: mostly a parameter whose name ends in `suffix`. */
static int64_t edge(struct sampler *sampler, const char *suffix)
{
    int found[CLG_MAX_PARAMETERS], count = 0;
    for (int i = FIRST_OWN_PARAMETER; i < CLG_MAX_PARAMETERS; i++) {
        const char *name = sampler->choice.family->parameters[i].name;
        const char *ending = name ? strrchr(name, '_') : NULL;
        if (ending && strcmp(ending, suffix) == 0 && sampler->choice.values[i] > 1)
            found[count++] = sampler->choice.values[i];
    }
    return count && !one_in(sampler, 4) ? min64(pick(sampler, found, count), 512)
                                        : PICK(6, 16, 32, 64, 128);
}

/* Below, at or above a multiple of the edge, or anywhere. */
static int64_t extent(struct sampler *sampler, const char *suffix, int64_t tiles)
{
    int64_t unit = sampler->kind.ragged ? 1 : sampler->kind.granule;
    int64_t size = edge(sampler, suffix) * between(sampler, 1, tiles);
    size += unit * between(sampler, -1, 1);
    if (one_in(sampler, 4))
        size = between(sampler, 1, one_in(sampler, 3) ? 3 : max64(size, 1));
    return round_up(max64(size, 1), unit);
}

/* At least `least`. A small granule is not exceeded by luck, as that would be another variant. */
static int64_t pitch(struct sampler *sampler, int64_t least)
{
    int64_t granule = sampler->kind.granule;
    int64_t granules = ceil_div(least, granule) + PICK(0, 0, 1, 4);
    return granule * (granule < 8 ? granules | 1 : granules);
}

static void sample_strides(struct sampler *sampler, clgemm_matmul *matmul)
{
    int64_t *lds[] = {&matmul->lda, &matmul->ldb, &matmul->ldc};
    int64_t *strides[] = {&matmul->stride_a, &matmul->stride_b, &matmul->stride_c};
    for (clgemm_buffer role = CLGEMM_BUFFER_A; role <= CLGEMM_BUFFER_C; role++) {
        struct stored_matrix matrix = clg_matmul_matrix(matmul, role);
        *lds[role] = pitch(sampler, matrix.length);
        *strides[role] = pitch(sampler, *lds[role] * matrix.lines);
        if (one_in(sampler, 6)) { /* side by side, as the heads of attention are */
            *strides[role] = *lds[role];
            *lds[role] = pitch(sampler, *lds[role] * matmul->batch);
        } else if (role != CLGEMM_BUFFER_C && one_in(sampler, 4)) {
            *strides[role] = 0;
        }
    }
}

static int64_t large_extent(struct sampler *sampler, int64_t least, int64_t most)
{
    return round_up(between(sampler, least, most),
                    sampler->kind.ragged ? 1 : sampler->kind.granule);
}

static clgemm_matmul sample_matmul(struct sampler *sampler, bool large)
{
    const struct kind *kind = &sampler->kind;
    int64_t slices = max64(sampler->choice.values[SPLIT_K], 1);
    clgemm_matmul matmul;
    clgemm_matmul_init(&matmul, sizeof matmul);
    matmul.batch = large ? PICK(1, 1, 3, 24) : PICK(1, 1, 1, 2, 3, 5);
    int64_t side = (int64_t)(3000 / sqrt((double)(matmul.batch * slices)));
    int64_t rows = large ? large_extent(sampler, side, side * 5 / 4) : extent(sampler, "_m", 3);
    int64_t columns = large ? large_extent(sampler, side, side * 5 / 4) : extent(sampler, "_n", 3);
    matmul.m = kind->column_major ? columns : rows;
    matmul.n = kind->column_major ? rows : columns;
    matmul.k = large ? large_extent(sampler, 100 * slices, 1200 + 128 * slices)
                     : extent(sampler, "_k", PICK(2, 8) + 2 * slices);
    if (!large && one_in(sampler, 40))
        matmul.k = 0;
    matmul.layout = kind->column_major ? CLGEMM_COL_MAJOR : CLGEMM_ROW_MAJOR;
    matmul.trans_a = kind->trans_a ? CLGEMM_TRANS : CLGEMM_NO_TRANS;
    matmul.trans_b = kind->trans_b ? CLGEMM_TRANS : CLGEMM_NO_TRANS;
    matmul.type = kind->type;
    matmul.out_type = kind->out_type;
    matmul.math = kind->math;
    matmul.bias = kind->bias;
    matmul.unaligned = kind->unaligned;
    sample_strides(sampler, &matmul);
    return matmul;
}

static void sample_axis(struct sampler *sampler, clgemm_conv *conv, int axis, int64_t outputs)
{
    conv->filter[axis] = conv->rank == 3 ? PICK(1, 2, 3) : PICK(1, 2, 3, 3, 3, 5, 7);
    conv->stride[axis] = PICK(1, 1, 1, 1, 2, 2, 3);
    conv->dilation[axis] = PICK(1, 1, 1, 2, 3);
    int64_t reach = conv->dilation[axis] * (conv->filter[axis] - 1) + 1;
    conv->padding[axis] = one_in(sampler, 2) ? reach / 2 : between(sampler, 0, reach);
    conv->padding_after[axis] =
        one_in(sampler, 2) ? conv->padding[axis] : between(sampler, 0, reach);
    int64_t padded = reach + (outputs - 1) * conv->stride[axis];
    padded += between(sampler, 0, conv->stride[axis] - 1);
    conv->input[axis] = max64(padded - conv->padding[axis] - conv->padding_after[axis], 1);
}

static clgemm_conv sample_conv(struct sampler *sampler, bool large)
{
    const struct kind *kind = &sampler->kind;
    clgemm_conv conv;
    clgemm_conv_init(&conv, sizeof conv);
    conv.rank = kind->rank;
    conv.batch = large ? PICK(2, 9, 64) : PICK(1, 1, 2, 3, 9);
    conv.groups = large ? PICK(1, 1, 1, 2) : PICK(1, 1, 1, 2, 3);
    double pixels =
        large ? 40000.0 / (double)max64(sampler->choice.values[SPLIT_K], 1) : PICK(30, 200, 600);
    int64_t side = (int64_t)ceil(pow(pixels / (double)conv.batch, 1.0 / kind->rank));
    for (int axis = 0; axis < kind->rank; axis++)
        sample_axis(sampler, &conv, axis, between(sampler, large ? side * 3 / 4 + 1 : 1, side + 2));
    int64_t channels = kind->few_channels ? PICK(1, 2, 3, 3, 4, 5, 8, 16)
                                          : round_up(extent(sampler, "_k", 2), kind->granule);
    conv.in_channels = conv.groups * (large ? min64(channels, 128) : channels);
    conv.out_channels =
        conv.groups * (large ? large_extent(sampler, 64, 300) : extent(sampler, "_n", 2));
    conv.type = kind->type;
    conv.out_type = kind->out_type;
    conv.math = kind->math;
    conv.bias = kind->bias;
    conv.unaligned = kind->unaligned;
    return conv;
}

struct problem sample_problem(struct sampler *sampler, bool large)
{
    enum { LARGEST_BUFFER = 80 << 20 };
    for (;;) {
        struct problem problem;
        if (sampler->kind.rank) {
            clgemm_conv conv = sample_conv(sampler, large);
            assert_ok(clg_problem_from_conv(&problem, &conv));
        } else {
            clgemm_matmul matmul = sample_matmul(sampler, large);
            assert_ok(clg_problem_from_matmul(&problem, &matmul));
        }
        if (clg_problem_bytes(&problem, CLGEMM_BUFFER_A) <= LARGEST_BUFFER)
            return problem;
    }
}

struct recipe sample_recipe(struct sampler *sampler, bool reals)
{
    /* Quarters keep the results of integers exact. */
    struct recipe recipe = {.reals = reals, .seed = next_random(&sampler->random) >> 32};
    recipe.alpha = one_in(sampler, 16) ? 0 : PICK(4, 4, 4, -8, 3) / 4.0;
    recipe.beta = PICK(0, 0, 0, 4, -2, 7) / 4.0;
    recipe.separate_c = one_in(sampler, 2);
    recipe.tail = (size_t)PICK(0, 4096, 4096);
    for (int role = 0; role < ROLE_COUNT; role++)
        recipe.offsets[role] = (size_t)PICK(0, 0, 1, 3, 34) * (sampler->kind.unaligned ? 1 : 8);
    return recipe;
}
