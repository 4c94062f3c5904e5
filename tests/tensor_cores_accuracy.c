/* The accuracy of math=tf32 and math=split, and what becomes of values at the edges of f32. */
#include "tensor_cores.h"

#include "tooling.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* The tiles are ragged, so that a NaN could leak through their padding. */
enum { M = 72, N = 88, SHORT_K = 200, LONG_K = 4096 };

static const char *const modes[] = {"math=tf32", "math=split", "math=plain", "type=bf16"};
enum { TF32, SPLIT, PLAIN, BF16 };

/* Row i of A and column i of B both start at i * k. */
static struct {
    clgemm_plan *plan;
    struct exercise exercise;
    double *a, *b;
} product;

static void product_open_as(const char *keys, int k)
{
    char text[CLGEMM_MAX_TEXT] = "";
    clg_append(text, sizeof text, "matmul m=%d n=%d k=%d trans_b=1 out_type=f32 %s", M, N, k, keys);
    product.plan = tensor_core_plan(text);
    product.exercise = exercise_for(product.plan, (struct recipe){.alpha = 1, .reals = true});
    product.a = product.exercise.arrays[CLGEMM_BUFFER_A].values;
    product.b = product.exercise.arrays[CLGEMM_BUFFER_B].values;
}

static void product_open(int mode, int k)
{
    product_open_as(modes[mode], k);
}

static void product_launch(void)
{
    cl_command_queue queue = shared_session()->queue;
    assert_ok(clgemm_plan_enqueue(product.plan, queue, &product.exercise.operands, 0, NULL, NULL));
    assert_ok(exercise_read(&product.exercise, queue));
}

static const float *product_compute(void)
{
    exercise_upload(&product.exercise, shared_session()->queue, CLGEMM_BUFFER_A);
    exercise_upload(&product.exercise, shared_session()->queue, CLGEMM_BUFFER_B);
    product_launch();
    return (const float *)product.exercise.result;
}

static void product_close(void)
{
    exercise_free(&product.exercise);
    clgemm_plan_destroy(product.plan);
}

static struct product exact_product(int64_t index)
{
    const struct reference reference = exercise_reference(&product.exercise);
    return reference_product(&reference, index);
}

/* What a typical SGEMM does. */
static double chained_f32_sum(int64_t row, int64_t column)
{
    float sum = 0;
    for (int64_t k = 0; k < LONG_K; k++)
        sum = fmaf((float)product.a[row * LONG_K + k], (float)product.b[column * LONG_K + k], sum);
    return sum;
}

/* Tensor cores truncate as they add, which shows most when all terms have one sign. */
START_TEST(a_long_sum_is_as_accurate_as_promised)
{
    int mode = _i % 2;
    bool positive = _i / 2;
    product_open(mode, LONG_K);
    for (int i = 0; positive && i < M * LONG_K; i++)
        product.a[i] = fabs(product.a[i]);
    for (int i = 0; positive && i < N * LONG_K; i++)
        product.b[i] = fabs(product.b[i]);
    const float *found = product_compute();
    double norm = 0, ours = 0, chained = 0;
    for (int i = 0; i < M * N; i += 3) {
        double exact = exact_product(i).sum;
        norm = hypot(norm, exact);
        ours = hypot(ours, found[i] - exact);
        chained = hypot(chained, chained_f32_sum(i / N, i % N) - exact);
    }
    say("%s, %s terms, by %s: relative error %.2g; a chain of f32 additions has %.2g", modes[mode],
        positive ? "positive" : "signed", product.plan->choice.solver->name, ours / norm,
        chained / norm);
    /* Inputs that were truncated to tf32, not rounded, would exceed the first bound. */
    ck_assert_double_le(ours, mode == TF32 ? 0x1p-11 * norm : 1.1 * chained);
    product_close();
}
END_TEST

