/* The families for AMX and AVX512_BF16: hard cases, and what keeps them from the wrong machine.
 * Where the CPU lacks an instruction, its stand-in runs. */
#include "support/exercise.h"

#include <dlfcn.h>
#include <math.h>

#define PRODUCT "matmul m=256 n=256 k=256 type=bf16"

static bool rejects_assembly;
static const char *denial;

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *errcode_ret)
{
    static const char *rejected = "#error inline assembly is not supported\n";
    __typeof__(clCreateProgramWithSource) *driver = dlsym(RTLD_NEXT, "clCreateProgramWithSource");
    for (cl_uint i = 0; rejects_assembly && i < count; i++)
        if (strstr(strings[i], "\"isa/x86_matrix.cl\""))
            return driver(context, 1, &rejected, NULL, errcode_ret);
    return driver(context, count, strings, lengths, errcode_ret);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
const char *__real_clg_request_tile_state(void);
const char *__wrap_clg_request_tile_state(void);
const char *__wrap_clg_request_tile_state(void)
{
    return denial ? denial : __real_clg_request_tile_state();
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static bool has_cpu(void)
{
    const struct device *device = &shared_session()->context->device;
    if (!device->is_cpu || device->is_llvmpipe)
        skip_test("the device is no CPU with a compiler for CPUs.");
    return device->is_cpu && !device->is_llvmpipe;
}

/* The shared session with a device that has both instructions, in one way or the other. */
static struct session equipped_session(void)
{
    struct session session = *shared_session();
    struct device device = session.context->device;
    device.has_stand_ins |= !device.has_amx || !device.has_avx512_bf16;
    device.has_amx = device.has_avx512_bf16 = true;
    assert_ok(clg_context_create_bare(&session.context, session.context->cl, &device));
    return session;
}

static void assert_right(clgemm_plan *plan, bool reals)
{
    const struct session session = {plan->context, shared_session()->queue};
    struct exercise exercise;
    exercise_init(&exercise, &session, &plan->problem,
                  (struct recipe){.alpha = 1, .beta = reals, .reals = reals, .tail = 4096});
    if (exercise_run(&exercise, plan, session.queue))
        ck_abort_msg("%s: %s: %s", plan->problem_text, plan->kernel_text, clgemm_error_message());
    exercise_free(&exercise);
}

#define LAYER "conv batch=2 input=9x7 in_channels=7 out_channels=37 filter=3x3 padding=1 "

/* Each has edges that cut words, steps and tiles. */
static const struct {
    const char *filter, *problem;
} hard_cases[] = {
    {"amx block_k=64 split_k=3", "matmul m=49 n=81 k=1001 trans_a=1 type=bf16 bias=column"},
    {"amx strip_k=128", "matmul m=33 n=47 k=601 type=bf16 constant_b=1 activation=gelu"},
    {"amx block_k=32", "matmul m=37 n=45 k=531 type=i8 b_type=u8 zero_a=row"},
    {"amx", LAYER "type=u8 b_type=i8 zero_a=tensor"},
    {"amx", LAYER "stride=2 type=bf16 pass=data_gradient"},
    {"amx block_k=32", "conv input=9x7 in_channels=37 out_channels=22 filter=3x3 stride=2 "
                       "type=bf16 pass=data_gradient"},
    {"amx block_k=32", LAYER "type=bf16 pass=filter_gradient"},
    {"avx512_bf16 block_k=32", LAYER "dilation=2 type=bf16"},
    {"avx512_bf16 dots=1 block_k=32", "matmul m=9 n=35 k=211 trans_b=1 type=bf16 bias=column"},
};

START_TEST(hard_cases_match_the_reference)
{
    if (!has_cpu())
        return;
    struct session session = equipped_session();
    clgemm_plan *plan = session_plan(&session, hard_cases[_i].filter, hard_cases[_i].problem);
    assert_right(plan, false);
    assert_right(plan, true);
    clgemm_plan_destroy(plan);
    clgemm_context_destroy(session.context);
}
END_TEST

static const struct {
    const char *filter;
    double subnormal; /* what is left of one */
} flushing[] = {{"amx", 0}, {"avx512_bf16", 0}, {"cpu", 1}};

/* Row 0 multiplies a subnormal input into a normal sum, and row 1 two normal ones into a subnormal.
 */
START_TEST(subnormals_are_as_documented)
{
    if (!has_cpu())
        return;
    struct session session = equipped_session();
    clgemm_plan *plan =
        session_plan(&session, flushing[_i].filter, "matmul m=2 n=2 k=1 type=bf16 out_type=f32");
    struct exercise exercise;
    exercise_init(&exercise, &session, &plan->problem, (struct recipe){.alpha = 1});
    memcpy(exercise.arrays[CLGEMM_BUFFER_A].values, (double[]){0x1p-130, 0x1p-100},
           2 * sizeof(double));
    memcpy(exercise.arrays[CLGEMM_BUFFER_B].values, (double[]){0x1p30, 0x1p-30},
           2 * sizeof(double));
    exercise_upload(&exercise, session.queue, CLGEMM_BUFFER_A);
    exercise_upload(&exercise, session.queue, CLGEMM_BUFFER_B);
    assert_ok(clgemm_plan_enqueue(plan, session.queue, &exercise.operands, 0, NULL, NULL));
    assert_ok(exercise_read(&exercise, session.queue));
    const unsigned char *out = exercise.result + exercise.arrays[CLGEMM_BUFFER_OUT].start;
    ck_assert(element_get(out, CLGEMM_F32, 0) == 0x1p-100 * flushing[_i].subnormal);
    ck_assert(element_get(out, CLGEMM_F32, 2) == 0x1p-70);
    ck_assert(element_get(out, CLGEMM_F32, 3) == 0x1p-130 * flushing[_i].subnormal);
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
    clgemm_context_destroy(session.context);
}
END_TEST

/* The device was tuned as an AMX machine. */
static clgemm_context *tuned_context(struct device device)
{
    const struct choice choice = clg_choice_preset(solver_named("amx"), 0);
    clgemm_context *context;
    assert_ok(store_result((struct result){
        &device, {(char *)PRODUCT, choice, 1, 1, 0}, &(struct database){0}, false}));
    assert_ok(clg_context_create_bare(&context, shared_session()->context->cl, &device));
    assert_ok(clg_database_load(&context->databases.user, &device));
    return context;
}

static const struct {
    bool has_amx, has_stand_ins, rejects_assembly;
    const char *denial, *solver, *reason;
} machines[] = {
    {true, true, false, NULL, "amx", "(user)"},
    {false, false, false, NULL, "cpu", "skipping its amx entry"},
    {true, false, false, "no room", "cpu", "denies AMX's tile state: no room"},
    {true, true, true, NULL, "cpu", "inline assembly is not supported"},
};

START_TEST(a_stored_entry_runs_only_where_it_can)
{
    if (!has_cpu())
        return;
    struct device device = shared_session()->context->device;
    device.has_avx512_bf16 = false;
    device.has_amx = machines[_i].has_amx;
    device.has_stand_ins = machines[_i].has_stand_ins;
    rejects_assembly = machines[_i].rejects_assembly;
    device.compiler_hash ^= rejects_assembly; /* another driver, of which nothing is remembered */
    denial = machines[_i].denial;
    capture_log();
    clgemm_context *context = tuned_context(device);
    clgemm_plan *plan;
    assert_ok(clgemm_plan_text(&plan, context, PRODUCT));
    ck_assert_str_eq(plan->choice.solver->name, machines[_i].solver);
    assert_contains(read_text("log"), machines[_i].reason);
    assert_right(plan, false);
    clgemm_plan_destroy(plan);
    clgemm_context_destroy(context);
}
END_TEST

void add_tests(TCase *tests)
{
    add_table_test(tests, hard_cases_match_the_reference, hard_cases);
    add_table_test(tests, subnormals_are_as_documented, flushing);
    add_table_test(tests, a_stored_entry_runs_only_where_it_can, machines);
}
