/* Contexts and plans, and the numerical contract. */
#include "api.h"

#include "tooling.h"

#include <math.h>

/* One launch, or several with a workspace between them. */
static clgemm_plan *short_or_long_plan(int is_long)
{
    return plan_with_parameters(PRODUCT, is_long ? "split_k=2" : "split_k=1");
}

START_TEST(a_plan_says_what_it_is)
{
    clgemm_plan *plan = plan_of("MATMUL k=264 n=88 m=72 type=bf16 trans_b=true batch=1");
    struct choice choice;
    ck_assert_str_eq(clgemm_plan_problem(plan), PRODUCT);
    assert_ok(clg_choice_parse(&choice, clgemm_plan_kernel(plan)));
    ck_assert(clg_choice_equal(&choice, &plan->choice));
    assert_contains("forced shipped nearest architecture estimate", clgemm_plan_source(plan));
    const size_t elements[] = {19008, 23232, 6336, 0, 6336};
    for (clgemm_buffer role = CLGEMM_BUFFER_A; role <= CLGEMM_BUFFER_OUT; role++)
        ck_assert_uint_eq(clgemm_plan_bytes(plan, role), 2 * elements[role]);
    ck_assert_uint_eq(clgemm_plan_bytes(plan, CLGEMM_BUFFER_WORKSPACE + 1), 0);
    clgemm_plan_destroy(plan);
}
END_TEST

START_TEST(a_convolution_worked_by_hand)
{
    const struct session *session = shared_session();
    const float image[] = {1, 2, 3, 4, 5, 6}, filter[] = {1, 10, 100, 1000}, bias[] = {0.5F};
    const float expected[] = {1000.5F, 3200.5F, 4010.5F, 6532.5F};
    float out[COUNT_OF(expected)];
    clgemm_conv conv;
    clgemm_conv_init(&conv, sizeof conv);
    conv.in_channels = conv.out_channels = 1;
    conv.input[0] = 2, conv.input[1] = 3;
    conv.filter[0] = conv.filter[1] = conv.stride[1] = 2;
    conv.padding[0] = conv.padding[1] = 1;
    conv.padding_after[0] = conv.padding_after[1] = 0;
    conv.bias = CLGEMM_PER_COLUMN;
    clgemm_plan *plan;
    assert_ok(clgemm_plan_conv(&plan, session->context, &conv));
    clgemm_operands operands;
    clgemm_operands_init(&operands, sizeof operands);
    cl_mem buffers[] = {
        operands.a = buffer_of(sizeof image, image), operands.b = buffer_of(sizeof filter, filter),
        operands.bias = buffer_of(sizeof bias, bias), operands.out = buffer_of(sizeof out, NULL)};
    assert_ok(clgemm_plan_enqueue(plan, session->queue, &operands, 0, NULL, NULL));
    assert_cl(clEnqueueReadBuffer(session->queue, operands.out, CL_TRUE, 0, sizeof out, out, 0,
                                  NULL, NULL));
    ck_assert_mem_eq(out, expected, sizeof out);
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        clReleaseMemObject(buffers[i]);
    clgemm_plan_destroy(plan);
}
END_TEST

static const char *const problems[] = {
    PRODUCT,
    PRODUCT " batch=3 stride_b=0 ldc=96 bias=column",
    "conv batch=2 input=9x8 in_channels=16 out_channels=24 filter=3x3 padding=1 type=bf16 bias=1",
};

/* The exercises' buffers end with their last element, so these are also of the exact size. */
START_TEST(a_plan_takes_a_separate_c_and_offsets)
{
    clgemm_plan *plan = plan_of(problems[_i]);
    check_launch(plan, (struct recipe){.alpha = 1, .reals = true});
    check_launch(plan,
                 (struct recipe){
                     .alpha = -1, .beta = 2, .separate_c = true, .offsets = {8, 16, 24, 32, 40}});
    clgemm_plan_destroy(plan);
}
END_TEST

START_TEST(any_offset_works_with_any_plan)
{
    clgemm_plan *plan = plan_of(PRODUCT " bias=column");
    for (int role = 0; role <= CLGEMM_BUFFER_OUT; role++) {
        struct recipe recipe = {.alpha = 1, .beta = 1, .separate_c = true, .tail = 16};
        recipe.offsets[role] = 1;
        check_launch(plan, recipe);
    }
    check_launch(plan, (struct recipe){.alpha = 1});
    clgemm_plan_destroy(plan);
}
END_TEST

