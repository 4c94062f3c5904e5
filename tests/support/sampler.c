#include "support/sampler.h"

#include <math.h>

void sample_choice(struct sampler *sampler, const struct solver *solver, int preset)
{
    const struct parameter *parameters = solver->parameters;
    sampler->choice = clg_choice_preset(solver, preset);
    int *values = sampler->choice.values;
    bool varies = one_in(sampler, 2);
    for (int i = 0; i < CLG_MAX_PARAMETERS; i++)
        if (parameters[i].name && (varies || parameters[i].role != COMPILED) && one_in(sampler, 3))
            values[i] = pick(sampler, parameters[i].values, parameters[i].count);
    values[SPLIT_K] = (int)min64(values[SPLIT_K], 64); /* more would need a k that takes long */
    /* These work only together, which chance alone would seldom bring about. */
    if (parameters[FOLD].name && sampler->kind.few_channels && one_in(sampler, 2))
        values[PACK_A] = values[PACK_B] = values[FOLD] = 1;
}

/* The size of a tile or a block along an axis: mostly a parameter whose name ends in `suffix`. */
static int64_t edge(struct sampler *sampler, const char *suffix)
{
    int found[CLG_MAX_PARAMETERS], count = 0;
    for (int i = FIRST_OWN_PARAMETER; i < CLG_MAX_PARAMETERS; i++) {
        const char *name = sampler->choice.solver->parameters[i].name;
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

static void sample_strides(struct sampler *sampler, clgemm_matmul *matmul, clgemm_buffer role,
                           int64_t *ld, int64_t *inc, int64_t *strides)
{
    bool is_input = role <= CLGEMM_BUFFER_B;
    int64_t unit = role == CLGEMM_BUFFER_B ? clg_types[matmul->b_type].elements : 1;
    if (sampler->kind.strided[min64(role, CLGEMM_BUFFER_C)] && inc)
        *inc = is_input ? PICK(0, 2, 3) : PICK(2, 3);
    struct stored_matrix matrix = clg_matmul_matrix(matmul, role);
    int64_t covered = *ld = round_up(pitch(sampler, matrix.length * max64(matrix.inc, 1)), unit);
    /* The lines may step over some of the batch's axes, as they do over the heads of attention. */
    int outer_axes = one_in(sampler, 5) ? (int)between(sampler, 0, 1) : CLGEMM_MAX_BATCH_RANK;
    for (int axis = CLGEMM_MAX_BATCH_RANK - 1; axis >= 0; axis--) {
        if (axis == outer_axes - 1) {
            *ld = covered;
            covered = round_up(pitch(sampler, covered * matrix.lines), unit);
        }
        strides[axis] = role != CLGEMM_BUFFER_OUT && one_in(sampler, 4) ? 0 : covered;
        covered *= strides[axis] ? matrix.batch[axis] : 1;
    }
    if (outer_axes == 0)
        *ld = covered;
}

static int64_t large_extent(struct sampler *sampler, int64_t least, int64_t most)
{
    return round_up(between(sampler, least, most),
                    sampler->kind.ragged ? 1 : sampler->kind.granule);
}

static clgemm_matmul sample_matmul(struct sampler *sampler, bool large)
{
    const struct kind *kind = &sampler->kind;
    int64_t slices = max64(sampler->choice.values[SPLIT_K], 1), batch = 1;
    clgemm_matmul matmul;
    clgemm_matmul_init(&matmul, sizeof matmul);
    memcpy(&matmul.type, &kind->formula.type,
           sizeof kind->formula - offsetof(struct formula, type));
    for (int axis = 0; axis < kind->batch_rank; axis++)
        batch *= matmul.batch[axis] = kind->batch_rank > 1 ? PICK(2, 2, 3)
                                      : large              ? PICK(1, 1, 3, 24)
                                                           : PICK(1, 1, 1, 2, 3, 5);
    matmul.groups = kind->grouped ? PICK(1, 2, 3, 8) : 0;
    int64_t side = (int64_t)(3000 / sqrt((double)(batch * slices))), tiles = batch > 8 ? 1 : 3;
    int64_t rows = large ? large_extent(sampler, side, side * 5 / 4) : extent(sampler, "_m", tiles);
    int64_t columns =
        large ? large_extent(sampler, side, side * 5 / 4) : extent(sampler, "_n", tiles);
    matmul.m = kind->column_major ? columns : rows;
    matmul.n = kind->column_major ? rows : columns;
    matmul.k = large ? large_extent(sampler, 100 * slices, 1200 + 128 * slices)
                     : extent(sampler, "_k", PICK(2, 8) + 2 * slices);
    if (!large && one_in(sampler, 40))
        matmul.k = 0;
    if (has_own_scales(matmul.b_type))
        matmul.k = round_up(matmul.k, clg_types[matmul.b_type].elements);
    matmul.block = PICK(16, 32, 48, 128);
    matmul.constant_b = kind->constant_b;
    matmul.layout = kind->column_major ? CLGEMM_COL_MAJOR : CLGEMM_ROW_MAJOR;
    matmul.trans_a = kind->trans_a;
    matmul.trans_b = kind->trans_b;
    sample_strides(sampler, &matmul, CLGEMM_BUFFER_A, &matmul.lda, &matmul.inc_a, matmul.stride_a);
    sample_strides(sampler, &matmul, CLGEMM_BUFFER_B, &matmul.ldb, &matmul.inc_b, matmul.stride_b);
    sample_strides(sampler, &matmul, CLGEMM_BUFFER_OUT, &matmul.ldc, &matmul.inc_c,
                   matmul.stride_c);
    if (kind->own_c)
        sample_strides(sampler, &matmul, CLGEMM_BUFFER_C, &matmul.ldc_in, NULL, matmul.stride_c_in);
    return matmul;
}

static void sample_axis(struct sampler *sampler, clgemm_conv *conv, int axis, int64_t outputs)
{
    conv->filter[axis] = conv->rank == 3 ? PICK(1, 2, 3) : PICK(1, 2, 3, 3, 3, 5, 7);
    conv->stride[axis] = PICK(1, 1, 1, 1, 2, 2, 3);
    conv->dilation[axis] = PICK(1, 1, 1, 2, 3);
    if (conv->math == CLGEMM_MATH_WINOGRAD && !one_in(sampler, 8))
        conv->filter[axis] = 3, conv->stride[axis] = conv->dilation[axis] = 1;
    int64_t reach = conv->dilation[axis] * (conv->filter[axis] - 1) + 1;
    conv->padding[axis] = one_in(sampler, 2) ? reach / 2 : between(sampler, 0, reach);
    conv->padding_after[axis] =
        one_in(sampler, 2) ? conv->padding[axis] : between(sampler, 0, reach);
    int64_t padded = reach + (outputs - 1) * conv->stride[axis];
    padded += between(sampler, 0, conv->stride[axis] - 1);
    conv->input[axis] = max64(padded - conv->padding[axis] - conv->padding_after[axis], 1);
    if (conv->pass != CLGEMM_TRANSPOSED)
        return;
    conv->input[axis] = outputs;
    conv->output_padding[axis] =
        between(sampler, 0, max64(conv->stride[axis], conv->dilation[axis]) - 1);
    if (clg_conv_output(conv, axis) < 1)
        conv->padding[axis] = conv->padding_after[axis] = 0;
}

static clgemm_conv sample_conv(struct sampler *sampler, bool large)
{
    const struct kind *kind = &sampler->kind;
    clgemm_conv conv;
    clgemm_conv_init(&conv, sizeof conv);
    memcpy(&conv.type, &kind->formula.type, sizeof kind->formula - offsetof(struct formula, type));
    conv.rank = kind->rank;
    conv.pass = kind->pass;
    conv.constant_b = kind->constant_b;
    conv.batch = large ? PICK(2, 9, 64) : PICK(1, 1, 2, 3, 9);
    conv.groups = large ? PICK(1, 1, 1, 2) : PICK(1, 1, 1, 2, 3);
    double pixels =
        large ? 40000.0 / (double)max64(sampler->choice.values[SPLIT_K], 1) : PICK(30, 200, 600);
    if (kind->pass == CLGEMM_TRANSPOSED || kind->pass == CLGEMM_DATA_GRADIENT)
        pixels /= 1 << kind->rank;
    int64_t side = (int64_t)ceil(pow(pixels / (double)conv.batch, 1.0 / kind->rank));
    for (int axis = 0; axis < kind->rank; axis++)
        sample_axis(sampler, &conv, axis, between(sampler, large ? side * 3 / 4 + 1 : 1, side + 2));
    int64_t channels = kind->few_channels ? PICK(1, 2, 3, 3, 4, 5, 8, 16)
                                          : round_up(extent(sampler, "_k", 2), kind->granule);
    conv.in_channels = conv.groups * (large ? min64(channels, 128) : channels);
    conv.out_channels =
        conv.groups * (large ? large_extent(sampler, 64, 300) : extent(sampler, "_n", 2));
    if (kind->depthwise) {
        conv.groups = extent(sampler, "_n", 1);
        conv.in_channels = conv.groups * PICK(1, 1, 1, 2, 4, 8, 8, 16);
        conv.out_channels = conv.groups * PICK(1, 1, 1, 2, 3, 8, 8, 16, 32);
    }
    if (one_in(sampler, 3))
        conv.in_pitch = conv.in_channels + kind->granule * between(sampler, 1, 2);
    if (one_in(sampler, 3))
        conv.out_pitch = conv.out_channels + kind->granule * between(sampler, 1, 2);
    if (kind->own_c)
        conv.c_pitch = pitch(sampler, max64(conv.in_channels, conv.out_channels));
    return conv;
}

static struct problem sample_blas(struct sampler *sampler, bool large)
{
    struct problem problem;
    clgemm_blas blas = sampler->kind.blas;
    int64_t slices = max64(sampler->choice.values[SPLIT_K], 1);
    int64_t *const sizes[] = {&blas.m, &blas.n, &blas.k};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        *sizes[i] =
            large ? large_extent(sampler, 1000, 2500) : extent(sampler, "_m", 3 + slices / 8);
    if (!large && one_in(sampler, 40))
        blas.k = 0;
    blas.uplo = PICK(CLGEMM_UPPER, CLGEMM_LOWER);
    blas.diag = PICK(CLGEMM_NON_UNIT, CLGEMM_UNIT);
    blas.incx = PICK(1, 1, 3);
    blas.incy = PICK(1, 1, 2);
    assert_ok(clg_problem_from_blas(&problem, &blas));
    blas.lda = pitch(sampler, problem.blas.lda);
    blas.ldb = pitch(sampler, problem.blas.ldb);
    blas.ldc = pitch(sampler, problem.blas.ldc);
    assert_ok(clg_problem_from_blas(&problem, &blas));
    return problem;
}

struct problem sample_problem(struct sampler *sampler, bool large)
{
    enum { LARGEST_BUFFER = 80 << 20 };
    for (;;) {
        struct problem problem;
        if (sampler->draws_routines) {
            problem = sample_blas(sampler, large);
        } else if (sampler->kind.rank) {
            clgemm_conv conv = sample_conv(sampler, large);
            assert_ok(clg_problem_from_conv(&problem, &conv));
        } else {
            clgemm_matmul matmul = sample_matmul(sampler, large);
            assert_ok(clg_problem_from_matmul(&problem, &matmul));
        }
        if (clg_problem_bytes(&problem, CLGEMM_BUFFER_A) <= LARGEST_BUFFER &&
            clg_problem_bytes(&problem, CLGEMM_BUFFER_OUT) <= 4 * (int64_t)LARGEST_BUFFER)
            return problem;
    }
}

double estimate_of(const struct choice *choice, const struct device *device,
                   const struct problem *problem)
{
    struct query query = {.device = device};
    struct schedule schedule;
    clg_task_init(&query.task, device, problem);
    return clg_estimate(&schedule, &query, choice) ? INFINITY : schedule.microseconds;
}

struct recipe sample_recipe(struct sampler *sampler, bool reals)
{
    /* Quarters keep the results of integers exact. */
    const struct formula *formula = &sampler->kind.formula;
    double parts = is_integer(result_type(formula->out_type)) ? 1 : 4;
    struct recipe recipe = {.reals = reals, .seed = next_random(&sampler->random) >> 32};
    recipe.alpha = one_in(sampler, 16) ? 0 : PICK(4, 4, 4, -8, 3) / parts;
    recipe.beta = PICK(0, 0, 0, 4, -2, 7) / parts;
    recipe.alpha_imag = is_complex(formula->type) ? PICK(0, 1, -4) / parts : 0;
    recipe.beta_imag = is_complex(formula->type) ? PICK(0, 0, 3) / parts : 0;
    recipe.separate_c = one_in(sampler, 2);
    recipe.tail = (size_t)PICK(0, 4096, 4096);
    for (int role = 0; role < ROLE_COUNT; role++)
        recipe.offsets[role] = (size_t)PICK(0, 0, 1, 3, 34) * (formula->unaligned ? 1 : 16);
    recipe.offsets[CLGEMM_BUFFER_B] *= has_own_scales(formula->b_type) ? 2 : 1;
    return recipe;
}
