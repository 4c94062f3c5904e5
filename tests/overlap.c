/* An output that shares a byte with an input is refused, and one that only interleaves is not. */
#include "support/suite.h"
#include "tooling.h"

#include <inttypes.h>

/* ---- The arithmetic, against brute force ----------------------------------------------------- */

enum { MEMORY = 1 << 20, TRIALS = 20000 };

static uint64_t state = 1;

static int below(int limit)
{
    return (int)(next_random(&state) % (uint64_t)limit);
}

#define ANY_OF(choices) (choices)[below(COUNT_OF(choices))]

static void any_matmul(char *text)
{
    static const char *const kinds[] = {"",
                                        "type=f16 out_type=f32 c_type=bf16",
                                        "type=i8 out_type=i8 t0_type=f32",
                                        "type=f16 bias=row layout=col trans_a=1",
                                        "b_type=i4 trans_b=1 scale_b=column",
                                        "b_type=u2 trans_b=1 out_type=f16"};
    static const char *const strides[] = {"lda", "ldb", "ldc", "ldc_in"};
    static const char *const batch_strides[] = {"stride_a", "stride_b", "stride_c", "stride_c_in"};
    static const char *const incs[] = {"inc_a", "inc_b", "inc_c"};
    int ld = 8 + below(16), stride = 4 * ld + below(40);
    clg_append(text, CLGEMM_MAX_TEXT,
               "matmul m=%d n=%d k=%d batch=%dx%d %s t0=element expression=\"x + t0\"",
               1 + below(5), 1 + below(4), 1 + below(5), 1 + below(3), 1 + below(2), ANY_OF(kinds));
    for (size_t i = 0; i < COUNT_OF(strides); i++) {
        if (below(4))
            clg_append(text, CLGEMM_MAX_TEXT, " %s=%d", strides[i], below(2) ? ld : below(40));
        if (below(2))
            clg_append(text, CLGEMM_MAX_TEXT, " %s=%dx%d", batch_strides[i],
                       below(2) ? 2 * stride : below(300), below(2) ? stride : below(100));
        if (i < COUNT_OF(incs) && !below(3))
            clg_append(text, CLGEMM_MAX_TEXT, " %s=%d", incs[i], below(6));
    }
}

static void any_conv(char *text)
{
    static const char *const passes[] = {"forward bias=1", "transposed", "data_gradient",
                                         "filter_gradient", "bias_gradient"};
    int pitch = 4 + below(8);
    clg_append(text, CLGEMM_MAX_TEXT,
               "conv input=%dx2 filter=%dx1 in_channels=%d out_channels=%d in_pitch=%d "
               "out_pitch=%d pass=%s",
               2 + below(3), 1 + below(2), 1 + below(4), 1 + below(4), pitch,
               below(2) ? pitch : 4 + below(8), ANY_OF(passes));
}

/* Marks each byte of an operand, and says whether one had the `other` mark. */
static bool mark(int *marks, int own, int other, const struct problem *problem, clgemm_buffer role,
                 const struct location *location)
{
    clgemm_type type = clg_buffer_type(&problem->formula, role);
    int64_t bits = 8 * clg_types[type].bytes / clg_types[type].elements;
    struct stored_matrix matrix = {1, 8 * (int64_t)location->bytes / bits, 0, 1, {1, 1}, {0}};
    if (role <= CLGEMM_BUFFER_C || role == CLGEMM_BUFFER_OUT || role == CLGEMM_BUFFER_EXTRA_0)
        matrix = clg_stored_matrix(problem, role == CLGEMM_BUFFER_EXTRA_0 ? CLGEMM_BUFFER_C : role);
    bool met = false;
    for (int64_t i = 0; i < matrix.batch[0] * matrix.batch[1] * matrix.lines * matrix.length; i++) {
        int64_t line = i / matrix.length, batch = line / matrix.lines;
        int64_t element = i % matrix.length * matrix.inc + line % matrix.lines * matrix.ld +
                          batch % matrix.batch[1] * matrix.stride[1] +
                          batch / matrix.batch[1] * matrix.stride[0];
        for (int64_t byte = element * bits / 8; 8 * byte < (element + 1) * bits; byte++) {
            met |= marks[location->start + (uint64_t)byte] == other;
            marks[location->start + (uint64_t)byte] = own;
        }
    }
    return met;
}

