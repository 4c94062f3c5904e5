/* A tensor map holds an address and a shape. These tests try to make a launch use a stale one. */
#include "tensor_cores.h"

#include "tooling.h"

enum {
    SIDE = 64,
    OUTPUTS = SIDE * SIDE,
    STEP = 8,        /* elements in 16 bytes */
    LAUNCHES = 2400, /* over twice what the hopper family's cache holds */
    INPUTS = (LAUNCHES + 2 * SIDE) * STEP + 2 * OUTPUTS,
    LANES = CLG_POOL_SLOTS + 2,
};

static clgemm_plan *square_plan(int lda)
{
    char text[CLGEMM_MAX_TEXT] = "";
    clg_append(text, sizeof text, "matmul m=%d n=%d k=%d trans_b=1 type=bf16 lda=%d", SIDE, SIDE,
               SIDE, lda);
    return tensor_core_plan(text);
}

/* Launch number i finds A and B at places of its own in one buffer of -1, 0 and 1, and writes
 * output number i. */
static struct {
    int values[INPUTS];
    cl_mem inputs, outputs;
} field;

static void field_open(uint64_t random)
{
    static uint16_t stored[INPUTS];
    for (int i = 0; i < INPUTS; i++) {
        field.values[i] = (int)(next_random(&random) % 3) - 1;
        element_set(stored, CLGEMM_BF16, i, field.values[i]);
    }
    field.inputs = buffer_of(sizeof stored, stored);
    field.outputs = buffer_of(sizeof *stored * LAUNCHES * OUTPUTS, NULL);
}

static void field_close(void)
{
    clReleaseMemObject(field.inputs);
    clReleaseMemObject(field.outputs);
}

static clgemm_operands field_operands(int number)
{
    clgemm_operands operands;
    clgemm_operands_init(&operands, sizeof operands);
    operands.a = operands.b = field.inputs;
    operands.out = field.outputs;
    operands.a_offset = (size_t)number * STEP;
    operands.b_offset = (size_t)(LAUNCHES - number) * STEP;
    operands.out_offset = (size_t)number * OUTPUTS;
    return operands;
}

static clgemm_status field_launch(clgemm_plan *plan, cl_command_queue queue, int number, int alpha)
{
    clgemm_operands operands = field_operands(number);
    operands.alpha = alpha;
    return clgemm_plan_enqueue(plan, queue, &operands, 0, NULL, NULL);
}

/* Checks one output in each row and column of the first `count` launches. */
static void field_check(int count, int64_t lda, int alpha)
{
    static uint16_t stored[LAUNCHES][OUTPUTS];
    assert_cl(clEnqueueReadBuffer(shared_session()->queue, field.outputs, CL_TRUE, 0,
                                  (size_t)count * sizeof *stored, stored, 0, NULL, NULL));
    for (int number = 0; number < count; number++)
        for (int64_t row = 0; row < SIDE; row++) {
            clgemm_operands operands = field_operands(number);
            const int *a = field.values + operands.a_offset, *b = field.values + operands.b_offset;
            int64_t column = (row + number) % SIDE;
            int sum = 0;
            for (int k = 0; k < SIDE; k++)
                sum += a[row * lda + k] * b[column * SIDE + k];
            double found = element_get(stored[number], CLGEMM_BF16, row * SIDE + column);
            if (found != alpha * sum)
                ck_abort_msg("launch %d, row %d: %g, not %d", number, (int)row, found, alpha * sum);
        }
}

/* The first rounds fit into the cache, the next overflow it, and the last meets what is left. */
START_TEST(one_buffer_at_more_offsets_than_the_cache_holds)
{
    static const int counts[] = {50, 50, LAUNCHES, LAUNCHES, 50};
    clgemm_plan *plan = square_plan(SIDE);
    field_open(1);
    for (int round = 0; round < (int)COUNT_OF(counts); round++) {
        int alpha = round % 2 ? -1 : 1;
        for (int i = 0; i < counts[round]; i++)
            assert_ok(field_launch(plan, shared_session()->queue, i, alpha));
        field_check(counts[round], SIDE, alpha);
    }
    field_close();
    clgemm_plan_destroy(plan);
}
END_TEST

/* A new plan tends to get the old one's place in host memory, too. */
START_TEST(one_address_with_changing_shapes)
{
    field_open(2);
    for (int round = 0; round < 40; round++) {
        int lda = SIDE + STEP * (round % 7);
        clgemm_plan *plan = square_plan(lda);
        for (int i = 0; i < 4; i++)
            assert_ok(field_launch(plan, shared_session()->queue, i, 1));
        clgemm_plan_destroy(plan);
        field_check(4, lda, 1);
    }
    field_close();
}
END_TEST

