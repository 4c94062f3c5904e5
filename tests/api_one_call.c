/* clgemm_sgemm() and its like. */
#include "api.h"

clgemm_status call_blas(const struct exercise *exercise, cl_command_queue queue, cl_event *event)
{
    clgemm_context *context = shared_session()->context;
    const clgemm_matmul *shape = &exercise->problem.matmul;
    const clgemm_operands *data = &exercise->operands;
#define CALL(function, scalar)                                                                     \
    function(context, queue, shape->layout, shape->trans_a, shape->trans_b, (size_t)shape->m,      \
             (size_t)shape->n, (size_t)shape->k, (scalar)data->alpha, data->a, data->a_offset,     \
             (size_t)shape->lda, data->b, data->b_offset, (size_t)shape->ldb, (scalar)data->beta,  \
             data->out, data->out_offset, (size_t)shape->ldc, 0, NULL, event)
    switch (shape->type) {
    case CLGEMM_F64:
        return CALL(clgemm_dgemm, double);
    case CLGEMM_F16:
        return CALL(clgemm_hgemm, float);
    case CLGEMM_BF16:
        return CALL(clgemm_bgemm, float);
    default:
        return CALL(clgemm_sgemm, float);
    }
#undef CALL
}

static void check_call(const struct problem *problem, struct recipe recipe)
{
    const struct session *session = shared_session();
    struct exercise exercise;
    exercise_init(&exercise, session, problem, recipe);
    assert_ok(call_blas(&exercise, session->queue, NULL));
    assert_ok(exercise_check(&exercise, session->queue));
    exercise_free(&exercise);
}

START_TEST(sgemm_gives_a_product_worked_by_hand)
{
    const struct session *session = shared_session();
    const float a[] = {1, 2, 3, 4, 5, 6}, b[] = {7, 8, 9, 10, 11, 12};
    const float expected[] = {2 * 58 + 1, 2 * 64 + 1, 2 * 139 + 1, 2 * 154 + 1};
    float c[] = {-1, -1, -1, -1};
    cl_mem buffers[] = {buffer_of(sizeof a, a), buffer_of(sizeof b, b), buffer_of(sizeof c, c)};
    assert_ok(clgemm_sgemm(session->context, session->queue, CLGEMM_ROW_MAJOR, CLGEMM_NO_TRANS,
                           CLGEMM_NO_TRANS, 2, 2, 3, 2, buffers[0], 0, 3, buffers[1], 0, 2, -1,
                           buffers[2], 0, 2, 0, NULL, NULL));
    assert_cl(
        clEnqueueReadBuffer(session->queue, buffers[2], CL_TRUE, 0, sizeof c, c, 0, NULL, NULL));
    ck_assert_mem_eq(c, expected, sizeof c);
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        clReleaseMemObject(buffers[i]);
}
END_TEST

/* The problems differ in nothing else, so this also catches a recent plan that is wrongly reused.
 */
START_TEST(sgemm_takes_every_layout_and_transpose)
{
    struct problem problem = problem_of("matmul m=37 n=37 k=37 lda=41 ldb=43 ldc=39");
    problem.matmul.layout = CLGEMM_ROW_MAJOR + _i / 9;
    problem.matmul.trans_a = CLGEMM_NO_TRANS + _i / 3 % 3;
    problem.matmul.trans_b = CLGEMM_NO_TRANS + _i % 3;
    check_call(&problem,
               (struct recipe){.alpha = -2, .beta = 0.5, .offsets = {1, 2, 0, 0, 3}, .tail = 64});
}
END_TEST

static const char *const shapes[] = {
    "matmul m=37 n=35 k=33 lda=41 ldb=43 ldc=39",
    "matmul m=37 n=35 k=33 lda=45 ldb=43 ldc=39",
    "matmul m=37 n=35 k=33 lda=45 ldb=47 ldc=39",
    "matmul m=37 n=35 k=33 lda=45 ldb=47 ldc=49",
    "matmul m=37 n=35 k=33 layout=col trans_a=1",
    "matmul m=1 n=1 k=1",
    "matmul m=37 n=35 k=0",
    "matmul m=72 n=88 k=264 trans_b=1 type=bf16",
    "matmul m=72 n=88 k=264 trans_b=1 type=f16",
    "matmul m=72 n=88 k=264 trans_b=1 type=f64",
};

START_TEST(each_function_matches_the_reference)
{
    struct problem problem = problem_of(shapes[_i]);
    bool wide = problem.matmul.type == CLGEMM_F64;
    if (wide && !shared_session()->context->device.has_f64) {
        clgemm_plan *plan;
        assert_fails(clgemm_plan_text(&plan, shared_session()->context, shapes[_i]),
                     CLGEMM_UNSUPPORTED, "no f64");
        return;
    }
    /* dgemm's scalars must not pass through a float. */
    double alpha = wide ? 1 + 0x1p-30 : 0.75;
    check_call(&problem, (struct recipe){.alpha = alpha, .beta = -alpha, .reals = true});
}
END_TEST

START_TEST(empty_call_needs_no_buffers_and_yields_an_event)
{
    const struct session *session = shared_session();
    cl_event event = NULL;
    assert_ok(clgemm_sgemm(session->context, session->queue, CLGEMM_COL_MAJOR, CLGEMM_NO_TRANS,
                           CLGEMM_NO_TRANS, _i ? 5 : 0, _i ? 0 : 5, 5, 1, NULL, 0, 5, NULL, 0, 5, 1,
                           NULL, 0, 5, 0, NULL, &event));
    assert_cl(clWaitForEvents(1, &event));
    clReleaseEvent(event);
}
END_TEST

START_TEST(more_shapes_than_the_context_keeps)
{
    struct problem problem = problem_of(shapes[0]);
    for (int64_t i = 0; i < CLG_RECENT_PLANS + 40; i++) {
        problem.matmul.ldc = 39 + 2 * (i % (CLG_RECENT_PLANS + 20));
        check_call(&problem, (struct recipe){.alpha = 1, .seed = (uint64_t)i});
    }
}
END_TEST

void add_one_call_tests(TCase *tests)
{
    tcase_add_test(tests, sgemm_gives_a_product_worked_by_hand);
    tcase_add_loop_test(tests, sgemm_takes_every_layout_and_transpose, 0, 2 * 3 * 3);
    add_table_test(tests, each_function_matches_the_reference, shapes);
    tcase_add_loop_test(tests, empty_call_needs_no_buffers_and_yields_an_event, 0, 2);
    tcase_add_test(tests, more_shapes_than_the_context_keeps);
}