START_TEST(the_answer_is_that_of_brute_force)
{
    static const clgemm_buffer inputs[] = {CLGEMM_BUFFER_A,       CLGEMM_BUFFER_B,
                                           CLGEMM_BUFFER_C,       CLGEMM_BUFFER_BIAS,
                                           CLGEMM_BUFFER_SCALE_B, CLGEMM_BUFFER_EXTRA_0};
    static int marks[MEMORY];
    int shared = 0, interleaved = 0;
    for (int trial = 1; trial <= TRIALS;) {
        char text[CLGEMM_MAX_TEXT] = "";
        struct problem problem;
        (below(5) ? any_matmul : any_conv)(text);
        clgemm_buffer role = ANY_OF(inputs);
        if (clg_problem_parse(&problem, text, CLGEMM_F32) || !clg_problem_bytes(&problem, role))
            continue;
        struct location locations[CLG_BUFFERS] = {{0}};
        struct location *out = &locations[CLGEMM_BUFFER_OUT], *input = &locations[role];
        out->bytes = (size_t)clg_problem_bytes(&problem, CLGEMM_BUFFER_OUT);
        input->bytes = (size_t)clg_problem_bytes(&problem, role);
        out->start = MEMORY / 2;
        input->start =
            out->start - input->bytes + (uint64_t)below((int)(input->bytes + out->bytes + 1));
        mark(marks, trial, 0, &problem, CLGEMM_BUFFER_OUT, out);
        bool meets = mark(marks, -trial, trial, &problem, role, input);
        bool is_output =
            role == CLGEMM_BUFFER_C && input->start == out->start && clg_c_is_like_output(&problem);
        if (clg_check_apart(&problem, locations) !=
            (meets && !is_output ? CLGEMM_INVALID : CLGEMM_SUCCESS))
            ck_abort_msg("%s: %s at %" PRId64 " from the output %s", text, clg_buffer_names[role],
                         (int64_t)(input->start - out->start), meets ? "passed" : "was refused");
        shared += meets;
        interleaved += !meets && ranges_overlap(input, out);
        trial++;
    }
    ck_assert(shared > TRIALS / 5 && interleaved > TRIALS / 5);
}
END_TEST

#define BLOCKS "matmul m=900000000 n=64 k=64 layout=col lda=2000000000 ldc=2000000000"
#define COLUMNS "matmul m=100000000 n=1000 k=1000 "

static const struct {
    const char *problem;
    uint64_t out_offset; /* from A, in elements */
    bool meets;
} large_views[] = {
    {BLOCKS, 900000000, false},
    {BLOCKS, 899999999, true},
    {BLOCKS, 1100000001, true},
    {COLUMNS "inc_a=2 inc_c=2", 1, false},
    {COLUMNS "inc_a=4 inc_c=6 lda=4002 ldc=6004", 1, false},
    {COLUMNS "lda=4000 ldc=6000", 1000, false},
    {COLUMNS "lda=4000 ldc=4001", 1000, true},
    {"matmul batch=64x32 m=4096 n=128 k=128 lda=12288 ldc=12288 stride_a=50331648x128 "
     "stride_c=50331648x128",
     4096, false},
};

START_TEST(views_of_large_arrays_are_told_apart)
{
    const struct problem problem = problem_of(large_views[_i].problem);
    const struct location locations[CLG_BUFFERS] = {
        [CLGEMM_BUFFER_A] = {NULL, 0, (size_t)clg_problem_bytes(&problem, CLGEMM_BUFFER_A)},
        [CLGEMM_BUFFER_OUT] = {NULL, sizeof(float) * large_views[_i].out_offset,
                               (size_t)clg_problem_bytes(&problem, CLGEMM_BUFFER_OUT)}};
    if (large_views[_i].meets)
        assert_fails(clg_check_apart(&problem, locations), CLGEMM_INVALID,
                     "the output overlaps a;");
    else
        assert_ok(clg_check_apart(&problem, locations));
}
END_TEST

/* ---- Through the API ------------------------------------------------------------------------- */

enum { PAGE = 4096, PAGES = 64 };
enum alias {
    SAME_BUFFER,
    SUB_BUFFER,
    SIBLING_SUB_BUFFERS,
    HOST_MEMORY,
    SUB_BUFFER_OF_HOST_MEMORY,
    ALIASES
};

struct view {
    cl_mem buffer;
    size_t offset; /* in floats */
};

static cl_mem from_page(cl_mem parent, size_t page)
{
    cl_int error;
    const cl_buffer_region region = {page * PAGE, (PAGES - page) * PAGE};
    cl_mem part = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &error);
    assert_cl(error);
    clReleaseMemObject(parent);
    return part;
}