/* What must not be read is NaN in an exercise. */
START_TEST(zero_beta_never_reads_c)
{
    clgemm_plan *plan = short_or_long_plan(_i);
    check_launch(plan, (struct recipe){.alpha = 1, .beta = 0});
    check_launch(plan, (struct recipe){.alpha = 1, .beta = -0.0, .separate_c = true});
    clgemm_plan_destroy(plan);
}
END_TEST

START_TEST(zero_alpha_never_reads_a_or_b)
{
    clgemm_plan *plan = short_or_long_plan(_i);
    check_launch(plan, (struct recipe){.alpha = 0, .beta = 0});
    struct exercise exercise = exercise_for(plan, (struct recipe){.alpha = 0, .beta = -2});
    exercise.operands.a = exercise.operands.b = NULL;
    assert_ok(exercise_run(&exercise, plan, shared_session()->queue));
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
}
END_TEST

START_TEST(zero_k_gives_the_epilogue_of_zero)
{
    clgemm_plan *plan = plan_of("matmul m=72 n=88 k=0 bias=row");
    struct exercise exercise = exercise_for(plan, (struct recipe){.alpha = 1, .beta = 3});
    exercise.operands.alpha = INFINITY;
    assert_ok(exercise_run(&exercise, plan, shared_session()->queue));
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
}
END_TEST

static const char *const empty_problems[] = {
    "matmul m=0 n=8 k=8 bias=column",
    "matmul m=8 n=0 k=0",
    "matmul m=8 n=8 k=8 batch=0",
    "conv batch=0 input=8x8 in_channels=8 out_channels=8 filter=3x3",
    "conv input=8x8 in_channels=8 out_channels=0 filter=3x3",
};

START_TEST(an_empty_output_still_yields_an_event)
{
    clgemm_plan *plan = plan_of(empty_problems[_i]);
    clgemm_operands operands;
    cl_event event = NULL;
    clgemm_operands_init(&operands, sizeof operands);
    assert_ok(clgemm_plan_enqueue(plan, shared_session()->queue, &operands, 0, NULL, &event));
    assert_cl(clWaitForEvents(1, &event));
    clReleaseEvent(event);
    clgemm_plan_destroy(plan);
}
END_TEST

/* In bf16, 257 and 259 are ties, and a sum that were rounded before C is added would stay 256. */
START_TEST(the_output_is_rounded_once_to_nearest_even)
{
    static const double extra[] = {1, 3, 1}, c[] = {0, 0, 0.5}, expected[] = {256, 260, 258};
    cl_command_queue queue = shared_session()->queue;
    clgemm_plan *plan = short_or_long_plan(_i);
    struct exercise exercise = exercise_for(plan, (struct recipe){.alpha = 1, .beta = 1});
    struct array *arrays = exercise.arrays;
    int64_t k = plan->problem.matmul.k;
    for (int64_t i = 0; i < k; i++) {
        arrays[CLGEMM_BUFFER_A].values[i] = 1;
        for (int64_t column = 0; column < 3; column++)
            arrays[CLGEMM_BUFFER_B].values[column * k + i] = i == k - 1 ? extra[column] : i < 256;
    }
    memcpy(arrays[CLGEMM_BUFFER_OUT].values, c, sizeof c);
    exercise_upload(&exercise, queue, CLGEMM_BUFFER_A);
    exercise_upload(&exercise, queue, CLGEMM_BUFFER_B);
    exercise_upload(&exercise, queue, CLGEMM_BUFFER_OUT);
    assert_ok(exercise_run(&exercise, plan, queue));
    for (int i = 0; i < 3; i++)
        ck_assert_double_eq(element_get(exercise.result, CLGEMM_BF16, i), expected[i]);
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
}
END_TEST

START_TEST(the_callers_workspace_is_used_and_not_exceeded)
{
    enum { CANARIES = 4096, FILL = 0xFF };
    cl_command_queue queue = shared_session()->queue;
    clgemm_plan *plan = short_or_long_plan(true);
    size_t needed = clgemm_plan_bytes(plan, CLGEMM_BUFFER_WORKSPACE), written = 0;
    unsigned char *host = malloc(needed + CANARIES);
    ck_assert_ptr_nonnull(host);
    memset(host, FILL, needed + CANARIES);
    struct exercise exercise = exercise_for(plan, (struct recipe){.alpha = 1, .beta = 1});
    exercise.operands.workspace = buffer_of(needed + CANARIES, host);
    assert_ok(exercise_run(&exercise, plan, queue));
    assert_cl(clEnqueueReadBuffer(queue, exercise.operands.workspace, CL_TRUE, 0, needed + CANARIES,
                                  host, 0, NULL, NULL));
    for (size_t i = 0; i < needed + CANARIES; i++)
        written = host[i] != FILL ? i + 1 : written;
    ck_assert_uint_gt(written, 0);
    ck_assert_uint_le(written, needed);
    free(host);
    clReleaseMemObject(exercise.operands.workspace);
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
}
END_TEST

