/* The fillings of the slot for matrix instructions, through their stand-ins, and the probe that
 * guards them. tools/test-units runs the survey on each.
 *
 *     CLGEMM_TEST_UNITS   only the fillings that it names, such as "gfx11 dg2" */
#include "support/exercise.h"
#include "support/suite.h"

#include <dlfcn.h>

#define DRIVER(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

/* Text that the compiler gets in place of other text, in a kernel's sources. */
static struct {
    const char *old, *new;
    int count;
} plant;

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *errcode_ret)
{
    static char changed[1 << 14];
    const char *sources[CLG_MAX_SOURCES + 1];
    for (cl_uint i = 0; i < count; i++) {
        const char *found = plant.old ? strstr(strings[i], plant.old) : NULL;
        sources[i] = found ? changed : strings[i];
        if (!found)
            continue;
        snprintf(changed, sizeof changed, "%.*s%s%s", (int)(found - strings[i]), strings[i],
                 plant.new, found + strlen(plant.old));
        plant.count++;
    }
    return DRIVER(clCreateProgramWithSource)(context, count, sources, lengths, errcode_ret);
}

/* The shared device as a GPU whose matrix unit is a stand-in. */
static struct session session_with(enum matrix_unit_id unit)
{
    struct session session = *shared_session();
    struct device device = session.context->device;
    device.is_gpu = true, device.is_cpu = false, device.compute_capability = 0;
    device.matrix_unit = unit, device.has_stand_ins = true;
    device.max_group_size = min64(device.max_group_size, 256);
    device.compiler_hash += (uintptr_t)plant.old; /* so that no binary or success is remembered */
    assert_ok(clg_context_create_bare(&session.context, session.context->cl, &device));
    return session;
}

static void assert_exact(const struct session *session, clgemm_plan *plan)
{
    struct exercise exercise;
    exercise_init(&exercise, session, &plan->problem, (struct recipe){.alpha = 1, .beta = 1});
    assert_ok(exercise_run(&exercise, plan, session->queue));
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
}

/* Both are ragged, and take three steps. Between them they have each layout of each operand. */
#define A_ALONG_K "matmul m=27 n=24 k=72 out_type=f32 "
#define B_ALONG_K "matmul m=24 n=27 k=72 trans_a=1 trans_b=1 out_type=f32 "
#define BYTES "matmul m=27 n=24 k=144 trans_b=1 "

static const struct {
    enum matrix_unit_id unit;
    const char *problem;
} cases[] = {
    {UNIT_sm_75, A_ALONG_K "type=f16"},
    {UNIT_sm_75, BYTES "type=u8 b_type=i8"},
    {UNIT_sm_80, B_ALONG_K "type=bf16"},
    {UNIT_sm_89, "matmul m=17 n=9 k=528 trans_b=1 type=e4m3 b_type=e5m2 out_type=f32"},
    {UNIT_plain, B_ALONG_K "type=f16"},
    {UNIT_gfx90a, A_ALONG_K "type=f16"},
    {UNIT_gfx90a, BYTES "type=i8"},
    {UNIT_gfx942, B_ALONG_K "type=bf16"},
    {UNIT_gfx942, BYTES "type=i8"},
    {UNIT_gfx11, A_ALONG_K "type=f16"},
    {UNIT_gfx11, BYTES "type=u8 b_type=i8"},
    {UNIT_gfx12, B_ALONG_K "type=bf16"},
    {UNIT_gfx12, BYTES "type=i8 b_type=u8"},
    {UNIT_dg2, A_ALONG_K "type=f16"},
    {UNIT_dg2, BYTES "type=u8 b_type=i8"},
    {UNIT_pvc, A_ALONG_K "type=bf16"},
    {UNIT_pvc, B_ALONG_K "type=f16"},
};

START_TEST(a_filling_agrees_with_its_stand_in)
{
    const struct session session = session_with(cases[_i].unit);
    const struct problem problem = problem_of(cases[_i].problem);
    struct choice choice;
    clgemm_plan *plan;
    assert_ok(clg_choice_parse(&choice, "mma tile_m=32 tile_n=32 step_bytes=64 warp_m=16 warp_n=16 "
                                        "band=8 split_k=1 pack_a=0 pack_b=0 fold=0 fused=0"));
    assert_ok(clg_choice_set(&choice, "stages", 2 + _i % 2));
    assert_ok(clg_plan_with(&plan, session.context, &problem, &choice));
    assert_exact(&session, plan);
    clgemm_context_destroy(session.context);
}
END_TEST

#define PRODUCT "matmul m=96 n=64 k=64 trans_b=1 "

static const struct {
    enum matrix_unit_id unit;
    const char *old, *new, *problem, *logged;
} faults[] = {
    /* gfx11 with the results of gfx12 */
    {UNIT_gfx11, "UNIT_GENERATION == 11 ? i % 2 : i / 8", "i / 8", PRODUCT "type=bf16",
     "not using the mma family on this driver: a small product came out wrong in bf16"},
    /* gfx942 as if it flushed subnormals, which only f16 shows */
    {UNIT_gfx942, "UNIT_GENERATION == 2 && !BYTE_PRODUCTS", "1", PRODUCT "type=f16",
     "not using the matrix unit for f16 on this driver: a small product came out wrong"},
};

