/* The passes of a convolution against one another, its shape, and the layout conversions. */
#include "feature_parts.h"
#include "support/sampler.h"

struct tensor_on_host {
    float *values;
    size_t bytes;
};

static struct tensor_on_host draw_tensor(struct sampler *sampler, const struct problem *problem,
                                         clgemm_buffer role)
{
    struct tensor_on_host tensor = {.bytes = (size_t)clg_problem_bytes(problem, role)};
    tensor.values = malloc(tensor.bytes);
    for (size_t i = 0; i < tensor.bytes / sizeof(float); i++)
        tensor.values[i] = (float)between(sampler, -4, 4);
    return tensor;
}

/* The inner product of `other` with what the pass makes of `a` and `b`. */
static double pair_with(struct tensor_on_host other, struct problem problem, clgemm_pass pass,
                        struct tensor_on_host a, struct tensor_on_host b)
{
    char text[CLGEMM_MAX_TEXT];
    float *out = calloc(1, other.bytes);
    problem.conv.pass = pass;
    assert_ok(clgemm_conv_print(&problem.conv, text, sizeof text));
    compute(out, other.bytes, text, default_operands(),
            (const struct data[]){
                {CLGEMM_BUFFER_A, a.values, a.bytes}, {CLGEMM_BUFFER_B, b.values, b.bytes}, {0}});
    double sum = 0;
    for (size_t i = 0; i < other.bytes / sizeof(float); i++)
        sum += (double)out[i] * other.values[i];
    free(out);
    return sum;
}

static struct problem draw_geometry(struct sampler *sampler, int rank)
{
    clgemm_conv conv;
    clgemm_conv_init(&conv, sizeof conv);
    conv.rank = rank;
    conv.batch = between(sampler, 1, 3);
    conv.groups = between(sampler, 1, 2);
    conv.in_channels = conv.groups * between(sampler, 17, 20);
    conv.out_channels = conv.groups * between(sampler, 17, 20);
    for (int axis = 0; axis < rank; axis++) {
        conv.input[axis] = between(sampler, 5, 9);
        conv.filter[axis] = between(sampler, 2, 3);
        conv.stride[axis] = between(sampler, axis ? 1 : 2, 3);
        conv.dilation[axis] = between(sampler, 1, 2);
        conv.padding[axis] = between(sampler, 0, 3);
        conv.padding_after[axis] = between(sampler, 0, 3);
    }
    struct problem problem;
    assert_ok(clg_problem_from_conv(&problem, &conv));
    return problem;
}

/* The convolution that is `forward`'s data gradient when it is transposed. */
static struct problem reverse_of(struct problem forward)
{
    struct problem reverse = forward;
    clgemm_conv *conv = &reverse.conv;
    assert_ok(clgemm_conv_output(&forward.conv, conv->input));
    conv->in_channels = conv->in_pitch = forward.conv.out_channels;
    conv->out_channels = conv->out_pitch = forward.conv.in_channels;
    conv->pass = CLGEMM_TRANSPOSED;
    for (int axis = 0; axis < conv->rank; axis++)
        conv->output_padding[axis] = forward.conv.input[axis] - clg_conv_output(conv, axis);
    return reverse;
}

/* <conv(x, w), y> = <x, dx(y, w)> = <w, dw(y, x)>, exactly for small integers. */
START_TEST(the_passes_are_adjoint)
{
    struct sampler sampler = {.random = (uint64_t)_i};
    const struct problem problem = draw_geometry(&sampler, _i < 2 ? 2 * _i + 1 : 2);
    const struct tensor_on_host x = draw_tensor(&sampler, &problem, CLGEMM_BUFFER_A),
                                w = draw_tensor(&sampler, &problem, CLGEMM_BUFFER_B),
                                y = draw_tensor(&sampler, &problem, CLGEMM_BUFFER_OUT);
    double forward = pair_with(y, problem, CLGEMM_FORWARD, x, w);
    ck_assert(forward != 0);
    ck_assert_double_eq(pair_with(x, problem, CLGEMM_DATA_GRADIENT, y, w), forward);
    ck_assert_double_eq(pair_with(w, problem, CLGEMM_FILTER_GRADIENT, y, x), forward);
    ck_assert_double_eq(pair_with(x, reverse_of(problem), CLGEMM_TRANSPOSED, y, w), forward);
    free(x.values);
    free(w.values);
    free(y.values);
}
END_TEST

