/* Devices with tight limits, two devices in one context, and buffers past 32-bit indices. */
#include "support/exercise.h"
#include "tooling.h"

#define PRODUCT "matmul m=65 n=33 k=17"

static void assert_exact(const struct session *session, clgemm_plan *plan)
{
    struct exercise exercise;
    exercise_init(&exercise, session, &plan->problem, (struct recipe){.alpha = 1, .beta = 1});
    assert_ok(exercise_run(&exercise, plan, session->queue));
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
}

static const struct {
    int64_t group_size, local_bytes;
} limits[] = {{1, 0}, {16, 1024}};

/* Its database, from better days, has a kernel that is far too large. */
START_TEST(a_gpu_with_tight_limits_gets_a_kernel_within_them)
{
    struct choice large;
    struct session session = session_open();
    struct device *device = &session.context->device;
    device->is_gpu = true, device->is_cpu = false, device->compute_capability = 0;
    device->max_group_size = limits[_i].group_size, device->local_bytes = limits[_i].local_bytes;
    assert_ok(clg_choice_start(&large, "tiled"));
    large = clg_choice_preset(large.solver, 0);
    assert_ok(store_result(
        (struct result){device, {(char *)PRODUCT, large, 1, 1, 0}, &(struct database){0}, true}));
    assert_ok(clg_database_load(&session.context->databases.user, device));
    clgemm_plan *plan;
    assert_ok(clgemm_plan_text(&plan, session.context, PRODUCT));
    ck_assert_str_ne(clgemm_plan_source(plan), "user");
    for (int i = 0; i < plan->sequence.schedule.count; i++)
        ck_assert_int_le(plan->sequence.schedule.launches[i].group_size, limits[_i].group_size);
    assert_exact(&session, plan);
}
END_TEST

START_TEST(a_driver_that_cuts_loops_short_gets_short_ones_or_none)
{
    unsetenv("CLGEMM_KERNEL");
    struct session session = session_open();
    session.context->device.is_llvmpipe = true;
    clgemm_plan *plan;
    assert_fails(clgemm_plan_text(&plan, session.context, "matmul m=3 n=5 k=30000000"),
                 CLGEMM_UNSUPPORTED, "k is too long");
    assert_ok(clgemm_plan_text(&plan, session.context, "matmul m=3 n=5 k=70000"));
    ck_assert_str_eq(plan->choice.solver->name, "direct");
    ck_assert_int_gt(plan->choice.values[SPLIT_K], 1);
    assert_exact(&session, plan);
}
END_TEST

START_TEST(a_device_without_fma_gets_none)
{
    struct session session = session_open();
    session.context->device.has_fma = false;
    clgemm_plan *plan;
    assert_ok(clgemm_plan_text(&plan, session.context, PRODUCT " bias=column"));
    assert_contains(plan->sequence.schedule.launches->variant.options, "-DHAS_FMA=0");
    assert_exact(&session, plan);
}
END_TEST

START_TEST(a_damaged_database_costs_no_result)
{
    char path[CLG_MAX_PATH];
    clgemm_plan *plan;
    assert_ok(clg_make_database_folder(path));
    clg_database_path(path, &shared_session()->context->device);
    write_text(path, "{\"format\": 1, \"entries\": [{\"prob");
    setenv("CLGEMM_KERNEL", PLAIN_KERNEL, 1);
    struct session session = session_open();
    assert_fails(clgemm_context_database_status(session.context), CLGEMM_INVALID, path);
    assert_ok(clgemm_plan_text(&plan, session.context, PRODUCT));
    assert_exact(&session, plan);
}
END_TEST

/* False, with a word on standard output, if the platform has only one device. */
static bool find_two_devices(cl_device_id ids[2])
{
    cl_platform_id platform;
    cl_uint count;
    setenv("POCL_DEVICES", "pthread pthread", 1);
    assert_ok(clgemm_device_find(ids, NULL));
    assert_cl(clGetDeviceInfo(*ids, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL));
    assert_cl(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, ids, &count));
    if (count < 2)
        skip_test("a test needs two devices on one platform.");
    return count >= 2;
}

