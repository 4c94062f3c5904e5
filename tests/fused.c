/* fused=1: slices of k that are added within their launch, and filters that are read in place. */
#include "support/exercise.h"

#include <math.h>

#define SMALL_TILES                                                                                \
    "tiled tile_m=32 tile_n=32 tile_k=16 item_m=4 item_n=4 buffers=1 unroll=1 lanes=8 "
#define DEPTHWISE "conv in_channels=48 out_channels=48 groups=48 filter=3x3 "

/* Few slices and many are added in different ways. */
static const struct subject {
    const char *kernel, *problem;
} subjects[] = {
    {SMALL_TILES "split_k=2", "matmul m=30 n=28 k=40000"},
    {SMALL_TILES "split_k=24", "matmul m=90 n=92 k=1000"},
    {"strip_gradient split_k=12", DEPTHWISE "batch=60 input=9x9 pass=filter_gradient"},
    {"mma split_k=3", "matmul m=70 n=90 k=3001 trans_a=1 type=f64"},
    {"mma split_k=256", "matmul m=100 n=120 k=40000 type=bf16 out_type=f32"},
    {"hopper split_k=5", "matmul m=100 n=1000 k=4000 type=bf16 out_type=f32"},
    {"hopper split_k=16 tile_m=128 tile_n=128 ping_pong=1",
     "matmul m=1700 n=1400 k=3200 type=bf16"},
};

static clgemm_plan *fused_plan(const char *kernel, const char *problem)
{
    char filter[CLGEMM_MAX_TEXT] = "";
    const struct session *session = shared_session();
    if (!clg_can_join(&session->context->device)) {
        skip_test("this device cannot add slices within a launch.");
        return NULL;
    }
    clg_append(filter, sizeof filter, "%s fused=1", kernel);
    return session_plan(session, filter, problem);
}

static void set_patience(clgemm_plan *plan, cl_int polls)
{
    const struct schedule *schedule = &plan->sequence.schedule;
    struct launch *launch = &schedule->launches[schedule->count - 1];
    memcpy(launch->arguments + launch->scalars_at + offsetof(struct arguments, join.patience),
           &polls, sizeof polls);
}

static struct exercise in_place_exercise(const clgemm_plan *plan)
{
    return exercise_for(plan, (struct recipe){.alpha = 1, .beta = 1, .reals = true, .seed = 1});
}

static bool have_same_result(const struct exercise *a, const struct exercise *b)
{
    return memcmp(a->result, b->result, a->arrays[CLGEMM_BUFFER_OUT].bytes) == 0;
}

/* C is the output, so a share that two slices finished would show. With the most patience, slices
 * also wait for others that cannot start before they end. */
START_TEST(the_bits_do_not_depend_on_who_finishes_a_tile)
{
    static const cl_int patiences[] = {0, 1, 30, 20000};
    cl_command_queue queue = shared_session()->queue;
    clgemm_plan *plan = fused_plan(subjects[_i].kernel, subjects[_i].problem);
    if (!plan)
        return;
    struct exercise first = in_place_exercise(plan), other = in_place_exercise(plan);
    assert_ok(exercise_run(&first, plan, queue));
    for (size_t i = 0; i < 4 * COUNT_OF(patiences); i++) {
        set_patience(plan, patiences[i / 4]);
        assert_ok(exercise_reset(&other, queue));
        assert_ok(clgemm_plan_enqueue(plan, queue, &other.operands, 0, NULL, NULL));
        assert_ok(exercise_read(&other, queue));
        ck_assert_msg(have_same_result(&first, &other), "a patience of %d differs",
                      patiences[i / 4]);
    }
    exercise_free(&first);
    exercise_free(&other);
    clgemm_plan_destroy(plan);
}
END_TEST

