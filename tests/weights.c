/* Prepared weights: one copy serves many plans, stays small, and refuses the wrong ones. The survey
 * of kernels.c tries them with every family and kind of problem. */
#include "support/exercise.h"
#include "support/poses.h"
#include "support/sampler.h"

#define FILTER "in_channels=24 out_channels=32 filter=4x4 "
#define WINOGRAD "in_channels=96 out_channels=80 filter=3x3 math=winograd"

/* The first problem of each row prepares them. */
static const char *const sharers[][4] = {
    {"matmul m=40 n=77 k=90", "matmul m=1 n=77 k=90", "matmul m=7 n=77 k=90 batch=3 stride_b=0",
     "matmul m=130 n=77 k=90 bias=column activation=relu unaligned=1"},
    {"matmul m=3 n=64 k=128 trans_b=1 b_type=bf16", "matmul m=70 n=64 k=128 trans_b=1 type=bf16"},
    {"matmul m=2 n=1 k=50", "matmul m=60 n=1 k=50"},
    {"matmul m=1 n=48 k=50 layout=col", "matmul m=33 n=48 k=50 layout=col"},
    {"matmul m=5 n=20 k=33 batch=6 type=f64",
     "matmul m=9 n=20 k=33 batch=2x6 stride_b=0x660 type=f64"},
    {"matmul m=4 n=20 k=33 trans_b=conj type=c32", "matmul m=21 n=20 k=33 trans_b=conj type=c32"},
    {"matmul m=1 n=40 k=256 trans_b=1 type=f16 b_type=q4_0",
     "matmul m=50 n=40 k=256 trans_b=1 b_type=q4_0"},
    {"matmul m=1 n=40 k=256 trans_b=1 b_type=u4 scale_b=block zero_b=block block=32",
     "matmul m=19 n=40 k=256 trans_b=1 b_type=u4 scale_b=block zero_b=block block=32"},
    {"matmul m=30 n=40 k=70 type=i8 zero_b=column",
     "matmul m=2 n=40 k=70 type=u8 b_type=i8 zero_b=column"},
    {"conv input=9x9 " FILTER, "conv batch=3 input=12x7 stride=2 padding=1 " FILTER},
    {"conv input=28x28 " WINOGRAD, "conv input=4x4 " WINOGRAD, "conv batch=2 input=3x3 " WINOGRAD},
    {"conv input=5x5 stride=2 pass=transposed " FILTER,
     "conv batch=2 input=3x8 stride=2 pass=transposed " FILTER},
    {"conv input=9x9 stride=3 pass=data_gradient " FILTER,
     "conv batch=2 input=14x5 stride=3 pass=data_gradient " FILTER},
};

static clgemm_plan *constant_plan(const char *problem)
{
    char text[CLGEMM_MAX_TEXT] = "";
    clg_append(text, sizeof text, "%s constant_b=1", problem);
    return plan_without_fallback(text);
}

static clgemm_weights *weights_for(clgemm_plan *plan)
{
    struct exercise exercise = exercise_for(plan, (struct recipe){.alpha = 1});
    assert_ok(exercise_prepare(&exercise, plan, shared_session()->queue));
    clgemm_weights *weights = exercise.weights;
    exercise.weights = NULL;
    exercise_free(&exercise);
    return weights;
}