START_TEST(the_bias_gradient_sums_each_channel)
{
    const float dy[] = {1, 10, 2, 20, 3, 30};
    float out[2] = {0};
    COMPUTE(out, "conv input=4 in_channels=1 out_channels=2 filter=2 pass=bias_gradient",
            default_operands(), DATA(A, dy));
    ck_assert_mem_eq(out, ((float[]){6, 60}), sizeof out);
}
END_TEST

static const struct {
    const char *problem;
    int64_t output[CLGEMM_MAX_RANK];
} shapes[] = {
    {"conv input=224x200 in_channels=3 out_channels=8 filter=7 stride=2 padding=3", {112, 100}},
    {"conv input=10 in_channels=1 out_channels=1 filter=3 dilation=4 padding_after=1", {3}},
    {"conv input=4x5x6 in_channels=1 out_channels=1 filter=3 stride=2 padding=1 "
     "output_padding=1x0x1 pass=transposed",
     {8, 9, 12}},
};

START_TEST(the_output_has_the_usual_shape)
{
    const struct problem problem = problem_of(shapes[_i].problem);
    int64_t output[CLGEMM_MAX_RANK] = {0};
    assert_ok(clgemm_conv_output(&problem.conv, output));
    ck_assert_mem_eq(output, shapes[_i].output, sizeof output);
}
END_TEST

static const struct conversion {
    clgemm_type type;
    size_t count, channels, pixels;
} conversions[] = {
    {CLGEMM_F32, 2, 3, 131}, {CLGEMM_F32, 3, 65, 129}, {CLGEMM_F32, 5, 128, 1},
    {CLGEMM_U8, 2, 70, 9},   {CLGEMM_BF16, 1, 64, 64}, {CLGEMM_C64, 2, 33, 67},
};

START_TEST(channels_move_last_and_back)
{
    const struct session *session = shared_session();
    const struct conversion job = conversions[_i];
    size_t size = (size_t)type_bytes(job.type), total = job.count * job.channels * job.pixels;
    size_t bytes = (3 * total + 1) * size; /* the tensor three times, and a canary */
    unsigned char *before = malloc(bytes), *after = malloc(bytes);
    uint64_t random = 0;
    for (size_t i = 0; i < bytes; i++)
        before[i] = (unsigned char)next_random(&random);
    cl_mem buffer = buffer_of(bytes, before);
    assert_ok(clgemm_to_channels_last(session->context, session->queue, job.type, job.count,
                                      job.channels, job.pixels, buffer, 0, buffer, total, 0, NULL,
                                      NULL));
    assert_ok(clgemm_to_channels_first(session->context, session->queue, job.type, job.count,
                                       job.channels, job.pixels, buffer, total, buffer, 2 * total,
                                       0, NULL, NULL));
    assert_cl(clEnqueueReadBuffer(session->queue, buffer, CL_TRUE, 0, bytes, after, 0, NULL, NULL));
    for (size_t i = 0; i < total; i++) {
        size_t pixel = i % job.pixels, channel = i / job.pixels % job.channels;
        size_t moved = i - channel * job.pixels - pixel + pixel * job.channels + channel;
        memcpy(before + (total + moved) * size, before + i * size, size);
    }
    memcpy(before + 2 * total * size, before, total * size);
    ck_assert(memcmp(after, before, bytes) == 0);

    assert_fails(clgemm_to_channels_last(session->context, session->queue, job.type, job.count,
                                         job.channels, job.pixels, buffer, 0, buffer, total - 1, 0,
                                         NULL, NULL),
                 CLGEMM_INVALID, "overlap");
    assert_fails(clgemm_to_channels_last(session->context, session->queue, job.type, job.count,
                                         job.channels, job.pixels, buffer, 0, buffer, 2 * total + 2,
                                         0, NULL, NULL),
                 CLGEMM_INVALID, "to");
    clReleaseMemObject(buffer);
    free(before);
    free(after);
}
END_TEST

void add_conv_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_passes_are_adjoint, 0, 12);
    tcase_add_test(tests, the_bias_gradient_sums_each_channel);
    add_table_test(tests, the_output_has_the_usual_shape, shapes);
    add_table_test(tests, channels_move_last_and_back, conversions);
}