static cl_uint references_to(cl_context context)
{
    cl_uint count;
    assert_cl(clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count, NULL));
    return count;
}

START_TEST(a_context_retains_the_callers_and_gives_it_back)
{
    cl_context cl = clgemm_context_cl_context(shared_session()->context);
    cl_uint before = references_to(cl);
    clgemm_context *context;
    assert_ok(clgemm_context_create(&context, cl, NULL));
    ck_assert_ptr_eq(clgemm_context_cl_context(context), cl);
    ck_assert_ptr_eq(clgemm_context_cl_device(context),
                     clgemm_context_cl_device(shared_session()->context));
    assert_ok(clgemm_context_database_status(context));
    cl_uint during = references_to(cl);
    clgemm_context_destroy(context);
    ck_assert_uint_lt(references_to(cl), during);
    ck_assert_uint_le(references_to(cl), before);
}
END_TEST

START_TEST(work_outlives_its_plan_and_a_plan_its_context)
{
    const struct session *session = shared_session();
    clgemm_context *context;
    clgemm_plan *plan;
    assert_ok(clgemm_context_create(&context, session->context->cl, session->context->device.id));
    assert_ok(clgemm_plan_text(&plan, context, PRODUCT));
    clgemm_context_destroy(context);
    struct exercise exercise = exercise_for(plan, (struct recipe){.alpha = 1});
    assert_ok(clgemm_plan_enqueue(plan, session->queue, &exercise.operands, 0, NULL, NULL));
    clgemm_plan_destroy(plan);
    assert_ok(exercise_check(&exercise, session->queue));
    exercise_free(&exercise);
}
END_TEST

START_TEST(a_kernel_of_the_callers_is_built_with_its_options)
{
    static const char source[] = "kernel void answer(global int *out) { *out = ANSWER; }";
    const struct session *session = shared_session();
    cl_kernel kernel;
    cl_int result = 0;
    assert_ok(clgemm_build_kernel(&kernel, session->context, source, "-DANSWER=42", "answer"));
    cl_mem out = clCreateBuffer(clgemm_context_cl_context(session->context), CL_MEM_READ_WRITE,
                                sizeof result, NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &out);
    clEnqueueNDRangeKernel(session->queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL);
    clEnqueueReadBuffer(session->queue, out, CL_TRUE, 0, sizeof result, &result, 0, NULL, NULL);
    ck_assert_int_eq(result, 42);
    clReleaseMemObject(out);
    clReleaseKernel(kernel);
    ck_assert_int_eq(clgemm_build_kernel(&kernel, session->context, source, NULL, "answer"),
                     CLGEMM_BUILD_FAILED);
    assert_contains(clgemm_error_message(), "ANSWER");
    ck_assert_ptr_null(kernel);
}
END_TEST

void add_plan_tests(TCase *tests)
{
    tcase_add_test(tests, a_plan_says_what_it_is);
    tcase_add_test(tests, a_convolution_worked_by_hand);
    tcase_add_test(tests, a_kernel_of_the_callers_is_built_with_its_options);
    add_table_test(tests, a_plan_takes_a_separate_c_and_offsets, problems);
    tcase_add_test(tests, any_offset_works_with_any_plan);
    tcase_add_loop_test(tests, zero_beta_never_reads_c, 0, 2);
    tcase_add_loop_test(tests, zero_alpha_never_reads_a_or_b, 0, 2);
    tcase_add_test(tests, zero_k_gives_the_epilogue_of_zero);
    add_table_test(tests, an_empty_output_still_yields_an_event, empty_problems);
    tcase_add_loop_test(tests, the_output_is_rounded_once_to_nearest_even, 0, 2);
    tcase_add_test(tests, the_callers_workspace_is_used_and_not_exceeded);
    tcase_add_test(tests, a_context_retains_the_callers_and_gives_it_back);
    tcase_add_test(tests, work_outlives_its_plan_and_a_plan_its_context);
}
