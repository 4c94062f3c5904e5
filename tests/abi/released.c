/* A program of the first release: it has that header, and runs with today's library. Each struct
 * ends where an inaccessible page starts, so touching a later field is a crash. */
#include "0.1.0/clgemm.h"

#include <check.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MATMUL "matmul m=1 n=2 k=2"
#define CONV "conv batch=1 input=1x1 in_channels=2 out_channels=2 filter=1x1"

#define assert_ok(call) ck_assert_msg((call) == CLGEMM_SUCCESS, "%s", clgemm_error_message())

static void *before_guard_page(size_t bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(pages != MAP_FAILED);
    ck_assert_int_eq(mprotect(pages + page, page, PROT_NONE), 0);
    return memset(pages + page - bytes, 0xFF, bytes);
}

static clgemm_matmul *new_matmul(void)
{
    clgemm_matmul *matmul = before_guard_page(sizeof *matmul);
    clgemm_matmul_init(matmul, sizeof *matmul);
    return matmul;
}

static clgemm_conv *new_conv(void)
{
    clgemm_conv *conv = before_guard_page(sizeof *conv);
    clgemm_conv_init(conv, sizeof *conv);
    return conv;
}

START_TEST(a_matmul_parses_and_prints)
{
    char text[CLGEMM_MAX_TEXT];
    clgemm_matmul *matmul = new_matmul();
    assert_ok(clgemm_matmul_parse(matmul, MATMUL " groups=3 constant_b=0"));
    ck_assert_uint_eq(matmul->struct_size, sizeof *matmul);
    assert_ok(clgemm_matmul_print(matmul, text, sizeof text));
    ck_assert_str_eq(text, MATMUL " groups=3");
}
END_TEST

START_TEST(a_conv_parses_prints_and_has_a_shape)
{
    char text[CLGEMM_MAX_TEXT];
    int64_t output[CLGEMM_MAX_RANK];
    clgemm_conv *conv = new_conv();
    assert_ok(clgemm_conv_parse(conv, CONV " padding=1x2 c_pitch=5"));
    ck_assert_uint_eq(conv->struct_size, sizeof *conv);
    assert_ok(clgemm_conv_print(conv, text, sizeof text));
    ck_assert_str_eq(text, CONV " padding=1x2 c_pitch=5");
    assert_ok(clgemm_conv_output(conv, output));
    ck_assert(output[0] == 3 && output[1] == 5);
}
END_TEST

START_TEST(text_that_sets_a_later_field_is_refused)
{
    clgemm_matmul *matmul = new_matmul();
    clgemm_conv *conv = new_conv();
    ck_assert_int_eq(_i ? clgemm_conv_parse(conv, CONV " constant_b=1")
                        : clgemm_matmul_parse(matmul, MATMUL " constant_b=1"),
                     CLGEMM_UNSUPPORTED);
    ck_assert_ptr_nonnull(strstr(clgemm_error_message(), "sets constant_b, which this program's"));
    ck_assert(matmul->m == 0 && conv->in_channels == 0);
}
END_TEST

START_TEST(a_size_that_no_release_had_is_refused)
{
    char text[CLGEMM_MAX_TEXT];
    clgemm_matmul *matmul = new_matmul();
    matmul->struct_size = _i ? sizeof *matmul + 1 : sizeof *matmul - sizeof matmul->groups;
    ck_assert_int_eq(clgemm_matmul_print(matmul, text, sizeof text), CLGEMM_INVALID);
    ck_assert_ptr_nonnull(strstr(clgemm_error_message(), "struct_size"));
}
END_TEST

static cl_mem upload(cl_context context, float *values, size_t bytes)
{
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, values, NULL);
}

START_TEST(plans_are_made_and_run)
{
    clgemm_context *context;
    clgemm_plan *plan;
    clgemm_matmul *matmul = new_matmul();
    clgemm_conv *conv = new_conv();
    matmul->m = 1, matmul->n = matmul->k = 2;
    conv->in_channels = conv->out_channels = 2;
    conv->input[0] = conv->input[1] = conv->filter[0] = conv->filter[1] = 1;
    assert_ok(clgemm_context_create(&context, NULL, NULL));
    assert_ok(_i ? clgemm_plan_conv(&plan, context, conv)
                 : clgemm_plan_matmul(&plan, context, matmul));
    ck_assert_str_eq(clgemm_plan_problem(plan), _i ? CONV : MATMUL);

    float a[] = {1, 2}, symmetric[] = {3, 4, 4, 5}, out[] = {0, 0};
    cl_context cl = clgemm_context_cl_context(context);
    cl_command_queue queue = clCreateCommandQueue(cl, clgemm_context_cl_device(context), 0, NULL);
    clgemm_operands *operands = before_guard_page(sizeof *operands);
    clgemm_operands_init(operands, sizeof *operands);
    operands->a = upload(cl, a, sizeof a);
    operands->b = upload(cl, symmetric, sizeof symmetric);
    operands->out = upload(cl, out, sizeof out);
    assert_ok(clgemm_plan_enqueue(plan, queue, operands, 0, NULL, NULL));
    clEnqueueReadBuffer(queue, operands->out, CL_TRUE, 0, sizeof out, out, 0, NULL, NULL);
    ck_assert(out[0] == 11 && out[1] == 14);

    clReleaseMemObject(operands->a);
    clReleaseMemObject(operands->b);
    clReleaseMemObject(operands->out);
    clReleaseCommandQueue(queue);
    clgemm_plan_destroy(plan);
    clgemm_context_destroy(context);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("released");
    TCase *tests = tcase_create("released");
    tcase_set_timeout(tests, 0);
    tcase_add_test(tests, a_matmul_parses_and_prints);
    tcase_add_test(tests, a_conv_parses_prints_and_has_a_shape);
    tcase_add_loop_test(tests, text_that_sets_a_later_field_is_refused, 0, 2);
    tcase_add_loop_test(tests, a_size_that_no_release_had_is_refused, 0, 2);
    tcase_add_loop_test(tests, plans_are_made_and_run, 0, 2);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