struct lane {
    clgemm_plan *plan;
    cl_command_queue queue;
    int first;
    clgemm_status status;
};

static void *launch_lane(void *item)
{
    struct lane *lane = item;
    for (int i = lane->first; i < LAUNCHES && !lane->status; i += LANES)
        lane->status = field_launch(lane->plan, lane->queue, i, 1);
    clFinish(lane->queue);
    return NULL;
}

START_TEST(threads_with_more_queues_than_there_are_caches)
{
    struct lane lanes[LANES];
    clgemm_plan *plan = square_plan(SIDE);
    field_open(3);
    for (int i = 0; i < LANES; i++)
        lanes[i] = (struct lane){plan, extra_queue(_i && i % 2), i, CLGEMM_SUCCESS};
    run_threads(launch_lane, lanes, LANES, sizeof *lanes);
    for (int i = 0; i < LANES; i++) {
        ck_assert_int_eq(lanes[i].status, CLGEMM_SUCCESS);
        clReleaseCommandQueue(lanes[i].queue);
    }
    field_check(LAUNCHES, SIDE, 1);
    field_close();
    clgemm_plan_destroy(plan);
}
END_TEST

/* All have buffers of the same sizes, so a driver hands out the same addresses in turn. */
static const char *const twins[] = {
    "matmul m=256 n=256 k=256 trans_b=1 type=bf16",
    "matmul m=128 n=128 k=512 trans_b=1 type=bf16 ldc=512",
    "conv batch=4 input=8x8 in_channels=256 out_channels=256 filter=1x1 type=bf16",
};

START_TEST(buffers_are_released_and_reallocated)
{
    cl_command_queue queue = shared_session()->queue;
    clgemm_plan *plans[COUNT_OF(twins)];
    for (size_t i = 0; i < COUNT_OF(twins); i++)
        plans[i] = tensor_core_plan(twins[i]);
    for (size_t round = 0; round < 12; round++) {
        clgemm_plan *plan = plans[round / 2 % COUNT_OF(twins)];
        struct exercise exercise = exercise_for(plan, (struct recipe){.alpha = 1, .seed = round});
        assert_ok(clgemm_plan_enqueue(plan, queue, &exercise.operands, 0, NULL, NULL));
        /* The launch may not even have started. */
        for (clgemm_buffer role = CLGEMM_BUFFER_A; role <= CLGEMM_BUFFER_B; role++) {
            clReleaseMemObject(exercise.arrays[role].memory);
            exercise.arrays[role].memory = NULL;
        }
        assert_ok(exercise_check(&exercise, queue));
        exercise_free(&exercise);
    }
    for (size_t i = 0; i < COUNT_OF(twins); i++)
        clgemm_plan_destroy(plans[i]);
}
END_TEST

/* Repacked operands lie in the workspace, which moves when a larger plan makes it grow. */
START_TEST(the_workspace_moves)
{
    cl_command_queue queue = shared_session()->queue;
    clgemm_plan *plan = tensor_core_plan("matmul m=65 n=65 k=65 trans_b=1 type=bf16");
    struct exercise exercise = exercise_for(plan, (struct recipe){.alpha = 1});
    for (int64_t bytes = 1 << 22; bytes <= 1 << 24; bytes *= 2) {
        assert_ok(exercise_run(&exercise, plan, queue));
        assert_ok(exercise_reset(&exercise, queue));
        assert_ok(clg_pool_reserve(&plan->context->pool, bytes, 0));
    }
    exercise.operands.workspace =
        buffer_of(clgemm_plan_bytes(plan, CLGEMM_BUFFER_WORKSPACE) + 1, NULL);
    assert_ok(exercise_run(&exercise, plan, queue));
    clReleaseMemObject(exercise.operands.workspace);
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
}
END_TEST

void add_map_tests(TCase *tests)
{
    tcase_add_test(tests, one_buffer_at_more_offsets_than_the_cache_holds);
    tcase_add_test(tests, one_address_with_changing_shapes);
    tcase_add_loop_test(tests, threads_with_more_queues_than_there_are_caches, 0, 2);
    tcase_add_test(tests, buffers_are_released_and_reallocated);
    tcase_add_test(tests, the_workspace_moves);
}