/* Hopper sums them with few bits, which it may only where k makes up for it. */
START_TEST(byte_floats_lose_no_more_than_a_sum_in_f32_may)
{
    const int k = 256 << _i / 2;
    product_open_as(_i % 2 ? "type=e5m2" : "type=e4m3", k);
    const float *found = product_compute();
    double worst = 0;
    for (int i = 0; i < M * N; i++) {
        const struct product exact = exact_product(i);
        worst = fmax(worst, fabs(found[i] - exact.sum) / exact.magnitude);
    }
    say("%s: the largest error is %.2g of the terms' magnitude", product.plan->problem_text, worst);
    ck_assert_double_le(worst, 2.0 * k * FLT_EPSILON);
    product_close();
}
END_TEST

/* Rows and columns span 2^100 each, and within a sum one factor grows as the other shrinks. */
START_TEST(a_wide_range_of_exponents_costs_no_accuracy)
{
    product_open(_i, SHORT_K);
    for (int k = 0; k < SHORT_K; k++) {
        int tilt = k * 37 % 81 - 40;
        for (int row = 0; row < M; row++)
            product.a[row * SHORT_K + k] *= ldexp(1, row * 13 % 101 - 50 + tilt);
        for (int column = 0; column < N; column++)
            product.b[column * SHORT_K + k] *= ldexp(1, column * 17 % 101 - 50 - tilt);
    }
    product_compute();
    assert_ok(exercise_check(&product.exercise, shared_session()->queue));
    product_close();
}
END_TEST

static bool keeps_subnormals(const clgemm_plan *plan)
{
    const char *family = plan->choice.solver->name;
    if (strcmp(family, "amx") == 0 || strcmp(family, "avx512_bf16") == 0)
        return false;
    cl_device_fp_config config;
    assert_cl(clGetDeviceInfo(shared_session()->context->device.id, CL_DEVICE_SINGLE_FP_CONFIG,
                              sizeof config, &config, NULL));
    return config & CL_FP_DENORM;
}

/* B is the identity. The third term of a split value below 2^-110 falls under the least bf16. */
START_TEST(every_binade_passes_through)
{
    static const double relative[] = {[TF32] = 0x1p-11, [SPLIT] = 0x1p-23, [PLAIN] = 0, [BF16] = 0};
    static const double absolute[] = {[TF32] = 0x1p-136, [SPLIT] = 0x1p-133, [BF16] = 0};
    product_open(_i, SHORT_K);
    double least = keeps_subnormals(product.plan) ? absolute[_i] : FLT_MIN;
    for (int i = 0; i < M * SHORT_K; i++)
        product.a[i] = ldexp(product.a[i], i % 277 - 149);
    if (_i == SPLIT || _i == PLAIN) /* tf32 would round these up to infinity */
        product.a[0] = FLT_MAX, product.a[1] = -FLT_MAX;
    for (int i = 0; i < N * SHORT_K; i++)
        product.b[i] = i / SHORT_K == i % SHORT_K;
    const float *found = product_compute();
    for (int i = 0; i < M * N; i++) {
        double given = product.a[i / N * SHORT_K + i % N];
        if (!(fabs(found[i] - given) <= relative[_i] * fabs(given) + least))
            ck_abort_msg("%s: %a became %a", modes[_i], given, found[i]);
    }
    product_close();
}
END_TEST

START_TEST(infinities_and_nans_reach_their_outputs_and_no_others)
{
    product_open(_i, SHORT_K);
    product.a[4 * SHORT_K - 1] = NAN;
    product.a[(ptrdiff_t)5 * SHORT_K] = INFINITY;
    product.a[M * SHORT_K - 1] = -INFINITY;
    product.b[(ptrdiff_t)7 * SHORT_K] = NAN;
    product.b[N * SHORT_K - 9] = INFINITY;
    const float *found = product_compute();
    const struct reference reference = exercise_reference(&product.exercise);
    for (int i = 0; i < M * N; i++) {
        struct product exact = exact_product(i);
        bool right = isnan(found[i]);
        if (isinf(exact.sum))
            right = found[i] == exact.sum || (right && _i == SPLIT);
        else if (!isnan(exact.sum))
            right = is_within(reference_output(&reference, exact, i), found[i]);
        if (!right)
            ck_abort_msg("%s: row %d, column %d is %g, not %g", modes[_i], i / N, i % N, found[i],
                         exact.sum);
    }
    product_close();
}
END_TEST

