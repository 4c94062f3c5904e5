/* What launches allocate and hold, and what happens if a program never cleans up. */
#include "spy.h"
#include "support/exercise.h"

#include <dlfcn.h>
#include <unistd.h>

/* Split, so that it needs a workspace. */
#define KERNEL "direct rows=1 columns=1 group=1 split_k=2"

enum { CALLS = 300, MANY_CALLS = 100000 };

static const struct {
    int count;
    bool out_of_order, chained; /* each launch waits for the one before */
    int allocations;            /* at most */
} queue_sets[] = {{1, false, false, 0},
                  {1, true, true, 0},
                  {12, false, false, 11},
                  {1, true, false, CALLS},
                  {CLG_POOL_SLOTS + 3, false, false, CALLS}};

START_TEST(launches_that_nobody_waits_for_hold_bounded_memory_and_leak_nothing)
{
    struct session session = session_open();
    clgemm_plan *plan = session_plan(&session, KERNEL, "matmul m=33 n=8 k=50");
    struct exercise exercise;
    exercise_init(&exercise, &session, &plan->problem, (struct recipe){.alpha = 1});
    int count = queue_sets[_i].count;
    cl_command_queue queues[CLG_POOL_SLOTS + 3] = {0};
    for (int i = 0; i < count; i++)
        queues[i] = session_queue(&session, queue_sets[_i].out_of_order);

    int64_t allocations = spy.allocations, buffers = spy.buffers;
    cl_event previous = NULL;
    for (int i = 0; i < CALLS; i++) {
        cl_event event = NULL;
        bool chained = queue_sets[_i].chained;
        assert_ok(clgemm_plan_enqueue(plan, queues[i % count], &exercise.operands, chained && i,
                                      &previous, chained || i % 2 ? &event : NULL));
        if (previous)
            clReleaseEvent(previous);
        previous = event;
    }
    clReleaseEvent(previous);
    allocations = spy.allocations - allocations;
    ck_assert_int_eq(spy.launches, 2 * (int64_t)CALLS);
    ck_assert_int_le(allocations, queue_sets[_i].allocations);
    ck_assert_int_lt(spy.buffers - buffers, CLG_POOL_SLOTS);
    ck_assert_int_le(spy.events, CLG_POOL_SLOTS);

    for (int i = 0; i < count; i++)
        assert_cl(clFinish(queues[i]) | clReleaseCommandQueue(queues[i]));
    assert_ok(exercise_check(&exercise, session.queue));
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
    session_close(&session);
    ck_assert_int_eq(spy.events, 0);
    ck_assert_int_eq(spy.buffers, 0);
}
END_TEST

static void multiply(__typeof__(clgemm_sgemm) *sgemm, clgemm_context *context)
{
    static cl_mem in, out;
    cl_command_queue queue = shared_session()->queue;
    if (!in)
        in = buffer_of(64, NULL), out = buffer_of(64, NULL);
    assert_ok(sgemm(context, queue, CLGEMM_ROW_MAJOR, CLGEMM_NO_TRANS, CLGEMM_NO_TRANS, 4, 4, 4, 1,
                    in, 0, 4, in, 0, 4, 0, out, 0, 4, 0, NULL, NULL));
    if (clFinish(queue))
        ck_abort_msg("clFinish failed");
}

START_TEST(a_repeated_blas_call_allocates_nothing)
{
    setenv("CLGEMM_KERNEL", KERNEL, 1);
    multiply(clgemm_sgemm, shared_session()->context);
    int64_t allocations = spy.allocations;
    multiply(clgemm_sgemm, shared_session()->context);
    allocations = spy.allocations - allocations;
    ck_assert_int_eq(allocations, 0);
}
END_TEST

START_TEST(events_balance_over_many_calls)
{
    clgemm_plan *plan = session_plan(shared_session(), KERNEL, "matmul m=1 n=1 k=2");
    struct exercise exercise = exercise_for(plan, (struct recipe){.alpha = 1});
    cl_command_queue queue = extra_queue(false);
    for (int i = 1; i <= MANY_CALLS; i++) {
        cl_event event;
        assert_ok(clgemm_plan_enqueue(plan, queue, &exercise.operands, 0, NULL, &event));
        if (i % 1000 == 0)
            clWaitForEvents(1, &event);
        clReleaseEvent(event);
    }
    ck_assert_int_eq(spy.events, 0);
}
END_TEST

#define LOADED(library, function) ((__typeof__(function) *)dlsym(library, #function))

/* Check expects the exit status 0. */
START_TEST(a_program_may_unload_the_library_and_exit_without_cleaning_up)
{
    setenv("CLGEMM_KERNEL", KERNEL, 1);
    clgemm_context *context, *ours = shared_session()->context;
    void *library = dlopen(getenv("CLGEMM_TEST_LIBRARY"), RTLD_NOW);
    ck_assert_msg(library, "%s", dlerror());
    assert_ok(LOADED(library, clgemm_context_create)(&context, ours->cl, ours->device.id));
    multiply(LOADED(library, clgemm_sgemm), context);
    ck_assert_int_eq(dlclose(library), 0);
    multiply(clgemm_sgemm, ours);
    exit(EXIT_SUCCESS);
}
END_TEST

void add_tests(TCase *tests)
{
    const char *library = getenv("CLGEMM_TEST_LIBRARY");
    add_table_test(tests, launches_that_nobody_waits_for_hold_bounded_memory_and_leak_nothing,
                   queue_sets);
    tcase_add_test(tests, events_balance_over_many_calls);
    tcase_add_test(tests, a_repeated_blas_call_allocates_nothing);
    if (library && access(library, F_OK) == 0)
        tcase_add_test(tests, a_program_may_unload_the_library_and_exit_without_cleaning_up);
    else
        skip_part("a test needs the path of libclgemm.so in CLGEMM_TEST_LIBRARY.");
}
