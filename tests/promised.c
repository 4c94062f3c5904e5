/* Each family serves what tests/support/promises.c says that it must, on devices that CI lacks. */
#include "support/poses.h"
#include "support/promises.h"
#include "support/sampler.h"

enum { DRAWS_FOR_A_CASE = 200000 };

static struct problem draw_promised(struct sampler *sampler, const struct solver *solver,
                                    const struct device *device)
{
    for (int i = 0; i < DRAWS_FOR_A_CASE; i++) {
        sample_kind(sampler);
        if (one_in(sampler, 4)) /* some promises hold only for round sizes */
            sampler->kind.granule = 128;
        sample_choice(sampler, solver, (int)between(sampler, 0, solver->preset_count - 1));
        struct problem problem = sample_problem(sampler, one_in(sampler, 8));
        if (must_serve(solver, device, &problem))
            return problem;
    }
    ck_abort_msg("%s promises no problem that the sampler draws", solver->name);
    abort();
}

static clgemm_status check_promises(const struct solver *solver, const struct device *device,
                                    int cases)
{
    struct sampler sampler = {.random = (uint64_t)setting("CLGEMM_TEST_SEED", 1)};
    const struct problem routine = problem_of("syrk n=8 k=8 type=f64");
    for (int64_t i = setting("CLGEMM_TEST_CASES", cases); i > 0; i--) {
        sampler.draws_routines =
            has_only_routines(solver) || (i <= 100 && must_serve(solver, device, &routine));
        const struct problem problem = draw_promised(&sampler, solver, device);
        CLG_TRY(check_promise(solver, device, &problem));
    }
    return CLGEMM_SUCCESS;
}

START_TEST(a_family_serves_what_it_promises)
{
    const struct device devices[] = {posed_gpu(90), posed_gpu(80), posed_gpu(86),  posed_gpu(0),
                                     posed_cpu(64), posed_cpu(16), posed_amx_cpu()};
    int checked = 0;
    for (const struct device *device = devices; device < devices + COUNT_OF(devices); device++) {
        if (!must_run_on(clg_solvers[_i], device))
            continue;
        if (check_promises(clg_solvers[_i], device, 400))
            ck_abort_msg("%s, capability %d: %s", device->architecture, device->compute_capability,
                         clgemm_error_message());
        checked++;
    }
    ck_assert_msg(checked, "%s runs on no posed device", clg_solvers[_i]->name);
}
END_TEST

static const char *const other_units[] = {"sm_75", "sm_89", "gfx90a", "gfx1100", "dg2", "pvc"};

START_TEST(mma_serves_what_it_promises_on_other_matrix_units)
{
    struct device device;
    assert_ok(pose_target(&device, other_units[_i]));
    assert_ok(check_promises(solver_named("mma"), &device, 200));
}
END_TEST

/* With only the first value of this parameter, the family still serves much, but not all. */
static const struct {
    const char *solver, *parameter;
} planted[] = {{"mma", "pack_a"}, {"hopper", "pack_b"}};

START_TEST(a_planted_refusal_is_caught)
{
    const struct device device = posed_gpu(90);
    struct choice choice;
    assert_ok(clg_choice_start(&choice, planted[_i].solver));
    struct solver crippled = *choice.solver;
    for (int i = 0; i < CLG_MAX_PARAMETERS; i++) {
        struct parameter *parameter = &crippled.parameters[i];
        if (parameter->name && strcmp(parameter->name, planted[_i].parameter) == 0)
            parameter->count = 1;
    }
    assert_fails(check_promises(&crippled, &device, 1000), CLGEMM_UNSUPPORTED, "must serve");
}
END_TEST

void add_tests(TCase *tests)
{
    add_solver_test(tests, a_family_serves_what_it_promises);
    add_table_test(tests, mma_serves_what_it_promises_on_other_matrix_units, other_units);
    add_table_test(tests, a_planted_refusal_is_caught, planted);
}
