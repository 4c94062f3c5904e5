#include "support/suite.h"

#include "support/poses.h"
#include "support/promises.h"
#include "tooling.h"

#include <err.h>
#include <ftw.h>
#include <stdarg.h>
#include <unistd.h>

/* Only there to end a hang: no test asserts on time. */
enum { TIMEOUT_SECONDS = 3600 };
enum { EXIT_SKIPPED = 77 }; /* as Automake has it */

static char scratch[CLG_MAX_PATH];
static bool in_one_process;

void run_in_one_process(void)
{
    in_one_process = true;
}

int64_t setting(const char *name, int64_t otherwise)
{
    const char *text = clg_environment(name);
    if (text && (!clg_read_number(&text, &otherwise) || *text))
        errx(EXIT_FAILURE, "%s must be a whole number", name);
    return otherwise;
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    fflush(stdout);
}

bool is_under_test(const struct solver *solver)
{
    const char *text = clg_environment("CLGEMM_KERNEL");
    struct choice forced;
    if (text && clg_choice_parse(&forced, text))
        errx(EXIT_FAILURE, "CLGEMM_KERNEL: %s", clgemm_error_message());
    return strcmp(solver->name, "transpose") != 0 && !solver->is_for_attention &&
           (!text || forced.solver == solver);
}

struct problem problem_of(const char *text)
{
    struct problem problem;
    assert_ok(clg_problem_parse(&problem, text, CLGEMM_F32));
    return problem;
}

cl_command_queue session_queue(const struct session *session, bool out_of_order)
{
    cl_command_queue_properties properties;
    assert_cl(clGetDeviceInfo(session->context->device.id, CL_DEVICE_QUEUE_PROPERTIES,
                              sizeof properties, &properties, NULL));
    properties &= out_of_order ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0;
    cl_int error;
    cl_command_queue queue =
        clCreateCommandQueue(session->context->cl, session->context->device.id, properties, &error);
    assert_cl(error);
    return queue;
}

struct session session_open(void)
{
    struct session session;
    assert_ok(clgemm_context_create(&session.context, NULL, NULL));
    session.queue = session_queue(&session, false);
    return session;
}

void session_close(struct session *session)
{
    clFinish(session->queue);
    clReleaseCommandQueue(session->queue);
    clgemm_context_destroy(session->context);
}

/* So that a refusal which would fail the test on a GPU fails it without one. */
static void assert_promises_hold_on_gpus(const struct problem *problem)
{
    const struct device devices[] = {posed_gpu(90), posed_gpu(86), posed_gpu(0)};
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        for (const struct solver *const *solver = clg_solvers; *solver; solver++)
            assert_ok(check_promise(*solver, &devices[i], problem));
}

clgemm_plan *session_plan(const struct session *session, const char *filter, const char *problem)
{
    struct problem parsed = problem_of(problem);
    struct query query;
    struct choice choice;
    clgemm_plan *plan = NULL;
    clg_query_init(&query, session->context, &parsed, problem);
    query.databases = NULL;
    assert_ok(clg_choice_parse(&query.filter, filter));
    assert_promises_hold_on_gpus(&parsed);
    const struct solver *solver = query.filter.solver;
    if (clg_lookup(&choice, &query)) {
        assert_ok(clg_plan_with(&plan, session->context, &parsed, &choice));
        note_plan();
    } else if (must_serve(solver, query.device, &parsed)) {
        ck_abort_msg("\"%s\" must serve %s, but %s", filter, problem, clgemm_error_message());
    } else if (must_run_on(solver, query.device)) {
        note_refusal("%s: %s", tcase_name(), clgemm_error_message());
    } else {
        note_refusal("the %s family is not for this device.", solver->name);
    }
    return plan;
}

const struct session *shared_session(void)
{
    static struct session session;
    if (!session.context)
        session = session_open();
    return &session;
}

clgemm_plan *plan_of(const char *problem)
{
    clgemm_plan *plan;
    assert_ok(clgemm_plan_text(&plan, shared_session()->context, problem));
    return plan;
}

