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
    check_launch(plan, (struct recipe){.alpha = 1});
    clgemm_plan_destroy(plan);
}
END_TEST

#define GRADIENT "conv pass=filter_gradient type=bf16 "

static const struct {
    const char *problem;
    double beta;
} awkward_shapes[] = {
    /* Sides that are no powers of two, or channels that are no multiples of 64, fill part of a box.
     */
    {GRADIENT "batch=5 input=13x13 in_channels=128 out_channels=200 filter=3x3 padding=1", 0},
    {GRADIENT "batch=11 input=14x14 in_channels=64 out_channels=72 filter=3x3 padding=1 stride=2",
     1},
    {GRADIENT "batch=1 input=3x5 in_channels=64 out_channels=8 filter=3x3 padding=2 dilation=2", 0},
    {GRADIENT "batch=3 input=16x16 in_channels=48 out_channels=192 filter=3x3 padding=1", 1},
    {GRADIENT
     "batch=7 input=17x19 in_channels=160 out_channels=96 filter=1x7 padding=0x3 out_type=f32",
     0},
    {GRADIENT "batch=2 input=9x10 in_channels=192 out_channels=80 filter=3x3 groups=2", 1},
    {GRADIENT "batch=4 input=19x19 in_channels=104 out_channels=136 filter=1x1 stride=2", 0},
    {GRADIENT "batch=9 input=71 in_channels=24 out_channels=40 filter=5", 1},
    {GRADIENT "batch=2 input=3x7x7 in_channels=80 out_channels=64 filter=3x3x3 padding=1", 0},
    /* Each compute unit has several tiles that share a small B, with a k of one step or a few. */
    {"matmul m=70001 n=24 k=24 trans_b=1 type=f16", 0},
    {"matmul m=36000 n=136 k=168 type=f16", 0},
    {"matmul m=3001 n=520 k=72 trans_b=1 batch=5 stride_b=0 type=f16", 0},
    {"conv batch=3 input=150x151 in_channels=16 out_channels=40 filter=1x3 type=f16", 0},
};

START_TEST(awkward_shapes_match_the_reference)
{
    clgemm_plan *plan = tensor_core_plan(awkward_shapes[_i].problem);
    check_launch(plan, (struct recipe){.alpha = 1, .beta = awkward_shapes[_i].beta});
    clgemm_plan_destroy(plan);
}
END_TEST

void add_tests(TCase *tests)
{
    run_in_one_process();
    tcase_add_test(tests, the_intended_family_runs);
    add_table_test(tests, awkward_shapes_match_the_reference, awkward_shapes);
    add_map_tests(tests);
    add_accuracy_tests(tests);
}
