/* The fall-back from hopper to mma to tiled.
 *
 * The device poses as an H100, and this program stands between the library and the driver. It swaps
 * the kernels of both tensor-core families for a portable one, which fails as a test asks. */
#include "support/exercise.h"
#include "tooling.h"

#include <dlfcn.h>

#define PRODUCT "matmul m=128 n=128 k=128 trans_b=1 type=bf16"
#define DRIVER(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

enum fault { NONE, SOURCE_REFUSED, NOT_PTX, PTX_REFUSED, WRONG_PRODUCT, LAUNCH_FAILS };

static enum fault hopper_fault, mma_fault;
static int stand_ins_made, contexts_made;

/* The latest program from source. The library builds one at a time here. */
static struct {
    const char *sources[CLG_MAX_SOURCES];
    cl_uint source_count;
    char options[CLG_MAX_MESSAGE];
    enum fault fault;
    bool poses_as_ptx, is_uncovered;
} latest;

#define STAND_IN(error)                                                                            \
    "KERNEL {\n"                                                                                   \
    "    const struct call call = THIS_CALL;\n"                                                    \
    "    for (int i = get_global_id(0); i < arguments.m * arguments.n;\n"                          \
    "         i += get_global_size(0)) {\n"                                                        \
    "        float sum = " error ";\n"                                                             \
    "        for (int k = 0; k < arguments.k; k++)\n"                                              \
    "            sum += LOAD(INPUT, 1, call.a + i / arguments.n * arguments.k + k) *\n"            \
    "                   LOAD(INPUT, 1, call.b + i % arguments.n * arguments.k + k);\n"             \
    "        STORE(OUTPUT, 1, sum, call.out + i);\n"                                               \
    "    }\n"                                                                                      \
    "}\n"

static const char fake_ptx[] = "// posing\n.target sm_90\n/*@wgmma@*/\n";
static const char uncovered_ptx[] = "// posing\n.target sm_90a\n   wgmma   \n";

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *errcode_ret)
{
    bool hopper = strstr(strings[count - 2], "\"hopper/hopper.cl\"");
    bool mma = strstr(strings[count - 2], "\"mma/mma.cl\"");
    latest.fault = hopper ? hopper_fault : mma ? mma_fault : NONE;
    latest.poses_as_ptx = hopper;
    latest.is_uncovered = false;
    if (hopper || mma) {
        stand_ins_made++;
        cl_uint kept = 0;
        for (; !strstr(strings[kept], "\"common/operand.cl\""); kept++)
            latest.sources[kept] = strings[kept];
        latest.sources[kept] = latest.fault == SOURCE_REFUSED  ? "#error the compiler is sulking\n"
                               : latest.fault == WRONG_PRODUCT ? STAND_IN("i == 4321")
                                                               : STAND_IN("0");
        strings = latest.sources;
        count = latest.source_count = kept + 1;
    }
    return DRIVER(clCreateProgramWithSource)(context, count, strings, lengths, errcode_ret);
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint num_devices,
                           const cl_device_id *devices,
                           void(CL_CALLBACK *pfn_notify)(const char *, const void *, size_t,
                                                         void *),
                           void *user_data, cl_int *errcode_ret)
{
    contexts_made++;
    return DRIVER(clCreateContext)(properties, num_devices, devices, pfn_notify, user_data,
                                   errcode_ret);
}

cl_int clBuildProgram(cl_program program, cl_uint num_devices, const cl_device_id *device_list,
                      const char *options, void(CL_CALLBACK *pfn_notify)(cl_program, void *),
                      void *user_data)
{
    ck_assert_msg(!options || *options, "some drivers refuse a binary with empty options");
    if (!latest.is_uncovered)
        snprintf(latest.options, sizeof latest.options, "%s", options ? options : "");
    return DRIVER(clBuildProgram)(program, num_devices, device_list, latest.options, pfn_notify,
                                  user_data);
}

