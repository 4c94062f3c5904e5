/* What tensor cores put at risk. Every test holds on any device, but only one that has them puts up
 * a fight. */
#include "tensor_cores.h"

#include "tooling.h"

clgemm_plan *tensor_core_plan(const char *problem)
{
    clgemm_context *context = shared_session()->context;
    int capability = context->device.compute_capability;
    if (!context->forced.solver && capability >= 80)
        assert_ok(clg_choice_start(&context->forced, capability == 90 ? "hopper" : "mma"));
    return plan_without_fallback(problem);
}

START_TEST(the_intended_family_runs)
{
    clgemm_plan *plan = tensor_core_plan("matmul m=256 n=256 k=256 trans_b=1 type=bf16");
    say("%s: %s", plan->context->device.name, clgemm_plan_kernel(plan));
    if (plan->context->device.compute_capability < 80)
        skip_part("this device has no tensor cores, so their tests ran on other kernels.");
    struct exercise exercise = exercise_for(plan, (struct recipe){.alpha = 1});
    assert_ok(exercise_run(&exercise, plan, shared_session()->queue));
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
}
END_TEST

void add_tests(TCase *tests)
{
    run_in_one_process();
    tcase_add_test(tests, the_intended_family_runs);
    add_map_tests(tests);
    add_accuracy_tests(tests);
}
