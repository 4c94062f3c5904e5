/* Every value of every family's parameters runs against the reference. For a family that this
 * device lacks, posed devices show that the list which would run there has them all.
 *
 *     CLGEMM_KERNEL   only this family */
#include "support/covering.h"
#include "support/exercise.h"
#include "support/poses.h"
#include "support/promises.h"

static struct covering covering;

/* On a smaller one, some values fit no problem. */
static bool has_room_for_every_value(const struct device *device)
{
    return device->max_group_size >= 1024 && device->local_bytes >= 48 << 10 &&
           (!device->compute_capability || device->compute_capability == 90);
}

START_TEST(every_value_is_in_a_case)
{
    const struct device devices[] = {posed_gpu(90), posed_cpu(64), posed_cpu(32), posed_amx_cpu()};
    int checked = 0;
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        if (!must_run_on(clg_solvers[_i], &devices[i]))
            continue;
        cover_parameters(&covering, clg_solvers[_i], &devices[i]);
        assert_ok(check_coverage(&covering));
        checked++;
    }
    ck_assert_msg(checked, "%s runs on no posed device", clg_solvers[_i]->name);
}
END_TEST

START_TEST(a_value_that_nothing_serves_is_reported)
{
    static const int too_many[] = {2, 3, 4, 5, 6, 8, 1000};
    const struct device device = posed_gpu(90);
    struct choice choice;
    assert_ok(clg_choice_start(&choice, "mma"));
    struct solver grown = *choice.solver;
    for (int i = 0; i < CLG_MAX_PARAMETERS; i++) {
        struct parameter *parameter = &grown.parameters[i];
        if (parameter->name && strcmp(parameter->name, "stages") == 0)
            parameter->values = too_many, parameter->count = COUNT_OF(too_many);
    }
    cover_parameters(&covering, &grown, &device);
    assert_fails(check_coverage(&covering), CLGEMM_UNSUPPORTED, "mma has stages=1000");
}
END_TEST

static clgemm_status run_case(const struct covering_case *job, uint64_t seed)
{
    const struct session *session = shared_session();
    clgemm_plan *plan;
    CLG_TRY(clg_plan_with(&plan, session->context, &job->problem, &job->choice));
    struct exercise exercise = exercise_for(
        plan, (struct recipe){.alpha = 1, .beta = (double)(seed % 2), .tail = 4096, .seed = seed});
    clgemm_status status = exercise_run(&exercise, plan, session->queue);
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
    return status;
}

START_TEST(every_case_matches_the_reference)
{
    const struct solver *solver = clg_solvers[_i];
    const struct device *device = &shared_session()->context->device;
    if (!must_run_on(solver, device)) {
        skip_test("the %s family is not for this device.", solver->name);
        return;
    }
    int failed = 0;
    cover_parameters(&covering, solver, device);
    for (int i = 0; i < covering.count; i++) {
        char problem[CLGEMM_MAX_TEXT], kernel[CLGEMM_MAX_TEXT];
        clg_problem_print(&covering.cases[i].problem, problem);
        clg_choice_print(&covering.cases[i].choice, kernel);
        say("%s: %s", problem, kernel); /* first, in case it crashes */
        if (run_case(&covering.cases[i], (uint64_t)i)) {
            say("FAILED: %s", clgemm_error_message());
            failed++;
        }
    }
    ck_assert_int_eq(failed, 0);
    if (has_room_for_every_value(device))
        assert_ok(check_coverage(&covering));
    else if (check_coverage(&covering))
        skip_part("this device is too small: %s.", clgemm_error_message());
}
END_TEST

void add_tests(TCase *tests)
{
    add_solver_test(tests, every_value_is_in_a_case);
    tcase_add_test(tests, a_value_that_nothing_serves_is_reported);
    add_solver_test(tests, every_case_matches_the_reference);
}
