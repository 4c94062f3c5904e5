/* Every family, over sampled parameters and problems. A case is one choice, tried on several
 * shapes. A choice may decline a shape, but its family may not if it has promised it.
 *
 *     CLGEMM_TEST_SEED     default 1
 *     CLGEMM_TEST_CASES    for each family; default 32 on a GPU, else 3, and 2 of BLAS's routines
 *     CLGEMM_TEST_FIRST    the number of the first case; default 0
 *     CLGEMM_TEST_SHAPES   for each case; default 12 on a GPU, else 8
 *     CLGEMM_TEST_LARGE    every so many cases end with a large shape; default 4 on a GPU, else 0
 *     CLGEMM_TEST_LONGEST  the most microseconds that a problem may be estimated at; default any
 *     CLGEMM_TEST_BYTES    the most that A, B and the output may take together; default any
 *     CLGEMM_TEST_TIMEOUT  the seconds after which a shape counts as hung; default 300
 *     CLGEMM_KERNEL        only this family, with any parameters that it fixes */
#include "support/promises.h"
#include "support/sampler.h"
#include "tooling.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <unistd.h>

enum { KIND_ATTEMPTS = 6000, CHOICE_ATTEMPTS = 100, SHAPE_ATTEMPTS = 50 };

struct survey {
    struct session session;
    const struct solver *solver;
    const struct solver *promiser; /* whose promises hold for it */
    int64_t seed, shapes, large_every;
    bool draws_routines;
    int tried, failed;
};

/* What is under way, for the report of a failure, a crash or a hang. */
static char current[3 * CLGEMM_MAX_TEXT];

