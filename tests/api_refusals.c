/* Bad calls get a message that names the cause, and change nothing. */
#include "api.h"

#include "tooling.h"

#define WITH_BIAS PRODUCT " bias=column"

enum { MAIN_ROLES = CLGEMM_BUFFER_OUT + 1 };

static const char *const names[] = {"a", "b", "c", "bias", "out", "workspace"};

static cl_mem *buffer_in(clgemm_operands *operands, int role)
{
    cl_mem *buffers[] = {&operands->a,    &operands->b,   &operands->c,
                         &operands->bias, &operands->out, &operands->workspace};
    return buffers[role];
}

static size_t *offset_in(clgemm_operands *operands, int role)
{
    size_t *offsets[] = {&operands->a_offset, &operands->b_offset, &operands->c_offset,
                         &operands->bias_offset, &operands->out_offset};
    return offsets[role];
}

static clgemm_plan *plan;
static struct exercise exercise;

static void prepare(clgemm_plan *made)
{
    plan = made;
    exercise = exercise_for(plan, (struct recipe){.alpha = 1, .beta = 1, .separate_c = true});
}

static void assert_untouched(void)
{
    const struct array *out = &exercise.arrays[CLGEMM_BUFFER_OUT];
    assert_ok(exercise_read(&exercise, shared_session()->queue));
    ck_assert_mem_eq(exercise.result, out->stored, out->bytes);
}

static void assert_refused(const clgemm_operands *operands, const char *before, const char *name)
{
    char cause[100] = "";
    cl_event event = NULL;
    clg_append(cause, sizeof cause, "%s%s", before, name);
    assert_fails(clgemm_plan_enqueue(plan, shared_session()->queue, operands, 0, NULL, &event),
                 CLGEMM_INVALID, cause);
    ck_assert_ptr_null(event);
    assert_untouched();
}

/* A refusal must not spoil the plan. */
static void finish(void)
{
    assert_ok(exercise_run(&exercise, plan, shared_session()->queue));
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
}

START_TEST(a_buffer_one_byte_short_is_refused)
{
    prepare(_i == CLGEMM_BUFFER_WORKSPACE ? plan_with_parameters(PRODUCT, "split_k=2")
                                          : plan_of(WITH_BIAS));
    clgemm_operands operands = exercise.operands;
    size_t needed = clgemm_plan_bytes(plan, _i);
    cl_mem too_short = buffer_of(needed - 1, NULL), exact = buffer_of(needed, NULL);
    *buffer_in(&operands, _i) = too_short;
    assert_refused(&operands, "the buffer ", names[_i]);
    assert_contains(clgemm_error_message(), "is too short");
    if (_i == CLGEMM_BUFFER_WORKSPACE)
        exercise.operands.workspace = exact;
    finish();
    clReleaseMemObject(too_short);
    clReleaseMemObject(exact);
}
END_TEST

START_TEST(an_offset_past_the_end_is_refused)
{
    static const size_t offsets[] = {1, SIZE_MAX / 2 + 1, SIZE_MAX};
    prepare(plan_of(WITH_BIAS));
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        clgemm_operands operands = exercise.operands;
        *offset_in(&operands, _i) = offsets[i];
        assert_refused(&operands, "the buffer ", names[_i]);
        assert_contains(clgemm_error_message(), "offset of");
    }
    finish();
}
END_TEST

static const clgemm_buffer required[] = {CLGEMM_BUFFER_A, CLGEMM_BUFFER_B, CLGEMM_BUFFER_BIAS,
                                         CLGEMM_BUFFER_OUT};

START_TEST(a_null_buffer_is_refused)
{
    prepare(plan_of(WITH_BIAS));
    clgemm_operands operands = exercise.operands;
    *buffer_in(&operands, required[_i]) = NULL;
    assert_refused(&operands, "the buffer ", names[required[_i]]);
    assert_contains(clgemm_error_message(), "is NULL");
    finish();
}
END_TEST

