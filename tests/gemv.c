/* The two ways in which gemv reads quantised weights, with each way of decoding them. The survey
 * seldom draws those together.
 *
 *     CLGEMM_TEST_FULL   all formats, not only the first few */
#include "support/exercise.h"
#include "support/suite.h"

enum { QUICK_CASES = 3 };

/* The tile is cut at both edges, and the last step is short. */
#define RAGGED "matmul m=3 n=21 trans_b=1 out_type=f32 "

static const struct {
    const char *problem, *kernel;
} cases[] = {
    {RAGGED "k=1280 type=f16 b_type=q4_k", "staged=1 unroll=1 split_k=1"},
    {RAGGED "k=704 type=bf16 b_type=q8_0 batch=2", "staged=1 unroll=2 split_k=1"},
    {RAGGED "k=800 b_type=u4 scale_b=block zero_b=block block=32", "staged=1 unroll=1 split_k=2"},
    {RAGGED "k=1280 type=f16 b_type=q4_k", "staged=0 unroll=1 split_k=1"},
    {RAGGED "k=704 type=f16 b_type=q8_0", "staged=0 unroll=1 split_k=1"},
    {RAGGED "k=1280 type=bf16 b_type=q4_k groups=2", "staged=1 unroll=1 split_k=1"},
    {RAGGED "k=704 type=f16 b_type=q4_0", "staged=1 unroll=1 split_k=1"},
    {RAGGED "k=736 type=f16 b_type=q4_1", "staged=1 unroll=1 split_k=1"},
    {RAGGED "k=704 b_type=q5_0", "staged=1 unroll=1 split_k=1"},
    {RAGGED "k=736 type=f16 b_type=q5_1", "staged=1 unroll=1 split_k=1"},
    {RAGGED "k=1280 type=f16 b_type=q2_k", "staged=1 unroll=1 split_k=1"},
    {RAGGED "k=1536 type=f16 b_type=q3_k", "staged=1 unroll=2 split_k=1"},
    {RAGGED "k=1280 type=f16 b_type=q5_k", "staged=1 unroll=1 split_k=2"},
    {RAGGED "k=1536 type=bf16 b_type=q6_k", "staged=1 unroll=2 split_k=1"},
    {RAGGED "k=704 type=f16 b_type=iq4_nl", "staged=1 unroll=1 split_k=1"},
    {RAGGED "k=1280 type=f16 b_type=iq4_xs", "staged=1 unroll=1 split_k=1"},
    {RAGGED "k=640 type=f16 b_type=mxfp4", "staged=1 unroll=1 split_k=1"},
};

START_TEST(quantised_weights_match_the_reference)
{
    const struct session *session = shared_session();
    const struct problem problem = problem_of(cases[_i].problem);
    char kernel[CLGEMM_MAX_TEXT] = "";
    struct choice choice;
    clgemm_plan *plan;
    clg_append(kernel, sizeof kernel, "gemv rows=2 columns=2 lanes=8 group=32 fused=0 %s",
               cases[_i].kernel);
    assert_ok(clg_choice_parse(&choice, kernel));
    assert_ok(clg_plan_with(&plan, session->context, &problem, &choice));
    check_launch(plan, (struct recipe){.alpha = 1, .reals = true, .tail = 4096, .seed = 1});
    clgemm_plan_destroy(plan);
}
END_TEST

void add_tests(TCase *tests)
{
    run_in_one_process();
    tcase_add_loop_test(tests, quantised_weights_match_the_reference, 0,
                        clg_environment("CLGEMM_TEST_FULL") ? (int)COUNT_OF(cases) : QUICK_CASES);
}