/* Their plan and the buffers that they came from are gone by then. */
START_TEST(one_copy_serves_every_plan_with_that_b)
{
    clgemm_plan *plan = constant_plan(sharers[_i][0]);
    struct exercise first = exercise_for(plan, (struct recipe){.alpha = 1});
    assert_ok(exercise_prepare(&first, plan, shared_session()->queue));
    clgemm_plan_destroy(plan);
    for (size_t i = 0; i < COUNT_OF(sharers[_i]) && sharers[_i][i]; i++) {
        plan = constant_plan(sharers[_i][i]);
        struct exercise exercise = exercise_for(plan, (struct recipe){.alpha = 1, .beta = 1});
        for (clgemm_buffer role = 0; role < (clgemm_buffer)ROLE_COUNT; role++)
            if (is_constant(role))
                memcpy(exercise.arrays[role].values, first.arrays[role].values,
                       (size_t)first.arrays[role].count * sizeof(double));
        exercise.operands.weights = first.weights;
        exercise.operands.b = exercise.operands.scale_b = exercise.operands.zero_b = NULL;
        if (exercise_run(&exercise, plan, shared_session()->queue))
            ck_abort_msg("%s: %s", plan->problem_text, clgemm_error_message());
        exercise_free(&exercise);
        clgemm_plan_destroy(plan);
    }
    exercise_free(&first);
}
END_TEST

#define PRODUCT "matmul m=4 n=32 k=32"

static const struct {
    const char *prepared, *used, *cause;
} mismatches[] = {
    {PRODUCT, "matmul m=4 n=16 k=32",
     "prepared as \"matmul n=32 k=32 b_type=f32\", and the plan "
     "needs \"matmul n=16 k=32 b_type=f32\""},
    {PRODUCT, PRODUCT " trans_b=1", "trans_b=1"},
    {PRODUCT, PRODUCT " b_type=f16", "b_type=f16"},
    {PRODUCT, PRODUCT " batch=2", "batch=2"},
    {PRODUCT, PRODUCT " scale_b=column", "scale_b=column"},
    {PRODUCT, "conv input=2x2 in_channels=32 out_channels=32 filter=1x1", "needs \"conv"},
    {"conv input=9x9 stride=2 " WINOGRAD, "conv input=9x9 " WINOGRAD, "math=winograd"},
    {"conv input=9x9 stride=2 pass=transposed " FILTER,
     "conv input=9x9 stride=2 padding=1 pass=transposed " FILTER, "padding=1x1"},
};

static clgemm_status launch(clgemm_plan *plan, const clgemm_weights *weights)
{
    struct exercise exercise = exercise_for(plan, (struct recipe){.alpha = 1});
    exercise.operands.weights = weights;
    clgemm_status status =
        clgemm_plan_enqueue(plan, shared_session()->queue, &exercise.operands, 0, NULL, NULL);
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
    return status;
}

static clgemm_plan *quick_plan(const struct session *session, const char *problem, int constant_b)
{
    char text[CLGEMM_MAX_TEXT] = "";
    clg_append(text, sizeof text, "%s constant_b=%d", problem, constant_b);
    return session_plan(session, PLAIN_KERNEL, text);
}

START_TEST(a_plan_for_another_b_refuses_them)
{
    clgemm_plan *plan = quick_plan(shared_session(), mismatches[_i].prepared, 1);
    clgemm_weights *weights = weights_for(plan);
    assert_fails(launch(quick_plan(shared_session(), mismatches[_i].used, 1), weights),
                 CLGEMM_INVALID, mismatches[_i].cause);
    clgemm_weights_destroy(weights);
    clgemm_plan_destroy(plan);
}
END_TEST