START_TEST(a_buffer_whose_flags_forbid_its_use_is_refused)
{
    prepare(plan_of(WITH_BIAS));
    cl_context context = shared_session()->context->cl;
    cl_mem read_only = clCreateBuffer(context, CL_MEM_READ_ONLY, 1 << 20, NULL, NULL);
    cl_mem write_only = clCreateBuffer(context, CL_MEM_WRITE_ONLY, 1 << 20, NULL, NULL);
    clgemm_operands operands = exercise.operands;
    operands.b = write_only;
    assert_refused(&operands, "b is CL_MEM_WRITE_ONLY", "");
    operands.b = read_only, operands.out = write_only;
    assert_ok(clgemm_plan_enqueue(plan, shared_session()->queue, &operands, 0, NULL, NULL));
    operands.c = NULL;
    assert_refused(&operands, "BLAS) is CL_MEM_WRITE_ONLY", "");
    operands.b = exercise.operands.b, operands.out = read_only;
    assert_refused(&operands, "BLAS) is CL_MEM_READ_ONLY", "");
    finish();
    clReleaseMemObject(read_only);
    clReleaseMemObject(write_only);
}
END_TEST

START_TEST(an_output_on_top_of_an_input_is_refused)
{
    prepare(plan_of(WITH_BIAS));
    clgemm_operands operands = exercise.operands;
    operands.out = *buffer_in(&operands, required[_i]) = buffer_of(1 << 20, NULL);
    assert_refused(&operands, "overlaps ", names[required[_i]]);
    clReleaseMemObject(operands.out);
    finish();
}
END_TEST

START_TEST(a_workspace_that_is_also_an_operand_is_refused)
{
    prepare(plan_with_parameters(PRODUCT, "split_k=2"));
    clgemm_operands operands = exercise.operands;
    operands.b = operands.workspace =
        buffer_of(clgemm_plan_bytes(plan, CLGEMM_BUFFER_WORKSPACE) + (1 << 20), NULL);
    assert_refused(&operands, "the workspace is also ", "b");
    clReleaseMemObject(operands.b);
    finish();
}
END_TEST

START_TEST(objects_of_another_context_are_refused)
{
    struct session other = session_open();
    struct exercise foreign;
    prepare(plan_of(PRODUCT));
    exercise_init(&foreign, &other, &plan->problem, exercise.recipe);
    assert_fails(clgemm_plan_enqueue(plan, other.queue, &exercise.operands, 0, NULL, NULL),
                 CLGEMM_INVALID, "the queue belongs to another OpenCL context");
    clgemm_operands operands = exercise.operands;
    operands.b = foreign.operands.b;
    assert_refused(&operands, "b", " belongs to another OpenCL context");
    exercise_free(&foreign);
    session_close(&other);
    finish();
}
END_TEST

START_TEST(a_wrong_wait_list_is_refused)
{
    cl_command_queue queue = shared_session()->queue;
    cl_event missing = NULL;
    prepare(plan_of(PRODUCT));
    assert_fails(clgemm_plan_enqueue(plan, queue, &exercise.operands, 2, NULL, NULL),
                 CLGEMM_INVALID, "num_wait is 2, but wait is NULL");
    assert_fails(clgemm_plan_enqueue(plan, queue, &exercise.operands, 1, &missing, NULL),
                 CLGEMM_INVALID, "wait[0] is NULL");
    assert_untouched();
    finish();
}
END_TEST

static void assert_blas_refused(const struct exercise *wrong, const char *cause)
{
    assert_fails(call_blas(wrong, shared_session()->queue, NULL), CLGEMM_INVALID, cause);
    assert_untouched();
}

