/* Tensors of more than 2^31 elements, in every family that serves them. Running them needs a GPU
 * with buffers of 5 GB; a CPU would take too long. */
#include "support/poses.h"
#include "support/promises.h"
#include "support/suite.h"
#include "tooling.h"

static const char *const problems[] = {
    "matmul m=36000001 n=8 k=64 type=bf16",
    "matmul m=3 n=600001 k=3840 trans_b=1 type=bf16",
    "matmul m=72000 n=8 k=30001 trans_a=1 type=bf16 out_type=f32",
    "matmul m=47001 n=47008 k=16 trans_b=1 type=bf16",
    "conv batch=601 input=240x240 in_channels=64 out_channels=64 filter=3x1 groups=8 type=bf16",
    ("conv batch=601 input=240x240 in_channels=64 out_channels=8 filter=2x2 stride=2x2 "
     "pass=data_gradient type=bf16"),
};

START_TEST(no_family_declines_for_size_alone)
{
    const struct device devices[] = {posed_gpu(90), posed_gpu(86), posed_gpu(0), posed_cpu(32)};
    const struct problem problem = problem_of(problems[_i]);
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        for (const struct solver *const *solver = clg_solvers; *solver; solver++)
            assert_ok(check_promise(*solver, &devices[i], &problem));
}
END_TEST

START_TEST(every_family_is_right_past_two_billion_elements)
{
    const struct session *session = shared_session();
    const struct problem problem = problem_of(problems[_i]);
    struct trial trial;
    const struct device *device = &session->context->device;
    if (!device->is_gpu || device->max_buffer_bytes < INT64_C(5) << 30) {
        skip_test("running tensors of 2^31 elements needs a GPU with buffers of 5 GiB.");
        return;
    }
    assert_ok(trial_init(&trial, session->context, session->queue, &problem));
    int served = 0;
    for (const struct solver *const *solver = clg_solvers; *solver; solver++) {
        clgemm_plan *plan =
            is_under_test(*solver) ? session_plan(session, (*solver)->name, problems[_i]) : NULL;
        if (plan && trial_verify(&trial, plan))
            ck_abort_msg("%s: %s: %s", problems[_i], plan->kernel_text, clgemm_error_message());
        served += plan != NULL;
        clgemm_plan_destroy(plan);
    }
    say("%d families passed: %s", served, problems[_i]);
    trial_free(&trial);
}
END_TEST

void add_tests(TCase *tests)
{
    add_table_test(tests, no_family_declines_for_size_alone, problems);
    add_table_test(tests, every_family_is_right_past_two_billion_elements, problems);
}