static cl_mem over_host_page(size_t page)
{
    static _Alignas(PAGE) char memory[PAGES * PAGE];
    cl_int error;
    cl_mem buffer = clCreateBuffer(shared_session()->context->cl, CL_MEM_USE_HOST_PTR,
                                   (PAGES - page) * PAGE, memory + page * PAGE, &error);
    assert_cl(error);
    return buffer;
}

/* Two ways to the same byte, the first of the third page. */
static void make_aliases(struct view views[2], enum alias alias)
{
    const size_t page = PAGE / sizeof(float);
    bool on_host = alias >= HOST_MEMORY;
    cl_mem first = on_host ? over_host_page(0) : buffer_of((size_t)PAGES * PAGE, NULL);
    if (!on_host)
        clRetainMemObject(first);
    views[1] = on_host                ? (struct view){over_host_page(2), 0}
               : alias == SAME_BUFFER ? (struct view){first, 2 * page}
                                      : (struct view){from_page(first, 2), 0};
    views[0] = alias == SIBLING_SUB_BUFFERS || alias == SUB_BUFFER_OF_HOST_MEMORY
                   ? (struct view){from_page(first, 1), page}
                   : (struct view){first, 2 * page};
}

static clgemm_operands separate_operands(void)
{
    static cl_mem input, output;
    if (!input)
        input = buffer_of(PAGE, NULL), output = buffer_of(PAGE, NULL);
    clgemm_operands operands;
    clgemm_operands_init(&operands, sizeof operands);
    operands.beta = 1;
    operands.out = output;
    operands.a = operands.b = operands.c = operands.bias = operands.scale_a = operands.scale_b =
        operands.zero_a = operands.zero_b = operands.counts = input;
    for (int i = 0; i < CLGEMM_MAX_EXTRAS; i++)
        operands.extra[i] = input;
    return operands;
}

static clgemm_status enqueue(clgemm_plan *plan, const clgemm_operands *operands)
{
    clgemm_status status =
        clgemm_plan_enqueue(plan, shared_session()->queue, operands, 0, NULL, NULL);
    assert_cl(clFinish(shared_session()->queue));
    return status;
}

#define INPUT(role, field, offset)                                                                 \
    {                                                                                              \
        CLGEMM_BUFFER_##role, offsetof(clgemm_operands, field), offsetof(clgemm_operands, offset)  \
    }

START_TEST(every_input_is_checked_through_every_alias)
{
    static const struct {
        clgemm_buffer role;
        size_t buffer_at, offset_at;
    } inputs[] = {
        INPUT(A, a, a_offset),
        INPUT(B, b, b_offset),
        INPUT(C, c, c_offset),
        INPUT(BIAS, bias, bias_offset),
        INPUT(SCALE_A, scale_a, scale_a_offset),
        INPUT(SCALE_B, scale_b, scale_b_offset),
        INPUT(ZERO_A, zero_a, zero_a_offset),
        INPUT(ZERO_B, zero_b, zero_b_offset),
        INPUT(COUNTS, counts, counts_offset),
        INPUT(EXTRA_0, extra[0], extra_offset[0]),
        INPUT(EXTRA_1, extra[1], extra_offset[1]),
        INPUT(EXTRA_2, extra[2], extra_offset[2]),
    };
    struct view views[2];
    make_aliases(views, _i);
    clgemm_plan *plan = plan_of(
        "matmul m=4 n=4 k=4 groups=2 type=i8 out_type=f32 bias=1 scale_a=row scale_b=column "
        "zero_a=row zero_b=column t0=element t1=row t2=tensor expression=\"x + t0 + t1 + t2\"");
    for (size_t i = 0; i < 2 * COUNT_OF(inputs); i++) {
        const struct view out = views[i % 2], input = views[1 - i % 2];
        clgemm_buffer role = inputs[i / 2].role;
        size_t per_float =
            sizeof(float) / (size_t)type_bytes(clg_buffer_type(&plan->problem.formula, role));
        clgemm_operands operands = separate_operands();
        size_t *offset = (size_t *)((char *)&operands + inputs[i / 2].offset_at);
        char cause[64] = "";
        operands.out = out.buffer, operands.out_offset = out.offset;
        *(cl_mem *)((char *)&operands + inputs[i / 2].buffer_at) = input.buffer;
        *offset = (input.offset + 16) * per_float;
        assert_ok(enqueue(plan, &operands));
        --*offset;
        clg_append(cause, sizeof cause, "the output overlaps %s;", clg_buffer_names[role]);
        assert_fails(enqueue(plan, &operands), CLGEMM_INVALID, cause);
        *offset = input.offset * per_float;
        ck_assert_int_eq(enqueue(plan, &operands),
                         role == CLGEMM_BUFFER_C ? CLGEMM_SUCCESS : CLGEMM_INVALID);
    }
    clgemm_plan_destroy(plan);
    clReleaseMemObject(views[0].buffer);
    clReleaseMemObject(views[1].buffer);
}
END_TEST

