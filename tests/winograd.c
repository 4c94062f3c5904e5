/* math=winograd: how large its errors are, how far a NaN reaches, and when it is used at all. */
#include "support/exercise.h"
#include "support/poses.h"

#include <math.h>

#define LAYER "conv input=12x12 in_channels=256 out_channels=32 filter=3x3 padding=1"

static float output_at(const struct exercise *exercise, int64_t index)
{
    return (float)element_get(exercise->result + exercise->arrays[CLGEMM_BUFFER_OUT].start,
                              CLGEMM_F32, index);
}

static void launch(struct exercise *exercise, clgemm_plan *plan)
{
    cl_command_queue queue = shared_session()->queue;
    exercise_upload(exercise, queue, CLGEMM_BUFFER_A);
    assert_ok(clgemm_plan_enqueue(plan, queue, &exercise->operands, 0, NULL, NULL));
    assert_ok(exercise_read(exercise, queue));
}

/* The norm of the error over that of the result. After a ReLU, inputs have one sign. */
static double relative_error(clgemm_plan *plan, bool after_relu)
{
    struct exercise exercise = exercise_for(plan, (struct recipe){.alpha = 1, .reals = true});
    const struct array *x = &exercise.arrays[CLGEMM_BUFFER_A];
    for (int64_t i = 0; after_relu && i < x->count; i++)
        x->values[i] = fmax(x->values[i], 0);
    launch(&exercise, plan);
    const struct reference reference = exercise_reference(&exercise);
    double errors = 0, results = 0;
    for (int64_t i = 0; i < exercise.arrays[CLGEMM_BUFFER_OUT].count; i++) {
        double right = reference_product(&reference, i).sum;
        errors += pow(output_at(&exercise, i) - right, 2);
        results += right * right;
    }
    exercise_free(&exercise);
    return sqrt(errors / results);
}

static const struct {
    const char *filter, *problem;
    double bound;
    int nan_side; /* of the square of outputs that one NaN may reach */
} methods[] = {
    {PLAIN_KERNEL, LAYER, 1.5e-6, 3},
    {"winograd tile=2", LAYER " math=winograd", 1.5e-6, 4},
    {"winograd tile=3", LAYER " math=winograd", 4e-6, 6},
    {"winograd tile=4", LAYER " math=winograd", 5e-6, 8},
};

START_TEST(errors_are_as_documented)
{
    clgemm_plan *plan = session_plan(shared_session(), methods[_i].filter, methods[_i].problem);
    if (!plan)
        return;
    double mixed = relative_error(plan, false), rectified = relative_error(plan, true);
    say("%s: %.1e with random signs, %.1e after a ReLU", plan->kernel_text, mixed, rectified);
    ck_assert_double_lt(fmax(mixed, rectified), methods[_i].bound);
    clgemm_plan_destroy(plan);
}
END_TEST

START_TEST(a_nan_stays_within_the_tiles_that_read_it)
{
    enum { SIDE = 12, CHANNELS = 256, OUTPUTS = 32, AT = 4 };
    clgemm_plan *plan = session_plan(shared_session(), methods[_i].filter, methods[_i].problem);
    if (!plan)
        return;
    struct exercise exercise = exercise_for(plan, (struct recipe){.alpha = 1});
    exercise.arrays[CLGEMM_BUFFER_A].values[(ptrdiff_t)(AT * SIDE + AT) * CHANNELS] = NAN;
    launch(&exercise, plan);
    int reached = 0;
    for (int pixel = 0; pixel < SIDE * SIDE; pixel++) {
        bool is_nan = isnan(output_at(&exercise, (int64_t)pixel * OUTPUTS));
        ck_assert(is_nan || abs(pixel / SIDE - AT) > 1 || abs(pixel % SIDE - AT) > 1);
        reached += is_nan;
    }
    ck_assert_int_le(reached, (intmax_t)methods[_i].nan_side * methods[_i].nan_side);
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
}
END_TEST

#define WIDE "conv batch=8 input=56x56 in_channels=256 out_channels=256 padding=1 "

static const struct {
    const char *problem;
    bool is_used;
} permissions[] = {
    {WIDE "filter=3x3 math=winograd", true},
    {WIDE "filter=3x3 math=winograd constant_b=1", true},
    {WIDE "filter=3x3 math=winograd pass=data_gradient", true},
    {WIDE "filter=3x3", false},
    {WIDE "filter=3x3 math=winograd stride=2", false},
    {WIDE "filter=3x3 math=winograd groups=256", false},
    {WIDE "filter=5x5 math=winograd", false},
    {"matmul m=512 n=512 k=512 math=winograd", false},
};

START_TEST(it_is_used_only_with_permission_and_where_it_applies)
{
    const struct device devices[] = {posed_gpu(90), posed_gpu(0), posed_cpu(32), posed_amx_cpu()};
    const struct problem problem = problem_of(permissions[_i].problem);
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        struct query query = {.problem = permissions[_i].problem};
        struct choice choice;
        clg_query_ask(&query, &devices[i], &problem);
        ck_assert_ptr_nonnull(clg_lookup(&choice, &query));
        ck_assert_msg((choice.solver == solver_named("winograd")) == permissions[_i].is_used,
                      "device %zu takes %s for %s", i, choice.solver->name, query.problem);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    run_in_one_process();
    add_table_test(tests, errors_are_as_documented, methods);
    add_table_test(tests, a_nan_stays_within_the_tiles_that_read_it, methods);
    add_table_test(tests, it_is_used_only_with_permission_and_where_it_applies, permissions);
}