START_TEST(two_devices_share_an_opencl_context_and_are_not_confused)
{
    cl_device_id ids[2];
    struct session sessions[2];
    clgemm_plan *plan;
    setenv("CLGEMM_KERNEL", PLAIN_KERNEL, 1);
    if (!find_two_devices(ids))
        return;
    cl_context both = clCreateContext(NULL, 2, ids, NULL, NULL, NULL);
    ck_assert_ptr_nonnull(both);
    for (int i = 1; i >= 0; i--) {
        capture_log();
        assert_ok(clgemm_context_create(&sessions[i].context, both, ids[i]));
        sessions[i].queue = session_queue(&sessions[i], false);
        assert_ok(clgemm_plan_text(&plan, sessions[i].context, PRODUCT));
        assert_exact(&sessions[i], plan);
    }
    fflush(stderr);
    if (strcmp(sessions[0].context->device.name, sessions[1].context->device.name) == 0)
        ck_assert_msg(!strstr(read_text("log"), "compiling"), "the second's binary was not cached");

    struct exercise exercise;
    assert_ok(clgemm_plan_text(&plan, sessions[0].context, PRODUCT));
    exercise_init(&exercise, sessions, &plan->problem, (struct recipe){.alpha = 1});
    assert_fails(exercise_run(&exercise, plan, sessions[1].queue), CLGEMM_INVALID,
                 "a clgemm_context for each device");
    cl_context first = clCreateContext(NULL, 1, ids, NULL, NULL, NULL);
    assert_fails(clgemm_context_create(&sessions[1].context, first, ids[1]), CLGEMM_INVALID,
                 "the device is not in the OpenCL context");
}
END_TEST

