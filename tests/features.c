#include "feature_parts.h"

#include "tooling.h"

clgemm_operands default_operands(void)
{
    clgemm_operands operands;
    clgemm_operands_init(&operands, sizeof operands);
    return operands;
}

void compute(void *out, size_t bytes, const char *problem, clgemm_operands operands,
             const struct data *inputs)
{
    cl_command_queue queue = shared_session()->queue;
    cl_mem buffers[CLG_BUFFERS] = {0};
    clgemm_plan *plan = plan_without_fallback(problem);
    for (; inputs->content; inputs++) {
        ck_assert_uint_eq(clgemm_plan_bytes(plan, inputs->role), inputs->bytes);
        buffers[inputs->role] = buffer_of(inputs->bytes, inputs->content);
        set_operand(&operands, inputs->role, buffers[inputs->role], 0);
    }
    ck_assert_uint_eq(clgemm_plan_bytes(plan, CLGEMM_BUFFER_OUT), bytes);
    operands.out = buffers[CLGEMM_BUFFER_OUT] = buffer_of(bytes, out);
    assert_ok(clgemm_plan_enqueue(plan, queue, &operands, 0, NULL, NULL));
    assert_cl(clEnqueueReadBuffer(queue, operands.out, CL_TRUE, 0, bytes, out, 0, NULL, NULL));
    for (int role = 0; role < CLG_BUFFERS; role++)
        if (buffers[role])
            clReleaseMemObject(buffers[role]);
    clgemm_plan_destroy(plan);
}

#define SMALL "matmul m=4 n=4 k=32 "
#define IMAGE "conv input=8x8 in_channels=4 out_channels=6 filter=3x3 "

static const struct {
    const char *problem;
    clgemm_status status;
    const char *cause;
} refusals[] = {
    {SMALL "type=i8 b_type=f32", CLGEMM_UNSUPPORTED, "type=i8 with b_type=f32"},
    {SMALL "type=f64 out_type=f32", CLGEMM_UNSUPPORTED, "type=f64 with out_type=f32"},
    {SMALL "type=i4", CLGEMM_UNSUPPORTED, "only for b_type"},
    {SMALL "type=c32 activation=relu", CLGEMM_UNSUPPORTED, "type=c32 with an activation"},
    {SMALL "type=i8 activation=gelu", CLGEMM_UNSUPPORTED, "out_type=i32 with an activation"},
    {SMALL "type=i8 scale_b=column", CLGEMM_UNSUPPORTED, "out_type=i32 with scale_a or scale_b"},
    {SMALL "type=u8 a_expression=\"x\"", CLGEMM_UNSUPPORTED, "type=u8 with a_expression"},
    {SMALL "zero_a=tensor", CLGEMM_UNSUPPORTED, "type=f32 with zero_a"},
    {SMALL "scale_a=column", CLGEMM_UNSUPPORTED, "scale_a per column"},
    {SMALL "b_type=u4", CLGEMM_UNSUPPORTED, "b_type=u4 needs trans_b=1"},
    {SMALL "b_type=i8 scale_b=block block=24", CLGEMM_INVALID, "block is 24"},
    {SMALL "groups=2 batch=3", CLGEMM_UNSUPPORTED, "groups with a batch"},
    {SMALL "groups=4097", CLGEMM_INVALID, "groups is 4097"},
    {SMALL "t1=row", CLGEMM_INVALID, "t1 is given, but no expression"},
    {SMALL "inc_c=2 ldc=6", CLGEMM_INVALID, "ldc is 6, so the outputs overlap"},
    {"matmul m=1 n=1 k=48 trans_b=1 b_type=q4_0", CLGEMM_INVALID, "multiples of 32"},
    {IMAGE "type=c32", CLGEMM_UNSUPPORTED, "conv with type=c32"},
    {IMAGE "bias=1 pass=filter_gradient", CLGEMM_UNSUPPORTED, "pass=filter_gradient with a bias"},
    {IMAGE "groups=4", CLGEMM_INVALID, "groups is 4; it must divide in_channels (4) and out_chan"},
    {IMAGE "output_padding=1", CLGEMM_INVALID, "only for pass=transposed"},
    {IMAGE "pass=transposed stride=2 output_padding=2", CLGEMM_INVALID, "output_padding is 2"},
    {IMAGE "pass=transposed padding=5", CLGEMM_INVALID, "takes away the whole output of 10"},
    {IMAGE "in_pitch=3", CLGEMM_INVALID, "in_pitch is 3"},
};

START_TEST(a_refusal_names_the_combination)
{
    clgemm_plan *plan;
    assert_fails(clgemm_plan_text(&plan, shared_session()->context, refusals[_i].problem),
                 refusals[_i].status, refusals[_i].cause);
}
END_TEST

void add_tests(TCase *tests)
{
    run_in_one_process();
    add_table_test(tests, a_refusal_names_the_combination, refusals);
    add_type_tests(tests);
    add_fusion_tests(tests);
    add_conv_tests(tests);
}