cl_int clGetProgramInfo(cl_program program, cl_program_info param_name, size_t param_value_size,
                        void *param_value, size_t *param_value_size_ret)
{
    const char *binary = latest.fault == NOT_PTX ? "\177ELF" : fake_ptx;
    if (latest.poses_as_ptx && param_name == CL_PROGRAM_BINARY_SIZES) {
        *(size_t *)param_value = strlen(binary);
        *param_value_size_ret = sizeof(size_t);
    } else if (latest.poses_as_ptx && param_name == CL_PROGRAM_BINARIES) {
        memcpy(*(char **)param_value, binary, strlen(binary));
    } else {
        return DRIVER(clGetProgramInfo)(program, param_name, param_value_size, param_value,
                                        param_value_size_ret);
    }
    return CL_SUCCESS;
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint num_devices,
                                     const cl_device_id *device_list, const size_t *lengths,
                                     const unsigned char **binaries, cl_int *binary_status,
                                     cl_int *errcode_ret)
{
    latest.is_uncovered = latest.poses_as_ptx;
    latest.poses_as_ptx = false;
    if (!latest.is_uncovered)
        return DRIVER(clCreateProgramWithBinary)(context, num_devices, device_list, lengths,
                                                 binaries, binary_status, errcode_ret);
    if (latest.fault == PTX_REFUSED || strcmp((const char *)*binaries, uncovered_ptx) != 0) {
        *errcode_ret = CL_INVALID_BINARY;
        return NULL;
    }
    return DRIVER(clCreateProgramWithSource)(context, latest.source_count, latest.sources, NULL,
                                             errcode_ret);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, cl_uint num_events_in_wait_list,
                              const cl_event *event_wait_list, cl_event *event)
{
    if (latest.fault == LAUNCH_FAILS)
        return CL_OUT_OF_RESOURCES;
    return DRIVER(clEnqueueNDRangeKernel)(command_queue, kernel, work_dim, global_work_offset,
                                          global_work_size, local_work_size,
                                          num_events_in_wait_list, event_wait_list, event);
}

/* Its database ranks the three families, so that no cost estimate has a say. */
static clgemm_context *posing_context(void)
{
    static const char *const ranking[] = {"hopper", "mma", "tiled"};
    struct device device = shared_session()->context->device;
    clgemm_context *context;
    device.compute_capability = 90;
    device.is_gpu = true, device.is_cpu = false;
    for (size_t i = 0; i < COUNT_OF(ranking); i++) {
        struct choice choice;
        assert_ok(clg_choice_start(&choice, ranking[i]));
        choice = clg_choice_preset(choice.solver, 0);
        assert_ok(store_result((struct result){&device,
                                               {(char *)PRODUCT, choice, 1 + (double)i, 1, 0},
                                               &(struct database){0},
                                               false}));
    }
    assert_ok(clg_context_create_bare(&context, shared_session()->context->cl, &device));
    assert_ok(clg_database_load(&context->databases.user, &device));
    return context;
}

static void assert_served_by(clgemm_context *context, const char *solver)
{
    clgemm_plan *plan;
    assert_ok(clgemm_plan_text(&plan, context, PRODUCT));
    ck_assert_msg(strcmp(plan->choice.solver->name, solver) == 0, "%.2000s", read_text("log"));
    check_launch(plan, (struct recipe){.alpha = 1});
    clgemm_plan_destroy(plan);
}

#define NO_HOPPER "not using the hopper family on this driver: "
#define NO_MMA "not using the mma family on this driver: "

