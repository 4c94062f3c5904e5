/* What tensor cores put at risk. Every test holds on any device, but only one that has them puts up
 * a fight. */
#include "tensor_cores.h"

#include "tooling.h"

clgemm_plan *tensor_core_plan(const char *problem)
{
    clgemm_context *context = shared_session()->context;
    int capability = context->device.compute_capability;
    if (!context->forced.family && capability >= 80)
        assert_ok(clg_choice_start(&context->forced, capability == 90 ? "hopper" : "mma"));
    return plan_of(problem);
}

/* A silent fall-back would let all the other tests pass. Only a family that the user has forced may
 * decline the problem. */
START_TEST(the_intended_family_runs)
{
    clgemm_plan *plan = tensor_core_plan("matmul m=256 n=256 k=256 trans_b=1 type=bf16");
    const clgemm_context *context = plan->context;
    say("%s: %s", context->device.name, clgemm_plan_kernel(plan));
    const char *forced = clg_environment("CLGEMM_KERNEL");
    clgemm_plan *served =
        forced ? session_plan(shared_session(), forced, plan->problem_text) : NULL;
    if (forced ? served != NULL : context->forced.family != NULL)
        ck_assert_str_eq(plan->choice.family->name, context->forced.family->name);
    clgemm_plan_destroy(served);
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
