/* Each call to OpenCL and each allocation of a program's life fails in turn. */
#include "support/exercise.h"
#include "support/saboteur.h"
#include "tooling.h"

#define PROBLEM "matmul m=33 n=8 k=50"
#define KERNEL "direct rows=1 columns=1 group=1 split_k=2"

static int errors;

/* The caller hears of the failure, and the same call then works. */
#define assert_recovers(call)                                                                      \
    do {                                                                                           \
        if ((call) == CLGEMM_SUCCESS)                                                              \
            break;                                                                                 \
        errors++;                                                                                  \
        if (!saboteur.victim || !*clgemm_error_message() || (call) != CLGEMM_SUCCESS)              \
            ck_abort_msg("%s after %s failed: %s", #call, saboteur.victim,                         \
                         clgemm_error_message());                                                  \
    } while (0)

static void check_output(struct exercise *exercise, cl_command_queue queue)
{
    saboteur.is_watching = false;
    assert_cl(clFinish(queue));
    if (exercise_check(exercise, queue))
        ck_abort_msg("after %s failed: %s", saboteur.victim, clgemm_error_message());
    assert_ok(exercise_reset(exercise, queue));
    saboteur.is_watching = true;
}

static void live(struct exercise *exercise, cl_command_queue queue, const char *database)
{
    const clgemm_operands *data = &exercise->operands;
    clgemm_context *context;
    clgemm_plan *plan;
    cl_event event;
    assert_recovers(clgemm_context_create(&context, shared_session()->context->cl, NULL));
    assert_recovers(clgemm_context_load_database(context, database, strlen(database)));
    assert_recovers(clgemm_plan_text(&plan, context, PROBLEM));
    assert_recovers(clgemm_plan_enqueue(plan, queue, data, 0, NULL, &event));
    check_output(exercise, queue);
    assert_recovers(clgemm_sgemm(context, queue, CLGEMM_ROW_MAJOR, CLGEMM_NO_TRANS, CLGEMM_NO_TRANS,
                                 33, 8, 50, 1, data->a, 0, 50, data->b, 0, 8, 0, data->out, 0, 8, 1,
                                 &event, NULL));
    check_output(exercise, queue);
    assert_recovers(clgemm_to_channels_last(context, queue, CLGEMM_F32, 1, 33, 8, data->a, 0,
                                            data->out, 0, 0, NULL, NULL));
    clFinish(queue);
    clReleaseEvent(event);
    clgemm_plan_destroy(plan);
    clgemm_context_destroy(context);
}

START_TEST(any_failure_is_reported_leaks_nothing_and_can_be_retried)
{
    setenv("CLGEMM_KERNEL", KERNEL, 1);
    const struct device *device = &shared_session()->context->device;
    struct entry entry = {.problem = PROBLEM, .microseconds = 1};
    assert_ok(clg_choice_parse(&entry.choice, KERNEL));
    assert_ok(store_result((struct result){device, entry, &(struct database){0}, true}));
    const char *database = read_text(files_matching("db/*.json")->gl_pathv[0]);
    const struct problem problem = problem_of(PROBLEM);
    struct exercise exercise;
    exercise_init(&exercise, shared_session(), &problem, (struct recipe){.alpha = 1});
    cl_command_queue queue = extra_queue(true);

    int call = 0;
    do {
        saboteur = (struct saboteur){.is_watching = true, .countdown = ++call};
        live(&exercise, queue, database);
        saboteur.is_watching = false;
        ck_assert_msg(!saboteur.objects && !saboteur.blocks,
                      "%d objects and %d blocks leak after call %d, to %s, fails", saboteur.objects,
                      saboteur.blocks, call, saboteur.victim);
    } while (saboteur.victim);
    say("%d calls failed in turn, and %d of them were errors to the caller", call - 1, errors);
    ck_assert_int_gt(errors, call / 4);
    clReleaseCommandQueue(queue);
    exercise_free(&exercise);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, any_failure_is_reported_leaks_nothing_and_can_be_retried);
}