START_TEST(two_queues_run_one_plan_at_once)
{
    enum { LAUNCHES = 20 };
    clgemm_plan *plan = fused_plan(subjects[_i].kernel, subjects[_i].problem);
    if (!plan)
        return;
    cl_command_queue queues[2] = {extra_queue(false), extra_queue(true)};
    const struct recipe recipe = {.alpha = 1, .reals = true, .seed = 1};
    struct exercise exercises[2] = {exercise_for(plan, recipe), exercise_for(plan, recipe)};
    cl_event latest[2] = {NULL, NULL};
    for (int i = 0; i < 2 * LAUNCHES; i++) {
        cl_event before = latest[i % 2];
        assert_ok(clgemm_plan_enqueue(plan, queues[i % 2], &exercises[i % 2].operands,
                                      before != NULL, before ? &before : NULL, &latest[i % 2]));
        assert_cl(clFlush(queues[i % 2]));
        if (before)
            clReleaseEvent(before);
    }
    for (int i = 0; i < 2; i++) {
        assert_cl(clFinish(queues[i]));
        assert_ok(exercise_check(&exercises[i], shared_session()->queue));
        clReleaseEvent(latest[i]);
        clReleaseCommandQueue(queues[i]);
    }
    ck_assert(have_same_result(&exercises[0], &exercises[1]));
    exercise_free(&exercises[0]);
    exercise_free(&exercises[1]);
    clgemm_plan_destroy(plan);
}
END_TEST

#define GRADIENT "conv batch=2 input=11x9 in_channels=24 out_channels=160 pass=data_gradient "

static const struct subject gradients[] = {
    {SMALL_TILES "split_k=1", GRADIENT "filter=3x2 padding=1x0"},
    {SMALL_TILES "split_k=3", GRADIENT "filter=5x3 stride=3x1 padding=2x1"},
    {SMALL_TILES "split_k=1", GRADIENT "filter=4x3 stride=3x2 dilation=1x2 groups=2"},
    {"mma split_k=2 pack_b=0", GRADIENT "filter=5x3 stride=2 padding=2x1 groups=2 type=f16"},
    {"hopper split_k=1 pack_b=0", GRADIENT "filter=3x2 padding=1x0 type=bf16"},
    {"hopper split_k=3 pack_b=0", GRADIENT "filter=4x3 stride=3x2 dilation=1x2 type=bf16"},
};

START_TEST(a_data_gradient_is_one_launch)
{
    clgemm_plan *plan = fused_plan(gradients[_i].kernel, gradients[_i].problem);
    if (!plan)
        return;
    ck_assert_int_eq(plan->sequence.schedule.count, 1);
    struct exercise exercise = in_place_exercise(plan);
    assert_ok(exercise_run(&exercise, plan, shared_session()->queue));
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
}
END_TEST

/* The last column is under the last tap alone, and under others for pixels past the output. */
START_TEST(an_infinite_input_reaches_only_the_taps_that_meet_it)
{
    enum { CHANNELS = 48, WIDTH = 7 };
    cl_command_queue queue = shared_session()->queue;
    clgemm_plan *plan = fused_plan("strip_gradient split_k=12",
                                   DEPTHWISE "batch=400 input=3x7 pass=filter_gradient");
    if (!plan)
        return;
    struct exercise exercise = exercise_for(plan, (struct recipe){.alpha = 1, .seed = 1});
    exercise.arrays[CLGEMM_BUFFER_B].values[(size_t)(WIDTH - 1) * CHANNELS] = INFINITY;
    exercise_upload(&exercise, queue, CLGEMM_BUFFER_B);
    assert_ok(clgemm_plan_enqueue(plan, queue, &exercise.operands, 0, NULL, NULL));
    assert_ok(exercise_read(&exercise, queue));
    for (int tap = 0; tap < 9; tap++)
        ck_assert_int_eq(isfinite(element_get(exercise.result, CLGEMM_F32, tap)) != 0, tap != 2);
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
}
END_TEST

void add_tests(TCase *tests)
{
    run_in_one_process();
    add_table_test(tests, the_bits_do_not_depend_on_who_finishes_a_tile, subjects);
    add_table_test(tests, two_queues_run_one_plan_at_once, subjects);
    add_table_test(tests, a_data_gradient_is_one_launch, gradients);
    tcase_add_test(tests, an_infinite_input_reaches_only_the_taps_that_meet_it);
}