START_TEST(a_wrong_blas_argument_is_named)
{
    prepare(plan_of(PRODUCT));
    struct exercise wrong = exercise;
    wrong.problem.matmul.ldb = 263;
    assert_blas_refused(&wrong, "ldb is 263; it must be at least 264");
    wrong.problem.matmul.ldb = -1; /* SIZE_MAX, which must not mean CLGEMM_PACKED */
    assert_blas_refused(&wrong, "the size of B overflows");
    wrong = exercise, wrong.problem.matmul.m = -1;
    assert_blas_refused(&wrong, "m is");
    wrong = exercise, wrong.problem.matmul.layout = CLGEMM_COL_MAJOR;
    wrong.problem.matmul.ldc = 71;
    assert_blas_refused(&wrong, "ldc is 71; it must be at least 72, the length of a stored column");
    wrong = exercise, wrong.operands.out_offset = 1;
    assert_blas_refused(&wrong, "(c in BLAS) is too short");
    assert_fails(call_blas(&exercise, NULL, NULL), CLGEMM_INVALID, "queue is NULL");
    finish();
}
END_TEST

START_TEST(null_arguments_are_named)
{
    const struct session *session = shared_session();
    clgemm_plan *made;
    prepare(plan_of(PRODUCT));
    assert_fails(clgemm_device_find(NULL, NULL), CLGEMM_INVALID, "out is NULL");
    assert_fails(clgemm_context_create(NULL, NULL, NULL), CLGEMM_INVALID, "out is NULL");
    assert_fails(clgemm_context_database_status(NULL), CLGEMM_INVALID, "context is NULL");
    assert_fails(clgemm_plan_text(NULL, session->context, PRODUCT), CLGEMM_INVALID, "out is NULL");
    assert_fails(clgemm_plan_text(&made, NULL, PRODUCT), CLGEMM_INVALID, "context is NULL");
    assert_fails(clgemm_plan_text(&made, session->context, NULL), CLGEMM_INVALID,
                 "problem is NULL");
    assert_fails(clgemm_plan_matmul(&made, session->context, NULL), CLGEMM_INVALID,
                 "matmul is NULL");
    assert_fails(clgemm_plan_conv(&made, session->context, NULL), CLGEMM_INVALID, "conv is NULL");
    assert_fails(clgemm_plan_enqueue(NULL, session->queue, &exercise.operands, 0, NULL, NULL),
                 CLGEMM_INVALID, "plan is NULL");
    assert_fails(clgemm_plan_enqueue(plan, NULL, &exercise.operands, 0, NULL, NULL), CLGEMM_INVALID,
                 "queue is NULL");
    assert_refused(NULL, "operands", " is NULL");
    clgemm_plan_destroy(NULL);
    clgemm_context_destroy(NULL);
    finish();
}
END_TEST

START_TEST(an_unknown_device_gets_the_list_of_devices)
{
    cl_device_id device = NULL;
    assert_fails(clgemm_device_find(&device, "abacus"), CLGEMM_INVALID,
                 "no device matches \"abacus\"");
    assert_contains(clgemm_error_message(), shared_session()->context->device.name);
    ck_assert_ptr_null(device);
}
END_TEST

START_TEST(every_status_has_a_name_of_its_own)
{
    for (clgemm_status status = CLGEMM_SUCCESS; status <= CLGEMM_FILE_ERROR + 1; status++)
        for (clgemm_status other = CLGEMM_SUCCESS; other < status; other++)
            ck_assert_str_ne(clgemm_status_name(status), clgemm_status_name(other));
}
END_TEST

void add_refusal_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_buffer_one_byte_short_is_refused, 0, COUNT_OF(names));
    tcase_add_loop_test(tests, an_offset_past_the_end_is_refused, 0, MAIN_ROLES);
    add_table_test(tests, a_null_buffer_is_refused, required);
    tcase_add_test(tests, a_buffer_whose_flags_forbid_its_use_is_refused);
    tcase_add_loop_test(tests, an_output_on_top_of_an_input_is_refused, 0, COUNT_OF(required) - 1);
    tcase_add_test(tests, a_workspace_that_is_also_an_operand_is_refused);
    tcase_add_test(tests, objects_of_another_context_are_refused);
    tcase_add_test(tests, a_wrong_wait_list_is_refused);
    tcase_add_test(tests, a_wrong_blas_argument_is_named);
    tcase_add_test(tests, null_arguments_are_named);
    tcase_add_test(tests, an_unknown_device_gets_the_list_of_devices);
    tcase_add_test(tests, every_status_has_a_name_of_its_own);
}
