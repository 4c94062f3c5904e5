/* Wait lists, events, out-of-order queues, the pool of workspaces, and threads. */
#include "api.h"

#include <unistd.h>

enum { MANY = 3 * CLG_POOL_SLOTS, THREADS = 6, ROUNDS = 16 };

static cl_int state_of(cl_event event)
{
    cl_int state;
    assert_cl(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
    return state;
}

static cl_event closed_gate(void)
{
    cl_int error;
    cl_event gate = clCreateUserEvent(shared_session()->context->cl, &error);
    assert_cl(error);
    return gate;
}

/* Returns whether `event` was still waiting. A launch that does not wait gets time to show it. */
static bool open_gate(cl_event gate, cl_event event)
{
    usleep(20000);
    bool waited = state_of(event) != CL_COMPLETE;
    assert_cl(clSetUserEventStatus(gate, CL_COMPLETE));
    clReleaseEvent(gate);
    return waited;
}

/* The result is read on another queue, so only the event orders the two. */
static void check_after(struct exercise *exercise, cl_event event)
{
    assert_cl(clWaitForEvents(1, &event));
    clReleaseEvent(event);
    assert_ok(exercise_check(exercise, shared_session()->queue));
    exercise_free(exercise);
}

START_TEST(a_launch_waits_for_every_event_of_its_list)
{
    clgemm_plan *plan = plan_with_parameters(PRODUCT, _i & 2 ? "split_k=2" : "split_k=1");
    cl_command_queue queue = extra_queue(_i & 1), feeder = extra_queue(false);
    struct exercise exercise = exercise_for(plan, (struct recipe){.alpha = 1, .beta = 1});
    const struct array *a = &exercise.arrays[CLGEMM_BUFFER_A];
    cl_mem late_a = exercise.operands.a = buffer_of(a->bytes, NULL);
    cl_event gate = closed_gate(), wait[2], event;
    assert_cl(clEnqueueMarkerWithWaitList(feeder, 0, NULL, &wait[0]));
    assert_cl(clEnqueueCopyBuffer(feeder, a->memory, late_a, 0, 0, a->bytes, 1, &gate, &wait[1]));
    assert_cl(clFlush(feeder));
    assert_ok(clgemm_plan_enqueue(plan, queue, &exercise.operands, 2, wait, &event));
    assert_cl(clFlush(queue));
    ck_assert(open_gate(gate, event));
    check_after(&exercise, event);
    clReleaseEvent(wait[0]);
    clReleaseEvent(wait[1]);
    clReleaseMemObject(late_a);
    clReleaseCommandQueue(queue);
    clReleaseCommandQueue(feeder);
    clgemm_plan_destroy(plan);
}
END_TEST

START_TEST(an_empty_launch_waits_too)
{
    cl_command_queue queue = extra_queue(_i);
    cl_event gate = closed_gate(), event;
    assert_ok(clgemm_sgemm(shared_session()->context, queue, CLGEMM_ROW_MAJOR, CLGEMM_NO_TRANS,
                           CLGEMM_NO_TRANS, 0, 0, 0, 1, NULL, 0, 1, NULL, 0, 1, 0, NULL, 0, 1, 1,
                           &gate, &event));
    assert_cl(clFlush(queue));
    ck_assert(open_gate(gate, event));
    assert_cl(clWaitForEvents(1, &event));
    clReleaseEvent(event);
    clReleaseCommandQueue(queue);
}
END_TEST

/* Each launch adds its product to what the one before left, and the list is also the result. */
START_TEST(events_chain_launches_on_an_out_of_order_queue)
{
    clgemm_plan *plan = plan_with_parameters(PRODUCT " out_type=f32", "split_k=2");
    cl_command_queue queue = extra_queue(true);
    struct exercise exercise = exercise_for(plan, (struct recipe){.alpha = MANY, .beta = 1});
    cl_event event = NULL;
    exercise.operands.alpha = 1;
    for (int i = 0; i < MANY; i++) {
        cl_event previous = event;
        assert_ok(clgemm_plan_enqueue(plan, queue, &exercise.operands, i > 0, &event, &event));
        if (previous)
            clReleaseEvent(previous);
    }
    exercise.operands.alpha = MANY;
    check_after(&exercise, event);
    clReleaseCommandQueue(queue);
    clgemm_plan_destroy(plan);
}
END_TEST

static const struct {
    int count;
    bool out_of_order;
} queue_sets[] = {{1, false}, {1, true}, {3, true}, {CLG_POOL_SLOTS + 3, false}};

/* The gate lets them all go at once, so launches that wrongly share a workspace collide. */
START_TEST(more_launches_in_flight_than_the_pool_has_slots)
{
    clgemm_plan *plan = plan_with_parameters(PRODUCT, "split_k=2");
    int count = queue_sets[_i].count;
    cl_command_queue queues[MANY];
    struct exercise exercises[MANY];
    cl_event gate = closed_gate(), events[MANY];
    for (int i = 0; i < MANY; i++) {
        exercises[i] = exercise_for(plan, (struct recipe){.alpha = 1, .seed = (uint64_t)i});
        assert_ok(exercise_reset(&exercises[i], shared_session()->queue));
    }
    for (int i = 0; i < MANY; i++) {
        queues[i] = i < count ? extra_queue(queue_sets[_i].out_of_order) : queues[i - count];
        assert_ok(
            clgemm_plan_enqueue(plan, queues[i], &exercises[i].operands, 1, &gate, &events[i]));
    }
    ck_assert(open_gate(gate, events[MANY - 1]));
    for (int i = MANY; i-- > 0;)
        check_after(&exercises[i], events[i]);
    for (int i = 0; i < count; i++)
        clReleaseCommandQueue(queues[i]);
    clgemm_plan_destroy(plan);
}
END_TEST

/* Every slot of the pool is behind the gate, on one queue or on many. */
START_TEST(a_launch_waits_for_no_other_launch)
{
    enum { PATIENCE_MILLISECONDS = 60000 };
    clgemm_plan *plan = plan_with_parameters(PRODUCT, "split_k=2");
    int count = queue_sets[_i].count;
    cl_command_queue queues[MANY], own_queue = extra_queue(false);
    struct exercise held = exercise_for(plan, (struct recipe){.alpha = 1});
    struct exercise free_to_go = exercise_for(plan, (struct recipe){.alpha = 1, .seed = 1});
    assert_ok(exercise_run(&held, plan, own_queue)); /* so that nothing is left to compile */
    assert_ok(exercise_reset(&free_to_go, own_queue));
    clReleaseCommandQueue(own_queue);
    cl_event gate = closed_gate(), event;
    for (int i = 0; i < MANY; i++) {
        queues[i] = i < count ? extra_queue(queue_sets[_i].out_of_order) : queues[i - count];
        assert_ok(clgemm_plan_enqueue(plan, queues[i], &held.operands, 1, &gate, NULL));
    }
    own_queue = extra_queue(false);
    assert_ok(clgemm_plan_enqueue(plan, own_queue, &free_to_go.operands, 0, NULL, &event));
    assert_cl(clFlush(own_queue));
    for (int i = 0; i < PATIENCE_MILLISECONDS && state_of(event) != CL_COMPLETE; i++)
        usleep(1000);
    ck_assert_msg(!open_gate(gate, event), "it waited for a launch that was not on its list");
    check_after(&free_to_go, event);
    for (int i = 0; i < count; i++)
        assert_cl(clFinish(queues[i]) | clReleaseCommandQueue(queues[i]));
    clReleaseCommandQueue(own_queue);
    exercise_free(&held);
    clgemm_plan_destroy(plan);
}
END_TEST

struct worker {
    clgemm_plan *plan; /* NULL: use the one-call function */
    cl_command_queue queue;
    struct exercise exercises[ROUNDS];
    char failure[CLG_MAX_MESSAGE];
};

static void *launch_all(void *item)
{
    struct worker *worker = item;
    for (struct exercise *each = worker->exercises; each < worker->exercises + ROUNDS; each++)
        if (worker->plan
                ? clgemm_plan_enqueue(worker->plan, worker->queue, &each->operands, 0, NULL, NULL)
                : call_blas(each, worker->queue, NULL))
            snprintf(worker->failure, sizeof worker->failure, "%s", clgemm_error_message());
    clFinish(worker->queue);
    return NULL;
}

/* Two threads share each queue, half share a plan, and the others race to make the same ones. */
START_TEST(threads_share_a_context_a_plan_and_queues)
{
    static struct worker workers[THREADS];
    clgemm_plan *plan = plan_with_parameters(PRODUCT, "split_k=2");
    for (int i = 0; i < THREADS; i++) {
        workers[i].plan = i < THREADS / 2 ? plan : NULL;
        workers[i].queue = i % 2 ? workers[i - 1].queue : extra_queue(i == 2);
        for (int round = 0; round < ROUNDS; round++) {
            struct problem problem = plan->problem;
            problem.matmul.ldc += workers[i].plan ? 0 : 8 * round;
            exercise_init(&workers[i].exercises[round], shared_session(), &problem,
                          (struct recipe){.alpha = 1 + i, .beta = 1, .seed = (uint64_t)round});
        }
    }
    run_threads(launch_all, workers, THREADS, sizeof *workers);
    for (int i = 0; i < THREADS; i++) {
        ck_assert_str_eq(workers[i].failure, "");
        for (int round = 0; round < ROUNDS; round++) {
            assert_ok(exercise_check(&workers[i].exercises[round], shared_session()->queue));
            exercise_free(&workers[i].exercises[round]);
        }
        if (i % 2)
            clReleaseCommandQueue(workers[i].queue);
    }
    clgemm_plan_destroy(plan);
}
END_TEST

static void *fail_to_find(void *message)
{
    clgemm_device_find(NULL, NULL);
    snprintf(message, CLG_MAX_MESSAGE, "%s", clgemm_error_message());
    return NULL;
}

START_TEST(each_thread_has_its_own_message)
{
    char theirs[CLG_MAX_MESSAGE];
    ck_assert_int_eq(clgemm_context_database_status(NULL), CLGEMM_INVALID);
    run_threads(fail_to_find, theirs, 1, sizeof theirs);
    assert_contains(theirs, "out is NULL");
    assert_contains(clgemm_error_message(), "context is NULL");
}
END_TEST

void add_queue_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_launch_waits_for_every_event_of_its_list, 0, 4);
    tcase_add_loop_test(tests, an_empty_launch_waits_too, 0, 2);
    tcase_add_test(tests, events_chain_launches_on_an_out_of_order_queue);
    add_table_test(tests, a_launch_waits_for_no_other_launch, queue_sets);
    add_table_test(tests, more_launches_in_flight_than_the_pool_has_slots, queue_sets);
    tcase_add_test(tests, threads_share_a_context_a_plan_and_queues);
    tcase_add_test(tests, each_thread_has_its_own_message);
}