START_TEST(other_mistakes_are_named)
{
    const struct session *session = shared_session();
    clgemm_plan *plan = quick_plan(session, PRODUCT, 1), *plain = quick_plan(session, PRODUCT, 0);
    clgemm_plan *empty = quick_plan(session, "matmul m=0 n=32 k=32", 1), *gradient;
    clgemm_weights *weights = weights_for(plan), *none;
    clgemm_operands operands;
    clgemm_operands_init(&operands, sizeof operands);
    assert_fails(clgemm_weights_prepare(&none, plain, session->queue, &operands, 0, NULL),
                 CLGEMM_INVALID, "constant_b=1");
    assert_fails(clgemm_weights_prepare(&none, empty, session->queue, &operands, 0, NULL),
                 CLGEMM_INVALID, "empty output");
    assert_fails(clgemm_weights_prepare(&none, plan, session->queue, &operands, 0, NULL),
                 CLGEMM_INVALID, "the buffer b is NULL");
    ck_assert_ptr_null(none);
    assert_fails(clgemm_plan_text(&gradient, session->context,
                                  "conv input=9x9 pass=filter_gradient constant_b=1 " FILTER),
                 CLGEMM_INVALID, "whose B is the filter");
    assert_ok(launch(empty, NULL));
    assert_fails(launch(plain, weights), CLGEMM_INVALID, "need a plan with constant_b=1");
    assert_fails(launch(plan, NULL), CLGEMM_INVALID, "weights is NULL");

    struct session other = {.queue = session->queue};
    assert_ok(
        clgemm_context_create(&other.context, session->context->cl, session->context->device.id));
    assert_fails(launch(quick_plan(&other, PRODUCT, 1), weights), CLGEMM_INVALID,
                 "another context");
    clgemm_context_destroy(other.context);
    clgemm_weights_destroy(weights);
    clgemm_weights_destroy(NULL);
}
END_TEST

/* What the weights take without gaps or repeats. */
static int64_t dense_bytes(const struct problem *problem)
{
    const struct stored_matrix b = clg_stored_matrix(problem, CLGEMM_BUFFER_B);
    int64_t bytes = b.lines * bytes_of(problem->formula.b_type, b.length);
    for (int axis = 0; axis < CLGEMM_MAX_BATCH_RANK; axis++)
        bytes *= b.stride[axis] ? b.batch[axis] : 1;
    return bytes + clg_problem_bytes(problem, CLGEMM_BUFFER_SCALE_B) +
           clg_problem_bytes(problem, CLGEMM_BUFFER_ZERO_B);
}

START_TEST(a_copy_is_at_most_a_tenth_larger)
{
    const struct device devices[] = {posed_gpu(90), posed_gpu(0), posed_cpu(32), posed_cpu(64)};
    struct sampler sampler = {.random = (uint64_t)setting("CLGEMM_TEST_SEED", 1),
                              .choice = clg_choice_preset(*clg_solvers, 0)};
    for (int checked = 0; checked < 2000;) {
        sample_kind(&sampler);
        const struct problem problem = sample_problem(&sampler, one_in(&sampler, 2));
        int64_t dense = dense_bytes(&problem);
        if (!sampler.kind.constant_b || clg_suits_winograd(&problem) ||
            dense < bytes_of(problem.formula.b_type, INT64_C(256) * 256))
            continue;
        struct schedule schedule = {.device = &devices[checked++ % COUNT_OF(devices)]};
        struct weights_layout layout;
        char text[CLGEMM_MAX_TEXT];
        clg_problem_print(&problem, text);
        if (clg_solve_weights(&schedule, &layout, &problem) || layout.bytes > dense + dense / 10)
            ck_abort_msg("%s: %lld bytes for %lld", text, (long long)layout.bytes,
                         (long long)dense);
    }
    clgemm_plan *plan = quick_plan(shared_session(), "matmul m=1 n=257 k=257", 1);
    clgemm_weights *weights = weights_for(plan);
    ck_assert_uint_ge(clgemm_weights_bytes(weights), sizeof(float) * 257 * 257);
    ck_assert_uint_le(clgemm_weights_bytes(weights), sizeof(float) * 257 * 257 * 11 / 10);
    clgemm_weights_destroy(weights);
    clgemm_plan_destroy(plan);
}
END_TEST

void add_tests(TCase *tests)
{
    run_in_one_process();
    add_table_test(tests, one_copy_serves_every_plan_with_that_b, sharers);
    add_table_test(tests, a_plan_for_another_b_refuses_them, mismatches);
    tcase_add_test(tests, other_mistakes_are_named);
    tcase_add_test(tests, a_copy_is_at_most_a_tenth_larger);
}