START_TEST(a_wrong_layout_leaves_the_portable_kernel_and_says_why)
{
    plant.old = faults[_i].old, plant.new = faults[_i].new, plant.count = 0;
    const struct session session = session_with(faults[_i].unit);
    clgemm_plan *plan;
    capture_log();
    assert_ok(clg_choice_start(&session.context->forced, "mma"));
    assert_ok(clgemm_plan_text(&plan, session.context, faults[_i].problem));
    ck_assert_int_gt(plant.count, 0);
    plant.old = NULL;
    ck_assert_str_eq(plan->choice.solver->name, "tiled");
    assert_contains(read_text("log"), faults[_i].logged);
    assert_exact(&session, plan);
    clgemm_context_destroy(session.context);
}
END_TEST

static const char *const targets[] = {"sm_75",   "sm_80",   "sm_89", "gfx90a", "gfx942",
                                      "gfx1100", "gfx1201", "dg2",   "pvc"};

START_TEST(an_untuned_card_gets_its_matrix_unit_and_a_probe_for_it)
{
    static const char *const problems[] = {
        "matmul m=4096 n=4096 k=4096 type=f16",
        "matmul m=512 n=768 k=3072 trans_b=1 type=f16",
        "matmul m=4096 n=4096 k=4096 trans_b=1 type=i8",
        "matmul m=4096 n=4096 k=4096 trans_b=1 type=u8 b_type=i8 zero_a=tensor",
        "matmul m=2048 n=4096 k=4096 trans_b=1 type=f16 b_type=q4_k math=rounded",
        "conv batch=32 input=28x28 in_channels=128 out_channels=128 filter=3x3 padding=1 type=f16"};
    struct device device;
    assert_ok(pose_target(&device, targets[_i]));
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        const struct problem problem = problem_of(problems[i]);
        struct query query = {.problem = problems[i]};
        struct choice choice;
        struct schedule schedule;
        clg_query_ask(&query, &device, &problem);
        ck_assert(clg_lookup(&choice, &query) && !clg_estimate(&schedule, &query, &choice));
        const bool is_inexact = device.matrix_unit == UNIT_gfx11 && problem.formula.zero_a;
        ck_assert_msg(!schedule.unit_types == is_inexact, "%s gets %s for %s", targets[_i],
                      choice.solver->name, problems[i]);
    }
    ck_assert(clg_has_probe(&device, solver_named("mma"), CLGEMM_F16));
    ck_assert(clg_has_probe(&device, solver_named("mma"), CLGEMM_I8));
}
END_TEST

static double estimate_on(const char *target, const char *text, const char *kernel)
{
    struct device device;
    const struct problem problem = problem_of(text);
    struct query query = {.problem = text};
    struct choice choice;
    struct schedule schedule;
    assert_ok(pose_target(&device, target));
    assert_ok(clg_choice_parse(&query.filter, kernel));
    clg_query_ask(&query, &device, &problem);
    ck_assert(clg_lookup(&choice, &query) && !clg_estimate(&schedule, &query, &choice));
    return schedule.microseconds;
}

/* From the makers' data sheets. The last is for f16 with sums in f32. */
static const struct {
    const char *target;
    double gigabytes, f32_teraflops, unit_teraflops;
} peaks[] = {
    {"sm_75", 616, 13.4, 53.8},   {"sm_80", 1555, 19.5, 312}, {"sm_86", 936, 35.6, 71},
    {"sm_89", 1008, 82.6, 165},   {"gfx906", 1024, 13.4, 0},  {"gfx90a", 1638, 22.6, 181},
    {"gfx942", 5300, 81.7, 1307}, {"gfx1030", 512, 23, 0},    {"gfx1100", 960, 30.7, 123},
    {"gfx1201", 640, 24.3, 195},  {"dg2", 560, 17.2, 138},    {"pvc", 1229, 22.2, 355},
};

static void assert_near_peak(double share, const char *what, const char *target)
{
    ck_assert_msg(share > 0.25 && share < 1, "%s is estimated at %.2f of its %s", target, share,
                  what);
}

START_TEST(untuned_estimates_follow_the_data_sheet)
{
    const char *target = peaks[_i].target;
    const double megaflop = 2 * 8192.0 * 8192 * 8192 / 1e6, kilobytes = 4 * 16384.0 * 16384 / 1e3;
    const double reading = estimate_on(target, "matmul m=1 n=16384 k=16384 trans_b=1", "gemv");
    assert_near_peak(kilobytes / reading / peaks[_i].gigabytes, "bandwidth", target);
    const double plain = estimate_on(target, "matmul m=8192 n=8192 k=8192", "tiled");
    assert_near_peak(megaflop / plain / peaks[_i].f32_teraflops, "f32 rate", target);
    if (!peaks[_i].unit_teraflops)
        return;
    const double fast =
        estimate_on(target, "matmul m=8192 n=8192 k=8192 type=f16 math=rounded", "mma");
    assert_near_peak(megaflop / fast / peaks[_i].unit_teraflops, "matrix rate", target);
}
END_TEST

void add_tests(TCase *tests)
{
    const char *only = clg_environment("CLGEMM_TEST_UNITS");
    run_in_one_process();
    for (int i = 0; i < (int)COUNT_OF(cases); i++)
        if (!only || strstr(only, clg_matrix_unit_names[cases[i].unit]))
            tcase_add_loop_test(tests, a_filling_agrees_with_its_stand_in, i, i + 1);
    if (only)
        return;
    add_table_test(tests, a_wrong_layout_leaves_the_portable_kernel_and_says_why, faults);
    add_table_test(tests, an_untuned_card_gets_its_matrix_unit_and_a_probe_for_it, targets);
    add_table_test(tests, untuned_estimates_follow_the_data_sheet, peaks);
}