START_TEST(the_workspace_shares_nothing)
{
    struct view views[2];
    make_aliases(views, _i);
    clgemm_plan *plan = plan_with_parameters("matmul m=4 n=4 k=32", "split_k=2");
    clgemm_operands operands = separate_operands();
    operands.workspace = views[1].buffer;
    operands.b = operands.out = views[0].buffer;
    operands.b_offset = views[0].offset - 128, operands.out_offset = operands.b_offset - 16;
    assert_ok(enqueue(plan, &operands));
    operands.b_offset++;
    assert_fails(enqueue(plan, &operands), CLGEMM_INVALID, "the workspace is also b,");
    operands.b_offset = 0, operands.out_offset = views[0].offset + 1;
    assert_fails(enqueue(plan, &operands), CLGEMM_INVALID, "the workspace is also out,");
    clgemm_plan_destroy(plan);
    clReleaseMemObject(views[0].buffer);
    clReleaseMemObject(views[1].buffer);
}
END_TEST

/* A22 -= A21 * A12 in a matrix of 4 x 4, as LU does. */
static clgemm_status update_block(cl_mem matrix, size_t c_offset)
{
    return clgemm_sgemm(shared_session()->context, shared_session()->queue, CLGEMM_COL_MAJOR,
                        CLGEMM_NO_TRANS, CLGEMM_NO_TRANS, 2, 2, 2, -1, matrix, 2, 4, matrix, 8, 4,
                        1, matrix, c_offset, 4, 0, NULL, NULL);
}

START_TEST(blocks_of_one_matrix_work_in_one_call)
{
    float values[16] = {0, 0, 1, 3, 0, 0, 2, 4, 5, 7, 100, 100, 6, 8, 100, 100};
    cl_mem matrix = buffer_of(sizeof values, values);
    assert_fails(update_block(matrix, 9), CLGEMM_INVALID, "the output overlaps b;");
    assert_ok(update_block(matrix, 10));
    assert_cl(clEnqueueReadBuffer(shared_session()->queue, matrix, CL_TRUE, 0, sizeof values,
                                  values, 0, NULL, NULL));
    ck_assert(values[10] == 81 && values[11] == 57 && values[14] == 78 && values[15] == 50);
    clReleaseMemObject(matrix);
}
END_TEST

START_TEST(channel_slices_of_one_tensor_work)
{
    float pixels[] = {1, 2, 0, 3, 4, 0, 0};
    clgemm_plan *plan =
        plan_of("conv input=2 filter=1 in_channels=2 out_channels=1 in_pitch=3 out_pitch=3");
    clgemm_operands operands = separate_operands();
    operands.a = operands.out = buffer_of(sizeof pixels, pixels);
    operands.b = buffer_of(2 * sizeof(float), (float[]){10, 1});
    operands.out_offset = 3;
    assert_fails(enqueue(plan, &operands), CLGEMM_INVALID, "the output overlaps a;");
    operands.out_offset = 2;
    assert_ok(enqueue(plan, &operands));
    assert_cl(clEnqueueReadBuffer(shared_session()->queue, operands.out, CL_TRUE, 0, sizeof pixels,
                                  pixels, 0, NULL, NULL));
    ck_assert(pixels[2] == 12 && pixels[5] == 34);
    clgemm_plan_destroy(plan);
    clReleaseMemObject(operands.a);
    clReleaseMemObject(operands.b);
}
END_TEST

void add_tests(TCase *tests)
{
    run_in_one_process();
    tcase_add_test(tests, the_answer_is_that_of_brute_force);
    add_table_test(tests, views_of_large_arrays_are_told_apart, large_views);
    tcase_add_loop_test(tests, every_input_is_checked_through_every_alias, 0, ALIASES);
    tcase_add_loop_test(tests, the_workspace_shares_nothing, SUB_BUFFER, ALIASES);
    tcase_add_test(tests, blocks_of_one_matrix_work_in_one_call);
    tcase_add_test(tests, channel_slices_of_one_tensor_work);
}
