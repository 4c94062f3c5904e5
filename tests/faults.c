/* Faults that other libraries have shipped, in each family that the device has. */
#include "support/exercise.h"
#include "tooling.h"

#include <locale.h>

/* Small tiles, which compile quickly. */
static const char *filter_for(const struct solver *solver, const char *more)
{
    static char text[CLGEMM_MAX_TEXT];
    bool is_tiled = strcmp(solver->name, "tiled") == 0;
    snprintf(text, sizeof text, "%s %s %s", solver->name, is_tiled ? "item_m=4 item_n=4" : "",
             more);
    return text;
}

/* Whatever an exercise must not read is NaN. It destroys the plan. */
static void check_plan(clgemm_plan *plan, struct recipe recipe)
{
    struct exercise exercise = exercise_for(plan, recipe);
    if (exercise_run(&exercise, plan, shared_session()->queue))
        ck_abort_msg("%s: %s: %s", plan->problem_text, plan->kernel_text, clgemm_error_message());
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
}

static void check_with(const char *filter, const char *problem, struct recipe recipe)
{
    clgemm_plan *plan = session_plan(shared_session(), filter, problem);
    if (plan)
        check_plan(plan, recipe);
}

START_TEST(nan_never_leaks_through_a_zero_scalar)
{
    const char *filter = filter_for(clg_solvers[_i], "");
    for (int i = 0; i < 2; i++) {
        const struct recipe recipe = {.alpha = i, .beta = i ? 0 : 2};
        check_with(filter, "matmul m=1 n=1 k=1 type=f16", recipe);
        check_with(filter, "matmul m=63 n=65 k=17 type=f16", recipe);
    }
}
END_TEST

/* A sum of f16 would stop at 2048. Rusticl ends a loop after 65,535 turns without a word. */
START_TEST(a_long_sum_of_ones_is_its_length)
{
    const char *problem = "matmul m=3 n=5 k=140001 type=f16 out_type=f32";
    clgemm_plan *plan = session_plan(shared_session(), filter_for(clg_solvers[_i], ""), problem);
    if (!plan)
        return;
    struct exercise exercise = exercise_for(plan, (struct recipe){.alpha = 1});
    for (clgemm_buffer role = CLGEMM_BUFFER_A; role <= CLGEMM_BUFFER_B; role++) {
        for (int64_t i = 0; i < exercise.arrays[role].count; i++)
            exercise.arrays[role].values[i] = 1;
        exercise_upload(&exercise, shared_session()->queue, role);
    }
    assert_ok(exercise_run(&exercise, plan, shared_session()->queue));
    ck_assert(*(const float *)exercise.result == 140001);
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
}
END_TEST

START_TEST(no_parameter_of_a_convolution_is_ignored)
{
    static const char *const parameters[] = {"dilation=2", "dilation=2 groups=2",
                                             "dilation=2 groups=4", "padding=0x2 padding_after=1x0",
                                             "padding=4"};
    for (size_t i = 0; i < COUNT_OF(parameters); i++) {
        char problem[CLGEMM_MAX_TEXT];
        snprintf(problem, sizeof problem,
                 "conv input=7x7 in_channels=4 out_channels=4 filter=3x3 unaligned=1 type=f16 %s",
                 parameters[i]);
        check_with(filter_for(clg_solvers[_i], ""), problem, (struct recipe){.alpha = 1});
    }
}
END_TEST

/* A run of rows starts anywhere, so no vector may lie across the rows of a transposed A. */
#define GROUPS_ACROSS "matmul m=64 n=32 k=48 groups=3 trans_a=1 trans_b=1 type=f16"

START_TEST(groups_need_no_aligned_rows)
{
    for (uint64_t seed = 0; seed < 4; seed++)
        check_with(filter_for(clg_solvers[_i], ""), GROUPS_ACROSS,
                   (struct recipe){.alpha = 1, .seed = seed});
}
END_TEST