START_TEST(a_part_of_a_device_is_a_device)
{
    const cl_device_partition_property one_unit[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1,
                                                     CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    cl_device_id whole, part;
    struct session session;
    assert_ok(clgemm_device_find(&whole, NULL));
    if (clCreateSubDevices(whole, one_unit, 1, &part, NULL) != CL_SUCCESS) {
        skip_test("a test needs a device that can be divided.");
        return;
    }
    cl_context context = clCreateContext(NULL, 1, &part, NULL, NULL, NULL);
    assert_ok(clgemm_context_create(&session.context, context, part));
    session.queue = session_queue(&session, false);
    clgemm_plan *plan;
    assert_ok(clgemm_plan_text(&plan, session.context, PRODUCT));
    assert_exact(&session, plan);
}
END_TEST

/* ---- Far apart ------------------------------------------------------------------------------- */

enum { SIDE = 8, LINES = 3, BATCH = 2, ROOM = 4096 };

/* In elements. Every operand has BATCH matrices of LINES lines, and all lie in one buffer. */
static const struct spread {
    int64_t offset, ld, stride;
} spreads[] = {
    {0, INT64_C(1) << 30, 64}, {0, INT64_C(1) << 31, 64},   {0, 64, INT64_C(1) << 31},
    {0, 64, INT64_C(1) << 32}, {INT64_C(1) << 32, 64, 256},
};

static double input_value(int64_t line, int64_t k, clgemm_buffer role)
{
    return (double)((3 * line + k * (2 + role)) % 7 - 3);
}

/* A line of the buffer holds a line of A, one of B and one of the output, side by side. */
static void multiply_far_apart(const struct session *session, clgemm_plan *plan, cl_mem buffer,
                               const struct spread *spread)
{
    uint16_t line[3][SIDE];
    size_t places[BATCH * LINES];
    for (int64_t i = 0; i < (int64_t)COUNT_OF(places); i++) {
        places[i] =
            2 * (size_t)(spread->offset + i / LINES * spread->stride + i % LINES * spread->ld);
        for (clgemm_buffer role = CLGEMM_BUFFER_A; role <= CLGEMM_BUFFER_C; role++)
            for (int64_t k = 0; k < SIDE; k++)
                element_set(line[role], CLGEMM_BF16, k, input_value(i, k, role));
        assert_cl(clEnqueueWriteBuffer(session->queue, buffer, CL_TRUE, places[i], sizeof line,
                                       line, 0, NULL, NULL));
    }
    size_t offset = (size_t)spread->offset;
    const clgemm_operands operands = {.struct_size = sizeof operands,
                                      .alpha = 1,
                                      .beta = 1,
                                      .a = buffer,
                                      .b = buffer,
                                      .out = buffer,
                                      .a_offset = offset,
                                      .b_offset = offset + SIDE,
                                      .out_offset = offset + SIDE + SIDE};
    assert_ok(clgemm_plan_enqueue(plan, session->queue, &operands, 0, NULL, NULL));
    for (int64_t i = 0; i < (int64_t)COUNT_OF(places); i++) {
        assert_cl(clEnqueueReadBuffer(session->queue, buffer, CL_TRUE, places[i], sizeof line, line,
                                      0, NULL, NULL));
        for (int64_t column = 0; column < LINES; column++) {
            double expected = input_value(i, column, CLGEMM_BUFFER_C);
            for (int64_t k = 0; k < SIDE; k++)
                expected += input_value(i, k, CLGEMM_BUFFER_A) *
                            input_value(i / LINES * LINES + column, k, CLGEMM_BUFFER_B);
            ck_assert_double_eq(element_get(line[CLGEMM_BUFFER_C], CLGEMM_BF16, column), expected);
        }
    }
}

/* Only the pages that are touched take memory on a CPU. */
START_TEST(no_index_wraps_around)
{
    struct session session = session_open();
    for (const struct spread *spread = spreads; spread < spreads + COUNT_OF(spreads); spread++) {
        char text[CLGEMM_MAX_TEXT];
        long long ld = spread->ld, stride = spread->stride;
        snprintf(text, sizeof text,
                 "matmul m=%d n=%d k=%d batch=%d trans_b=1 lda=%lld ldb=%lld ldc=%lld "
                 "stride_a=%lld stride_b=%lld stride_c=%lld type=bf16",
                 LINES, LINES, SIDE, BATCH, ld, ld, ld, stride, stride, stride);
        int64_t bytes = 2 * (spread->offset + (LINES - 1) * ld + (BATCH - 1) * stride + ROOM);
        if (bytes > session.context->device.max_buffer_bytes) {
            skip_part("a test needs a buffer of %lld GiB.", (long long)(bytes >> 30) + 1);
            continue;
        }
        clgemm_plan *plan = session_plan(&session, clg_solvers[_i]->name, text);
        if (!plan)
            continue;
        cl_mem buffer = clCreateBuffer(session.context->cl, 0, (size_t)bytes, NULL, NULL);
        ck_assert_ptr_nonnull(buffer);
        multiply_far_apart(&session, plan, buffer, spread);
        clReleaseMemObject(buffer);
        clgemm_plan_destroy(plan);
    }
    session_close(&session);
}
END_TEST

void add_tests(TCase *tests)
{
    add_table_test(tests, a_gpu_with_tight_limits_gets_a_kernel_within_them, limits);
    tcase_add_test(tests, a_driver_that_cuts_loops_short_gets_short_ones_or_none);
    tcase_add_test(tests, a_device_without_fma_gets_none);
    tcase_add_test(tests, a_damaged_database_costs_no_result);
    tcase_add_test(tests, two_devices_share_an_opencl_context_and_are_not_confused);
    tcase_add_test(tests, a_part_of_a_device_is_a_device);
    add_solver_test(tests, no_index_wraps_around);
}
