/* libclgemm_clblast, linked in front of CLBlast and called through CLBlast's own header. CLBlast's
 * testers, which call its C++ functions, are in clblast_testers.sh. */
#include "support/suite.h"

#include <clblast_c.h>

#define ROWS CLBlastLayoutRowMajor
#define PLAIN CLBlastTransposeNo

struct program {
    cl_context context;
    cl_command_queue queue;
    cl_mem in, out;
};

enum { ELEMENTS = 64 };

/* `in` counts from 0, and `out` has ones. */
static struct program start_program(void)
{
    cl_device_id device;
    float values[2][ELEMENTS];
    for (int i = 0; i < ELEMENTS; i++)
        values[0][i] = (float)i, values[1][i] = 1;
    setenv("CLGEMM_KERNEL", QUICK_KERNEL, 0);
    assert_ok(clgemm_device_find(&device, NULL));
    struct program program = {.context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL)};
    program.queue = clCreateCommandQueue(program.context, device, 0, NULL);
    program.in =
        clCreateBuffer(program.context, CL_MEM_COPY_HOST_PTR, sizeof *values, values[0], NULL);
    program.out =
        clCreateBuffer(program.context, CL_MEM_COPY_HOST_PTR, sizeof *values, values[1], NULL);
    return program;
}

static void end_program(const struct program *program)
{
    clReleaseMemObject(program->in);
    clReleaseMemObject(program->out);
    clReleaseCommandQueue(program->queue);
    clReleaseContext(program->context);
}

#define assert_output(program, ...)                                                                \
    do {                                                                                           \
        const float expected[] = {__VA_ARGS__};                                                    \
        float found[COUNT_OF(expected)];                                                           \
        assert_cl(clEnqueueReadBuffer((program).queue, (program).out, CL_TRUE, 0, sizeof found,    \
                                      found, 0, NULL, NULL));                                      \
        for (size_t at = 0; at < COUNT_OF(expected); at++)                                         \
            ck_assert_float_eq(found[at], expected[at]);                                           \
    } while (0)

static CLBlastStatusCode square(struct program *program, cl_event *event)
{
    return CLBlastSgemm(ROWS, PLAIN, PLAIN, 2, 2, 2, 1, program->in, 0, 2, program->in, 0, 2, 0,
                        program->out, 0, 2, &program->queue, event);
}

START_TEST(the_functions_of_c_are_served)
{
    struct program p = start_program();
    cl_event event;
    capture_log();
    assert_cl(square(&p, &event));
    assert_cl(clWaitForEvents(1, &event));
    assert_cl(clReleaseEvent(event));
    assert_output(p, 2, 3, 6, 11, 1);
    assert_cl(CLBlastSsyrk(ROWS, CLBlastTriangleUpper, PLAIN, 2, 2, 2, p.in, 1, 2, 1, p.out, 0, 2,
                           &p.queue, NULL));
    assert_output(p, 12, 25, 6, 61, 1);
    assert_cl(CLBlastStrsm(ROWS, CLBlastSideLeft, CLBlastTriangleLower, PLAIN, CLBlastDiagonalUnit,
                           2, 2, 1, p.in, 0, 2, p.out, 0, 2, &p.queue, NULL));
    assert_output(p, 12, 25, -18, 11, 1);
    assert_cl(CLBlastSgemv(ROWS, CLBlastTransposeYes, 2, 2, 1, p.in, 0, 2, p.in, 1, 3, 0, p.out, 0,
                           2, &p.queue, NULL));
    assert_output(p, 8, 25, 13, 11, 1);
    assert_cl(CLBlastCsymm(ROWS, CLBlastSideLeft, CLBlastTriangleLower, 1, 1, (cl_float2){{0, 1}},
                           p.in, 0, 1, p.in, 1, 1, (cl_float2){{2, 0}}, p.out, 0, 1, &p.queue,
                           NULL));
    assert_output(p, 14, 47, 13);
    assert_cl(CLBlastSconvgemm(CLBlastKernelModeConvolution, 1, 1, 3, 1, 2, 0, 0, 1, 1, 1, 1, 1, 1,
                               p.in, 1, p.in, 5, p.out, 0, &p.queue, NULL));
    assert_output(p, 16, 27, 13);
    ck_assert_ptr_null(strstr(read_text("log"), "goes on"));
    assert_contains(read_text("log"), "CLBlastSconvgemm served");
    end_program(&p);
}
END_TEST