/* Rounding by integer arithmetic would carry the second into a zero. */
START_TEST(no_nan_becomes_a_number_when_it_is_shortened)
{
    static const uint32_t nans[] = {0x7F800001, 0x7FFFFFFF, 0xFFFFFFFF};
    product_open(_i, SHORT_K);
    for (size_t row = 0; row < COUNT_OF(nans); row++)
        assert_cl(clEnqueueWriteBuffer(shared_session()->queue, product.exercise.operands.a,
                                       CL_TRUE, row * SHORT_K * sizeof *nans, sizeof *nans,
                                       &nans[row], 0, NULL, NULL));
    product_launch();
    for (int i = 0; i < (int)COUNT_OF(nans) * N; i++) {
        double found = element_get(product.exercise.result, CLGEMM_F32, i);
        /* A NaN whose payload is all in the bits that tf32 drops may count as an infinity. */
        if (!isnan(found) && !(isinf(found) && _i == TF32 && i < N))
            ck_abort_msg("%s: the NaN %#x gave %g", modes[_i], nans[i / N], found);
    }
    product_close();
}
END_TEST

/* On a device without tensor cores, a portable kernel runs behind the same repacking. */
static clgemm_plan *repacking_plan(const char *text)
{
    if (shared_session()->context->device.compute_capability >= 80)
        return tensor_core_plan(text);
    static struct solver packing;
    const struct problem problem = problem_of(text);
    struct choice choice;
    clgemm_plan *plan;
    packing = packing_solver();
    assert_ok(clg_choice_parse(&choice, PLAIN_KERNEL));
    choice.solver = &packing;
    choice.values[PACK_B] = 1;
    assert_ok(clg_plan_with(&plan, shared_session()->context, &problem, &choice));
    return plan;
}

/* With both types, and with a k for two terms and for three. */
START_TEST(scaled_weights_are_not_rounded_to_the_type_of_a)
{
    char text[CLGEMM_MAX_TEXT] = "";
    clg_append(
        text, sizeof text,
        "matmul m=%d n=%d k=%d trans_b=1 type=%s b_type=i8 out_type=f32 scale_b=block block=32", M,
        N, _i % 2 ? 512 : 64, _i / 2 ? "f16" : "bf16");
    clgemm_plan *plan = repacking_plan(text);
    struct exercise exercise = exercise_for(plan, (struct recipe){.alpha = 1, .reals = true});
    struct array *scales = &exercise.arrays[CLGEMM_BUFFER_SCALE_B];
    /* Far outside the range of f16, on either side. */
    for (int64_t i = 0; i < scales->count; i++)
        scales->values[i] *= i < scales->count / 2 ? 0x1p30 : 0x1p-40;
    /* It meets weights whose lesser terms are 0, but that are not. */
    exercise.arrays[CLGEMM_BUFFER_A].values[0] = INFINITY;
    for (int64_t column = 0; column < N; column++) {
        exercise.arrays[CLGEMM_BUFFER_B].values[column * plan->problem.matmul.k] = 1;
        scales->values[column * scales->count / N] = column < N / 2 ? 0x1p30 : 0x1p-40;
    }
    exercise_upload(&exercise, shared_session()->queue, CLGEMM_BUFFER_B);
    exercise_upload(&exercise, shared_session()->queue, CLGEMM_BUFFER_SCALE_B);
    exercise_upload(&exercise, shared_session()->queue, CLGEMM_BUFFER_A);
    assert_ok(exercise_run(&exercise, plan, shared_session()->queue));
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
}
END_TEST

void add_accuracy_tests(TCase *tests)
{
    tcase_add_loop_test(tests, scaled_weights_are_not_rounded_to_the_type_of_a, 0, 4);
    tcase_add_loop_test(tests, a_long_sum_is_as_accurate_as_promised, 0, 4);
    tcase_add_loop_test(tests, byte_floats_lose_no_more_than_a_sum_in_f32_may, 0, 10);
    add_table_test(tests, a_wide_range_of_exponents_costs_no_accuracy, modes);
    add_table_test(tests, every_binade_passes_through, modes);
    add_table_test(tests, infinities_and_nans_reach_their_outputs_and_no_others, modes);
    tcase_add_loop_test(tests, no_nan_becomes_a_number_when_it_is_shortened, TF32, BF16);
}