clgemm_plan *plan_without_fallback(const char *problem)
{
    const clgemm_context *context = shared_session()->context;
    const struct solver *forced = context->forced.solver;
    clgemm_plan *plan = plan_of(problem);
    struct query query;
    struct choice first;
    assert_promises_hold_on_gpus(&plan->problem);
    clg_query_init(&query, context, &plan->problem, problem);
    if (!clg_lookup(&first, &query))
        ck_assert_msg(forced && !must_serve(forced, &context->device, &plan->problem),
                      "%s must be served, but %s", problem, clgemm_error_message());
    else if (!clg_choice_equal(&first, &plan->choice))
        ck_abort_msg("%s fell back from %s to %s; CLGEMM_LOG=1 says why", problem,
                     first.solver->name, clgemm_plan_kernel(plan));
    return plan;
}

clgemm_plan *plan_with_parameters(const char *problem, const char *parameters)
{
    char filter[CLGEMM_MAX_TEXT] = "";
    clgemm_plan *usual = plan_of(problem);
    clg_append(filter, sizeof filter, "%s %s", usual->choice.solver->name, parameters);
    clgemm_plan_destroy(usual);
    clgemm_plan *plan = session_plan(shared_session(), filter, problem);
    ck_assert_ptr_nonnull(plan);
    return plan;
}

cl_mem buffer_of(size_t bytes, const void *content)
{
    cl_int error;
    void *zeros = content ? NULL : calloc(bytes, 1);
    cl_mem buffer = clCreateBuffer(shared_session()->context->cl, CL_MEM_COPY_HOST_PTR, bytes,
                                   content ? (void *)content : zeros, &error);
    free(zeros);
    assert_cl(error);
    return buffer;
}

cl_command_queue extra_queue(bool out_of_order)
{
    return session_queue(shared_session(), out_of_order);
}

void run_threads(void *(*work)(void *item), void *items, size_t count, size_t size)
{
    pthread_t threads[2 * CLG_POOL_SLOTS];
    ck_assert_uint_le(count, COUNT_OF(threads));
    for (size_t i = 0; i < count; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, work, (char *)items + i * size), 0);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

const struct solver *solver_named(const char *name)
{
    struct choice choice;
    assert_ok(clg_choice_start(&choice, name));
    return choice.solver;
}

static const struct parameter packing[] = {PACK_PARAMETERS};

struct solver packing_solver(void)
{
    struct solver solver = *solver_named("direct");
    solver.name = "packing";
    for (int i = PACK_A; i <= FOLD; i++)
        solver.parameters[i] = packing[i];
    return solver;
}

static void point_at(const char *variable, const char *folder, const char *name)
{
    char path[CLG_MAX_PATH] = "";
    clg_append(path, sizeof path, "%s/%s", folder, name);
    setenv(variable, path, 1);
}

/* The test starts in an empty folder, and its database and cache are "db" and "cache" there. */
static void enter_own_folder(void)
{
    char folder[CLG_MAX_PATH] = "";
    clg_append(folder, sizeof folder, "%s/XXXXXX", scratch);
    if (!mkdtemp(folder) || chdir(folder) != 0)
        err(EXIT_FAILURE, "%s", folder);
    point_at("CLGEMM_DB", folder, "db");
    point_at("CLGEMM_CACHE", folder, "cache");
    if (in_one_process) /* where Check sets no timer */
        alarm(TIMEOUT_SECONDS);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

int main(int argc, char **argv)
{
    const char *temporary = clg_environment("TMPDIR");
    clg_append(scratch, sizeof scratch, "%s/clgemm-test-XXXXXX", temporary ? temporary : "/tmp");
    if (!mkdtemp(scratch))
        err(EXIT_FAILURE, "%s", scratch);
    if (!clg_environment("CLGEMM_DEVICE"))
        setenv("CLGEMM_DEVICE", "cpu", 1);
    unsetenv("CLGEMM_RECORD");

    Suite *suite = suite_create(argc ? argv[0] : "tests");
    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, TIMEOUT_SECONDS);
    tcase_add_checked_fixture(tests, enter_own_folder, skips_end_test);
    add_tests(tests);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    if (in_one_process)
        srunner_set_fork_status(runner, CK_NOFORK);
    skips_open();
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner), skipped = skips_close();
    int passed = srunner_ntests_run(runner) - failed - skipped;
    say("Tests: %d passed, %d skipped, %d failed", passed, skipped, failed);
    srunner_free(runner);
    nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return failed ? EXIT_FAILURE : passed ? EXIT_SUCCESS : EXIT_SKIPPED;
}