START_TEST(a_batch_has_its_own_scalars_and_offsets)
{
    struct program p = start_program();
    const float alphas[] = {1, 1, 1, 2, 2}, betas[] = {0, 0, 0, 1, 1};
    const size_t a_offsets[] = {1, 3, 5, 9, 7}, b_offsets[] = {2, 2, 2, 3, 4};
    size_t c_offsets[] = {0, 1, 2, 3, ELEMENTS};
    cl_event event;
#define BATCH                                                                                      \
    CLBlastSgemmBatched(ROWS, PLAIN, PLAIN, 1, 1, 1, alphas, p.in, a_offsets, 1, p.in, b_offsets,  \
                        1, betas, p.out, c_offsets, 1, 5, &p.queue, &event)
    if (setting("CLGEMM_TEST_FULL", 0)) { /* CLBlast compiles before it checks */
        ck_assert_int_eq(BATCH, CLBlastInsufficientMemoryC);
        assert_output(p, 1, 1, 1, 1, 1);
    }
    c_offsets[4] = 4;
    assert_cl(BATCH);
    assert_cl(clWaitForEvents(1, &event));
    assert_cl(clReleaseEvent(event));
    assert_output(p, 2, 6, 10, 55, 57, 1);
    end_program(&p);
}
END_TEST

START_TEST(mistakes_and_other_routines_reach_clblast)
{
    struct program p = start_program();
    capture_log();
#define GEMV(m, lda, a_offset, alpha, inc)                                                         \
    CLBlastSgemv(ROWS, PLAIN, m, 2, alpha, p.in, a_offset, lda, p.in, 0, inc, 0, p.out, 0, 1,      \
                 &p.queue, NULL)
    ck_assert_int_eq(GEMV(0, 2, 0, 1, 1), CLBlastInvalidDimension);
    ck_assert_int_eq(GEMV(2, 1, 0, 1, 1), CLBlastInvalidLeadDimA);
    ck_assert_int_eq(GEMV(2, 2, ELEMENTS - 3, 1, 1), CLBlastInsufficientMemoryA);
    ck_assert_int_eq(GEMV(2, 2, ELEMENTS - 3, 0, 1), CLBlastInsufficientMemoryA);
    ck_assert_int_eq(GEMV(2, 2, 0, 1, 0), CLBlastInvalidIncrementX);
    ck_assert_ptr_null(strstr(read_text("log"), "served"));
    assert_cl(CLBlastSscal(2, 3, p.out, 0, 1, &p.queue, NULL));
    assert_output(p, 3, 3, 1);
    end_program(&p);
}
END_TEST

static cl_uint references_to(cl_context context)
{
    cl_uint count = 0;
    assert_cl(clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count, NULL));
    return count;
}

/* A buffer keeps each context for the test to look at. Drivers differ in whether that counts. */
START_TEST(ours_lasts_as_long_as_the_programs_context)
{
    for (int round = 0; round < 40; round++) {
        struct program p = start_program();
        cl_mem keeper = clCreateBuffer(p.context, CL_MEM_READ_WRITE, 1, NULL, NULL);
        capture_log();
        for (int call = 0; call < 2; call++) {
            clRetainContext(p.context);
            assert_cl(square(&p, NULL));
            clReleaseContext(p.context);
        }
        assert_output(p, 2, 3, 6, 11, 1);
        const char *planned = strstr(read_text("log"), "matmul m=2");
        ck_assert(planned && !strstr(planned + 1, "matmul m=2"));
        end_program(&p);
        if (!strcmp(getenv("CLGEMM_DEVICE"), "cpu"))
            for (double end = seconds_now() + 10; references_to(p.context) > 1;)
                ck_assert_msg(seconds_now() < end, "the context is still held");
        clReleaseMemObject(keeper);
    }
}
END_TEST

static void *square_often(void *argument)
{
    struct program *program = argument;
    for (int i = 0; i < 10; i++)
        if (square(program, NULL))
            program->queue = NULL;
    return NULL;
}

START_TEST(threads_may_have_more_contexts_than_are_kept)
{
    struct program programs[20];
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        programs[i] = start_program();
    assert_cl(square(programs, NULL));
    run_threads(square_often, programs, COUNT_OF(programs), sizeof *programs);
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        assert_output(programs[i], 2, 3, 6, 11, 1);
        end_program(&programs[i]);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_functions_of_c_are_served);
    tcase_add_test(tests, a_batch_has_its_own_scalars_and_offsets);
    tcase_add_test(tests, mistakes_and_other_routines_reach_clblast);
    tcase_add_test(tests, ours_lasts_as_long_as_the_programs_context);
    tcase_add_test(tests, threads_may_have_more_contexts_than_are_kept);
}
