/* The check that a candidate must pass before the tuner lets it win. A wrong kernel is played by
 * the plan of a slightly different problem. */
#include "support/suite.h"
#include "tooling.h"

#define PROBLEM "matmul m=30 n=20 k=40 ldc=24"

static const struct {
    const char *played_by, *cause;
} wrong_kernels[] = {
    {"matmul m=0 n=20 k=40 ldc=24", "600 of 600 outputs were not written"},
    {"matmul m=29 n=20 k=40 ldc=24", "20 of 600 outputs were not written"},
    {"matmul m=30 n=19 k=40 ldb=20 ldc=24", "30 of 600 outputs were not written"},
    {"matmul m=31 n=20 k=40 ldc=24", "20 elements outside the output"},
    {"matmul m=30 n=21 k=40 ldc=24", "30 elements outside the output"},
    {"matmul m=30 n=20 k=39 lda=40 ldc=24", "and should be"},
};

START_TEST(a_wrong_kernel_is_rejected_even_after_a_right_one)
{
    const struct session *session = shared_session();
    clgemm_plan *right = session_plan(session, PLAIN_KERNEL, PROBLEM);
    clgemm_plan *wrong = session_plan(session, PLAIN_KERNEL, wrong_kernels[_i].played_by);
    struct trial trial;
    assert_ok(trial_init(&trial, session->context, session->queue, &right->problem));
    assert_ok(trial_verify(&trial, right));
    assert_fails(trial_verify(&trial, wrong), CLGEMM_INVALID, wrong_kernels[_i].cause);
    trial_free(&trial);
    clgemm_plan_destroy(right);
    clgemm_plan_destroy(wrong);
}
END_TEST

void add_tests(TCase *tests)
{
    run_in_one_process();
    add_table_test(tests, a_wrong_kernel_is_rejected_even_after_a_right_one, wrong_kernels);
}