START_TEST(repacking_transposes_such_groups_for_tensor_cores)
{
    const struct problem problem = problem_of(GROUPS_ACROSS);
    const struct solver packing = packing_solver();
    struct choice choice;
    clgemm_plan *plan;
    assert_ok(clg_choice_parse(&choice, PLAIN_KERNEL));
    choice.solver = &packing;
    choice.values[PACK_A] = 1;
    assert_ok(clg_plan_with(&plan, shared_session()->context, &problem, &choice));
    assert_contains(plan->sequence.schedule.launches[1].variant.options, "-DA_K_MAJOR=1");
    check_plan(plan, (struct recipe){.alpha = 1});
}
END_TEST

/* They have rows enough that every family takes the large ones first. */
START_TEST(groups_of_any_size_keep_their_rows)
{
    for (uint64_t seed = 0; seed < 4; seed++)
        check_with(filter_for(clg_solvers[_i], ""),
                   "matmul m=4000 n=32 k=48 groups=7 trans_b=1 type=f16",
                   (struct recipe){.alpha = 1, .beta = (double)(seed % 2), .seed = seed});
}
END_TEST

START_TEST(the_sides_of_a_tile_are_not_swapped)
{
    check_with(_i & 1 ? "tiled tile_m=64 tile_n=32 item_m=4 item_n=4"
                      : "tiled tile_m=32 tile_n=64 item_m=4 item_n=4",
               _i & 2 ? "matmul m=65 n=33 k=17 layout=col" : "matmul m=65 n=33 k=17",
               (struct recipe){.alpha = 1, .beta = 1});
}
END_TEST

/* With more workers than the driver has threads, the first ones take most of the others' work. A
 * piece that ran twice would add C twice, and a second launch needs the counters at zero. */
START_TEST(late_workers_lose_no_piece_and_repeat_none)
{
    static const char *const problems[] = {"matmul m=700 n=40 k=24", "matmul m=300 n=40 k=72",
                                           "matmul m=200 n=8 k=8 batch=9"};
    struct session session = *shared_session();
    struct device device = session.context->device;
    device.compute_units = 2 * device.compute_units + 1;
    assert_ok(clg_context_create_bare(&session.context, session.context->cl, &device));
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        clgemm_plan *plan = session_plan(
            &session,
            "cpu dots=0 vector_bytes=16 rows=2 vectors=2 block_k=32 split_m=2 split_k=1 turn=0",
            problems[i]);
        if (plan)
            check_plan(plan, (struct recipe){.alpha = 1, .beta = 1});
    }
    clgemm_context_destroy(session.context);
}
END_TEST

START_TEST(a_decimal_comma_reaches_no_kernel)
{
    if (!enter_locale("de_DE", "ISO-8859-1")) {
        skip_test("no locale here has a decimal comma.");
        return;
    }
    ck_assert_str_eq(localeconv()->decimal_point, ",");
    check_with(PLAIN_KERNEL, "matmul m=3 n=5 k=7 activation=gelu_tanh",
               (struct recipe){.alpha = 0.75, .reals = true});
    setlocale(LC_ALL, "C");
}
END_TEST

void add_tests(TCase *tests)
{
    run_in_one_process();
    add_solver_test(tests, nan_never_leaks_through_a_zero_scalar);
    add_solver_test(tests, a_long_sum_of_ones_is_its_length);
    add_solver_test(tests, no_parameter_of_a_convolution_is_ignored);
    add_solver_test(tests, groups_need_no_aligned_rows);
    tcase_add_test(tests, repacking_transposes_such_groups_for_tensor_cores);
    add_solver_test(tests, groups_of_any_size_keep_their_rows);
    tcase_add_loop_test(tests, the_sides_of_a_tile_are_not_swapped, 0, 4);
    tcase_add_test(tests, late_workers_lose_no_piece_and_repeat_none);
    tcase_add_test(tests, a_decimal_comma_reaches_no_kernel);
}