static const struct {
    enum fault hopper, mma;
    const char *solver, *reasons[2];
} drivers[] = {
    {SOURCE_REFUSED, NONE, "mma", {NO_HOPPER "clBuildProgram failed", "sulking"}},
    {NOT_PTX, NONE, "mma", {NO_HOPPER "the driver's binary is not PTX", "mma"}},
    {PTX_REFUSED, NONE, "mma", {NO_HOPPER "clCreateProgramWithBinary", "CL_INVALID_BINARY"}},
    {WRONG_PRODUCT, LAUNCH_FAILS, "tiled", {NO_HOPPER "a small product came out wrong", NO_MMA}},
    {LAUNCH_FAILS, WRONG_PRODUCT, "tiled", {NO_HOPPER "clEnqueueNDRangeKernel", NO_MMA "a small"}},
};

START_TEST(the_next_family_serves_and_the_log_says_why)
{
    hopper_fault = drivers[_i].hopper, mma_fault = drivers[_i].mma;
    capture_log();
    clgemm_context *context = posing_context();
    assert_served_by(context, drivers[_i].solver);
    for (size_t i = 0; i < COUNT_OF(drivers[_i].reasons); i++)
        assert_contains(read_text("log"), drivers[_i].reasons[i]);
    int made = stand_ins_made;
    assert_served_by(context, drivers[_i].solver);
    ck_assert_msg(stand_ins_made == made, "a family was tried twice in one context");
    clgemm_context_destroy(context);
}
END_TEST

START_TEST(a_forced_family_falls_back_too)
{
    hopper_fault = WRONG_PRODUCT, mma_fault = NONE;
    capture_log();
    clgemm_context *context = posing_context();
    assert_ok(clg_choice_start(&context->forced, "hopper"));
    assert_served_by(context, "mma");
    assert_contains(read_text("log"), "ignoring CLGEMM_KERNEL");
    clgemm_context_destroy(context);
}
END_TEST

/* A card in exclusive-process mode allows no second one. */
START_TEST(a_probe_runs_in_the_callers_opencl_context)
{
    hopper_fault = NONE;
    clgemm_context *context = posing_context();
    int made = contexts_made, stand_ins = stand_ins_made;
    context->device.compiler_hash ^= 0xC0; /* so that no success is remembered */
    ck_assert(clg_solver_trusted(context, solver_named("hopper")));
    ck_assert_int_gt(stand_ins_made, stand_ins);
    ck_assert_int_eq(contexts_made, made);
    clgemm_context_destroy(context);
}
END_TEST

START_TEST(patch_is_given_up_with_mma)
{
    struct choice patch;
    mma_fault = WRONG_PRODUCT;
    clgemm_context *context = posing_context();
    assert_ok(clg_choice_start(&patch, "patch"));
    ck_assert(!clg_solver_trusted(context, patch.solver));
    clgemm_context_destroy(context);
}
END_TEST

static bool trusts_hopper(uint64_t driver_change)
{
    struct choice hopper;
    clgemm_context *context = posing_context();
    context->device.compiler_hash += driver_change;
    assert_ok(clg_choice_start(&hopper, "hopper"));
    bool trusted = clg_solver_trusted(context, hopper.solver);
    clgemm_context_destroy(context);
    return trusted;
}

START_TEST(only_success_is_remembered_and_only_for_its_driver)
{
    hopper_fault = NOT_PTX;
    capture_log();
    ck_assert(!trusts_hopper(0));
    hopper_fault = NONE;
    clgemm_context *context = posing_context();
    assert_served_by(context, "hopper");
    clgemm_context_destroy(context);
    hopper_fault = NOT_PTX;
    ck_assert(trusts_hopper(0));
    ck_assert(!trusts_hopper(1));
}
END_TEST

void add_tests(TCase *tests)
{
    run_in_one_process();
    add_table_test(tests, the_next_family_serves_and_the_log_says_why, drivers);
    tcase_add_test(tests, a_forced_family_falls_back_too);
    tcase_add_test(tests, a_probe_runs_in_the_callers_opencl_context);
    tcase_add_test(tests, patch_is_given_up_with_mma);
    tcase_add_test(tests, only_success_is_remembered_and_only_for_its_driver);
}