static void report_signal(int number)
{
    const char *what = number == SIGALRM ? "HUNG " : "CRASHED ";
    const char *const parts[] = {what, current, "\n"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (write(STDOUT_FILENO, parts[i], strlen(parts[i])) < 0)
            break;
    signal(number, SIG_DFL);
    raise(number);
}

static void watch_for_signals(void)
{
    static const int numbers[] = {SIGALRM, SIGSEGV, SIGBUS, SIGABRT, SIGILL};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        signal(numbers[i], report_signal);
    alarm((unsigned)setting("CLGEMM_TEST_TIMEOUT", 300));
}

static bool find_problem(struct problem *problem, struct sampler *sampler,
                         const struct survey *survey, bool large, int attempts)
{
    const struct device *device = &survey->session.context->device;
    while (attempts--) {
        *problem = sample_problem(sampler, large);
        double microseconds = estimate_of(&sampler->choice, device, problem);
        if (isinf(microseconds))
            assert_ok(check_promise(survey->promiser, device, problem));
        int64_t bytes = clg_problem_bytes(problem, CLGEMM_BUFFER_A) +
                        clg_problem_bytes(problem, CLGEMM_BUFFER_B) +
                        clg_problem_bytes(problem, CLGEMM_BUFFER_OUT);
        if (bytes <= setting("CLGEMM_TEST_BYTES", INT64_MAX) &&
            microseconds <= (double)setting("CLGEMM_TEST_LONGEST", INT64_MAX))
            return true;
    }
    return false;
}

/* The kind changes last, so that kinds which few choices serve get their share. */
static bool find_case(struct problem *problem, struct sampler *sampler, const struct survey *survey,
                      int64_t number)
{
    const clgemm_context *context = survey->session.context;
    const struct solver *solver = survey->solver;
    for (int kinds = 0; kinds < KIND_ATTEMPTS; kinds++) {
        sample_kind(sampler);
        for (int i = 0; i < CHOICE_ATTEMPTS; i++) {
            int64_t preset = (number + 7 * survey->seed + i / 10) % solver->preset_count;
            sample_choice(sampler, solver, (int)preset);
            clg_choice_restrict(&sampler->choice, &context->forced);
            if (find_problem(problem, sampler, survey, false, 2))
                return true;
        }
    }
    return false;
}

static void describe(const struct survey *survey, int64_t number, const struct choice *choice,
                     const struct problem *problem, const struct recipe *recipe)
{
    char problem_text[CLGEMM_MAX_TEXT], kernel_text[CLGEMM_MAX_TEXT];
    clg_problem_print(problem, problem_text);
    clg_choice_print(choice, kernel_text);
    const size_t *offsets = recipe->offsets;
    *current = '\0';
    clg_append(current, sizeof current,
               "CLGEMM_TEST_SEED=%" PRId64 " CLGEMM_TEST_FIRST=%" PRId64 "\n  %s\n  %s\n"
               "  %s, alpha %g, beta %g, C %s, offsets a %zu b %zu c %zu bias %zu out %zu",
               survey->seed, number, problem_text, kernel_text,
               recipe->reals ? "reals" : "integers", recipe->alpha, recipe->beta,
               recipe->separate_c ? "separate" : "in place", offsets[0], offsets[1], offsets[2],
               offsets[3], offsets[4]);
}

static clgemm_status try_shape(const struct session *session, const struct choice *choice,
                               const struct problem *problem, struct recipe recipe)
{
    clgemm_plan *plan;
    struct exercise exercise;
    CLG_TRY(clg_plan_with(&plan, session->context, problem, choice));
    exercise_init(&exercise, session, problem, recipe);
    watch_for_signals(); /* each time, since a driver's compiler installs handlers of its own */
    clgemm_status status = exercise_run(&exercise, plan, session->queue);
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
    return status;
}

/* A case stops at its first failure. */
static void try_case(struct survey *survey, int64_t number)
{
    const char *name = survey->solver->name;
    const int64_t identity[] = {survey->seed, number};
    struct sampler sampler = {
        .random = hash_bytes(hash_bytes(HASH_START, name, strlen(name)), identity, sizeof identity),
        .draws_routines = survey->draws_routines};
    struct problem problem;
    if (!find_case(&problem, &sampler, survey, number))
        ck_abort_msg("%s serves nothing that case %" PRId64 " draws", name, number);
    bool ends_large = survey->large_every && number % survey->large_every == 0;
    clgemm_status status = CLGEMM_SUCCESS;
    for (int64_t shape = 0; shape < survey->shapes + ends_large && !status; shape++) {
        if (shape &&
            !find_problem(&problem, &sampler, survey, shape == survey->shapes, SHAPE_ATTEMPTS))
            continue;
        struct recipe recipe = sample_recipe(&sampler, shape % 3 == 2);
        describe(survey, number, &sampler.choice, &problem, &recipe);
        clg_log("%s", current);
        watch_for_signals();
        status = try_shape(&survey->session, &sampler.choice, &problem, recipe);
        survey->tried++;
    }
    if (status) {
        say("FAILED %s\n  %s", current, clgemm_error_message());
        survey->failed++;
    }
    if (status == CLGEMM_DRIVER_ERROR) { /* a kernel that traps ruins its context */
        session_close(&survey->session);
        survey->session = session_open();
    }
}

static void survey_solver(const struct solver *solver, const struct solver *promiser,
                          bool draws_routines)
{
    struct survey survey = {.session = session_open(),
                            .solver = solver,
                            .promiser = promiser,
                            .draws_routines = draws_routines};
    const struct device device = survey.session.context->device;
    if (!must_run_on(promiser, &device)) {
        skip_test("the %s family is not for this device.", solver->name);
        session_close(&survey.session);
        return;
    }
    survey.seed = setting("CLGEMM_TEST_SEED", 1);
    survey.shapes = setting("CLGEMM_TEST_SHAPES", device.is_gpu ? 12 : 8);
    survey.large_every = setting("CLGEMM_TEST_LARGE", device.is_gpu ? 4 : 0);
    int64_t first = setting("CLGEMM_TEST_FIRST", 0);
    int64_t cases = setting("CLGEMM_TEST_CASES", device.is_gpu ? 32 : draws_routines ? 2 : 3);
    for (int64_t i = first; i < first + cases; i++)
        try_case(&survey, i);
    alarm(0);
    say("%s on %s: %d problems, %d failed", solver->name, device.name, survey.tried, survey.failed);
    ck_assert_msg(survey.tried, "%s ran nothing", solver->name);
    ck_assert_int_eq(survey.failed, 0);
    session_close(&survey.session);
}

START_TEST(solver_matches_reference)
{
    survey_solver(clg_solvers[_i], clg_solvers[_i], has_only_routines(clg_solvers[_i]));
}
END_TEST

static const char *const families_with_triangles[] = {"direct", "cpu", "tiled", "mma"};

START_TEST(routines_match_reference)
{
    const struct solver *solver = solver_named(families_with_triangles[_i]);
    const struct device *device = &shared_session()->context->device;
    const struct matrix_unit *unit = clg_matrix_unit(device);
    if (solver == solver_named("mma") && unit && !unit_takes(unit, CLGEMM_F64))
        skip_test("this matrix unit has no type of BLAS.");
    else
        survey_solver(solver, solver, true);
}
END_TEST

/* `direct` knows nothing of split or widened inputs, and without packing it has been tested
 * already. */
static const char *configure_packed(struct kernel *kernel, const struct device *device,
                                    const struct contraction *contraction, const int *values)
{
    if (contraction->planes > 1 || contraction->whole_numbers ||
        !(values[PACK_A] || values[PACK_B]))
        return "not this test's subject";
    return solver_named("direct")->main_loop->configure(kernel, device, contraction, values);
}

START_TEST(packing_matches_reference)
{
    struct solver solver = packing_solver();
    solver.main_loop = &(const struct main_loop){.configure = configure_packed};
    survey_solver(&solver, solver_named("direct"), false);
}
END_TEST

void add_tests(TCase *tests)
{
    add_solver_test(tests, solver_matches_reference);
    for (int i = 0; i < (int)COUNT_OF(families_with_triangles); i++)
        if (is_under_test(solver_named(families_with_triangles[i])))
            tcase_add_loop_test(tests, routines_match_reference, i, i + 1);
    if (!clg_environment("CLGEMM_KERNEL"))
        tcase_add_test(tests, packing_matches_reference);
}
